// From the bytes of an ONNX file to a Graph.
#pragma once

#include "tenon/formats/load_options.hpp"
#include "tenon/formats/onnx/declared_types.hpp"
#include "tenon/formats/onnx/operators.hpp"
#include "tenon/formats/onnx/port_scales.hpp"
#include "tenon/formats/onnx/scope.hpp"
#include "tenon/formats/refusals.hpp"

namespace tenon::detail::onnx {

TENON_LAZY class GraphReader {
 public:
  GraphReader(const ModelFiles& files, const ModelLimits& limits)
      : owner_(files.owner), allowance_(limits), external_(files.path), model_(files.main) {}

  Graph read(const std::vector<std::string>& wanted) && {
    const Scope main = main_scope(wanted);
    MissingOperators missing;
    note_missing_operators(main, missing);
    missing.refuse_any();

    Subgraph all = read_scope(main);
    graph_.format = ModelFormat::onnx;
    graph_.layers = std::move(all.layers);
    add_ports(main, all, wanted.empty() ? main.results : wanted);
    find_port_scales(graph_);
    graph_.metadata.properties = std::move(model_.properties);
    graph_.metadata.files = external_.paths();
    return std::move(graph_);
  }

 private:
  Scope main_scope(const std::vector<std::string>& wanted) {
    ScopeSorter<> sorter(allowance_);
    GraphMessage main = sorter.decode(model_.graph);
    if (main.outputs.empty())
      fail("it is not an ONNX, TFLite or Darknet model, or it is cut off: it has no graph with outputs");
    std::vector<std::string> results = wanted.empty() ? ScopeSorter<>::output_names(main) : std::vector<std::string>();
    for (const std::string& name : wanted) results.push_back(tensor_called(main, name));
    return sorter.sorted(std::move(main), std::move(results));
  }

  /// A layer's name stands for its first output.
  static std::string tensor_called(const GraphMessage& main, const std::string& name) {
    std::vector<std::string> names;
    for (const Message& input : main.inputs) names.push_back(port_name(input));
    for (const TensorMessage<>& tensor : main.initializers) names.push_back(tensor.name());
    for (const NodeMessage& node : main.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
    if (!name.empty() && std::count(names.begin(), names.end(), name) > 0) return name;
    for (const NodeMessage& node : main.nodes)
      if (node.name == name && !node.outputs.empty()) return node.outputs[0];
    refuse_unknown_tensor(name, names);
  }

  /// Null if there is none.
  static const Operator* find_operator(const NodeMessage& node) {
    if (is_standard_domain(node.domain)) return standard_operator(node.type);
    return node.domain == runtime_domain ? runtime_operator(node.type) : nullptr;
  }

  /// A model cannot stop inside a subgraph, so only the main graph has tensors to suggest.
  static void note_missing_operators(const Scope& scope, MissingOperators& missing, bool is_main = true) {
    NameTable weights;
    for (const TensorMessage<>& tensor : scope.graph.initializers) weights[tensor.name()];
    for (const std::size_t position : scope.order) {
      const NodeMessage& node = scope.graph.nodes[position];
      if (!find_operator(node)) {
        std::vector<std::string> computed;
        for (const std::string& name : node.inputs)
          if (is_main && !name.empty() && weights.count(name) == 0) computed.push_back(name);
        missing.add(is_standard_domain(node.domain) ? node.type : node.domain + '.' + node.type, computed);
      }
      for (const Scope& inner : scope.subgraphs[position]) note_missing_operators(inner, missing, /*is_main=*/false);
    }
  }

  /// Whatever Tenon does not know could change the result.
  void refuse_unknown_opset(const NodeMessage& node, const Operator& op) const {
    if (model_.opset < 1) fail("it names no ONNX opset: the file is cut off or damaged");
    if (model_.opset > newest_opset)
      fail("its opset ", model_.opset, " is newer than Tenon knows: export it with opset ", newest_opset,
           " or an earlier one");
    if (!is_standard_domain(node.domain) && model_.runtime_opset != 1)
      fail("its opset ", model_.runtime_opset, " of ", runtime_domain, " is unknown: Tenon reads opset 1 of that");
    if (model_.opset < std::min(op.since, oldest_opset))
      fail("its opset ", model_.opset, " is older than Tenon knows for ", node.type, ": convert it to opset ",
           oldest_opset, " or a later one");
  }

  Subgraph read_scope(const Scope& scope) {
    names_.emplace_back();
    Subgraph subgraph;
    for (const TensorMessage<>& tensor : scope.graph.initializers) {
      external_.note(tensor.location());
      names_.back()[tensor.name()] =
          scope.reads.count(tensor.name()) > 0 ? add_constant(tensor.name(), tensor) : no_value;
    }
    for (const Message& input : scope.graph.inputs) {
      if (names_.back().count(port_name(input)) > 0) continue;  // old files list their weights as inputs
      subgraph.inputs.push_back(names_.back()[port_name(input)] = graph_.add_value(port_name(input)));
      declare(graph_.values.back(), type_code_of(input));
    }
    for (const std::size_t position : scope.order) add_node(scope, position, subgraph.layers);
    for (const std::string& name : scope.results) subgraph.outputs.push_back(value_named(name));
    names_.pop_back();
    return subgraph;
  }

  ValueId add_constant(const std::string& name, const TensorMessage<>& tensor) {
    const ValueId value = graph_.add_value(name, tensor.read(external_, allowance_, owner_));
    declare(graph_.values[value], tensor.type_code());
    return value;
  }

  /// From the innermost scope outwards.
  ValueId value_named(const std::string& name) const {
    for (auto scope = names_.rbegin(); scope != names_.rend(); ++scope)
      if (const auto found = scope->find(name); found != scope->end() && found->second != no_value)
        return found->second;
    fail("it reads '", name, "', which nothing writes: the file is damaged");
  }

  void add_node(const Scope& scope, std::size_t position, std::vector<Layer>& layers) {
    const NodeMessage& node = scope.graph.nodes[position];
    const Operator& op = *find_operator(node);
    refuse_unknown_opset(node, op);
    Layer layer{is_standard_domain(node.domain) ? standard_dialect() : runtime_dialect(), node.type, node.name};
    layer.version = model_.opset;
    add_attributes(node, op, scope.subgraphs[position], layer);
    if (const Attribute* value = layer.find("value"); node.type == "Constant" && value && value->tensor != no_value) {
      graph_.values[value->tensor].name = node.outputs[0];
      names_.back()[node.outputs[0]] = value->tensor;
      return;
    }

    for (const std::string& name : node.inputs) layer.inputs.push_back(name.empty() ? no_value : value_named(name));
    // Leaving out what nothing reads also lets optional outputs, such as Dropout's mask, go uncomputed.
    for (const std::string& name : node.outputs) {
      const bool is_read = !name.empty() && scope.reads.count(name) > 0;
      layer.outputs.push_back(is_read ? names_.back()[name] = graph_.add_value(name) : no_value);
      // In opsets 7 to 13, a batch norm says that it trains by naming further outputs, whether or not anything reads
      // them.
      const bool names_statistics = node.type == "BatchNormalization" && layer.outputs.size() > 1 && !name.empty();
      if (names_statistics && model_.opset >= 7 && model_.opset < 14) layer.set_integer("training_mode", 1);
    }
    declare_results(graph_, layer);
    layers.push_back(std::move(layer));
  }

  void add_attributes(const NodeMessage& node, const Operator& op, const std::vector<Scope>& subgraphs, Layer& layer) {
    auto next_subgraph = subgraphs.begin();
    for (const Message& message : node.attributes) {
      Attribute attribute = read_attribute(message);
      if (attribute.kind == Attribute::Kind::subgraph) attribute.subgraph = read_scope(*next_subgraph++);
      if (attribute.name.rfind("__", 0) == 0) continue;  // a tool's own note
      if (!has_word(op.attributes, attribute.name))
        fail(layer.label(), " has the unknown attribute '", attribute.name, "': export the model without it");
      if (attribute.kind == Attribute::Kind::tensor)
        attribute.tensor = add_constant(node.name, TensorMessage<>(child(message, attribute_field::tensor)));
      layer.erase(attribute.name);
      layer.attributes.push_back(std::move(attribute));
    }
  }

  void add_ports(const Scope& main, const Subgraph& all, const std::vector<std::string>& output_names) {
    const auto describe = [&](const std::vector<Message>& ports, const NameTable& positions, ValueId id) {
      Value& value = graph_.values[id];
      const auto found = positions.find(value.name);
      const Message port = found == positions.end() ? Message() : ports[found->second];
      value.is_bool = value.is_bool || type_code_of(port) == bool_code;
      return read_port(port, value.axis_names);
    };
    const NameTable inputs = positions_of(main.graph.inputs), outputs = positions_of(main.graph.outputs);
    graph_.input_values = all.inputs;
    for (const ValueId value : all.inputs) graph_.inputs.push_back(describe(main.graph.inputs, inputs, value));
    for (std::size_t i = 0; i < all.outputs.size(); ++i) {
      graph_.add_output(describe(main.graph.outputs, outputs, all.outputs[i]), all.outputs[i]);
      graph_.outputs.back().name = output_names[i];
    }
  }

  static NameTable positions_of(const std::vector<Message>& ports) {
    NameTable positions;
    for (std::size_t i = 0; i < ports.size(); ++i) positions.insert({port_name(ports[i]), i});
    return positions;
  }

  std::shared_ptr<const void> owner_;
  Allowance allowance_;
  ExternalData<> external_;
  ModelMessage model_;
  std::vector<NameTable> names_;  ///< the values of each scope that is open
  Graph graph_;
};

TENON_SETUP Graph read(const ModelFiles& files, const LoadOptions& options) {
  try {
    return GraphReader<>(files, options.limits).read(options.outputs);
  } catch (const protozero::exception&) {
    fail("it is not an ONNX, TFLite or Darknet model, or it is cut off or damaged: download or export it again");
  }
}

}  // namespace tenon::detail::onnx
