// One of an ONNX file's graphs, with its subgraphs, cut down to the nodes that its results need and sorted
// topologically.
#pragma once

#include <queue>

#include "tenon/formats/onnx/messages.hpp"

namespace tenon::detail::onnx {

/// A number for each tensor's name: a node's position, or a value.
using NameTable = std::map<std::string, std::size_t>;

struct Scope {
  GraphMessage graph;
  std::vector<std::string> results = {};
  std::vector<std::size_t> order = {};  ///< of the nodes that run
  NameTable reads = {};                 ///< how often those nodes, their subgraphs and the results name each tensor
  std::vector<std::vector<Scope>> subgraphs = {};  ///< for each node that runs, in the order of its attributes
};

TENON_LAZY class ScopeSorter {
 public:
  explicit ScopeSorter(Allowance& allowance) : allowance_(allowance) {}

  GraphMessage decode(const Message& graph) { return {graph, allowance_, node_count_}; }

  /// By Kahn's algorithm. It keeps the file's order as far as that lets each node follow its inputs.
  Scope sorted(GraphMessage graph, std::vector<std::string> results, Index depth = 0) {
    Scope scope{std::move(graph), std::move(results)};
    const std::vector<NodeMessage>& nodes = scope.graph.nodes;
    const NameTable producers = producers_in(nodes);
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

    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t visited = 0; visited < needed.size(); ++visited) {  // the list grows meanwhile
      const std::size_t position = needed[visited];
      scope.subgraphs[position] = subgraphs_of(nodes[position], depth + 1);
      for (const std::string& name : nodes[position].inputs) need(name, position);
      for (const Scope& inner : scope.subgraphs[position])
        for (const std::string& name : captured_by(inner)) need(name, position);
      if (waits_for[position] == 0) ready.push(position);
    }

    while (!ready.empty()) {
      scope.order.push_back(ready.top());
      ready.pop();
      for (const std::size_t reader : readers[scope.order.back()])
        if (--waits_for[reader] == 0) ready.push(reader);
    }
    if (scope.order.size() != needed.size()) fail("its nodes depend on each other in a cycle: the file is damaged");
    return scope;
  }

  static std::vector<std::string> output_names(const GraphMessage& graph) {
    std::vector<std::string> names;
    for (const Message& output : graph.outputs) names.push_back(port_name(output));
    return names;
  }

 private:
  static NameTable producers_in(const std::vector<NodeMessage>& nodes) {
    NameTable producers;
    for (std::size_t position = 0; position < nodes.size(); ++position)
      for (const std::string& name : nodes[position].outputs)
        if (!name.empty() && !producers.insert({name, position}).second)
          fail("two nodes write '", name, "': the file is damaged");
    return producers;
  }

  std::vector<Scope> subgraphs_of(const NodeMessage& node, Index depth) {
    std::vector<Scope> scopes;
    for (const Message& attribute : node.attributes) {
      if (read_attribute(attribute).kind != Attribute::Kind::subgraph) continue;
      allowance_.check_nesting(depth);
      GraphMessage inner = decode(child(attribute, attribute_field::graph));
      std::vector<std::string> results = output_names(inner);
      scopes.push_back(sorted(std::move(inner), std::move(results), depth));
    }
    return scopes;
  }

  /// The tensors that a subgraph reads from the graphs around it.
  static std::vector<std::string> captured_by(const Scope& inner) {
    NameTable own = producers_in(inner.graph.nodes);
    for (const TensorMessage<>& tensor : inner.graph.initializers) own[tensor.name()];
    for (const Message& input : inner.graph.inputs) own[port_name(input)];
    std::vector<std::string> names;
    for (const auto& read : inner.reads)
      if (own.count(read.first) == 0) names.push_back(read.first);
    return names;
  }

  Allowance& allowance_;
  std::size_t node_count_ = 0;
};

}  // namespace tenon::detail::onnx
