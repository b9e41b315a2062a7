// From the bytes of an ONNX file to a Graph.
#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "tenon/formats/load_model.hpp"
#include "tenon/formats/onnx/declared_types.hpp"
#include "tenon/formats/onnx/messages.hpp"
#include "tenon/formats/onnx/operators.hpp"
#include "tenon/formats/onnx/port_scales.hpp"
#include "tenon/formats/refusals.hpp"

namespace tenon::detail::onnx {

class GraphReader {
 public:
  GraphReader(std::string_view bytes, const std::optional<std::string>& path, const ModelLimits& limits)
      : allowance_(limits), external_(path), model_(bytes, external_, allowance_) {}

  Graph read(const std::vector<std::string>& wanted) && {
    if (model_.outputs.empty())
      fail("it is not an ONNX, TFLite or Darknet model, or it is cut off: it has no graph with outputs");
    std::vector<std::string> results;  // the tensor behind each output
    if (wanted.empty())
      for (const Message& output : model_.outputs) results.push_back(text_field(output, 1));
    for (const std::string& name : wanted) results.push_back(tensor_called(name));
    const std::vector<std::size_t> order = needed_nodes_in_order(results);

    graph_.format = ModelFormat::onnx;
    for (const TensorMessage& tensor : model_.initializers) values_[tensor.name()] = Graph::no_value;
    refuse_missing_operators(order);
    for (const std::size_t position : order) refuse_unknown_definition(model_.nodes[position]);
    for (const TensorMessage& tensor : model_.initializers) add_initializer(tensor);
    for (const Message& input : model_.inputs)
      if (values_.count(text_field(input, 1)) == 0) add_input(input);  // old files list their weights as inputs
    for (const std::size_t position : order) add_layer(model_.nodes[position]);
    std::unordered_map<std::string, Message> declared;
    for (const Message& output : model_.outputs) declared.emplace(text_field(output, 1), output);
    for (std::size_t i = 0; i < results.size(); ++i)
      add_output(wanted.empty() ? results[i] : wanted[i], results[i], declared[results[i]]);
    const PortScales scales{model_.nodes, order, [this](const std::string& name) { return scalar_named(name); }};
    for (TensorInfo& input : graph_.inputs) input.quantization = scales.of_input(input);
    for (std::size_t i = 0; i < results.size(); ++i)
      graph_.outputs[i].quantization = scales.of_output(graph_.outputs[i].type, results[i]);
    graph_.metadata.properties = std::move(model_.properties);
    graph_.metadata.files.assign(external_.paths().begin(), external_.paths().end());
    return std::move(graph_);
  }

 private:
  /// A layer's name stands for its first output.
  std::string tensor_called(const std::string& name) const {
    std::vector<std::string> names;
    for (const Message& input : model_.inputs) names.push_back(text_field(input, 1));
    for (const TensorMessage& tensor : model_.initializers) names.push_back(tensor.name());
    for (const Node& node : model_.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
    if (!name.empty() && std::count(names.begin(), names.end(), name) > 0) return name;
    for (const Node& node : model_.nodes)
      if (node.name == name && !node.outputs.empty()) return node.outputs[0];
    refuse_unknown_tensor(name, names);
  }

  void add_initializer(const TensorMessage& tensor) {
    external_.note(tensor.location());
    types_.declare(tensor.name(), tensor.type_code());
    if (read_names_.count(tensor.name()) > 0)
      values_[tensor.name()] = graph_.add_value(tensor.read(external_, allowance_));
  }

  void add_input(const Message& input) {
    const TensorInfo port = read_port(input);
    types_.declare(port.name, type_code_of(input));
    const std::size_t value = graph_.add_value();
    graph_.inputs.push_back(port);
    graph_.input_values.push_back(value);
    values_[port.name] =
        type_code_of(input) == bool_code ? add_cast(graph_, port.name, value, lower::truth_type) : value;
  }

  void add_output(const std::string& name, const std::string& tensor, const Message& port) {
    graph_.outputs.push_back(read_port(port));
    graph_.outputs.back().name = name;
    const std::size_t value = value_named(tensor);
    const bool holds_truths = type_code_of(port) == bool_code || types_.of(tensor) == bool_code;
    graph_.output_values.push_back(holds_truths ? add_cast(graph_, name, value, DataType::uint8) : value);
  }

  /// The value of an initialiser or a Constant, if it is one number.
  std::optional<double> scalar_named(const std::string& name) const {
    const auto found = scalars_.find(name);
    const Constant* constant = found != scalars_.end()   ? found->second.get()
                               : values_.count(name) > 0 ? graph_.values[value_named(name)].get()
                                                         : nullptr;
    if (!constant || constant->elements().shape().elements() != 1) return std::nullopt;
    double value = 0;
    convert_elements(dense(constant->elements().type(), {}), constant->elements().data(), dense(DataType::float64, {}),
                     &value);
    return value;
  }

  /// The nodes that the outputs depend on, in the file's order as far as that lets each follow its inputs.
  std::vector<std::size_t> needed_nodes_in_order(const std::vector<std::string>& results) {
    const std::vector<Node>& nodes = model_.nodes;
    std::unordered_map<std::string, std::size_t> producers;
    for (std::size_t position = 0; position < nodes.size(); ++position)
      for (const std::string& name : nodes[position].outputs)
        if (!name.empty() && !producers.emplace(name, position).second)
          fail("two nodes write '", name, "': the file is damaged");

    std::vector<std::vector<std::size_t>> readers(nodes.size());
    std::vector<std::size_t> needed, waits_for(nodes.size());
    std::vector<bool> is_needed(nodes.size());
    const auto need = [&](const std::string& name) -> std::optional<std::size_t> {
      read_names_.insert(name);
      const auto producer = producers.find(name);
      if (producer == producers.end()) return std::nullopt;
      if (!is_needed[producer->second]) needed.push_back(producer->second);
      is_needed[producer->second] = true;
      return producer->second;
    };
    for (const std::string& name : results) need(name);
    std::set<std::size_t> ready;
    for (std::size_t visited = 0; visited < needed.size(); ++visited) {  // the list grows meanwhile
      const std::size_t position = needed[visited];
      for (const std::string& name : nodes[position].inputs) {
        if (const auto producer = need(name)) {
          readers[*producer].push_back(position);
          ++waits_for[position];
        }
      }
      if (waits_for[position] == 0) ready.insert(position);
    }

    std::vector<std::size_t> order;
    while (!ready.empty()) {
      order.push_back(*ready.begin());
      ready.erase(ready.begin());
      for (const std::size_t reader : readers[order.back()])
        if (--waits_for[reader] == 0) ready.insert(reader);
    }
    if (order.size() != needed.size()) fail("its nodes depend on each other in a cycle: the file is damaged");
    return order;
  }

  void refuse_missing_operators(const std::vector<std::size_t>& order) const {
    MissingOperators missing;
    for (const std::size_t position : order) {
      const Node& node = model_.nodes[position];
      if (find_operator(node)) continue;
      std::vector<std::string> computed;
      for (const std::string& name : node.inputs)
        if (!name.empty() && values_.count(name) == 0) computed.push_back(name);
      missing.add(is_standard_domain(node.domain) ? node.type : node.domain + '.' + node.type, computed);
    }
    missing.refuse_any();
    if (!order.empty() && model_.opset < 1) fail("it names no ONNX opset: the file is cut off or damaged");
  }

  /// Whatever Tenon does not know could change the result.
  void refuse_unknown_definition(const Node& node) const {
    const Operator& op = *find_operator(node);
    if (model_.opset > newest_opset)
      fail("its opset ", model_.opset, " is newer than Tenon knows: export it with opset ", newest_opset,
           " or an earlier one");
    if (!is_standard_domain(node.domain) && model_.runtime_opset != 1)
      fail("its opset ", model_.runtime_opset, " of ", runtime_domain, " is unknown: Tenon reads opset 1 of that");
    if (model_.opset < std::min(op.since, oldest_opset))
      fail("its opset ", model_.opset, " is older than Tenon knows for ", node.type, ": convert it to opset ",
           oldest_opset, " or a later one");
    for (const auto& attribute : node.attributes)
      if (!op.knows(attribute.first))
        fail("layer '", node.name, "' (", node.type, ") has the unknown attribute '", attribute.first,
             "': export the model without it");
  }

  std::size_t value_named(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail("it reads '", name, "', which nothing writes: the file is damaged");
    return found->second;
  }

  void add_layer(Node node) {
    types_.follow(node);
    if (node.type == "Constant" && node.attributes.count("value") > 0)
      scalars_[node.outputs[0]] = node.attributes["value"].tensor;
    Graph::Layer layer{node.name, node.type, {}, {}, {}, node.outputs[0]};
    for (const std::string& name : node.inputs)
      layer.inputs.push_back(name.empty() ? Graph::no_value : value_named(name));
    // Leaving out what nothing reads also lets optional outputs, such as Dropout's mask, go uncomputed.
    for (const std::string& name : node.outputs)
      layer.outputs.push_back(name.empty() || read_names_.count(name) == 0 ? Graph::no_value
                                                                           : values_[name] = graph_.add_value());
    const Operator* op = find_operator(node);
    layer.lower = [op, opset = model_.opset, kept = std::move(node)](Builder& b, const Operands& inputs) {
      return op->lower({b, kept, opset, inputs});
    };
    graph_.layers.push_back(std::move(layer));
  }

  Allowance allowance_;
  ExternalData external_;
  ModelMessage model_;
  DeclaredTypes types_;
  std::unordered_map<std::string, std::shared_ptr<const Constant>> scalars_;  ///< of Constant nodes
  std::unordered_set<std::string> read_names_;
  std::unordered_map<std::string, std::size_t> values_;
  Graph graph_;
};

inline Graph read(std::string_view bytes, const std::optional<std::string>& path, const LoadOptions& options) {
  try {
    return GraphReader(bytes, path, options.limits).read(options.outputs);
  } catch (const protozero::exception&) {
    fail("it is not an ONNX, TFLite or Darknet model, or it is cut off or damaged: download or export it again");
  }
}

}  // namespace tenon::detail::onnx
