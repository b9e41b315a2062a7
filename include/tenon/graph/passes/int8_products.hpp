// The int8 rewrite of convolutions and matrix products: integer sums, with a requantising epilogue.
#pragma once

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

/// A float step, seen as a convolution.
struct ProductOperands {
  ConvOp op;
  QuantizedTensor image;
  Operand weights, bias, residual, result;
};

TENON_SETUP Int8Steps int8_product(Builder& builder, const QuantizedView& view, const ProductOperands& product) {
  const auto& [op, image, weights, bias, residual, result] = product;
  const Builder::Dequantized* origin = builder.dequantized_from(weights);
  if (!image || !origin || !scales_follow_outputs(*origin, weights.desc) || (bias && !builder.is_constant(bias)))
    return {};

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

TENON_SETUP Int8Steps int8_conv(Builder& builder, const QuantizedView& view, const ConvOp& op) {
  const PerInput<Operand>& in = view.step.inputs;
  return int8_product(
      builder, view,
      {op, view.input(ConvOp::image), in[ConvOp::weights], in[ConvOp::bias], in[ConvOp::residual], view.step.output()});
}

/// With all its leading axes as rows, if strides can express that.
TENON_SETUP std::optional<TensorDesc> as_one_matrix(const Operand& x) {
  const Index columns = x.shape()[x.rank() - 1];
  return columns == 0 ? std::nullopt : reshaped(x.desc, {x.desc.elements() / columns, columns});
}

/// The matrix that all of a batch shares, if it does.
TENON_SETUP std::optional<TensorDesc> shared_matrix(TensorDesc batch) {
  for (; batch.rank() > 2; batch = without_axis(batch, 0))
    if (batch.shape[0] > 1 && batch.strides[0] != 0) return std::nullopt;
  return batch;
}

/// A product with one matrix of weights is a 1x1 convolution.
TENON_SETUP Int8Steps int8_gemm(Builder& builder, const QuantizedView& view, const GemmOp& op) {
  const Operand &b = view.step.inputs[GemmOp::b], &addend = view.step.inputs[GemmOp::addend], &c = view.step.output();
  QuantizedTensor a = view.input(GemmOp::a);
  if (!a || op.alpha != 1 || !as_one_matrix(a.tensor) || !as_one_matrix(c) || !shared_matrix(b.desc)) return {};
  if (addend && (op.beta != 1 || !as_one_matrix(addend))) return {};

  a.tensor.desc = as_pixels(*as_one_matrix(a.tensor));
  const Operand weights = b.viewed_as(grouped(as_pixel_weights(*shared_matrix(b.desc)), 1, ""));
  ProductOperands product{{{}, op.activation}, a, weights, {}, {}, c.viewed_as(as_pixels(*as_one_matrix(c)))};
  if (addend) {
    const TensorDesc rows = *as_one_matrix(addend);
    if (builder.is_constant(addend) && (rows.shape[0] == 1 || rows.strides[0] == 0)) {
      product.bias = addend.viewed_as(without_axis(rows, 0));
    } else {
      product.residual = addend.viewed_as(as_pixels(rows));
    }
  }
  return int8_product(builder, view, product);
}

}  // namespace tenon::detail
