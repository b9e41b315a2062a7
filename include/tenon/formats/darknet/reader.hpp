// From a Darknet cfg and its weights to a Graph.
#pragma once

#include "tenon/formats/darknet/layers.hpp"
#include "tenon/formats/load_model.hpp"
#include "tenon/formats/refusals.hpp"

namespace tenon::detail::darknet {

/// Lowers a layer on stand-ins for its inputs, to learn its shape by the rules that will plan it.
inline Shape shape_after(const Layer& layer, const std::vector<Shape>& shapes_of_values, const ModelLimits& limits) {
  Builder builder([](const AnyOp&, const Signature&, const Arguments&) {}, /*for_host=*/true, limits);
  Operands inputs;
  for (const std::size_t value : layer.inputs)
    inputs.push_back(builder.input({nullptr, dense(DataType::float32, shapes_of_values[value])}));
  const Shape shape = layer.lower(builder, inputs).shape();
  if (shape.elements() == 0) fail("its output would be ", shape, ": raise the width and height in [net]");
  return shape;
}

inline void add_output(Graph& graph, const std::string& name, const Earlier& layer) {
  graph.outputs.push_back({name, DataType::float32, layer.shape});
  graph.output_values.push_back(layer.value);
}

/// A layer is called by its type and position, as in "convolutional_0", or by the position alone.
inline void choose_outputs(Graph& graph, const std::vector<Earlier>& earlier, const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  for (const Graph::Layer& layer : graph.layers) names.push_back(layer.name);
  graph.outputs.clear();
  graph.output_values.clear();
  graph.yolo_heads.clear();
  for (const std::string& name : wanted) {
    std::size_t position = 0;
    while (position < names.size() && name != names[position] && name != text(position)) ++position;
    if (position == names.size()) refuse_unknown_tensor(name, names);
    add_output(graph, name, earlier[position + 1]);
  }
}

inline void refuse_unknown_layers(const std::vector<Section>& sections) {
  std::map<std::string, Index> first_lines;
  for (auto section = sections.begin() + 1; section != sections.end(); ++section)
    if (!find_layer_type(section->type)) first_lines.emplace(section->type, section->line);
  MissingOperators missing;
  for (const auto& entry : first_lines) missing.add(text('[', entry.first, "] on line ", entry.second), {});
  missing.refuse_any();
}

inline Graph read(const std::vector<Section>& sections, Weights weights, const LoadOptions& options) {
  refuse_unknown_layers(sections);
  const Section& net = sections[0];
  const Shape image{1, net.integer("channels", 0, 1), net.integer("height", 0, 1), net.integer("width", 0, 1)};
  Graph graph;
  graph.format = ModelFormat::darknet;
  graph.metadata.pixels = PixelScaling::between(0, 1);
  graph.metadata.pixels_source = ModelMetadata::Source::format;
  graph.metadata.channels = PixelFormat::rgb;
  if (net.flag("letter_box")) graph.metadata.fit = Fit::letterbox;
  graph.inputs = {{"input", DataType::float32, image}};
  graph.input_values = {graph.add_value()};
  std::vector<Earlier> earlier{{graph.input_values[0], image}};
  std::vector<Shape> shapes_of_values{image};

  for (auto section = sections.begin() + 1; section != sections.end(); ++section) {
    const LayerType& type = *find_layer_type(section->type);
    const Reading reading{*section, earlier, weights, graph, shapes_of_values};
    reading.refuse_any({"dontload"});
    Layer layer = type.read(reading);
    if (layer.inputs.empty()) layer.inputs = {earlier.back().value};
    shapes_of_values.push_back(blaming([&] { return text("line ", section->line, ": [", section->type, ']'); },
                                       [&] { return shape_after(layer, shapes_of_values, options.limits); }));
    earlier.push_back({graph.add_value(), shapes_of_values.back(), layer.inputs});
    const std::string name = text(type.name, '_', graph.layers.size());
    graph.layers.push_back({name,
                            std::string(type.name),
                            layer.inputs,
                            {earlier.back().value},
                            [lower = layer.lower](Builder& b, const Operands& in) { return Operands{lower(b, in)}; },
                            name});
    if (!layer.head) continue;
    add_output(graph, name, earlier.back());
    graph.yolo_heads.push_back(*layer.head);
  }
  weights.finish();
  if (graph.outputs.empty()) add_output(graph, graph.layers.back().name, earlier.back());
  if (!options.outputs.empty()) choose_outputs(graph, earlier, options.outputs);
  return graph;
}

}  // namespace tenon::detail::darknet
