// The one exception to describe, prepare and run. For two small matrices, those steps would take several times as long
// as the product, so a single call goes straight to the CPU's kernels. Anything doubtful takes the usual way.
#pragma once

#include "tenon/device/device.hpp"
#include "tenon/ops/gemm.hpp"

namespace tenon::detail {

constexpr Index max_small_extent = 512;
/// Of b, with its rows filled up to whole vectors. That much is copied to the stack if need be.
constexpr Index max_small_elements = 64 * 64;

/// A matrix by a contiguous vector, or a vector by contiguous rows, with nothing to scale or add.
TENON_LAZY bool is_plain_vector_product(const GemmOptions& options, const TensorDesc& a, const TensorDesc& b) {
  return options.alpha == 1 && options.beta == 0 &&
         (b.shape[1] == 1 ? b.strides[0] == 1 : a.shape[0] == 1 && b.strides[1] == 1);
}

/// Whether two matrices are so small that describing and preparing their product would take as long as computing it.
TENON_LAZY bool is_small_product(const Device& device, const GemmOptions& options, const TensorDesc& a,
                                 const TensorDesc& b) {
  if (!device.cpu || options.transpose_a || options.transpose_b || a.rank() != 2 || b.rank() != 2) return false;
  const Index rows = a.shape[0], depth = a.shape[1], cols = b.shape[1];
  if (a.type != b.type || a.strides[1] != 1 || b.shape[0] != depth) return false;
  if (std::min({rows, depth, cols}) < 1 || std::max({rows, depth, cols}) > max_small_extent) return false;
  if (rows * depth * cols > 64 * max_small_elements) return false;
  return is_plain_vector_product(options, a, b) ||
         ((cols > 4 || rows * depth <= 256) && depth * round_up(cols, 16) <= max_small_elements);
}

TENON_LAZY bool takes_small_product(const RawView& c, const RawView& a, const RawView& b) {
  const TensorDesc& desc = c.desc;
  const Index cols = b.desc.shape[1];
  return desc.type == a.desc.type && desc.rank() == 2 && desc.shape[0] == a.desc.shape[0] && desc.shape[1] == cols &&
         desc.strides[1] == 1 && (cols == 1 ? desc.strides[0] == 1 : desc.strides[0] >= cols) && !may_overlap(c, a) &&
         !may_overlap(c, b);
}

/// c = alpha * a * b + beta * c, for operands that passed both tests.
template <class T>
void multiply_small(const Device& device, const GemmOptions& options, const RawView& a, const RawView& b,
                    const RawView& c);

}  // namespace tenon::detail
