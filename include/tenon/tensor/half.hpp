// IEEE 754 binary16, as a type for storage.
#pragma once

#include <cstdint>

#include "tenon/base/numeric.hpp"

namespace tenon {

/// IEEE 754 binary16, for storage. Arithmetic goes through float; conversion rounds to nearest even.
/// The conversions use integers only, so no floating-point mode or compiler flag changes them.
class half {
 public:
  half() = default;
  /// The nearest half.
  half(float value) : bits_(narrow(detail::bit_cast<std::uint32_t>(value))) {}
  /// Exact.
  operator float() const { return detail::bit_cast<float>(widen(bits_)); }

  /// From its 16 bits.
  static half from_bits(std::uint16_t bits) {
    half result{};
    result.bits_ = bits;
    return result;
  }
  /// Its 16 bits.
  std::uint16_t bits() const { return bits_; }

 private:
  static constexpr std::uint32_t bias_gap = 127 - 15;

  static std::uint32_t shift_rounding_to_even(std::uint32_t value, std::uint32_t shift) {
    return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
  }

  static std::uint16_t narrow(std::uint32_t bits) {
    const std::uint32_t magnitude = bits & 0x7FFFFFFF, exponent = magnitude >> 23;
    std::uint32_t result = 0;
    if (magnitude > 0x7F800000) {
      result = 0x7E00;
    } else if (exponent >= bias_gap + 31) {
      result = 0x7C00;
    } else if (exponent > bias_gap) {  // a carry out of the fraction raises the exponent, as it should
      result = shift_rounding_to_even(magnitude - (bias_gap << 23), 13);
    } else if (exponent + 10 >= bias_gap) {
      result = shift_rounding_to_even((magnitude & 0x7FFFFF) | 0x800000, bias_gap + 14 - exponent);
    }
    return static_cast<std::uint16_t>(((bits >> 16) & 0x8000) | result);
  }

  static std::uint32_t widen(std::uint32_t bits) {
    const std::uint32_t sign = (bits & 0x8000) << 16;
    std::uint32_t magnitude = bits & 0x7FFF, exponent_offset = bias_gap;
    if (magnitude == 0) return sign;
    if (magnitude >= 0x7C00) return sign | 0x7F800000 | (magnitude << 13);
    for (; magnitude < 0x400; magnitude <<= 1) --exponent_offset;  // subnormal
    return sign | ((magnitude << 13) + (exponent_offset << 23));
  }

  std::uint16_t bits_;
};

}  // namespace tenon
