// From the bytes of an ONNX file to a Graph.
#pragma once

#include "tenon/formats/load_options.hpp"
#include "tenon/formats/onnx/declared_types.hpp"
#include "tenon/formats/onnx/operators.hpp"
#include "tenon/formats/onnx/port_scales.hpp"
#include "tenon/formats/onnx/scope.hpp"
#include "tenon/formats/refusals.hpp"
#include "tenon/graph/lower/custom_dialect.hpp"

namespace tenon::detail::onnx {

TENON_LAZY class GraphReader {
 public:
  GraphReader(const ModelFiles& files, const LoadOptions& options)
      : options_(options), owner_(files.owner), allowance_(options.limits), external_(files.path), model_(files.main) {}

  Graph read() && {
    const Scope main = main_scope();
    MissingOperators missing;
    note_missing_operators(main, missing);
    missing.refuse_any();

    names_.emplace_back();
    add_inputs(main);
    add_outputs(main, read_nodes(main, graph_.layers));
    graph_.format = ModelFormat::onnx;
    find_port_scales(graph_);
    graph_.metadata.properties = std::move(model_.properties);
    graph_.metadata.files = external_.paths();
    return std::move(graph_);
  }

 private:
  Scope main_scope() {
    ScopeSorter<> sorter(allowance_, [this](const NodeMessage& node) { return function_of(node); });
    GraphMessage main = sorter.decode(model_.graph);
    if (main.outputs.empty())
      fail("it is not an ONNX, TFLite or Darknet model, or it is cut off: it has no graph with outputs");
    std::vector<std::string> results = options_.outputs.empty() ? main.output_names : std::vector<std::string>();
    for (const std::string& name : options_.outputs) results.push_back(tensor_called(main, name));
    for (const std::string& name : options_.inputs) starts_.push_back(tensor_called(main, name));
    return sorter.sorted(std::move(main), std::move(results), starts_);
  }

  /// A layer's name stands for its first output.
  static std::string tensor_called(const GraphMessage& main, const std::string& name) {
    std::vector<std::string> names = main.input_names;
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

  const CustomOperator* custom_operator(const NodeMessage& node) const {
    for (const std::string& name : {node.full_type(), node.type})
      if (const auto found = options_.operators.find(name); found != options_.operators.end()) return &found->second;
    return nullptr;
  }

  /// Null unless the node calls one of the model's own functions.
  const Message* function_of(const NodeMessage& node) const {
    if (model_.functions.empty() || custom_operator(node)) return nullptr;
    const auto found = model_.functions.find(function_key(node.domain, node.type, node.overload));
    return found == model_.functions.end() ? nullptr : &found->second;
  }

  /// A model cannot be cut inside a subgraph, so only the main graph has tensors to suggest.
  void note_missing_operators(const Scope& scope, MissingOperators& missing, bool is_main = true) const {
    NameTable computed;
    for (const std::size_t position : scope.order) {
      const NodeMessage& node = scope.graph.nodes[position];
      if (find_operator(node) || custom_operator(node) || function_of(node)) {
        if (is_main && node.type != "Constant") missing.pass();
      } else {
        std::vector<std::string> inputs, outputs;
        for (const std::string& name : node.inputs)
          if (computed.count(name) > 0) inputs.push_back(name);
        for (const std::string& name : node.outputs)
          if (is_main && !name.empty() && scope.reads.count(name) > 0) outputs.push_back(name);
        missing.add(node.full_type(), inputs, outputs);
      }
      for (const std::string& name : node.outputs)
        if (is_main && !name.empty() && node.type != "Constant") computed[name];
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
    if (node.type == "Scan" && model_.opset < op.since)
      fail("its Scan is that of opset 8, with a batch: export it with a later opset");
    if (model_.opset < std::min(op.since, oldest_opset))
      fail("its opset ", model_.opset, " is older than Tenon knows for ", node.type, ": convert it to opset ",
           oldest_opset, " or a later one");
  }

  /// One that the file does not list as an output is taken for a float tensor of any shape, until it is planned.
  void add_outputs(const Scope& main, const std::vector<ValueId>& results) {
    NameTable positions;
    for (std::size_t i = 0; i < main.graph.outputs.size(); ++i) positions.insert({main.graph.output_names[i], i});
    for (std::size_t i = 0; i < results.size(); ++i) {
      const auto found = positions.find(main.results[i]);
      const Message port = found == positions.end() ? Message() : main.graph.outputs[found->second];
      Value& value = graph_.values[results[i]];
      value.is_bool = value.is_bool || type_code_of(port) == bool_code;
      graph_.add_output(read_port(port, value.axis_names), results[i]);
      graph_.outputs.back().name = options_.outputs.empty() ? main.results[i] : options_.outputs[i];
    }
  }

  ValueId add_input_value(const std::string& name, Index type_code) {
    const ValueId value = names_.back()[name] = graph_.add_value(name);
    declare(graph_.values[value], type_code);
    return value;
  }

  /// Old files list their weights as inputs too.
  void add_inputs(const Scope& main) {
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      if (names_.back().count(starts_[i]) > 0) fail("it cannot start from '", options_.inputs[i], "' twice");
      const Message port = declaration_of(main.graph, starts_[i]);
      const Index code = type_code_of(port) != 0 ? type_code_of(port) : inferred_type_code(main.graph, starts_[i]);
      const ValueId value = graph_.input_values.emplace_back(add_input_value(starts_[i], code));
      graph_.inputs.push_back(read_port(port, graph_.values[value].axis_names));
      graph_.inputs.back().name = options_.inputs[i];
      graph_.inputs.back().type = element_type(code);
    }
    NameTable others = names_.back();
    for (const TensorMessage<>& tensor : main.graph.initializers) others[tensor.name()];
    for (const Message& port : main.graph.inputs) {
      const std::string name = port_name(port);
      if (!others.insert({name, 0}).second || (!starts_.empty() && main.reads.count(name) == 0)) continue;
      const ValueId value = graph_.input_values.emplace_back(add_input_value(name, type_code_of(port)));
      graph_.inputs.push_back(read_port(port, graph_.values[value].axis_names));
    }
  }

  /// Into the innermost table of names, which has the inputs already. Returns the results.
  std::vector<ValueId> read_nodes(const Scope& scope, std::vector<Layer>& layers) {
    for (const TensorMessage<>& tensor : scope.graph.initializers) {
      external_.note(tensor.location());
      if (scope.reads.count(tensor.name()) > 0 && names_.back().count(tensor.name()) == 0)
        names_.back()[tensor.name()] = add_constant(tensor.name(), tensor, names_.size() == 1);
    }
    for (const std::size_t position : scope.order) {
      function_of(scope.graph.nodes[position]) ? inline_call(scope, position, layers)
                                               : add_node(scope, position, layers);
    }
    std::vector<ValueId> results;
    for (const std::string& name : scope.results) {
      results.push_back(value_named(name));
      if (results.back() == no_value) refuse_unwritten(name);
    }
    return results;
  }

  Subgraph read_subgraph(const Scope& scope) {
    names_.emplace_back();
    Subgraph subgraph;
    std::vector<std::string> no_names;
    for (const Message& port : scope.graph.inputs) {
      subgraph.inputs.push_back(add_input_value(port_name(port), type_code_of(port)));
      subgraph.input_ports.push_back(read_port(port, no_names));
    }
    subgraph.outputs = read_nodes(scope, subgraph.layers);
    for (const Message& port : scope.graph.outputs) subgraph.output_ports.push_back(read_port(port, no_names));
    names_.pop_back();
    return subgraph;
  }

  /// A function sees nothing but its inputs. What it defines is named after the call, as in "block1/sum".
  void inline_call(const Scope& scope, std::size_t position, std::vector<Layer>& layers) {
    const NodeMessage& call = scope.graph.nodes[position];
    const Scope& body = scope.subgraphs[position][0];
    NameTable arguments;
    for (std::size_t i = 0; i < body.graph.input_names.size(); ++i)
      arguments[body.graph.input_names[i]] =
          i < call.inputs.size() && !call.inputs[i].empty() ? value_named(call.inputs[i]) : no_value;
    std::vector<NameTable> outside = std::exchange(names_, {arguments});
    const std::string outer_prefix = std::exchange(prefix_, prefix_ + call.name + '/');
    const ValueId first_own = graph_.values.size();
    const std::vector<ValueId> results = read_nodes(body, layers);
    names_ = std::move(outside);
    prefix_ = outer_prefix;
    auto result = results.begin();
    for (const std::string& name : call.outputs) {
      if (name.empty()) continue;
      if (*result >= first_own) graph_.values[*result].name = prefix_ + name;
      define(name, *result++);
    }
  }

  /// A tensor that the model starts from keeps its value, even if its node runs for another output.
  void define(const std::string& name, ValueId value) {
    const bool is_start = names_.size() == 1 && prefix_.empty() && std::count(starts_.begin(), starts_.end(), name) > 0;
    if (!is_start) names_.back()[name] = value;
    graph_.values[value].is_hidden = names_.size() > 1 || !prefix_.empty();
  }

  [[noreturn]] static void refuse_unwritten(const std::string& name) {
    fail("it reads '", name, "', which nothing writes: the file is damaged");
  }

  ValueId add_constant(const std::string& name, const TensorMessage<>& tensor, bool is_read_once = false) {
    const ValueId value = graph_.add_value(name, tensor.read(external_, allowance_, owner_, is_read_once));
    declare(graph_.values[value], tensor.type_code());
    return value;
  }

  /// From the innermost scope outwards. An input that a function was not given has no value.
  ValueId value_named(const std::string& name) const {
    for (auto scope = names_.rbegin(); scope != names_.rend(); ++scope)
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    refuse_unwritten(name);
  }

  void add_node(const Scope& scope, std::size_t position, std::vector<Layer>& layers) {
    const NodeMessage& node = scope.graph.nodes[position];
    const CustomOperator* const custom = custom_operator(node);
    const Operator* const op = custom ? nullptr : find_operator(node);
    if (op) refuse_unknown_opset(node, *op);
    Layer layer{is_standard_domain(node.domain) ? standard_dialect() : runtime_dialect(), node.type,
                prefix_ + node.name};
    layer.version = model_.opset;
    add_attributes(node, op, scope.subgraphs[position], layer);
    if (custom) make_custom(layer, *custom);
    if (const Attribute* value = layer.find("value");
        op && node.type == "Constant" && value && value->tensor != no_value) {
      graph_.values[value->tensor].name = prefix_ + node.outputs[0];
      return define(node.outputs[0], value->tensor);
    }

    for (const std::string& name : node.inputs) layer.inputs.push_back(name.empty() ? no_value : value_named(name));
    // Leaving out what nothing reads also lets optional outputs, such as Dropout's mask, go uncomputed.
    for (const std::string& name : node.outputs) {
      const bool is_read = !name.empty() && scope.reads.count(name) > 0;
      layer.outputs.push_back(is_read ? graph_.add_value(prefix_ + name) : no_value);
      if (is_read) define(name, layer.outputs.back());
      // In opsets 7 to 13, a batch norm says that it trains by naming further outputs, whether or not anything reads
      // them.
      const bool names_statistics = node.type == "BatchNormalization" && layer.outputs.size() > 1 && !name.empty();
      if (names_statistics && model_.opset >= 7 && model_.opset < 14) layer.set_integer("training_mode", 1);
    }
    if (op) declare_results(graph_, layer);
    layers.push_back(std::move(layer));
  }

  /// The user's own layers have no `op`, and take any attribute.
  void add_attributes(const NodeMessage& node, const Operator* op, const std::vector<Scope>& subgraphs, Layer& layer) {
    auto next_subgraph = subgraphs.begin();
    for (const NamedAttribute& given : node.attributes) {
      Attribute attribute = read_attribute(given.message);
      attribute.name = given.name;
      if (attribute.kind == Attribute::Kind::subgraph) attribute.subgraph = read_subgraph(*next_subgraph++);
      if (attribute.name.rfind("__", 0) == 0) continue;  // a tool's own note
      if (op && !has_word(op->attributes, attribute.name))
        fail(layer.label(), " has the unknown attribute '", attribute.name, "': export the model without it");
      if ((attribute.kind == Attribute::Kind::subgraph) != has_word("body else_branch then_branch", attribute.name))
        fail(layer.label(), " has an attribute '", attribute.name, "' of the wrong kind: the file is damaged");
      if (attribute.kind == Attribute::Kind::tensor)
        attribute.tensor = add_constant(node.name, TensorMessage<>(child(given.message, attribute_field::tensor)));
      layer.erase(attribute.name);
      layer.attributes.push_back(std::move(attribute));
    }
  }

  const LoadOptions& options_;
  std::shared_ptr<const void> owner_;
  Allowance allowance_;
  ExternalData<> external_;
  ModelMessage model_;
  std::vector<std::string> starts_;  ///< the tensors that LoadOptions::inputs names
  std::vector<NameTable> names_;     ///< the values of each scope that is open
  std::string prefix_;               ///< of the names inside a function
  Graph graph_;
};

TENON_SETUP Graph read(const ModelFiles& files, const LoadOptions& options) {
  try {
    return GraphReader<>(files, options).read();
  } catch (const protozero::exception&) {
    fail("it is not an ONNX, TFLite or Darknet model, or it is cut off or damaged: download or export it again");
  }
}

}  // namespace tenon::detail::onnx
