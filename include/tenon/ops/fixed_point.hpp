// The fixed-point arithmetic of LiteRT's integer LSTM.
//
// A recurrence feeds its rounding errors back into itself, so only the same roundings give the same answers. The
// sigmoid and tanh here are therefore not the nearest 16-bit values, but those that gemmlowp's method arrives at.
#pragma once

#include <cmath>

#include "tenon/tensor/convert.hpp"

namespace tenon::detail::fixed_point {

/// x / 2^bits, with ties away from zero.
constexpr Index shifted_down(Index x, int bits) {
  return bits == 0 ? x : (x + (Index{1} << (bits - 1)) - (x < 0 ? 1 : 0)) >> bits;
}

/// a * b / 2^bits, with ties up.
constexpr Index product(Index a, Index b, int bits = 15) { return (a * b + (Index{1} << (bits - 1))) >> bits; }

constexpr Index saturated(Index x) { return std::clamp<Index>(x, INT16_MIN, INT16_MAX); }

/// A real factor below 2^16, as 31 bits and a power of two. Applying it rounds twice.
class Multiplier {
 public:
  Multiplier() = default;
  explicit Multiplier(double factor) {
    int exponent = 0;
    mantissa_ = narrow<Index>(std::ldexp(std::frexp(factor, &exponent), 31), Fraction::round);
    up_ = std::clamp(exponent, 0, 16);
    down_ = std::clamp(-exponent, 0, 62);
  }

  Index operator()(Index x) const {
    return shifted_down(product(std::clamp<Index>(x * (Index{1} << up_), INT32_MIN, INT32_MAX), mantissa_, 31), down_);
  }

 private:
  Index mantissa_ = 0;
  int up_ = 0, down_ = 0;
};

constexpr Index one = INT16_MAX;  ///< as near as 15 fractional bits come

/// e^-x with 15 fractional bits, for an x above 0 that has `bits` of them. A Taylor series around 1/8 covers a quarter,
/// and each further bit of x is a factor.
TENON_LAZY Index exp_of_minus(Index x, int bits) {
  constexpr Index third = 10923, exp_of_minus_eighth = 28918, eighth = 1 << 12;
  constexpr Index factors[] = {25520, 19875, 12055, 4435, 600, 11, 0};  // e^-1/4, e^-1/2, e^-1 and so on
  const Index quarter = Index{1} << (bits - 2), quarters = (x - 1) / quarter;
  const Index t = eighth - (x - quarters * quarter) * (Index{1} << (15 - bits));
  const Index square = product(t, t), cube = product(square, t), fourth = product(square, square);
  const Index beyond_linear = shifted_down(product(shifted_down(fourth, 2) + cube, third) + square, 1);
  Index result = saturated(exp_of_minus_eighth + product(exp_of_minus_eighth, t + beyond_linear));
  for (std::size_t bit = 0; bit < std::size(factors); ++bit)
    if ((quarters >> bit & 1) != 0) result = product(result, factors[bit]);
  return quarters >> std::size(factors) != 0 ? 0 : result;
}

/// 2 / (1 + x) with 13 fractional bits, by three of Newton's steps.
TENON_LAZY Index two_over_one_plus(Index x) {
  constexpr Index unit = 1 << 13, intercept = 23130, slope = -15420;  // the start is 48/17 - 32/17 * half
  const Index half = (x + one + 1) / 2;
  Index estimate = intercept + product(half, slope);
  for (int step = 0; step < 3; ++step) estimate += saturated(4 * product(estimate, unit - product(half, estimate)));
  return estimate;
}

/// One entry for each magnitude of an int16.
constexpr Index table_size = 32769;

/// The sigmoid of each magnitude, which has `bits` fractional bits.
TENON_SETUP std::vector<std::int16_t> sigmoid_table(int bits) {
  std::vector<std::int16_t> table{1 << 14};
  for (Index x = 1; x < table_size; ++x)
    table.push_back(static_cast<std::int16_t>(saturated(2 * two_over_one_plus(exp_of_minus(x, bits)))));
  return table;
}

TENON_SETUP std::vector<std::int16_t> tanh_table(int bits) {
  std::vector<std::int16_t> table{0};
  for (Index x = 1; x < table_size; ++x)
    table.push_back(
        static_cast<std::int16_t>(saturated(4 * (two_over_one_plus(exp_of_minus(x, bits - 1)) - (1 << 13)))));
  return table;
}

inline Index sigmoid(const std::int16_t* table, Index x) {
  const Index of_magnitude = table[std::abs(x)];
  return x < 0 ? one - of_magnitude : of_magnitude;
}

inline Index tanh(const std::int16_t* table, Index x) {
  const Index of_magnitude = table[std::abs(x)];
  return x < 0 ? -of_magnitude : of_magnitude;
}

}  // namespace tenon::detail::fixed_point
