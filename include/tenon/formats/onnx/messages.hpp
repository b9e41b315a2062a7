// Decodes the parts of an ONNX file that inference needs.
#pragma once

#include "tenon/formats/onnx/node.hpp"
#include "tenon/formats/onnx/tensors.hpp"

namespace tenon::detail::onnx {

/// The last field with this number that holds a message, or an empty message.
inline Message child(Message parent, std::uint32_t field) {
  Message found;
  while (parent.next(field, protozero::pbf_wire_type::length_delimited)) found = parent.get_message();
  return found;
}

inline std::string text_field(Message parent, std::uint32_t field) {
  return parent.next(field, protozero::pbf_wire_type::length_delimited) ? parent.get_string() : "";
}

inline Index integer_field(Message parent, std::uint32_t field) {
  return parent.next(field, protozero::pbf_wire_type::varint) ? parent.get_int64() : 0;
}

inline void read_attribute(Message message, ExternalData& external, Allowance& allowance, Node& node) {
  Attribute& attribute = node.attributes[text_field(message, 1)];
  while (message.next()) {
    switch (message.tag_and_type()) {
      case fixed32(2):
      case fixed32(7): attribute.reals.push_back(message.get_float()); break;
      case delimited(7): append(attribute.reals, message.get_packed_float()); break;
      case varint(3):
      case varint(8): attribute.integers.push_back(message.get_int64()); break;
      case delimited(8): append(attribute.integers, message.get_packed_int64()); break;
      case delimited(4): attribute.text = message.get_string(); break;
      case delimited(5): {
        const TensorMessage tensor(message.get_message());
        attribute.tensor = tensor.read(external, allowance);
        attribute.tensor_type = tensor.type_code();
        break;
      }
      default: message.skip();
    }
  }
}

inline Node read_node(Message message, ExternalData& external, Allowance& allowance) {
  Node node;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case delimited(1): node.inputs.push_back(message.get_string()); break;
      case delimited(2): node.outputs.push_back(message.get_string()); break;
      case delimited(3): node.name = message.get_string(); break;
      case delimited(4): node.type = message.get_string(); break;
      case delimited(5): read_attribute(message.get_message(), external, allowance, node); break;
      case delimited(7): node.domain = message.get_string(); break;
      default: message.skip();
    }
  }
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
  return node;
}

inline Index type_code_of(const Message& value_info) { return integer_field(child(child(value_info, 2), 1), 1); }

inline TensorInfo read_port(const Message& value_info) {
  TensorInfo port{text_field(value_info, 1), DataType::float32, std::nullopt};
  Message tensor_type = child(child(value_info, 2), 1);
  if (const Index code = integer_field(tensor_type, 1); code != 0)
    port.type = blaming([&] { return "'" + port.name + "'"; }, [&] { return element_type(code); });
  if (!tensor_type.next(2, protozero::pbf_wire_type::length_delimited)) return port;
  port.shape = Shape{};
  for (Message shape = tensor_type.get_message(); shape.next(1, protozero::pbf_wire_type::length_delimited);) {
    const Index extent = integer_field(shape.get_message(), 1);  // exporters write 0 or -1 for an open one
    port.shape->push_back(extent > 0 ? extent : TensorInfo::open);
  }
  return port;
}

struct ModelMessage {
  Index opset = 0, runtime_opset = 1;  ///< of the standard domain, and of ONNX Runtime's
  std::map<std::string, std::string> properties;
  std::vector<Node> nodes;
  std::vector<TensorMessage> initializers;
  std::vector<Message> inputs, outputs;

  ModelMessage(std::string_view bytes, ExternalData& external, Allowance& allowance) {
    const Message model(bytes.data(), bytes.size());
    for (Message imports = model; imports.next(8, protozero::pbf_wire_type::length_delimited);) {
      const Message set = imports.get_message();
      if (is_standard_domain(text_field(set, 1))) opset = integer_field(set, 2);
      if (text_field(set, 1) == runtime_domain) runtime_opset = integer_field(set, 2);
    }
    for (Message entries = model; entries.next(14, protozero::pbf_wire_type::length_delimited);)
      properties.insert(read_entry(entries.get_message()));
    for (Message graph = child(model, 7); graph.next();) {
      switch (graph.tag_and_type()) {
        case delimited(1):
          allowance.check_layers(nodes.size() + 1);
          nodes.push_back(read_node(graph.get_message(), external, allowance));
          break;
        case delimited(5):
          allowance.spend(sizeof(TensorMessage));
          initializers.emplace_back(graph.get_message());
          break;
        case delimited(11): inputs.push_back(graph.get_message()); break;
        case delimited(12): outputs.push_back(graph.get_message()); break;
        case delimited(15): fail("it has sparse weights, which Tenon does not read: export it with dense ones");
        default: graph.skip();
      }
    }
  }
};

}  // namespace tenon::detail::onnx
