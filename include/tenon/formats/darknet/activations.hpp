// Darknet's activations.
#pragma once

#include "tenon/formats/darknet/cfg.hpp"
#include "tenon/graph/lower/arithmetic.hpp"
#include "tenon/graph/lower/layer_use.hpp"

namespace tenon::detail::darknet {

/// gain * function(x) + offset
struct NamedActivation {
  std::string_view name;
  UnaryFunction function;
  double gain = 1, offset = 0;

  TENON_SETUP Operand apply(Builder& b, const Operand& x) const {
    const Operand y = lower::unary(b, function, x),
                  scaled = gain == 1 ? y : lower::binary(b, Binary::multiply, y, gain);
    return offset == 0 ? scaled : lower::binary(b, Binary::add, scaled, offset);
  }
};

TENON_SETUP std::vector<NamedActivation> all_activations() {
  return {
      {"elu", {Unary::elu, 1}},
      {"gelu", {Unary::gelu_tanh}},
      {"hardtan", {Unary::clamp, -1, 1}},
      {"leaky", {Unary::leaky_relu, 0.1}},
      {"linear", {}},
      {"loggy", {Unary::sigmoid}, 2, -1},
      {"logistic", {Unary::sigmoid}},
      {"mish", {Unary::mish}},
      {"ramp", {Unary::leaky_relu, 0.1 / 1.1}, 1.1},
      {"relie", {Unary::leaky_relu, 0.01}},
      {"relu", {Unary::clamp, 0, UnaryFunction::no_limit}},
      {"relu6", {Unary::clamp, 0, 6}},
      {"revleaky", {Unary::leaky_relu, 0.1}},  // it differs only in training
      {"selu", {Unary::elu, 1.6732}, 1.0507},
      {"silu", {Unary::swish}},
      {"swish", {Unary::swish}},
      {"tanh", {Unary::tanh}},
  };
}

/// Darknet itself takes an unknown name as ReLU.
TENON_SETUP void read_activation(const Section& section, const char* otherwise, Layer& layer) {
  const std::string name = section.word("activation", otherwise);
  std::vector<std::string_view> known;
  for (const NamedActivation& activation : all_activations()) known.push_back(activation.name);
  if (std::count(known.begin(), known.end(), name) == 0)
    section.refuse("activation", "is not one of " + comma_separated(known));
  layer.set_word("activation", name);
}

/// With the layer's activation.
TENON_SETUP Operand activated(const LayerUse& use, const Operand& x) {
  for (const NamedActivation& activation : all_activations())
    if (activation.name == use.layer.word("activation")) return activation.apply(use.b, x);
  return x;
}

/// gain * x + offset
TENON_SETUP Operand scaled(Builder& b, const Operand& x, double gain, double offset = 0) {
  return NamedActivation{"", {}, gain, offset}.apply(b, x);
}

}  // namespace tenon::detail::darknet
