// An exception to describe, prepare and run. For two small matrices, those steps would take several times as long as
// the product, so a single call goes straight to the CPU's kernels. Anything doubtful takes the usual way.
#pragma once

#include "tenon/device/device.hpp"
#include "tenon/ops/gemm.hpp"

namespace tenon::detail {

constexpr Index max_small_extent = 512;
/// Of b, with its rows filled up to whole vectors. That much is copied to the stack if need be.
constexpr Index max_small_elements = 64 * 64;

/// A tensor of any other rank or type has no rows.
template <class T>
struct SmallMatrix {
  T* first = nullptr;
  Index rows = 0, cols = 0, row_stride = 0, col_stride = 0;

  /// Whether it lies wholly before another. Neither has a negative stride.
  template <class U>
  bool ends_before(const SmallMatrix<U>& other) const {
    return std::less<const void*>()(first + (rows - 1) * row_stride + (cols - 1) * col_stride, other.first);
  }
};

/// A matrix by a contiguous vector, or a vector by contiguous rows, with nothing to scale or add.
template <class T>
bool is_plain_vector_product(const GemmOptions& options, const SmallMatrix<T>& a, const SmallMatrix<T>& b) {
  return options.alpha == 1 && options.beta == 0 &&
         (b.cols == 1 ? b.row_stride == 1 : a.rows == 1 && b.col_stride == 1);
}

/// Whether two matrices are so small that describing and preparing their product would take as long as computing it.
template <class T>
TENON_INLINE bool is_small_product(const Device& device, const GemmOptions& options, const SmallMatrix<T>& a,
                                   const SmallMatrix<T>& b) {
  const Index rows = a.rows, depth = a.cols, cols = b.cols;
  if (!device.cpu || options.transpose_a || options.transpose_b || a.col_stride != 1 || b.rows != depth) return false;
  if (rows < 1 || depth < 1 || cols < 1 || (a.row_stride | b.row_stride | b.col_stride) < 0) return false;
  if (rows > max_small_extent || depth > max_small_extent || cols > max_small_extent) return false;
  if (rows * depth * cols > 64 * max_small_elements) return false;
  return is_plain_vector_product(options, a, b) ||
         ((cols > 4 || rows * depth <= 256) && depth * round_up(cols, 16) <= max_small_elements);
}

template <class T>
TENON_INLINE bool takes_small_product(const SmallMatrix<T>& c, const SmallMatrix<const T>& a,
                                      const SmallMatrix<const T>& b) {
  const auto is_apart_from = [&](const SmallMatrix<const T>& x) { return c.ends_before(x) || x.ends_before(c); };
  return c.rows == a.rows && c.cols == b.cols && c.col_stride == 1 &&
         (c.cols == 1 ? c.row_stride == 1 : c.row_stride >= c.cols) && is_apart_from(a) && is_apart_from(b);
}

/// c = alpha * a * b + beta * c, for operands that passed both tests.
template <class T>
void multiply_small(const Device& device, const GemmOptions& options, const SmallMatrix<const T>& a,
                    const SmallMatrix<const T>& b, const SmallMatrix<T>& c);

}  // namespace tenon::detail
