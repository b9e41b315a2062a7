// Decodes the parts of an ONNX file that inference needs. Tensors and subgraphs stay encoded until they are wanted.
#pragma once

#include <map>

#include "tenon/formats/onnx/tensors.hpp"

namespace tenon::detail::onnx {

constexpr auto length_delimited = protozero::pbf_wire_type::length_delimited;

/// The last field with this number that holds a message, or an empty message.
TENON_SETUP Message child(Message parent, std::uint32_t field) {
  Message found;
  while (parent.next(field, length_delimited)) found = parent.get_message();
  return found;
}
TENON_SETUP std::string text_field(Message parent, std::uint32_t field) {
  return parent.next(field, length_delimited) ? parent.get_string() : "";
}
TENON_SETUP Index integer_field(Message parent, std::uint32_t field) {
  return parent.next(field, protozero::pbf_wire_type::varint) ? parent.get_int64() : 0;
}

/// Without its tensor or subgraph. Old files do not state its kind.
TENON_SETUP Attribute read_attribute(Message message) {
  using Kind = Attribute::Kind;
  namespace field = attribute_field;
  Attribute attribute{text_field(message, field::name)};
  const Index stated_kind = integer_field(message, field::kind);
  while (message.next()) {
    const std::uint32_t number = message.tag();
    switch (message.tag_and_type()) {
      case fixed32(field::real):
      case fixed32(field::reals): attribute.reals.push_back(message.get_float()); break;
      case delimited(field::reals): append(attribute.reals, message.get_packed_float()); break;
      case varint(field::integer):
      case varint(field::integers): attribute.integers.push_back(message.get_int64()); break;
      case delimited(field::integers): append(attribute.integers, message.get_packed_int64()); break;
      case delimited(field::text): attribute.text = message.get_string(); break;
      default: message.skip();
    }
    if (number == field::real) attribute.kind = Kind::real;
    if (number == field::reals) attribute.kind = Kind::reals;
    if (number == field::integers) attribute.kind = Kind::integers;
    if (number == field::text) attribute.kind = Kind::text;
    if (number == field::tensor) attribute.kind = Kind::tensor;
    if (number == field::graph) attribute.kind = Kind::subgraph;
  }
  for (const auto& known : attribute_kinds)
    if (known.first == stated_kind) attribute.kind = known.second;
  return attribute;
}

struct NodeMessage {
  std::string name, type, domain;
  std::vector<std::string> inputs, outputs;  ///< an empty name leaves out an optional one
  std::vector<Message> attributes;

  TENON_SETUP explicit NodeMessage(Message message) {
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(node_field::inputs): inputs.push_back(message.get_string()); break;
        case delimited(node_field::outputs): outputs.push_back(message.get_string()); break;
        case delimited(node_field::name): name = message.get_string(); break;
        case delimited(node_field::type): type = message.get_string(); break;
        case delimited(node_field::attributes): attributes.push_back(message.get_message()); break;
        case delimited(node_field::domain): domain = message.get_string(); break;
        default: message.skip();
      }
    }
    if (name.empty() && !outputs.empty()) name = outputs[0];
  }
};

TENON_SETUP std::string port_name(const Message& port) { return text_field(port, port_field::name); }

TENON_SETUP Message tensor_type_of(const Message& port) {
  return child(child(port, port_field::type), type_field::tensor);
}

TENON_SETUP Index type_code_of(const Message& port) {
  return integer_field(tensor_type_of(port), tensor_type_field::element_type);
}

/// Also gives the name of each axis, or an empty one.
TENON_SETUP TensorInfo read_port(const Message& message, std::vector<std::string>& axis_names) {
  TensorInfo port{port_name(message), DataType::float32, std::nullopt};
  if (const Index code = type_code_of(message); code != 0)
    port.type = with_error_context([&] { return "'" + port.name + "'"; }, [&] { return element_type(code); });
  Message tensor_type = tensor_type_of(message);
  if (!tensor_type.next(tensor_type_field::shape, length_delimited)) return port;
  port.shape = Shape{};
  axis_names.clear();
  for (Message shape = tensor_type.get_message(); shape.next(shape_field::axes, length_delimited);) {
    const Message axis = shape.get_message();
    const Index extent = integer_field(axis, axis_field::extent);  // exporters write 0 or -1 for an open one
    port.shape->push_back(extent > 0 ? extent : TensorInfo::open);
    axis_names.push_back(text_field(axis, axis_field::name));
  }
  return port;
}

/// The main graph, or a subgraph.
struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage<>> initializers;
  std::vector<Message> inputs, outputs;

  /// `node_count` goes on counting over all the graphs of a model.
  TENON_SETUP GraphMessage(Message graph, Allowance& allowance, std::size_t& node_count) {
    while (graph.next()) {
      switch (graph.tag_and_type()) {
        case delimited(graph_field::nodes):
          allowance.check_layers(++node_count);
          nodes.emplace_back(graph.get_message());
          break;
        case delimited(graph_field::initializers):
          allowance.spend(sizeof(TensorMessage<>));
          initializers.emplace_back(graph.get_message());
          break;
        case delimited(graph_field::inputs): inputs.push_back(graph.get_message()); break;
        case delimited(graph_field::outputs): outputs.push_back(graph.get_message()); break;
        case delimited(graph_field::sparse_initializers):
          fail("it has sparse weights, which Tenon does not read: export it with dense ones");
        default: graph.skip();
      }
    }
  }
};

struct ModelMessage {
  Index opset = 0, runtime_opset = 1;  ///< of the standard domain, and of ONNX Runtime's
  std::map<std::string, std::string> properties;
  Message graph;

  TENON_SETUP explicit ModelMessage(std::string_view bytes) {
    const Message model(bytes.data(), bytes.size());
    for (Message imports = model; imports.next(model_field::opsets, length_delimited);) {
      const Message set = imports.get_message();
      const std::string domain = text_field(set, opset_field::domain);
      if (is_standard_domain(domain)) opset = integer_field(set, opset_field::version);
      if (domain == runtime_domain) runtime_opset = integer_field(set, opset_field::version);
    }
    for (Message entries = model; entries.next(model_field::properties, length_delimited);)
      properties.insert(read_entry(entries.get_message()));
    graph = child(model, model_field::graph);
  }
};

}  // namespace tenon::detail::onnx
