// Upgrades an ONNX graph to opset 13, which is the first with a scale for each channel.
#pragma once

#include "tenon/quantizer/editing.hpp"

namespace tenon::detail::quantizer {

constexpr Index per_channel_opset = 13;

/// Later opsets take as inputs what earlier ones had as attributes.
TENON_SETUP void move_to_input(Graph& graph, Layer& layer, const char* key, std::size_t position) {
  const Attribute* attribute = layer.find(key);
  if (!attribute) return;
  const std::string name = text(layer.name, '_', key);
  layer.inputs.resize(std::max(layer.inputs.size(), position + 1), no_value);
  if (attribute->kind == Attribute::Kind::integers || attribute->kind == Attribute::Kind::integer) {
    layer.inputs[position] =
        add_constant(graph, name, Tensor<Index>({attribute->integers.size()}, attribute->integers));
  } else if (attribute->kind == Attribute::Kind::real) {
    layer.inputs[position] = add_constant(graph, name, Tensor<float>({}, {static_cast<float>(layer.real(key, 0))}));
  } else {
    const std::vector<float> values(attribute->reals.begin(), attribute->reals.end());
    layer.inputs[position] = add_constant(graph, name, Tensor<float>({values.size()}, values));
  }
  layer.erase(key);
}

/// Before opset 11, an axis that shrinks rounded up, and any other down.
TENON_SETUP const char* old_rounding(const Graph& graph, const Layer& resize) {
  const auto scales = float_constant(graph, resize.input(2));
  if (!scales || (resize.find("mode") && resize.word("mode") != "nearest")) return "floor";
  const auto [least, most] = std::minmax_element(scales->data(), scales->data() + scales->size());
  if (*least >= 1) return "floor";
  if (*most > 1)
    fail(resize.label(),
         " shrinks one axis and enlarges another, which opset 13 would round differently: export the model with "
         "that opset or a later one");
  return "ceil";
}

TENON_SETUP void upgrade_resize(Graph& graph, Layer& layer) {
  if (layer.word("coordinate_transformation_mode") == "tf_half_pixel_for_nn")
    fail(layer.label(), " resizes in a way that opset 13 has dropped: export the model with that opset or a later one");
  if (layer.type == "Resize" && layer.version >= 11) return;
  move_to_input(graph, layer, "scales", 1);
  layer.type = "Resize";
  layer.inputs = {layer.input(0), no_value, layer.input(1)};
  if (layer.word("mode") == "bilinear") layer.set_word("mode", "linear");
  layer.set_word("coordinate_transformation_mode", "asymmetric");
  layer.set_word("nearest_mode", old_rounding(graph, layer));
}

/// Before opset 13, a softmax took all the axes from its own on as one.
TENON_SETUP void append_flat_softmax(Graph& graph, Layer softmax, std::vector<Layer>& layers) {
  const ValueId x = softmax.input(0), y = softmax.outputs[0];
  const std::string name = graph.values[y].name;
  const ValueId shape = append_layer(graph, layers, "Shape", {x}, name + "_shape");
  softmax.inputs = {append_layer(graph, layers, "Flatten", {x}, name + "_rows")};
  layers.back().set_integer("axis", softmax.integer("axis", 1));
  softmax.set_integer("axis", 1);
  softmax.outputs = {graph.add_value(name + "_flat")};
  layers.push_back(softmax);
  append_layer(graph, layers, "Reshape", {softmax.outputs[0], shape}, name, y);
}

/// Appends what means the same in opset 13.
TENON_SETUP void append_upgraded(Graph& graph, Layer layer, std::vector<Layer>& layers) {
  struct MovedAttribute {
    const char *types, *name;
    std::size_t input;
  };
  constexpr MovedAttribute moved[] = {{"ReduceSum Squeeze Unsqueeze", "axes", 1},
                                      {"Split", "split", 1},
                                      {"TopK", "k", 1},
                                      {"Slice", "starts", 1},
                                      {"Slice", "ends", 2},
                                      {"Slice", "axes", 3},
                                      {"Clip", "min", 1},
                                      {"Clip", "max", 2},
                                      {"Pad", "pads", 1},
                                      {"Pad", "value", 2}};
  for (const MovedAttribute& one : moved)
    if (layer.is_among(one.types)) move_to_input(graph, layer, one.name, one.input);
  if (layer.type == "BatchNormalization") layer.erase("spatial");
  if (layer.type == "Dropout") layer.erase("ratio");
  if (layer.type == "Scatter") layer.type = "ScatterElements";
  if (layer.is_among("Affine Crop ImageScaler"))
    fail(layer.label(), " is of a type that opset 13 has dropped: export the model with that opset or a later one");
  if (layer.is_among("Upsample Resize")) upgrade_resize(graph, layer);
  if (layer.is_among("Softmax LogSoftmax Hardmax") && layer.integer("axis", 1) != -1)
    return append_flat_softmax(graph, layer, layers);
  layers.push_back(std::move(layer));
}

/// Returns the opset that the graph then has.
TENON_SETUP Index upgrade_opset(Graph& graph, Index opset) {
  if (opset < 7) fail("its opset is ", opset, ", which is too old to quantise: export it with opset 7 or a later one");
  if (opset >= per_channel_opset) return opset;
  for_each_list(graph.layers, [&](std::vector<Layer>& layers) {
    for (Layer& layer : std::exchange(layers, {})) append_upgraded(graph, std::move(layer), layers);
    for (Layer& layer : layers) layer.version = per_channel_opset;
  });
  return per_channel_opset;
}

}  // namespace tenon::detail::quantizer
