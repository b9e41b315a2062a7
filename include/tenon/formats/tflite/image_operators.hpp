// TFLite's operators on images. Those are NHWC, which is how Tenon keeps them anyway, so nothing is transposed.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"

namespace tenon::detail::tflite {

TENON_SETUP bool has_same_padding(const LayerUse& use) { return use.integer("padding", 0) == 0; }
TENON_SETUP Padding padding_of(const LayerUse& use) { return has_same_padding(use) ? Padding::same() : Padding(); }
TENON_SETUP Size2 stride_of(const LayerUse& use) { return {use.integer("stride_h", 0), use.integer("stride_w", 0)}; }

/// `weights` are [outputs, inputs / groups, rows, columns].
TENON_SETUP Operand convolve(const LayerUse& use, const Operand& weights) {
  const Operand x = use.input_of_rank(0, 4), bias = use.optional(2);
  const Size2 dilation(use.integer("dilation_h", 1), use.integer("dilation_w", 1));
  const Index groups = std::max<Index>(x.shape()[3] / std::max<Index>(weights.shape()[1], 1), 1);
  const ConvOptions options{stride_of(use), padding_of(use), dilation, groups, {}, Layout::nhwc};
  return activated(
      use, lower::convolution(use.b, describe_conv(options, x.desc, weights.desc, bias.desc), {x, weights, bias}));
}

TENON_SETUP Operand conv(const LayerUse& use) {
  return convolve(use, lower::permute(use.input_of_rank(1, 4), {0, 3, 1, 2}));
}
TENON_SETUP Operand depthwise_conv(const LayerUse& use) {
  return convolve(use, lower::permute(use.input_of_rank(1, 4), {3, 0, 1, 2}));
}

/// The padding is that of the convolution that would lead from an image of `size` back to x.
TENON_SETUP Operand convolve_transposed(const LayerUse& use, const Operand& x, const Operand& bias, Size2 size,
                                        bool same) {
  const Operand weights = lower::permute(use.input_of_rank(1, 4), {3, 0, 1, 2});
  ConvTransposeOptions options;
  options.stride = stride_of(use);
  options.layout = Layout::nhwc;
  expect_at_least(1, "stride", options.stride);
  expect_at_least(1, "output size", size);
  for (const int axis : {1, 2}) {
    Index Size2::*const side = axis == 1 ? &Size2::height : &Size2::width;
    const Index stride = options.stride.*side, overhang = weights.shape()[axis + 1] - size.*side;
    const Index before = same ? std::max<Index>((ceil_div(size.*side, stride) - 1) * stride + overhang, 0) / 2 : 0;
    const Index after = (x.shape()[axis] - 1) * stride + overhang - before;
    options.padding.before.*side = before;
    options.padding.after.*side = std::max<Index>(after, 0);
    options.output_padding.*side = std::max<Index>(-after, 0);
  }
  return lower::convolution(use.b, describe_conv_transpose(options, x.desc, weights.desc, bias.desc),
                            {x, weights, bias});
}

TENON_SETUP Operand transpose_conv(const LayerUse& use) {
  const std::vector<Index> shape = use.input_list(0, 4);
  return activated(use, convolve_transposed(use, use.input_of_rank(2, 4), use.optional(3), {shape[1], shape[2]},
                                            has_same_padding(use)));
}

/// MediaPipe's, which its segmentation models use.
TENON_SETUP Operand transpose_conv_with_bias(const LayerUse& use) {
  const Operand x = use.input_of_rank(0, 4);
  const bool same = use.integer("padding", 0) == 1;  // the C API's enumeration, not the schema's
  const auto extent = [&](int axis, Index stride) {
    const Index taps = use.input_of_rank(1, 4).shape()[axis], in = x.shape()[axis];
    return stride * (in - 1) + taps - (same ? std::max<Index>(taps - (in - 1) % stride - 1, 0) : 0);
  };
  expect_at_least(1, "stride", stride_of(use));
  return convolve_transposed(use, x, use.input(2), {extent(1, stride_of(use).height), extent(2, stride_of(use).width)},
                             same);
}

TENON_SETUP Operand pooled(const LayerUse& use, Pooling kind, const Operand& x) {
  const PoolOptions options{{use.integer("filter_h", 0), use.integer("filter_w", 0)},
                            stride_of(use),
                            padding_of(use),
                            1,
                            false,
                            false,
                            Layout::nhwc};
  return lower::following(use.b, describe_pool(kind, options, x.desc), x);
}
template <Pooling Kind>
Operand pool(const LayerUse& use) {
  return activated(use, pooled(use, Kind, use.input()));
}
TENON_SETUP Operand l2_pool(const LayerUse& use) {
  const Operand squares = lower::binary(use.b, Binary::multiply, use.input(), use.input());
  return activated(use, lower::unary(use.b, {Unary::sqrt}, pooled(use, Pooling::average, squares)));
}

template <Interpolation Kind>
Operand resize(const LayerUse& use) {
  const bool aligns_corners = use.flag("align_corners"), has_half_pixels = use.flag("half_pixel_centers");
  const Coordinates coordinates = aligns_corners    ? Coordinates::align_corners
                                  : has_half_pixels ? Coordinates::half_pixel
                                                    : Coordinates::asymmetric;
  ResizeOptions options{Kind, coordinates, aligns_corners ? Rounding::half_up : Rounding::floor};
  options.layout = Layout::nhwc;
  const std::vector<Index> size = use.input_list(1, 2);
  auto axes = axes_for(as_nchw("resize", use.input().desc, Layout::nhwc), {size[0], size[1]});
  if (Kind == Interpolation::nearest) {
    for (ResizeAxis* axis : {&axes.first, &axes.second}) {
      const Index less = aligns_corners && axis->output > 1 ? 1 : 0;
      const float step = ratio_of(static_cast<double>(axis->input - less), static_cast<double>(axis->output - less));
      axis->float_line = {has_half_pixels ? 0.5F : 0, step};
    }
  } else if (aligns_corners && has_half_pixels) {
    fail("it has both align_corners and half_pixel_centers: convert it with only one");
  }
  return lower::resize(use.b, options, use.input(), axes);
}

TENON_SETUP Operand depth_to_space(const LayerUse& use) {
  const Operand x = lower::permute(use.input_of_rank(0, 4), {0, 3, 1, 2});
  return lower::permute(lower::depth_to_space(use.b, x, use.integer("block_size", 0)), {0, 2, 3, 1});
}
TENON_SETUP Operand space_to_depth(const LayerUse& use) {
  const Operand x = lower::permute(use.input_of_rank(0, 4), {0, 3, 1, 2});
  return lower::permute(lower::space_to_depth(use.b, x, use.integer("block_size", 0)), {0, 2, 3, 1});
}

/// The inputs of the two operators between which TensorFlow spells a dilated convolution. A sequence is one column.
TENON_LAZY struct BatchedBlocks {
  explicit BatchedBlocks(const LayerUse& use) : is_sequence(use.input().rank() == 3) {
    image = is_sequence ? use.input().viewed_as(with_axis(use.input().desc, 2)) : use.input_of_rank(0, 4);
    const std::vector<Index> sides = use.input_list(1, is_sequence ? 1 : 2),
                             edges = use.input_list(2, 2 * sides.size());
    block = {sides[0], is_sequence ? 1 : sides[1]};
    expect_at_least(1, "block", block);
    margins = is_sequence ? Padding(edges[0], 0, edges[1], 0) : Padding(edges[0], edges[2], edges[1], edges[3]);
    for (const Size2 margin : {margins.before, margins.after}) expect_at_least(0, "margin", margin);
  }

  /// Adds the margins or, with a sign of -1, crops them.
  Operand with_margins(Builder& b, const Operand& x, Index sign) const {
    return lower::pad(b, x, {0, sign * margins.before.height, sign * margins.before.width, 0},
                      {0, sign * margins.after.height, sign * margins.after.width, 0}, lower::Border::constant,
                      b.scalar(x.type(), 0));
  }
  Operand result(const Operand& y) const { return is_sequence ? lower::squeeze(y, {2}) : y; }

  bool is_sequence;
  Operand image;
  Size2 block = 1;
  Padding margins;
};

TENON_SETUP Operand space_to_batch(const LayerUse& use) {
  const BatchedBlocks<> blocks(use);
  const Operand x = blocks.with_margins(use.b, blocks.image, 1);
  const auto [down, across] = blocks.block;
  const Index n = x.shape()[0], h = x.shape()[1] / down, w = x.shape()[2] / across, c = x.shape()[3];
  return blocks.result(lower::regroup(use.b, x, {n, h, down, w, across, c}, {2, 4, 0, 1, 3, 5}, {-1, h, w, c}));
}

TENON_SETUP Operand batch_to_space(const LayerUse& use) {
  const BatchedBlocks<> blocks(use);
  const Shape& shape = blocks.image.shape();
  const auto [down, across] = blocks.block;
  const Index h = shape[1], w = shape[2], c = shape[3];
  const Operand y = lower::regroup(use.b, blocks.image, {down, across, -1, h, w, c}, {2, 3, 0, 4, 1, 5},
                                   {-1, Shape{h, down}.elements(), Shape{w, across}.elements(), c});
  return blocks.result(blocks.with_margins(use.b, y, -1));
}

}  // namespace tenon::detail::tflite
