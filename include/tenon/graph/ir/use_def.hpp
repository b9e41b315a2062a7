// The use-def index that every pass shares: for each tensor, the nodes that write it and those that read it.
//
// A node is a position among a Graph's layers or a Program's steps, and a tensor is a value or a storage.
#pragma once

#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

class UseDef {
 public:
  using Nodes = std::vector<std::size_t>;
  /// The reader of a graph's outputs.
  static constexpr std::size_t caller = ~std::size_t{0};

  TENON_SETUP explicit UseDef(const Program& program) : uses_(program.storages.size()) {
    for (std::size_t node = 0; node < program.steps.size(); ++node) {
      const Step& step = program.steps[node];
      if (step.is_removed()) continue;
      for (const Operand& input : step.inputs)
        if (input) uses_[input.storage].readers.push_back(node);
      for (const Operand& output : step.outputs) uses_[output.storage].writers.push_back(node);
    }
  }

  TENON_SETUP explicit UseDef(const Graph& graph) : uses_(graph.values.size()) {
    for (std::size_t node = 0; node < graph.layers.size(); ++node) {
      for_each_read(graph.layers[node], [&](ValueId value) { uses_[value].readers.push_back(node); });
      for (const ValueId value : graph.layers[node].outputs)
        if (value != no_value) uses_[value].writers.push_back(node);
    }
    for (const ValueId value : graph.output_values) uses_[value].readers.push_back(caller);
  }

  /// In order, and once for each operand. An absent tensor has none, nor has one that was made after the index.
  const Nodes& readers(std::size_t tensor) const { return tensor < uses_.size() ? uses_[tensor].readers : none_; }
  /// A storage has several where the parts of a concatenation are written into it.
  const Nodes& writers(std::size_t tensor) const { return tensor < uses_.size() ? uses_[tensor].writers : none_; }

  /// The node that reads it, if that is its only use.
  TENON_SETUP std::optional<std::size_t> sole_reader(std::size_t tensor) const {
    const Nodes& all = readers(tensor);
    return all.size() == 1 && all[0] != caller ? std::optional(all[0]) : std::nullopt;
  }
  /// The node that writes all of a tensor that is used only once. Its reader may absorb that node.
  TENON_SETUP std::optional<std::size_t> private_producer(std::size_t tensor) const {
    return sole_reader(tensor) && writers(tensor).size() == 1 ? std::optional(writers(tensor)[0]) : std::nullopt;
  }

  /// For a node that has taken over the work of others. The readers are then no longer in order.
  TENON_SETUP void add_reader(std::size_t tensor, std::size_t node) {
    if (tensor < uses_.size()) uses_[tensor].readers.push_back(node);
  }

  /// Notes that all uses of one tensor are now uses of another. Its nodes are then no longer in order.
  TENON_SETUP void merge(std::size_t from, std::size_t into) {
    const Uses moved = std::exchange(uses_[from], {});
    Uses& target = uses_[into];
    target.readers.insert(target.readers.end(), moved.readers.begin(), moved.readers.end());
    target.writers.insert(target.writers.end(), moved.writers.begin(), moved.writers.end());
  }

 private:
  struct Uses {
    Nodes readers, writers;
  };

  std::vector<Uses> uses_;
  Nodes none_;
};

}  // namespace tenon::detail
