// Convolution and pooling in one and in three dimensions. The channels come second, as in PyTorch.
#pragma once

#include "tenon/api/layers.hpp"

namespace tenon {

/// conv2d() for [N, C, length], with weights of [outputs, inputs / groups, length].
template <class X, class R = detail::TensorFrom<X>>
R conv1d(const Context& context, const X& x, const AnyInput& weights, const AnyInput& bias = {},
         const ConvNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::convolve(context, 1, x, weights, bias, options));
}
template <class X, class R = detail::TensorFrom<X>>
R conv1d(const X& x, const AnyInput& weights, const AnyInput& bias = {}, const ConvNdOptions& options = {}) {
  return tenon::conv1d(detail::context_of(x), x, weights, bias, options);
}

/// max_pool() for [N, C, length].
template <class X, class R = detail::TensorFrom<X>>
R max_pool1d(const Context& context, const X& x, const PoolNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::pool(context, 1, detail::Pooling::max, x, options));
}
template <class X, class R = detail::TensorFrom<X>>
R max_pool1d(const X& x, const PoolNdOptions& options = {}) {
  return tenon::max_pool1d(detail::context_of(x), x, options);
}

/// average_pool() for [N, C, length].
template <class X, class R = detail::TensorFrom<X>>
R average_pool1d(const Context& context, const X& x, const PoolNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::pool(context, 1, detail::Pooling::average, x, options));
}
template <class X, class R = detail::TensorFrom<X>>
R average_pool1d(const X& x, const PoolNdOptions& options = {}) {
  return tenon::average_pool1d(detail::context_of(x), x, options);
}

/// conv2d() for [N, C, depth, height, width], with weights of [outputs, inputs / groups, depth, height, width].
template <class X, class R = detail::TensorFrom<X>>
R conv3d(const Context& context, const X& x, const AnyInput& weights, const AnyInput& bias = {},
         const ConvNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::convolve(context, 3, x, weights, bias, options));
}
template <class X, class R = detail::TensorFrom<X>>
R conv3d(const X& x, const AnyInput& weights, const AnyInput& bias = {}, const ConvNdOptions& options = {}) {
  return tenon::conv3d(detail::context_of(x), x, weights, bias, options);
}

/// max_pool() for [N, C, depth, height, width].
template <class X, class R = detail::TensorFrom<X>>
R max_pool3d(const Context& context, const X& x, const PoolNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::pool(context, 3, detail::Pooling::max, x, options));
}
template <class X, class R = detail::TensorFrom<X>>
R max_pool3d(const X& x, const PoolNdOptions& options = {}) {
  return tenon::max_pool3d(detail::context_of(x), x, options);
}

/// average_pool() for [N, C, depth, height, width].
template <class X, class R = detail::TensorFrom<X>>
R average_pool3d(const Context& context, const X& x, const PoolNdOptions& options = {}) {
  return detail::result_as<R>(detail::layers::pool(context, 3, detail::Pooling::average, x, options));
}
template <class X, class R = detail::TensorFrom<X>>
R average_pool3d(const X& x, const PoolNdOptions& options = {}) {
  return tenon::average_pool3d(detail::context_of(x), x, options);
}

}  // namespace tenon
