// TFLite's LSTMs, RNNs and SVDF.
//
// Each keeps its state in variable tensors among its inputs. The reader lists those in the attribute "state_inputs",
// and gives the layer a further output for the next value of each.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"
#include "tenon/graph/lower/integer_products.hpp"
#include "tenon/graph/lower/recurrence.hpp"

namespace tenon::detail::tflite {

/// By the position of the input that each replaces.
using NextStates = std::map<Index, Operand>;

TENON_SETUP Operands with_next_states(const LayerUse& use, Operands results, NextStates next) {
  const std::vector<Index> positions = use.list("state_inputs");
  if (results.size() + positions.size() != use.layer.outputs.size())
    fail("it has ", counted(use.layer.outputs.size() - positions.size(), "output"), ", not ", results.size(),
         ": convert the model again");
  for (const Index position : positions) {
    const Operand before = use.input(to_size(position));
    results.push_back(next[position] ? lower::reshape(use.b, next[position], before.shape()) : before);
  }
  return results;
}

/// Its first axis is time, or it is one step.
TENON_SETUP bool is_time_major(const LayerUse& use) {
  return use.input().rank() == 2 || use.flag("time_major", use.layer.type == "BIDIRECTIONAL_SEQUENCE_LSTM");
}

/// [steps, batch, values]
TENON_SETUP Operand as_sequence(const LayerUse& use, const Operand& x) {
  if (x.rank() == 2) return x.viewed_as(with_axis(x.desc, 0));
  return lower::permute(x, is_time_major(use) ? Axes{0, 1, 2} : Axes{1, 0, 2});
}

TENON_SETUP Operand like_input(const LayerUse& use, const Operand& sequence) {
  return use.input().rank() == 2 ? lower::squeeze(sequence, {0}) : as_sequence(use, sequence);
}

/// One direction of an LSTM.
TENON_LAZY class LstmInputs {
 public:
  /// `first` is the position of its first weights, and `state` that of its state, which its cell state follows.
  LstmInputs(const LayerUse& use, std::size_t first, std::size_t state)
      : use_(use), b_(use.b), first_(first), state_(state) {}

  /// Gives the sequence.
  Operand lower(bool backwards, NextStates& next) const {
    const Operands results = has_integer_kernel() ? lower_integers() : lower::recur(b_, in_float(backwards));
    next[to_index(state_)] = results[1];
    next[to_index(state_ + 1)] = results[2];
    return like_input(use_, results[0]);
  }

 private:
  /// From the first weights. Each group has the gates in the order input, forget, candidate, output, and there is no
  /// peephole for the candidate.
  enum Group : std::size_t {
    input_weights = 0,
    recurrent_weights = 4,
    peepholes = 8,
    biases = 11,
    projection = 15,
    norm_scales = 19
  };
  static constexpr std::size_t in_cell_order[] = {0, 3, 1, 2};

  Operand optional(std::size_t offset) const {
    return is_present(use_.optional(first_ + offset).desc) ? use_.input(first_ + offset) : Operand();
  }
  bool is_normalized() const { return use_.inputs.size() == 24 && optional(norm_scales + 1); }

  /// Without weights of its own, the input gate is 1 less the forget gate: the sigmoid of the negated sum. A
  /// normalisation keeps the sign of that, so its scales stay.
  Operand side_by_side(Group group) const {
    const UnaryFunction coupling{group == norm_scales ? Unary::identity : Unary::negate};
    Operands parts{optional(group) ? optional(group) : lower::unary(b_, coupling, use_.input(first_ + group + 1))};
    for (const std::size_t gate :
         group == peepholes ? std::vector<std::size_t>{2, 1} : std::vector<std::size_t>{3, 1, 2})
      parts.push_back(use_.input(first_ + group + gate));
    return lower::concat(b_, parts, 0);
  }

  static UnaryFunction clamp_to(double limit) {
    return limit > 0 ? UnaryFunction{Unary::clamp, -limit, limit} : UnaryFunction();
  }

  lower::RecurrentLayer in_float(bool backwards) const {
    const UnaryFunction activation = activation_of(use_);
    const Operand bias = side_by_side(biases);
    lower::RecurrentLayer layer{
        {Cell::lstm, backwards, false, {Unary::sigmoid}, activation, activation, clamp_to(use_.real("cell_clip", 0))},
        lower::gemm(b_, {1, 1, false, true}, as_sequence(use_, use_.input()), side_by_side(input_weights),
                    is_normalized() ? Operand() : bias),
        lower::permute(side_by_side(recurrent_weights), {1, 0}),
        use_.input(state_),
        use_.input(state_ + 1)};
    if (optional(peepholes + 2)) layer.peepholes = side_by_side(peepholes);
    if (is_normalized()) {
      layer.norm_scales = side_by_side(norm_scales);
      layer.norm_bias = bias;
    }
    if (optional(projection)) {
      layer.projection = lower::permute(optional(projection), {1, 0});
      layer.projection_bias = optional(projection + 1);
      layer.projection_clamp = clamp_to(use_.real("proj_clip", 0));
    }
    return layer;
  }

  /// As the file has it, before the dialect dequantised it.
  Operand stored(std::size_t position) const {
    return use_.optional(position) ? use_.values[use_.layer.inputs[position]] : Operand();
  }

  Quantization scale_of(std::size_t position) const {
    const std::vector<Quantization>& all = use_.graph.values[use_.layer.inputs[position]].quantization.each;
    return all.size() == 1 ? all[0] : Quantization{0, 0};
  }

  /// The scale of the cell is a power of two.
  int cell_bits() const { return narrow<int>(-std::log2(scale_of(state_ + 1).scale), Fraction::round); }

  /// The form that Keras's LSTM gets. Any other runs in float between its quantised ends.
  bool has_integer_kernel() const {
    const auto holds = [&](std::size_t position, DataType type) {
      return stored(position).type() == type && is_usable_scale(scale_of(position).scale);
    };
    bool fits = (b_.is_for_host() || b_.has_cpu_fallback) && use_.attribute("hidden_scale") && !is_normalized() &&
                !optional(peepholes + 2) && !optional(projection) && holds(0, DataType::int8) &&
                is_present(use_.input().desc) && holds(state_, DataType::int8) && holds(state_ + 1, DataType::int16) &&
                cell_bits() >= 9 && cell_bits() <= 15;
    for (std::size_t i = 0; i < 8; ++i)
      fits = fits && holds(first_ + i, DataType::int8) && b_.is_constant(stored(first_ + i));
    for (std::size_t i = 0; i < 4; ++i) fits = fits && stored(first_ + biases + i).type() == DataType::int32;
    return fits;
  }

  QuantizedLstmOp integer_op() const {
    QuantizedLstmOp op;
    const auto to_gate = [&](std::size_t weights, std::size_t x) {
      return fixed_point::Multiplier(
          std::ldexp(ratio_of(double{scale_of(weights).scale} * scale_of(x).scale, 1), QuantizedLstmOp::gate_bits));
    };
    for (std::size_t gate = 0; gate < 4; ++gate) {
      op.from_input[gate] = to_gate(first_ + input_weights + in_cell_order[gate], 0);
      op.from_state[gate] = to_gate(first_ + recurrent_weights + in_cell_order[gate], state_);
    }
    const Quantization result{narrow<float>(use_.real("hidden_scale", 0)),
                              narrow<int>(use_.integer("hidden_zero_point"))};
    check_quantization("its result", DataType::int8, result);
    check_quantization("its state", DataType::int8, scale_of(state_));
    op.to_state = fixed_point::Multiplier(ratio_of(0x1p-30, result.scale));
    op.state_zero_point = scale_of(state_).zero_point;
    op.result_zero_point = result.zero_point;
    op.cell_bits = cell_bits();
    op.cell_limit = narrow<std::int16_t>(use_.real("cell_clip", 0) / scale_of(state_ + 1).scale);
    return op;
  }

  Operands lower_integers() const {
    const auto joined_gates = [&](Group group) {
      Operands parts;
      for (const std::size_t gate : in_cell_order) parts.push_back(stored(first_ + group + gate));
      return lower::concat(b_, parts, 0);
    };
    const Operand x = as_sequence(use_, stored(0)), weights = lower::permute(joined_gates(recurrent_weights), {1, 0});
    lower::IntegerTerms terms;
    terms.quantization.input = {1, scale_of(0).zero_point};
    terms.bias = joined_gates(biases);
    const Operand projected =
        lower::multiply_integers(b_, x, lower::permute(joined_gates(input_weights), {1, 0}), terms);
    const Shape last{x.shape()[1], weights.shape()[0]};
    if (weights.shape()[1] != 4 * last[1] || projected.shape()[2] != 4 * last[1])
      fail("its weights do not go together: the file is damaged");

    const auto table = [&](const std::vector<std::int16_t>& entries) {
      return b_.constant({entries.size()}, entries.data());
    };
    const auto state = [&](std::size_t position) {
      return lower::as_dense(b_, lower::reshape(b_, stored(position), last), stored(position).type());
    };
    PerInput<Operand> inputs;
    inputs.resize(QuantizedLstmOp::input_count);
    inputs[QuantizedLstmOp::projected] = lower::as_dense(b_, projected, DataType::int32);
    inputs[QuantizedLstmOp::weights] = weights;
    inputs[QuantizedLstmOp::first_state] = state(state_);
    inputs[QuantizedLstmOp::first_cell] = state(state_ + 1);
    inputs[QuantizedLstmOp::sigmoid_table] = table(fixed_point::sigmoid_table(QuantizedLstmOp::gate_bits));
    inputs[QuantizedLstmOp::tanh_table] = table(fixed_point::tanh_table(QuantizedLstmOp::gate_bits));
    inputs[QuantizedLstmOp::cell_tanh_table] = cell_bits() == QuantizedLstmOp::gate_bits
                                                   ? inputs[QuantizedLstmOp::tanh_table]
                                                   : table(fixed_point::tanh_table(cell_bits()));
    return b_.emit(integer_op(), inputs,
                   {dense(DataType::int8, joined({x.shape()[0]}, last)), dense(DataType::int8, last),
                    dense(DataType::int16, last)});
  }

  const LayerUse& use_;
  Builder& b_;
  std::size_t first_, state_;
};

TENON_SETUP Operands lstm(const LayerUse& use) {
  if (use.flag("kernel_type")) fail("it is the old basic cell: convert the model again");
  if (use.flag("diagonal_recurrent_tensors")) fail("its recurrent weights are diagonal, which is not supported");
  NextStates next;
  const Operand y = LstmInputs<>(use, 1, 18).lower(/*backwards=*/false, next);
  return with_next_states(use, {y}, next);
}

TENON_SETUP Operands both_directions(const LayerUse& use, const Operands& results, const NextStates& next,
                                     std::size_t auxiliary) {
  if (is_present(use.optional(auxiliary).desc)) fail("it has an auxiliary input, which is not supported");
  return with_next_states(use, use.flag("merge_outputs") ? Operands{lower::concat(use.b, results, -1)} : results, next);
}

TENON_SETUP Operands bidirectional_lstm(const LayerUse& use) {
  NextStates next;
  const Operands results{LstmInputs<>(use, 1, 35).lower(/*backwards=*/false, next),
                         LstmInputs<>(use, 18, 37).lower(/*backwards=*/true, next)};
  return both_directions(use, results, next, 39);
}

/// From `first` on, the inputs are the weights, the recurrent weights, the bias and the state.
TENON_SETUP Operand rnn_direction(const LayerUse& use, std::size_t first, bool backwards, NextStates& next) {
  const Operand projected = lower::gemm(use.b, {1, 1, false, true}, as_sequence(use, use.input()),
                                        use.input_of_rank(first, 2), use.optional(first + 2));
  const RecurrentOp op{Cell::rnn, backwards, false, activation_of(use)};
  const Operand weights = lower::permute(use.input(first + 1), {1, 0});
  const Operands results = lower::recur(use.b, {op, projected, weights, use.input(first + 3)});
  next[to_index(first + 3)] = results[1];
  return like_input(use, results[0]);
}

TENON_SETUP Operands rnn(const LayerUse& use) {
  NextStates next;
  const Operand y = rnn_direction(use, 1, /*backwards=*/false, next);
  return with_next_states(use, {y}, next);
}

TENON_SETUP Operands bidirectional_rnn(const LayerUse& use) {
  NextStates next;
  const Operands results{rnn_direction(use, 1, /*backwards=*/false, next),
                         rnn_direction(use, 5, /*backwards=*/true, next)};
  return both_directions(use, results, next, 9);
}

/// Each filter weighs the features, and then its own last few results. A unit is the sum of `rank` filters.
TENON_SETUP Operands svdf(const LayerUse& use) {
  Builder& b = use.b;
  const Operand over_time = use.input_of_rank(2, 2);
  const Operand features = lower::gemm(b, {1, 0, false, true}, use.input_of_rank(0, 2), use.input_of_rank(1, 2));
  const Index batch = features.shape()[0], length = over_time.shape()[1];
  const Operand earlier =
      lower::slice(lower::reshape(b, use.input(4), joined(features.shape(), {length})), 2, 1, length);
  const Operand memory = lower::concat(b, {earlier, features.viewed_as(with_axis(features.desc, 2))}, 2);
  expect_at_least(1, "rank", use.integer("rank"));
  const Operand terms = lower::reshape(b, lower::binary(b, Binary::multiply, memory, over_time),
                                       {batch, -1, use.integer("rank") * length});
  const Operand sums = lower::reduce(b, Reduction::sum, terms, {2}, false);
  return with_next_states(
      use, {activated(use, use.optional(3) ? lower::binary(b, Binary::add, sums, use.input(3)) : sums)}, {{4, memory}});
}

}  // namespace tenon::detail::tflite
