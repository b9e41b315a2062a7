// A layer of a model, as plain data: a type, operands, attributes and subgraphs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tenon/graph/ir/tensor_info.hpp"
#include "tenon/ops/operand.hpp"

namespace tenon {
struct CustomOperator;
}

namespace tenon::detail {

/// A position in Graph::values.
using ValueId = std::size_t;
/// An optional input or output that is left out.
constexpr ValueId no_value = ~ValueId{0};

struct Layer;
struct LayerUse;

/// Layers that a control-flow layer runs. They share the values of the whole graph, and so may read those outside.
struct Subgraph {
  std::vector<Layer> layers;
  std::vector<ValueId> inputs, outputs;
  std::vector<TensorInfo> input_ports = {}, output_ports = {};  ///< as far as the file declares them
};

struct Attribute {
  enum class Kind { integer, integers, real, reals, text, texts, tensor, subgraph };

  std::string name;
  Kind kind = Kind::integer;
  std::vector<Index> integers = {};  ///< a single number is a list of one
  std::vector<double> reals = {};
  std::string text = {};
  std::vector<std::string> texts = {};
  ValueId tensor = no_value;  ///< a constant
  Subgraph subgraph;  ///< An initializer would make Clang in C++20 instantiate its destructor before Layer is complete.
};

/// What a layer needs of an input before it can be planned.
enum class InputRole {
  data,        ///< its shape
  shape_only,  ///< its shape, and a run needs no more than that either
  parameter,   ///< its values, such as a Reshape's target. Each set of them has a plan of its own.
  /// The last two are values that set the shape of the result, and may be new in each run. Unless they follow from
  /// shapes, the layer is never planned: each run evaluates it by itself.
  bound,     ///< of a slice
  selector,  ///< such as the mask of a NonZero
};

/// Gives these inputs of these types a role other than data. Both lists have spaces between their words.
struct InputRule {
  std::string_view types;
  InputRole role;
  std::string_view positions;
};

/// A family of layer types, such as ONNX's. A program links only the dialects that it reads or builds.
struct Dialect {
  const char* name;
  /// Writes the steps that the layer means, and returns an operand for each of its outputs.
  Operands (*lower)(const LayerUse&);
  const InputRule *first_rule = nullptr, *end_of_rules = nullptr;
};

struct Layer {
  const Dialect* dialect = nullptr;
  std::string type, name;
  std::vector<ValueId> inputs = {}, outputs = {};
  std::vector<Attribute> attributes = {};
  Index version = 0;                                  ///< of the type's definition, such as ONNX's opset
  std::shared_ptr<const CustomOperator> custom = {};  ///< if the user has given its meaning

  ValueId input(std::size_t position) const { return position < inputs.size() ? inputs[position] : no_value; }

  /// `types` has spaces between them.
  bool is_among(std::string_view types) const { return has_word(types, type); }

  TENON_SETUP InputRole role_of(std::size_t position) const {
    for (const InputRule* rule = dialect->first_rule; rule != dialect->end_of_rules; ++rule)
      if (is_among(rule->types) && has_word(rule->positions, std::to_string(position))) return rule->role;
    return InputRole::data;
  }

  /// Null if it has none of this name.
  const Attribute* find(std::string_view key) const {
    for (const Attribute& attribute : attributes)
      if (attribute.name == key) return &attribute;
    return nullptr;
  }

  TENON_SETUP Index integer(const char* key, std::optional<Index> otherwise = std::nullopt) const {
    const Attribute* found = find(key);
    if (!found && !otherwise) fail("it lacks the attribute '", key, "': the file is damaged");
    if (found && found->integers.empty() && (!found->reals.empty() || !found->text.empty()))
      fail("its attribute '", key, "' must be an integer: the file is damaged");
    return !found ? *otherwise : found->integers.empty() ? 0 : found->integers[0];  // proto3 omits a zero
  }
  TENON_SETUP bool flag(const char* key, bool otherwise = false) const { return integer(key, otherwise) != 0; }
  TENON_SETUP double real(const char* key, double otherwise) const {
    const Attribute* found = find(key);
    return !found ? otherwise : found->reals.empty() ? static_cast<double>(integer(key)) : found->reals[0];
  }
  TENON_SETUP std::string word(const char* key) const { return find(key) ? find(key)->text : ""; }

  TENON_SETUP void erase(std::string_view key) {
    if (const Attribute* found = find(key)) attributes.erase(attributes.begin() + (found - attributes.data()));
  }
  /// In place of any of that name.
  TENON_SETUP Attribute& add(const std::string& key, Attribute::Kind kind) {
    erase(key);
    Attribute& added = attributes.emplace_back();
    added.name = key;
    added.kind = kind;
    return added;
  }
  TENON_SETUP void set_integer(const char* key, Index value) {
    add(key, Attribute::Kind::integer).integers.assign(1, value);
  }
  TENON_SETUP void set_integers(const char* key, const Shape& values) {
    add(key, Attribute::Kind::integers).integers.assign(values.begin(), values.end());
  }
  TENON_SETUP void set_real(const char* key, double value) { add(key, Attribute::Kind::real).reals.assign(1, value); }
  TENON_SETUP void set_word(const char* key, std::string_view value) { add(key, Attribute::Kind::text).text = value; }

  /// For messages.
  TENON_SETUP std::string label() const { return text("layer '", name, "' (", type, ')'); }
};

/// Calls `visit(value)` for all that a layer reads: its inputs, its tensor attributes, and whatever its subgraphs read.
template <class Visit>
void for_each_read(const Layer& layer, const Visit& visit) {
  for (const ValueId value : layer.inputs)
    if (value != no_value) visit(value);
  for (const Attribute& attribute : layer.attributes) {
    if (attribute.tensor != no_value) visit(attribute.tensor);
    for (const Layer& inner : attribute.subgraph.layers) for_each_read(inner, visit);
    for (const ValueId value : attribute.subgraph.outputs) visit(value);
  }
}

/// Calls `visit(value)` for all that a layer defines: its outputs, and the values inside its subgraphs.
template <class Visit>
void for_each_definition(const Layer& layer, const Visit& visit) {
  for (const ValueId value : layer.outputs)
    if (value != no_value) visit(value);
  for (const Attribute& attribute : layer.attributes) {
    for (const ValueId value : attribute.subgraph.inputs) visit(value);
    for (const Layer& inner : attribute.subgraph.layers) for_each_definition(inner, visit);
  }
}

}  // namespace tenon::detail
