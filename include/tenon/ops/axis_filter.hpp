// The taps of a separable filter along one axis, for pooling and resizing.
#pragma once

#include <algorithm>
#include <vector>

#include "tenon/base/numeric.hpp"
#include "tenon/ops/operation.hpp"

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
  Index max_taps = 0;

  TENON_LAZY void add(Index first, const std::vector<double>& tap_weights) {
    // Neighbours often have the same weights: all but the edges of a pooling do.
    const Index count = to_index(tap_weights.size());
    const bool repeats = !outputs.empty() && outputs.back().count == count &&
                         std::equal(tap_weights.begin(), tap_weights.end(), weights.data() + outputs.back().weights);
    if (!repeats) weights.insert(weights.end(), tap_weights.begin(), tap_weights.end());
    outputs.push_back({first, count, to_index(weights.size()) - count});
    max_taps = std::max(max_taps, outputs.back().count);
  }
};

/// The most that a filter takes, with a copy of its weights as floats.
constexpr Index filter_bytes(Index outputs, Index max_taps) {
  return outputs * (to_index(sizeof(AxisFilter::Taps)) + max_taps * to_index(sizeof(double) + sizeof(float)));
}

/// The most that an operation's tables should take. All rows and channels of an image share them, so there they are
/// small. For a long signal they would be many times the signal, and its kernel must do without.
TENON_LAZY Index affordable_table_bytes(const Signature& signature) {
  constexpr Index always_affordable = 1 << 20;
  return std::max(always_affordable,
                  signature.inputs[0].elements() + signature.output.elements());  // a quarter, in float
}

}  // namespace tenon::detail
