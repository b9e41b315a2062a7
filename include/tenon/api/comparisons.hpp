// Comparisons. Each gives a mask: a tensor of uint8_t, with 1 where it holds and 0 elsewhere. The operands are as for
// add(). A NaN is neither less than anything, nor greater, nor equal to it.
#pragma once

#include "tenon/api/elementwise_call.hpp"
#include "tenon/api/layers.hpp"
#include "tenon/tensor/making.hpp"

namespace tenon {

/// Where a == b. The operator itself compares whole tensors.
template <class A, class B, class R = detail::MaskOf<A, B>>
R equal(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::equal, a, b);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R equal(const A& a, const B& b) {
  return tenon::equal(detail::context_of(a, b), a, b);
}

/// Where a != b. The operator itself compares whole tensors.
template <class A, class B, class R = detail::MaskOf<A, B>>
R not_equal(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::not_equal, a, b);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R not_equal(const A& a, const B& b) {
  return tenon::not_equal(detail::context_of(a, b), a, b);
}

/// Where a < b. It is also an operator.
template <class A, class B, class R = detail::MaskOf<A, B>>
R less(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::less, a, b);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R less(const A& a, const B& b) {
  return tenon::less(detail::context_of(a, b), a, b);
}

/// Where a <= b. It is also an operator.
template <class A, class B, class R = detail::MaskOf<A, B>>
R less_equal(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::less_equal, a, b);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R less_equal(const A& a, const B& b) {
  return tenon::less_equal(detail::context_of(a, b), a, b);
}

/// Where a > b. It is also an operator.
template <class A, class B, class R = detail::MaskOf<A, B>>
R greater(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::less, b, a);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R greater(const A& a, const B& b) {
  return tenon::greater(detail::context_of(a, b), a, b);
}

/// Where a >= b. It is also an operator.
template <class A, class B, class R = detail::MaskOf<A, B>>
R greater_equal(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::less_equal, b, a);
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R greater_equal(const A& a, const B& b) {
  return tenon::greater_equal(detail::context_of(a, b), a, b);
}

/// The same as less().
template <class A, class B>
detail::MaskOf<A, B> operator<(const A& a, const B& b) {
  return tenon::less(a, b);
}
/// The same as less_equal().
template <class A, class B>
detail::MaskOf<A, B> operator<=(const A& a, const B& b) {
  return tenon::less_equal(a, b);
}
/// The same as greater().
template <class A, class B>
detail::MaskOf<A, B> operator>(const A& a, const B& b) {
  return tenon::greater(a, b);
}
/// The same as greater_equal().
template <class A, class B>
detail::MaskOf<A, B> operator>=(const A& a, const B& b) {
  return tenon::greater_equal(a, b);
}

/// Where x is 0.
template <class X, class R = detail::Like<X, detail::Mask>>
R logical_not(const Context& context, const X& x) {
  return tenon::equal(context, x, 0);
}
template <class X, class = detail::Element<X>, class R = detail::Like<X, detail::Mask>>
R logical_not(const X& x) {
  return tenon::logical_not(detail::context_of(x), x);
}

/// Where neither is 0.
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_and(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::minimum, tenon::not_equal(context, a, 0),
                           tenon::not_equal(context, b, 0));
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_and(const A& a, const B& b) {
  return tenon::logical_and(detail::context_of(a, b), a, b);
}

/// Where either is not 0.
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_or(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::maximum, tenon::not_equal(context, a, 0),
                           tenon::not_equal(context, b, 0));
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_or(const A& a, const B& b) {
  return tenon::logical_or(detail::context_of(a, b), a, b);
}

/// Where just one is 0.
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_xor(const Context& context, const A& a, const B& b) {
  return detail::binary<R>(context, detail::Binary::not_equal, tenon::not_equal(context, a, 0),
                           tenon::not_equal(context, b, 0));
}
template <class A, class B, class R = detail::MaskOf<A, B>>
R logical_xor(const A& a, const B& b) {
  return tenon::logical_xor(detail::context_of(a, b), a, b);
}

/// The same as logical_not().
template <class X, class = detail::Element<X>>
detail::Like<X, detail::Mask> operator!(const X& x) {
  return tenon::logical_not(x);
}
/// The same as logical_and().
template <class A, class B>
detail::MaskOf<A, B> operator&&(const A& a, const B& b) {
  return tenon::logical_and(a, b);
}
/// The same as logical_or().
template <class A, class B>
detail::MaskOf<A, B> operator||(const A& a, const B& b) {
  return tenon::logical_or(a, b);
}

/// `yes` where the condition is not 0, and `no` elsewhere. The three broadcast. One of the two may be a number.
template <class C, class A, class B, class = detail::Element<C>,
          class R = detail::Owning<detail::PairElement<A, B>, detail::is_matrix<A> || detail::is_matrix<B>, C, A, B>>
R where(const Context& context, const C& condition, const A& yes, const B& no) {
  using T = detail::PairElement<A, B>;
  const auto& first = detail::as_operand<T>(detail::Binary::none, detail::type_of_pair(yes, no), yes);
  const auto& second = detail::as_operand<T>(detail::Binary::none, detail::type_of_pair(yes, no), no);
  return detail::result_as<R>(
      detail::layers::where(context, condition, detail::input_of(first), detail::input_of(second)));
}
template <class C, class A, class B, class = detail::Element<C>,
          class R = detail::Owning<detail::PairElement<A, B>, detail::is_matrix<A> || detail::is_matrix<B>, C, A, B>>
R where(const C& condition, const A& yes, const B& no) {
  return tenon::where(detail::context_of(condition, yes, no), condition, yes, no);
}

/// The same between two numbers. The element type is chosen as for full().
template <class C, class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>,
          class T = detail::GivenOrInferred<void, A, B>>
detail::Like<C, T> where(const Context& context, const C& condition, A yes, B no) {
  return tenon::where(context, condition, full<T>({}, yes), no);
}
template <class C, class A, class B, class = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>>,
          class T = detail::GivenOrInferred<void, A, B>, class = detail::Element<C>>
detail::Like<C, T> where(const C& condition, A yes, B no) {
  return tenon::where(detail::context_of(condition), condition, yes, no);
}

}  // namespace tenon
