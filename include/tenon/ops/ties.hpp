// Where a quantised result goes that lies halfway between two quantised values.
#pragma once

#include "tenon/base/numeric.hpp"

namespace tenon::detail {

/// ONNX, and Tenon's own operations, round to even. In LiteRT each operator has a rule of its own.
enum class Ties { to_even, up, away_from_real_zero, away_from_integer_zero };

/// Moves a number of steps just off a tie, so that rounding it to even follows another rule.
struct TieBreak {
  float pivot = 0, nudge = 0;

  TieBreak() = default;
  TieBreak(Ties rule, int zero_point)
      : pivot(rule == Ties::up                       ? -1e30F
              : rule == Ties::away_from_integer_zero ? static_cast<float>(-zero_point)
                                                     : 0),
        nudge(rule == Ties::to_even ? 0 : margin) {}

  bool has_pivot() const { return nudge != 0 && pivot > -1e29F; }
  float operator()(float steps) const { return steps + (steps < pivot ? -nudge : nudge); }

 private:
  /// Two units in the last place at 255 steps. That also covers the error of a multiplier such as 1/6.
  static constexpr float margin = 0x1p-15F;
};

}  // namespace tenon::detail
