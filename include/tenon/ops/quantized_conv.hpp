// Convolutions and matrix products of 8-bit quantised values.
#pragma once

#include <optional>
#include <vector>

#include "tenon/ops/conv.hpp"
#include "tenon/ops/quantized_layers.hpp"

namespace tenon {

/// What the quantised values of a convolution or a matrix product stand for.
struct ProductQuantization {
  Quantization input = {};  ///< of the image, or the left matrix
  /// One for all the weights, or one for each output channel.
  std::vector<Quantization> weights = {{}};
  /// Not used for a result of float or int32.
  Quantization output = {};
};

namespace detail {

/// For each output: sum = bias + the sum of (image - image_zero) * (weights - weight_zeros[channel]), in int32.
/// The result is that sum itself, or as a float times multipliers[channel], or the quantised value for that.
///
/// The inputs are those of ConvOp. Padding stands for a real 0.
struct QuantizedConvOp {
  Window window;
  int image_zero = 0;
  std::vector<int> weight_zeros = {};
  std::vector<float> multipliers = {};
  DataType result = DataType::int32;
  QuantizedRange range = {};
  /// Of the quantised result and the residual, which is there only with this.
  std::optional<QuantizedBinaryOp> addition = {};

  TENON_LAZY QuantizedConvOp(const Window& sliding, const ProductQuantization& quantization, Index channels,
                             DataType type, const UnaryFunction& clamp)
      : window(sliding), image_zero(quantization.input.zero_point), result(type) {
    if (is_quantized_type(type)) range = {type, quantization.output, clamp};
    for (std::size_t channel = 0; channel < to_size(channels); ++channel) {
      const Quantization& weights = quantization.weights[channel % quantization.weights.size()];
      weight_zeros.push_back(weights.zero_point);
      multipliers.push_back(ratio_of(ratio_of(double{quantization.input.scale} * weights.scale, 1),
                                     is_quantized_type(type) ? quantization.output.scale : 1));
    }
  }

  /// The most that the products for one output can add up to.
  TENON_LAZY double largest_sum(const TensorDesc& weights) const {
    int widest = 0;
    for (const int zero : weight_zeros)
      widest = std::max({widest, zero - quantized_min(weights.type), quantized_min(weights.type) + 255 - zero});
    return 255.0 * widest * static_cast<double>(weights.shape[input_axis] * window.taps());
  }
};

TENON_LAZY Call<QuantizedConvOp> describe_quantized_conv(const ConvOptions& options,
                                                         const ProductQuantization& quantization, DataType type,
                                                         const TensorDesc& x, const TensorDesc& w,
                                                         const TensorDesc& bias) {
  check_quantization("the input", x.type, quantization.input);
  for (const Quantization& one : quantization.weights) check_quantization("the weights", w.type, one);
  if (is_quantized_type(type)) check_quantization("the result", type, quantization.output);
  if (is_present(bias) && bias.type != DataType::int32)
    fail("the bias must be int32, in units of the input's scale times the weights', not ", bias.type);
  const UnaryFunction& activation = function_of(options.activation);
  if (is_quantized_type(type) ? !activation.only_clamps() : !activation.is_identity())
    fail("a quantised ", type, " result cannot have the activation ", name_of(activation.kind),
         ": apply it afterwards");

  const auto real = [](TensorDesc desc) { return desc.type = DataType::float32, desc; };
  Call<ConvOp> call = describe_conv(options, real(x), real(w), real(bias));
  const Index channels = w.shape[0];
  if (quantization.weights.size() != 1 && to_index(quantization.weights.size()) != channels)
    fail("the weights need one quantisation, or one for each of their ", channels, " outputs, not ",
         quantization.weights.size());
  call.inputs[0].type = x.type;
  call.inputs[1].type = w.type;
  call.inputs[2].type = bias.type;
  call.result.type = type;
  QuantizedConvOp op(call.op.window, quantization, channels, type, activation);
  if (op.largest_sum(call.inputs[ConvOp::weights]) > INT32_MAX)
    fail("with weights of ", w.shape, ", a sum could overflow 32 bits: split their inputs, and add the parts");
  return {std::move(op), call.inputs, call.result};
}

TENON_LAZY Call<QuantizedConvOp> describe_quantized_matmul(const ProductQuantization& quantization, DataType type,
                                                           const TensorDesc& a, const TensorDesc& b,
                                                           const TensorDesc& bias) {
  if (a.rank() != 2 || b.rank() != 2 || a.shape[1] != b.shape[0])
    fail("cannot multiply ", a.shape, " by ", b.shape, ": quantised values must be matrices of [M, K] and [K, N]");
  ConvOptions options;
  options.padding = Padding::same();  // which also lets there be no rows
  Call<QuantizedConvOp> call =
      describe_quantized_conv(options, quantization, type, as_pixels(a), as_pixel_weights(b), bias);
  call.result = {type, {a.shape[0], b.shape[1]}, {Result::new_axis, 1, Result::new_axis, 0}};
  return call;
}

TENON_LAZY bool works_in_place(const QuantizedConvOp&, std::size_t input) { return input == ConvOp::residual; }

TENON_LAZY Index macs(const QuantizedConvOp& op, const Signature& signature) {
  return macs(ConvOp{op.window, {}}, signature);
}

TENON_LAZY void reference(const QuantizedConvOp& op, const WideTensors<double>& tensors) {
  const auto &image = tensors.inputs[ConvOp::image], &weights = tensors.inputs[ConvOp::weights];
  const auto& bias = tensors.inputs[ConvOp::bias];
  const Index outputs = weights.shape()[output_axis], inputs = weights.shape()[input_axis];
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index out_y, Index out_x) {
    const Index group = c / outputs, output = c % outputs;
    double exact = bias.size() > 0 ? bias(c) : 0;
    for_each_tap(op.window, out_y, out_x, image.shape(), [&](Index tap_y, Index tap_x, Index y, Index x) {
      for (Index i = 0; i < inputs; ++i)
        exact += (image(n, group * inputs + i, y, x) - op.image_zero) *
                 (weights(group, output, i, tap_y, tap_x) - op.weight_zeros[to_size(c)]);
    });
    const auto sum = static_cast<std::int32_t>(static_cast<std::int64_t>(exact));  // a huge bias wraps
    const float multiplier = op.multipliers[to_size(c)];
    tensors.output(n, c, out_y, out_x) = is_quantized_type(op.result)   ? op.range.requantize(sum, multiplier)
                                         : op.result == DataType::int32 ? sum
                                                                        : double{static_cast<float>(sum) * multiplier};
    if (op.addition)
      tensors.output(n, c, out_y, out_x) =
          (*op.addition)(tensors.output(n, c, out_y, out_x), tensors.inputs[ConvOp::residual](n, c, out_y, out_x));
  });
}

}  // namespace detail
}  // namespace tenon
