// Arithmetic operators. They run where their data is: on its device, or on the default CPU context.
#pragma once

#include "tenon/api/elementwise.hpp"
#include "tenon/api/matmul.hpp"
#include "tenon/api/unary.hpp"

namespace tenon {
namespace detail {

template <class A, class B>
constexpr bool star_is_product = (is_matrix<A> || is_matrix<B>)&&!is_scalar<A> && !is_scalar<B>;

/// Admits what can stand on the left of `+=`: a named tensor, or any view of writable memory.
template <class Target, class B>
using Updated =
    std::enable_if_t<std::is_constructible_v<AnyMutableView, Target> && sizeof(PairElement<Target, B>*) != 0, Target>;

/// The same for a named device tensor.
template <class Target, class B>
using Replaced = std::enable_if_t<is_on_device<Target> && sizeof(PairElement<Target, B>*) != 0, Target&>;

template <class Target, class Result>
Target& replace(Target& target, const Result& result) {
  check_output({type_of(result), result.shape()}, dense(type_of(target), target.shape()));
  return target = result;
}

}  // namespace detail

/// The same as add().
template <class A, class B>
detail::LikeEither<A, B> operator+(A&& a, B&& b) {
  return tenon::add(std::forward<A>(a), std::forward<B>(b));
}
/// The same as subtract().
template <class A, class B>
detail::LikeEither<A, B> operator-(A&& a, B&& b) {
  return tenon::subtract(std::forward<A>(a), std::forward<B>(b));
}
/// The same as divide().
template <class A, class B>
detail::LikeEither<A, B> operator/(A&& a, B&& b) {
  return tenon::divide(std::forward<A>(a), std::forward<B>(b));
}
/// The same as negate().
template <class X>
detail::Like<X> operator-(X&& x) {
  return tenon::negate(std::forward<X>(x));
}

/// The matrix product if either side is a Matrix or MatrixView. Otherwise element by element.
template <class A, class B, class = detail::PairElement<A, B>>
auto operator*(A&& a, B&& b) {
  if constexpr (detail::star_is_product<A, B>) {
    return matmul(a, b);
  } else {
    return tenon::multiply(std::forward<A>(a), std::forward<B>(b));
  }
}

/// Adds in place. The right side broadcasts.
template <class A, class B>
detail::Updated<A, B> operator+=(A&& a, const B& b) {
  add_into(Context(), a, a, b);
  return a;
}
/// Subtracts in place.
template <class A, class B>
detail::Updated<A, B> operator-=(A&& a, const B& b) {
  subtract_into(Context(), a, a, b);
  return a;
}
/// Divides in place.
template <class A, class B>
detail::Updated<A, B> operator/=(A&& a, const B& b) {
  divide_into(Context(), a, a, b);
  return a;
}
/// The shape must stay the same.
template <class A, class B>
detail::Updated<A, B> operator*=(A&& a, const B& b) {
  if constexpr (detail::star_is_product<std::decay_t<A>, B>) {
    matmul_into(Context(), a, a, b);
  } else {
    multiply_into(Context(), a, a, b);
  }
  return a;
}

// The elements of a device tensor never change, so these give it new ones. Its earlier copies and views keep the old.

/// Gives a device tensor the sum.
template <class A, class B>
detail::Replaced<A, B> operator+=(A& a, const B& b) {
  return detail::replace(a, a + b);
}
/// Gives a device tensor the difference.
template <class A, class B>
detail::Replaced<A, B> operator-=(A& a, const B& b) {
  return detail::replace(a, a - b);
}
/// Gives a device tensor the quotient.
template <class A, class B>
detail::Replaced<A, B> operator/=(A& a, const B& b) {
  return detail::replace(a, a / b);
}
/// Gives a device tensor the product, whose shape must be its own.
template <class A, class B>
detail::Replaced<A, B> operator*=(A& a, const B& b) {
  return detail::replace(a, a * b);
}

}  // namespace tenon
