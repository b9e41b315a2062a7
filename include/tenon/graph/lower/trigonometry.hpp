// The trigonometric functions that have no kernel, from those that do. Doubles go to the C library, on the host.
#pragma once

#include "tenon/graph/lower/host_loops.hpp"
#include "tenon/graph/lower/logic.hpp"

namespace tenon::detail::lower {

/// Gives `of_floats(y, x)` in the type of y or, for doubles, `of_doubles`.
TENON_SETUP Operand in_float_or_double(Builder& b, const Operand& y, const Operand& x,
                                       double (*of_doubles)(double, double),
                                       const std::function<Operand(const Operand&, const Operand&)>& of_floats) {
  expect_floating("trigonometry", y.desc);
  expect_same_type("trigonometry", y.desc, x.desc);
  if (y.type() == DataType::float64) return map_elements(b, "trigonometry on float64", of_doubles, y, x);
  const Operand first = b.cast(y, DataType::float32);
  return b.cast(of_floats(first, &x == &y ? first : b.cast(x, DataType::float32)), y.type());
}

TENON_SETUP Operand tangent(Builder& b, const Operand& angle) {
  return in_float_or_double(
      b, angle, angle, [](double x, double) { return std::tan(x); },
      [&](const Operand& x, const Operand&) {
        const Operand sine = unary(b, {Unary::sin}, x);
        return binary(b, Binary::divide, sine, unary(b, {Unary::cos}, x));
      });
}

// These two are the arctangents of quotients that keep their digits near 1.

TENON_SETUP Operand arcsine(Builder& b, const Operand& sine) {
  return in_float_or_double(
      b, sine, sine, [](double x, double) { return std::asin(x); },
      [&](const Operand& x, const Operand&) {
        const Operand below = binary(b, Binary::subtract, b.scalar(x.type(), 1), x),
                      above = binary(b, Binary::add, x, 1);
        const Operand cosine = unary(b, {Unary::sqrt}, binary(b, Binary::multiply, below, above));
        return unary(b, {Unary::atan}, binary(b, Binary::divide, x, cosine));
      });
}

TENON_SETUP Operand arccosine(Builder& b, const Operand& cosine) {
  return in_float_or_double(
      b, cosine, cosine, [](double x, double) { return std::acos(x); },
      [&](const Operand& x, const Operand&) {
        const Operand below = binary(b, Binary::subtract, b.scalar(x.type(), 1), x),
                      above = binary(b, Binary::add, x, 1);
        const Operand half_angle =
            unary(b, {Unary::atan}, unary(b, {Unary::sqrt}, binary(b, Binary::divide, below, above)));
        return binary(b, Binary::multiply, half_angle, 2);
      });
}

/// The angle of the point (x, y), with C's rules for zeros and infinities.
TENON_SETUP Operand angle_of(Builder& b, const Operand& given_y, const Operand& given_x) {
  const auto of_floats = [&](const Operand& y, const Operand& x) {
    // -1 or 1. The reciprocal tells -0 from 0.
    const auto sign_of = [&](const Operand& v) {
      const Operand is_negative =
          binary(b, Binary::less, binary(b, Binary::add, v, unary(b, {Unary::reciprocal}, v)), 0);
      return binary(b, Binary::add, binary(b, Binary::multiply, is_negative, -2), 1);
    };
    const Operand rise = unary(b, {Unary::abs}, y), run = unary(b, {Unary::abs}, x);
    const Operand rises =
        binary(b, Binary::not_equal, rise, 0);  // between two zeros the slope is 0, between two infinities 1
    const Operand slope = select(b, binary(b, Binary::equal, rise, run), rises, binary(b, Binary::divide, rise, run));
    const Operand side = sign_of(x),
                  turned = binary(b, Binary::multiply, binary(b, Binary::less, side, 0), 3.141592653589793);
    const Operand acute = binary(b, Binary::multiply, unary(b, {Unary::atan}, slope), side);
    const Operand upper = binary(b, Binary::add, turned, acute);
    return binary(b, Binary::multiply, upper, sign_of(y));
  };
  return in_float_or_double(
      b, given_y, given_x, [](double y, double x) { return std::atan2(y, x); }, of_floats);
}

}  // namespace tenon::detail::lower
