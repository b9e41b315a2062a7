// TFLite's operators on images. Those are NHWC, which is how Tenon keeps them anyway, so nothing is transposed.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"
#include "tenon/graph/lower/volumes.hpp"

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
  const Call<ConvOp> call = describe_conv(options, x.desc, weights.desc, bias.desc);
  if (const auto integers = hybrid_weights(use, weights))
    return activated(use, lower::hybrid_convolution(use.b, options, x, *integers, bias));
  return activated(use, lower::convolution(use.b, call, {x, weights, bias}));
}

TENON_SETUP Operand conv(const LayerUse& use) {
  return convolve(use, lower::permute(use.input_of_rank(1, 4), {0, 3, 1, 2}));
}
TENON_SETUP Operand depthwise_conv(const LayerUse& use) {
  return convolve(use, lower::permute(use.input_of_rank(1, 4), {3, 0, 1, 2}));
}

/// Pads a transposed convolution as the convolution that would lead from `size` back to `extent`. If that skips the
/// end, the padding after is negative.
TENON_SETUP WindowAxis padded_to_give(Index size, Index extent, WindowAxis axis, bool same) {
  expect_at_least(1, "output size", size);
  lower::check_window(axis);
  axis.before = same ? std::max<Index>(axis.reach(ceil_div(size, axis.stride)) - size, 0) / 2 : 0;
  axis.after = axis.reach(extent) - size - axis.before;
  return axis;
}

TENON_SETUP ConvTransposeOptions transposed_options(const WindowAxis& rows, const WindowAxis& columns, Layout layout) {
  const auto positive = [](Index amount) { return std::max<Index>(amount, 0); };
  const Padding padding(rows.before, columns.before, positive(rows.after), positive(columns.after));
  return {{{rows.stride, columns.stride}, padding, {rows.dilation, columns.dilation}, 1, {}, layout},
          {positive(-rows.after), positive(-columns.after)}};
}

TENON_SETUP Operand convolve_transposed(const LayerUse& use, const Operand& x, const Operand& bias, Size2 size,
                                        bool same) {
  const Operand weights = lower::permute(use.input_of_rank(1, 4), {3, 0, 1, 2});
  const ConvTransposeOptions options = transposed_options(
      padded_to_give(size.height, x.shape()[1], {weights.shape()[2], stride_of(use).height}, same),
      padded_to_give(size.width, x.shape()[2], {weights.shape()[3], stride_of(use).width}, same), Layout::nhwc);
  return lower::convolution(use.b, describe_conv_transpose(options, x.desc, weights.desc, bias.desc),
                            {x, weights, bias});
}

TENON_SETUP Operand transpose_conv(const LayerUse& use) {
  const std::vector<Index> shape = use.input_list(0, 4);
  return activated(use, convolve_transposed(use, use.input_of_rank(2, 4), use.optional(3), {shape[1], shape[2]},
                                            has_same_padding(use)));
}

/// Of a volume's depth, rows or columns, which are 0 to 2. The weights have those axes first.
TENON_SETUP WindowAxis volume_axis(const LayerUse& use, int axis) {
  constexpr const char* strides[] = {"stride_d", "stride_h", "stride_w"};
  constexpr const char* dilations[] = {"dilation_d", "dilation_h", "dilation_w"};
  return {use.input_of_rank(1, 5).shape()[axis], use.integer(strides[axis], 0), use.integer(dilations[axis], 1)};
}

TENON_SETUP Operand conv_3d(const LayerUse& use) {
  const Operand x = lower::permute(use.input_of_rank(0, 5), {0, 4, 1, 2, 3}),
                weights = lower::permute(use.input_of_rank(1, 5), {4, 3, 0, 1, 2});
  const ConvOptions options{
      stride_of(use), padding_of(use), {volume_axis(use, 1).dilation, volume_axis(use, 2).dilation}};
  return activated(
      use, lower::permute(lower::convolve_volume(use.b, x, weights, use.optional(2), volume_axis(use, 0), options),
                          {0, 2, 3, 4, 1}));
}

TENON_SETUP Operand conv_3d_transpose(const LayerUse& use) {
  const Operand x = lower::permute(use.input_of_rank(2, 5), {0, 4, 1, 2, 3}),
                weights = lower::permute(use.input_of_rank(1, 5), {4, 3, 0, 1, 2});
  const Shape size = use.input_list(0, 5);
  const auto axis = [&](int which) {
    return padded_to_give(size[which + 1], x.shape()[which + 2], volume_axis(use, which), has_same_padding(use));
  };
  const Operand y = lower::convolve_volume_transposed(use.b, x, weights, use.optional(3), axis(0),
                                                      transposed_options(axis(1), axis(2), Layout::nchw), {});
  return activated(use, lower::permute(y, {0, 2, 3, 4, 1}));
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
                      {0, sign * margins.after.height, sign * margins.after.width, 0}, Border::constant,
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
