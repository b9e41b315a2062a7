// Order statistics, which a few wild timings cannot move.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "tenon/base/config.hpp"

namespace tenon::detail {

/// Between the two nearest values, of which there must be some.
TENON_LAZY double percentile(std::vector<double> values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return *below + (position - std::floor(position)) * (*std::min_element(below + 1, values.end()) - *below);
}

TENON_LAZY double median(const std::vector<double>& values) { return percentile(values, 0.5); }

struct Interval {
  double low, high;
};

/// The fewest values whose range holds their true median 95 times in 100.
constexpr std::size_t fewest_for_interval = 6;

/// Holds the true median 95 times in 100, whatever the distribution. How many values lie below it is like the heads
/// in as many tosses of a coin. With too few values, it is their range.
TENON_LAZY Interval median_interval(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto count = static_cast<double>(values.size());
  const auto outside = static_cast<std::size_t>(std::max((count - 1) / 2 - 0.98 * std::sqrt(count), 0.0));
  return {values[outside], values[values.size() - 1 - outside]};
}

}  // namespace tenon::detail
