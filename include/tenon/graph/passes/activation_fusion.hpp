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
  const Pattern one_plus_erf = 1 + Pattern({Unary::erf}, x / std::sqrt(2.0)),
                erf_of_product({Unary::erf}, x * std::sqrt(0.5));
  const Pattern tanh_of_cubic({Unary::tanh}, (x + x * x * x * 0.044715) * 0.7978845608028654);
  std::vector<ActivationFusion> fusions{
      {Unary::swish, x * Pattern({Unary::sigmoid}, x)},
      {Unary::hard_swish, x * Pattern({Unary::hard_sigmoid, 1.0 / 6, 0.5}, x)},
      {Unary::hard_swish, x * relu6_of_x_plus_3 / 6},
      {Unary::hard_swish, x * (relu6_of_x_plus_3 / 6)},
      {Unary::mish, x * Pattern({Unary::tanh}, Pattern({Unary::softplus}, x))},
  };
  for (const auto& [gelu, twice_gate] : {ActivationFusion{Unary::gelu, one_plus_erf},
                                         {Unary::gelu, 1 + erf_of_product},
                                         {Unary::gelu_tanh, 1 + tanh_of_cubic}})
    fusions.insert(fusions.end(),
                   {{gelu, x * twice_gate * 0.5}, {gelu, x * 0.5 * twice_gate}, {gelu, x * (twice_gate * 0.5)}});
  return fusions;
}

TENON_SETUP void fuse_activations(Builder& builder) {
  const std::vector<ActivationFusion> fusions = activation_fusions();
  const std::vector<Step>& steps = builder.program().steps;
  Matcher<> matcher(builder);
  for (std::size_t root = 0; root < steps.size(); ++root)
    for (const ActivationFusion& fusion : fusions)
      if (const std::optional<Match> match = matcher.match(fusion.pattern, root))
        matcher.replace(*match, ElementwiseOp{Binary::none, {fusion.activation}}, {match->inputs[0]},
                        steps[root].output());
}

}  // namespace tenon::detail
