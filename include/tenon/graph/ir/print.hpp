// A graph as text, one line for each layer: `%3 = onnx.Conv(%0, [8, 3, 3, 3]) strides=2,2`. Constants show their
// shapes.
#pragma once

#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail {

TENON_SETUP std::string listed_values(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<std::string> names;
  for (const ValueId value : values) {
    const Constant* constant = graph.constant_of(value);
    names.push_back(constant ? text(constant->shape()) : value == no_value ? "-" : text('%', value));
  }
  return comma_separated(names);
}

TENON_SETUP std::string listing(const Graph& graph, const std::vector<Layer>& layers,
                                const std::vector<ValueId>& outputs) {
  std::string lines;
  for (const Layer& layer : layers) {
    lines += text(listed_values(graph, layer.outputs), " = ", layer.dialect->name, '.', layer.type, '(',
                  listed_values(graph, layer.inputs), ')');
    for (const Attribute& one : layer.attributes) {
      lines += text(' ', one.name, '=', comma_separated(one.integers), comma_separated(one.reals), one.text);
      if (one.kind == Attribute::Kind::tensor) lines += listed_values(graph, {one.tensor});
      if (one.kind == Attribute::Kind::subgraph)
        lines += "{\n" + listing(graph, one.subgraph.layers, one.subgraph.outputs) + '}';
    }
    lines += '\n';
  }
  return lines + "return " + listed_values(graph, outputs) + '\n';
}

TENON_SETUP std::string listing(const Graph& graph) { return listing(graph, graph.layers, graph.output_values); }

}  // namespace tenon::detail
