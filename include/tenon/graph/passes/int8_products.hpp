// The int8 rewrite of convolutions and matrix products: integer sums, with a requantising epilogue.
#pragma once

#include "tenon/graph/passes/gemm_as_conv.hpp"
#include "tenon/graph/passes/quantized_view.hpp"

namespace tenon::detail {

/// Whether each output channel has one scale that a kernel can use, in the order in which they are listed.
TENON_SETUP bool scales_follow_outputs(const Builder::Dequantized& origin, const TensorDesc& weights) {
  for (const Quantization& one : origin.each)
    if (!is_usable(origin.quantized.type(), one)) return false;
  if (origin.each.size() == 1) return true;
  const Index outputs = weights.shape[output_axis], groups = weights.shape[group_axis];
  return to_index(origin.each.size()) == groups * outputs && weights.offset == 0 &&
         weights.strides[outputs > 1 ? output_axis : group_axis] == origin.run;
}

/// A bias in the units of the sums. Absent if adding it to a sum of `largest_sum` could overflow 32 bits.
TENON_SETUP std::optional<std::vector<std::int32_t>> quantize_bias(const std::vector<double>& bias, float input_scale,
                                                                   const std::vector<Quantization>& weights,
                                                                   double largest_sum) {
  const double room = INT32_MAX - largest_sum;
  if (room < 0) return std::nullopt;
  std::vector<std::int32_t> quantized;
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    const double steps = bias[channel] / input_scale / weights[channel % weights.size()].scale;
    if (is_nan(steps) || std::abs(steps) >= room) return std::nullopt;
    quantized.push_back(narrow<std::int32_t>(steps, Fraction::round));
  }
  return quantized;
}

/// `conv` is the view's step as a convolution, and `image` what its image was dequantised from.
TENON_SETUP Int8Steps int8_product(Builder& builder, const QuantizedView& view, const Step& conv,
                                   const QuantizedTensor& image) {
  const ConvOp& op = *conv.op.as<ConvOp>();
  const Operand &weights = conv.inputs[ConvOp::weights], &bias = conv.inputs[ConvOp::bias];
  const Operand &residual = conv.inputs[ConvOp::residual], &result = conv.output();
  const Builder::Dequantized* origin = builder.dequantized_from(weights);
  if (!image || !origin || !scales_follow_outputs(*origin, weights.desc) || (bias && !builder.is_constant(bias)))
    return {};
  if (!builder.is_for_host() && !builder.is_constant(weights)) return {};  // a GPU's tiles need them packed

  // The epilogue can requantise only if nothing but a clamp comes between. Otherwise it gives floats.
  const QuantizedTensor y = view.output();
  const bool requantizes = y && !residual && op.activation.only_clamps() && y.ties == Ties::to_even;
  const bool is_depthwise = weights.shape()[group_axis] > 1 && weights.shape()[input_axis] == 1;
  if (is_depthwise && !requantizes) return {};  // its integer kernel has no other epilogue

  const Operand quantized_weights = lower::carried_to(origin->quantized, weights);
  const Index channels = result.shape()[channel_axis];
  const QuantizedConvOp int8_op(op.window, {image.quantization, origin->each, y.quantization}, channels,
                                requantizes ? y.tensor.type() : DataType::float32, op.activation);
  const auto int32_bias = quantize_bias(builder.values_of<double>(bias), image.quantization.scale, origin->each,
                                        int8_op.largest_sum(quantized_weights.desc));
  if (!int32_bias) return {};
  const PerInput<Operand> inputs{image.tensor, quantized_weights,
                                 bias ? builder.constant({channels}, int32_bias->data()) : Operand()};

  if (requantizes) return {view.fused(int8_op, inputs, lower::carried_to(view.quantizer->output(), result))};
  if (!residual && op.activation.is_identity()) return {Step{int8_op, inputs, {result}, view.step.layers}};
  const Operand sums = builder.variable(channels_last(DataType::float32, result.shape()));
  const ElementwiseOp rest{residual ? Binary::add : Binary::none, op.activation};
  return {Step{int8_op, inputs, {sums}, view.step.layers}, Step{rest, {sums, residual}, {result}, view.step.layers}};
}

TENON_SETUP Int8Steps int8_gemm(Builder& builder, const QuantizedView& view) {
  const std::optional<Step> conv = as_convolution(builder.program(), view.step);
  QuantizedTensor a = view.input(GemmOp::a);
  if (!conv || !a || !as_one_matrix(a.tensor)) return {};
  a.tensor.desc = as_pixels(*as_one_matrix(a.tensor));
  return int8_product(builder, view, *conv, a);
}

}  // namespace tenon::detail
