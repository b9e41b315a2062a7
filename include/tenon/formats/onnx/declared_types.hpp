// Follows which tensors ONNX would hold as booleans or halves. Inside a network both are floats, so an operand cannot
// tell.
#pragma once

#include "tenon/formats/onnx/messages.hpp"
#include "tenon/formats/onnx/schema.hpp"
#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail::onnx {

/// The layers that give booleans, those that give int64, and those that give int64 after their first output.
constexpr std::string_view predicates = "And Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Not Or Xor";
constexpr std::string_view counters = "ArgMax ArgMin NonMaxSuppression NonZero Shape Size";
constexpr std::string_view with_indices = "MaxPool TopK Unique";

TENON_SETUP void declare(Value& value, Index code) {
  value.is_bool = code == bool_code;
  if (code == half_code) value.stored_type = DataType::float16;
}

/// 0 for any type but those two.
TENON_SETUP Index declared_code(const Graph& graph, ValueId id) {
  if (id == no_value) return 0;
  return graph.values[id].is_bool ? bool_code : graph.values[id].stored_type == DataType::float16 ? half_code : 0;
}

TENON_SETUP Index result_code(const Graph& graph, const Layer& layer, std::size_t output) {
  if (layer.is_among(predicates) || (layer.type == "Dropout" && output > 0)) return bool_code;
  if (layer.is_among(counters) || layer.is_among("Constant DynamicQuantizeLinear QuantizeLinear") ||
      (layer.is_among(with_indices) && output > 0))
    return 0;
  if (layer.type == "OneHot") return declared_code(graph, layer.input(2));
  if (const Attribute* type = layer.find("dtype")) return type->integers.empty() ? 0 : type->integers[0];
  if (const Attribute* body = layer.find("body")) {
    const std::size_t position = output + (layer.type == "Loop" ? 1 : 0);  // past the condition
    return position < body->subgraph.outputs.size() ? declared_code(graph, body->subgraph.outputs[position]) : 0;
  }
  if (layer.is_among("CastLike DequantizeLinear Where")) return declared_code(graph, layer.input(1));
  if (layer.type == "ConstantOfShape")
    return layer.find("value") ? declared_code(graph, layer.find("value")->tensor) : 0;
  if (layer.type == "Cast") return layer.find("to") && !layer.find("to")->integers.empty() ? layer.integer("to") : 0;
  if (const Attribute* branch = layer.find("then_branch"))
    return output < branch->subgraph.outputs.size() ? declared_code(graph, branch->subgraph.outputs[output]) : 0;
  return declared_code(graph, layer.input(0));
}

/// For each layer in turn. A CastLike to one of the two types becomes a Cast in all but its name.
TENON_SETUP void declare_results(Graph& graph, Layer& layer) {
  for (std::size_t i = 0; i < layer.outputs.size(); ++i)
    if (layer.outputs[i] != no_value) declare(graph.values[layer.outputs[i]], result_code(graph, layer, i));
  if (layer.type == "CastLike" && result_code(graph, layer, 0) != 0)
    layer.set_integer("to", result_code(graph, layer, 0));
}

/// What the file says of a tensor's type and shape, or an empty message.
TENON_SETUP Message declaration_of(const GraphMessage& graph, const std::string& name) {
  for (const auto* ports : {&graph.inputs, &graph.outputs, &graph.inner_tensors})
    for (const Message& port : *ports)
      if (port_name(port) == name) return port;
  return {};
}

/// The type of an inner tensor, which most files do not state. It is followed back to where something does.
TENON_SETUP Index inferred_type_code(const GraphMessage& graph, std::string name) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto output = std::find(node->outputs.begin(), node->outputs.end(), name);
    if (output == node->outputs.end()) continue;
    const bool is_first = output == node->outputs.begin();
    if (has_word(predicates, node->type)) return bool_code;
    if (has_word(counters, node->type) || (has_word(with_indices, node->type) && !is_first)) return int64_code;
    for (const NamedAttribute& attribute : node->attributes) {
      if (node->type == "Cast" && attribute.name == "to")
        return integer_field(attribute.message, attribute_field::integer);
      if (attribute.name == "value" && node->type.rfind("Constant", 0) == 0)
        return TensorMessage<>(child(attribute.message, attribute_field::tensor)).type_code();
    }
    const std::size_t source = node->type == "QuantizeLinear"                            ? 2
                               : has_word("CastLike DequantizeLinear Where", node->type) ? 1
                                                                                         : 0;
    if (source >= node->inputs.size()) return source == 2 ? uint8_code : float_code;
    name = node->inputs[source];
  }
  for (const TensorMessage<>& tensor : graph.initializers)
    if (tensor.name() == name) return tensor.type_code();
  const Index stated = type_code_of(declaration_of(graph, name));
  return stated != 0 ? stated : float_code;
}

}  // namespace tenon::detail::onnx
