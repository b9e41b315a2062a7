// Convolution on the GPU: picks the kernel.
#pragma once

#include "tenon/gpu/lower/depthwise.hpp"
#include "tenon/gpu/lower/winograd.hpp"

namespace tenon::detail::gpu {

/// Each group is one batch of the product.
TENON_SETUP void launch_implicit_gemm(Task& task, const Convolution& conv) {
  const Index groups = conv.groups(), inputs = round_up(conv.inputs(), 4), outputs = round_up(conv.outputs(), 4);
  Operand image = in_groups(conv.image, groups);
  if (!lies_in_quads(image.desc, 1 + channel_axis))
    image = staged(
        task, image,
        dense(stored_type(task, image), spliced(image.desc.shape, 1 + channel_axis, 1, {inputs}), {1, 3, 4, 0, 2}));
  const Window& window = conv.op.window;
  const TensorDesc place = dense(DataType::float32, {groups, window.rows.size, window.columns.size, inputs, outputs});
  const PackedWeights packed = pack_weights(task, {conv.weights_by_tap(), place}, conv.bias, groups, image);
  launch_product(task, {image,
                        window,
                        packed.weights.viewed_as(dense(DataType::float32, {groups, window.taps() * inputs, outputs})),
                        {in_groups(conv.output, groups), in_groups(conv.residual, groups), packed.bias, 1, 1,
                         conv.op.activation, packed.scales}});
}

TENON_SETUP void launch_convolution(Task& task, const Convolution& conv) {
  if (conv.groups() > 1 && conv.inputs() == 1 && conv.outputs() < 4 && conv.op.window.taps() <= longest_loop)
    return launch_depthwise(task, conv);
  const bool forces_other =
      !task.forced().empty() && task.forced() != fixed_sizes_variant && task.forced().rfind("Winograd", 0) != 0;
  if (forces_other || !suits_winograd(task, conv)) return launch_implicit_gemm(task, conv);

  // In multiply-adds for each pair of channels. The transforms and the larger weights cost memory traffic.
  const Shape& shape = conv.output.desc.shape;
  const Hardware& hardware = task.hardware();
  const Index traffic = hardware.kind == Kind::software ? 16 : 64;
  // Winograd's products stay in float, since its transforms magnify rounding errors.
  const Index gain_of_halves = !task.holds_halves(conv.image) ? 1
                               : hardware.extras.matrices     ? 6
                               : multiplies_halves(hardware)  ? 2
                                                              : 1;
  const Variant direct{"implicit GEMM", [&](Task& trial) { launch_implicit_gemm(trial, conv); }};
  std::vector<std::pair<Index, Variant>> ways{
      {9 * (conv.output.desc.elements() / conv.outputs() + traffic / 4) / gain_of_halves, direct}};
  for (const Index side : {2, 4}) {
    const Index tiles = shape[batch_axis] * ceil_div(shape[row_axis], side) * ceil_div(shape[column_axis], side);
    const Index transforms = tiles * traffic * (conv.inputs() + conv.outputs()) / (conv.inputs() * conv.outputs());
    ways.push_back({(side + 2) * (side + 2) * (round_up(tiles, 8) + transforms + traffic / 4),
                    {winograd_name(side), [&conv, side](Task& trial) { launch_winograd(trial, conv, side); }}});
  }
  std::sort(ways.begin(), ways.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Tuner<>(task, conv.name("convolution"), {ways[0].second, ways[1].second, ways[2].second}).choose(conv.macs());
}

TENON_SETUP void lower(Task& task, const ConvOp& op) {
  launch_convolution(task, {op, uploaded(task, task.input(ConvOp::image)), task.input(ConvOp::weights),
                            task.input(ConvOp::bias), uploaded(task, task.input(ConvOp::residual)), task.output()});
}

TENON_SETUP void lower(Task& task, const ConvTransposeOp& op) {
  Operand image = uploaded(task, task.input(ConvOp::image));
  if (!is_contiguous_along(image.desc, channel_axis))
    image = staged(task, image, channels_last(DataType::float32, image.desc.shape));
  const Operand weights = task.input(ConvOp::weights), bias = task.input(ConvOp::bias), output = task.output();
  const float zero = 0;
  const Operand filling = bias ? bias : task.adopt(task.upload(&zero, sizeof zero), dense(DataType::float32, {1}));
  for_each_phase(
      op, image.desc, weights.desc, filling.desc, output.desc,
      [&](const ConvOp& phase, const TensorDesc& taps, const TensorDesc& pixels) {
        launch_convolution(task, {phase, image, weights.viewed_as(taps), bias, {}, output.viewed_as(pixels)});
      },
      [&](const ElementwiseOp& fill, const TensorDesc& values, const TensorDesc& pixels) {
        launch_elementwise(task, fill, filling.viewed_as(values), {}, output.viewed_as(pixels));
      });
}

}  // namespace tenon::detail::gpu
