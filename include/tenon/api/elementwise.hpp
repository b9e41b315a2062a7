// Element-wise functions of two operands. The two have one type and broadcast as in NumPy, and either may be a scalar.
// See unary.hpp for the four forms.
#pragma once

#include "tenon/api/elementwise_call.hpp"

namespace tenon {

/// a + b. Integers wrap.
template <class A, class B, class R = detail::LikeEither<A, B>>
R add(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::add, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R add(A&& a, B&& b) {
  return tenon::add(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void add_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::add, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_add(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::add, a, b);
}

/// a - b. Integers wrap.
template <class A, class B, class R = detail::LikeEither<A, B>>
R subtract(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::subtract, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R subtract(A&& a, B&& b) {
  return tenon::subtract(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void subtract_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::subtract, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_subtract(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::subtract, a, b);
}

/// a * b, element by element. Integers wrap.
template <class A, class B, class R = detail::LikeEither<A, B>>
R multiply(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::multiply, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R multiply(A&& a, B&& b) {
  return tenon::multiply(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void multiply_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::multiply, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_multiply(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::multiply, a, b);
}

/// a / b. An integer quotient is cut towards zero, and is 0 where b is.
template <class A, class B, class R = detail::LikeEither<A, B>>
R divide(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::divide, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R divide(A&& a, B&& b) {
  return tenon::divide(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void divide_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::divide, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_divide(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::divide, a, b);
}

/// The smaller of the two, or a NaN if either is one.
template <class A, class B, class R = detail::LikeEither<A, B>>
R minimum(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::minimum, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R minimum(A&& a, B&& b) {
  return tenon::minimum(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void minimum_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::minimum, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_minimum(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::minimum, a, b);
}

/// The larger of the two, or a NaN if either is one.
template <class A, class B, class R = detail::LikeEither<A, B>>
R maximum(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::maximum, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R maximum(A&& a, B&& b) {
  return tenon::maximum(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void maximum_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::maximum, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_maximum(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::maximum, a, b);
}

/// a to the power of b, which may be of another type.
template <class A, class B, class R = detail::LikeEither<A, B>>
R pow(const Context& context, A&& a, B&& b) {
  return detail::binary<R>(context, detail::Binary::power, std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class R = detail::LikeEither<A, B>>
R pow(A&& a, B&& b) {
  return tenon::pow(detail::context_of(a, b), std::forward<A>(a), std::forward<B>(b));
}
template <class A, class B, class T = detail::PairElement<A, B>>
void pow_into(const Context& context, const AnyMutableView& output, const A& a, const B& b) {
  detail::binary_into<T>(context, detail::Binary::power, output, a, b);
}
template <class T = float>
PreparedOp<T> prepare_pow(const Context& context, const Shape& a, const Shape& b) {
  return detail::prepare_binary<T>(context, detail::Binary::power, a, b);
}

/// x, brought between two numbers. A NaN stays. For bounds that are tensors, use minimum() and maximum().
template <class X, class Low, class High, std::enable_if_t<detail::is_scalar<Low> && detail::is_scalar<High>, int> = 0>
detail::Like<X> clip(const Context& context, X&& x, Low low, High high) {
  using T = detail::Element<X>;
  static_assert(!std::is_integral_v<T> || (std::is_integral_v<Low> && std::is_integral_v<High>),
                "this would drop a bound's fraction: convert the tensor with tenon::cast<float>");
  if constexpr (std::is_integral_v<Low> && std::is_integral_v<High>) {
    if (detail::type_of(x) == DataType::int64)  // whose bounds a double might not hold
      return tenon::minimum(context, tenon::maximum(context, std::forward<X>(x), low), high);
  }
  const auto lowest = static_cast<double>(+low), highest = static_cast<double>(+high);
  if (detail::is_nan(lowest) || detail::is_nan(highest)) detail::fail("the bounds of clip must be numbers, not NaN");
  return detail::unary(context, {detail::Unary::clamp, lowest, highest}, std::forward<X>(x));
}
template <class X, class Low, class High, std::enable_if_t<detail::is_scalar<Low> && detail::is_scalar<High>, int> = 0>
detail::Like<X> clip(X&& x, Low low, High high) {
  return tenon::clip(detail::context_of(x), std::forward<X>(x), low, high);
}

}  // namespace tenon
