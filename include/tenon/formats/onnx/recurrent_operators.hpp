// ONNX's RNN, GRU and LSTM, and ONNX Runtime's dynamically quantised LSTM.
#pragma once

#include "tenon/formats/onnx/quantized_operators.hpp"
#include "tenon/graph/lower/recurrence.hpp"

namespace tenon::detail::onnx {

TENON_LAZY class RecurrentNode {
 public:
  enum Input : std::size_t {
    sequence,
    input_weights,
    recurrent_weights,
    biases,
    lengths,
    first_state,
    first_cell,
    peepholes,
    // Only if it is quantised. A zero point follows each scale.
    input_scales,
    recurrent_scales = input_scales + 2,
  };

  RecurrentNode(const LayerUse& use, Cell cell, bool is_quantized)
      : use_(use),
        b_(use.b),
        cell_(cell),
        is_quantized_(is_quantized),
        is_batch_first_(use.flag("layout")),
        direction_(use.choice("direction", {"forward", "reverse", "bidirectional"})),
        x_(time_first(use.input_of_rank(sequence, 3))) {
    units_ = use.input_of_rank(recurrent_weights, 3).shape()[is_quantized ? 1 : 2];
    if (use.integer("hidden_size", units_) != units_)
      fail("its hidden_size is ", use.integer("hidden_size"), ", but its weights have ", units_, " units");
    if (is_quantized) quantized_x_ = lower::quantize_dynamically(b_, x_);
    read_functions();
  }

  /// The results are [steps, directions, batch, units], and the last states [directions, batch, units].
  Operands lower() const {
    std::vector<Operands> by_output(cell_ == Cell::lstm ? 3 : 2);
    for (Index direction = 0; direction < directions(); ++direction) {
      const Operands results = lower::recur(b_, one_direction(direction));
      for (std::size_t i = 0; i < by_output.size(); ++i)
        by_output[i].push_back(results[i].viewed_as(with_axis(results[i].desc, i == 0 ? 1 : 0)));
    }
    const Operand all = lower::concat(b_, by_output[0], 1);
    Operands outputs{is_batch_first_ ? lower::permute(all, {2, 0, 1, 3}) : all};
    for (std::size_t i = 1; i < by_output.size(); ++i)
      outputs.push_back(time_first(lower::concat(b_, by_output[i], 0)));
    return outputs;
  }

 private:
  Index directions() const { return direction_ == 2 ? 2 : 1; }
  Operand time_first(const Operand& x) const { return is_batch_first_ && x ? lower::permute(x, {1, 0, 2}) : x; }

  /// Those that take parameters use up the lists of them in turn.
  void read_functions() {
    const std::vector<double> alphas = use_.list<double>("activation_alpha"),
                              betas = use_.list<double>("activation_beta");
    std::size_t alpha = 0, beta = 0;
    const auto next = [](const std::vector<double>& list, std::size_t& position, double otherwise) {
      return position < list.size() ? list[position++] : otherwise;
    };
    const Attribute* const names = use_.attribute("activations");
    for (std::string name : names ? names->texts : std::vector<std::string>()) {
      for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      UnaryFunction& function = functions_.emplace_back();
      if (name == "relu") function = function_of(Activation::relu());
      if (name == "tanh") function = {Unary::tanh};
      if (name == "sigmoid") function = {Unary::sigmoid};
      if (name == "softplus") function = {Unary::softplus};
      if (name == "leakyrelu") function = {Unary::leaky_relu, next(alphas, alpha, 0.01)};
      if (name == "elu") function = {Unary::elu, next(alphas, alpha, 1)};
      if (name == "hardsigmoid") function = {Unary::hard_sigmoid, next(alphas, alpha, 0.2), next(betas, beta, 0.5)};
      const bool is_linear = name == "affine" && next(alphas, alpha, 1) == 1 && next(betas, beta, 0) == 0;
      if (function.is_identity() && !is_linear)
        fail("its activation '", name,
             "' is not one of Relu, Tanh, Sigmoid, Softplus, LeakyRelu, Elu, HardSigmoid and an Affine that does "
             "nothing");
    }
    if (!functions_.empty() && functions_.size() < functions_per_direction() * to_size(directions()))
      fail("it names only ", counted(functions_.size(), "activation"), ": the file is damaged");
  }

  std::size_t functions_per_direction() const { return cell_ == Cell::lstm ? 3 : cell_ == Cell::gru ? 2 : 1; }

  /// One direction's part of a tensor that has them all along its first axis. Absent if that is.
  Operand own_part(const Operand& all, Index direction) const {
    if (!is_present(all.desc) && all.rank() < 3) return {};
    if (all.rank() < 1 || all.shape()[0] != directions())
      fail("an input of ", all.shape(), " does not go with ", counted(to_size(directions()), "direction"));
    return lower::squeeze(lower::slice(all, 0, direction, direction + 1), {0});
  }

  /// With input_forget, the forget gate is 1 less the input gate: the sigmoid of the negated sum.
  Operand coupled(const Operand& gates) const {
    if (!gates || !use_.flag("input_forget")) return gates;
    const int last = gates.rank() - 1;
    const Operand forget = lower::unary(b_, {Unary::negate}, lower::slice(gates, last, 0, units_));
    return lower::concat(
        b_, {lower::slice(gates, last, 0, 2 * units_), forget, lower::slice(gates, last, 3 * units_, 4 * units_)},
        last);
  }

  /// [inputs, gates * units]
  Operand weights(Input input, Index direction) const {
    const Operand own = own_part(use_.input_of_rank(input, 3), direction);
    return is_quantized_ ? own : coupled(lower::permute(own, {1, 0}));
  }

  /// The two biases of each gate add up, except for the candidate of a GRU that resets after the product.
  Operand summed_bias(Index direction, lower::RecurrentLayer& layer) const {
    const Operand both = own_part(use_.optional(biases), direction);
    if (!both) return {};
    const Index width = gates_of(cell_) * units_;
    Operands halves = lower::split(lower::reshape(b_, both, {2 * width}), 0, {width, width});
    if (layer.op.resets_after_product) {
      const Operands parts = lower::split(halves[1], 0, {2 * units_, units_});
      layer.candidate_bias = parts[1];
      halves[1] = lower::pad(b_, parts[0], {0}, {units_}, Border::constant, b_.scalar(both.type(), 0));
    }
    return coupled(add(b_, halves[0], halves[1]));
  }

  void project_quantized(Index direction, const Operand& bias, lower::RecurrentLayer& layer) const {
    const auto own = [&](std::size_t input) { return own_part(use_.input(input), direction); };
    layer.projected = scaled_product(
        b_, quantized_x_, {weights(input_weights, direction), own(input_scales), own(input_scales + 1)}, bias);
    const auto for_each_column = [&](std::size_t input) {
      return b_.values_of<float>(lower::broadcast(own(input), {layer.weights.shape()[1]}));
    };
    const std::vector<float> scales = for_each_column(recurrent_scales), zeros = for_each_column(recurrent_scales + 1);
    if (!is_quantized_type(layer.weights.type()) || use_.flag("input_forget") || units_ > INT32_MAX / (2 * 255 * 255))
      fail("it needs 8-bit weights, no input_forget and at most ", INT32_MAX / (2 * 255 * 255), " units");
    layer.op.weight_quantization.scales = scales;
    for (const float zero : zeros)
      layer.op.weight_quantization.zero_points.push_back(narrow<int>(std::clamp(zero, -128.0F, 255.0F)));
  }

  lower::RecurrentLayer one_direction(Index direction) const {
    lower::RecurrentLayer layer{{cell_, direction_ == 1 || direction == 1, use_.flag("linear_before_reset")},
                                {},
                                weights(recurrent_weights, direction)};
    if (cell_ == Cell::rnn) layer.op.gate = {Unary::tanh};
    UnaryFunction* const functions[] = {&layer.op.gate, &layer.op.candidate, &layer.op.output};
    for (std::size_t i = 0; !functions_.empty() && i < functions_per_direction(); ++i)
      *functions[i] = functions_[to_size(direction) * functions_per_direction() + i];
    if (use_.flag("input_forget") && layer.op.gate.kind != Unary::sigmoid)
      fail("with input_forget, its gates must be sigmoids");
    if (const double limit = use_.real("clip", 0); limit > 0) layer.gate_clamp = {Unary::clamp, -limit, limit};

    const Operand bias = summed_bias(direction, layer);
    if (is_quantized_) {
      project_quantized(direction, bias, layer);
    } else {
      layer.projected = lower::gemm(b_, {1, 1}, x_, weights(input_weights, direction), bias);
    }
    if (is_present(use_.optional(lengths).desc)) layer.lengths = use_.input(lengths);
    layer.state = own_part(time_first(use_.optional(first_state)), direction);
    if (cell_ != Cell::lstm) return layer;
    layer.cell = own_part(time_first(use_.optional(first_cell)), direction);
    layer.peepholes = coupled(unless_zero(own_part(use_.optional(peepholes), direction)));
    return layer;
  }

  /// Some exporters write peepholes of zeros.
  Operand unless_zero(const Operand& x) const {
    const std::vector<double> values = b_.is_constant(x) ? b_.values_of<double>(x) : std::vector<double>{1};
    return std::count(values.begin(), values.end(), 0.0) == to_index(values.size()) ? Operand() : x;
  }

  const LayerUse& use_;
  Builder& b_;
  Cell cell_;
  bool is_quantized_, is_batch_first_;
  std::size_t direction_;
  Operand x_;
  Operands quantized_x_;
  Index units_ = 0;
  std::vector<UnaryFunction> functions_;  ///< for all directions, or none for the usual ones
};

template <Cell Kind, bool IsQuantized = false>
Operands recurrent(const LayerUse& use) {
  return RecurrentNode<>(use, Kind, IsQuantized).lower();
}

}  // namespace tenon::detail::onnx
