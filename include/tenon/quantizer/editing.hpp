// Small edits to a Graph that was read from ONNX.
#pragma once

#include "tenon/formats/onnx/operators.hpp"
#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/passes/dead_layers.hpp"
#include "tenon/tensor/any_tensor.hpp"

namespace tenon::detail::quantizer {

TENON_SETUP ValueId add_constant(Graph& graph, const std::string& name, const AnyView& values) {
  return graph.add_value(name, make_constant(raw_of(values)));
}

/// Appends a layer of one output to `layers`, and returns that output. Unless one is given, it is a new value.
TENON_SETUP ValueId append_layer(Graph& graph, std::vector<Layer>& layers, const char* type,
                                 std::vector<ValueId> inputs, const std::string& name, ValueId output = no_value) {
  if (output == no_value) output = graph.add_value(name);
  layers.push_back({onnx::standard_dialect(), type, text(name, '_', type), std::move(inputs), {output}});
  return output;
}

/// Absent unless the value is a constant of floats.
TENON_SETUP std::optional<TensorView<const float>> float_constant(const Graph& graph, ValueId value) {
  const Constant* constant = graph.constant_of(value);
  if (!constant || constant->type() != DataType::float32 || constant->bytes() == 0 || graph.values[value].is_bool)
    return std::nullopt;
  return TensorView<const float>(reinterpret_cast<const float*>(constant->data()), constant->shape());
}

/// Calls `visit(layers)` for the layers of each subgraph, innermost first, and then for these.
template <class Visit>
void for_each_list(std::vector<Layer>& layers, const Visit& visit) {
  for (Layer& layer : layers)
    for (Attribute& attribute : layer.attributes) for_each_list(attribute.subgraph.layers, visit);
  visit(layers);
}

}  // namespace tenon::detail::quantizer
