// The definition of small_gemm.hpp: straight to the microkernel.
#pragma once

#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/device/small_gemm.hpp"

#define TENON_KERNEL_FILE "tenon/device/small_gemm.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

template <class T>
void multiply_small(const Device& device, const GemmOptions& options, const SmallMatrix<const T>& a,
                    const SmallMatrix<const T>& b, const SmallMatrix<T>& c) {
  const FloatMode mode(Denormals::flush);
  const Isa isa = device.cpu->isa;
  const Index rows = a.rows, depth = a.cols, cols = b.cols;
  const bool is_vector_product = is_plain_vector_product(options, a, b);
  if (!is_vector_product && options.alpha == 1 && options.beta == 0 && b.col_stride == 1 && cols <= lanes_of<T>(isa))
    return TENON_FOR_ISA(isa, multiply_narrow(a, b, c));
  const GemmKernels<T> kernels = gemm_kernels<T>(isa);
  const T *left = a.first, *right = b.first;
  T* const result = c.first;
  if (is_vector_product)
    return cols == 1 ? kernels.dots(right, left, a.row_stride, rows, depth, result)
                     : kernels.weighted_rows(left, right, b.row_stride, cols, depth, result);

  const T* table[max_small_extent];
  for (Index row = 0; row < rows; ++row) table[row] = left + row * a.row_stride;
  MicrokernelArgs<T> strip{rows, 0, 1, depth, table};
  strip.b_stride = b.row_stride;
  alignas(memory_alignment) T padded[max_small_elements];
  if (b.col_stride != 1 || (cols & (kernels.lanes - 1)) != 0) {
    strip.b_stride = round_up(cols, 16);
    std::fill_n(padded, depth * strip.b_stride, T{0});
    copy_block<T>(isa, {right, b.row_stride, b.col_stride, padded, strip.b_stride, 1, depth, cols});
    right = padded;
  }
  strip.c_stride = strip.addend_stride = c.row_stride;
  strip.alpha = static_cast<T>(options.alpha);
  strip.beta = static_cast<T>(options.beta);
  strip.upcoming.address = reinterpret_cast<std::uintptr_t>(&strip);
  for (Index col = 0; col < cols; col += strip.cols) {
    strip.cols = std::min(cols - col, kernels.nr_vectors * kernels.lanes);
    strip.b = right + col;
    strip.c = result + col;
    if (options.beta != 0) strip.addend = strip.c;
    kernels.multiply(strip);
  }
}

}  // namespace tenon::detail
