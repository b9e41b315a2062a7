#include "document.hpp"

#include <filesystem>
#include <protozero/pbf_writer.hpp>

namespace cli::quantizer {
namespace {

namespace onnx = tenon::detail::onnx;
using onnx::delimited;
using onnx::float_code;
using onnx::half_code;
using onnx::Message;
using protozero::pbf_writer;
using tenon::DataType;
using tenon::Index;

// The numbers of fields and enumerators are those of onnx.proto.

std::string bytes_of(const Message& message) { return {message.data().data(), message.data().size()}; }

Index code_of(DataType type) {
  constexpr Index codes[] = {float_code, 11, half_code, 3, 2, 6, 7};
  return codes[static_cast<int>(type)];
}

void write_tensor(pbf_writer writer, const std::string& name, const tenon::AnyTensor& values, Index code) {
  for (const Index extent : values.shape()) writer.add_int64(1, extent);
  writer.add_int64(2, code);
  writer.add_string(8, name);
  writer.add_bytes(9, static_cast<const char*>(values.data()),
                   values.size() * static_cast<std::size_t>(tenon::detail::element_size(values.type())));
}

void write_node(pbf_writer writer, const Node& node) {
  for (const std::string& name : node.inputs) writer.add_string(1, name);
  for (const std::string& name : node.outputs) writer.add_string(2, name);
  writer.add_string(3, node.name);
  writer.add_string(4, node.type);
  for (const auto& [name, attribute] : node.encoded) writer.add_message(5, attribute);
  if (!node.domain.empty()) writer.add_string(7, node.domain);
}

Node read_editable(Message message, onnx::ExternalData& external) {
  tenon::detail::Allowance unlimited(tenon::detail::no_limits());  // load_model has passed the file
  Node node{onnx::read_node(message, external, unlimited), {}};
  while (message.next(5, protozero::pbf_wire_type::length_delimited)) {
    const Message attribute = message.get_message();
    node.encoded[onnx::text_field(attribute, 1)] = bytes_of(attribute);
  }
  if (node.type == "Cast" && node.integer("to", 0) == half_code) node.set("to", float_code);
  return node;
}

}  // namespace

bool Node::is_among(std::initializer_list<std::string_view> types) const {
  return onnx::is_standard_domain(domain) && std::find(types.begin(), types.end(), type) != types.end();
}

Index Node::integer(const std::string& attribute, Index otherwise) const {
  const auto found = attributes.find(attribute);
  return found == attributes.end() ? otherwise : found->second.integers.empty() ? 0 : found->second.integers[0];
}

double Node::real(const std::string& attribute, double otherwise) const {
  const auto found = attributes.find(attribute);
  return found == attributes.end() ? otherwise : found->second.reals.empty() ? 0 : found->second.reals[0];
}

void Node::set(const std::string& attribute, Index value) {
  erase(attribute);
  attributes[attribute].integers = {value};
  pbf_writer writer(encoded[attribute]);
  writer.add_string(1, attribute);
  writer.add_int64(3, value);
  writer.add_enum(20, 2);
}

void Node::set(const std::string& attribute, const std::string& value) {
  erase(attribute);
  attributes[attribute].text = value;
  pbf_writer writer(encoded[attribute]);
  writer.add_string(1, attribute);
  writer.add_string(4, value);
  writer.add_enum(20, 3);
}

void Node::erase(const std::string& attribute) {
  attributes.erase(attribute);
  encoded.erase(attribute);
}

Document::Document(const std::string& path, const tenon::ModelLimits& limits) : limits_(limits) {
  const tenon::detail::Buffer file = tenon::detail::read_file(path);
  const Message whole(file.as<char>(), static_cast<std::size_t>(file.size()));
  onnx::ExternalData external(path);
  ir_version_ = onnx::integer_field(whole, 1);
  for (Message model = whole; model.next();) {
    if (model.tag_and_type() == delimited(14)) {
      properties.insert(onnx::read_entry(model.get_message()));
    } else if (model.tag_and_type() == delimited(8)) {
      const Message set = model.get_message();
      if (onnx::is_standard_domain(onnx::text_field(set, 1))) opset = onnx::integer_field(set, 2);
    } else {
      model.skip();
    }
  }

  const auto keep = [&](const std::string& name, const onnx::TensorMessage& tensor) {
    tenon::AnyTensor values(tensor.stored(external));
    constants[name] = values.type() == DataType::float16 ? tenon::cast<float>(values) : std::move(values);
    names_.insert(name);
    if (tensor.holds_truths()) truths_.insert(name);
  };
  std::vector<Message> ports[2];
  for (Message graph = onnx::child(whole, 7); graph.next();) {
    switch (graph.tag_and_type()) {
      case delimited(1): nodes.push_back(read_editable(graph.get_message(), external)); break;
      case delimited(5): {
        const onnx::TensorMessage tensor(graph.get_message());
        keep(tensor.name(), tensor);
        break;
      }
      case delimited(11): ports[0].push_back(graph.get_message()); break;
      case delimited(12): ports[1].push_back(graph.get_message()); break;
      default: graph.skip();
    }
  }
  for (Node& node : nodes) {
    names_.insert(node.name);
    names_.insert(node.outputs.begin(), node.outputs.end());
    if (!node.is_among({"Constant"}) || node.encoded.count("value") == 0 || node.outputs.size() != 1) continue;
    keep(node.outputs[0], onnx::TensorMessage(onnx::child(Message(node.encoded["value"]), 5)));
    node.outputs.clear();
  }
  for (const Message& input : ports[0])
    if (constants.count(onnx::text_field(input, 1)) == 0)
      add_port(input, /*is_input=*/true);  // old files list their weights too
  for (const Message& output : ports[1]) add_port(output, /*is_input=*/false);
}

void Document::add_port(const Message& port, bool is_input) {
  const std::string name = onnx::text_field(port, 1);
  names_.insert(name);
  pbf_writer(ports_).add_message(is_input ? 11 : 12, bytes_of(port));
  if (!is_input) outputs.push_back(name);
  if (onnx::read_port(port).type != DataType::float16) return;
  const std::string inner = new_name(name + "_float");
  for (Node& node : nodes)
    for (Names* list : {&node.inputs, &node.outputs}) std::replace(list->begin(), list->end(), name, inner);
  Node cast = new_node("Cast", {is_input ? name : inner}, is_input ? inner : name);
  cast.set("to", is_input ? float_code : half_code);
  nodes.insert(is_input ? nodes.begin() : nodes.end(), cast);
}

std::map<std::string, std::vector<const Node*>> Document::readers() const {
  std::map<std::string, const Node*> producers;
  for (const Node& node : nodes)
    for (const std::string& name : node.outputs) producers[name] = &node;
  std::map<std::string, std::vector<const Node*>> found;
  for (const std::string& name : outputs) found[name].push_back(nullptr);
  std::set<const Node*> visited;
  for (Names pending = outputs; !pending.empty();) {
    const auto producer = producers.find(pending.back());
    pending.pop_back();
    if (producer == producers.end() || !visited.insert(producer->second).second) continue;
    for (const std::string& name : producer->second->inputs) {
      if (name.empty()) continue;
      found[name].push_back(producer->second);
      pending.push_back(name);
    }
  }
  return found;
}

std::string Document::bytes() const {
  const auto read = readers();
  const auto is_read = [&](const std::string& name) { return read.count(name) > 0; };
  std::string graph = ports_, all;
  {
    pbf_writer writer(graph);
    writer.add_string(2, "quantized");
    for (const Node& node : nodes)
      if (std::any_of(node.outputs.begin(), node.outputs.end(), is_read)) write_node({writer, 1}, node);
    for (const auto& [name, values] : constants)
      if (is_read(name))
        write_tensor({writer, 5}, name, values, truths_.count(name) > 0 ? onnx::bool_code : code_of(values.type()));
  }
  if (graph.size() > INT32_MAX) fail("the model is too large for one ONNX file, which holds 2 GB");
  pbf_writer writer(all);
  writer.add_int64(1, std::max<Index>(ir_version_, 7));
  writer.add_string(2, "Tenon");
  writer.add_message(7, graph);
  pbf_writer(writer, 8).add_int64(2, opset);
  for (const auto& [key, value] : properties) {
    pbf_writer entry(writer, 14);
    entry.add_string(1, key);
    entry.add_string(2, value);
  }
  return all;
}

tenon::Model Document::model(const Names& wanted) const {
  const std::string file = bytes();
  return tenon::load_model(file.data(), file.size(), {wanted, "", false, limits_});
}

std::string Document::new_name(const std::string& like) {
  std::string name = like;
  for (int number = 2; !names_.insert(name).second; ++number) name = text(like, '_', number);
  return name;
}

std::string Document::add_constant(const std::string& like, tenon::AnyTensor values) {
  std::string name = new_name(like);
  constants[name] = std::move(values);
  return name;
}

Node Document::new_node(const std::string& type, const Names& inputs, const std::string& output) {
  return {{new_name(output + '_' + type), type, "", inputs, {output}, {}}, {}};
}

const tenon::AnyTensor* Document::weights(const std::string& name) const {
  const auto found = constants.find(name);
  return found != constants.end() && found->second.type() == DataType::float32 && found->second.size() > 0
             ? &found->second
             : nullptr;
}

}  // namespace cli::quantizer
