#pragma once

#include <algorithm>
#include <vector>

#include "tenon/core/numeric.hpp"

namespace tenon::detail {

/// For each output position along one axis: the input positions that it is made of, and their weights.
/// Pooling and resizing are both one such filter down the rows and one across them.
struct AxisFilter {
  struct Taps {
    Index first = 0, count = 0;  ///< input positions, all inside the input, `step` apart
    Index weights = 0;           ///< where their weights start
  };

  std::vector<Taps> outputs;
  std::vector<double> weights;
  Index step = 1;
  Index most_taps = 0;

  void add(Index first, const std::vector<double>& tap_weights) {
    outputs.push_back({first, to_index(tap_weights.size()), to_index(weights.size())});
    weights.insert(weights.end(), tap_weights.begin(), tap_weights.end());
    most_taps = std::max(most_taps, outputs.back().count);
  }
};

}  // namespace tenon::detail
