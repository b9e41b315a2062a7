// The vector type for SSE2. See scalar.hpp for the contract.
#pragma once

#include <xsimd/xsimd.hpp>

#include "tenon/base/config.hpp"

namespace tenon::detail::sse2 {

// With no fused multiply-add, each product needs a spare register: 10 sums leave enough of the 16.
constexpr int mr = 5, nr_vectors = 2;
constexpr bool is_neon = false, shuffles_by_index = false;

using Architecture = xsimd::sse2;
#include "tenon/cpu/simd/xsimd_vec.inl"

TENON_INLINE Floats floor(Floats x) { return {xsimd::floor(x.value)}; }
TENON_INLINE Floats pow2(Floats n) { return {xsimd::ldexp(Floats::Batch(1.0F), xsimd::to_int(n.value))}; }

template <class T>
using Vec = BatchVec<T>;
using Doubles = Vec<double>;

// xsimd does not promise which operand wins against a NaN. The instructions give the second.
TENON_INLINE Floats at_least(Floats x, Floats bound) { return {_mm_max_ps(bound.value, x.value)}; }
TENON_INLINE Floats at_most(Floats x, Floats bound) { return {_mm_min_ps(bound.value, x.value)}; }
TENON_INLINE Doubles at_least(Doubles x, Doubles bound) { return {_mm_max_pd(bound.value, x.value)}; }
TENON_INLINE Doubles at_most(Doubles x, Doubles bound) { return {_mm_min_pd(bound.value, x.value)}; }

TENON_INLINE Floats keep_nan(Floats source, Floats x) {
  return {_mm_or_ps(x.value, _mm_cmpunord_ps(source.value, source.value))};
}
TENON_INLINE Doubles keep_nan(Doubles source, Doubles x) {
  return {_mm_or_pd(x.value, _mm_cmpunord_pd(source.value, source.value))};
}
// clang-format off
template <class T> TENON_INLINE Vec<T> max(Vec<T> a, Vec<T> b) { return keep_nan(b, at_least(a, b)); }
template <class T> TENON_INLINE Vec<T> min(Vec<T> a, Vec<T> b) { return keep_nan(b, at_most(a, b)); }
// clang-format on

TENON_INLINE Floats exponent_of(Floats x) {
  const __m128i biased = _mm_srli_epi32(_mm_castps_si128(abs(x).value), 23);
  return {_mm_cvtepi32_ps(_mm_sub_epi32(biased, _mm_set1_epi32(127)))};
}

TENON_INLINE Floats even_lanes(Floats a, Floats b) { return {_mm_shuffle_ps(a.value, b.value, 0x88)}; }
template <int Byte>
TENON_INLINE Floats load_byte(const float* words) {
  const __m128i shifted = _mm_srli_epi32(_mm_castps_si128(_mm_loadu_ps(words)), 8 * Byte);
  return {_mm_cvtepi32_ps(_mm_and_si128(shifted, _mm_set1_epi32(255)))};
}
TENON_INLINE Floats sqrt(Floats x) { return {xsimd::sqrt(x.value)}; }

}  // namespace tenon::detail::sse2
