// Seeded random tensors.
#pragma once

#include "tenon/tensor/any_tensor.hpp"
#include "tenon/tensor/making.hpp"

namespace tenon {
namespace detail {

/// Number i of a seed's sequence, by Steele, Lea and Flood's SplitMix64. The standard's distributions differ between
/// libraries, and so would the tensors.
TENON_LAZY std::uint64_t random_bits(std::uint64_t seed, Index i) {
  const auto mixed = [](std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
  };
  return mixed(mixed(seed) + static_cast<std::uint64_t>(i + 1) * 0x9E3779B97F4A7C15U);
}

/// From 0 up to 1, which is left out.
TENON_LAZY double random_share(std::uint64_t seed, Index i) {
  return static_cast<double>(random_bits(seed, i) >> 11) * 0x1p-53;
}

}  // namespace detail

/// Values that are spread evenly from `low` up to `high`, which is left out. The same seed gives the same values.
template <class T = float>
Tensor<T> random_uniform(const Shape& shape, std::uint64_t seed, double low = 0, double high = 1) {
  const detail::FloatMode mode;
  const double first = std::is_integral_v<T> ? std::ceil(low) : low,
               end = std::is_integral_v<T> ? std::ceil(high) : high;
  const T lowest = detail::element_from<T>(first);
  if (!detail::is_finite(end - first) || first >= end)
    detail::fail("no ", detail::data_type_of<T>(), " lies from ", low, " up to ", high, ": give a finite range");
  if (std::is_integral_v<T>) detail::element_from<T>(end - 1);
  return detail::tabulated<T>(shape, [&](Index i) {
    const double value = first + (end - first) * detail::random_share(seed, i);
    const T element = detail::narrow<T>(std::is_integral_v<T> ? std::floor(value) : value);
    return static_cast<double>(+element) < end ? element : lowest;  // rounding can reach the end
  });
}

/// Values from a normal distribution, by Box and Muller's method. The same seed gives the same values.
template <class T = float>
Tensor<T> random_normal(const Shape& shape, std::uint64_t seed, double mean = 0, double deviation = 1) {
  static_assert(!std::is_integral_v<T>, "normal values are no integers: make floats, and use tenon::cast");
  const detail::FloatMode mode;
  if (deviation < 0) detail::fail("a standard deviation cannot be ", deviation);
  return detail::tabulated<T>(shape, [&](Index i) {
    const double radius = std::sqrt(-2 * std::log(1 - detail::random_share(seed, 2 * i)));
    const double angle = 6.283185307179586 * detail::random_share(seed, 2 * i + 1);
    return detail::narrow<T>(mean + deviation * radius * std::cos(angle));
  });
}

/// Values for timing or checking, the same for the same seed. Floats lie from -1 to 1, since zeros would flatter some
/// kernels. Bytes take any value. Wider integers are often indices, so those stay zero.
TENON_LAZY AnyTensor random_tensor(DataType type, const Shape& shape, std::uint32_t seed = 1) {
  AnyTensor tensor(type, shape);
  const bool is_byte = detail::element_size(type) == 1;
  if (!detail::is_floating(type) && !is_byte) return tensor;
  Tensor<float> values(shape);
  for (float& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<float>(seed >> 8) * 0x1p-23F - 1;
    if (is_byte) value = 128 * value + (type == DataType::uint8 ? 128.0F : 0);
  }
  convert_elements(detail::dense(DataType::float32, shape), values.data(), detail::dense(type, shape), tensor.data());
  return tensor;
}

}  // namespace tenon
