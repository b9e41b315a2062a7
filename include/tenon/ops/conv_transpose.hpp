// Transposed convolution: each input pixel spreads over a window of the output.
#pragma once

#include <numeric>
#include <optional>

#include "tenon/ops/conv.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon {

/// Here padding is taken off the output, and SAME padding makes the output `stride` times the input.
struct ConvTransposeOptions : ConvOptions {
  Size2 output_padding = 0;  ///< more rows and columns at the end, which are computed like the rest
};

namespace detail {

/// The inputs are ConvOp's, with no residual. The window slides over the output.
struct ConvTransposeOp {
  Window window;
  UnaryFunction activation;
};

/// A `wanted` output size takes the place of the amounts of padding.
TENON_LAZY Call<ConvTransposeOp> describe_conv_transpose(const ConvTransposeOptions& options, const TensorDesc& x,
                                                         const TensorDesc& w, const TensorDesc& bias,
                                                         std::optional<Size2> wanted = std::nullopt) {
  const TensorDesc image = as_nchw("a transposed convolution", x, options.layout);
  const TensorDesc weights =
      permuted(grouped(w, options.groups, "[inputs, outputs / groups, height, width]"), {0, 2, 1, 3, 4});
  const Index channels = check_channels(image, weights, bias);
  Window window({w.shape[2], w.shape[3]}, options.stride, options.dilation, options.padding);
  const Size2 extent(image.shape[row_axis], image.shape[column_axis]);
  expect_at_least(1, "image size", extent);
  expect_at_least(0, "output padding", options.output_padding);
  if (wanted) expect_at_least(1, "output size", *wanted);

  const auto fit = [&](WindowAxis& axis, Index Size2::*side) {
    const Index unpadded = (extent.*side - 1) * axis.stride + axis.span() + options.output_padding.*side;
    if (wanted || options.padding.mode != Padding::Mode::given) {
      const Index total = unpadded - (wanted ? (*wanted).*side : extent.*side * axis.stride);
      axis.split_padding(std::max<Index>(total, 0), options.padding.mode);
      axis.after = total - axis.before;  // an output beyond the windows' reach grows at the end
    }
    if (axis.before + axis.after >= unpadded)
      fail("padding of ", axis.before, " and ", axis.after, " leaves nothing of an output of ", unpadded, " pixels");
    return unpadded - axis.before - axis.after;
  };
  const Size2 size(fit(window.rows, &Size2::height), fit(window.columns, &Size2::width));
  return {{window, function_of(options.activation)},
          {image, weights, bias},
          image_result(image, channels, size, options.layout)};
}

/// Outputs that lie a whole number of strides apart use the same taps. Each such phase is an ordinary
/// convolution with those taps reversed, so no multiplication is spent on inserted zeros.
/// This is one phase along one axis: outputs `phase`, `phase + stride`, and so on.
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

/// Splits the work into phases. `convolve(op, weights, pixels)` gets each that has taps, and
/// `fill(op, bias, pixels)` each that only the bias reaches. Its bias has the shape of the pixels.
template <class Convolve, class Fill>
void for_each_phase(const ConvTransposeOp& op, const TensorDesc& image, const TensorDesc& weights,
                    const TensorDesc& bias, const TensorDesc& output, const Convolve& convolve, const Fill& fill) {
  const WindowAxis &rows = op.window.rows, &columns = op.window.columns;
  for (Index y = 0; y < std::min(rows.stride, output.shape[row_axis]); ++y) {
    for (Index x = 0; x < std::min(columns.stride, output.shape[column_axis]); ++x) {
      const TransposedPhase down(rows, y, image.shape[row_axis], output.shape[row_axis]);
      const TransposedPhase across(columns, x, image.shape[column_axis], output.shape[column_axis]);
      const TensorDesc pixels = narrowed(narrowed(output, row_axis, y, down.outputs, rows.stride), column_axis, x,
                                         across.outputs, columns.stride);
      if (!down.has_taps() || !across.has_taps()) {
        fill(ElementwiseOp{Binary::none, op.activation}, broadcast_to(with_axis(with_axis(bias, 1), 1), pixels.shape),
             pixels);
        continue;
      }
      ConvOp phase{{}, op.activation};
      phase.window.rows = down.window;
      phase.window.columns = across.window;
      const TensorDesc taps = narrowed(weights, tap_row_axis, down.last_tap, down.window.size, -down.tap_step);
      convolve(phase, narrowed(taps, tap_column_axis, across.last_tap, across.window.size, -across.tap_step), pixels);
    }
  }
}

TENON_LAZY Index macs(const ConvTransposeOp& op, const Signature& signature) {
  const Index outputs_per_group = signature.inputs[ConvOp::weights].shape[output_axis];
  return signature.inputs[ConvOp::image].elements() * outputs_per_group * op.window.taps();
}

TENON_LAZY void reference(const ConvTransposeOp& op, const WideTensors<double>& tensors) {
  const auto &image = tensors.inputs[ConvOp::image], &weights = tensors.inputs[ConvOp::weights];
  const auto& bias = tensors.inputs[ConvOp::bias];
  const auto& output = tensors.output;
  const Index outputs = weights.shape()[output_axis], inputs = weights.shape()[input_axis];
  const bool has_bias = bias.size() > 0;
  for_each_element(output.shape(),
                   [&](Index n, Index c, Index y, Index x) { output(n, c, y, x) = has_bias ? bias(c) : 0; });
  for_each_element(image.shape(), [&](Index n, Index c, Index in_y, Index in_x) {
    const Index group = c / inputs, input = c % inputs;
    for_each_tap(op.window, in_y, in_x, output.shape(), [&](Index tap_y, Index tap_x, Index y, Index x) {
      for (Index o = 0; o < outputs; ++o)
        output(n, group * outputs + o, y, x) += image(n, c, in_y, in_x) * weights(group, o, input, tap_y, tap_x);
    });
  });
  std::transform(output.data(), output.data() + output.size(), output.data(), op.activation);
}

}  // namespace detail
}  // namespace tenon
