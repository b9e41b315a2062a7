// What Darknet's layers compute, as the original and AlexeyAB's fork define them.
#pragma once

#include "tenon/formats/darknet/activations.hpp"
#include "tenon/graph/ir/option_attributes.hpp"
#include "tenon/graph/lower/padding.hpp"

namespace tenon::detail::darknet {

TENON_SETUP Operand convolutional(const LayerUse& use) {
  const Operands& in = use.inputs;
  const Call<ConvOp> call = describe_conv(conv_options_of(use.layer), in[0].desc, in[1].desc, in[2].desc);
  return activated(use, lower::convolution(use.b, call, {in[0], in[1], in[2]}));
}

TENON_SETUP Operand connected(const LayerUse& use) {
  const Operands& in = use.inputs;
  const Operand y =
      lower::gemm(use.b, {1, 1, false, use.flag("transposed")}, lower::flatten(use.b, in[0], 1), in[1], in[2]);
  return lower::reshape(use.b, activated(use, y), {1, y.shape()[1], 1, 1});
}

/// The reader has worked its statistics into a factor and a bias.
TENON_SETUP Operand batchnorm(const LayerUse& use) {
  const auto by_channel = [&](std::size_t input) {
    return lower::along_axis("weights", use.input(input), use.input(), channel_axis);
  };
  return lower::binary(use.b, Binary::add, lower::binary(use.b, Binary::multiply, use.input(), by_channel(1)),
                       by_channel(2));
}

template <Pooling Kind>
Operand pool(const LayerUse& use) {
  return lower::following(use.b, describe_pool(Kind, pool_options_of(use.layer), use.input().desc), use.input());
}

TENON_SETUP Operand avgpool(const LayerUse& use) {
  return lower::reduce(use.b, Reduction::mean, use.input(), {row_axis, column_axis}, /*keep_dims=*/true);
}

TENON_SETUP Operand upsample(const LayerUse& use) {
  const ResizeOptions nearest{Interpolation::nearest, Coordinates::asymmetric, Rounding::floor};
  const Operand x = scaled(use.b, use.input(), use.real("scale", 1));
  return lower::resize(use.b, nearest, x,
                       axes_for(as_nchw("upsample", x.desc, Layout::nchw), Scale(use.real("stride", 2))));
}

TENON_SETUP Operand route(const LayerUse& use) {
  const Index group = use.integer("group_id");
  Operands parts = use.inputs;
  for (Operand& part : parts) {
    const Index channels = part.shape()[channel_axis] / use.integer("groups");
    part = lower::slice(part, channel_axis, group * channels, (group + 1) * channels);
  }
  return lower::concat(use.b, parts, channel_axis);
}

/// The original adds only the channels that both have, and from a larger image every nth pixel.
TENON_SETUP Operand add_shortcut(Builder& b, const Operand& x, Operand other) {
  const Index step = other.shape()[column_axis] / x.shape()[column_axis];
  if (step < 1 || other.shape()[row_axis] / x.shape()[row_axis] != step)
    fail("cannot add ", other.shape(), " to ", x.shape(),
         ": it must be as large, or larger by the same factor both ways");
  for (const int axis : {row_axis, column_axis}) other = lower::slice(other, axis, 0, x.shape()[axis] * step, step);
  const Index lacking = x.shape()[channel_axis] - other.shape()[channel_axis];
  other = lower::pad(b, other, {0, 0, 0, 0}, {0, lacking, 0, 0}, Border::constant, b.scalar(x.type(), 0));
  return lower::binary(b, Binary::add, x, other);
}

TENON_SETUP Operand shortcut(const LayerUse& use) {
  Operand sum = scaled(use.b, use.input(), use.real("alpha", 1));
  for (std::size_t i = 1; i < use.inputs.size(); ++i)
    sum = add_shortcut(use.b, sum, scaled(use.b, use.input(i), use.real("beta", 1)));
  return activated(use, sum);
}

/// [scale_channels] and [sam]
TENON_SETUP Operand gate(const LayerUse& use) {
  return activated(use, lower::binary(use.b, Binary::multiply, use.input(1), use.input()));
}

/// YOLOv2's, which takes its input's memory for an image with fewer channels and more pixels, and shuffles that.
TENON_SETUP Operand reorg(const LayerUse& use) {
  const auto [k, n, c, h, w] = lower::BlockedImage(use.input(), use.integer("stride"));
  const Operand taken_for = lower::reshape(use.b, use.input(), {n, c / (k * k), h * k, w * k});
  return lower::reshape(use.b, lower::space_to_depth(use.b, taken_for, k), {n, c * k * k, h / k, w / k});
}

TENON_SETUP Operand reorg3d(const LayerUse& use) {
  if (use.flag("reverse")) return lower::depth_to_space(use.b, use.input(), use.integer("stride"));
  return lower::space_to_depth(use.b, use.input(), use.integer("stride"));
}

TENON_SETUP Operand crop(const LayerUse& use) {
  const Size2 size = size_of(use.layer, "size");
  Operand x = use.input();
  const Index top = (x.shape()[row_axis] - size.height) / 2, left = (x.shape()[column_axis] - size.width) / 2;
  x = lower::slice(lower::slice(x, row_axis, top, top + size.height), column_axis, left, left + size.width);
  return use.flag("noadjust") ? x : scaled(use.b, x, 2, -1);
}

TENON_SETUP Operand softmax(const LayerUse& use) {
  const Operand groups = lower::reshape(use.b, use.input(), {use.integer("groups"), -1});
  const Operand tempered = scaled(use.b, groups, 1 / use.real("temperature", 1));
  return lower::reshape(use.b, lower::softmax(use.b, tempered, 1, /*logarithm=*/false), use.input().shape());
}

/// With no activation it passes its input on, as do the layers that act only in training, and the heads.
TENON_SETUP Operand activation(const LayerUse& use) { return activated(use, use.input()); }

}  // namespace tenon::detail::darknet
