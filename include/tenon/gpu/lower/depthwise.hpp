// Depthwise convolution on the GPU.
#pragma once

#include "tenon/gpu/lower/convolution.hpp"

namespace tenon::detail::gpu {

inline constexpr std::int32_t depthwise_widths[] = {4, 2, 1};

TENON_SETUP std::string depthwise_name(Index pixels) { return text("depthwise by ", pixels); }

/// With several outputs for each channel, it is a plain one of repeated channels.
TENON_SETUP Operand repeated_channels(Task& task, const Convolution& conv) {
  const Shape shape = spliced(conv.image.desc.shape, channel_axis, 1, {conv.output.desc.shape[channel_axis]});
  const TensorDesc source = with_axis(conv.image.desc, channel_axis + 1, conv.outputs());
  const Operand repeated = task.temporary(channels_last(DataType::float32, shape));
  launch_copy(task, conv.image.viewed_as(source), repeated.viewed_as(*reshaped(repeated.desc, source.shape)));
  return repeated;
}

TENON_SETUP void launch_depthwise(Task& task, const Convolution& conv) {
  const Shape& shape = conv.output.desc.shape;
  const Index channels = shape[channel_axis], quads = ceil_div(channels, 4);
  const Operand image = image_in_quads(task, conv.outputs() == 1 ? conv.image : repeated_channels(task, conv));

  Operand taps = conv.weights.viewed_as(without_axis(
      permuted(conv.weights.desc, {input_axis, tap_row_axis, tap_column_axis, group_axis, output_axis}), 0));
  const Shape by_tap{conv.op.window.rows.size, conv.op.window.columns.size, channels};
  if (!reshaped(taps.desc, by_tap)) taps = staged(task, taps, dense(DataType::float32, taps.desc.shape));
  const PackedWeights packed(
      task, conv,
      {taps.viewed_as(*reshaped(taps.desc, by_tap)), dense(DataType::float32, spliced(by_tap, 2, 1, {4 * quads}))}, 1);

  const bool fuses_epilogue = conv.ends_in_quads();
  const Epilogue epilogue{in_groups(conv.output, 1), in_groups(conv.residual, 1), {}, 1, 1, conv.op.activation};
  const Operand result = fuses_epilogue ? conv.output : task.temporary(in_quads(shape)),
                residual = fuses_epilogue ? conv.residual : Operand();
  const UnaryFunction activation = fuses_epilogue ? conv.op.activation : UnaryFunction();
  const DepthwiseParameters p{place_of(image.desc),
                              place_of(result.desc),
                              place_of(residual.desc),
                              sliding(conv.op.window),
                              settings_of(activation),
                              word(shape[batch_axis]),
                              word(quads),
                              bool(residual),
                              packed.bias ? word(packed.bias.desc.offset) : -1};

  const WindowAxis& across = conv.op.window.columns;
  const bool is_common =
      across.dilation == 1 && across.stride <= 2 && (across.size == 3 || across.size == 5 || across.size == 7);
  const auto threads_for = [&](Index pixels) {
    return shape[batch_axis] * shape[row_axis] * ceil_div(shape[column_axis], pixels) * quads;
  };
  std::vector<Variant> variants;
  for (const std::int32_t pixels : depthwise_widths) {
    variants.push_back({depthwise_name(pixels), [&, pixels](Task& trial) {
                          const Constants constants{activation_constant(activation), pixels,
                                                    is_common ? word(across.size) : 0,
                                                    is_common ? word(across.stride) : 1};
                          trial.launch(Source::depthwise, constants, p, {image, packed.weights, residual, result},
                                       threads_for(pixels), 4 * conv.macs());
                          trial.note(depthwise_name(pixels));
                          return true;
                        }});
  }
  // A small layer needs the threads more than the reuse.
  if (task.gpu().hardware.kind == Kind::discrete && threads_for(4) < 16384)
    std::reverse(variants.begin(), variants.end());
  Tuner<>(task, conv.name("depthwise"), variants).choose(4 * conv.macs());
  if (!fuses_epilogue) launch_epilogue(task, epilogue, result, 1);
}

}  // namespace tenon::detail::gpu
