// An ONNX node, and what an operator sees of it while it is lowered.
#pragma once

#include <map>
#include <string>

#include "tenon/graph/graph.hpp"
#include "tenon/graph/indexing.hpp"
#include "tenon/graph/logic.hpp"
#include "tenon/graph/padding.hpp"

namespace tenon::detail::onnx {

/// A single number is a list of one.
struct Attribute {
  std::vector<Index> integers;
  std::vector<double> reals;
  std::string text;
  std::shared_ptr<const Constant> tensor;
  Index tensor_type = 0;  ///< as the file has it
};

struct Node {
  std::string name, type, domain;
  std::vector<std::string> inputs, outputs;  ///< an empty name leaves out an optional one
  std::map<std::string, Attribute> attributes;
};

constexpr std::string_view runtime_domain = "com.microsoft";

inline bool is_standard_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

[[noreturn]] inline void refuse_training() { fail("it is in training mode: export the model after calling eval()"); }

struct Use {
  Builder& b;
  const Node& node;
  Index opset;
  const Operands& inputs;

  Operand optional(std::size_t position) const { return position < inputs.size() ? inputs[position] : Operand(); }
  Operand input(std::size_t position = 0) const {
    if (!optional(position)) fail("its input number ", position + 1, " is missing: the file is damaged");
    return inputs[position];
  }

  const Attribute* attribute(const char* name) const {
    const auto found = node.attributes.find(name);
    return found == node.attributes.end() ? nullptr : &found->second;
  }
  Index integer(const char* name, std::optional<Index> otherwise = std::nullopt) const {
    const Attribute* found = attribute(name);
    if (!found && !otherwise) fail("it lacks the attribute '", name, "': the file is damaged");
    if (found && found->integers.empty() && (!found->reals.empty() || !found->text.empty()))
      fail("its attribute '", name, "' must be an integer: the file is damaged");
    return !found ? *otherwise : found->integers.empty() ? 0 : found->integers[0];  // proto3 omits a zero
  }
  bool flag(const char* name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  double real(const char* name, double otherwise) const {
    const Attribute* found = attribute(name);
    return !found ? otherwise : found->reals.empty() ? static_cast<double>(integer(name)) : found->reals[0];
  }
  /// The position of a text attribute among `choices`. The first is the default.
  std::size_t choice(const char* name, std::initializer_list<std::string_view> choices) const {
    const Attribute* found = attribute(name);
    if (!found || found->text.empty()) return 0;
    const auto* match = std::find(choices.begin(), choices.end(), found->text);
    if (match == choices.end()) fail("its ", name, " '", found->text, "' is not one of ", comma_separated(choices));
    return to_size(match - choices.begin());
  }

  /// Many lists were attributes in early opsets, and became inputs later. Empty if it is neither.
  template <class T = Index>
  std::vector<T> list(const char* name, std::size_t position = Graph::no_value) const {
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
  std::vector<Index> list_of(std::size_t count, Index otherwise, const char* name,
                             std::size_t position = Graph::no_value) const {
    const std::vector<Index> values = list(name, position);
    if (!values.empty() && values.size() != count)
      fail("its ", name, " must have ", counted(count, "value"), ", not ", values.size());
    return values.empty() ? std::vector<Index>(count, otherwise) : values;
  }
  /// Axes of a tensor of this rank, each counted from the front, and none twice.
  Axes axes(int rank, std::size_t position = Graph::no_value) const {
    Axes resolved;
    for (const Index axis : list("axes", position)) {
      if (std::count(resolved.begin(), resolved.end(), resolve_axis(axis, rank)) > 0)
        fail("it names axis ", axis, " twice");
      resolved.push_back(resolve_axis(axis, rank));
    }
    return resolved;
  }
};

}  // namespace tenon::detail::onnx
