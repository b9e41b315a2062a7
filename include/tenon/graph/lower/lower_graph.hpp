// Lowering: from a segment of a Graph and the shapes of its inputs to the steps of a Program.
#pragma once

#include "tenon/graph/ir/segment.hpp"
#include "tenon/graph/lower/layer_use.hpp"

namespace tenon::detail {

/// Writes a layer's steps, and enters its outputs among the `values`.
TENON_SETUP void lower_layer(Builder& builder, const Graph& graph, ValueOperands& values, const Layer& layer) {
  Operands inputs;
  for (const ValueId value : layer.inputs) inputs.push_back(value == no_value ? Operand() : values[value]);
  const Operands results = layer.dialect->lower({builder, graph, values, layer, inputs, layer.version});
  for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
    if (layer.outputs[i] == no_value) continue;
    if (i >= results.size() || !results[i])
      fail("Tenon does not compute its output number ", i + 1, ": export the model without it");
    builder.allowance().check(results[i].desc);
    values[layer.outputs[i]] = results[i];
  }
}

/// An If whose condition is a constant. Only its branch becomes steps, which count as those of the If.
TENON_SETUP Operands inline_branch(const LayerUse& use) {
  const Attribute* branch = use.attribute(use.input_integer(0) != 0 ? "then_branch" : "else_branch");
  if (!branch || !branch->subgraph.inputs.empty() || branch->subgraph.outputs.size() != use.layer.outputs.size())
    fail("it needs two branches, each with no inputs and with its ", counted(use.layer.outputs.size(), "output"),
         ": the file is damaged");
  const Subgraph& subgraph = branch->subgraph;
  for (const Layer& layer : subgraph.layers)
    with_error_context([&] { return layer.label(); }, [&] { lower_layer(use.b, use.graph, use.values, layer); });
  Operands results;
  for (const ValueId value : subgraph.outputs) results.push_back(use.values[value]);
  return results;
}

/// The segmenter gives each loop with a body to the interpreter, so only a damaged one is ever lowered.
TENON_SETUP Operands loop_without_body(const LayerUse&) { fail("it has no body: the file is damaged"); }

/// Gives an operand to each of the graph's constants that a segment reads. They become the program's first storages.
TENON_SETUP ValueOperands lower_constants(Builder& builder, const Graph& graph, const Segment& segment) {
  ValueOperands values;
  const auto enter = [&](ValueId value) {
    if (graph.constant_of(value) && !values[value]) values[value] = builder.constant(graph.values[value].constant);
  };
  for (const Layer& layer : segment.layers) for_each_read(layer, enter);
  for (const Segment::Output& output : segment.outputs) enter(output.value);
  return values;
}

/// The type that a tensor has inside the network. Only the graph's own inputs may arrive in another.
TENON_SETUP DataType type_inside(const Graph& graph, ValueId value, DataType given) {
  for (std::size_t port = 0; port < graph.inputs.size(); ++port)
    if (graph.input_values[port] == value) return graph.values[value].type_inside(graph.inputs[port].type);
  return given;
}

/// `values` has the constants and the inputs.
TENON_SETUP void lower_segment(Builder& builder, const Graph& graph, const Segment& segment, ValueOperands values) {
  for (const Segment::Input& input : segment.inputs) {
    Operand& x = values[input.value];
    x = builder.cast(x, type_inside(graph, input.value, x.type()));
  }
  for (std::size_t position = 0; position < segment.layers.size(); ++position) {
    const Layer& layer = segment.layers[position];
    builder.begin_layer({position});
    with_error_context([&] { return layer.label(); }, [&] { lower_layer(builder, graph, values, layer); });
  }
  builder.begin_layer({});
  for (std::size_t i = 0; i < segment.outputs.size(); ++i) {
    const Value& value = graph.values[segment.outputs[i].value];
    const Operand& result = values[segment.outputs[i].value];
    DataType type = result.type();
    if (segment.gives_results && i < graph.outputs.size()) {
      const DataType declared = value.is_bool ? DataType::uint8 : graph.outputs[i].type;
      if (value.type_inside(declared) == type) type = declared;
    }
    builder.output(result, type);
  }
}

}  // namespace tenon::detail
