// Index arithmetic, and the floating-point tests that must survive -ffast-math.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

namespace tenon {

/// Extents, strides and positions. Signed, so that strides can run backwards.
using Index = std::int64_t;

namespace detail {

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }
constexpr std::size_t to_size(Index value) { return static_cast<std::size_t>(value); }
/// For inner loops: on a 32-bit processor, an Index takes two registers.
constexpr std::ptrdiff_t to_native(Index value) { return static_cast<std::ptrdiff_t>(value); }
constexpr Index to_index(std::size_t value) { return static_cast<Index>(value); }

/// The size of the fewest equal parts, each at most `limit`, that cover `total`.
constexpr Index even_part(Index total, Index limit) {
  return total <= limit ? total : ceil_div(total, ceil_div(total, limit));
}

// NOLINTBEGIN(bugprone-sizeof-expression): the handles of GPU drivers are pointers
template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}
// NOLINTEND(bugprone-sizeof-expression)

inline bool is_nan(float x) { return (bit_cast<std::uint32_t>(x) << 1) > 0xFF000000U; }
inline bool is_nan(double x) { return (bit_cast<std::uint64_t>(x) << 1) > 0xFFE0000000000000U; }
inline bool is_nan(std::int64_t) { return false; }
inline bool is_finite(float x) { return (bit_cast<std::uint32_t>(x) << 1) < 0xFF000000U; }
inline bool is_finite(double x) { return (bit_cast<std::uint64_t>(x) << 1) < 0xFFE0000000000000U; }
inline bool is_zero(float x) { return (bit_cast<std::uint32_t>(x) << 1) == 0; }
inline bool is_denormal(float x) { return !is_zero(x) && (bit_cast<std::uint32_t>(x) << 1) < 0x01000000U; }

/// A value that no other exceeds. Under -ffinite-math-only, naming infinity is undefined.
template <class T>
constexpr T unbounded() {
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
  return std::numeric_limits<T>::max();
#else
  return std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
#endif
}

/// Tenon's NaN rule: a NaN on either side is the result.
template <class T>
T max_or_nan(T a, T b) {
  return is_nan(a) || a > b ? a : b;
}
template <class T>
T min_or_nan(T a, T b) {
  return is_nan(a) || a < b ? a : b;
}

}  // namespace detail
}  // namespace tenon
