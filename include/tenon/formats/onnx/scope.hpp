// One of an ONNX file's graphs, with its subgraphs, cut down to the nodes that its results need and sorted
// topologically.
#pragma once

#include <set>

#include "tenon/formats/onnx/messages.hpp"

namespace tenon::detail::onnx {

/// A number for each tensor's name: a node's position, or a value.
using NameTable = std::map<std::string, std::size_t>;

struct Scope {
  GraphMessage graph;
  std::vector<std::string> results = {};
  std::vector<std::size_t> order = {};  ///< of the nodes that run
  NameTable reads = {};                 ///< how often those nodes, their subgraphs and the results name each tensor
  /// For each node that runs: its subgraphs in the order of its attributes, or the body of the function that it calls.
  std::vector<std::vector<Scope>> subgraphs = {};
};

TENON_LAZY class ScopeSorter {
 public:
  /// `function_of(node)` is null unless the node is a call.
  ScopeSorter(Allowance& allowance, std::function<const Message*(const NodeMessage&)> function_of)
      : allowance_(allowance), function_of_(std::move(function_of)) {}

  /// `arguments` are the attributes of the call that it is inside of.
  GraphMessage decode(const Message& message, const NamedAttributes& arguments = {}) {
    if (Message(message).next(graph_field::sparse_initializers, length_delimited))
      fail("it has sparse weights, which Tenon does not read: export it with dense ones");
    GraphMessage graph;
    graph.nodes = decode_nodes(message, graph_field::nodes, arguments);
    for (Message rest = message; rest.next(graph_field::initializers, length_delimited);) {
      allowance_.spend(sizeof(TensorMessage<>));
      graph.initializers.emplace_back(rest.get_message());
    }
    graph.inputs = children(message, graph_field::inputs);
    graph.outputs = children(message, graph_field::outputs);
    graph.inner_tensors = children(message, graph_field::inner_tensors);
    for (const Message& port : graph.inputs) graph.input_names.push_back(port_name(port));
    for (const Message& port : graph.outputs) graph.output_names.push_back(port_name(port));
    return graph;
  }

  /// By Kahn's algorithm. It keeps the file's order as far as that lets each node follow its inputs. The `starts` are
  /// given from outside, so nothing needs their nodes for them.
  Scope sorted(GraphMessage graph, std::vector<std::string> results, const std::vector<std::string>& starts = {},
               const NamedAttributes& arguments = {}, Index depth = 0) {
    Scope scope{std::move(graph), std::move(results)};
    const std::vector<NodeMessage>& nodes = scope.graph.nodes;
    NameTable producers = producers_in(nodes);
    for (const std::string& name : starts) producers.erase(name);
    scope.subgraphs.resize(nodes.size());

    std::vector<std::vector<std::size_t>> readers(nodes.size());
    std::vector<std::size_t> needed, waits_for(nodes.size());
    std::vector<bool> is_needed(nodes.size());
    const auto need = [&](const std::string& name, std::optional<std::size_t> reader) {
      ++scope.reads[name];
      const auto producer = producers.find(name);
      if (producer == producers.end()) return;
      if (!is_needed[producer->second]) needed.push_back(producer->second);
      is_needed[producer->second] = true;
      if (!reader) return;
      readers[producer->second].push_back(*reader);
      ++waits_for[*reader];
    };
    for (const std::string& name : scope.results) need(name, std::nullopt);

    std::set<std::size_t> ready;
    for (std::size_t visited = 0; visited < needed.size(); ++visited) {  // the list grows meanwhile
      const std::size_t position = needed[visited];
      for (const std::string& name : nodes[position].inputs) need(name, position);
      if (const Message* function = function_of_(nodes[position])) {
        scope.subgraphs[position].push_back(body_of(*function, nodes[position], depth + 1));
      } else {
        scope.subgraphs[position] = subgraphs_of(nodes[position], arguments, depth + 1);
        for (const Scope& inner : scope.subgraphs[position])
          for (const std::string& name : captured_by(inner)) need(name, position);
      }
      if (waits_for[position] == 0) ready.insert(position);
    }

    while (!ready.empty()) {
      scope.order.push_back(*ready.begin());
      ready.erase(ready.begin());
      for (const std::size_t reader : readers[scope.order.back()])
        if (--waits_for[reader] == 0) ready.insert(reader);
    }
    if (scope.order.size() != needed.size()) fail("its nodes depend on each other in a cycle: the file is damaged");
    return scope;
  }

 private:
  std::vector<NodeMessage> decode_nodes(Message parent, std::uint32_t field, const NamedAttributes& arguments) {
    std::vector<NodeMessage> nodes;
    while (parent.next(field, length_delimited)) {
      allowance_.check_layers(++node_count_);
      const Message node = parent.get_message();
      nodes.emplace_back(node, arguments);
    }
    return nodes;
  }

  /// Each call gets a copy of its own, with its attributes filled in, and only what its outputs need.
  Scope body_of(const Message& function, const NodeMessage& call, Index depth) {
    allowance_.check_nesting(depth);
    allowance_.spend(to_index(function.length()));
    NamedAttributes arguments = call.attributes;
    for (const Message& fallback : children(function, function_field::defaults)) arguments.push_back(named(fallback));
    GraphMessage body;
    body.nodes = decode_nodes(function, function_field::nodes, arguments);
    body.input_names = text_fields(function, function_field::inputs);
    body.output_names = text_fields(function, function_field::outputs);
    if (call.inputs.size() > body.input_names.size() || call.outputs.size() > body.output_names.size())
      fail("layer '", call.name, "' has more inputs or outputs than its function ", call.full_type(),
           ": the file is damaged");
    std::vector<std::string> results;
    for (std::size_t i = 0; i < call.outputs.size(); ++i)
      if (!call.outputs[i].empty()) results.push_back(body.output_names[i]);
    return sorted(std::move(body), std::move(results), {}, arguments, depth);
  }
  static NameTable producers_in(const std::vector<NodeMessage>& nodes) {
    NameTable producers;
    for (std::size_t position = 0; position < nodes.size(); ++position)
      for (const std::string& name : nodes[position].outputs)
        if (!name.empty() && !producers.insert({name, position}).second)
          fail("two nodes write '", name, "': the file is damaged");
    return producers;
  }

  std::vector<Scope> subgraphs_of(const NodeMessage& node, const NamedAttributes& arguments, Index depth) {
    std::vector<Scope> scopes;
    for (const NamedAttribute& attribute : node.attributes) {
      if (read_attribute(attribute.message).kind != Attribute::Kind::subgraph) continue;
      allowance_.check_nesting(depth);
      GraphMessage inner = decode(child(attribute.message, attribute_field::graph), arguments);
      std::vector<std::string> results = inner.output_names;
      scopes.push_back(sorted(std::move(inner), std::move(results), {}, arguments, depth));
    }
    return scopes;
  }

  /// The tensors that a subgraph reads from the graphs around it.
  static std::vector<std::string> captured_by(const Scope& inner) {
    NameTable own = producers_in(inner.graph.nodes);
    for (const TensorMessage<>& tensor : inner.graph.initializers) own[tensor.name()];
    for (const std::string& name : inner.graph.input_names) own[name];
    std::vector<std::string> names;
    for (const auto& read : inner.reads)
      if (own.count(read.first) == 0) names.push_back(read.first);
    return names;
  }

  Allowance& allowance_;
  std::function<const Message*(const NodeMessage&)> function_of_;
  std::size_t node_count_ = 0;  ///< over all the graphs of a model
};

}  // namespace tenon::detail::onnx
