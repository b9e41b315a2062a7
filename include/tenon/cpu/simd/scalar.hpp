// The vector type, with one lane. It runs anywhere, and states what each instruction set provides.
#pragma once

#include <cmath>
#include <cstdint>

#include "tenon/base/config.hpp"
#include "tenon/base/numeric.hpp"

// Apart from the kernels of `scalar`, so that ARMv7 can borrow it for double without finding those too.
namespace tenon::detail::one_lane {

template <class T>
struct Vec {
  static constexpr int lanes = 1;
  T value;

  static Vec broadcast(T x) { return {x}; }
  /// No alignment is needed.
  static Vec load(const T* from) { return {*from}; }
  void store(T* to) const { *to = value; }
  /// The first 1 to `lanes` lanes. Memory past them is not touched, and those lanes load as zero.
  static Vec load(const T* from, int) { return {*from}; }
  void store(T* to, int) const { *to = value; }
};

// clang-format off
template <class T> Vec<T> operator+(Vec<T> a, Vec<T> b) { return {a.value + b.value}; }
template <class T> Vec<T> operator-(Vec<T> a, Vec<T> b) { return {a.value - b.value}; }
template <class T> Vec<T> operator*(Vec<T> a, Vec<T> b) { return {a.value * b.value}; }
template <class T> Vec<T> operator/(Vec<T> a, Vec<T> b) { return {a.value / b.value}; }
/// a * b + c, fused where that is no slower.
template <class T> Vec<T> fma(Vec<T> a, Vec<T> b, Vec<T> c) { return {a.value * b.value + c.value}; }
/// A NaN in x stays. The bound must not be one.
template <class T> Vec<T> at_least(Vec<T> x, Vec<T> bound) { return x.value < bound.value ? bound : x; }
template <class T> Vec<T> at_most(Vec<T> x, Vec<T> bound) { return x.value > bound.value ? bound : x; }
/// A NaN on either side is the result.
template <class T> Vec<T> max(Vec<T> a, Vec<T> b) { return {max_or_nan(a.value, b.value)}; }
template <class T> Vec<T> min(Vec<T> a, Vec<T> b) { return {min_or_nan(a.value, b.value)}; }
// clang-format on

}  // namespace tenon::detail::one_lane

namespace tenon::detail::scalar {

using one_lane::Vec;

/// The microkernel of the matrix product: rows by vectors of sums.
constexpr int mr = 4, nr_vectors = 2;
/// NEON has fma_by_lane(a, lane, b, sum), which is cheaper than a broadcast from memory.
constexpr bool is_neon = false;
/// Whether shuffle(x, order) exists, which gives x[order[0]], x[order[1]] and so on.
constexpr bool shuffles_by_index = false;

// The rest is needed for float only. halves.hpp has another Real, and the kernels that it shares say so.
using Real = float;
using Floats = Vec<Real>;

inline Floats abs(Floats x) { return {std::abs(x.value)}; }
inline Floats sqrt(Floats x) { return {std::sqrt(x.value)}; }
inline Floats floor(Floats x) { return {std::floor(x.value)}; }
/// 2^n for whole n from -126 to 127. A NaN gives any value.
inline Floats pow2(Floats n) {
  return {is_nan(n.value) ? n.value : bit_cast<float>(static_cast<std::int32_t>(n.value + 127) << 23)};
}
/// floor(log2(x)), if x is positive and normal. Anything else gives a number from -127 to 128.
inline Floats exponent_of(Floats x) {
  return {static_cast<float>(static_cast<int>(bit_cast<std::uint32_t>(x.value) >> 23 & 255) - 127)};
}
inline Floats if_equal(Floats a, Floats b, Floats yes, Floats no) { return a.value == b.value ? yes : no; }
/// a < b ? yes : no
inline Floats if_less(Floats a, Floats b, Floats yes, Floats no) { return a.value < b.value ? yes : no; }
inline Floats gather(const float* base, const std::int32_t* positions) { return {base[*positions]}; }
/// One of the four bytes of each lane's word in memory, as a number.
template <int Byte>
Floats load_byte(const float* words) {
  return {static_cast<float>(reinterpret_cast<const std::uint8_t*>(words)[Byte])};
}
/// a0 a2 ... b0 b2 ...
inline Floats even_lanes(Floats a, Floats) { return a; }
/// a0 b0 a1 b1 ..., from the lower or the upper halves.
inline Floats zip_lo(Floats a, Floats) { return a; }
inline Floats zip_hi(Floats, Floats b) { return b; }

}  // namespace tenon::detail::scalar
