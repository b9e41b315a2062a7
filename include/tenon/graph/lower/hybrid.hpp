// Hybrid layers, as TFLite calls them: int8 weights beside float activations.
//
// Each image, or each row of a product, is quantised over its own range, and meets the weights in an integer kernel.
// With x = scale * (q - zero_point), the result is scale * (q . w - zero_point * the sum of w) + bias.
#pragma once

#include "tenon/graph/lower/integer_products.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail::lower {

/// The int8 values behind float weights, whose first axis is that of the outputs.
struct HybridWeights {
  Operand values;
  ProductQuantization quantization;
};

/// Absent unless they have a scale for each output, or one for all, and an integer kernel would pay.
TENON_SETUP std::optional<HybridWeights> hybrid_weights(const Builder& b, const Operand& floats) {
  constexpr Index min_inputs = 8;  // which leaves first and depthwise layers in float
  constexpr Index max_depth = INT32_MAX / (255 * 255);
  const Builder::Dequantized* const origin = b.dequantized_from(floats);
  if (!origin || !b.is_constant(floats) || !is_present(floats.desc) || floats.shape()[1] < min_inputs)
    return std::nullopt;
  const Index outputs = floats.shape()[0], depth = floats.desc.elements() / outputs;
  if (depth > max_depth || (origin->each.size() > 1 && origin->run != depth)) return std::nullopt;
  for (const Quantization& one : origin->each)
    if (!is_usable(origin->quantized.type(), one)) return std::nullopt;
  return HybridWeights{carried_to(origin->quantized, floats), {{}, origin->each}};
}

/// The sum of each output's real weights, negated.
TENON_SETUP Operand negated_sums(Builder& b, const HybridWeights& weights) {
  const std::vector<std::int16_t> values = b.values_of<std::int16_t>(weights.values);
  const Index outputs = weights.values.shape()[0], depth = to_index(values.size()) / outputs;
  std::vector<float> sums;
  for (Index output = 0; output < outputs; ++output) {
    const Quantization& one = weights.quantization.weights[to_size(output) % weights.quantization.weights.size()];
    const std::int16_t* const row = values.data() + output * depth;
    sums.push_back(one.scale * static_cast<float>(one.zero_point * depth - std::accumulate(row, row + depth, 0)));
  }
  return b.constant({outputs}, sums.data());
}

/// Of an NHWC image, by OIHW weights. The bias may be absent.
TENON_SETUP Operand hybrid_convolution(Builder& b, ConvOptions options, const Operand& x, const HybridWeights& weights,
                                       const Operand& bias) {
  const QuantizedRows rows = quantize_rows(b, flatten(b, x, 1));
  const auto for_each_image = [&](const Operand& list) { return reshape(b, list, {x.shape()[0], 1, 1, 1}); };
  const Operand zero_points = for_each_image(rows.zero_points);
  Operand image = reshape(b, rows.values, x.shape());
  const auto describe = [&] {
    return describe_quantized_conv(options, weights.quantization, DataType::float32, image.desc, weights.values.desc,
                                   {});
  };
  const Window window = describe().op.window;
  image = pad(b, image, {0, window.rows.before, window.columns.before, 0},
              {0, window.rows.after, window.columns.after, 0}, Border::constant, zero_points);
  options.padding = {};
  const Operand sums = convolution(b, describe(), {image, weights.values});
  const Operand offsets = binary(b, Binary::multiply, b.cast(zero_points, DataType::float32), negated_sums(b, weights));
  const Operand y = binary(b, Binary::multiply, binary(b, Binary::add, sums, offsets), for_each_image(rows.scales));
  return bias ? binary(b, Binary::add, y, bias) : y;
}

/// Of [rows, inputs] by [outputs, inputs]. Each row is an image of one pixel.
TENON_SETUP Operand hybrid_product(Builder& b, const Operand& x, HybridWeights weights, const Operand& bias) {
  weights.values.desc = with_axis(with_axis(weights.values.desc, 2), 3);
  ConvOptions options;
  options.layout = Layout::nhwc;
  return flatten(b, hybrid_convolution(b, options, x.viewed_as(with_axis(with_axis(x.desc, 1), 1)), weights, bias), 1);
}

}  // namespace tenon::detail::lower
