// Convolution. As in every neural-network library, the kernel is not flipped.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

/// The settings of conv2d().
struct ConvOptions {
  Size2 stride = 1;              ///< from one window to the next
  Padding padding = {};          ///< of zeros
  Size2 dilation = 1;            ///< from one tap to the next
  Index groups = 1;              ///< the number of input channels makes it depthwise
  Activation activation = {};    ///< applied to each result
  Layout layout = Layout::nchw;  ///< of the input and output; the weights keep their order
};

namespace detail {

/// The axes of convolution weights, as an Op sees them.
enum WeightAxis : int { group_axis, output_axis, input_axis, tap_row_axis, tap_column_axis };

/// output = activation(image * weights + bias + residual). The bias, one value per output channel, and
/// the residual, of the output's shape, are optional.
struct ConvOp {
  Window window;
  UnaryFunction activation;

  enum Input : std::size_t { image, weights, bias, residual };
  /// The type of an image, residual or output that store_in_bf16() has narrowed.
  static constexpr DataType bf16_bits = DataType::uint16;
};

TENON_LAZY bool works_in_place(const ConvOp&, std::size_t input) { return input == ConvOp::residual; }

/// Splits the first axis of four-dimensional weights into groups.
TENON_LAZY TensorDesc grouped(const TensorDesc& weights, Index groups, const char* expected_axes) {
  if (weights.rank() != 4) fail("the weights must be ", expected_axes, ", not ", weights.shape);
  if (groups < 1 || weights.shape[0] % groups != 0)
    fail("the weights ", weights.shape, " cannot be split into ", groups, " groups: they must be ", expected_axes);
  TensorDesc result = with_axis(narrowed(weights, 0, 0, weights.shape[0] / groups), 0, groups);
  result.strides[0] = result.shape[1] * result.strides[1];
  return result;
}

/// The rows of a matrix as the pixels of an image.
TENON_LAZY TensorDesc as_pixels(const TensorDesc& matrix) { return with_axis(with_axis(transposed(matrix), 1), 0); }
/// [inputs, outputs] as the weights of a 1x1 convolution.
TENON_LAZY TensorDesc as_pixel_weights(const TensorDesc& matrix) {
  return with_axis(with_axis(transposed(matrix), 2), 3);
}

/// Checks the image and the bias against grouped weights, and returns the number of output channels.
TENON_LAZY Index check_channels(const TensorDesc& image, const TensorDesc& weights, const TensorDesc& bias) {
  expect_floating("a convolution", image);
  expect_same_type("a convolution", image, weights);
  const Index groups = weights.shape[group_axis], outputs = groups * weights.shape[output_axis];
  if (image.shape[channel_axis] != groups * weights.shape[input_axis])
    fail("the weights expect ", groups * weights.shape[input_axis], " input channels, but the image has ",
         image.shape[channel_axis], ": check the layout and the groups");
  if (is_present(bias)) {
    expect_same_type("a convolution", image, bias);
    if (bias.rank() != 1 || bias.shape[0] != outputs) fail("the bias must be ", Shape{outputs}, ", not ", bias.shape);
  }
  return outputs;
}

TENON_LAZY Call<ConvOp> describe_conv(const ConvOptions& options, const TensorDesc& x, const TensorDesc& w,
                                      const TensorDesc& bias) {
  const TensorDesc image = as_nchw("a convolution", x, options.layout);
  const TensorDesc weights = grouped(w, options.groups, "[outputs, inputs / groups, height, width]");
  const Index channels = check_channels(image, weights, bias);
  Window window({w.shape[2], w.shape[3]}, options.stride, options.dilation, options.padding);
  const Size2 size = window.fit(image, options.padding.mode);
  return {{window, function_of(options.activation)},
          {image, weights, bias},
          image_result(image, channels, size, options.layout)};
}

TENON_LAZY Index macs(const ConvOp& op, const Signature& signature) {
  return signature.output.elements() * signature.inputs[ConvOp::weights].shape[input_axis] * op.window.taps();
}

TENON_LAZY void reference(const ConvOp& op, const WideTensors<double>& tensors) {
  const auto &image = tensors.inputs[ConvOp::image], &weights = tensors.inputs[ConvOp::weights];
  const auto &bias = tensors.inputs[ConvOp::bias], &residual = tensors.inputs[ConvOp::residual];
  const Index outputs = weights.shape()[output_axis], inputs = weights.shape()[input_axis];
  const bool has_bias = bias.size() > 0, has_residual = residual.size() > 0;
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index out_y, Index out_x) {
    const Index group = c / outputs, output = c % outputs;
    double sum = has_bias ? bias(c) : 0;
    for_each_tap(op.window, out_y, out_x, image.shape(), [&](Index tap_y, Index tap_x, Index y, Index x) {
      for (Index i = 0; i < inputs; ++i)
        sum += image(n, group * inputs + i, y, x) * weights(group, output, i, tap_y, tap_x);
    });
    if (has_residual) sum += residual(n, c, out_y, out_x);
    tensors.output(n, c, out_y, out_x) = op.activation(sum);
  });
}

}  // namespace detail
}  // namespace tenon
