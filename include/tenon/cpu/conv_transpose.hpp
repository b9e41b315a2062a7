// Transposed convolution on the CPU.
//
// Outputs that lie a whole number of strides apart use the same taps. Each such phase is an ordinary
// convolution with those taps reversed, so no multiplication is spent on inserted zeros.
#pragma once

#include <numeric>

#include "tenon/cpu/conv.hpp"
#include "tenon/ops/conv_transpose.hpp"

namespace tenon::detail {

/// One phase along one axis: outputs `phase`, `phase + stride`, and so on.
struct TransposedPhase {
  TransposedPhase(const WindowAxis& axis, Index phase, Index input_extent, Index output_extent)
      : outputs(ceil_div(output_extent - phase, axis.stride)),
        tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)) {
    // Tap t carries input i to output i * stride + t * dilation - before.
    const auto reach = [&](Index tap) { return phase + axis.before - tap * axis.dilation; };
    for (last_tap = axis.size - 1; last_tap >= 0 && reach(last_tap) % axis.stride != 0;) --last_tap;
    if (last_tap < 0) return;
    window = {last_tap / tap_step + 1, 1, tap_step * axis.dilation / axis.stride, -reach(last_tap) / axis.stride};
    window.after = outputs - 1 + window.span() - window.before - input_extent;
  }

  bool has_taps() const { return last_tap >= 0; }

  Index outputs, tap_step, last_tap = -1;
  WindowAxis window;  ///< its padding may be negative
};

inline KernelPtr prepare_cpu(const Cpu& cpu, const ConvTransposeOp& op, const Signature& signature) {
  const TensorDesc &image = signature.inputs[ConvOp::image], &output = signature.output;
  if (!is_present(image)) return prepare_reference(op, signature);
  if (image.type != DataType::float32) return prepare_other_type(cpu, op, signature);

  auto pipeline = std::make_unique<Pipeline>(cpu, signature);
  auto inputs = pipeline->inputs();
  if (!is_contiguous_along(image, channel_axis))
    inputs[ConvOp::image] = pipeline->copy_of(inputs[ConvOp::image], channels_last(image.type, image.shape));
  const bool direct = is_contiguous_along(output, channel_axis);
  const auto result = direct ? pipeline->output() : pipeline->temporary(channels_last(output.type, output.shape));

  const WindowAxis &rows = op.window.rows, &columns = op.window.columns;
  for (Index y = 0; y < std::min(rows.stride, output.shape[row_axis]); ++y) {
    for (Index x = 0; x < std::min(columns.stride, output.shape[column_axis]); ++x) {
      const TransposedPhase down(rows, y, image.shape[row_axis], output.shape[row_axis]);
      const TransposedPhase across(columns, x, image.shape[column_axis], output.shape[column_axis]);
      const auto pixels = result.viewed_as(narrowed(narrowed(result.desc, row_axis, y, down.outputs, rows.stride),
                                                    column_axis, x, across.outputs, columns.stride));
      if (!down.has_taps() || !across.has_taps()) {  // only the bias reaches these
        auto bias = is_present(inputs[ConvOp::bias].desc) ? inputs[ConvOp::bias] : Pipeline::zeros(image.type, {1});
        bias.desc = broadcast_to(with_axis(with_axis(bias.desc, 1), 1), pixels.desc.shape);
        pipeline->add(ElementwiseOp{Binary::none, op.activation}, {bias}, pixels);
        continue;
      }
      ConvOp phase{{}, op.activation};
      phase.window.rows = down.window;
      phase.window.columns = across.window;
      TensorDesc& taps = inputs[ConvOp::weights].desc;
      taps = narrowed(signature.inputs[ConvOp::weights], tap_row_axis, down.last_tap, down.window.size, -down.tap_step);
      taps = narrowed(taps, tap_column_axis, across.last_tap, across.window.size, -across.tap_step);
      pipeline->add(phase, inputs, pixels);
    }
  }
  if (!direct) pipeline->add(CopyOp{}, {result}, pipeline->output());
  return pipeline;
}

}  // namespace tenon::detail
