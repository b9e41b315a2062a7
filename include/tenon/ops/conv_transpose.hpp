// Transposed convolution: each input pixel spreads over a window of the output.
#pragma once

#include <optional>

#include "tenon/ops/conv.hpp"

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
inline Call<ConvTransposeOp> describe_conv_transpose(const ConvTransposeOptions& options, const TensorDesc& x,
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
  return {{window, options.activation.function()},
          {image, weights, bias},
          image_result(image, channels, size, options.layout)};
}

inline Index macs(const ConvTransposeOp& op, const Signature& signature) {
  const Index outputs_per_group = signature.inputs[ConvOp::weights].shape[output_axis];
  return signature.inputs[ConvOp::image].elements() * outputs_per_group * op.window.taps();
}

inline void reference(const ConvTransposeOp& op, const WideTensors<double>& tensors) {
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
