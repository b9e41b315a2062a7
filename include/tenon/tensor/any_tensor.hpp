// Tensors whose element type is known only at run time, as in a model or a .npy file.
#pragma once

#include <memory>

#include "tenon/tensor/tensor.hpp"

namespace tenon {

/// Owns dense, row-major elements of any type.
class AnyTensor {
 public:
  AnyTensor() : storage_(DataType::float32, {0}) {}
  /// Filled with zeros.
  AnyTensor(DataType type, const Shape& shape) : storage_(type, shape) {
    std::fill_n(storage_.data(), storage_.bytes(), std::byte{});
  }
  template <class T>
  AnyTensor(Tensor<T> tensor) : storage_(std::move(tensor.storage_)) {}

  /// Of its elements.
  DataType type() const { return storage_.type(); }
  /// Its extents.
  const Shape& shape() const& { return storage_.shape(); }
  Shape shape() const&& { return storage_.shape(); }
  /// How many elements it has.
  std::size_t size() const { return detail::to_size(shape().elements()); }
  /// The first of them.
  void* data() { return storage_.data(); }
  const void* data() const { return storage_.data(); }

  /// The elements in place, or from a temporary as a Tensor. T must be their type.
  template <class T>
  Tensor<T> view() && {
    return std::move(*this).as<T>();
  }
  template <class T>
  Tensor<T> view() const&& {
    return as<T>();
  }
  template <class T>
  TensorView<const T> view() const& {
    expect(detail::data_type_of<T>());
    return {static_cast<const T*>(data()), shape()};
  }
  /// The elements as a Tensor: copied, or moved out of a temporary. T must be their type.
  template <class T>
  Tensor<T> as() const& {
    return view<T>();
  }
  template <class T>
  Tensor<T> as() && {
    expect(detail::data_type_of<T>());
    return detail::make<Tensor<T>>(std::move(storage_));
  }

  /// An AnyDeviceTensor: a copy in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, storage_.raw());
  }

 private:
  friend struct detail::Access;

  explicit AnyTensor(detail::DenseStorage storage) : storage_(std::move(storage)) {}

  void expect(DataType wanted) const {
    if (wanted != type())
      detail::fail("this tensor holds ", type(), ", not ", wanted, ": ask for that type, or use tenon::cast");
  }

  detail::DenseStorage storage_;
};

/// A read-only view that any tensor, matrix or view converts to. It keeps a temporary tensor alive.
class AnyView {
 public:
  /// Empty. As a bias, it means "none".
  AnyView() : AnyView(TensorView<const float>()) {}
  template <class T>
  AnyView(const TensorView<T>& view) : raw_(detail::erase_type(view)) {}
  template <class T>
  AnyView(const Tensor<T>& tensor) : AnyView(tensor.data(), detail::data_type_of<T>(), tensor.shape()) {}
  AnyView(const AnyTensor& tensor) : AnyView(tensor.data(), tensor.type(), tensor.shape()) {}
  template <class T>
  AnyView(Tensor<T>&& temporary) : AnyView(AnyTensor(std::move(temporary))) {}
  template <class T>
  AnyView(const Tensor<T>&& temporary) : AnyView(AnyTensor(temporary)) {}
  AnyView(const AnyTensor&& temporary) : AnyView(AnyTensor(temporary)) {}
  AnyView(AnyTensor&& temporary) : AnyView(temporary) { owned_ = std::make_shared<AnyTensor>(std::move(temporary)); }
  // No move operations, which would leave a view of what it no longer keeps alive.
  AnyView(const AnyView&) = default;
  AnyView& operator=(const AnyView&) & = default;

  /// Of its elements.
  DataType type() const { return raw_.desc.type; }
  /// Its extents.
  const Shape& shape() const { return raw_.desc.shape; }
  /// In elements.
  const Strides& strides() const { return raw_.desc.strides; }
  /// The first element.
  const void* data() const { return raw_.base; }

  /// As for a TensorView.
  TENON_LAZY AnyView slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const {
    return {*this, detail::sliced(raw_.desc, axis, begin, end, step)};
  }
  /// As for a TensorView.
  TENON_LAZY AnyView reshape(const Shape& target) const {
    const auto desc = detail::reshaped(raw_.desc, detail::resolve_reshape(shape(), target));
    if (!desc)
      detail::fail("cannot see ", shape(), " with strides ", strides(), " as ", target,
                   ": copy it into a tensor first");
    return {*this, *desc};
  }

 private:
  friend struct detail::Access;

  /// The description has no offset.
  explicit AnyView(const detail::RawView& raw) : raw_(raw) {}
  const detail::RawView& raw() const { return raw_; }
  /// The same memory, seen through a description whose offset counts from this view's first element.
  AnyView(const AnyView& whole, const detail::TensorDesc& desc) : AnyView(whole) {
    raw_.desc = {desc.type, desc.shape, desc.strides};
    if (raw_.base) raw_.base = static_cast<std::byte*>(raw_.base) + desc.byte_offset();
  }

  AnyView(const void* data, DataType type, const Shape& shape)
      : raw_{const_cast<void*>(data), {type, shape, detail::row_major_strides(shape)}} {}

  detail::RawView raw_;
  std::shared_ptr<const void> owned_;
};

/// The same for memory that an operation writes.
class AnyMutableView : public AnyView {
 public:
  /// From a view of writable memory, or from a named tensor.
  template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0>
  AnyMutableView(const TensorView<T>& view) : AnyView(view) {}
  template <class T>
  AnyMutableView(Tensor<T>& tensor) : AnyView(tensor) {}
  AnyMutableView(AnyTensor& tensor) : AnyView(tensor) {}

  /// The first element.
  void* data() const { return const_cast<void*>(AnyView::data()); }
};

}  // namespace tenon
