// The time loop of TFLite's integer LSTM: int8 state and weights, and int16 gates and cell. It gives LiteRT's very
// bits.
#pragma once

#include "tenon/ops/fixed_point.hpp"
#include "tenon/ops/recurrent.hpp"

namespace tenon::detail {

/// The tensors are dense, and shaped and ordered as those of a RecurrentOp.
struct QuantizedLstmOp {
  enum Input : std::size_t {
    projected,    ///< int32
    weights,      ///< int8, with a zero point of 0
    first_state,  ///< int8
    first_cell,   ///< int16
    sigmoid_table,
    tanh_table,
    cell_tanh_table,
    input_count,
  };
  /// Gates are fixed-point numbers from -8 to 8.
  static constexpr int gate_bits = 12;

  /// From the two sums of each gate to its units.
  std::array<fixed_point::Multiplier, 4> from_input = {}, from_state = {};
  fixed_point::Multiplier to_state = {};  ///< from 30 fractional bits
  int state_zero_point = 0, result_zero_point = 0;
  int cell_bits = 0;     ///< fractional
  Index cell_limit = 0;  ///< 0 for none
};

TENON_LAZY Index macs(const QuantizedLstmOp&, const Signature& signature) { return macs(RecurrentOp(), signature); }

template <class Math>
class QuantizedLstm final : public Kernel {
 public:
  QuantizedLstm(const Math& math, const QuantizedLstmOp& op, const Signature& signature)
      : Kernel(signature),
        op_(op),
        signature_(signature),
        batch_(signature.output.shape[1]),
        units_(signature.output.shape[2]),
        weights_(math, signature, QuantizedLstmOp::weights, batch_) {}

  Index scratch_bytes() const override { return batch_ * (4 * weights_.stride() + 2 * paired(units_)); }
  ByteRange weights() const override { return weights_.bytes(); }
  std::string algorithm() const override { return "int8 recurrence"; }

 private:
  void execute(const Arguments& arguments) const override {
    const HostTensors tensors(signature_, arguments);
    auto* const sums = tensors.scratch<std::int32_t>();
    auto* const steps = reinterpret_cast<std::int16_t*>(sums + batch_ * weights_.stride());
    auto* const cell = tensors.output<std::int16_t>(2);
    std::fill_n(steps, batch_ * paired(units_), std::int16_t{0});
    std::copy_n(tensors.input<std::int16_t>(QuantizedLstmOp::first_cell), batch_ * units_, cell);
    const auto* state = tensors.input<std::int8_t>(QuantizedLstmOp::first_state);
    for (Index time = 0; time < tensors.output_shape()[0]; ++time) {
      for (Index n = 0; n < batch_; ++n)
        for (Index k = 0; k < units_; ++k)
          steps[n * paired(units_) + k] = static_cast<std::int16_t>(state[n * units_ + k] - op_.state_zero_point);
      weights_.multiply(steps, batch_, paired(units_), sums, time);
      std::int8_t* const next = tensors.output<std::int8_t>() + time * batch_ * units_;
      for (Index n = 0; n < batch_; ++n)
        update(tensors, tensors.input<std::int32_t>(QuantizedLstmOp::projected) + (time * batch_ + n) * 4 * units_,
               sums + n * weights_.stride(), cell + n * units_, next + n * units_);
      state = next;
    }
    std::copy_n(state, batch_ * units_, tensors.output<std::int8_t>(1));
  }

  /// It turns the sums into the gates.
  void update(const HostTensors& tensors, const std::int32_t* projected, std::int32_t* gates, std::int16_t* cell,
              std::int8_t* state) const {
    namespace fixed = fixed_point;
    const Index units = units_;  // a local, which no store of a byte can change
    for (std::size_t gate = 0; gate < 4; ++gate) {
      const fixed::Multiplier from_input = op_.from_input[gate], from_state = op_.from_state[gate];
      const auto* const table =
          tensors.input<std::int16_t>(gate < 3 ? QuantizedLstmOp::sigmoid_table : QuantizedLstmOp::tanh_table);
      for (Index i = to_index(gate) * units; i < to_index(gate + 1) * units; ++i) {
        const Index x = fixed::saturated(fixed::saturated(from_input(projected[i])) + from_state(gates[i]));
        gates[i] = static_cast<std::int32_t>(gate < 3 ? fixed::sigmoid(table, x) : fixed::tanh(table, x));
      }
    }
    const std::int32_t *const input = gates, *const output = input + units, *const forget = output + units,
                              *const candidate = forget + units;
    const auto* const table = tensors.input<std::int16_t>(QuantizedLstmOp::cell_tanh_table);
    const Index highest = op_.cell_limit > 0 ? op_.cell_limit : INT16_MAX,
                lowest = op_.cell_limit > 0 ? -highest : INT16_MIN;
    for (Index i = 0; i < units; ++i) {
      const Index kept = fixed::shifted_down(Index{forget[i]} * cell[i], 15);
      const Index added = fixed::shifted_down(Index{input[i]} * candidate[i], 30 - op_.cell_bits);
      cell[i] = static_cast<std::int16_t>(std::clamp(kept + added, lowest, highest));
      const Index result = op_.to_state(output[i] * fixed::tanh(table, cell[i])) + op_.result_zero_point;
      state[i] = static_cast<std::int8_t>(std::clamp<Index>(result, INT8_MIN, INT8_MAX));
    }
  }

  QuantizedLstmOp op_;
  Signature signature_;
  Index batch_, units_;
  typename Math::Matrix weights_;
};

TENON_LAZY KernelPtr prepare_reference(const QuantizedLstmOp& op, const Signature& signature) {
  return make_kernel<QuantizedLstm<PlainRecurrentMath<>>>(PlainRecurrentMath<>(), op, signature);
}

}  // namespace tenon::detail
