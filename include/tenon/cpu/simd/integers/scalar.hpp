// The integer side of the vector type, with one lane. It states what each instruction set provides.
#pragma once

#include "tenon/cpu/simd/vec.hpp"

namespace tenon::detail::scalar {

/// 32-bit lanes, whose sums wrap. It also serves as plain bytes.
using Ints = Vec<std::int32_t>;

inline std::uint32_t bits_of(Ints x) { return static_cast<std::uint32_t>(x.value); }
inline Ints from_bits(std::uint32_t bits) { return {static_cast<std::int32_t>(bits)}; }

inline Ints plus(Ints a, Ints b) { return from_bits(bits_of(a) + bits_of(b)); }
inline Ints minus(Ints a, Ints b) { return from_bits(bits_of(a) - bits_of(b)); }
template <int Bits>
Ints shifted_up(Ints x) {
  return from_bits(bits_of(x) << Bits);
}
/// It keeps the sign.
template <int Bits>
Ints shifted_down(Ints x) {
  return {x.value >> Bits};
}
inline Ints times(Ints a, Ints b) { return from_bits(bits_of(a) * bits_of(b)); }
inline Ints larger(Ints a, Ints b) { return {std::max(a.value, b.value)}; }
inline Ints flipped(Ints x, Ints bits) { return {x.value ^ bits.value}; }
inline Floats to_floats(Ints x) { return {static_cast<float>(x.value)}; }
/// Ties go to even. x is at most 255, and anything below -32768 may give any number that low.
inline Ints to_nearest(Floats x) { return {static_cast<std::int32_t>(std::lrint(std::max(x.value, -32768.0F)))}; }

/// A whole vector of bytes.
inline Ints load_bytes(const std::uint8_t* from) {
  Ints bytes{};
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}
/// Half as many, each widened to 16 bits.
inline Ints load_pairs(const std::uint8_t* from) { return from_bits(from[0] | std::uint32_t{from[1]} << 16); }
inline void store_bytes(Ints bytes, std::uint8_t* to) { std::memcpy(to, &bytes, sizeof bytes); }

/// Unsigned bytes, as many as `vectors` Ints have lanes.
struct ByteVec {
  static constexpr int lanes = 1, vectors = 1;
  std::uint8_t value;

  static ByteVec load(const std::uint8_t* from) { return {*from}; }
  /// The first 1 to `lanes`. Memory past them is not touched.
  static ByteVec load(const std::uint8_t* from, int) { return {*from}; }
  Ints widened(int /*vector*/) const { return {value}; }
};

/// Four vectors of steps, as unsigned quantised values.
struct Narrowed {
  /// Whether it takes steps below the lowest value. If not, only their low bytes count.
  static constexpr bool saturates = true;
  std::array<std::uint8_t, 4> bytes;

  /// What is the same for many, in the form that suits the instructions.
  struct Limits {
    Limits(int zero_point, int lowest, int flip_bits) : zero(zero_point), low(lowest), flip(flip_bits) {}
    int zero, low, flip;
  };
  /// max(steps + zero, low) ^ flip, where no sum is above 255.
  static Narrowed of(const Ints* steps, const Limits& limits) {
    Narrowed result{};
    for (std::size_t i = 0; i < 4; ++i)
      result.bytes[i] = static_cast<std::uint8_t>(std::max(steps[i].value + limits.zero, limits.low) ^ limits.flip);
    return result;
  }
  /// One of its runs of ByteVec::lanes, or the start of that.
  template <int Run>
  void store(std::uint8_t* to, int /*count*/ = 1) const {
    *to = bytes[Run];
  }
  /// All four vectors' values, in order.
  void store_all(std::uint8_t* to) const { std::copy(bytes.begin(), bytes.end(), to); }
};

/// Replaces each byte of a vector with its entry among 256.
struct ByteTable {
  const std::uint8_t* entries;

  Ints operator()(const std::uint8_t* from) const {
    const std::uint8_t four[] = {entries[from[0]], entries[from[1]], entries[from[2]], entries[from[3]]};
    return load_bytes(four);
  }
};

/// How the microkernel multiplies. Each lane is a word of `depth` values, and their products are added to its sum
/// exactly.
struct Int8Groups {
  static constexpr int depth = 2;
  /// If the values are bytes: whether those of A are signed. Those of B always are.
  static constexpr bool signed_bytes = false;
  /// Whether a vector of B has the first half of every word and then the second, rather than word after word.
  static constexpr bool splits_groups = false;

  static Ints add(Ints a, Ints b, Ints sum) {
    const auto half = [](Ints word, int shift) { return static_cast<std::int16_t>(bits_of(word) >> shift); };
    return plus(sum, {half(a, 0) * half(b, 0) + half(a, 16) * half(b, 16)});
  }
};

/// How a depthwise convolution multiplies. For each of ByteVec::lanes channels it holds `rows` rows of a window, or
/// their weights, in `slots` values of `value_bytes` each. Spare slots have a weight of 0.
struct Stack {
  static constexpr int rows = 1, slots = 1, value_bytes = 4;
  static constexpr bool signed_bytes = false;
  Ints value;

  static Stack load(const std::int32_t* weights) { return {{*weights}}; }
  static Ints flip_for(int bits) { return {bits}; }
  static Stack of(const ByteVec* quantized, Ints flip) { return {flipped(quantized[0].widened(0), flip)}; }
  /// To ByteVec::vectors sums.
  void add_to(Ints* sums, Stack weights) const { sums[0] = plus(sums[0], times(value, weights.value)); }
};

}  // namespace tenon::detail::scalar
