// Dead-code elimination on a Graph.
#pragma once

#include <set>

#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

/// Drops the layers that none of the `results` need. Returns all the values that are still read.
TENON_SETUP std::set<ValueId> remove_dead_layers(std::vector<Layer>& layers, const std::vector<ValueId>& results) {
  std::set<ValueId> read(results.begin(), results.end());
  const auto is_needed = [&](ValueId value) { return value != no_value && read.count(value) > 0; };
  std::vector<Layer> kept;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (std::none_of(layer->outputs.begin(), layer->outputs.end(), is_needed)) continue;
    for_each_read(*layer, [&](ValueId value) { read.insert(value); });
    kept.push_back(std::move(*layer));
  }
  std::reverse(kept.begin(), kept.end());
  layers = std::move(kept);
  return read;
}

/// The same, and lets go of the constants that nothing reads.
TENON_SETUP void remove_dead_layers(Graph& graph) {
  const std::set<ValueId> read = remove_dead_layers(graph.layers, graph.output_values);
  for (ValueId value = 0; value < graph.values.size(); ++value)
    if (read.count(value) == 0) graph.values[value].constant = nullptr;
}

}  // namespace tenon::detail
