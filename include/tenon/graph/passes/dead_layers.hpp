// Dead-code elimination on a Graph.
#pragma once

#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

/// Drops the layers that no output needs, and lets go of the constants that nothing reads.
TENON_SETUP void remove_dead_layers(Graph& graph) {
  std::vector<bool> is_read(graph.values.size());
  for (const ValueId value : graph.output_values) is_read[value] = true;
  const auto is_needed = [&](ValueId value) { return value != no_value && is_read[value]; };
  std::vector<Layer> kept;
  for (auto layer = graph.layers.rbegin(); layer != graph.layers.rend(); ++layer) {
    if (std::none_of(layer->outputs.begin(), layer->outputs.end(), is_needed)) continue;
    for_each_read(*layer, [&](ValueId value) { is_read[value] = true; });
    kept.push_back(std::move(*layer));
  }
  std::reverse(kept.begin(), kept.end());
  graph.layers = std::move(kept);
  for (ValueId value = 0; value < is_read.size(); ++value)
    if (!is_read[value]) graph.values[value].constant = nullptr;
}

}  // namespace tenon::detail
