// Tensors that own their elements.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "tenon/base/buffer.hpp"
#include "tenon/tensor/loop_nest.hpp"
#include "tenon/tensor/view.hpp"

namespace tenon {
namespace detail {

/// Dense, row-major elements of any type, with value semantics: the core of every owning tensor.
class DenseStorage {
 public:
  /// Leaves the elements uninitialised.
  DenseStorage(DataType type, const Shape& shape)
      : type_(type), shape_(shape), bytes_(shape.elements() * element_size(type)) {}
  explicit DenseStorage(const RawView& view) : DenseStorage(view.desc.type, view.desc.shape) {
    if (bytes_.size() == 0) return;
    copy_elements(view.desc, static_cast<std::byte*>(view.base) + view.desc.byte_offset(), raw().desc, data());
  }
  /// Takes over memory of just the right size.
  DenseStorage(DataType type, const Shape& shape, Buffer&& bytes)
      : type_(type), shape_(shape), bytes_(std::move(bytes)) {}
  DenseStorage(const DenseStorage& other) : DenseStorage(other.raw()) {}
  DenseStorage(DenseStorage&& other) noexcept
      : type_(other.type_), shape_(other.shape_), bytes_(std::move(other.bytes_)) {
    other.become_empty();
  }
  // Not one operator that takes a value: in a template, Clang 14 never destroys such a parameter of `x = {...}`.
  DenseStorage& operator=(const DenseStorage& other) { return *this = DenseStorage(other); }
  DenseStorage& operator=(DenseStorage&& other) noexcept {
    if (this == &other) return *this;
    type_ = other.type_;
    shape_ = other.shape_;
    bytes_ = std::move(other.bytes_);
    other.become_empty();
    return *this;
  }

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::byte* data() const { return bytes_.data(); }
  Index bytes() const { return bytes_.size(); }
  RawView raw() const { return {data(), {type_, shape_, row_major_strides(shape_)}}; }
  void reshape(const Shape& shape) { shape_ = resolve_reshape(shape_, shape); }

 private:
  /// After a move. A matrix stays a matrix.
  void become_empty() noexcept {
    if (shape_.rank() == 0) shape_ = Shape(0);
    for (int axis = 0; axis < shape_.rank(); ++axis) shape_[axis] = 0;
  }

  DataType type_;
  Shape shape_;
  Buffer bytes_;
};

}  // namespace detail

/// Owns dense, row-major elements. Copies are deep.
///
/// view(), slice(), select(), permute(), transpose() and reshape() give views of a named tensor. Of a temporary they
/// give a tensor, so that `auto t = f().transpose()` does not dangle. A temporary does not convert to a view.
template <class T>
class Tensor {
  static_assert(!std::is_const_v<T>, "write const Tensor<T>, or TensorView<const T>");
  static constexpr DataType type = detail::data_type_of<T>();

 public:
  /// T.
  using value_type = T;

  /// No elements, and shape [0].
  Tensor() : storage_(type, {0}) {}
  /// Filled with zeros.
  explicit Tensor(const Shape& shape) : storage_(type, shape) { fill(T{}); }
  /// The same. This overload makes `Tensor<float> x({})` a scalar rather than a copy of nothing.
  explicit Tensor(std::initializer_list<AnyInteger> shape) : Tensor(Shape(shape)) {}
  /// From values in row-major order.
  Tensor(const Shape& shape, std::initializer_list<T> values) : Tensor(shape, values.begin(), values.size()) {}
  Tensor(const Shape& shape, const std::vector<T>& values) : Tensor(shape, values.data(), values.size()) {}
  /// Copies what a view shows.
  template <class U, std::enable_if_t<std::is_same_v<const U, const T>, int> = 0>
  Tensor(const TensorView<U>& view) : storage_(detail::erase_type(view)) {}

  /// The first element. It is aligned to 64 bytes.
  T* data() { return reinterpret_cast<T*>(storage_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(storage_.data()); }
  /// How many elements it has.
  std::size_t size() const { return detail::to_size(storage_.bytes()) / sizeof(T); }
  /// Its extents.
  const Shape& shape() const& { return storage_.shape(); }
  Shape shape() const&& { return storage_.shape(); }
  /// How many axes it has.
  int rank() const { return shape().rank(); }

  /// The first element, for range-for.
  T* begin() { return data(); }
  /// Past the last.
  T* end() { return data() + size(); }
  /// The first element, read-only.
  const T* begin() const { return data(); }
  /// Past the last, read-only.
  const T* end() const { return data() + size(); }
  /// Sets every element.
  void fill(T value) { std::fill(begin(), end(), value); }

  /// By position in memory. Not checked.
  T& operator[](AnyInteger position) { return data()[position.value]; }
  const T& operator[](AnyInteger position) const { return data()[position.value]; }
  /// One index per axis. Not checked.
  template <class... Indices, detail::IfIntegers<Indices...> = 0>
  T& operator()(Indices... indices) {
    return data()[position_of(indices...)];
  }
  template <class... Indices, detail::IfIntegers<Indices...> = 0>
  const T& operator()(Indices... indices) const {
    return data()[position_of(indices...)];
  }
  /// One index per axis. Checked.
  template <class... Indices>
  T& at(Indices... indices) {
    return view().at(indices...);
  }
  template <class... Indices>
  const T& at(Indices... indices) const {
    return view().at(indices...);
  }

  /// The value of a tensor with one element, such as a sum.
  T item() const {
    if (size() != 1) detail::fail("item() needs a single element, but this tensor is ", shape());
    return *data();
  }

  /// All of it.
  TensorView<T> view() & { return {data(), shape()}; }
  TensorView<const T> view() const& { return {data(), shape()}; }
  Tensor view() && { return std::move(*this); }
  Tensor view() const&& { return *this; }
  /// A named tensor converts to a view.
  operator TensorView<T>() & { return view(); }
  /// And to a read-only one.
  operator TensorView<const T>() const& { return view(); }
  operator TensorView<const T>() const&& = delete;  // it would dangle: give the tensor a name

  /// See TensorView::slice().
  auto slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) & {
    return view().slice(axis, begin, end, step);
  }
  auto slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const& {
    return view().slice(axis, begin, end, step);
  }
  Tensor slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const&& {
    return slice(axis, begin, end, step);
  }
  /// See TensorView::select().
  auto select(Index axis, Index position) & { return view().select(axis, position); }
  auto select(Index axis, Index position) const& { return view().select(axis, position); }
  Tensor select(Index axis, Index position) const&& { return select(axis, position); }
  /// See TensorView::permute().
  auto permute(const Axes& order) & { return view().permute(order); }
  auto permute(const Axes& order) const& { return view().permute(order); }
  Tensor permute(const Axes& order) const&& { return permute(order); }
  /// Swaps the last two axes.
  auto transpose() & { return view().transpose(); }
  auto transpose() const& { return view().transpose(); }
  Tensor transpose() const&& { return transpose(); }
  /// One extent may be -1, for "the rest". A temporary keeps its memory.
  auto reshape(const Shape& shape) & { return view().reshape(shape); }
  auto reshape(const Shape& shape) const& { return view().reshape(shape); }
  Tensor reshape(const Shape& shape) const&& { return reshape(shape); }
  Tensor reshape(const Shape& shape) && {
    storage_.reshape(shape);
    return std::move(*this);
  }

  /// A copy in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, view());
  }

  /// Equal shapes and equal elements.
  friend bool operator==(const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() && std::equal(a.begin(), a.end(), b.begin());
  }
  friend bool operator!=(const Tensor& a, const Tensor& b) { return !(a == b); }

 private:
  friend struct detail::Access;
  friend class AnyTensor;

  explicit Tensor(detail::DenseStorage&& storage) : storage_(std::move(storage)) {}

  Tensor(const Shape& shape, const T* values, std::size_t count) : storage_(type, shape) {
    if (count != size()) detail::fail("shape ", shape, " holds ", size(), " values, but ", count, " were given");
    std::copy_n(values, count, data());
  }

  template <class... Indices>
  Index position_of(Indices... indices) const {
    Index position = 0;
    [[maybe_unused]] int axis = 0;
    ((position = position * shape()[axis++] + static_cast<Index>(indices)), ...);
    return position;
  }

  detail::DenseStorage storage_;
};

}  // namespace tenon
