// Element-wise functions of one operand. The result has its shape and type, and a matrix stays a matrix.
//
// Each operation has four forms: `name(context, ...)` returns a new tensor, `name(...)` runs where its data is,
// `name_into(context, output, ...)` writes into memory that may overlap the inputs, and `prepare_name` gives a
// PreparedOp. The first two write over an operand that is a temporary.
#pragma once

#include "tenon/api/elementwise_call.hpp"

namespace tenon {

/// Applies any Activation, with its parameters.
template <class X>
detail::Like<X> activate(const Context& context, X&& x, const Activation& activation) {
  return detail::unary(context, detail::function_of(activation), std::forward<X>(x));
}
template <class X>
detail::Like<X> activate(X&& x, const Activation& activation) {
  return detail::unary(detail::context_of(x), detail::function_of(activation), std::forward<X>(x));
}
template <class X>
void activate_into(const Context& context, const AnyMutableView& output, const X& x, const Activation& activation) {
  detail::unary_into(context, detail::function_of(activation), output, x);
}
template <class T = float>
PreparedOp<T> prepare_activate(const Context& context, const Shape& shape, const Activation& activation) {
  return detail::prepare_unary<T>(context, detail::function_of(activation), shape);
}

/// max(x, 0). A NaN stays.
template <class X>
detail::Like<X> relu(const Context& context, X&& x) {
  return detail::unary(context, detail::function_of(Activation::relu()), std::forward<X>(x));
}
template <class X>
detail::Like<X> relu(X&& x) {
  return detail::unary(detail::context_of(x), detail::function_of(Activation::relu()), std::forward<X>(x));
}
template <class X>
void relu_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, detail::function_of(Activation::relu()), output, x);
}
template <class T = float>
PreparedOp<T> prepare_relu(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, detail::function_of(Activation::relu()), shape);
}

/// 1 / (1 + exp(-x))
template <class X>
detail::Like<X> sigmoid(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::sigmoid}, std::forward<X>(x));
}
template <class X>
detail::Like<X> sigmoid(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::sigmoid}, std::forward<X>(x));
}
template <class X>
void sigmoid_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::sigmoid}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_sigmoid(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::sigmoid}, shape);
}

/// The hyperbolic tangent.
template <class X>
detail::Like<X> tanh(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::tanh}, std::forward<X>(x));
}
template <class X>
detail::Like<X> tanh(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::tanh}, std::forward<X>(x));
}
template <class X>
void tanh_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::tanh}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_tanh(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::tanh}, shape);
}

/// x * (1 + erf(x / sqrt(2))) / 2, the exact form.
template <class X>
detail::Like<X> gelu(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::gelu}, std::forward<X>(x));
}
template <class X>
detail::Like<X> gelu(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::gelu}, std::forward<X>(x));
}
template <class X>
void gelu_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::gelu}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_gelu(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::gelu}, shape);
}

/// The error function.
template <class X>
detail::Like<X> erf(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::erf}, std::forward<X>(x));
}
template <class X>
detail::Like<X> erf(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::erf}, std::forward<X>(x));
}
template <class X>
void erf_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::erf}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_erf(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::erf}, shape);
}

/// e to the power of x.
template <class X>
detail::Like<X> exp(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::exp}, std::forward<X>(x));
}
template <class X>
detail::Like<X> exp(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::exp}, std::forward<X>(x));
}
template <class X>
void exp_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::exp}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_exp(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::exp}, shape);
}

/// The natural logarithm.
template <class X>
detail::Like<X> log(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::log}, std::forward<X>(x));
}
template <class X>
detail::Like<X> log(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::log}, std::forward<X>(x));
}
template <class X>
void log_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::log}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_log(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::log}, shape);
}

/// The square root.
template <class X>
detail::Like<X> sqrt(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::sqrt}, std::forward<X>(x));
}
template <class X>
detail::Like<X> sqrt(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::sqrt}, std::forward<X>(x));
}
template <class X>
void sqrt_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::sqrt}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_sqrt(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::sqrt}, shape);
}

/// The magnitude. That of the lowest integer wraps.
template <class X>
detail::Like<X> abs(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::abs}, std::forward<X>(x));
}
template <class X>
detail::Like<X> abs(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::abs}, std::forward<X>(x));
}
template <class X>
void abs_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::abs}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_abs(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::abs}, shape);
}

/// -x, which is also an operator.
template <class X>
detail::Like<X> negate(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::negate}, std::forward<X>(x));
}
template <class X>
detail::Like<X> negate(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::negate}, std::forward<X>(x));
}
template <class X>
void negate_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::negate}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_negate(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::negate}, shape);
}

/// Rounds down.
template <class X>
detail::Like<X> floor(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::floor}, std::forward<X>(x));
}
template <class X>
detail::Like<X> floor(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::floor}, std::forward<X>(x));
}
template <class X>
void floor_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::floor}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_floor(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::floor}, shape);
}

/// Rounds up.
template <class X>
detail::Like<X> ceil(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::ceil}, std::forward<X>(x));
}
template <class X>
detail::Like<X> ceil(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::ceil}, std::forward<X>(x));
}
template <class X>
void ceil_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::ceil}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_ceil(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::ceil}, shape);
}

/// Rounds to the nearest whole number, and a tie to the even one.
template <class X>
detail::Like<X> round(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::round}, std::forward<X>(x));
}
template <class X>
detail::Like<X> round(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::round}, std::forward<X>(x));
}
template <class X>
void round_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::round}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_round(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::round}, shape);
}

/// The sine, of radians.
template <class X>
detail::Like<X> sin(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::sin}, std::forward<X>(x));
}
template <class X>
detail::Like<X> sin(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::sin}, std::forward<X>(x));
}
template <class X>
void sin_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::sin}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_sin(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::sin}, shape);
}

/// The cosine, of radians.
template <class X>
detail::Like<X> cos(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::cos}, std::forward<X>(x));
}
template <class X>
detail::Like<X> cos(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::cos}, std::forward<X>(x));
}
template <class X>
void cos_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::cos}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_cos(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::cos}, shape);
}

/// The arctangent, in radians.
template <class X>
detail::Like<X> atan(const Context& context, X&& x) {
  return detail::unary(context, {detail::Unary::atan}, std::forward<X>(x));
}
template <class X>
detail::Like<X> atan(X&& x) {
  return detail::unary(detail::context_of(x), {detail::Unary::atan}, std::forward<X>(x));
}
template <class X>
void atan_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::unary_into(context, {detail::Unary::atan}, output, x);
}
template <class T = float>
PreparedOp<T> prepare_atan(const Context& context, const Shape& shape) {
  return detail::prepare_unary<T>(context, {detail::Unary::atan}, shape);
}

}  // namespace tenon
