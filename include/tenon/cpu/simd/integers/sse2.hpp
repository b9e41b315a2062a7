// The integer side of the vector type for SSE2. See scalar.hpp for the contract.
#pragma once

#include "tenon/cpu/simd/integers/few_bytes.hpp"
#include "tenon/cpu/simd/integers/scalar.hpp"

namespace tenon::detail::sse2 {

using Ints = Vec<std::int32_t>;

TENON_INLINE Ints plus(Ints a, Ints b) { return {a.value + b.value}; }
TENON_INLINE Ints minus(Ints a, Ints b) { return {_mm_sub_epi32(a.value, b.value)}; }
// clang-format off
template <int Bits> TENON_INLINE Ints shifted_up(Ints x) { return {_mm_slli_epi32(x.value, Bits)}; }
template <int Bits> TENON_INLINE Ints shifted_down(Ints x) { return {_mm_srai_epi32(x.value, Bits)}; }
// clang-format on
TENON_INLINE Ints times(Ints a, Ints b) {
  const __m128i even = _mm_mul_epu32(a.value, b.value);
  const __m128i odd = _mm_mul_epu32(_mm_srli_epi64(a.value, 32), _mm_srli_epi64(b.value, 32));
  return {_mm_unpacklo_epi32(_mm_shuffle_epi32(even, 8), _mm_shuffle_epi32(odd, 8))};
}
TENON_INLINE Ints larger(Ints a, Ints b) { return {xsimd::max(a.value, b.value)}; }
TENON_INLINE Ints larger_bytes(Ints a, Ints b) { return {_mm_max_epu8(a.value, b.value)}; }
TENON_INLINE Ints flipped(Ints x, Ints bits) { return {x.value ^ bits.value}; }
TENON_INLINE Floats to_floats(Ints x) { return {_mm_cvtepi32_ps(x.value)}; }
TENON_INLINE Ints to_nearest(Floats x) { return {_mm_cvtps_epi32(x.value)}; }

TENON_INLINE __m128i load_eight(const std::uint8_t* from) {
  return _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
}
TENON_INLINE Ints load_bytes(const std::uint8_t* from) {
  return {_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))};
}
TENON_INLINE Ints load_pairs(const std::uint8_t* from) {
  return {_mm_unpacklo_epi8(load_eight(from), _mm_setzero_si128())};
}
TENON_INLINE void store_bytes(Ints bytes, std::uint8_t* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), bytes.value);
}

/// One of the two runs of eight in a vector of bytes, or the start of that.
template <int Run>
TENON_INLINE void store_eight(__m128i bytes, std::uint8_t* to, int count) {
  std::array<std::uint8_t, 16> all;
  _mm_storeu_si128(reinterpret_cast<__m128i*>(all.data()), bytes);
  copy_few(all.data() + 8 * Run, count, to);
}
template <int Run>
TENON_INLINE void store_eight(__m128i bytes, std::uint8_t* to) {
  if constexpr (Run == 0) {
    _mm_storel_epi64(reinterpret_cast<__m128i*>(to), bytes);
  } else {
    _mm_storeh_pi(reinterpret_cast<__m64*>(to), _mm_castsi128_ps(bytes));
  }
}

struct ByteVec {
  static constexpr int lanes = 8, vectors = 2;
  __m128i value;

  static TENON_INLINE ByteVec load(const std::uint8_t* from) { return {load_eight(from)}; }
  static TENON_INLINE ByteVec load(const std::uint8_t* from, int count) { return load(first_few(from, count).data()); }
  TENON_INLINE Ints widened(int vector) const {
    const __m128i zero = _mm_setzero_si128(), halves = _mm_unpacklo_epi8(value, zero);
    return {vector == 0 ? _mm_unpacklo_epi16(halves, zero) : _mm_unpackhi_epi16(halves, zero)};
  }
};

struct Narrowed {
  static constexpr bool saturates = true;
  __m128i bytes;

  struct Limits {
    TENON_INLINE Limits(int zero_point, int lowest, int flip_bits)
        : zero(_mm_set1_epi16(static_cast<short>(zero_point))),
          low(_mm_set1_epi8(static_cast<char>(lowest))),
          flip(_mm_set1_epi8(static_cast<char>(flip_bits))) {}
    __m128i zero, low, flip;
  };
  static TENON_INLINE Narrowed of(const Ints* steps, const Limits& limits) {
    const __m128i first = _mm_adds_epi16(_mm_packs_epi32(steps[0].value, steps[1].value), limits.zero);
    const __m128i second = _mm_adds_epi16(_mm_packs_epi32(steps[2].value, steps[3].value), limits.zero);
    return {_mm_xor_si128(_mm_max_epu8(_mm_packus_epi16(first, second), limits.low), limits.flip)};
  }
  template <int Run, class... Count>
  TENON_INLINE void store(std::uint8_t* to, Count... count) const {
    store_eight<Run>(bytes, to, count...);
  }
  TENON_INLINE void store_all(std::uint8_t* to) const { store_bytes({bytes}, to); }
};

struct ByteTable {
  const std::uint8_t* entries;

  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
    const auto four = [&](int at) { return scalar::ByteTable{entries}(from + at).value; };
    return {_mm_setr_epi32(four(0), four(4), four(8), four(12))};
  }
};

// The multiply-add of bytes that later x86 sets have saturates, so all of them widen to 16 bits.
struct Int8Groups {
  static constexpr int depth = 2;
  static constexpr bool signed_bytes = false, splits_groups = false;

  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) { return plus(sum, {_mm_madd_epi16(a.value, b.value)}); }
};

struct Stack {
  static constexpr int rows = 2, slots = 2, value_bytes = 2;
  static constexpr bool signed_bytes = false;
  Ints low, high;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {Ints::load(weights), Ints::load(weights + 4)}; }
  static TENON_INLINE Ints flip_for(int bits) { return {_mm_set1_epi8(static_cast<char>(bits))}; }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    const __m128i both = _mm_xor_si128(_mm_unpacklo_epi8(quantized[0].value, quantized[1].value), flip.value);
    return {{_mm_unpacklo_epi8(both, _mm_setzero_si128())}, {_mm_unpackhi_epi8(both, _mm_setzero_si128())}};
  }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
    sums[0] = Int8Groups::add(low, weights.low, sums[0]);
    sums[1] = Int8Groups::add(high, weights.high, sums[1]);
  }
};

}  // namespace tenon::detail::sse2
