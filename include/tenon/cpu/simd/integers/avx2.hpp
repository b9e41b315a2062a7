// The integer side of the vector type for AVX2, and for AVX-VNNI. See scalar.hpp for the contract.
#pragma once

#include "tenon/cpu/simd/integers/sse2.hpp"

TENON_TARGET_BEGIN(TENON_AVX2_FEATURES)
namespace tenon::detail::avx2 {

template <>
struct Vec<std::int32_t> {
  static constexpr int lanes = 8;
  __m256i value;

  static TENON_INLINE Vec broadcast(std::int32_t x) { return {_mm256_set1_epi32(x)}; }
  static TENON_INLINE Vec load(const std::int32_t* from) {
    return {_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))};
  }
  static TENON_INLINE Vec load(const std::int32_t* from, int count) {
    return count == lanes ? load(from) : Vec{_mm256_maskload_epi32(from, first_words(count))};
  }
  TENON_INLINE void store(std::int32_t* to) const { _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), value); }
  TENON_INLINE void store(std::int32_t* to, int count) const {
    count == lanes ? store(to) : _mm256_maskstore_epi32(to, first_words(count), value);
  }
};
using Ints = Vec<std::int32_t>;

TENON_INLINE Ints plus(Ints a, Ints b) { return {_mm256_add_epi32(a.value, b.value)}; }
TENON_INLINE Ints minus(Ints a, Ints b) { return {_mm256_sub_epi32(a.value, b.value)}; }
// clang-format off
template <int Bits> TENON_INLINE Ints shifted_up(Ints x) { return {_mm256_slli_epi32(x.value, Bits)}; }
template <int Bits> TENON_INLINE Ints shifted_down(Ints x) { return {_mm256_srai_epi32(x.value, Bits)}; }
// clang-format on
TENON_INLINE Ints times(Ints a, Ints b) { return {_mm256_mullo_epi32(a.value, b.value)}; }
TENON_INLINE Ints larger(Ints a, Ints b) { return {_mm256_max_epi32(a.value, b.value)}; }
TENON_INLINE Ints flipped(Ints x, Ints bits) { return {_mm256_xor_si256(x.value, bits.value)}; }
TENON_INLINE Floats to_floats(Ints x) { return {_mm256_cvtepi32_ps(x.value)}; }
TENON_INLINE Ints to_nearest(Floats x) { return {_mm256_cvtps_epi32(x.value)}; }

TENON_INLINE Ints load_bytes(const std::uint8_t* from) {
  return {_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))};
}
TENON_INLINE Ints load_pairs(const std::uint8_t* from) { return {_mm256_cvtepu8_epi16(sse2::load_bytes(from).value)}; }
TENON_INLINE void store_bytes(Ints bytes, std::uint8_t* to) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), bytes.value);
}

/// Both halves of the register hold all of them, so that a shuffle within each can place any.
struct ByteVec {
  static constexpr int lanes = 8, vectors = 1;
  __m256i value;

  static TENON_INLINE ByteVec load(const std::uint8_t* from) {
    long long eight = 0;
    std::memcpy(&eight, from, sizeof eight);
    return {_mm256_set1_epi64x(eight)};
  }
  static TENON_INLINE ByteVec load(const std::uint8_t* from, int count) { return load(first_few(from, count).data()); }
  /// Each in this byte of its lane, among zeros.
  template <int Byte>
  TENON_INLINE __m256i placed() const {
    constexpr int none = static_cast<int>(0x80808080U & ~(0xFFU << 8 * Byte)), next = 1 << 8 * Byte;
    return _mm256_shuffle_epi8(
        value, _mm256_setr_epi32(none, none + next, none + 2 * next, none + 3 * next, none + 4 * next, none + 5 * next,
                                 none + 6 * next, none + 7 * next));
  }
  TENON_INLINE Ints widened(int) const { return {placed<0>()}; }
};

struct Narrowed {
  static constexpr bool saturates = true;
  __m256i bytes;

  struct Limits {
    TENON_INLINE Limits(int zero_point, int lowest, int flip_bits)
        : zero(_mm256_set1_epi16(static_cast<short>(zero_point))),
          low(_mm256_set1_epi8(static_cast<char>(lowest))),
          flip(_mm256_set1_epi8(static_cast<char>(flip_bits))) {}
    __m256i zero, low, flip;
  };
  static TENON_INLINE Narrowed of(const Ints* steps, const Limits& limits) {
    const __m256i first = _mm256_adds_epi16(_mm256_packs_epi32(steps[0].value, steps[1].value), limits.zero);
    const __m256i second = _mm256_adds_epi16(_mm256_packs_epi32(steps[2].value, steps[3].value), limits.zero);
    const __m256i mixed =
        _mm256_xor_si256(_mm256_max_epu8(_mm256_packus_epi16(first, second), limits.low), limits.flip);
    return {_mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
  }
  template <int Run, class... Count>
  TENON_INLINE void store(std::uint8_t* to, Count... count) const {
    sse2::store_eight<Run % 2>(Run < 2 ? _mm256_castsi256_si128(bytes) : _mm256_extracti128_si256(bytes, 1), to,
                               count...);
  }
  TENON_INLINE void store_all(std::uint8_t* to) const { store_bytes({bytes}, to); }
};

/// A shuffle holds 16 entries, and gives 0 where the position's top bit is set.
struct ByteTable {
  const std::uint8_t* entries;

  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
    __m256i positions = load_bytes(from).value, result = _mm256_setzero_si256();
    for (int first = 0; first < 256; first += 16, positions = _mm256_sub_epi8(positions, _mm256_set1_epi8(16))) {
      const __m256i some = _mm256_broadcastsi128_si256(sse2::load_bytes(entries + first).value);
      result = _mm256_or_si256(result, _mm256_shuffle_epi8(some, _mm256_adds_epu8(positions, _mm256_set1_epi8(0x70))));
    }
    return {result};
  }
};

struct Int8Groups {
  static constexpr int depth = 2;
  static constexpr bool signed_bytes = false, splits_groups = false;

  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    return in_order(plus(sum, {_mm256_madd_epi16(a.value, b.value)}));
  }
  /// Integer sums can be regrouped, and a compiler that does so runs out of registers.
  static TENON_INLINE Ints in_order(Ints sum) {
#if defined(__GNUC__)
    __asm__("" : "+x"(sum.value));
#endif
    return sum;
  }
};

TENON_INLINE Ints stacked(const ByteVec* quantized, std::integral_constant<int, 2>) {
  return {_mm256_or_si256(quantized[0].placed<0>(), quantized[1].placed<2>())};
}
TENON_INLINE Ints stacked(const ByteVec* quantized, std::integral_constant<int, 3>) {
  return {
      _mm256_or_si256(_mm256_or_si256(quantized[0].placed<0>(), quantized[1].placed<1>()), quantized[2].placed<2>())};
}

#include "tenon/cpu/simd/integers/stack_of_words.inl"

}  // namespace tenon::detail::avx2

#if TENON_AVX_VNNI
namespace tenon::detail::avx_vnni {

using namespace avx2;  // NOLINT(google-build-using-namespace): it adds one instruction to that

struct Int8Groups {
  static constexpr int depth = 4;
  static constexpr bool signed_bytes = false, splits_groups = false;

  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    __asm__("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sum.value) : "x"(a.value), "x"(b.value));
    return sum;
  }
};

#include "tenon/cpu/simd/integers/stack_of_words.inl"

}  // namespace tenon::detail::avx_vnni
#endif
TENON_TARGET_END
