// Lowering: from a Graph and the shapes of its inputs to the steps of a Program.
#pragma once

#include "tenon/graph/lower/layer_use.hpp"

namespace tenon::detail {

/// Writes a layer's steps, and enters its outputs among the `values`.
TENON_SETUP void lower_layer(Builder& builder, const Graph& graph, Operands& values, const Layer& layer) {
  Operands inputs;
  for (const ValueId value : layer.inputs) inputs.push_back(value == no_value ? Operand() : values[value]);
  const Operands results = layer.dialect->lower({builder, graph, values, layer, inputs, layer.version});
  for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
    if (layer.outputs[i] == no_value) continue;
    if (i >= results.size()) fail("Tenon does not compute its output number ", i + 1, ": export the model without it");
    builder.allowance().check(results[i].desc);
    values[layer.outputs[i]] = results[i];
  }
}

/// Inlines a subgraph that takes no inputs of its own. Its steps count as those of the layer that holds it.
TENON_SETUP Operands lower_subgraph(const LayerUse& use, const Subgraph& subgraph) {
  for (const Layer& layer : subgraph.layers)
    with_error_context([&] { return layer.label(); }, [&] { lower_layer(use.b, use.graph, use.values, layer); });
  Operands results;
  for (const ValueId value : subgraph.outputs) results.push_back(use.values[value]);
  return results;
}

/// An operand for each of the graph's constants, which become the program's first storages. The rest are absent.
TENON_SETUP Operands lower_constants(Builder& builder, const Graph& graph) {
  Operands values(graph.values.size());
  for (ValueId value = 0; value < values.size(); ++value)
    if (graph.values[value].constant) values[value] = builder.constant(graph.values[value].constant);
  return values;
}

TENON_SETUP void lower_graph(Builder& builder, const Graph& graph, const std::vector<RawView>& inputs) {
  Operands values = lower_constants(builder, graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueId value = graph.input_values[i];
    values[value] = builder.cast(builder.input(inputs[i]), graph.values[value].type_inside(graph.inputs[i].type));
  }

  for (std::size_t position = 0; position < graph.layers.size(); ++position) {
    const Layer& layer = graph.layers[position];
    builder.begin_layer({position});
    with_error_context([&] { return layer.label(); }, [&] { lower_layer(builder, graph, values, layer); });
  }

  builder.begin_layer({});
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const Value& value = graph.values[graph.output_values[i]];
    const Operand& result = values[graph.output_values[i]];
    const DataType declared = value.is_bool ? DataType::uint8 : graph.outputs[i].type;
    builder.output(result, value.type_inside(declared) == result.type() ? declared : result.type());
  }
}

}  // namespace tenon::detail
