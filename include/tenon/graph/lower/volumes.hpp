// Convolution and pooling in three dimensions, on the kernels for two. A volume is [N, C, depth, rows, columns].
#pragma once

#include "tenon/graph/lower/host_loops.hpp"

namespace tenon::detail::lower {

/// Each layer of a volume as an image of the batch.
TENON_SETUP Operand as_images(Builder& b, const Operand& layers_first) {
  const Shape& shape = layers_first.shape();
  const int rank = shape.rank();
  return reshape(b, layers_first,
                 {shape[0] * shape[1], sub_shape(shape, 2, rank - 2).elements(), shape[rank - 2], shape[rank - 1]});
}

TENON_SETUP Operand as_volume(Builder& b, const Operand& images, Index batch, Index depth) {
  return permute(reshape(b, images, spliced(images.shape(), 0, 1, {batch, depth})), {0, 2, 1, 3, 4});
}

TENON_SETUP Operand with_depth_padding(Builder& b, const Operand& x, Index before, Index after) {
  return pad(b, x, {0, 0, before, 0, 0}, {0, 0, after, 0, 0}, Border::constant, b.scalar(x.type(), 0));
}

/// im2col along the depth alone: an image for each of `count` windows, in which each channel has become one for each
/// tap. The channels of a group stay together.
TENON_SETUP Operand unfold_depth(Builder& b, const Operand& x, const WindowAxis& depth, Index count) {
  const Operand padded = with_depth_padding(b, x, depth.before, depth.after);
  TensorDesc windows = with_axis(narrowed(padded.desc, 2, 0, depth.size, depth.dilation), 1, count);
  windows.strides[1] = padded.desc.strides[2] * depth.stride;
  return as_images(b, padded.viewed_as(windows));
}

TENON_SETUP void check_window(const WindowAxis& axis) {
  static_cast<void>(Window(axis.size, axis.stride, axis.dilation, {axis.before, 0, axis.after, 0}));
}

/// The weights are [outputs, inputs / groups, depth, rows, columns], and the options those of the last two axes.
TENON_SETUP Operand convolve_volume(Builder& b, const Operand& x, const Operand& weights, const Operand& bias,
                                    WindowAxis depth, const ConvOptions& options) {
  check_window(depth);
  const Index count = depth.fit(x.shape()[2], options.padding.mode, /*ceil_mode=*/false);
  const Operand images = unfold_depth(b, x, depth, count);
  const Operand flat = reshape(b, weights, spliced(weights.shape(), 1, 2, {weights.shape()[1] * depth.size}));
  return as_volume(b, convolution(b, describe_conv(options, images.desc, flat.desc, bias.desc), {images, flat, bias}),
                   x.shape()[0], count);
}

/// The weights are [inputs, outputs / groups, depth, rows, columns]. Along the depth it is a plain convolution with the
/// taps reversed, of x with zeros between its layers. The padding of `depth` is cut off the result.
TENON_SETUP Operand convolve_volume_transposed(Builder& b, const Operand& x, const Operand& weights,
                                               const Operand& bias, const WindowAxis& depth,
                                               const ConvTransposeOptions& options, const std::optional<Size2>& size) {
  check_window({depth.size, depth.stride, depth.dilation});
  const Operand spaced = pad(b, x.viewed_as(with_axis(x.desc, 3)), repeated(0, 6), {0, 0, 0, depth.stride - 1, 0, 0},
                             Border::constant, b.scalar(x.type(), 0));
  const Operand spread = reshape(b, spaced, spliced(x.shape(), 2, 1, {x.shape()[2] * depth.stride}));
  const WindowAxis plain{depth.size, 1, depth.dilation, depth.span() - 1 - depth.before,
                         depth.span() - depth.stride - depth.after};
  const Index count = depth.reach(x.shape()[2]) - depth.before - depth.after;
  expect_at_least(1, "output's depth", count);
  const Operand images = unfold_depth(b, spread, plain, count);
  const Operand flat = as_images(b, permute(slice(weights, 2, -1, INT64_MIN / 2, -1), {0, 2, 1, 3, 4}));
  return as_volume(
      b,
      convolution(b, describe_conv_transpose(options, images.desc, flat.desc, bias.desc, size), {images, flat, bias}),
      x.shape()[0], count);
}

/// Both kinds of pooling are separable: first within each layer, and then across them.
TENON_SETUP Operand pool_volume(Builder& b, Pooling kind, const Operand& x, const WindowAxis& depth,
                                PoolOptions options) {
  const Operand images = as_images(b, permute(x, {0, 2, 1, 3, 4}));
  const Operand pooled =
      as_volume(b, following(b, describe_pool(kind, options, images.desc), images), x.shape()[0], x.shape()[2]);
  const Shape layer = sub_shape(pooled.shape(), 3, 5);
  const Operand rows = reshape(b, pooled, spliced(pooled.shape(), 3, 2, {layer.elements()}));
  options.kernel = {depth.size, 1};
  options.stride = Size2(depth.stride, 1);
  options.dilation = {depth.dilation, 1};
  options.padding.before = {depth.before, 0};
  options.padding.after = {depth.after, 0};
  const Operand y = following(b, describe_pool(kind, options, rows.desc), rows);
  return reshape(b, y, spliced(y.shape(), 3, 1, layer));
}

}  // namespace tenon::detail::lower
