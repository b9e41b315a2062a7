// Element-wise functions of one operand. The result has its shape and type, and a matrix stays a matrix.
//
// Each operation has four forms: `name(context, ...)` returns a new tensor, `name(...)` runs where its data is,
// `name_into(context, output, ...)` writes into memory that may overlap the inputs, and `prepare_name` gives a
// PreparedOp.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon {
namespace detail {

TENON_LAZY auto unary_of(const UnaryFunction& function) {
  return [=](const PerInput<TensorDesc>& in) { return describe_unary(function, in[0]); };
}

}  // namespace detail

/// Applies any Activation, with its parameters.
template <class X>
detail::Like<X> activate(const Context& context, const X& x, const Activation& activation) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of(activation.function()), detail::input_of(x));
}
template <class X>
detail::Like<X> activate(const X& x, const Activation& activation) {
  return activate(detail::context_of(x), x, activation);
}
template <class X>
void activate_into(const Context& context, const AnyMutableView& output, const X& x, const Activation& activation) {
  detail::compute_into(context, output, detail::unary_of(activation.function()), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_activate(const Context& context, const Shape& shape, const Activation& activation) {
  return PreparedOp<T>({context, detail::unary_of(activation.function()), detail::data_type_of<T>(), {shape}});
}

/// max(x, 0). A NaN stays.
template <class X>
detail::Like<X> relu(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of(Activation::relu().function()),
                                          detail::input_of(x));
}
template <class X>
detail::Like<X> relu(const X& x) {
  return tenon::relu(detail::context_of(x), x);
}
template <class X>
void relu_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of(Activation::relu().function()), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_relu(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of(Activation::relu().function()), detail::data_type_of<T>(), {shape}});
}

/// 1 / (1 + exp(-x))
template <class X>
detail::Like<X> sigmoid(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::sigmoid}), detail::input_of(x));
}
template <class X>
detail::Like<X> sigmoid(const X& x) {
  return tenon::sigmoid(detail::context_of(x), x);
}
template <class X>
void sigmoid_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::sigmoid}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_sigmoid(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::sigmoid}), detail::data_type_of<T>(), {shape}});
}

/// The hyperbolic tangent.
template <class X>
detail::Like<X> tanh(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::tanh}), detail::input_of(x));
}
template <class X>
detail::Like<X> tanh(const X& x) {
  return tenon::tanh(detail::context_of(x), x);
}
template <class X>
void tanh_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::tanh}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_tanh(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::tanh}), detail::data_type_of<T>(), {shape}});
}

/// x * (1 + erf(x / sqrt(2))) / 2, the exact form.
template <class X>
detail::Like<X> gelu(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::gelu}), detail::input_of(x));
}
template <class X>
detail::Like<X> gelu(const X& x) {
  return tenon::gelu(detail::context_of(x), x);
}
template <class X>
void gelu_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::gelu}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_gelu(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::gelu}), detail::data_type_of<T>(), {shape}});
}

/// The error function.
template <class X>
detail::Like<X> erf(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::erf}), detail::input_of(x));
}
template <class X>
detail::Like<X> erf(const X& x) {
  return tenon::erf(detail::context_of(x), x);
}
template <class X>
void erf_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::erf}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_erf(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::erf}), detail::data_type_of<T>(), {shape}});
}

/// e to the power of x.
template <class X>
detail::Like<X> exp(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::exp}), detail::input_of(x));
}
template <class X>
detail::Like<X> exp(const X& x) {
  return tenon::exp(detail::context_of(x), x);
}
template <class X>
void exp_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::exp}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_exp(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::exp}), detail::data_type_of<T>(), {shape}});
}

/// The natural logarithm.
template <class X>
detail::Like<X> log(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::log}), detail::input_of(x));
}
template <class X>
detail::Like<X> log(const X& x) {
  return tenon::log(detail::context_of(x), x);
}
template <class X>
void log_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::log}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_log(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::log}), detail::data_type_of<T>(), {shape}});
}

/// The square root.
template <class X>
detail::Like<X> sqrt(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::sqrt}), detail::input_of(x));
}
template <class X>
detail::Like<X> sqrt(const X& x) {
  return tenon::sqrt(detail::context_of(x), x);
}
template <class X>
void sqrt_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::sqrt}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_sqrt(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::sqrt}), detail::data_type_of<T>(), {shape}});
}

/// The magnitude. That of the lowest integer wraps.
template <class X>
detail::Like<X> abs(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::abs}), detail::input_of(x));
}
template <class X>
detail::Like<X> abs(const X& x) {
  return tenon::abs(detail::context_of(x), x);
}
template <class X>
void abs_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::abs}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_abs(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::abs}), detail::data_type_of<T>(), {shape}});
}

/// -x, which is also an operator.
template <class X>
detail::Like<X> negate(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::negate}), detail::input_of(x));
}
template <class X>
detail::Like<X> negate(const X& x) {
  return tenon::negate(detail::context_of(x), x);
}
template <class X>
void negate_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::negate}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_negate(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::negate}), detail::data_type_of<T>(), {shape}});
}

/// Rounds down.
template <class X>
detail::Like<X> floor(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::floor}), detail::input_of(x));
}
template <class X>
detail::Like<X> floor(const X& x) {
  return tenon::floor(detail::context_of(x), x);
}
template <class X>
void floor_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::floor}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_floor(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::floor}), detail::data_type_of<T>(), {shape}});
}

/// Rounds up.
template <class X>
detail::Like<X> ceil(const Context& context, const X& x) {
  return detail::compute<detail::Like<X>>(context, detail::unary_of({detail::Unary::ceil}), detail::input_of(x));
}
template <class X>
detail::Like<X> ceil(const X& x) {
  return tenon::ceil(detail::context_of(x), x);
}
template <class X>
void ceil_into(const Context& context, const AnyMutableView& output, const X& x) {
  detail::compute_into(context, output, detail::unary_of({detail::Unary::ceil}), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_ceil(const Context& context, const Shape& shape) {
  return PreparedOp<T>({context, detail::unary_of({detail::Unary::ceil}), detail::data_type_of<T>(), {shape}});
}

}  // namespace tenon
