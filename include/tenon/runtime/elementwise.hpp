// Element-wise functions. Two operands broadcast as in NumPy, and either may be a scalar.
#pragma once

#include "tenon/ops/copy.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/runtime/operands.hpp"
#include "tenon/runtime/prepared_op.hpp"

namespace tenon {
namespace detail {

inline auto unary_of(const UnaryFunction& function) {
  return [=](const PerInput<TensorDesc>& in) { return describe_unary(function, in[0]); };
}
inline auto binary_of(Binary kind) {
  return [=](const PerInput<TensorDesc>& in) { return describe_binary(kind, in[0], in[1]); };
}
inline auto cast_to(DataType type) {
  return [=](const PerInput<TensorDesc>& in) { return describe_cast(in[0], type); };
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

/// Defines name(x), name(context, x), name_into(context, output, x) and prepare_name<T>(context, shape).
#define TENON_UNARY(name, function)                                                                    \
  template <class X>                                                                                   \
  detail::Like<X> name(const Context& context, const X& x) {                                           \
    return detail::compute<detail::Like<X>>(context, detail::unary_of(function), detail::input_of(x)); \
  }                                                                                                    \
  template <class X>                                                                                   \
  detail::Like<X> name(const X& x) {                                                                   \
    return tenon::name(detail::context_of(x), x);                                                      \
  }                                                                                                    \
  template <class X>                                                                                   \
  void name##_into(const Context& context, const AnyMutableView& output, const X& x) {                 \
    detail::compute_into(context, output, detail::unary_of(function), detail::input_of(x));            \
  }                                                                                                    \
  template <class T = float>                                                                           \
  PreparedOp<T> prepare_##name(const Context& context, const Shape& shape) {                           \
    return PreparedOp<T>({context, detail::unary_of(function), detail::data_type_of<T>(), {shape}});   \
  }

TENON_UNARY(relu, Activation::relu().function())
TENON_UNARY(sigmoid, {detail::Unary::sigmoid})
TENON_UNARY(tanh, {detail::Unary::tanh})
TENON_UNARY(gelu, {detail::Unary::gelu})
TENON_UNARY(erf, {detail::Unary::erf})
TENON_UNARY(exp, {detail::Unary::exp})
TENON_UNARY(log, {detail::Unary::log})
TENON_UNARY(sqrt, {detail::Unary::sqrt})
TENON_UNARY(abs, {detail::Unary::abs})
TENON_UNARY(negate, {detail::Unary::negate})
TENON_UNARY(floor, {detail::Unary::floor})
TENON_UNARY(ceil, {detail::Unary::ceil})
#undef TENON_UNARY

/// The same four forms, for two operands.
#define TENON_BINARY(name, kind)                                                                                     \
  template <class A, class B>                                                                                        \
  detail::LikeEither<A, B> name(const Context& context, const A& a, const B& b) {                                    \
    using T = detail::PairElement<A, B>;                                                                             \
    return detail::compute<detail::LikeEither<A, B>>(                                                                \
        context, detail::binary_of(kind), detail::input_or_scalar<T>(kind, a), detail::input_or_scalar<T>(kind, b)); \
  }                                                                                                                  \
  template <class A, class B>                                                                                        \
  detail::LikeEither<A, B> name(const A& a, const B& b) {                                                            \
    return tenon::name(detail::context_of(a, b), a, b);                                                              \
  }                                                                                                                  \
  template <class A, class B, class T = detail::PairElement<A, B>>                                                   \
  void name##_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {                   \
    detail::compute_into(context, output, detail::binary_of(kind), detail::input_or_scalar<T>(kind, a),              \
                         detail::input_or_scalar<T>(kind, b));                                                       \
  }                                                                                                                  \
  template <class T = float>                                                                                         \
  PreparedOp<T> prepare_##name(const Context& context, const Shape& a, const Shape& b) {                             \
    return PreparedOp<T>({context, detail::binary_of(kind), detail::data_type_of<T>(), {a, b}});                     \
  }

TENON_BINARY(add, detail::Binary::add)
TENON_BINARY(subtract, detail::Binary::subtract)
TENON_BINARY(multiply, detail::Binary::multiply)
TENON_BINARY(divide, detail::Binary::divide)
TENON_BINARY(minimum, detail::Binary::minimum)
TENON_BINARY(maximum, detail::Binary::maximum)
TENON_BINARY(pow, detail::Binary::power)
#undef TENON_BINARY

/// Converts the elements to T. Reals are cut towards zero and saturate, NaN becomes 0, and integers wrap.
template <class T>
Tensor<T> cast(const Context& context, const AnyView& x) {
  return detail::compute<Tensor<T>>(context, detail::cast_to(detail::data_type_of<T>()), x);
}
template <class T>
Tensor<T> cast(const AnyView& x) {
  return cast<T>(Context(), x);
}

/// Fills a tensor or view from `x`, which is broadcast, and converted as by cast().
template <class X>
void copy_into(const Context& context, const AnyMutableView& output, const X& x) {
  const auto describe = [&](const detail::PerInput<detail::TensorDesc>& in) {
    return detail::describe_cast(detail::broadcast_to(in[0], output.shape()), output.type());
  };
  detail::compute_into(context, output, describe, detail::input_of(x));
}

}  // namespace tenon
