// What a dialect sees while it lowers a layer: the layer, and the operands that it has for one set of input shapes.
#pragma once

#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

/// The operand of each of the graph's values that has one so far.
using ValueOperands = std::map<ValueId, Operand>;

struct LayerUse {
  Builder& b;
  const Graph& graph;
  ValueOperands& values;
  const Layer& layer;
  const Operands& inputs;
  Index version;  ///< of the definition to follow, which is usually the layer's

  /// For a layer that is another on different operands, as a quantised one is its float form.
  LayerUse with_inputs(const Operands& others) const { return {b, graph, values, layer, others, version}; }

  Operand optional(std::size_t position) const { return position < inputs.size() ? inputs[position] : Operand(); }
  TENON_SETUP Operand input(std::size_t position = 0) const {
    if (!optional(position)) fail("its input number ", position + 1, " is missing: the file is damaged");
    return inputs[position];
  }
  TENON_SETUP Operand input_of_rank(std::size_t position, int rank) const {
    if (input(position).rank() != rank)
      fail("its input number ", position + 1, " must have ", rank, " dimensions, but is ", input(position).shape());
    return inputs[position];
  }

  /// Whether anything reads the output at this position.
  bool wants(std::size_t output) const { return output < layer.outputs.size() && layer.outputs[output] != no_value; }

  // Inputs that are read while planning. Each needs an InputRule.
  TENON_SETUP std::vector<Index> input_list(std::size_t position) const { return b.values_of<Index>(input(position)); }
  TENON_SETUP std::vector<Index> input_list(std::size_t position, std::size_t count) const {
    if (input(position).desc.elements() != to_index(count))
      fail("its input number ", position + 1, " must have ", counted(count, "value"), ", but is ",
           input(position).shape());
    return input_list(position);
  }
  TENON_SETUP Index input_integer(std::size_t position) const { return input_list(position, 1)[0]; }

  TENON_SETUP double input_real(std::size_t position) const {
    input_list(position, 1);
    return b.values_of<double>(input(position))[0];
  }

  const Attribute* attribute(const char* name) const { return layer.find(name); }
  TENON_SETUP Index integer(const char* name, std::optional<Index> otherwise = std::nullopt) const {
    return layer.integer(name, otherwise);
  }
  TENON_SETUP bool flag(const char* name, bool otherwise = false) const { return layer.flag(name, otherwise); }
  TENON_SETUP double real(const char* name, double otherwise) const { return layer.real(name, otherwise); }
  /// Absent if the attribute is, or is no tensor.
  TENON_SETUP Operand tensor(const char* name) const {
    return attribute(name) && attribute(name)->tensor != no_value ? values[attribute(name)->tensor] : Operand();
  }

  /// The position of a text attribute among `choices`. The first is the default.
  TENON_SETUP std::size_t choice(const char* name, std::initializer_list<std::string_view> choices) const {
    const std::string given = layer.word(name);
    if (given.empty()) return 0;
    const auto* match = std::find(choices.begin(), choices.end(), given);
    if (match == choices.end()) fail("its ", name, " '", given, "' is not one of ", comma_separated(choices));
    return to_size(match - choices.begin());
  }

  /// A list that is an attribute or, as in ONNX's later opsets, the input at `position`. Empty if it is neither.
  template <class T = Index>
  std::vector<T> list(const char* name, std::size_t position = no_value) const {
    if (const Attribute* found = attribute(name)) {
      if constexpr (std::is_same_v<T, Index>) {
        if (!found->reals.empty()) fail("its attribute '", name, "' must hold integers: the file is damaged");
        return found->integers;
      } else {
        return found->reals;
      }
    }
    return b.values_of<T>(optional(position));
  }

  /// The same, for a list of exactly `count` values, which by default are all `otherwise`.
  TENON_SETUP std::vector<Index> list_of(std::size_t count, Index otherwise, const char* name,
                                         std::size_t position = no_value) const {
    const std::vector<Index> found = list(name, position);
    if (!found.empty() && found.size() != count)
      fail("its ", name, " must have ", counted(count, "value"), ", not ", found.size());
    return found.empty() ? std::vector<Index>(count, otherwise) : found;
  }

  /// Axes of a tensor of this rank, each counted from the front, and none twice.
  TENON_SETUP Axes axes(int rank, std::size_t position = no_value) const {
    Axes resolved;
    for (const Index axis : list("axes", position)) {
      if (std::count(resolved.begin(), resolved.end(), resolve_axis(axis, rank)) > 0)
        fail("it names axis ", axis, " twice");
      resolved.push_back(resolve_axis(axis, rank));
    }
    return resolved;
  }
};

}  // namespace tenon::detail
