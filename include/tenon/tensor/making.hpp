// New tensors, made by NumPy's rules. Where NumPy's type would be float64, it is float.
#pragma once

#include <cmath>

#include "tenon/base/float_mode.hpp"
#include "tenon/tensor/convert.hpp"
#include "tenon/tensor/matrix.hpp"

namespace tenon {
namespace detail {

/// T or, if that is void, what suits these numbers.
template <class T, class... Numbers>
using GivenOrInferred =
    std::conditional_t<!std::is_void_v<T>, T, std::conditional_t<(std::is_integral_v<Numbers> && ...), Index, float>>;

/// Element i is `value_at(i)`.
template <class T, class ValueAt>
Tensor<T> tabulated(const Shape& shape, const ValueAt& value_at) {
  Tensor<T> result(shape);
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = value_at(to_index(i));
  return result;
}

}  // namespace detail

/// A tensor of zeros.
template <class T = float>
Tensor<T> zeros(const Shape& shape) {
  return Tensor<T>(shape);
}

/// A tensor with `value` everywhere. Unless T is named, an integer gives int64_t, and any other number float.
template <class T = void, class Number>
Tensor<detail::GivenOrInferred<T, Number>> full(const Shape& shape, Number value) {
  using Element = detail::GivenOrInferred<T, Number>;
  const detail::FloatMode mode;
  const auto element = detail::element_from<Element>(value);
  return detail::tabulated<Element>(shape, [&](Index) { return element; });
}

/// A tensor of ones.
template <class T = float>
Tensor<T> ones(const Shape& shape) {
  return tenon::full<T>(shape, 1);
}

/// From `start` up to `stop`, which is left out, `step` apart. The element type is chosen as for full().
template <class T = void, class Start, class Stop, class Step = int>
Tensor<detail::GivenOrInferred<T, Start, Stop, Step>> arange(Start start, Stop stop, Step step = 1) {
  using Element = detail::GivenOrInferred<T, Start, Stop, Step>;
  using Wide =
      std::conditional_t<std::is_same_v<detail::GivenOrInferred<void, Start, Stop, Step>, Index>, Index, double>;
  const detail::FloatMode mode;
  const auto first = static_cast<Wide>(start), last = static_cast<Wide>(stop), gap = static_cast<Wide>(step);
  const auto real = [](Wide value) { return static_cast<double>(value); };
  // Far from zero, neighbouring integers are one double. So their difference is taken first, unless it would overflow.
  const double distance = (first < 0) == (last < 0) ? real(last - first) : real(last) - real(first);
  if (gap == 0 || !detail::is_finite(distance) || !detail::is_finite(real(gap)))
    detail::fail("arange cannot count from ", first, " to ", last, " in steps of ", gap);
  const Index count = std::max<Index>(detail::narrow<Index>(std::ceil(distance / real(gap))), 0);
  Wide whole = first;  // integers add up exactly, where i * gap could overflow
  return detail::tabulated<Element>({count}, [&](Index i) {
    if constexpr (std::is_integral_v<Wide>) return detail::element_from<Element>(i == 0 ? whole : whole += gap);
    return detail::element_from<Element>(real(first) + static_cast<double>(i) * real(gap));
  });
}
/// The same from 0, in steps of 1.
template <class T = void, class Stop>
Tensor<detail::GivenOrInferred<T, Stop>> arange(Stop stop) {
  return tenon::arange<T>(0, stop);
}

/// `count` evenly spaced values from `start` to `stop`, which is the last of them if `with_stop`. Integers are rounded
/// down.
template <class T = float>
Tensor<T> linspace(double start, double stop, Index count, bool with_stop = true) {
  const detail::FloatMode mode;
  const Index gaps = std::max<Index>(with_stop ? count - 1 : count, 1);
  const double step = (stop - start) / static_cast<double>(gaps);
  return detail::tabulated<T>({count}, [&](Index i) {
    const double value = i == gaps ? stop : start + static_cast<double>(i) * step;
    return detail::element_from<T>(std::is_integral_v<T> ? std::floor(value) : value);
  });
}

/// A matrix with ones on one diagonal: the main one, or that many places to its right.
template <class T = float>
Matrix<T> eye(Index rows, Index cols, Index diagonal = 0) {
  Matrix<T> result(rows, cols);
  for (Index row = 0; row < rows; ++row)
    if (diagonal >= -row && diagonal < cols - row) result(row, row + diagonal) = T(1);
  return result;
}
/// The identity matrix.
template <class T = float>
Matrix<T> eye(Index size) {
  return tenon::eye<T>(size, size);
}

}  // namespace tenon
