// Finds the activations that exporters spell out in arithmetic, and makes each one step.
#pragma once

#include "tenon/graph/passes/pattern.hpp"

namespace tenon::detail {

struct ActivationFusion {
  Unary activation;
  Pattern pattern;
};

TENON_SETUP std::vector<ActivationFusion> activation_fusions() {
  const Pattern x = Pattern::input();
  const Pattern relu6_of_x_plus_3({Unary::clamp, 0, 6}, x + 3);
  const Pattern one_plus_erf = 1 + Pattern({Unary::erf}, x / std::sqrt(2.0));
  return {
      {Unary::swish, x * Pattern({Unary::sigmoid}, x)},
      {Unary::hard_swish, x * Pattern({Unary::hard_sigmoid, 1.0 / 6, 0.5}, x)},
      {Unary::hard_swish, x * relu6_of_x_plus_3 / 6},
      {Unary::hard_swish, x * (relu6_of_x_plus_3 / 6)},
      {Unary::mish, x * Pattern({Unary::tanh}, Pattern({Unary::softplus}, x))},
      {Unary::gelu, x * one_plus_erf * 0.5},
      {Unary::gelu, x * 0.5 * one_plus_erf},
      {Unary::gelu, x * (one_plus_erf * 0.5)},
  };
}

/// The root becomes the activation, and takes over the layers of the other steps.
TENON_SETUP void replace_match(Program& program, const Match& match, Unary activation) {
  std::vector<std::size_t> layers;
  for (const std::size_t position : match.steps)
    layers.insert(layers.end(), program.steps[position].layers.begin(), program.steps[position].layers.end());
  const Operands outputs = program.steps[match.steps.back()].outputs;
  for (const std::size_t position : match.steps) program.steps[position] = {};
  program.steps[match.steps.back()] = {ElementwiseOp{Binary::none, {activation}}, {match.input}, outputs, layers};
}

TENON_SETUP void fuse_activations(Builder& builder) {
  const std::vector<ActivationFusion> fusions = activation_fusions();
  const UseDef index(builder.program());
  const Matcher<> matcher(builder, index);
  for (std::size_t root = 0; root < builder.program().steps.size(); ++root)
    for (const ActivationFusion& fusion : fusions)
      if (const std::optional<Match> match = matcher.match(fusion.pattern, root))
        replace_match(builder.program(), *match, fusion.activation);
}

}  // namespace tenon::detail
