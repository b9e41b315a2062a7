// Writes a graph in QDQ form: a QuantizeLinear and a DequantizeLinear on each quantised tensor, and int8 weights.
#pragma once

#include "tenon/quantizer/placement.hpp"
#include "tenon/quantizer/quantize_model.hpp"
#include "tenon/quantizer/ranges.hpp"

namespace tenon::detail::quantizer {

/// Appends both layers, and returns the tensor after them. Activations are uint8, which Tenon runs just as fast as
/// int8, and ONNX Runtime on x86 much faster.
TENON_SETUP ValueId append_qdq(Graph& graph, std::vector<Layer>& layers, ValueId value,
                               const Quantization& quantization) {
  const std::string name = graph.values[value].name;
  const ValueId scale = add_constant(graph, name + "_scale", Tensor<float>({}, {quantization.scale}));
  const ValueId zero_point = add_constant(
      graph, name + "_zero_point", Tensor<std::uint8_t>({}, {static_cast<std::uint8_t>(quantization.zero_point)}));
  const ValueId quantized =
      append_layer(graph, layers, "QuantizeLinear", {value, scale, zero_point}, name + "_quantized");
  return append_layer(graph, layers, "DequantizeLinear", {quantized, scale, zero_point}, name + "_dequantized");
}

/// Puts symmetric integers, with a scale for each position along `axis`, in the place of a float constant.
TENON_SETUP ValueId append_dequantized(Graph& graph, std::vector<Layer>& layers, ValueId floats,
                                       const AnyView& integers, const Tensor<float>& scales, int axis) {
  const std::string name = graph.values[floats].name;
  const std::vector<ValueId> inputs{
      add_constant(graph, name + "_quantized", integers), add_constant(graph, name + "_scale", scales),
      add_constant(graph, name + "_zero_point", AnyTensor(integers.type(), scales.shape()))};
  const ValueId result = append_layer(graph, layers, "DequantizeLinear", inputs, name + "_dequantized");
  layers.back().set_integer("axis", axis);
  return result;
}

/// With a scale for each output channel. Returns the noise that this adds, as a share of the weights' power.
TENON_SETUP double quantize_weights(Graph& graph, std::vector<Layer>& layers, Layer& layer, float input_scale) {
  const Tensor<float> weights = *float_constant(graph, layer.input(1));
  const int axis = layer.type == "Conv" || layer.flag("transB") ? 0 : 1;
  const std::size_t channels = to_size(weights.shape()[axis]), run = axis == 0 ? weights.size() / channels : 1;
  const auto given_bias = float_constant(graph, layer.input(2));
  const bool has_bias = given_bias && given_bias->shape() == Shape{channels};
  const Tensor<float> bias = has_bias ? Tensor<float>(*given_bias) : Tensor<float>({channels});

  // In a dead channel the weights are tiny, and their scale must still let the bias fit 32 bits.
  constexpr float max_bias_steps = 0x1p28F, min_scale = 1e-30F;
  Tensor<float> scales({channels});
  for (std::size_t c = 0; c < channels; ++c)
    scales[c] = std::max(std::abs(bias[c]) / (input_scale * max_bias_steps), min_scale / std::min(input_scale, 1.0F));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!is_finite(weights[i])) fail(layer.label(), " has weights that are not finite: keep it in float");
    scales[i / run % channels] = std::max(scales[i / run % channels], std::abs(weights[i]) / 127);
  }

  Tensor<std::int8_t> quantized(weights.shape());
  double noise = 0, power = 1e-300;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double scale = scales[i / run % channels], steps = std::rint(weights[i] / scale);
    quantized[i] = static_cast<std::int8_t>(steps);
    noise += (steps * scale - weights[i]) * (steps * scale - weights[i]);
    power += double{weights[i]} * weights[i];
  }
  layer.inputs[1] = append_dequantized(graph, layers, layer.inputs[1], quantized, scales, axis);
  if (!has_bias) return noise / power;

  Tensor<std::int32_t> quantized_bias({channels});
  for (std::size_t c = 0; c < channels; ++c) {
    scales[c] *= input_scale;
    quantized_bias[c] = narrow<std::int32_t>(bias[c] / scales[c], Fraction::round);
  }
  layer.inputs[2] = append_dequantized(graph, layers, layer.inputs[2], quantized_bias, scales, 0);
  return noise / power;
}

/// `ranges` has an entry for each value. Returns what each layer with quantised weights loses by itself.
TENON_SETUP std::vector<LayerNoise> insert_qdq(Graph& graph, const Placement<>& placement,
                                               const std::vector<Range>& ranges) {
  const auto range = [&](ValueId value) {
    return placement.range_of(value) == no_value ? Range() : ranges[placement.range_of(value)];
  };
  std::vector<Layer> layers;
  std::vector<ValueId> dequantized(graph.values.size(), no_value);
  std::vector<LayerNoise> noises;
  for (const Layer& original : graph.layers) {
    Layer layer = original;
    // If every reader takes the dequantised tensor, the layer that writes it need not give floats at all.
    for (ValueId& input : layer.inputs) {
      if (placement.range_of(input) == no_value || placement.is_kept(layer)) continue;
      if (dequantized[input] == no_value)
        dequantized[input] = append_qdq(graph, layers, input, range(input).quantization);
      input = dequantized[input];
    }
    if (placement.has_weights(original)) {
      const Range input = range(original.input(0));
      const double from_weights = quantize_weights(graph, layers, layer, input.quantization.scale);
      noises.push_back({layer.name, input.noise, from_weights, range(placement.result_of(original)).noise});
    }
    layers.push_back(std::move(layer));
  }
  graph.layers = std::move(layers);
  return noises;
}

}  // namespace tenon::detail::quantizer
