// Element-wise functions of two operands, and conversions. The two have one type and broadcast as in NumPy, and either
// may be a scalar. See unary.hpp for the four forms.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/api/unary.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon {
namespace detail {

TENON_LAZY auto binary_of(Binary kind) {
  return [=](const PerInput<TensorDesc>& in) { return describe_binary(kind, in[0], in[1]); };
}
TENON_LAZY auto cast_to(DataType type) {
  return [=](const PerInput<TensorDesc>& in) { return describe_cast(in[0], type); };
}

}  // namespace detail

/// a + b. Integers wrap.
template <class A, class B>
detail::LikeEither<A, B> add(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::add),
                                                   detail::input_or_scalar<T>(detail::Binary::add, a),
                                                   detail::input_or_scalar<T>(detail::Binary::add, b));
}
template <class A, class B>
detail::LikeEither<A, B> add(const A& a, const B& b) {
  return tenon::add(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void add_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::add),
                       detail::input_or_scalar<T>(detail::Binary::add, a),
                       detail::input_or_scalar<T>(detail::Binary::add, b));
}
template <class T = float>
PreparedOp<T> prepare_add(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::add), detail::data_type_of<T>(), {a, b}});
}

/// a - b. Integers wrap.
template <class A, class B>
detail::LikeEither<A, B> subtract(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::subtract),
                                                   detail::input_or_scalar<T>(detail::Binary::subtract, a),
                                                   detail::input_or_scalar<T>(detail::Binary::subtract, b));
}
template <class A, class B>
detail::LikeEither<A, B> subtract(const A& a, const B& b) {
  return tenon::subtract(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void subtract_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::subtract),
                       detail::input_or_scalar<T>(detail::Binary::subtract, a),
                       detail::input_or_scalar<T>(detail::Binary::subtract, b));
}
template <class T = float>
PreparedOp<T> prepare_subtract(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::subtract), detail::data_type_of<T>(), {a, b}});
}

/// a * b, element by element. Integers wrap.
template <class A, class B>
detail::LikeEither<A, B> multiply(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::multiply),
                                                   detail::input_or_scalar<T>(detail::Binary::multiply, a),
                                                   detail::input_or_scalar<T>(detail::Binary::multiply, b));
}
template <class A, class B>
detail::LikeEither<A, B> multiply(const A& a, const B& b) {
  return tenon::multiply(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void multiply_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::multiply),
                       detail::input_or_scalar<T>(detail::Binary::multiply, a),
                       detail::input_or_scalar<T>(detail::Binary::multiply, b));
}
template <class T = float>
PreparedOp<T> prepare_multiply(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::multiply), detail::data_type_of<T>(), {a, b}});
}

/// a / b. An integer quotient is cut towards zero, and is 0 where b is.
template <class A, class B>
detail::LikeEither<A, B> divide(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::divide),
                                                   detail::input_or_scalar<T>(detail::Binary::divide, a),
                                                   detail::input_or_scalar<T>(detail::Binary::divide, b));
}
template <class A, class B>
detail::LikeEither<A, B> divide(const A& a, const B& b) {
  return tenon::divide(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void divide_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::divide),
                       detail::input_or_scalar<T>(detail::Binary::divide, a),
                       detail::input_or_scalar<T>(detail::Binary::divide, b));
}
template <class T = float>
PreparedOp<T> prepare_divide(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::divide), detail::data_type_of<T>(), {a, b}});
}

/// The smaller of the two, or a NaN if either is one.
template <class A, class B>
detail::LikeEither<A, B> minimum(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::minimum),
                                                   detail::input_or_scalar<T>(detail::Binary::minimum, a),
                                                   detail::input_or_scalar<T>(detail::Binary::minimum, b));
}
template <class A, class B>
detail::LikeEither<A, B> minimum(const A& a, const B& b) {
  return tenon::minimum(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void minimum_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::minimum),
                       detail::input_or_scalar<T>(detail::Binary::minimum, a),
                       detail::input_or_scalar<T>(detail::Binary::minimum, b));
}
template <class T = float>
PreparedOp<T> prepare_minimum(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::minimum), detail::data_type_of<T>(), {a, b}});
}

/// The larger of the two, or a NaN if either is one.
template <class A, class B>
detail::LikeEither<A, B> maximum(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::maximum),
                                                   detail::input_or_scalar<T>(detail::Binary::maximum, a),
                                                   detail::input_or_scalar<T>(detail::Binary::maximum, b));
}
template <class A, class B>
detail::LikeEither<A, B> maximum(const A& a, const B& b) {
  return tenon::maximum(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void maximum_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::maximum),
                       detail::input_or_scalar<T>(detail::Binary::maximum, a),
                       detail::input_or_scalar<T>(detail::Binary::maximum, b));
}
template <class T = float>
PreparedOp<T> prepare_maximum(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::maximum), detail::data_type_of<T>(), {a, b}});
}

/// a to the power of b, which may be of another type.
template <class A, class B>
detail::LikeEither<A, B> pow(const Context& context, const A& a, const B& b) {
  using T = detail::PairElement<A, B>;
  return detail::compute<detail::LikeEither<A, B>>(context, detail::binary_of(detail::Binary::power),
                                                   detail::input_or_scalar<T>(detail::Binary::power, a),
                                                   detail::input_or_scalar<T>(detail::Binary::power, b));
}
template <class A, class B>
detail::LikeEither<A, B> pow(const A& a, const B& b) {
  return tenon::pow(detail::context_of(a, b), a, b);
}
template <class A, class B, class T = detail::PairElement<A, B>>
void pow_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::compute_into(context, output, detail::binary_of(detail::Binary::power),
                       detail::input_or_scalar<T>(detail::Binary::power, a),
                       detail::input_or_scalar<T>(detail::Binary::power, b));
}
template <class T = float>
PreparedOp<T> prepare_pow(const Context& context, const Shape& a, const Shape& b) {
  return PreparedOp<T>({context, detail::binary_of(detail::Binary::power), detail::data_type_of<T>(), {a, b}});
}

/// Converts the elements to T. Reals are cut towards zero and saturate, NaN becomes 0, and integers wrap.
template <class T>
Tensor<T> cast(const Context& context, const AnyView& x) {
  return detail::compute<Tensor<T>>(context, detail::cast_to(detail::data_type_of<T>()), x);
}
template <class T>
Tensor<T> cast(const AnyView& x) {
  return cast<T>(Context(), x);
}
template <class T, class X, std::enable_if_t<detail::is_on_device<X>, int> = 0>
auto cast(const Context& context, const X& x) {
  using Result = detail::Owning<T, detail::is_matrix<X>, X>;
  return detail::compute<Result>(context, detail::cast_to(detail::data_type_of<T>()), detail::input_of(x));
}
template <class T, class X, std::enable_if_t<detail::is_on_device<X>, int> = 0>
auto cast(const X& x) {
  return cast<T>(x.context(), x);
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
