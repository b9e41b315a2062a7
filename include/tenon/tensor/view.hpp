// Strided windows onto memory that someone else owns.
#pragma once

#include <type_traits>

#include "tenon/base/buffer.hpp"
#include "tenon/tensor/loop_nest.hpp"
#include "tenon/tensor/view_iterator.hpp"

namespace tenon {

/// One end of a slice. A negative position counts from the end of the axis, and `{}` leaves that end open.
using SliceEnd = std::optional<Index>;

namespace detail {
/// As an argument, it lets a template find a function of this namespace that a later header declares.
struct Found {};

/// Copies `source`, broadcast, into `target`. The two may overlap.
TENON_LAZY void assign_elements(const RawView& target, RawView source) {
  source.desc = broadcast_to(source.desc, target.desc.shape);
  if (target.desc.elements() == 0) return;
  expect_distinct_elements(target.desc);
  const bool overlaps = may_overlap(target, source);
  const Buffer detour(overlaps ? target.desc.dense_bytes() : 0);
  if (overlaps) {
    const TensorDesc gapless = dense(target.desc.type, target.desc.shape);
    copy_elements(source.desc, source.base, gapless, detour.data());
    source = {detour.data(), gapless};
  }
  copy_elements(source.desc, source.base, target.desc, target.base);
}

}  // namespace detail

/// A tensor over existing memory. Like a pointer, it is cheap to copy and must not outlive that
/// memory. `TensorView<const T>` is read-only.
///
/// Assigning to a named view points it elsewhere. Assigning to one that has no name, as in `t.slice(0, 1, 2) = v`,
/// copies the elements.
template <class T>
class TensorView {
 public:
  /// T, without any const.
  using value_type = std::remove_const_t<T>;
  /// A forward iterator.
  using iterator = detail::ViewIterator<T>;

  /// An empty view. As a bias, it means "none".
  TensorView() = default;
  /// Over dense, row-major memory.
  TensorView(T* data, const Shape& shape) : TensorView(data, shape, detail::dense(type, shape).strides) {}
  /// Strides count elements, and may be zero or negative.
  TensorView(T* data, const Shape& shape, const Strides& strides) : data_(data), shape_(shape), strides_(strides) {
    if (strides.rank() != shape.rank()) detail::fail("shape ", shape, " needs one stride per axis, not ", strides);
    if (shape.elements() > 0 && data == nullptr) detail::fail("a view of shape ", shape, " was given a null pointer");
  }
  template <class U, std::enable_if_t<std::is_same_v<const U, T>, int> = 0>
  TensorView(const TensorView<U>& other) : data_(other.data()), shape_(other.shape()), strides_(other.strides()) {}

  TensorView(const TensorView&) = default;
  TensorView& operator=(const TensorView&) & = default;
  /// Copies a tensor or view of the same type into these elements. It is broadcast, and may overlap them.
  template <class X, class = typename X::value_type>
  TensorView operator=(const X& source) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(!std::is_const_v<T>, "this view is read-only");
    static_assert(std::is_same_v<typename X::value_type, value_type>, "convert the source with tenon::cast");
    const TensorView<const T> from = source;
    detail::assign_elements({data_, desc()}, {const_cast<T*>(from.data()), {type, from.shape(), from.strides()}});
    return *this;
  }

  /// The first element.
  T* data() const { return data_; }
  /// Its extents.
  const Shape& shape() const& { return shape_; }
  Shape shape() const&& { return shape_; }
  /// In elements.
  const Strides& strides() const& { return strides_; }
  Strides strides() const&& { return strides_; }
  /// How many axes it has.
  int rank() const { return shape_.rank(); }
  /// How many elements it has.
  std::size_t size() const { return detail::to_size(shape_.elements()); }
  /// Whether they lie in row-major order, with no gaps.
  bool is_dense() const { return detail::is_dense(desc()); }

  /// One index per axis. Not checked.
  template <class... Indices, detail::IfIntegers<Indices...> = 0>
  T& operator()(Indices... indices) const {
    Index offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += static_cast<Index>(indices) * strides_[axis++]), ...);
    return data_[offset];
  }
  /// One index per axis. Checked.
  template <class... Indices, detail::IfIntegers<Indices...> = 0>
  T& at(Indices... indices) const {
    detail::expect_inside({indices...}, shape_);
    return (*this)(indices...);
  }

  /// The first element, in row-major order.
  iterator begin() const { return {data_, shape_, strides_}; }
  /// Past the last element.
  iterator end() const { return {}; }
  /// Sets every element.
  void fill(value_type value) const {
    static_assert(!std::is_const_v<T>, "this view is read-only");
    detail::assign_elements({data_, desc()}, {&value, detail::dense(type, {})});
  }
  /// The value of a view of one element.
  value_type item() const {
    if (size() != 1) detail::fail("item() needs a single element, but this view is ", shape_);
    return *data_;
  }

  /// Positions `begin` up to `end` along an axis, `step` apart, as Python's `begin:end:step`. Both must lie on the
  /// axis.
  TensorView slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const {
    return described_by(detail::sliced(desc(), axis, begin, end, step));
  }
  /// One position along an axis, which is dropped. A negative one counts from the end.
  TensorView select(Index axis, Index position) const { return described_by(detail::selected(desc(), axis, position)); }
  /// Axis i of the result is axis `order[i]` of this view.
  TensorView permute(const Axes& order) const { return described_by(detail::permuted(desc(), order)); }
  /// Swaps the last two axes.
  TensorView transpose() const { return described_by(detail::transposed(desc())); }
  /// One extent may be -1, for "the rest".
  TensorView reshape(const Shape& shape) const {
    const auto result = detail::reshaped(desc(), detail::resolve_reshape(shape_, shape));
    if (!result)
      detail::fail("a view of shape ", shape_, " with strides ", strides_, " cannot become ", shape,
                   " in place: copy it into a Tensor first");
    return described_by(*result);
  }

  /// A copy in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, TensorView<const T>(*this));
  }

 private:
  template <class>
  friend class MatrixView;

  static constexpr DataType type = detail::data_type_of<T>();

  detail::TensorDesc desc() const { return {type, shape_, strides_}; }
  TensorView described_by(const detail::TensorDesc& desc) const {
    return {data_ ? data_ + desc.offset : nullptr, desc.shape, desc.strides};
  }

  T* data_ = nullptr;
  Shape shape_{0};
  Strides strides_{1};
};

namespace detail {

TENON_LAZY const Shape& matrix_shape(const Shape& shape) {
  if (shape.rank() != 2) fail("a matrix has two dimensions, but this tensor is ", shape, ": reshape it first");
  return shape;
}

template <class T>
RawView erase_type(const TensorView<T>& view) {
  return {const_cast<std::remove_const_t<T>*>(view.data()), {data_type_of<T>(), view.shape(), view.strides()}};
}

}  // namespace detail

/// A view with two dimensions, for which `*` is the matrix product.
template <class T>
class MatrixView : public TensorView<T> {
 public:
  MatrixView() : MatrixView(nullptr, 0, 0) {}
  /// Over row-major memory. `row_stride` is BLAS's leading dimension.
  MatrixView(T* data, Index rows, Index cols) : MatrixView(data, rows, cols, cols) {}
  MatrixView(T* data, Index rows, Index cols, Index row_stride, Index col_stride = 1)
      : TensorView<T>(data, {rows, cols}, {row_stride, col_stride}) {}
  template <class U, std::enable_if_t<std::is_convertible_v<U*, T*>, int> = 0>
  MatrixView(const TensorView<U>& view) : TensorView<T>(view) {
    detail::matrix_shape(view.shape());
  }

  MatrixView(const MatrixView&) = default;
  MatrixView& operator=(const MatrixView&) & = default;
  /// Copies elements, as for any view.
  template <class X, class = typename X::value_type>
  MatrixView operator=(const X& source) && {  // NOLINT(misc-unconventional-assign-operator)
    return TensorView<T>(*this) = source;
  }

  /// Its height.
  Index rows() const { return this->shape()[0]; }
  /// Its width.
  Index cols() const { return this->shape()[1]; }

  /// A copy in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, MatrixView<const T>(*this));
  }

  /// As for any view, but it stays a matrix.
  MatrixView slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const {
    return TensorView<T>::slice(axis, begin, end, step);
  }
  /// Likewise.
  MatrixView permute(const Axes& order) const { return TensorView<T>::permute(order); }
  /// Swaps rows and columns.
  MatrixView transpose() const { return TensorView<T>::transpose(); }
  /// `rows` by `cols` elements, from one at `row` and `col` on. Those two may count from the end.
  MatrixView block(Index row, Index col, Index rows, Index cols) const {
    return this->described_by(detail::counted_slice(detail::counted_slice(this->desc(), 0, row, rows), 1, col, cols));
  }
  /// As a matrix of one row.
  MatrixView row(Index position) const { return block(position, 0, 1, cols()); }
  /// As a matrix of one column.
  MatrixView col(Index position) const { return block(0, position, rows(), 1); }
};

}  // namespace tenon
