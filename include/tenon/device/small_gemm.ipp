// The definition of small_gemm.hpp: straight to the microkernel.
#pragma once

#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/device/small_gemm.hpp"

namespace tenon::detail {

template <class T>
void multiply_small(const Device& device, const GemmOptions& options, const RawView& a, const RawView& b,
                    const RawView& c) {
  const FloatMode mode(Denormals::flush);
  const GemmKernels<T> kernels = gemm_kernels<T>(device.cpu->isa);
  const Index rows = a.desc.shape[0], depth = a.desc.shape[1], cols = b.desc.shape[1];
  const T *left = static_cast<const T*>(a.base), *right = static_cast<const T*>(b.base);
  T* const result = static_cast<T*>(c.base);
  if (is_plain_vector_product(options, a.desc, b.desc))
    return cols == 1 ? kernels.dots(right, left, a.desc.strides[0], rows, depth, result)
                     : kernels.weighted_rows(left, right, b.desc.strides[0], cols, depth, result);

  const T* table[max_small_extent];
  for (Index row = 0; row < rows; ++row) table[row] = left + row * a.desc.strides[0];
  MicrokernelArgs<T> strip{rows, 0, 1, depth, table};
  strip.b_stride = b.desc.strides[0];
  alignas(memory_alignment) T padded[max_small_elements];
  if (b.desc.strides[1] != 1 || (cols & (kernels.lanes - 1)) != 0) {
    strip.b_stride = round_up(cols, 16);
    std::fill_n(padded, depth * strip.b_stride, T{0});
    copy_block<T>(device.cpu->isa,
                  {right, b.desc.strides[0], b.desc.strides[1], padded, strip.b_stride, 1, depth, cols});
    right = padded;
  }
  strip.c_stride = strip.addend_stride = c.desc.strides[0];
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
