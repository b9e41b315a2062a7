// Recurrent layers, for every format.
//
// The usual cells become one RecurrentOp. Anything else is unrolled into ordinary steps, a set for each step in time:
// rare variants, weights that are not constant, float64, and every cell on a GPU.
#pragma once

#include "tenon/graph/lower/indexing.hpp"

namespace tenon::detail::lower {

/// One direction of a layer. Gates are in the order of Cell, and what a variant does not use is absent.
struct RecurrentLayer {
  RecurrentOp op;
  Operand projected;              ///< [steps, batch, gates * units], with the bias
  Operand weights;                ///< [width of the state, gates * units]
  Operand state = {}, cell = {};  ///< by default zeros
  Operand lengths = {};
  Operand candidate_bias = {};  ///< [units], for a GRU that resets after the product

  UnaryFunction gate_clamp = {};                  ///< before each gate's function
  Operand peepholes = {};                         ///< [3 * units]
  Operand norm_scales = {}, norm_bias = {};       ///< [4 * units] each, for gates that are normalised
  Operand projection = {}, projection_bias = {};  ///< [units, width of the state]
  UnaryFunction projection_clamp = {};

  Index units() const { return projected.shape()[2] / gates_of(op.cell); }
};

TENON_LAZY class UnrolledRecurrence {
 public:
  UnrolledRecurrence(Builder& b, const RecurrentLayer& layer)
      : b_(b), layer_(layer), state_(layer.state), cell_(layer.cell) {}

  Operands lower() {
    const Index steps = layer_.projected.shape()[0];
    Operands results(to_size(steps));
    for (Index step = 0; step < steps; ++step) {
      const Index time = layer_.op.backwards ? steps - 1 - step : step;
      const Operand state = state_, cell = cell_;
      update(squeeze(slice(layer_.projected, 0, time, time + 1), {0}));
      Operand result = state_;
      if (layer_.lengths) {
        const Operand lengths = reshape(b_, b_.cast(layer_.lengths, state.type()), {-1, 1});
        const Operand goes_on = binary(b_, Binary::less, b_.scalar(state.type(), static_cast<double>(time)), lengths);
        result = binary(b_, Binary::masked, result, goes_on);
        state_ = select(b_, goes_on, state_, state);
        if (cell) cell_ = select(b_, goes_on, cell_, cell);
      }
      results[to_size(time)] = result.viewed_as(with_axis(result.desc, 0));
    }
    return {steps > 0 ? concat(b_, results, 0) : state_.viewed_as(with_axis(state_.desc, 0, 0)), state_, cell_};
  }

 private:
  Operand add(const Operand& x, const Operand& y) const { return binary(b_, Binary::add, x, y); }
  Operand multiply(const Operand& x, const Operand& y) const { return binary(b_, Binary::multiply, x, y); }
  Operand activated(const UnaryFunction& function, const Operand& x) const {
    return unary(b_, function, unary(b_, layer_.gate_clamp, x));
  }

  /// Some of the gates along the last axis.
  Operand gates(const Operand& all, Index first, Index count = 1) const {
    return slice(all, all.rank() - 1, first * layer_.units(), (first + count) * layer_.units());
  }

  void update(const Operand& projected) {
    if (layer_.op.cell == Cell::gru) return update_gru(projected);
    const Operand sums = gemm(b_, {1, 1}, state_, layer_.weights, projected);
    if (layer_.op.cell == Cell::lstm) return update_lstm(sums);
    state_ = activated(layer_.op.gate, sums);
  }

  void update_gru(const Operand& projected) {
    const Operand open =
        activated(layer_.op.gate, gemm(b_, {1, 1}, state_, gates(layer_.weights, 0, 2), gates(projected, 0, 2)));
    const Operand reset = gates(open, 1), weights = gates(layer_.weights, 2);
    const Operand recurrent = layer_.op.resets_after_product
                                  ? multiply(reset, gemm(b_, {1, 1}, state_, weights, layer_.candidate_bias))
                                  : gemm(b_, {}, multiply(reset, state_), weights);
    const Operand candidate = activated(layer_.op.candidate, add(recurrent, gates(projected, 2)));
    state_ = add(multiply(binary(b_, Binary::subtract, state_, candidate), gates(open, 0)), candidate);
  }

  void update_lstm(const Operand& sums) {
    enum Gate : Index { input, output, forget, candidate };
    const auto open = [&](Gate gate) {
      Operand x = gates(sums, gate);
      if (layer_.peepholes && gate != candidate) x = add(multiply(cell_, gates(layer_.peepholes, gate)), x);
      if (layer_.norm_scales)
        x = add(multiply(standardized(b_, x, {1}, 1e-8), gates(layer_.norm_scales, gate)),
                gates(layer_.norm_bias, gate));
      return activated(gate == candidate ? layer_.op.candidate : layer_.op.gate, x);
    };
    const Operand kept = multiply(open(forget), cell_), admitted = open(input);
    cell_ = unary(b_, layer_.op.cell_clamp, add(multiply(admitted, open(candidate)), kept));
    const Operand shown = open(output);  // which peeps at the new cell
    state_ = multiply(shown, unary(b_, layer_.op.output, cell_));
    if (layer_.projection)
      state_ = unary(b_, layer_.projection_clamp, gemm(b_, {1, 1}, state_, layer_.projection, layer_.projection_bias));
  }

  Builder& b_;
  const RecurrentLayer& layer_;
  Operand state_, cell_;
};

/// Refuses shapes that do not go together, and gives zeros to the states that have no first value.
TENON_SETUP void settle(Builder& b, RecurrentLayer& layer) {
  const Shape& all = layer.projected.shape();
  const bool fits = all.rank() == 3 && layer.weights.rank() == 2 && all[2] > 0 &&
                    all[2] % gates_of(layer.op.cell) == 0 && layer.weights.shape()[1] == all[2] &&
                    (layer.projection || layer.weights.shape()[0] == layer.units());
  if (!fits) fail("its recurrent weights, as ", layer.weights.shape(), ", do not go with its gates of ", all);
  const auto first_value = [&](const Operand& given, Index width) {
    return given ? reshape(b, given, {all[1], width}) : broadcast(b.scalar(layer.projected.type(), 0), {all[1], width});
  };
  layer.state = first_value(layer.state, layer.weights.shape()[0]);
  if (layer.op.cell == Cell::lstm) layer.cell = first_value(layer.cell, layer.units());
  if (layer.op.resets_after_product)
    layer.candidate_bias =
        broadcast(layer.candidate_bias ? layer.candidate_bias : b.scalar(layer.projected.type(), 0), {layer.units()});
  if (layer.lengths) layer.lengths = reshape(b, layer.lengths, {all[1]});
}

TENON_SETUP bool has_recurrent_kernel(const Builder& b, const RecurrentLayer& layer) {
  const auto is_float = [](const Operand& x) { return x.type() == DataType::float32; };
  const bool is_quantized = !layer.op.weight_quantization.empty();
  const bool is_plain = layer.gate_clamp.is_identity() && !layer.peepholes && !layer.norm_scales && !layer.projection;
  return is_plain && (b.is_for_host() || is_quantized) && b.is_constant(layer.weights) &&
         (is_quantized || is_float(layer.weights)) && is_present(layer.projected.desc) && is_float(layer.projected) &&
         is_float(layer.state) && is_float(layer.cell) && is_float(layer.candidate_bias);
}

/// Gives the state after each step, the last state, and an LSTM's last cell state.
TENON_SETUP Operands recur(Builder& b, RecurrentLayer layer) {
  settle(b, layer);
  if (!has_recurrent_kernel(b, layer)) {
    if (!layer.op.weight_quantization.empty())
      fail("with quantised weights it needs float inputs, no peepholes and no clip");
    return UnrolledRecurrence<>(b, layer).lower();
  }
  const auto gapless = [&](const Operand& x) { return as_dense(b, x, x.type()); };
  const Index units = layer.units();
  const bool is_gru = layer.op.cell == Cell::gru;
  PerInput<Operand> inputs;
  inputs.resize(RecurrentOp::input_count);
  inputs[RecurrentOp::projected] = gapless(layer.projected);
  inputs[RecurrentOp::weights] = is_gru ? slice(layer.weights, 1, 0, 2 * units) : layer.weights;
  inputs[RecurrentOp::first_state] = gapless(layer.state);
  inputs[RecurrentOp::first_cell] = gapless(layer.cell);
  if (layer.lengths) inputs[RecurrentOp::lengths] = gapless(as_indices(b, layer.lengths));
  if (is_gru) inputs[RecurrentOp::candidate_weights] = slice(layer.weights, 1, 2 * units, 3 * units);
  inputs[RecurrentOp::candidate_bias] = gapless(layer.candidate_bias);
  const TensorDesc last = dense(DataType::float32, layer.state.shape());
  std::vector<TensorDesc> outputs{dense(last.type, joined({layer.projected.shape()[0]}, last.shape)), last};
  if (layer.cell) outputs.push_back(last);
  return b.emit(layer.op, inputs, outputs);
}

}  // namespace tenon::detail::lower
