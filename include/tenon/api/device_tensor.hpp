// Tensors that stay on a device between operations.
#pragma once

#include "tenon/api/context.hpp"
#include "tenon/tensor/any_tensor.hpp"
#include "tenon/tensor/matrix.hpp"
#include "tenon/tensor/print.hpp"

namespace tenon {
namespace detail {

/// DeviceTensor without the element type.
struct DeviceStorage {
  /// With any contents.
  TENON_LAZY DeviceStorage(const Context& owner, const TensorDesc& gapless) : context(owner), desc(gapless) {
    if (accelerator()) {
      memory = accelerator()->allocate(desc.dense_bytes());
    } else {
      host = std::make_shared<Buffer>(desc.dense_bytes());
    }
  }

  /// Over memory that is on a GPU already.
  DeviceStorage(const Context& owner, MemoryPtr given, const TensorDesc& place)
      : context(owner), memory(std::move(given)), desc(place) {}

  /// Over memory on the host.
  DeviceStorage(const Context& owner, std::shared_ptr<Buffer> given, const TensorDesc& place)
      : context(owner), host(std::move(given)), desc(place) {}

  TENON_LAZY static DeviceStorage copy_of(const Context& context, const RawView& view) {
    DeviceStorage copy(context, dense(view.desc.type, view.desc.shape));
    if (copy.host) {
      if (is_present(view.desc)) copy_elements(view.desc, view.base, copy.desc, copy.host->data());
    } else {
      copy.accelerator()->upload(is_dense(view.desc) ? view.base : DenseStorage(view).data(),
                                 {copy.memory, 0, copy.desc.dense_bytes()});
    }
    return copy;
  }

  Accelerator* accelerator() const { return backend_of(context).accelerator.get(); }
  RawView raw() const { return {host ? host->data() : nullptr, desc}; }
  /// Of a gapless tensor on a GPU.
  Region region() const { return {memory, desc.byte_offset(), desc.dense_bytes()}; }

  TENON_LAZY DenseStorage to_host() const {
    if (host || !is_present(desc)) return DenseStorage(raw());
    const Index size = element_size(desc.type), lowest = lowest_offset(desc), span = span_bytes(desc) - lowest * size;
    DenseStorage fetched(desc.type, is_dense(desc) ? desc.shape : Shape{span / size});
    accelerator()->download({{{memory, lowest * size, span}, fetched.data()}});
    if (is_dense(desc)) return fetched;
    return DenseStorage(RawView{fetched.data(), {desc.type, desc.shape, desc.strides, desc.offset - lowest}});
  }

  /// Memory is never moved behind the caller's back.
  TENON_LAZY void expect_on(const Context& other) const {
    if (accelerator() != backend_of(other).accelerator.get())
      fail("this tensor is on ", context.device(), ", but the operation runs on another context, of ", other.device(),
           ": move it with to_host() and to()");
  }

  Context context;
  MemoryPtr memory;              ///< on a GPU
  std::shared_ptr<Buffer> host;  ///< on any other device
  TensorDesc desc;
};

}  // namespace detail

/// A tensor in a device's own memory, made by `tensor.to(context)`. Operations on it run there, and leave their
/// results there, so a chain of them pays for one upload and one download. They may still be running when the
/// call returns. Its elements never change, so copies and views share them.
template <class T>
class DeviceTensor {
 public:
  /// T.
  using value_type = T;

  // No move operations, so that none is ever empty. Its elements never change, so a slice cannot be assigned to.
  DeviceTensor(const DeviceTensor&) = default;
  DeviceTensor& operator=(const DeviceTensor&) & = default;

  /// Where it is.
  const Context& context() const { return storage_.context; }
  /// Its extents.
  const Shape& shape() const { return storage_.desc.shape; }
  /// How many axes it has.
  int rank() const { return shape().rank(); }
  /// How many elements it has.
  std::size_t size() const { return detail::to_size(shape().elements()); }

  /// Waits for the elements, and downloads them.
  Tensor<T> to_host() const { return detail::make<Tensor<T>>(storage_.to_host()); }

  /// The same for a tensor with one element, such as a sum.
  T item() const {
    if (size() != 1) detail::fail("item() needs a single element, but this tensor is ", shape());
    return to_host().item();
  }
  /// The same for one element, with one index per axis.
  template <class... Indices, detail::IfIntegers<Indices...> = 0>
  T at(Indices... indices) const {
    detail::expect_inside({indices...}, shape());
    DeviceTensor element = *this;
    ((element = element.select(0, static_cast<Index>(indices))), ...);
    return element.item();
  }

  /// See TensorView::select(). This and the next three are views.
  DeviceTensor select(Index axis, Index position) const {
    return described_by(detail::selected(storage_.desc, axis, position));
  }
  /// See TensorView::slice().
  DeviceTensor slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const {
    return described_by(detail::sliced(storage_.desc, axis, begin, end, step));
  }
  /// See TensorView::permute().
  DeviceTensor permute(const Axes& order) const { return described_by(detail::permuted(storage_.desc, order)); }
  /// Swaps the last two axes.
  DeviceTensor transpose() const { return described_by(detail::transposed(storage_.desc)); }
  /// One extent may be -1. A view whose strides cannot express the shape is copied, on the device.
  DeviceTensor reshape(const Shape& target) const;

 private:
  friend struct detail::Access;
  template <class>
  friend class DeviceMatrix;

  explicit DeviceTensor(const detail::DeviceStorage& storage) : storage_(storage) {}
  const detail::DeviceStorage& storage() const { return storage_; }

  DeviceTensor described_by(const detail::TensorDesc& desc) const {
    DeviceTensor view = *this;
    view.storage_.desc = desc;
    return view;
  }

  detail::DeviceStorage storage_;
};

/// A device tensor with two dimensions, for which `*` is the matrix product.
template <class T>
class DeviceMatrix : public DeviceTensor<T> {
 public:
  /// From a device tensor of rank 2, whose elements it shares.
  DeviceMatrix(const DeviceTensor<T>& tensor) : DeviceTensor<T>(tensor) { detail::matrix_shape(tensor.shape()); }
  DeviceMatrix(const DeviceMatrix&) = default;
  DeviceMatrix& operator=(const DeviceMatrix&) & = default;

  /// Its height.
  Index rows() const { return this->shape()[0]; }
  /// Its width.
  Index cols() const { return this->shape()[1]; }
  /// Waits for the elements, and downloads them.
  Matrix<T> to_host() const { return DeviceTensor<T>::to_host(); }
  /// See MatrixView::slice().
  DeviceMatrix slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const {
    return DeviceTensor<T>::slice(axis, begin, end, step);
  }
  /// See MatrixView::permute().
  DeviceMatrix permute(const Axes& order) const { return DeviceTensor<T>::permute(order); }
  /// Swaps rows and columns.
  DeviceMatrix transpose() const { return DeviceTensor<T>::transpose(); }
  /// See MatrixView::block().
  DeviceMatrix block(Index row, Index col, Index rows, Index cols) const {
    const detail::TensorDesc some_rows = detail::counted_slice(this->storage_.desc, 0, row, rows);
    return this->described_by(detail::counted_slice(some_rows, 1, col, cols));
  }
  /// As a matrix of one row.
  DeviceMatrix row(Index position) const { return block(position, 0, 1, cols()); }
  /// As a matrix of one column.
  DeviceMatrix col(Index position) const { return block(0, position, rows(), 1); }
};

/// A device tensor whose element type is known only at run time, as a network's results are.
class AnyDeviceTensor {
 public:
  /// It shares the elements.
  template <class T>
  AnyDeviceTensor(const DeviceTensor<T>& tensor) : storage_(detail::storage_of(tensor)) {}
  // No move operations, so that none is ever empty.
  AnyDeviceTensor(const AnyDeviceTensor&) = default;
  AnyDeviceTensor& operator=(const AnyDeviceTensor&) & = default;

  /// Where it is.
  const Context& context() const { return storage_.context; }
  /// Of its elements.
  DataType type() const { return storage_.desc.type; }
  /// Its extents.
  const Shape& shape() const { return storage_.desc.shape; }
  /// Waits for the elements, and downloads them.
  TENON_LAZY AnyTensor to_host() const { return detail::make<AnyTensor>(storage_.to_host()); }

  /// It shares the elements. T must be their type.
  template <class T>
  DeviceTensor<T> as() const {
    if (detail::data_type_of<T>() != type())
      detail::fail("this tensor holds ", type(), ", not ", detail::data_type_of<T>(),
                   ": ask for that type, and then use tenon::cast");
    return detail::make<DeviceTensor<T>>(storage_);
  }

 private:
  friend struct detail::Access;

  explicit AnyDeviceTensor(const detail::DeviceStorage& storage) : storage_(storage) {}
  const detail::DeviceStorage& storage() const { return storage_; }

  detail::DeviceStorage storage_;
};

/// Waits for the elements, and downloads them.
template <class T>
std::ostream& operator<<(std::ostream& out, const DeviceTensor<T>& tensor) {
  return out << tensor.to_host();
}

namespace detail {

/// What `to(context)` does.
template <class T>
DeviceTensor<T> to_device(Found, const Context& context, const TensorView<const T>& view) {
  return make<DeviceTensor<T>>(DeviceStorage::copy_of(context, erase_type(view)));
}
TENON_LAZY AnyDeviceTensor to_device(Found, const Context& context, const RawView& view) {
  return make<AnyDeviceTensor>(DeviceStorage::copy_of(context, view));
}
template <class T>
DeviceMatrix<T> to_device(Found, const Context& context, const MatrixView<const T>& view) {
  return to_device(Found(), context, static_cast<const TensorView<const T>&>(view));
}

}  // namespace detail

/// A parameter type that takes any tensor or view, on the host or on a device. `{}` means none. It keeps a temporary
/// tensor alive.
class AnyInput {
 public:
  AnyInput() = default;
  /// From any tensor or view.
  template <class X, std::enable_if_t<std::is_convertible_v<X, AnyView>, int> = 0>
  AnyInput(X&& tensor) : on_host_(std::forward<X>(tensor)) {}  // NOLINT(bugprone-forwarding-reference-overload)
  template <class T>
  AnyInput(const DeviceTensor<T>& tensor) : AnyInput(detail::storage_of(tensor)) {}
  template <class T>
  AnyInput(const DeviceTensor<T>&& temporary)
      : AnyInput(std::make_shared<detail::DeviceStorage>(detail::storage_of(temporary))) {}
  AnyInput(const AnyDeviceTensor& tensor) : AnyInput(detail::storage_of(tensor)) {}
  AnyInput(const AnyDeviceTensor&& temporary)
      : AnyInput(std::make_shared<detail::DeviceStorage>(detail::storage_of(temporary))) {}
  AnyInput(const AnyInput&) = default;
  AnyInput& operator=(const AnyInput&) = default;

  /// The memory on the host. On a GPU it is null.
  const void* data() const { return raw().base; }

 private:
  friend struct detail::Access;

  /// On a GPU, raw() has no memory.
  explicit AnyInput(const detail::DeviceStorage& storage) : on_device_(storage.raw()), storage_(&storage) {}
  const detail::RawView& raw() const { return storage_ ? on_device_ : detail::raw_of(on_host_); }
  const detail::DeviceStorage* storage() const { return storage_; }

  explicit AnyInput(std::shared_ptr<const detail::DeviceStorage> owned)
      : on_device_(owned->raw()), owned_(std::move(owned)), storage_(owned_.get()) {}

  AnyView on_host_;
  detail::RawView on_device_;
  std::shared_ptr<const detail::DeviceStorage> owned_;
  const detail::DeviceStorage* storage_ = nullptr;
};

}  // namespace tenon
