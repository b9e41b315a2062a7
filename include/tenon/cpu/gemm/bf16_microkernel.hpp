// The microkernel of microkernel.inl on pairs of bf16, with float sums, and the conversions around it.
#pragma once

#include "tenon/cpu/conv/im2col.hpp"
#include "tenon/cpu/platform/extensions.hpp"
#include "tenon/cpu/simd/bf16.hpp"

namespace tenon::detail {

using Bf16Bits = std::uint16_t;

/// A pair of bf16 is moved about as one float.
struct PairKernels {
  GemmKernels<float> tiles;  ///< whose depth counts pairs
  /// Rows of whole vectors that follow each other, to rows of half as many pairs.
  void (*round)(const float* floats, Index rows, Index length, float* pairs, Index pairs_stride);
  /// A multiple of bf16_depth_unit rows of a panel, to half as many rows of pairs.
  void (*pack)(const float* floats, Index rows, Index width, float* pairs);
};

/// out = clamp(sums + addend), where the addend is optional, and the output may be either of the two.
template <class Addend, class Out>
struct Bf16Epilogue {
  const float* sums;  ///< whole vectors
  Index sums_stride, rows, cols;
  const Addend* addend;
  Index addend_stride;
  Out* out;
  Index out_stride;
  float low, high;
};

}  // namespace tenon::detail

#if TENON_ARMV86
TENON_TARGET_BEGIN(TENON_ARMV86_FEATURES)
namespace tenon::detail::armv86 {
#include "tenon/cpu/gemm/bf16_microkernel.inl"
}
TENON_TARGET_END
#elif TENON_BF16
TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::bf16 {
// clang-format off
#include "tenon/cpu/conv/im2col.inl"
#include "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/gemm/bf16_microkernel.inl"
// clang-format on
}  // namespace tenon::detail::bf16
TENON_TARGET_END
#endif

namespace tenon::detail {

/// Any other depth would pair a last weight of 0 with a neighbour that might be infinite.
TENON_LAZY bool suits_bf16(const Cpu& cpu, Index depth) {
  return cpu.extensions.bf16_dots && depth % bf16_depth_unit == 0;
}

TENON_LAZY std::optional<PairKernels> pair_kernels([[maybe_unused]] const Cpu& cpu, [[maybe_unused]] Index depth) {
#if TENON_BF16
  if (suits_bf16(cpu, depth)) return bf16::pair_kernels();
#endif
  return std::nullopt;
}

}  // namespace tenon::detail
