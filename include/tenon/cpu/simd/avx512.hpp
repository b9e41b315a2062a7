// The vector type for AVX-512. See scalar.hpp for the contract.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "tenon/cpu/simd/target.hpp"

TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::avx512 {

constexpr int mr = 6, nr_vectors = 4;  // 24 sums, a row of B and a broadcast: 29 of 32 registers
constexpr bool is_neon = false, shuffles_by_index = true;

template <class T>
struct Vec;

template <>
struct Vec<float> {
  static constexpr int lanes = 16;
  __m512 value;

  static TENON_INLINE __mmask16 first(int count) { return static_cast<__mmask16>((1U << count) - 1); }
  static TENON_INLINE Vec broadcast(float x) { return {_mm512_set1_ps(x)}; }
  static TENON_INLINE Vec load(const float* from) { return {_mm512_loadu_ps(from)}; }
  static TENON_INLINE Vec load(const float* from, int count) { return {_mm512_maskz_loadu_ps(first(count), from)}; }
  TENON_INLINE void store(float* to) const { _mm512_storeu_ps(to, value); }
  TENON_INLINE void store(float* to, int count) const { _mm512_mask_storeu_ps(to, first(count), value); }
};

template <>
struct Vec<double> {
  static constexpr int lanes = 8;
  __m512d value;

  static TENON_INLINE __mmask8 first(int count) { return static_cast<__mmask8>((1U << count) - 1); }
  static TENON_INLINE Vec broadcast(double x) { return {_mm512_set1_pd(x)}; }
  static TENON_INLINE Vec load(const double* from) { return {_mm512_loadu_pd(from)}; }
  static TENON_INLINE Vec load(const double* from, int count) { return {_mm512_maskz_loadu_pd(first(count), from)}; }
  TENON_INLINE void store(double* to) const { _mm512_storeu_pd(to, value); }
  TENON_INLINE void store(double* to, int count) const { _mm512_mask_storeu_pd(to, first(count), value); }
};

using Real = float;
using Floats = Vec<Real>;
using Doubles = Vec<double>;

TENON_INLINE Floats operator+(Floats a, Floats b) { return {_mm512_add_ps(a.value, b.value)}; }
TENON_INLINE Floats operator-(Floats a, Floats b) { return {_mm512_sub_ps(a.value, b.value)}; }
TENON_INLINE Floats operator*(Floats a, Floats b) { return {_mm512_mul_ps(a.value, b.value)}; }
TENON_INLINE Floats operator/(Floats a, Floats b) { return {_mm512_div_ps(a.value, b.value)}; }
TENON_INLINE Floats fma(Floats a, Floats b, Floats c) { return {_mm512_fmadd_ps(a.value, b.value, c.value)}; }
TENON_INLINE Floats at_least(Floats x, Floats bound) { return {_mm512_max_ps(bound.value, x.value)}; }
TENON_INLINE Floats at_most(Floats x, Floats bound) { return {_mm512_min_ps(bound.value, x.value)}; }
// The instructions give a NaN in b. The mask keeps one in a.
TENON_INLINE __mmask16 numbers_in(Floats x) { return _mm512_cmp_ps_mask(x.value, x.value, _CMP_ORD_Q); }
TENON_INLINE Floats max(Floats a, Floats b) { return {_mm512_mask_max_ps(a.value, numbers_in(a), a.value, b.value)}; }
TENON_INLINE Floats min(Floats a, Floats b) { return {_mm512_mask_min_ps(a.value, numbers_in(a), a.value, b.value)}; }

TENON_INLINE Doubles operator+(Doubles a, Doubles b) { return {_mm512_add_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator-(Doubles a, Doubles b) { return {_mm512_sub_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator*(Doubles a, Doubles b) { return {_mm512_mul_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator/(Doubles a, Doubles b) { return {_mm512_div_pd(a.value, b.value)}; }
TENON_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return {_mm512_fmadd_pd(a.value, b.value, c.value)}; }
TENON_INLINE Doubles at_least(Doubles x, Doubles bound) { return {_mm512_max_pd(bound.value, x.value)}; }
TENON_INLINE Doubles at_most(Doubles x, Doubles bound) { return {_mm512_min_pd(bound.value, x.value)}; }
TENON_INLINE __mmask8 numbers_in(Doubles x) { return _mm512_cmp_pd_mask(x.value, x.value, _CMP_ORD_Q); }
TENON_INLINE Doubles max(Doubles a, Doubles b) {
  return {_mm512_mask_max_pd(a.value, numbers_in(a), a.value, b.value)};
}
TENON_INLINE Doubles min(Doubles a, Doubles b) {
  return {_mm512_mask_min_pd(a.value, numbers_in(a), a.value, b.value)};
}

TENON_INLINE Floats abs(Floats x) {
  return {_mm512_and_ps(x.value, _mm512_castsi512_ps(_mm512_set1_epi32(INT32_MAX)))};
}
TENON_INLINE Floats sqrt(Floats x) { return {_mm512_sqrt_ps(x.value)}; }
TENON_INLINE Floats floor(Floats x) { return {_mm512_floor_ps(x.value)}; }
TENON_INLINE Floats pow2(Floats n) { return {_mm512_scalef_ps(_mm512_set1_ps(1), n.value)}; }
TENON_INLINE Floats exponent_of(Floats x) {
  const __m512i biased = _mm512_srli_epi32(_mm512_castps_si512(abs(x).value), 23);
  return {_mm512_cvtepi32_ps(_mm512_sub_epi32(biased, _mm512_set1_epi32(127)))};
}
TENON_INLINE Floats if_equal(Floats a, Floats b, Floats yes, Floats no) {
  return {_mm512_mask_mov_ps(no.value, _mm512_cmp_ps_mask(a.value, b.value, _CMP_EQ_OQ), yes.value)};
}
TENON_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
  return {_mm512_mask_mov_ps(no.value, _mm512_cmp_ps_mask(a.value, b.value, _CMP_LT_OQ), yes.value)};
}
// Plain loads, for the reason given in avx2.hpp.
TENON_INLINE Floats gather(const float* base, const std::int32_t* at) {
  return {_mm512_setr_ps(base[at[0]], base[at[1]], base[at[2]], base[at[3]], base[at[4]], base[at[5]], base[at[6]],
                         base[at[7]], base[at[8]], base[at[9]], base[at[10]], base[at[11]], base[at[12]], base[at[13]],
                         base[at[14]], base[at[15]])};
}
template <int Byte>
TENON_INLINE Floats load_byte(const float* words) {
  const __m512i shifted = _mm512_srli_epi32(_mm512_castps_si512(_mm512_loadu_ps(words)), 8 * Byte);
  return {_mm512_cvtepi32_ps(_mm512_and_si512(shifted, _mm512_set1_epi32(255)))};
}
TENON_INLINE Floats shuffle(Floats x, const std::int32_t* order) {
  return {_mm512_permutexvar_ps(_mm512_loadu_si512(order), x.value)};
}
TENON_INLINE Floats even_lanes(Floats a, Floats b) {
  const __m512i order = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  return {_mm512_permutex2var_ps(a.value, order, b.value)};
}
TENON_INLINE Floats zip_lo(Floats a, Floats b) {
  const __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  return {_mm512_permutex2var_ps(a.value, order, b.value)};
}
TENON_INLINE Floats zip_hi(Floats a, Floats b) {
  const __m512i order = _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  return {_mm512_permutex2var_ps(a.value, order, b.value)};
}

}  // namespace tenon::detail::avx512
TENON_TARGET_END
