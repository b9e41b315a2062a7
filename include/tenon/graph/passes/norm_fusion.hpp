// Finds the normalisations that are spelled out in means and arithmetic, and makes each one step.
//
// Every format's own LayerNorm, RMSNorm, GroupNorm and InstanceNorm are lowered to the first of these forms. A scale, a
// shift and an activation that follow are left to epilogue fusion.
#pragma once

#include "tenon/graph/passes/pattern.hpp"

namespace tenon::detail {

struct NormFusion {
  enum Input : std::size_t { x, epsilon, scale, shift };

  bool centers;
  Pattern pattern;
};

TENON_SETUP std::vector<NormFusion> norm_fusions() {
  const Pattern x = Pattern::input(NormFusion::x), epsilon = Pattern::input(NormFusion::epsilon);
  const Pattern scale = Pattern::input(NormFusion::scale), shift = Pattern::input(NormFusion::shift);
  const Pattern mean = Pattern::mean(x), centered = x - mean;
  const auto rms = [&](const Pattern& y) { return Pattern({Unary::sqrt}, Pattern::mean(y * y) + epsilon); };
  const auto inverse = [](const Pattern& y) { return Pattern({Unary::reciprocal}, y); };
  const Pattern factor = inverse(rms(centered)), scaled_factor = factor * scale;
  return {
      {true, centered / rms(centered)},
      {true, centered * factor},
      {true, centered * (1 / rms(centered))},
      {true, x * scaled_factor + (shift - mean * scaled_factor)},  // TensorFlow's
      {true, x * factor + (shift - mean * factor)},
      {false, x / rms(x)},
      {false, x * inverse(rms(x))},
      {false, x * (1 / rms(x))},
  };
}

TENON_SETUP void fuse_norms(Builder& builder) {
  const std::vector<NormFusion> fusions = norm_fusions();
  const std::vector<Step>& steps = builder.program().steps;
  Matcher<> matcher(builder);
  for (std::size_t root = 0; root < steps.size(); ++root) {
    for (const NormFusion& fusion : fusions) {
      const std::optional<Match> match = matcher.match(fusion.pattern, root);
      const std::optional<double> epsilon =
          match ? builder.scalar_value(match->inputs[NormFusion::epsilon]) : std::nullopt;
      if (!epsilon || steps[root].output().type() != DataType::float32) continue;
      Axes order;
      for (int axis = 0; axis < steps[root].output().rank(); ++axis)
        if (std::count(match->averaged.begin(), match->averaged.end(), axis) == 0) order.push_back(axis);
      const auto averaged_last = [&](const Operand& y) {
        return y ? y.viewed_as(permuted(y.desc, joined(order, match->averaged))) : y;
      };
      matcher.replace(*match, NormalizeOp{match->averaged.rank(), fusion.centers, *epsilon},
                      {averaged_last(match->inputs[NormFusion::x]), averaged_last(match->inputs[NormFusion::scale]),
                       averaged_last(match->inputs[NormFusion::shift])},
                      averaged_last(steps[root].output()));
    }
  }
}

}  // namespace tenon::detail
