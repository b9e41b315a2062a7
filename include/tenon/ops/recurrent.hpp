// The time loop of an RNN, a GRU or an LSTM, in one direction.
//
// The product of the inputs does not depend on the state, so it is one matrix product for all the steps, made before
// this operation. What is left for each step is the product of the state, and the gates.
#pragma once

#include <numeric>

#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/host_loop.hpp"
#include "tenon/ops/quantize.hpp"

namespace tenon::detail {

/// The gates lie side by side in ONNX's order: update, reset and candidate for a GRU, and input, output, forget and
/// candidate for an LSTM.
enum class Cell { rnn, gru, lstm };

constexpr Index gates_of(Cell cell) { return cell == Cell::rnn ? 1 : cell == Cell::gru ? 3 : 4; }

/// The quantisation of each column of a matrix.
struct QuantizedColumns {
  std::vector<float> scales;
  std::vector<std::int32_t> zero_points;

  bool empty() const { return scales.empty(); }
};

/// All tensors are dense, and float unless they say otherwise. The outputs are the state after each step, as
/// [steps, batch, units], the last state, and for an LSTM the last cell state.
struct RecurrentOp {
  enum Input : std::size_t {
    projected,          ///< [steps, batch, gates * units]: the inputs' products, with the biases
    weights,            ///< [units, gates * units], without a GRU's candidate. Float, or quantised.
    first_state,        ///< [batch, units]
    first_cell,         ///< the same, for an LSTM
    lengths,            ///< optional int64 [batch]. Past its length, a sequence keeps its state and gives zeros.
    candidate_weights,  ///< [units, units], for a GRU
    candidate_bias,     ///< [units], for a GRU that resets after the product
    input_count,
  };

  Cell cell = Cell::lstm;
  bool backwards = false;
  bool resets_after_product = false;
  UnaryFunction gate = {Unary::sigmoid}, candidate = {Unary::tanh}, output = {Unary::tanh};
  UnaryFunction cell_clamp = {};
  /// If the weights are quantised, each step quantises the state by its range.
  QuantizedColumns weight_quantization = {};
};

TENON_LAZY Index macs(const RecurrentOp&, const Signature& signature) {
  return signature.inputs[RecurrentOp::projected].elements() * signature.output.shape[2];
}

/// The uint8 quantisation that spans a range and 0, as ONNX's DynamicQuantizeLinear defines it.
TENON_LAZY Quantization spanning(float low, float high) {
  low = std::min(low, 0.0F);
  high = std::max(high, 0.0F);
  const float scale = high == low ? 1 : ratio_of(double{high - low}, 255);
  return {scale, QuantizedRange(DataType::uint8, 0).requantize(double{ratio_of(-low, scale)})};
}

/// The arithmetic of a recurrence, in plain loops. The CPU has its own, with the same members.
TENON_LAZY class PlainRecurrentMath {
 public:
  /// Constant weights of [depth, columns]. The sums of each row of x are `stride()` apart.
  class Matrix {
   public:
    Matrix(const PlainRecurrentMath&, const Signature& signature, std::size_t input, Index /*rows*/) {
      const TensorDesc& desc = signature.inputs[input];
      if (!is_present(desc)) return;
      signature.count_table(desc.elements() * Index{sizeof(double)});
      depth_ = desc.shape[0];
      columns_ = desc.shape[1];
      values_.resize(to_size(desc.elements()));
      convert_elements(desc, signature.constants[input]->data() + desc.byte_offset(),
                       dense(DataType::float64, desc.shape), values_.data());
    }

    Index stride() const { return columns_; }
    ByteRange bytes() const { return {}; }

    /// Floats by floats, or int16 by quantised values, taken as they are, to int32. `step` is the position in time.
    template <class X, class Sum>
    void multiply(const X* x, Index rows, Index x_stride, Sum* sums, Index /*step*/) const {
      for (Index i = 0; i < rows * columns_; ++i) {
        double sum = 0;
        const Index row = i / columns_, column = i % columns_;
        for (Index k = 0; k < depth_; ++k) sum += x[row * x_stride + k] * values_[to_size(k * columns_ + column)];
        sums[i] = narrow<Sum>(sum);
      }
    }

   private:
    Index depth_ = 0, columns_ = 0;
    std::vector<double> values_;
  };

  void apply(const UnaryFunction& function, const float* x, float* out, Index count) const {
    for (Index i = 0; i < count; ++i) out[i] = static_cast<float>(function(double{x[i]}));
  }

  /// Only a multiplication may have an addend.
  void apply(Binary kind, const float* a, const float* b, const float* addend, float* out, Index count) const {
    for (Index i = 0; i < count; ++i)
      out[i] = static_cast<float>(combine<double>(kind, a[i], b[i]) + (addend ? addend[i] : 0));
  }

  Quantization span(const float* x, Index count) const {
    const auto range = std::minmax_element(x, x + count);
    return spanning(*range.first, *range.second);
  }

  /// Writes each uint8 value's distance from the zero point, and returns the sum of those.
  std::int32_t quantize(const float* x, Index count, const Quantization& quantization, std::int16_t* steps) const {
    const QuantizedRange codes(DataType::uint8, quantization.zero_point);
    for (Index i = 0; i < count; ++i)
      steps[i] = static_cast<std::int16_t>(codes.requantize(double{x[i] / quantization.scale}) - codes.zero_point);
    return std::accumulate(steps, steps + count, 0);
  }

  /// In place, from the int32 sums of one row whose steps add up to `total`, and have this scale.
  void dequantize(const QuantizedColumns& columns, std::int32_t total, float scale, float* gates) const {
    for (std::size_t i = 0; i < columns.scales.size(); ++i) {
      std::int32_t sum = 0;
      std::memcpy(&sum, gates + i, sizeof sum);
      gates[i] = static_cast<float>(sum - total * columns.zero_points[i]) * (scale * columns.scales[i]);
    }
  }
};

/// Rows of int16 have an even length, so that they can be read in pairs.
constexpr Index paired(Index units) { return round_up(units, 2); }

template <class Math>
class Recurrence final : public Kernel {
 public:
  Recurrence(const Math& math, RecurrentOp op, const Signature& signature)
      : Kernel(signature),
        math_(math),
        op_(std::move(op)),
        signature_(signature),
        steps_(signature.output.shape[0]),
        batch_(signature.output.shape[1]),
        units_(signature.output.shape[2]),
        weights_(math, signature, RecurrentOp::weights, batch_),
        candidate_weights_(math, signature, RecurrentOp::candidate_weights, batch_) {}

  Index scratch_bytes() const override {
    return batch_ * (weights_.stride() + candidate_weights_.stride() + paired(units_) + 1) * Index{sizeof(float)};
  }
  ByteRange weights() const override { return weights_.bytes(); }
  std::string algorithm() const override { return op_.weight_quantization.empty() ? "recurrence" : "int8 recurrence"; }

 private:
  /// One sequence in one step.
  struct Row {
    const float* projected;
    float *gates, *state, *cell;
  };

  void execute(const Arguments& arguments) const override {
    const HostTensors tensors(signature_, arguments);
    float* const state = tensors.output<float>(1);
    float* const cell = op_.cell == Cell::lstm ? tensors.output<float>(2) : nullptr;
    std::copy_n(tensors.input<float>(RecurrentOp::first_state), batch_ * units_, state);
    if (cell) std::copy_n(tensors.input<float>(RecurrentOp::first_cell), batch_ * units_, cell);
    const Index* const lengths = tensors.input<Index>(RecurrentOp::lengths);
    for (Index n = 0; lengths && n < batch_; ++n)
      if (lengths[n] < 0 || lengths[n] > steps_) fail("a sequence cannot have ", lengths[n], " of ", steps_, " steps");

    auto* const gates = tensors.scratch<float>();
    float* const candidates = gates + batch_ * weights_.stride();
    float* const spare = candidates + batch_ * candidate_weights_.stride();
    const Index width = gates_of(op_.cell) * units_;
    for (Index step = 0; step < steps_; ++step) {
      const Index time = op_.backwards ? steps_ - 1 - step : step;
      const auto row = [&](Index n) {
        return Row{tensors.input<float>(RecurrentOp::projected) + (time * batch_ + n) * width,
                   gates + n * weights_.stride(), state + n * units_, cell ? cell + n * units_ : nullptr};
      };
      op_.weight_quantization.empty() ? weights_.multiply(state, batch_, units_, gates, step)
                                      : multiply_quantized(state, spare, gates, step);
      if (op_.cell == Cell::gru) {
        for (Index n = 0; n < batch_; ++n) open_gru_gates(row(n), spare + n * units_);
        candidate_weights_.multiply(op_.resets_after_product ? state : spare, batch_, units_, candidates, step);
      }
      for (Index n = 0; n < batch_; ++n) {
        float* const result = tensors.output<float>() + (time * batch_ + n) * units_;
        if (lengths && time >= lengths[n]) {
          std::fill_n(result, units_, 0.0F);
          continue;
        }
        if (op_.cell == Cell::rnn) update_rnn(row(n));
        if (op_.cell == Cell::gru)
          update_gru(row(n), candidates + n * candidate_weights_.stride(),
                     tensors.input<float>(RecurrentOp::candidate_bias));
        if (op_.cell == Cell::lstm) update_lstm(row(n));
        std::copy_n(row(n).state, units_, result);
      }
    }
  }

  void add_to(float* sums, const float* more, Index count) const {
    math_.apply(Binary::add, sums, more, nullptr, sums, count);
  }

  void update_rnn(const Row& row) const {
    add_to(row.gates, row.projected, units_);
    math_.apply(op_.gate, row.gates, row.state, units_);
  }

  void open_gru_gates(const Row& row, float* reset_state) const {
    add_to(row.gates, row.projected, 2 * units_);
    math_.apply(op_.gate, row.gates, row.gates, 2 * units_);
    if (!op_.resets_after_product)
      math_.apply(Binary::multiply, row.gates + units_, row.state, nullptr, reset_state, units_);
  }

  /// state = candidate + update * (state - candidate)
  void update_gru(const Row& row, float* candidate, const float* bias) const {
    const float *const update = row.gates, *const reset = update + units_;
    const float* const projected = row.projected + 2 * units_;
    if (op_.resets_after_product) {
      add_to(candidate, bias, units_);
      math_.apply(Binary::multiply, candidate, reset, projected, candidate, units_);
    } else {
      add_to(candidate, projected, units_);
    }
    math_.apply(op_.candidate, candidate, candidate, units_);
    math_.apply(Binary::subtract, row.state, candidate, nullptr, row.state, units_);
    math_.apply(Binary::multiply, row.state, update, candidate, row.state, units_);
  }

  /// cell = forget * cell + input * candidate, and state = output * tanh(cell)
  void update_lstm(const Row& row) const {
    float *const input = row.gates, *const output = input + units_;
    float *const forget = output + units_, *const candidate = forget + units_;
    add_to(row.gates, row.projected, 4 * units_);
    math_.apply(op_.gate, row.gates, row.gates, 3 * units_);
    math_.apply(op_.candidate, candidate, candidate, units_);
    math_.apply(Binary::multiply, candidate, input, nullptr, candidate, units_);
    math_.apply(Binary::multiply, row.cell, forget, candidate, row.cell, units_);
    if (!op_.cell_clamp.is_identity()) math_.apply(op_.cell_clamp, row.cell, row.cell, units_);
    math_.apply(op_.output, row.cell, row.state, units_);
    math_.apply(Binary::multiply, row.state, output, nullptr, row.state, units_);
  }

  void multiply_quantized(const float* state, void* spare, float* gates, Index step) const {
    const Quantization quantization = math_.span(state, batch_ * units_);
    auto* const totals = static_cast<std::int32_t*>(spare);
    auto* const steps = reinterpret_cast<std::int16_t*>(totals + batch_);
    for (Index n = 0; n < batch_; ++n) {
      std::int16_t* const row = steps + n * paired(units_);
      row[paired(units_) - 1] = 0;
      totals[n] = math_.quantize(state + n * units_, units_, quantization, row);
    }
    weights_.multiply(steps, batch_, paired(units_), reinterpret_cast<std::int32_t*>(gates), step);
    for (Index n = 0; n < batch_; ++n)
      math_.dequantize(op_.weight_quantization, totals[n], quantization.scale, gates + n * weights_.stride());
  }

  Math math_;
  RecurrentOp op_;
  Signature signature_;
  Index steps_, batch_, units_;
  typename Math::Matrix weights_, candidate_weights_;
};

TENON_LAZY KernelPtr prepare_reference(const RecurrentOp& op, const Signature& signature) {
  return make_kernel<Recurrence<PlainRecurrentMath<>>>(PlainRecurrentMath<>(), op, signature);
}

}  // namespace tenon::detail
