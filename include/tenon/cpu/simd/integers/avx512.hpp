// The integer side of the vector type for AVX-512, and for its VNNI. See scalar.hpp for the contract.
#pragma once

#include "tenon/cpu/simd/vec.hpp"

TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::avx512 {

template <>
struct Vec<std::int32_t> {
  static constexpr int lanes = 16;
  __m512i value;

  static TENON_INLINE Vec broadcast(std::int32_t x) { return {_mm512_set1_epi32(x)}; }
  static TENON_INLINE Vec load(const std::int32_t* from) { return {_mm512_loadu_si512(from)}; }
  static TENON_INLINE Vec load(const std::int32_t* from, int count) {
    return {_mm512_maskz_loadu_epi32(Floats::first(count), from)};
  }
  TENON_INLINE void store(std::int32_t* to) const { _mm512_storeu_si512(to, value); }
  TENON_INLINE void store(std::int32_t* to, int count) const {
    _mm512_mask_storeu_epi32(to, Floats::first(count), value);
  }
};
using Ints = Vec<std::int32_t>;

TENON_INLINE Ints plus(Ints a, Ints b) { return {_mm512_add_epi32(a.value, b.value)}; }
TENON_INLINE Ints minus(Ints a, Ints b) { return {_mm512_sub_epi32(a.value, b.value)}; }
// clang-format off
template <int Bits> TENON_INLINE Ints shifted_up(Ints x) { return {_mm512_slli_epi32(x.value, Bits)}; }
template <int Bits> TENON_INLINE Ints shifted_down(Ints x) { return {_mm512_srai_epi32(x.value, Bits)}; }
// clang-format on
TENON_INLINE Ints times(Ints a, Ints b) { return {_mm512_mullo_epi32(a.value, b.value)}; }
TENON_INLINE Ints larger(Ints a, Ints b) { return {_mm512_max_epi32(a.value, b.value)}; }
TENON_INLINE Ints flipped(Ints x, Ints bits) { return {_mm512_xor_si512(x.value, bits.value)}; }
TENON_INLINE Floats to_floats(Ints x) { return {_mm512_cvtepi32_ps(x.value)}; }
TENON_INLINE Ints to_nearest(Floats x) { return {_mm512_cvtps_epi32(x.value)}; }

TENON_INLINE Ints load_bytes(const std::uint8_t* from) { return {_mm512_loadu_si512(from)}; }
TENON_INLINE Ints load_pairs(const std::uint8_t* from) {
  return {_mm512_cvtepu8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)))};
}
TENON_INLINE void store_bytes(Ints bytes, std::uint8_t* to) { _mm512_storeu_si512(to, bytes.value); }

/// Each quarter of the register holds all of them, so that a shuffle within each can place any.
struct ByteVec {
  static constexpr int lanes = 16, vectors = 1;
  __m512i value;

  static TENON_INLINE ByteVec load(const std::uint8_t* from) {
    return {_mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)))};
  }
  static TENON_INLINE ByteVec load(const std::uint8_t* from, int count) {
    return {_mm512_broadcast_i32x4(_mm_maskz_loadu_epi8(Floats::first(count), from))};
  }
  static TENON_INLINE __m512i own_code_in_each_byte() {
    constexpr int all = 0x01010101;
    return _mm512_setr_epi32(0, all, 2 * all, 3 * all, 4 * all, 5 * all, 6 * all, 7 * all, 8 * all, 9 * all, 10 * all,
                             11 * all, 12 * all, 13 * all, 14 * all, 15 * all);
  }
  /// Each in this byte of its lane of `words`.
  TENON_INLINE Ints placed(int byte, Ints words) const {
    return {_mm512_mask_shuffle_epi8(words.value, 0x1111111111111111ULL << byte, value, own_code_in_each_byte())};
  }
  TENON_INLINE Ints widened(int) const {
    return {_mm512_maskz_shuffle_epi8(0x1111111111111111ULL, value, own_code_in_each_byte())};
  }
};

struct Narrowed {
  static constexpr bool saturates = true;
  __m512i bytes;

  struct Limits {
    TENON_INLINE Limits(int zero_point, int lowest, int flip_bits)
        : zero(_mm512_set1_epi16(static_cast<short>(zero_point))),
          low(_mm512_set1_epi8(static_cast<char>(lowest))),
          flip(_mm512_set1_epi8(static_cast<char>(flip_bits))) {}
    __m512i zero, low, flip;
  };
  static TENON_INLINE Narrowed of(const Ints* steps, const Limits& limits) {
    const __m512i first = _mm512_adds_epi16(_mm512_packs_epi32(steps[0].value, steps[1].value), limits.zero);
    const __m512i second = _mm512_adds_epi16(_mm512_packs_epi32(steps[2].value, steps[3].value), limits.zero);
    const __m512i mixed =
        _mm512_xor_si512(_mm512_max_epu8(_mm512_packus_epi16(first, second), limits.low), limits.flip);
    return {_mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), mixed)};
  }
  template <int Run>
  TENON_INLINE __m128i run() const {
    return Run == 0 ? _mm512_castsi512_si128(bytes) : _mm512_extracti32x4_epi32(bytes, Run);
  }
  template <int Run>
  TENON_INLINE void store(std::uint8_t* to) const {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), run<Run>());
  }
  template <int Run>
  TENON_INLINE void store(std::uint8_t* to, int count) const {
    _mm_mask_storeu_epi8(to, Floats::first(count), run<Run>());
  }
  TENON_INLINE void store_all(std::uint8_t* to) const { store_bytes({bytes}, to); }
};

/// Only 16-bit lanes can be shuffled across a register, so it finds pairs of entries, and picks one of each.
struct ByteTable {
  const std::uint8_t* entries;

  TENON_INLINE __m512i pairs_for(__m512i positions) const {
    const auto half = [&](int first) TENON_INLINE_LAMBDA {
      return _mm512_permutex2var_epi16(load_bytes(entries + first).value, _mm512_srli_epi16(positions, 1),
                                       load_bytes(entries + first + 64).value);
    };
    const __m512i pairs =
        _mm512_mask_mov_epi16(half(0), _mm512_test_epi16_mask(positions, _mm512_set1_epi16(128)), half(128));
    return _mm512_mask_srli_epi16(pairs, _mm512_test_epi16_mask(positions, _mm512_set1_epi16(1)), pairs, 8);
  }
  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
    const __m512i positions = load_bytes(from).value,
                  odd = _mm512_slli_epi16(pairs_for(_mm512_srli_epi16(positions, 8)), 8);
    return {_mm512_mask_mov_epi8(odd, 0x5555555555555555ULL, pairs_for(positions))};
  }
};

struct Int8Groups {
  static constexpr int depth = 2;
  static constexpr bool signed_bytes = false, splits_groups = false;

  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    sum = plus(sum, {_mm512_madd_epi16(a.value, b.value)});
#if defined(__GNUC__)
    __asm__("" : "+v"(sum.value));  // as in avx2.hpp
#endif
    return sum;
  }
};

TENON_INLINE Ints stacked(const ByteVec* quantized, std::integral_constant<int, 2>) {
  return quantized[1].placed(2, quantized[0].widened(0));
}
TENON_INLINE Ints stacked(const ByteVec* quantized, std::integral_constant<int, 3>) {
  return quantized[2].placed(2, quantized[1].placed(1, quantized[0].widened(0)));
}

#include "tenon/cpu/simd/integers/stack_of_words.inl"

}  // namespace tenon::detail::avx512

namespace tenon::detail::vnni {

using namespace avx512;  // NOLINT(google-build-using-namespace): it adds one instruction to that

struct Int8Groups {
  static constexpr int depth = 4;
  static constexpr bool signed_bytes = false, splits_groups = false;

  // Around the intrinsic, GCC copies every sum to another register and back.
  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
#if defined(__GNUC__)
    __asm__("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sum.value) : "v"(a.value), "v"(b.value));
    return sum;
#else
    return {_mm512_dpbusd_epi32(sum.value, a.value, b.value)};
#endif
  }
};

#include "tenon/cpu/simd/integers/stack_of_words.inl"

}  // namespace tenon::detail::vnni
TENON_TARGET_END
