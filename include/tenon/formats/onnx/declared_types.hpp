// Follows which tensors ONNX would hold as booleans or halves. Inside a network both are floats, so an operand cannot
// tell.
#pragma once

#include "tenon/formats/onnx/schema.hpp"
#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail::onnx {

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
  if (layer.is_among("And Equal Greater GreaterOrEqual Less LessOrEqual Not Or Xor")) return bool_code;
  if (layer.is_among("ArgMax ArgMin Constant QuantizeLinear Shape Size") || (layer.type == "TopK" && output > 0))
    return 0;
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

}  // namespace tenon::detail::onnx
