// The vector type for NEON, on AArch64 and ARMv7. See scalar.hpp for the contract.
#pragma once

#include <xsimd/xsimd.hpp>

#include "tenon/cpu/simd/arm_assembly.hpp"
#include "tenon/cpu/simd/scalar.hpp"

namespace tenon::detail::neon {

// Besides the sums, a tile holds one vector of A for each row, and one row of B.
#if TENON_NEON == 64
constexpr int mr = 5, nr_vectors = 4;  // 29 of 32 registers
using Architecture = xsimd::neon64;
#else
constexpr int mr = 4, nr_vectors = 2;  // 14 of 16
using Architecture = xsimd::neon;
#endif
constexpr bool is_neon = true, shuffles_by_index = false;

#include "tenon/cpu/simd/xsimd_vec.inl"

// These instructions give a NaN from either side.
TENON_INLINE Floats max(Floats a, Floats b) { return {vmaxq_f32(a.value, b.value)}; }
TENON_INLINE Floats min(Floats a, Floats b) { return {vminq_f32(a.value, b.value)}; }
/// Adding 2^23 leaves the biased exponent in the low bits, at a quarter of the cost of a conversion.
TENON_INLINE Floats pow2(Floats n) {
  const uint32x4_t biased = vreinterpretq_u32_f32(vaddq_f32(n.value, vdupq_n_f32(0x1p23F + 127)));
  return {vreinterpretq_f32_u32(vshlq_n_u32(biased, 23))};
}
TENON_INLINE Floats exponent_of(Floats x) {
  const int32x4_t biased = vshrq_n_s32(vreinterpretq_s32_f32(vabsq_f32(x.value)), 23);
  return {vcvtq_f32_s32(vsubq_s32(biased, vdupq_n_s32(127)))};
}

TENON_INLINE Floats even_lanes(Floats a, Floats b) { return {vuzpq_f32(a.value, b.value).val[0]}; }
/// Every third element, from each of the first three on.
TENON_INLINE void load_triples(const float* from, Floats* three) {
  const float32x4x3_t parts = vld3q_f32(from);
  for (int i = 0; i < 3; ++i) three[i] = {parts.val[i]};
}
TENON_INLINE void store_interleaved(const Floats* four, float* to) {
  const float32x4x4_t parts{{four[0].value, four[1].value, four[2].value, four[3].value}};
  vst4q_f32(to, parts);
}
template <int Byte>
TENON_INLINE Floats load_byte(const float* words) {
  const uint32x4_t all = vreinterpretq_u32_f32(vld1q_f32(words));
#if TENON_NEON == 64  // a look-up past the table gives 0
  static constexpr std::uint32_t picks[] = {0xFFFFFF00U + Byte, 0xFFFFFF04U + Byte, 0xFFFFFF08U + Byte,
                                            0xFFFFFF0CU + Byte};
  return {vcvtq_f32_u32(
      vreinterpretq_u32_u8(vqtbl1q_u8(vreinterpretq_u8_u32(all), vreinterpretq_u8_u32(vld1q_u32(picks)))))};
#else
  return {vcvtq_f32_u32(vandq_u32(vshlq_u32(all, vdupq_n_s32(-8 * Byte)), vdupq_n_u32(255)))};
#endif
}

#if TENON_NEON == 64
template <class T>
using Vec = BatchVec<T>;
using Doubles = Vec<double>;

TENON_INLINE Doubles max(Doubles a, Doubles b) { return {vmaxq_f64(a.value, b.value)}; }
TENON_INLINE Doubles min(Doubles a, Doubles b) { return {vminq_f64(a.value, b.value)}; }
TENON_INLINE Floats floor(Floats x) { return {vrndmq_f32(x.value)}; }
// xsimd 8 only estimates these two.
TENON_INLINE Floats operator/(Floats a, Floats b) { return {vdivq_f32(a.value, b.value)}; }
TENON_INLINE Floats sqrt(Floats x) { return {vsqrtq_f32(x.value)}; }

/// a[Lane] * b + sum
template <int Lane>
TENON_INLINE Floats fma_by_lane(Floats a, std::integral_constant<int, Lane>, Floats b, Floats sum) {
  const float32x4_t x = a.value, y = b.value, z = sum.value;  // Clang's intrinsic is a macro
  return {vfmaq_laneq_f32(z, y, x, Lane)};
}
#if TENON_ARM_ASSEMBLY
/// The same, at just this place in the code.
template <int Lane>
TENON_INLINE Floats fma_by_lane_here(Floats a, std::integral_constant<int, Lane>, Floats b, Floats sum) {
  return {arm::fmla_by_lane<Lane>(sum.value, b.value, a.value)};
}
#endif
template <int Lane>
TENON_INLINE Doubles fma_by_lane(Doubles a, std::integral_constant<int, Lane>, Doubles b, Doubles sum) {
  const float64x2_t x = a.value, y = b.value, z = sum.value;
  return {vfmaq_laneq_f64(z, y, x, Lane)};
}
#else
// ARMv7 has no vectors of double, and only estimates of quotients and roots.
template <class T>
using Vec = std::conditional_t<std::is_same_v<T, double>, one_lane::Vec<T>, BatchVec<T> >;

TENON_INLINE Floats floor(Floats x) { return {xsimd::floor(x.value)}; }
TENON_INLINE Floats operator/(Floats a, Floats b) {
  float x[4], y[4];
  a.store(x);
  b.store(y);
  return {Floats::Batch{x[0] / y[0], x[1] / y[1], x[2] / y[2], x[3] / y[3]}};
}
TENON_INLINE Floats sqrt(Floats a) {
  float x[4];
  a.store(x);
  return {Floats::Batch{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])}};
}

template <int Lane>
TENON_INLINE Floats fma_by_lane(Floats a, std::integral_constant<int, Lane>, Floats b, Floats sum) {
  const float32x4_t y = b.value, z = sum.value;
  const float32x2_t x = Lane < 2 ? vget_low_f32(a.value) : vget_high_f32(a.value);
  return {vmlaq_lane_f32(z, y, x, Lane % 2)};
}
#endif

// clang-format off
template <class T> TENON_INLINE BatchVec<T> at_least(BatchVec<T> x, BatchVec<T> bound) { return max(x, bound); }
template <class T> TENON_INLINE BatchVec<T> at_most(BatchVec<T> x, BatchVec<T> bound) { return min(x, bound); }
// clang-format on

}  // namespace tenon::detail::neon
