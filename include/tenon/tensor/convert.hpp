// Conversion between element types.
#pragma once

#include <cmath>

#include "tenon/tensor/loop_nest.hpp"

namespace tenon::detail {

/// What happens to the fraction when a real number becomes an integer.
enum class Fraction { truncate, round };

/// Defined for every value: reals saturate, NaN becomes 0, and integers wrap.
template <class To, class Wide>
To narrow(Wide value, [[maybe_unused]] Fraction fraction = Fraction::truncate) {
  if constexpr (std::is_same_v<To, half>) {
    return half(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<Wide>) {
    using Limits = std::numeric_limits<To>;
    if (is_nan(value)) return 0;
    if (fraction == Fraction::round) value += static_cast<Wide>(value < 0 ? -0.5 : 0.5);
    if (value <= static_cast<Wide>(Limits::min())) return Limits::min();
    return value >= static_cast<Wide>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// A number as an element. One that an integer type would turn into another is refused.
template <class T, class Number>
T element_from(Number number) {
  const T element = narrow<T>(+number);
  if constexpr (std::is_integral_v<T>) {
    if (static_cast<decltype(+number)>(element) != +number || (element > 0) != (+number > 0))
      fail("the value ", +number, " does not fit ", data_type_of<T>(),
           ": give one that does, or use another element type");
  }
  return element;
}

/// Going through one wide type takes 9 + 9 loops, where each pair of types would take 81.
template <class Wide>
void convert_through(const TensorDesc& from, const void* source, const TensorDesc& to, void* target,
                     Fraction fraction) {
  constexpr Index chunk = 256;
  Wide values[chunk];
  const LoopNest<2> nest({&to, &from});
  const Index target_step = nest[0].strides[0], source_step = nest[0].strides[1];
  nest.for_each_run(chunk, [&](const auto& at, Index count) {
    visit_type(from.type, [&](auto zero) {
      const auto* in = static_cast<const decltype(zero)*>(source) + at[1];
      for (Index i = 0; i < count; ++i) values[i] = static_cast<Wide>(+in[i * source_step]);
    });
    visit_type(to.type, [&](auto zero) {
      auto* out = static_cast<decltype(zero)*>(target) + at[0];
      for (Index i = 0; i < count; ++i) out[i * target_step] = narrow<decltype(zero)>(values[i], fraction);
    });
  });
}

/// copy_elements() between any two types.
TENON_LAZY void convert_elements(const TensorDesc& from, const void* source, const TensorDesc& to, void* target,
                                 Fraction fraction = Fraction::truncate) {
  if (from.type == to.type) return copy_elements(from, source, to, target);
  if (is_floating(from.type)) return convert_through<double>(from, source, to, target, fraction);
  convert_through<std::int64_t>(from, source, to, target, fraction);
}

}  // namespace tenon::detail
