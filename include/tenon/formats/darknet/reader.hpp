// From a Darknet cfg and its weights to a Graph.
#pragma once

#include "tenon/formats/darknet/layers.hpp"
#include "tenon/formats/load_options.hpp"
#include "tenon/formats/refusals.hpp"
#include "tenon/graph/passes/dead_layers.hpp"

namespace tenon::detail::darknet {

/// Lowers a layer on stand-ins for its inputs, to learn its shape by the rules that will plan it.
TENON_SETUP Shape shape_after(const Graph& graph, const Layer& layer, const std::vector<Shape>& shapes,
                              const ModelLimits& limits) {
  Builder builder([](const AnyOp&, const Signature&, Arguments&) {}, Builder::Target::reference, limits);
  Operands inputs;
  ValueOperands no_values;
  for (const ValueId value : layer.inputs) inputs.push_back(builder.input(dense(DataType::float32, shapes[value])));
  const LayerUse use{builder, graph, no_values, layer, inputs, layer.version};
  const Shape shape = layer.dialect->lower(use)[0].shape();
  if (shape.elements() == 0) fail("its output would be ", shape, ": raise the width and height in [net]");
  return shape;
}

TENON_SETUP void add_output(Graph& graph, const std::string& name, const Earlier& layer) {
  graph.add_output({name, DataType::float32, layer.shape}, layer.value);
}

/// A layer is called by its type and position, as in "convolutional_0", or by the position alone.
TENON_SETUP std::size_t layer_called(const Graph& graph, const std::string& name) {
  std::vector<std::string> names;
  for (const Layer& layer : graph.layers) {
    if (name == layer.name || name == text(names.size())) return names.size();
    names.push_back(layer.name);
  }
  refuse_unknown_tensor(name, names);
}

TENON_SETUP void choose_outputs(Graph& graph, const std::vector<Earlier>& earlier,
                                const std::vector<std::string>& wanted) {
  graph.outputs.clear();
  graph.output_values.clear();
  graph.yolo_heads.clear();
  for (const std::string& name : wanted) add_output(graph, name, earlier[layer_called(graph, name) + 1]);
}

/// Makes inputs of these layers' results, and drops all that only they needed.
TENON_SETUP void choose_inputs(Graph& graph, const std::vector<Earlier>& earlier,
                               const std::vector<std::string>& wanted) {
  const TensorInfo image = std::exchange(graph.inputs, {})[0];
  graph.input_values.clear();
  for (const std::string& name : wanted) {
    const std::size_t position = layer_called(graph, name);
    graph.inputs.push_back({name, DataType::float32, earlier[position + 1].shape});
    graph.input_values.push_back(std::exchange(graph.layers[position].outputs[0], no_value));
  }
  remove_dead_layers(graph);
  if (UseDef(graph).readers(earlier[0].value).empty()) return;
  graph.inputs.push_back(image);
  graph.input_values.push_back(earlier[0].value);
}

TENON_SETUP void refuse_unknown_layers(const std::vector<Section>& sections) {
  std::map<std::string, Index> first_lines;
  for (auto section = sections.begin() + 1; section != sections.end(); ++section)
    if (!find_layer_type(section->type)) first_lines.emplace(section->type, section->line);
  MissingOperators missing(/*takes_custom=*/false);
  for (const auto& entry : first_lines) missing.add(text('[', entry.first, "] on line ", entry.second));
  missing.refuse_any();
}

TENON_SETUP Graph read(const std::vector<Section>& sections, Weights<> weights, const LoadOptions& options) {
  refuse_unknown_layers(sections);
  const Section& net = sections[0];
  const Shape image{1, net.integer("channels", 0, 1), net.integer("height", 0, 1), net.integer("width", 0, 1)};
  Graph graph;
  graph.format = ModelFormat::darknet;
  graph.metadata.pixels = PixelScaling::between(0, 1);
  graph.metadata.pixels_source = ModelMetadata::Source::format;
  graph.metadata.channels = PixelFormat::rgb;
  if (net.flag("letter_box")) graph.metadata.fit = Fit::letterbox;
  std::vector<Earlier> earlier{{graph.add_input({"input", DataType::float32, image}), image}};
  std::vector<Shape> shapes{image};

  for (auto section = sections.begin() + 1; section != sections.end(); ++section) {
    const LayerType& type = *find_layer_type(section->type);
    Layer layer{dialect(), std::string(type.name), text(type.name, '_', graph.layers.size()), {earlier.back().value}};
    const Reading reading{*section, earlier, weights, graph, shapes, layer};
    reading.refuse_any({"dontload"});
    type.read(reading);
    shapes.push_back(with_error_context([&] { return text("line ", section->line, ": [", section->type, ']'); },
                                        [&] { return shape_after(graph, layer, shapes, options.limits); }));
    layer.outputs = {graph.add_value(layer.name)};
    earlier.push_back({layer.outputs[0], shapes.back(), layer.inputs});
    if (graph.yolo_heads.size() > graph.outputs.size()) add_output(graph, layer.name, earlier.back());
    graph.layers.push_back(std::move(layer));
  }
  weights.finish();
  if (graph.outputs.empty()) add_output(graph, graph.layers.back().name, earlier.back());
  if (!options.outputs.empty()) choose_outputs(graph, earlier, options.outputs);
  if (!options.inputs.empty()) choose_inputs(graph, earlier, options.inputs);
  return graph;
}

}  // namespace tenon::detail::darknet
