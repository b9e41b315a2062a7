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
  Attribute attribute;
  attribute.name = text_field(message, field::name);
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
      case delimited(field::texts): attribute.texts.push_back(message.get_string()); break;
      default: message.skip();
    }
    if (number == field::real) attribute.kind = Kind::real;
    if (number == field::reals) attribute.kind = Kind::reals;
    if (number == field::integers) attribute.kind = Kind::integers;
    if (number == field::text) attribute.kind = Kind::text;
    if (number == field::texts) attribute.kind = Kind::texts;
    if (number == field::tensor) attribute.kind = Kind::tensor;
    if (number == field::graph) attribute.kind = Kind::subgraph;
  }
  for (const auto& known : attribute_kinds)
    if (known.first == stated_kind) attribute.kind = known.second;
  return attribute;
}

/// Inside a function, an attribute may stand for one of the call's, which has another name.
struct NamedAttribute {
  std::string name;
  Message message;
};
using NamedAttributes = std::vector<NamedAttribute>;

TENON_SETUP NamedAttribute named(const Message& attribute) {
  return {text_field(attribute, attribute_field::name), attribute};
}

struct NodeMessage {
  std::string name, type, domain, overload;
  std::vector<std::string> inputs, outputs;  ///< an empty name leaves out an optional one
  NamedAttributes attributes;

  /// `arguments` are the attributes of the call whose function it is in.
  TENON_SETUP NodeMessage(Message message, const NamedAttributes& arguments) {
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(node_field::inputs): inputs.push_back(message.get_string()); break;
        case delimited(node_field::outputs): outputs.push_back(message.get_string()); break;
        case delimited(node_field::name): name = message.get_string(); break;
        case delimited(node_field::type): type = message.get_string(); break;
        case delimited(node_field::attributes): add_attribute(message.get_message(), arguments); break;
        case delimited(node_field::overload): overload = message.get_string(); break;
        case delimited(node_field::domain): domain = message.get_string(); break;
        default: message.skip();
      }
    }
    if (name.empty() && !outputs.empty()) name = outputs[0];
  }

  /// With its domain, unless that is the standard one.
  TENON_SETUP std::string full_type() const { return is_standard_domain(domain) ? type : domain + '.' + type; }

 private:
  /// One that refers to an argument which the call does not give is left out.
  TENON_SETUP void add_attribute(const Message& attribute, const NamedAttributes& arguments) {
    const std::string reference = text_field(attribute, attribute_field::reference);
    if (reference.empty()) return attributes.push_back(named(attribute));
    for (const NamedAttribute& argument : arguments)
      if (argument.name == reference) return attributes.push_back({named(attribute).name, argument.message});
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

TENON_SETUP std::vector<std::string> text_fields(Message parent, std::uint32_t field) {
  std::vector<std::string> all;
  while (parent.next(field, length_delimited)) all.push_back(parent.get_string());
  return all;
}

TENON_SETUP std::vector<Message> children(Message parent, std::uint32_t field) {
  std::vector<Message> all;
  while (parent.next(field, length_delimited)) all.push_back(parent.get_message());
  return all;
}

/// The main graph, a subgraph, or the body of a function.
struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<TensorMessage<>> initializers;
  std::vector<Message> inputs, outputs, inner_tensors;  ///< a function declares none
  std::vector<std::string> input_names, output_names;
};

TENON_SETUP std::string function_key(const std::string& domain, const std::string& type, const std::string& overload) {
  return text(is_standard_domain(domain) ? "" : domain, '\0', type, '\0', overload);
}

struct ModelMessage {
  Index opset = 0, runtime_opset = 1;  ///< of the standard domain, and of ONNX Runtime's
  std::map<std::string, std::string> properties;
  Message graph;
  std::map<std::string, Message> functions;  ///< by function_key()

  TENON_SETUP explicit ModelMessage(std::string_view bytes) {
    const Message model(bytes.data(), bytes.size());
    // A model that is nothing but calls may leave it to its functions to name the opset.
    for (const Message& function : children(model, model_field::functions)) {
      functions[function_key(text_field(function, function_field::domain), text_field(function, function_field::name),
                             text_field(function, function_field::overload))] = function;
      read_opsets(children(function, function_field::opsets));
    }
    read_opsets(children(model, model_field::opsets));
    for (const Message& entry : children(model, model_field::properties)) properties.insert(read_entry(entry));
    graph = child(model, model_field::graph);
  }

 private:
  TENON_SETUP void read_opsets(const std::vector<Message>& sets) {
    for (const Message& set : sets) {
      const std::string domain = text_field(set, opset_field::domain);
      if (is_standard_domain(domain)) opset = integer_field(set, opset_field::version);
      if (domain == runtime_domain) runtime_opset = integer_field(set, opset_field::version);
    }
  }
};

}  // namespace tenon::detail::onnx
