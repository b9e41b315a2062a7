// Finds the scale and zero point of a quantised input or output. ONNX keeps them in the layer that reads or writes it.
#pragma once

#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail::onnx {

TENON_SETUP bool only_rearranges(const Layer& layer) {
  return layer.is_among("Flatten Identity Reshape Squeeze Transpose Unsqueeze");
}

/// The value of a constant, if it is one number.
TENON_SETUP std::optional<double> scalar_of(const Graph& graph, ValueId value) {
  const Constant* constant = graph.constant_of(value);
  if (!constant || constant->shape().elements() != 1) return std::nullopt;
  double number = 0;
  convert_elements(dense(constant->type(), {}), constant->data(), dense(DataType::float64, {}), &number);
  return number;
}

/// The scale is the layer's input at `position`, and any zero point follows it.
TENON_SETUP std::optional<Quantization> quantization_at(const Graph& graph, const Layer& layer, std::size_t position,
                                                        DataType type) {
  const std::optional<double> scale = scalar_of(graph, layer.input(position));
  const std::optional<double> zero_point =
      layer.input(position + 1) == no_value ? 0.0 : scalar_of(graph, layer.input(position + 1));
  if (!scale || !zero_point) return std::nullopt;
  const Quantization found{narrow<float>(*scale), narrow<std::int32_t>(*zero_point)};
  return is_usable(type, found) ? std::optional(found) : std::nullopt;
}

TENON_SETUP std::optional<Quantization> input_quantization(const Graph& graph, ValueId value, DataType type) {
  for (const Layer& layer : graph.layers) {
    if (layer.input(0) != value) continue;
    if (layer.is_among("DequantizeLinear QLinearConv QLinearMatMul")) return quantization_at(graph, layer, 1, type);
    if (only_rearranges(layer)) value = layer.outputs[0];
  }
  return std::nullopt;
}

TENON_SETUP std::optional<Quantization> output_quantization(const Graph& graph, ValueId value, DataType type) {
  for (auto layer = graph.layers.rbegin(); layer != graph.layers.rend(); ++layer) {
    if (layer->outputs[0] != value) continue;
    if (layer->type == "QuantizeLinear") return quantization_at(graph, *layer, 1, type);
    if (layer->type == "QLinearConcat") return quantization_at(graph, *layer, 0, type);
    if (layer->type == "QGemm") return quantization_at(graph, *layer, 7, type);
    // The other quantised operators have one or two operands first, each of three inputs.
    if (layer->type.rfind("QLinear", 0) == 0)
      return quantization_at(graph, *layer, layer->inputs.size() > 6 ? 6 : 3, type);
    if (only_rearranges(*layer)) value = layer->input(0);
  }
  return std::nullopt;
}

TENON_SETUP void find_port_scales(Graph& graph) {
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    if (TensorInfo& port = graph.inputs[i]; is_quantized_type(port.type))
      port.quantization = input_quantization(graph, graph.input_values[i], port.type);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i)
    if (TensorInfo& port = graph.outputs[i]; is_quantized_type(port.type))
      port.quantization = output_quantization(graph, graph.output_values[i], port.type);
}

}  // namespace tenon::detail::onnx
