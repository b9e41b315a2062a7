// Sorting along an axis. Equal values keep their order, and a NaN counts as the largest.
#pragma once

#include "tenon/api/layers.hpp"

namespace tenon {

/// What top_k() gives.
template <class Values, class Indices>
struct Ranked {
  Values values;    ///< best first
  Indices indices;  ///< their int64_t positions along the axis
};

/// x in rising order, or in falling order if `descending`.
template <class X, class R = detail::Like<X>>
R sort(const Context& context, const X& x, Index axis = -1, bool descending = false) {
  return detail::result_as<R>(detail::layers::top_k("sort", context, x, {}, axis, descending));
}
template <class X, class R = detail::Like<X>>
R sort(const X& x, Index axis = -1, bool descending = false) {
  return tenon::sort(detail::context_of(x), x, axis, descending);
}

/// The int64_t positions that sort() takes its values from.
template <class X, class = detail::Element<X>, class R = detail::Like<X, std::int64_t>>
R argsort(const Context& context, const X& x, Index axis = -1, bool descending = false) {
  return detail::result_as<R>(detail::layers::top_k("argsort", context, x, {}, axis, descending), 1);
}
template <class X, class = detail::Element<X>, class R = detail::Like<X, std::int64_t>>
R argsort(const X& x, Index axis = -1, bool descending = false) {
  return tenon::argsort(detail::context_of(x), x, axis, descending);
}

/// The k largest values along an axis, or the k smallest, with their positions.
template <class X, class R = Ranked<detail::Like<X>, detail::Like<X, std::int64_t>>>
R top_k(const Context& context, const X& x, Index k, Index axis, bool largest = true) {
  const detail::Results best = detail::layers::top_k("top_k", context, x, k, axis, largest);
  return {detail::result_as<decltype(R::values)>(best), detail::result_as<decltype(R::indices)>(best, 1)};
}
template <class X, class R = Ranked<detail::Like<X>, detail::Like<X, std::int64_t>>>
R top_k(const X& x, Index k, Index axis, bool largest = true) {
  return tenon::top_k(detail::context_of(x), x, k, axis, largest);
}

}  // namespace tenon
