// Rewrites the WHILE that the converter makes of a Keras GRU, SimpleRNN or custom cell.
//
// Its body reads one row of a sequence, multiplies that by weights, and writes one row of a list. As converted, the
// product is repeated for each row, and the write has shapes that change in each turn.
#pragma once

#include <map>

#include "tenon/graph/passes/dead_layers.hpp"

namespace tenon::detail::tflite {

TENON_LAZY class KerasLoop {
 public:
  /// `before` has the layers up to the loop.
  KerasLoop(Graph& graph, std::vector<Layer>& before, Subgraph& body) : graph_(graph), before_(before), body_(body) {
    for (Layer& layer : body.layers) for_each_definition(layer, [&](ValueId value) { producers_[value] = &layer; });
    for (const ValueId value : body.inputs) producers_[value] = nullptr;
  }

  void rewrite() {
    for (Layer& layer : body_.layers) {
      if (is(layer, "FULLY_CONNECTED")) hoist_product(layer);
      if (is(layer, "CONCATENATION")) write_row_in_one_step(layer);
    }
    remove_dead_layers(body_.layers, body_.outputs);
  }

 private:
  static bool is(const Layer& layer, const char* type) {
    return layer.type == type && !layer.custom && layer.outputs.size() == 1;
  }

  /// The layer of the body that makes it, if that is of this type, with so many inputs and no activation.
  const Layer* made_by(ValueId value, const char* type, std::size_t inputs) const {
    const auto found = producers_.find(value);
    const Layer* const layer = found == producers_.end() ? nullptr : found->second;
    return layer && is(*layer, type) && layer->inputs.size() == inputs && !layer->flag("activation") ? layer : nullptr;
  }

  bool is_invariant(ValueId value) const { return producers_.count(value) == 0; }
  bool has_rank(ValueId value, int rank) const { return value != no_value && graph_.values[value].stored_rank == rank; }

  /// Whether it is a constant with this integer throughout.
  bool is_all(ValueId value, std::int32_t wanted) const {
    const Constant* const constant = graph_.constant_of(value);
    if (!constant || constant->type() != DataType::int32) return false;
    const auto* const first = reinterpret_cast<const std::int32_t*>(constant->data());
    return std::all_of(first, first + constant->shape().elements(), [&](std::int32_t x) { return x == wanted; });
  }

  bool is_one_more(ValueId next, ValueId value) const {
    const Layer* const sum = made_by(next, "ADD", 2);
    return sum && sum->inputs[0] == value && is_all(sum->inputs[1], 1);
  }

  /// The body's first two inputs are the turn and the condition, and its first output is the next condition.
  bool counts_turns(ValueId value) const {
    for (std::size_t i = 2; i < body_.inputs.size(); ++i)
      if (body_.inputs[i] == value) return is_one_more(body_.outputs[i - 1], value);
    return false;
  }

  /// product(sequence[t]) becomes product(sequence)[t].
  void hoist_product(Layer& product) {
    const Layer* const row = made_by(product.input(0), "GATHER", 2);
    if (!row || row->integer("axis", 0) != 0 || row->integer("batch_dims", 0) != 0 || !counts_turns(row->inputs[1]))
      return;
    const ValueId sequence = row->inputs[0], result = product.outputs[0];
    const Constant* const weights = graph_.constant_of(product.input(1));
    if (!is_invariant(sequence) || !has_rank(sequence, 3) || !has_rank(product.inputs[0], 2) || !weights ||
        !is_invariant(product.input(2)))
      return;

    Value all = graph_.values[result];
    all.stored_rank = 3;
    graph_.values.push_back(std::move(all));
    Layer& hoisted = before_.emplace_back(product);
    hoisted.inputs[0] = sequence;
    hoisted.outputs[0] = graph_.values.size() - 1;
    hoisted.set_integer("keep_num_dims", 1);
    product = *row;
    product.inputs[0] = hoisted.outputs[0];
    product.outputs[0] = result;
  }

  /// The scalar that starts a list of integers, whose other values are all `rest`.
  ValueId head_of(ValueId list, std::int32_t rest) const {
    const Layer* const joined = made_by(list, "CONCATENATION", 2);
    const Layer* const head =
        joined && is_all(joined->inputs[1], rest) ? made_by(joined->inputs[0], "RESHAPE", 2) : nullptr;
    return head && is_all(head->inputs[1], 1) ? head->inputs[0] : no_value;
  }

  bool is_one_row(ValueId value) const {
    if (const Layer* const expanded = made_by(value, "EXPAND_DIMS", 2)) return is_all(expanded->inputs[1], 0);
    const Layer* const reshaped = made_by(value, "RESHAPE", 2);
    const Constant* const shape = reshaped ? graph_.constant_of(reshaped->inputs[1]) : nullptr;
    return shape && shape->type() == DataType::int32 && shape->bytes() > 0 &&
           *reinterpret_cast<const std::int32_t*>(shape->data()) == 1;
  }

  /// concatenate(list[:t], row, list[t + 1:]) becomes an update of the list's row t.
  void write_row_in_one_step(Layer& joined) const {
    const Layer *const front = made_by(joined.input(0), "SLICE", 3), *const back = made_by(joined.input(2), "SLICE", 3);
    if (!front || !back || joined.inputs.size() != 3 || joined.integer("axis", 0) != 0 || joined.flag("activation"))
      return;
    const ValueId list = front->inputs[0], row = joined.inputs[1], turn = head_of(front->inputs[2], -1);
    const bool has_no_scales = graph_.values[joined.outputs[0]].quantization.each.empty();
    if (back->inputs[0] != list || !is_all(front->inputs[1], 0) || !is_all(back->inputs[2], -1) || !is_one_row(row) ||
        !counts_turns(turn) || !is_one_more(head_of(back->inputs[1], 0), turn) || !has_no_scales)
      return;
    // The size of the front is [t, -1, ...]. As a start, that is clamped to [t, 0, ...].
    joined = {joined.dialect, "DYNAMIC_UPDATE_SLICE", joined.name, {list, row, front->inputs[2]}, joined.outputs};
  }

  Graph& graph_;
  std::vector<Layer>& before_;
  Subgraph& body_;
  std::map<ValueId, const Layer*> producers_;  ///< for all that the body defines. Null for its inputs.
};

}  // namespace tenon::detail::tflite
