// Depthwise convolution on the GPU.
#pragma once

#include "tenon/gpu/lower/convolution.hpp"

namespace tenon::detail::gpu {

struct DepthwiseForm {
  Index pixels;  ///< for each thread
  bool reads_images = false;

  TENON_SETUP std::string name() const { return text("depthwise by ", pixels, reads_images ? " through images" : ""); }
};

/// From the likeliest winner on.
TENON_SETUP std::vector<DepthwiseForm> depthwise_forms(const Hardware& hardware) {
  std::vector<DepthwiseForm> forms{{4}, {2}, {1}};
  if (hardware.family == Family::videocore || hardware.family == Family::mali)
    forms = {{2}, {1}, {4}};  // for their registers
  if (hardware.extras.max_image_quads > 0 && !hardware.is_desktop())
    forms.insert(hardware.family == Family::adreno ? forms.begin() : forms.end(), {{4, true}, {2, true}});
  return forms;
}

TENON_SETUP DepthwiseSizes depthwise_sizes(const Window& window, const Bindings& places, const Operand& bias) {
  const Shape& shape = places[3].shape();
  return {place_of(places[0].desc), place_of(places[3].desc),      place_of(places[2].desc), sliding(window),
          word(shape[batch_axis]),  word(shape[channel_axis] / 4), bool(places[2]),          offset_or_none(bias)};
}

/// For reals or for quantised values. `own_constant` is the kernel's first.
TENON_SETUP void launch_depthwise_loops(Task& task, const Convolution& conv, Source source, std::int32_t own_constant,
                                        const DepthwiseSizes& sizes, const Parameters& parameters,
                                        const Bindings& places) {
  const WindowAxis& across = conv.op.window.columns;
  const bool is_common =
      across.dilation == 1 && across.stride <= 2 && (across.size == 3 || across.size == 5 || across.size == 7);
  const auto threads_for = [&](Index pixels) {
    return Index{sizes.images} * sizes.result.height * ceil_div(sizes.result.width, pixels) * sizes.quads;
  };
  const std::string kind = source == Source::int8_depthwise ? "int8 " : "";
  std::vector<Variant> variants;
  for (const DepthwiseForm& form : depthwise_forms(task.hardware())) {
    if (form.reads_images &&
        (!kind.empty() || !task.can_read_as_image(places[0]) || !task.can_read_as_image(places[1])))
      continue;
    const Constants constants{own_constant, word(form.pixels), is_common ? word(across.size) : 0,
                              is_common ? word(across.stride) : 1};
    const Specialization kernel = Specialization{source, constants, 0, form.reads_images}.with_sizes(sizes);
    variants.push_back({form.name(), [&, form, kernel](Task& trial) {
                          trial.launch(trial.shader(kernel, places), parameters, places, threads_for(form.pixels),
                                       4 * conv.macs());
                          trial.note(kind + form.name());
                        }});
  }
  // A small layer needs the threads more than the reuse.
  if (task.hardware().kind == Kind::discrete && threads_for(4) < 16384) std::reverse(variants.begin(), variants.end());
  Tuner<>(task, kind + conv.name("depthwise"), variants).choose(4 * conv.macs());
}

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
  const TensorDesc place = dense(DataType::float32, spliced(by_tap, 2, 1, {4 * quads}));
  const PackedWeights packed = pack_weights(task, {taps.viewed_as(*reshaped(taps.desc, by_tap)), place}, conv.bias, 1);

  const bool fuses_epilogue = conv.ends_in_quads();
  const Epilogue epilogue{in_groups(conv.output, 1), in_groups(conv.residual, 1), {}, 1, 1, conv.op.activation};
  const Operand result = fuses_epilogue ? conv.output : task.temporary(in_quads(shape)),
                residual = fuses_epilogue ? conv.residual : Operand();
  const UnaryFunction activation = fuses_epilogue ? conv.op.activation : UnaryFunction();
  const Bindings places{image, packed.weights, residual, result};
  const DepthwiseParameters p{depthwise_sizes(conv.op.window, places, packed.bias), settings_of(activation)};
  launch_depthwise_loops(task, conv, Source::depthwise, activation_constant(activation), p.sizes, Parameters(p),
                         places);
  if (!fuses_epilogue) launch_epilogue(task, epilogue, result, 1);
}

}  // namespace tenon::detail::gpu
