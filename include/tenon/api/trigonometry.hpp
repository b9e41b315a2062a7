// The trigonometric functions that take several steps. sin, cos and atan are in unary.hpp. All need reals.
#pragma once

#include "tenon/api/layers.hpp"

namespace tenon {

/// The tangent, of radians.
template <class X, class R = detail::Like<X>>
R tan(const Context& context, const X& x) {
  return detail::result_as<R>(detail::layers::trigonometry(context, detail::layers::Trigonometric::tan, x));
}
template <class X, class R = detail::Like<X>>
R tan(const X& x) {
  return tenon::tan(detail::context_of(x), x);
}

/// The arcsine, in radians.
template <class X, class R = detail::Like<X>>
R asin(const Context& context, const X& x) {
  return detail::result_as<R>(detail::layers::trigonometry(context, detail::layers::Trigonometric::asin, x));
}
template <class X, class R = detail::Like<X>>
R asin(const X& x) {
  return tenon::asin(detail::context_of(x), x);
}

/// The arccosine, in radians.
template <class X, class R = detail::Like<X>>
R acos(const Context& context, const X& x) {
  return detail::result_as<R>(detail::layers::trigonometry(context, detail::layers::Trigonometric::acos, x));
}
template <class X, class R = detail::Like<X>>
R acos(const X& x) {
  return tenon::acos(detail::context_of(x), x);
}

/// The angle of the point (x, y), from -pi to pi. The two broadcast, and either may be a number.
template <class Y, class X, class R = detail::LikeEither<Y, X>>
R atan2(const Context& context, const Y& y, const X& x) {
  using T = detail::PairElement<Y, X>;
  const auto& rise = detail::as_operand<T>(detail::Binary::none, detail::type_of_pair(y, x), y);
  const auto& run = detail::as_operand<T>(detail::Binary::none, detail::type_of_pair(y, x), x);
  return detail::result_as<R>(detail::layers::atan2(context, detail::input_of(rise), detail::input_of(run)));
}
template <class Y, class X, class R = detail::LikeEither<Y, X>>
R atan2(const Y& y, const X& x) {
  return tenon::atan2(detail::context_of(y, x), y, x);
}

}  // namespace tenon
