// Statistics along axes, running sums and normalisation. Their axes are as for sum().
#pragma once

#include "tenon/api/reductions.hpp"

namespace tenon {
namespace detail {

/// The statistics of integers are floats.
template <class X>
using Statistic = TensorFrom<X, std::conditional_t<std::is_integral_v<Element<X>>, float, Element<X>>>;
template <class X>
using Total = TensorFrom<X, Reduced<Reduction::sum, Element<X>>>;

}  // namespace detail

/// The int64_t position of the first smallest value, counted as by argmax().
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::argmax, detail::Element<X>>>>
R argmin(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::result_as<R>(detail::layers::argmin(context, x, axes.list, keep_dims));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::argmax, detail::Element<X>>>>
R argmin(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::argmin(detail::context_of(x), x, axes, keep_dims);
}

/// The product along `axes`. That of nothing is 1, and one of integers is an int64_t.
template <class X, class R = detail::Total<X>>
R prod(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::result_as<R>(detail::layers::prod(context, x, axes.list, keep_dims));
}
template <class X, class R = detail::Total<X>>
R prod(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::prod(detail::context_of(x), x, axes, keep_dims);
}

/// The Euclidean length along `axes`: the root of the sum of squares. That of integers is a float.
template <class X, class R = detail::Statistic<X>>
R norm(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::result_as<R>(detail::layers::norm(context, x, axes.list, keep_dims));
}
template <class X, class R = detail::Statistic<X>>
R norm(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::norm(detail::context_of(x), x, axes, keep_dims);
}

/// The variance along `axes`: the squared distances from the mean, over their number less `ddof`.
template <class X, class R = detail::Statistic<X>>
R var(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false, Index ddof = 0) {
  return detail::result_as<R>(
      detail::layers::spread(context, detail::layers::Spread::variance, x, axes.list, keep_dims, ddof));
}
template <class X, class R = detail::Statistic<X>>
R var(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false, Index ddof = 0) {
  return tenon::var(detail::context_of(x), x, axes, keep_dims, ddof);
}

/// The standard deviation, NumPy's std: the root of var().
template <class X, class R = detail::Statistic<X>>
R stddev(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false, Index ddof = 0) {
  return detail::result_as<R>(
      detail::layers::spread(context, detail::layers::Spread::deviation, x, axes.list, keep_dims, ddof));
}
template <class X, class R = detail::Statistic<X>>
R stddev(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false, Index ddof = 0) {
  return tenon::stddev(detail::context_of(x), x, axes, keep_dims, ddof);
}

/// A mask of whether some value along `axes` is not 0.
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::Mask>>
R any(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::result_as<R>(detail::layers::any_or_all(context, /*all=*/false, x, axes.list, keep_dims));
}
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::Mask>>
R any(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::any(detail::context_of(x), x, axes, keep_dims);
}

/// A mask of whether no value along `axes` is 0.
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::Mask>>
R all(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::result_as<R>(detail::layers::any_or_all(context, /*all=*/true, x, axes.list, keep_dims));
}
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::Mask>>
R all(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::all(detail::context_of(x), x, axes, keep_dims);
}

/// The running sums along an axis or, given none, through all elements in a list. Those of integers are int64_t.
template <class X, class R = detail::Total<X>>
R cumsum(const Context& context, const X& x, std::optional<Index> axis = {}) {
  return detail::result_as<R>(detail::layers::cumsum(context, x, axis));
}
template <class X, class R = detail::Total<X>>
R cumsum(const X& x, std::optional<Index> axis = {}) {
  return tenon::cumsum(detail::context_of(x), x, axis);
}

/// (x - mean) / sqrt(variance + epsilon) * scale + shift, with the statistics of the last `axes` axes. The scale and
/// the shift broadcast, and either may be `{}`.
template <class X, class R = detail::Like<X>>
R layer_norm(const Context& context, const X& x, const AnyInput& scale = {}, const AnyInput& shift = {},
             double epsilon = 1e-5, Index axes = 1) {
  return detail::result_as<R>(detail::layers::layer_norm(context, x, scale, shift, epsilon, axes));
}
template <class X, class R = detail::Like<X>>
R layer_norm(const X& x, const AnyInput& scale = {}, const AnyInput& shift = {}, double epsilon = 1e-5,
             Index axes = 1) {
  return tenon::layer_norm(detail::context_of(x), x, scale, shift, epsilon, axes);
}

/// Whether |a - b| <= absolute + relative * |b| everywhere. The two broadcast and may be of different types, and b may
/// be a number. A NaN is close to nothing. For a device tensor it waits.
template <class A, class B, class = detail::Element<A>, class = detail::PairElement<A, B>>
bool allclose(const Context& context, const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8) {
  if constexpr (detail::is_scalar<B>) {
    const Tensor<double> number({}, {static_cast<double>(+b)});
    if (detail::element_size(detail::type_of(a)) < 4 || detail::type_of(a) == DataType::float32)  // as a GPU needs
      return tenon::allclose(context, a, Tensor<float>({}, {static_cast<float>(number.item())}), relative, absolute);
    return tenon::allclose(context, a, number, relative, absolute);
  } else {
    return detail::result_as<Tensor<detail::Mask>>(detail::layers::allclose(context, a, b, relative, absolute))
               .item() != 0;
  }
}
template <class A, class B, class = detail::Element<A>, class = detail::PairElement<A, B>>
bool allclose(const A& a, const B& b, double relative = 1e-5, double absolute = 1e-8) {
  return tenon::allclose(detail::context_of(a, b), a, b, relative, absolute);
}

}  // namespace tenon
