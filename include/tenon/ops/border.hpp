// What lies beyond the edge of a tensor.
#pragma once

#include <algorithm>

#include "tenon/base/numeric.hpp"

namespace tenon {

/// How `abcd` goes on past its ends. The names are NumPy's.
enum class Border {
  constant,   ///< `00|abcd|00`, or any other value
  edge,       ///< `aa|abcd|dd`
  reflect,    ///< `cb|abcd|cb`
  wrap,       ///< `cd|abcd|ab`
  symmetric,  ///< `ba|abcd|dc`
};

namespace detail {

/// The position on an axis whose value `position` has, or -1 for a constant.
inline Index brought_inside(Index position, Index extent, Border border) {
  if (position >= 0 && position < extent) return position;
  if (border == Border::constant) return -1;
  if (border == Border::edge || extent == 1) return std::clamp<Index>(position, 0, extent - 1);
  const Index mirror = border == Border::symmetric ? 2 * extent - 1 : 2 * extent - 2;
  const Index period = border == Border::wrap ? extent : border == Border::symmetric ? mirror + 1 : mirror;
  const Index phase = (position % period + period) % period;
  return phase < extent ? phase : mirror - phase;
}

}  // namespace detail
}  // namespace tenon
