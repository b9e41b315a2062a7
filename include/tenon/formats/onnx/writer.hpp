// From a Graph of ONNX's standard layers to the bytes of an ONNX file. What was half precision inside is written as
// float.
#pragma once

#include <protozero/pbf_writer.hpp>
#include <set>

#include "tenon/formats/onnx/schema.hpp"
#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail::onnx {

/// The first version of the file format that knew an opset.
constexpr Index ir_version_for(Index opset) {
  constexpr Index newest_opsets[] = {14, 18, 20, 22, 23, 24};  // of IR versions 7, 8 and so on
  Index version = 7;
  for (const Index newest : newest_opsets) version += opset > newest ? 1 : 0;
  return version;
}

TENON_LAZY class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph) : graph_(graph), names_(graph.values.size()) {}

  std::string model(Index opset) && {
    const std::string main = main_graph();
    if (main.size() > INT32_MAX) fail("the model is too large for one ONNX file, which holds 2 GB");
    std::string bytes;
    Writer model(bytes);
    model.add_int64(model_field::ir_version, ir_version_for(opset));
    model.add_string(model_field::producer, "Tenon");
    model.add_message(model_field::graph, main);
    Writer(model, model_field::opsets).add_int64(opset_field::version, opset);
    for (const auto& property : graph_.metadata.properties) {
      Writer entry(model, model_field::properties);
      entry.add_string(entry_field::key, property.first);
      entry.add_string(entry_field::value, property.second);
    }
    return bytes;
  }

 private:
  using Writer = protozero::pbf_writer;

  static Index code_of(DataType type) {
    return std::find_if(std::begin(element_types), std::end(element_types),
                        [&](const auto& one) { return one.second == type; })
        ->first;
  }

  /// A name like this one that nothing has yet. Tensors and nodes have a set of names each.
  static std::string unique(std::set<std::string>& taken, const std::string& like) {
    std::string name = like.empty() ? "unnamed" : like;
    for (int number = 2; !taken.insert(name).second; ++number) name = text(like, '_', number);
    return name;
  }

  const std::string& name_of(ValueId value) {
    if (names_[value].empty()) names_[value] = unique(tensor_names_, graph_.values[value].name);
    return names_[value];
  }

  std::string main_graph() {
    for (const auto* ports : {&graph_.inputs, &graph_.outputs})
      for (const TensorInfo& port : *ports) tensor_names_.insert(port.name);
    const UseDef index(graph_);
    std::string bytes;
    Writer graph(bytes);
    graph.add_string(graph_field::name, "main");

    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      const TensorInfo& port = graph_.inputs[i];
      const ValueId value = graph_.input_values[i];
      write_port({graph, graph_field::inputs}, port, graph_.values[value]);
      if (port.type == DataType::float16) write_link(graph, port.name, name_of(value), float_code);
      if (port.type != DataType::float16) names_[value] = port.name;
    }
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      const ValueId value = graph_.output_values[i];
      if (graph_.outputs[i].type != DataType::float16 && names_[value].empty()) names_[value] = graph_.outputs[i].name;
    }
    for (const Layer& layer : graph_.layers) write_node({graph, graph_field::nodes}, layer);
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      const TensorInfo& port = graph_.outputs[i];
      const ValueId value = graph_.output_values[i];
      write_port({graph, graph_field::outputs}, port, graph_.values[value]);
      if (name_of(value) != port.name)
        write_link(graph, name_of(value), port.name, port.type == DataType::float16 ? half_code : 0);
    }

    // Those of subgraphs lie here too. A constant with no name so far is unused, or was written as an attribute.
    for (ValueId value = 0; value < names_.size(); ++value)
      if (graph_.constant_of(value) && !names_[value].empty())
        write_tensor({graph, graph_field::initializers}, value, names_[value]);
    return bytes;
  }

  /// A Cast to the type of this code or, with none, an Identity.
  void write_link(Writer& graph, const std::string& from, const std::string& to, Index type_code) {
    Writer node(graph, graph_field::nodes);
    node.add_string(node_field::inputs, from);
    node.add_string(node_field::outputs, to);
    node.add_string(node_field::type, type_code == 0 ? "Identity" : "Cast");
    if (type_code == 0) return;
    Attribute target;
    target.name = "to";
    target.integers = {type_code};
    write_attribute({node, node_field::attributes}, target);
  }

  static void write_port(Writer message, const TensorInfo& port, const Value& value) {
    message.add_string(port_field::name, port.name);
    Writer type(message, port_field::type);
    Writer tensor(type, type_field::tensor);
    tensor.add_int64(tensor_type_field::element_type, value.is_bool ? bool_code : code_of(port.type));
    if (!port.shape) return;
    // A nested writer would drop an empty message, which here means a scalar or an open extent.
    std::string shape;
    for (std::size_t i = 0; i < port.shape->size(); ++i) {
      std::string axis;
      const std::string name = i < value.axis_names.size() ? value.axis_names[i] : "";
      if ((*port.shape)[i] != TensorInfo::open) Writer(axis).add_int64(axis_field::extent, (*port.shape)[i]);
      if (axis.empty() && !name.empty()) Writer(axis).add_string(axis_field::name, name);
      Writer(shape).add_message(shape_field::axes, axis);
    }
    tensor.add_message(tensor_type_field::shape, shape);
  }

  void write_tensor(Writer message, ValueId id, const std::string& name) const {
    const Value& value = graph_.values[id];
    const std::shared_ptr<const Constant> stored =
        value.is_bool ? make_constant(value.constant->raw(), DataType::uint8) : value.constant;
    for (const Index extent : stored->shape()) message.add_int64(tensor_field::extents, extent);
    message.add_int64(tensor_field::type, value.is_bool ? bool_code : code_of(stored->type()));
    message.add_string(tensor_field::name, name);
    message.add_bytes(tensor_field::raw, reinterpret_cast<const char*>(stored->data()), to_size(stored->bytes()));
  }

  void write_node(Writer node, const Layer& layer) {
    for (const ValueId value : layer.inputs)
      node.add_string(node_field::inputs, value == no_value ? "" : name_of(value));
    // These need a name for every output. Any other leaves out the last ones if nothing reads them.
    std::vector<ValueId> outputs = layer.outputs;
    const bool names_all = layer.is_among("DynamicQuantizeLinear If Loop Scan Split TopK");
    while (!names_all && !outputs.empty() && outputs.back() == no_value) outputs.pop_back();
    for (const ValueId value : outputs)
      node.add_string(node_field::outputs,
                      value == no_value ? unique(tensor_names_, layer.name + "_unused") : name_of(value));
    node.add_string(node_field::name, unique(node_names_, layer.name));
    node.add_string(node_field::type, layer.type);
    for (const Attribute& attribute : layer.attributes) write_attribute({node, node_field::attributes}, attribute);
  }

  void write_attribute(Writer message, const Attribute& attribute) {
    using Kind = Attribute::Kind;
    namespace field = attribute_field;
    message.add_string(field::name, attribute.name);
    for (const auto& known : attribute_kinds)
      if (known.second == attribute.kind) message.add_int64(field::kind, known.first);
    for (const Index value : attribute.integers)
      message.add_int64(attribute.kind == Kind::integer ? field::integer : field::integers, value);
    for (const double value : attribute.reals)
      message.add_float(attribute.kind == Kind::real ? field::real : field::reals, static_cast<float>(value));
    if (attribute.kind == Kind::text) message.add_string(field::text, attribute.text);
    for (const std::string& one : attribute.texts) message.add_string(field::texts, one);
    if (attribute.kind == Kind::tensor) write_tensor({message, field::tensor}, attribute.tensor, attribute.name);
    if (attribute.kind == Kind::subgraph) write_subgraph({message, field::graph}, attribute);
  }

  /// Its outputs must be written inside it, so each goes through an Identity.
  void write_subgraph(Writer graph, const Attribute& attribute) {
    graph.add_string(graph_field::name, attribute.name);
    for (std::size_t i = 0; i < attribute.subgraph.inputs.size(); ++i) {
      const ValueId value = attribute.subgraph.inputs[i];
      const TensorInfo& port = attribute.subgraph.input_ports[i];
      write_port({graph, graph_field::inputs}, {name_of(value), working_type(port.type), port.shape},
                 graph_.values[value]);
    }
    for (const Layer& layer : attribute.subgraph.layers) write_node({graph, graph_field::nodes}, layer);
    for (const ValueId value : attribute.subgraph.outputs) {
      const std::string result = unique(tensor_names_, name_of(value) + "_result");
      write_link(graph, name_of(value), result, 0);
      Writer(graph, graph_field::outputs).add_string(port_field::name, result);
    }
  }

  const Graph& graph_;
  std::vector<std::string> names_;  ///< for each value, once it has one
  std::set<std::string> tensor_names_, node_names_;
};

}  // namespace tenon::detail::onnx
