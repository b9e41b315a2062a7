// Real numbers as 8-bit quantised values, and the one rule by which every quantised operation rounds.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/ops/ties.hpp"

namespace tenon {

/// An int8 or uint8 quantised value `q` stands for the real number scale * (q - zero_point).
struct Quantization {
  float scale = 1;     ///< from one value to the next
  int zero_point = 0;  ///< the value that stands for 0
};

namespace detail {

constexpr bool is_quantized_type(DataType type) { return type == DataType::int8 || type == DataType::uint8; }
constexpr int quantized_min(DataType type) { return type == DataType::int8 ? -128 : 0; }

TENON_LAZY bool is_usable_scale(float scale) {
  const auto bits = bit_cast<std::uint32_t>(scale);
  return bits >= 0x00800000 && bits < 0x7F800000;  // positive, finite and not denormal
}

TENON_LAZY bool is_usable(DataType type, const Quantization& quantization) {
  return is_usable_scale(quantization.scale) && quantization.zero_point >= quantized_min(type) &&
         quantization.zero_point <= quantized_min(type) + 255;
}

TENON_LAZY void check_quantization(const char* subject, DataType type, const Quantization& quantization) {
  if (!is_quantized_type(type))
    fail(subject, " must be int8 or uint8, not ", type, ": convert it with tenon::quantize");
  if (!is_usable_scale(quantization.scale))
    fail("the scale of ", subject, " must be a positive, finite number, not ", quantization.scale);
  if (!is_usable(type, quantization))
    fail("the zero point of ", subject, " must fit ", type, ", but is ", quantization.zero_point);
}

/// The quantised values that a result may take.
struct QuantizedRange {
  int zero_point = 0, low = 0, high = 0;
  TieBreak ties;

  QuantizedRange() = default;
  QuantizedRange(DataType type, int zero, Ties rule = Ties::to_even)
      : zero_point(zero), low(quantized_min(type)), high(low + 255), ties(rule, zero) {}
  /// Narrowed to what a clamp leaves.
  QuantizedRange(DataType type, const Quantization& quantization, const UnaryFunction& clamp, Ties rule = Ties::to_even)
      : QuantizedRange(type, quantization.zero_point, rule) {
    const auto quantized = [&](double real) { return requantize(std::clamp(real, -1e30, 1e30) / quantization.scale); };
    if (!clamp.is_identity()) {
      low = quantized(clamp.alpha);
      high = quantized(clamp.beta);
    }
    low = std::min(low, high);
  }

  /// The nearest quantised value to so many steps from the zero point. NaN gets the lowest.
  int requantize(double steps) const {
    if (is_nan(steps)) return low;
    const double inside = std::clamp<double>(steps, low - zero_point, high - zero_point);
    return static_cast<int>(std::lrint(ties(static_cast<float>(inside)))) + zero_point;
  }

  /// The rule. An operation works out an exact 32-bit sum, which becomes a float and is multiplied by one other.
  /// Every instruction set does just that, so all give the same bits.
  int requantize(std::int32_t sum, float multiplier) const {
    return requantize(double{static_cast<float>(sum) * multiplier});
  }
};

/// Out of line and in double, so that no compiler flag moves it by a bit.
TENON_LAZY TENON_NOINLINE float ratio_of(double top, double bottom) { return static_cast<float>(top / bottom); }

/// From float to quantised values, from quantised values to float, or from quantised values through `function` to other
/// quantised values.
struct QuantizeOp {
  Quantization from = {}, to = {};
  UnaryFunction function = {};
  DataType result = DataType::float32;
  Ties ties = Ties::to_even;

  /// If it has results, they take the place of all the above: one for each quantised value, from the `lowest` on.
  struct Table {
    int lowest = 0;
    std::vector<float> results;
  };
  Table table = {0, {}};

  /// Of a real number or, if `from` is not the default, of a quantised value.
  double operator()(double x) const {
    if (!table.results.empty()) return table.results[static_cast<std::size_t>(x - table.lowest)];
    const float real = static_cast<float>(x - from.zero_point) * from.scale;
    if (!is_quantized_type(result)) return real;
    return QuantizedRange(result, to.zero_point, ties)
        .requantize(double{ratio_of(static_cast<float>(function(double{real})), to.scale)});
  }
};

TENON_LAZY bool works_in_place(const QuantizeOp&, std::size_t) { return true; }

TENON_LAZY Call<QuantizeOp> describe_quantize(const TensorDesc& x, DataType type, const Quantization& quantization,
                                              Ties ties = Ties::to_even) {
  if (x.type != DataType::float32) fail("only float32 can be quantised, not ", x.type, ": convert it with tenon::cast");
  check_quantization("the result", type, quantization);
  return {{{}, quantization, {}, type, ties}, {x}, {type, x.shape}};
}

TENON_LAZY Call<QuantizeOp> describe_dequantize(const TensorDesc& x, const Quantization& quantization) {
  check_quantization("the input", x.type, quantization);
  return {{quantization}, {x}, {DataType::float32, x.shape}};
}

TENON_LAZY void reference(const QuantizeOp& op, const WideTensors<double>& tensors) {
  const double* x = tensors.inputs[0].data();
  std::transform(x, x + tensors.output.size(), tensors.output.data(), op);
}

}  // namespace detail
}  // namespace tenon
