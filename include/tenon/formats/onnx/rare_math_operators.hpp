// ONNX's rarer functions, reductions and normalisations, each as a few of the common steps or as a loop on the host.
#pragma once

#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/graph/lower/trigonometry.hpp"

namespace tenon::detail::onnx {

TENON_SETUP Operand trigonometric(const LayerUse& use) {
  if (use.layer.type == "Tan") return lower::tangent(use.b, use.input());
  if (use.layer.type == "Asin") return lower::arcsine(use.b, use.input());
  if (use.layer.type == "Acos") return lower::arccosine(use.b, use.input());
  if (use.layer.type == "Atan") return lower::unary(use.b, {Unary::atan}, use.input());
  struct Function {
    std::string_view type;
    double (*apply)(double, double);
  };
  static constexpr Function functions[] = {
      {"Acosh", [](double x, double) { return std::acosh(x); }},
      {"Asinh", [](double x, double) { return std::asinh(x); }},
      {"Atanh", [](double x, double) { return std::atanh(x); }},
      {"Cosh", [](double x, double) { return std::cosh(x); }},
      {"Sinh", [](double x, double) { return std::sinh(x); }},
  };
  const Function* function = functions;
  while (function->type != use.layer.type) ++function;
  const Operand x = use.input();
  return lower::map_elements(use.b, "trigonometry", function->apply, x, x);
}

TENON_SETUP Operand bitwise(const LayerUse& use) {
  Index (*function)(Index, Index) = [](Index x, Index y) { return x ^ y; };
  const std::string& type = use.layer.type;
  if (type == "BitwiseAnd") function = [](Index x, Index y) { return x & y; };
  if (type == "BitwiseOr") function = [](Index x, Index y) { return x | y; };
  if (type == "BitShift") function = [](Index x, Index y) { return y < 0 || y > 62 ? 0 : times(x, Index{1} << y); };
  if (use.choice("direction", {"LEFT", "RIGHT"}) == 1)
    function = [](Index x, Index y) { return y < 0 || y > 62 ? 0 : x >> y; };
  return lower::map_elements(use.b, "bit operations", function, use.input(),
                             type == "BitwiseNot" ? use.b.scalar(DataType::int64, -1) : use.input(1));
}

TENON_SETUP Operand is_not_a_number(const LayerUse& use) {
  return lower::compare(use.b, lower::Relation::unequal, use.input(), use.input());
}

TENON_SETUP Operand is_infinite(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = use.input();
  const double most =
      x.type() == DataType::float64 ? std::numeric_limits<double>::max() : double{std::numeric_limits<float>::max()};
  const Operand is_high = lower::compare(b, lower::Relation::greater, x, b.scalar(x.type(), most));
  const Operand is_low = lower::compare(b, lower::Relation::less, x, b.scalar(x.type(), -most));
  return add(b, multiply(b, is_high, use.flag("detect_positive", true) ? 1 : 0),
             multiply(b, is_low, use.flag("detect_negative", true) ? 1 : 0));
}

TENON_SETUP Operand celu(const LayerUse& use) {
  const double alpha = use.real("alpha", 1);
  const Operand tail = lower::unary(
      use.b, {Unary::elu, 1}, multiply(use.b, apply(use, {Unary::clamp, -UnaryFunction::no_limit, 0}), 1 / alpha));
  return add(use.b, multiply(use.b, tail, alpha), relu(use));
}

/// `values` where x is above a bound, and 0 elsewhere.
TENON_SETUP Operand where_above(Builder& b, const Operand& x, double bound, const Operand& values) {
  return lower::binary(b, Binary::masked, values, lower::binary(b, Binary::less, b.scalar(x.type(), bound), x));
}

TENON_SETUP Operand thresholded_relu(const LayerUse& use) {
  return where_above(use.b, use.input(), use.real("alpha", 1), use.input());
}

TENON_SETUP Operand shrink(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = is_floating(use.input().type()) ? use.input() : b.cast(use.input(), DataType::float64);
  const double bias = use.real("bias", 0), bound = use.real("lambd", 0.5);
  const Operand high = where_above(b, x, bound, lower::binary(b, Binary::subtract, x, bias));
  return b.cast(
      add(b, high, where_above(b, lower::unary(b, {Unary::negate}, x), bound, lower::binary(b, Binary::add, x, bias))),
      use.input().type());
}

/// Of the first opsets, like the next.
TENON_SETUP Operand affine(const LayerUse& use) {
  return lower::binary(use.b, Binary::add, multiply(use.b, use.input(), use.real("alpha", 1)), use.real("beta", 0));
}

TENON_SETUP Operand image_scaler(const LayerUse& use) {
  const Operand x = use.input_of_rank(0, 4), scaled = multiply(use.b, x, use.real("scale", 1));
  const std::vector<double> bias = use.list<double>("bias");
  if (bias.empty()) return scaled;
  return add(use.b, scaled,
             lower::along_axis("bias", use.b.cast(use.b.constant({bias.size()}, bias.data()), x.type()), x, 1));
}

template <Binary Kind>
Operand cumulative(const LayerUse& use) {
  return lower::accumulate(use.b, use.input(), use.input_integer(1),
                           {Kind, use.flag("exclusive"), use.flag("reverse")});
}

/// A vector of zeros stays that.
TENON_SETUP Operand lp_normalization(const LayerUse& use) {
  const Index order = use.integer("p", 2);
  if (order != 1 && order != 2) fail("its p must be 1 or 2, not ", order);
  const Operand x = use.input();
  const Axes axes{use.integer("axis", -1)};
  const Operand norm = order == 1 ? sum_of_magnitudes(use.b, x, axes, true) : lower::length(use.b, x, axes, true);
  return lower::binary(use.b, Binary::divide, x, add(use.b, norm, lower::negation(use.b, norm)));
}

TENON_SETUP Operand mean_variance_normalization(const LayerUse& use) {
  constexpr double epsilon = 1e-18;  // the square of what the specification adds to the deviation
  return lower::standardized(use.b, use.input(), use.attribute("axes") ? use.axes(use.input().rank()) : Axes{0, 2, 3},
                             epsilon);
}

TENON_SETUP Operand rms_normalization(const LayerUse& use) {
  const Operand x = use.input(),
                deviation = lower::root_mean_square(use.b, x, trailing_axes(use), use.real("epsilon", 1e-5));
  return multiply(use.b, lower::binary(use.b, Binary::divide, x, deviation), use.input(1));
}

}  // namespace tenon::detail::onnx
