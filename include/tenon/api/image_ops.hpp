// Convolution, pooling, resizing and warping. Images have four axes, in the order that the options' layout names.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"
#include "tenon/ops/warp.hpp"

namespace tenon {
namespace detail {

TENON_LAZY auto conv_of(const ConvOptions& options) {
  return [=](const auto& in) { return describe_conv(options, in[0], in[1], in[2]); };
}
TENON_LAZY auto conv_of(const ConvTransposeOptions& options) {
  return [=](const auto& in) { return describe_conv_transpose(options, in[0], in[1], in[2]); };
}
TENON_LAZY auto pool_of(Pooling kind, const PoolOptions& options) {
  return [=](const auto& in) { return describe_pool(kind, options, in[0]); };
}
TENON_LAZY auto pool_of(Pooling kind, Layout layout) {
  return [=](const auto& in) { return describe_global_pool(kind, layout, in[0]); };
}
template <class T>
auto resize_to(const ResizeTarget& target, const ResizeOptions& options) {
  return [=](const PerInput<TensorDesc>& in) {
    const Call<ResizeOp> call = describe_resize(options, in[0], target);
    return Call<ResizeOf<T>>{{call.op}, call.inputs, call.result};
  };
}
template <class T>
auto warp_by(const Affine& transform, Size2 size, const WarpOptions& options) {
  return [=](const PerInput<TensorDesc>& in) {
    const Call<WarpOp> call = describe_warp(options, in[0], transform, size);
    return Call<WarpOf<T>>{{call.op}, call.inputs, call.result};
  };
}

}  // namespace detail

/// A convolution, whose kernel is not flipped. The weights are [outputs, inputs / groups, height, width] in either
/// layout. The bias has one value for each output channel, or is `{}`. The prepared form copies and packs both.
template <class X, class R = detail::TensorFrom<X>>
R conv2d(const Context& context, const X& image, const AnyInput& weights, const AnyInput& bias = {},
         const ConvOptions& options = {}) {
  return detail::compute<R>(context, detail::conv_of(options), detail::input_of(image), weights, bias);
}
template <class X, class R = detail::TensorFrom<X>>
R conv2d(const X& image, const AnyInput& weights, const AnyInput& bias = {}, const ConvOptions& options = {}) {
  return tenon::conv2d(detail::context_of(image), image, weights, bias, options);
}
template <class X>
void conv2d_into(const Context& context, const AnyMutableView& output, const X& image, const AnyInput& weights,
                 const AnyInput& bias = {}, const ConvOptions& options = {}) {
  detail::compute_into(context, output, detail::conv_of(options), detail::input_of(image), weights, bias);
}
template <class W, class T = detail::Element<W>>
PreparedOp<T> prepare_conv2d(const Context& context, const Shape& image, const W& weights, const AnyView& bias = {},
                             const ConvOptions& options = {}) {
  return detail::make<PreparedOp<T>>(
      detail::PreparedCall<>{context, detail::conv_of(options), detail::data_type_of<T>(), {image}, {weights, bias}});
}

/// A transposed convolution. The weights are [inputs, outputs / groups, height, width], and the bias is as for conv2d.
template <class X, class R = detail::TensorFrom<X>>
R conv_transpose2d(const Context& context, const X& image, const AnyInput& weights, const AnyInput& bias = {},
                   const ConvTransposeOptions& options = {}) {
  return detail::compute<R>(context, detail::conv_of(options), detail::input_of(image), weights, bias);
}
template <class X, class R = detail::TensorFrom<X>>
R conv_transpose2d(const X& image, const AnyInput& weights, const AnyInput& bias = {},
                   const ConvTransposeOptions& options = {}) {
  return tenon::conv_transpose2d(detail::context_of(image), image, weights, bias, options);
}
template <class X>
void conv_transpose2d_into(const Context& context, const AnyMutableView& output, const X& image,
                           const AnyInput& weights, const AnyInput& bias = {},
                           const ConvTransposeOptions& options = {}) {
  detail::compute_into(context, output, detail::conv_of(options), detail::input_of(image), weights, bias);
}
template <class W, class T = detail::Element<W>>
PreparedOp<T> prepare_conv_transpose2d(const Context& context, const Shape& image, const W& weights,
                                       const AnyView& bias = {}, const ConvTransposeOptions& options = {}) {
  return detail::make<PreparedOp<T>>(
      detail::PreparedCall<>{context, detail::conv_of(options), detail::data_type_of<T>(), {image}, {weights, bias}});
}

/// The largest value in each window, or a NaN if it holds one. Padding never wins.
template <class X, class R = detail::TensorFrom<X>>
R max_pool(const Context& context, const X& image, const PoolOptions& options = {}) {
  return detail::compute<R>(context, detail::pool_of(detail::Pooling::max, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R max_pool(const X& image, const PoolOptions& options = {}) {
  return tenon::max_pool(detail::context_of(image), image, options);
}
template <class X>
void max_pool_into(const Context& context, const AnyMutableView& output, const X& image,
                   const PoolOptions& options = {}) {
  detail::compute_into(context, output, detail::pool_of(detail::Pooling::max, options), detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_max_pool(const Context& context, const Shape& image, const PoolOptions& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::pool_of(detail::Pooling::max, options), detail::data_type_of<T>(), {image}});
}

/// The mean of each window. An integer one is rounded to the nearest value.
template <class X, class R = detail::TensorFrom<X>>
R average_pool(const Context& context, const X& image, const PoolOptions& options = {}) {
  return detail::compute<R>(context, detail::pool_of(detail::Pooling::average, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R average_pool(const X& image, const PoolOptions& options = {}) {
  return tenon::average_pool(detail::context_of(image), image, options);
}
template <class X>
void average_pool_into(const Context& context, const AnyMutableView& output, const X& image,
                       const PoolOptions& options = {}) {
  detail::compute_into(context, output, detail::pool_of(detail::Pooling::average, options), detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_average_pool(const Context& context, const Shape& image, const PoolOptions& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::pool_of(detail::Pooling::average, options), detail::data_type_of<T>(), {image}});
}

/// The largest value of each channel, as an image of one pixel.
template <class X, class R = detail::TensorFrom<X>>
R global_max_pool(const Context& context, const X& image, const Layout& options = {}) {
  return detail::compute<R>(context, detail::pool_of(detail::Pooling::max, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R global_max_pool(const X& image, const Layout& options = {}) {
  return tenon::global_max_pool(detail::context_of(image), image, options);
}
template <class X>
void global_max_pool_into(const Context& context, const AnyMutableView& output, const X& image,
                          const Layout& options = {}) {
  detail::compute_into(context, output, detail::pool_of(detail::Pooling::max, options), detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_global_max_pool(const Context& context, const Shape& image, const Layout& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::pool_of(detail::Pooling::max, options), detail::data_type_of<T>(), {image}});
}

/// The mean of each channel, as an image of one pixel.
template <class X, class R = detail::TensorFrom<X>>
R global_average_pool(const Context& context, const X& image, const Layout& options = {}) {
  return detail::compute<R>(context, detail::pool_of(detail::Pooling::average, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R global_average_pool(const X& image, const Layout& options = {}) {
  return tenon::global_average_pool(detail::context_of(image), image, options);
}
template <class X>
void global_average_pool_into(const Context& context, const AnyMutableView& output, const X& image,
                              const Layout& options = {}) {
  detail::compute_into(context, output, detail::pool_of(detail::Pooling::average, options), detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_global_average_pool(const Context& context, const Shape& image, const Layout& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::pool_of(detail::Pooling::average, options), detail::data_type_of<T>(), {image}});
}

/// To `{height, width}`, or by a Scale. Integer images are rounded to the nearest value.
template <class X, class R = detail::TensorFrom<X>>
R resize(const Context& context, const X& image, const ResizeTarget& target, const ResizeOptions& options = {}) {
  return detail::compute<R>(context, detail::resize_to<detail::Element<X>>(target, options), detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R resize(const X& image, const ResizeTarget& target, const ResizeOptions& options = {}) {
  return resize(detail::context_of(image), image, target, options);
}
template <class X>
void resize_into(const Context& context, const AnyMutableView& output, const X& image, const ResizeTarget& target,
                 const ResizeOptions& options = {}) {
  detail::compute_into(context, output, detail::resize_to<detail::Element<X>>(target, options),
                       detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_resize(const Context& context, const Shape& image, const ResizeTarget& target,
                             const ResizeOptions& options = {}) {
  return detail::make<PreparedOp<T>>(
      detail::PreparedCall<>{context, detail::resize_to<T>(target, options), detail::data_type_of<T>(), {image}});
}

/// An image of `size`, in which `transform` has moved each point of `image`, as by OpenCV's warpAffine. The centre of
/// the first pixel is (0, 0). Integer images are rounded to the nearest value.
template <class X, class R = detail::TensorFrom<X>>
R warp_affine(const Context& context, const X& image, const Affine& transform, Size2 size,
              const WarpOptions& options = {}) {
  return detail::compute<R>(context, detail::warp_by<detail::Element<X>>(transform, size, options),
                            detail::input_of(image));
}
template <class X, class R = detail::TensorFrom<X>>
R warp_affine(const X& image, const Affine& transform, Size2 size, const WarpOptions& options = {}) {
  return tenon::warp_affine(detail::context_of(image), image, transform, size, options);
}
template <class X>
void warp_affine_into(const Context& context, const AnyMutableView& output, const X& image, const Affine& transform,
                      Size2 size, const WarpOptions& options = {}) {
  detail::compute_into(context, output, detail::warp_by<detail::Element<X>>(transform, size, options),
                       detail::input_of(image));
}
template <class T = float>
PreparedOp<T> prepare_warp_affine(const Context& context, const Shape& image, const Affine& transform, Size2 size,
                                  const WarpOptions& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::warp_by<T>(transform, size, options), detail::data_type_of<T>(), {image}});
}

}  // namespace tenon
