// Tensors and views of two axes.
#pragma once

#include "tenon/tensor/tensor.hpp"

namespace tenon {

/// A tensor with two dimensions, for which `*` is the matrix product.
template <class T>
class Matrix : public Tensor<T> {
 public:
  Matrix() : Matrix(0, 0) {}
  /// Filled with zeros.
  Matrix(Index rows, Index cols) : Tensor<T>(Shape{rows, cols}) {}
  /// Row by row: `Matrix<float> m{{1, 2}, {3, 4}}`.
  Matrix(std::initializer_list<std::initializer_list<T>> values)
      : Matrix(detail::to_index(values.size()), values.size() ? detail::to_index(values.begin()->size()) : 0) {
    T* next = this->data();
    for (const auto& line : values) {
      if (detail::to_index(line.size()) != cols())
        detail::fail("every row of a matrix needs ", cols(), " values like the first, but one has ", line.size());
      next = std::copy(line.begin(), line.end(), next);
    }
  }
  /// From a tensor or view of rank 2.
  Matrix(Tensor<T> tensor) : Tensor<T>(std::move(tensor)) { detail::matrix_shape(this->shape()); }
  template <class U, std::enable_if_t<std::is_same_v<const U, const T>, int> = 0>
  Matrix(const TensorView<U>& view) : Matrix(Tensor<T>(view)) {}

  /// With ones on its diagonal.
  static Matrix identity(Index size) {
    Matrix result(size, size);
    for (Index i = 0; i < size; ++i) result(i, i) = T(1);
    return result;
  }

  /// Its height.
  Index rows() const { return this->shape()[0]; }
  /// Its width.
  Index cols() const { return this->shape()[1]; }

  /// A view of a named matrix. Here and below, a temporary gives a matrix, as with Tensor.
  MatrixView<T> view() & { return {this->data(), rows(), cols()}; }
  MatrixView<const T> view() const& { return {this->data(), rows(), cols()}; }
  Matrix view() && { return std::move(*this); }
  Matrix view() const&& { return *this; }
  /// A named matrix converts to a view.
  operator MatrixView<T>() & { return view(); }
  /// And to a read-only one.
  operator MatrixView<const T>() const& { return view(); }
  operator MatrixView<const T>() const&& = delete;  // it would dangle: give the matrix a name

  /// A copy in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, view());
  }

  /// See MatrixView::slice().
  auto slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) & {
    return view().slice(axis, begin, end, step);
  }
  auto slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const& {
    return view().slice(axis, begin, end, step);
  }
  Matrix slice(Index axis, SliceEnd begin, SliceEnd end = {}, Index step = 1) const&& {
    return slice(axis, begin, end, step);
  }
  /// See MatrixView::permute().
  auto permute(const Axes& order) & { return view().permute(order); }
  auto permute(const Axes& order) const& { return view().permute(order); }
  Matrix permute(const Axes& order) const&& { return permute(order); }
  /// Swaps rows and columns.
  auto transpose() & { return view().transpose(); }
  auto transpose() const& { return view().transpose(); }
  Matrix transpose() const&& { return transpose(); }
  /// See MatrixView::block().
  auto block(Index row, Index col, Index rows, Index cols) & { return view().block(row, col, rows, cols); }
  auto block(Index row, Index col, Index rows, Index cols) const& { return view().block(row, col, rows, cols); }
  Matrix block(Index row, Index col, Index rows, Index cols) const&& { return block(row, col, rows, cols); }
  /// As a matrix of one row.
  auto row(Index position) & { return view().row(position); }
  auto row(Index position) const& { return view().row(position); }
  Matrix row(Index position) const&& { return row(position); }
  /// As a matrix of one column.
  auto col(Index position) & { return view().col(position); }
  auto col(Index position) const& { return view().col(position); }
  Matrix col(Index position) const&& { return col(position); }
};

}  // namespace tenon
