// The vector type for AVX2 with FMA. See scalar.hpp for the contract.
// xsimd offers the wide x86 sets only under global compiler flags, so they have a thin type of their own.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "tenon/cpu/simd/target.hpp"

TENON_TARGET_BEGIN(TENON_AVX2_FEATURES)
namespace tenon::detail::avx2 {

constexpr int mr = 6, nr_vectors = 2;  // 12 sums, a row of B and a broadcast: 15 of 16 registers
constexpr bool is_neon = false, shuffles_by_index = true;

template <class T>
struct Vec;

TENON_INLINE __m256i first_words(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// Masked stores are slow on AMD processors, so whole vectors avoid them.
template <>
struct Vec<float> {
  static constexpr int lanes = 8;
  __m256 value;

  static TENON_INLINE Vec broadcast(float x) { return {_mm256_set1_ps(x)}; }
  static TENON_INLINE Vec load(const float* from) { return {_mm256_loadu_ps(from)}; }
  static TENON_INLINE Vec load(const float* from, int count) {
    return count == lanes ? load(from) : Vec{_mm256_maskload_ps(from, first_words(count))};
  }
  TENON_INLINE void store(float* to) const { _mm256_storeu_ps(to, value); }
  TENON_INLINE void store(float* to, int count) const {
    count == lanes ? store(to) : _mm256_maskstore_ps(to, first_words(count), value);
  }
};

template <>
struct Vec<double> {
  static constexpr int lanes = 4;
  __m256d value;

  static TENON_INLINE Vec broadcast(double x) { return {_mm256_set1_pd(x)}; }
  static TENON_INLINE Vec load(const double* from) { return {_mm256_loadu_pd(from)}; }
  static TENON_INLINE Vec load(const double* from, int count) {
    return count == lanes ? load(from) : Vec{_mm256_maskload_pd(from, first_words(2 * count))};
  }
  TENON_INLINE void store(double* to) const { _mm256_storeu_pd(to, value); }
  TENON_INLINE void store(double* to, int count) const {
    count == lanes ? store(to) : _mm256_maskstore_pd(to, first_words(2 * count), value);
  }
};

using Real = float;
using Floats = Vec<Real>;
using Doubles = Vec<double>;

TENON_INLINE Floats operator+(Floats a, Floats b) { return {_mm256_add_ps(a.value, b.value)}; }
TENON_INLINE Floats operator-(Floats a, Floats b) { return {_mm256_sub_ps(a.value, b.value)}; }
TENON_INLINE Floats operator*(Floats a, Floats b) { return {_mm256_mul_ps(a.value, b.value)}; }
TENON_INLINE Floats operator/(Floats a, Floats b) { return {_mm256_div_ps(a.value, b.value)}; }
TENON_INLINE Floats fma(Floats a, Floats b, Floats c) { return {_mm256_fmadd_ps(a.value, b.value, c.value)}; }
TENON_INLINE Floats at_least(Floats x, Floats bound) { return {_mm256_max_ps(bound.value, x.value)}; }
TENON_INLINE Floats at_most(Floats x, Floats bound) { return {_mm256_min_ps(bound.value, x.value)}; }
TENON_INLINE Floats keep_nan(Floats source, Floats x) {
  return {_mm256_or_ps(x.value, _mm256_cmp_ps(source.value, source.value, _CMP_UNORD_Q))};
}

TENON_INLINE Doubles operator+(Doubles a, Doubles b) { return {_mm256_add_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator-(Doubles a, Doubles b) { return {_mm256_sub_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator*(Doubles a, Doubles b) { return {_mm256_mul_pd(a.value, b.value)}; }
TENON_INLINE Doubles operator/(Doubles a, Doubles b) { return {_mm256_div_pd(a.value, b.value)}; }
TENON_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return {_mm256_fmadd_pd(a.value, b.value, c.value)}; }
TENON_INLINE Doubles at_least(Doubles x, Doubles bound) { return {_mm256_max_pd(bound.value, x.value)}; }
TENON_INLINE Doubles at_most(Doubles x, Doubles bound) { return {_mm256_min_pd(bound.value, x.value)}; }
TENON_INLINE Doubles keep_nan(Doubles source, Doubles x) {
  return {_mm256_or_pd(x.value, _mm256_cmp_pd(source.value, source.value, _CMP_UNORD_Q))};
}

// clang-format off
template <class T> TENON_INLINE Vec<T> max(Vec<T> a, Vec<T> b) { return keep_nan(b, at_least(a, b)); }
template <class T> TENON_INLINE Vec<T> min(Vec<T> a, Vec<T> b) { return keep_nan(b, at_most(a, b)); }
// clang-format on

TENON_INLINE Floats abs(Floats x) {
  return {_mm256_and_ps(x.value, _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX)))};
}
TENON_INLINE Floats sqrt(Floats x) { return {_mm256_sqrt_ps(x.value)}; }
TENON_INLINE Floats floor(Floats x) { return {_mm256_floor_ps(x.value)}; }
TENON_INLINE Floats pow2(Floats n) {
  const __m256i exponent = _mm256_add_epi32(_mm256_cvttps_epi32(n.value), _mm256_set1_epi32(127));
  return {_mm256_castsi256_ps(_mm256_slli_epi32(exponent, 23))};
}
TENON_INLINE Floats exponent_of(Floats x) {
  const __m256i biased = _mm256_srli_epi32(_mm256_castps_si256(abs(x).value), 23);
  return {_mm256_cvtepi32_ps(_mm256_sub_epi32(biased, _mm256_set1_epi32(127)))};
}
TENON_INLINE Floats if_equal(Floats a, Floats b, Floats yes, Floats no) {
  return {_mm256_blendv_ps(no.value, yes.value, _mm256_cmp_ps(a.value, b.value, _CMP_EQ_OQ))};
}
TENON_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
  return {_mm256_blendv_ps(no.value, yes.value, _mm256_cmp_ps(a.value, b.value, _CMP_LT_OQ))};
}
// Plain loads: the gather instruction is no faster on AMD, and far slower on Intel's patched microcode.
TENON_INLINE Floats gather(const float* base, const std::int32_t* at) {
  return {_mm256_setr_ps(base[at[0]], base[at[1]], base[at[2]], base[at[3]], base[at[4]], base[at[5]], base[at[6]],
                         base[at[7]])};
}
template <int Byte>
TENON_INLINE Floats load_byte(const float* words) {
  const __m256i shifted = _mm256_srli_epi32(_mm256_castps_si256(_mm256_loadu_ps(words)), 8 * Byte);
  return {_mm256_cvtepi32_ps(_mm256_and_si256(shifted, _mm256_set1_epi32(255)))};
}
TENON_INLINE Floats shuffle(Floats x, const std::int32_t* order) {
  return {_mm256_permutevar8x32_ps(x.value, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(order)))};
}
TENON_INLINE Floats even_lanes(Floats a, Floats b) {
  return {_mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(_mm256_shuffle_ps(a.value, b.value, 0x88)), 0xD8))};
}
TENON_INLINE Floats zip_lo(Floats a, Floats b) {
  return {_mm256_permute2f128_ps(_mm256_unpacklo_ps(a.value, b.value), _mm256_unpackhi_ps(a.value, b.value), 0x20)};
}
TENON_INLINE Floats zip_hi(Floats a, Floats b) {
  return {_mm256_permute2f128_ps(_mm256_unpacklo_ps(a.value, b.value), _mm256_unpackhi_ps(a.value, b.value), 0x31)};
}

/// Of eight vectors. Crossing between the halves is slow, so it is left for the end.
TENON_INLINE void transpose_square(Floats* rows) {
  const auto within_halves = [&](Floats* four) TENON_INLINE_LAMBDA {
    const __m256 a = _mm256_unpacklo_ps(four[0].value, four[1].value),
                 b = _mm256_unpackhi_ps(four[0].value, four[1].value);
    const __m256 c = _mm256_unpacklo_ps(four[2].value, four[3].value),
                 d = _mm256_unpackhi_ps(four[2].value, four[3].value);
    four[0].value = _mm256_shuffle_ps(a, c, 0x44);
    four[1].value = _mm256_shuffle_ps(a, c, 0xEE);
    four[2].value = _mm256_shuffle_ps(b, d, 0x44);
    four[3].value = _mm256_shuffle_ps(b, d, 0xEE);
  };
  const auto exchange_halves = [&](Floats& a, Floats& b) TENON_INLINE_LAMBDA {
    const __m256 low = _mm256_permute2f128_ps(a.value, b.value, 0x20);
    b.value = _mm256_permute2f128_ps(a.value, b.value, 0x31);
    a.value = low;
  };
  within_halves(rows);
  within_halves(rows + 4);
  exchange_halves(rows[0], rows[4]);
  exchange_halves(rows[1], rows[5]);
  exchange_halves(rows[2], rows[6]);
  exchange_halves(rows[3], rows[7]);
}

}  // namespace tenon::detail::avx2
TENON_TARGET_END
