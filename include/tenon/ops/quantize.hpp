// Real numbers as 8-bit codes, and the one rule by which every quantised operation rounds.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon {

/// An int8 or uint8 code `q` stands for the real number scale * (q - zero_point).
struct Quantization {
  float scale = 1;
  int zero_point = 0;
};

namespace detail {

constexpr bool is_code(DataType type) { return type == DataType::int8 || type == DataType::uint8; }
constexpr int lowest_code(DataType type) { return type == DataType::int8 ? -128 : 0; }

inline bool is_usable_scale(float scale) {
  const auto bits = bit_cast<std::uint32_t>(scale);
  return bits >= 0x00800000 && bits < 0x7F800000;  // positive, finite and not denormal
}

inline bool is_usable(DataType type, const Quantization& quantization) {
  return is_usable_scale(quantization.scale) && quantization.zero_point >= lowest_code(type) &&
         quantization.zero_point <= lowest_code(type) + 255;
}

inline void check_quantization(const char* subject, DataType type, const Quantization& quantization) {
  if (!is_code(type)) fail(subject, " must be int8 or uint8, not ", type, ": convert it with tenon::quantize");
  if (!is_usable_scale(quantization.scale))
    fail("the scale of ", subject, " must be a positive, finite number, not ", quantization.scale);
  if (!is_usable(type, quantization))
    fail("the zero point of ", subject, " must fit ", type, ", but is ", quantization.zero_point);
}

/// The codes that a result may take.
struct CodeRange {
  int zero_point = 0, low = 0, high = 0;
  TieBreak ties;

  CodeRange() = default;
  CodeRange(DataType type, int zero, Ties rule = Ties::to_even)
      : zero_point(zero), low(lowest_code(type)), high(low + 255), ties(rule, zero) {}
  /// Narrowed to what a clamp leaves.
  CodeRange(DataType type, const Quantization& quantization, const UnaryFunction& clamp, Ties rule = Ties::to_even)
      : CodeRange(type, quantization.zero_point, rule) {
    const auto code_of = [&](double real) { return code(std::clamp(real, -1e30, 1e30) / quantization.scale); };
    if (!clamp.is_identity()) std::tie(low, high) = std::pair(code_of(clamp.alpha), code_of(clamp.beta));
    low = std::min(low, high);
  }

  /// The nearest code to so many steps from the zero point. NaN gets the lowest.
  int code(double steps) const {
    if (is_nan(steps)) return low;
    const double inside = std::clamp<double>(steps, low - zero_point, high - zero_point);
    return static_cast<int>(std::lrint(ties(static_cast<float>(inside)))) + zero_point;
  }

  /// The rule. An operation works out an exact 32-bit sum, which becomes a float and is multiplied by one other.
  /// Every instruction set does just that, so all give the same bits.
  int code(std::int32_t sum, float multiplier) const { return code(double{static_cast<float>(sum) * multiplier}); }
};

/// Out of line and in double, so that no compiler flag moves it by a bit.
TENON_NOINLINE inline float ratio_of(double top, double bottom) { return static_cast<float>(top / bottom); }

/// From float to codes, from codes to float, or from codes through `function` to other codes.
struct QuantizeOp {
  Quantization from = {}, to = {};
  UnaryFunction function = {};
  DataType result = DataType::float32;
  Ties ties = Ties::to_even;

  /// Of a real number or, if `from` is not the default, of a code.
  double operator()(double x) const {
    const float real = static_cast<float>(x - from.zero_point) * from.scale;
    if (!is_code(result)) return real;
    return CodeRange(result, to.zero_point, ties)
        .code(double{ratio_of(static_cast<float>(function(double{real})), to.scale)});
  }
};

inline bool works_in_place(const QuantizeOp&, std::size_t) { return true; }

inline Call<QuantizeOp> describe_quantize(const TensorDesc& x, DataType type, const Quantization& quantization,
                                          Ties ties = Ties::to_even) {
  if (x.type != DataType::float32) fail("only float32 can be quantised, not ", x.type, ": convert it with tenon::cast");
  check_quantization("the result", type, quantization);
  return {{{}, quantization, {}, type, ties}, {x}, {type, x.shape}};
}

inline Call<QuantizeOp> describe_dequantize(const TensorDesc& x, const Quantization& quantization) {
  check_quantization("the input", x.type, quantization);
  return {{quantization}, {x}, {DataType::float32, x.shape}};
}

inline void reference(const QuantizeOp& op, const WideTensors<double>& tensors) {
  const double* x = tensors.inputs[0].data();
  std::transform(x, x + tensors.output.size(), tensors.output.data(), op);
}

}  // namespace detail
}  // namespace tenon
