// Convolution, pooling and resizing. Images have four axes, in the order that the options' layout names.
#pragma once

#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"
#include "tenon/runtime/operands.hpp"
#include "tenon/runtime/prepared_op.hpp"

namespace tenon {
namespace detail {

inline auto conv_of(const ConvOptions& options) {
  return [=](const PerInput<TensorDesc>& in) { return describe_conv(options, in[0], in[1], in[2]); };
}
inline auto conv_of(const ConvTransposeOptions& options) {
  return [=](const PerInput<TensorDesc>& in) { return describe_conv_transpose(options, in[0], in[1], in[2]); };
}
inline auto pool_of(Pooling kind, const PoolOptions& options) {
  return [=](const PerInput<TensorDesc>& in) { return describe_pool(kind, options, in[0]); };
}
inline auto pool_of(Pooling kind, Layout layout) {
  return [=](const PerInput<TensorDesc>& in) { return describe_global_pool(kind, layout, in[0]); };
}
inline auto resize_to(const ResizeTarget& target, const ResizeOptions& options) {
  return [=](const PerInput<TensorDesc>& in) { return describe_resize(options, in[0], target); };
}

}  // namespace detail

/// Defines name with and without a context, name_into and prepare_name. The bias has one value for each output channel,
/// or is `{}`.
#define TENON_CONVOLUTION(name, Options)                                                                               \
  template <class X, class R = detail::TensorFrom<X>>                                                                  \
  R name(const Context& context, const X& image, const AnyInput& weights, const AnyInput& bias = {},                   \
         const Options& options = {}) {                                                                                \
    return detail::compute<R>(context, detail::conv_of(options), detail::input_of(image), weights, bias);              \
  }                                                                                                                    \
  template <class X, class R = detail::TensorFrom<X>>                                                                  \
  R name(const X& image, const AnyInput& weights, const AnyInput& bias = {}, const Options& options = {}) {            \
    return tenon::name(detail::context_of(image), image, weights, bias, options);                                      \
  }                                                                                                                    \
  template <class X>                                                                                                   \
  void name##_into(const Context& context, const AnyMutableView& output, const X& image, const AnyInput& weights,      \
                   const AnyInput& bias = {}, const Options& options = {}) {                                           \
    detail::compute_into(context, output, detail::conv_of(options), detail::input_of(image), weights, bias);           \
  }                                                                                                                    \
  template <class W, class T = detail::Element<W>>                                                                     \
  PreparedOp<T> prepare_##name(const Context& context, const Shape& image, const W& weights, const AnyView& bias = {}, \
                               const Options& options = {}) {                                                          \
    return PreparedOp<T>({context, detail::conv_of(options), detail::data_type_of<T>(), {image}, {weights, bias}});    \
  }

/// The weights are [outputs, inputs / groups, height, width].
TENON_CONVOLUTION(conv2d, ConvOptions)
/// The weights are [inputs, outputs / groups, height, width].
TENON_CONVOLUTION(conv_transpose2d, ConvTransposeOptions)
#undef TENON_CONVOLUTION

/// The same four forms.
#define TENON_POOLING(name, kind, Options)                                                                \
  template <class X, class R = detail::TensorFrom<X>>                                                     \
  R name(const Context& context, const X& image, const Options& options = {}) {                           \
    return detail::compute<R>(context, detail::pool_of(kind, options), detail::input_of(image));          \
  }                                                                                                       \
  template <class X, class R = detail::TensorFrom<X>>                                                     \
  R name(const X& image, const Options& options = {}) {                                                   \
    return tenon::name(detail::context_of(image), image, options);                                        \
  }                                                                                                       \
  template <class X>                                                                                      \
  void name##_into(const Context& context, const AnyMutableView& output, const X& image,                  \
                   const Options& options = {}) {                                                         \
    detail::compute_into(context, output, detail::pool_of(kind, options), detail::input_of(image));       \
  }                                                                                                       \
  template <class T = float>                                                                              \
  PreparedOp<T> prepare_##name(const Context& context, const Shape& image, const Options& options = {}) { \
    return PreparedOp<T>({context, detail::pool_of(kind, options), detail::data_type_of<T>(), {image}});  \
  }

TENON_POOLING(max_pool, detail::Pooling::max, PoolOptions)
TENON_POOLING(average_pool, detail::Pooling::average, PoolOptions)
/// These two give an image of one pixel.
TENON_POOLING(global_max_pool, detail::Pooling::max, Layout)
TENON_POOLING(global_average_pool, detail::Pooling::average, Layout)
#undef TENON_POOLING

/// To `{height, width}`, or by a Scale. Integer images are rounded to the nearest value.
template <class X, class R = detail::TensorFrom<X>>
R resize(const Context& context, const X& image, const ResizeTarget& target, const ResizeOptions& options = {}) {
  return detail::compute<R>(context, detail::resize_to(target, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R resize(const X& image, const ResizeTarget& target, const ResizeOptions& options = {}) {
  return resize(detail::context_of(image), image, target, options);
}
template <class X>
void resize_into(const Context& context, const AnyMutableView& output, const X& image, const ResizeTarget& target,
                 const ResizeOptions& options = {}) {
  detail::compute_into(context, output, detail::resize_to(target, options), detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_resize(const Context& context, const Shape& image, const ResizeTarget& target,
                             const ResizeOptions& options = {}) {
  return PreparedOp<T>({context, detail::resize_to(target, options), detail::data_type_of<T>(), {image}});
}

}  // namespace tenon
