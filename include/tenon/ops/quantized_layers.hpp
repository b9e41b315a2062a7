// The other layers that work on 8-bit quantised values. Each makes an exact sum, and rounds it by the rule of
// QuantizedRange.
#pragma once

#include "tenon/ops/pool.hpp"
#include "tenon/ops/quantize.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon::detail {

/// The sum, difference or product of two tensors of the output's shape.
struct QuantizedBinaryOp {
  bool multiplies;
  std::array<int, 2> zero_points;
  std::array<std::int32_t, 2> weights = {1, 1};  ///< a sum's scales, as whole numbers
  float multiplier;
  QuantizedRange range;

  QuantizedBinaryOp(Binary kind, const Quantization& a, const Quantization& b, float output_scale,
                    QuantizedRange quantized)
      : multiplies(kind == Binary::multiply), zero_points{a.zero_point, b.zero_point}, range(quantized) {
    const double unit = multiplies ? double{a.scale} * b.scale : std::max(a.scale, b.scale) / 0x1p21;
    multiplier = ratio_of(unit, output_scale);
    if (multiplies) return;
    weights = {narrow<std::int32_t>(a.scale / unit, Fraction::round),
               narrow<std::int32_t>((kind == Binary::subtract ? -b.scale : b.scale) / unit, Fraction::round)};
  }

  int operator()(double a, double b) const {
    const int first = (static_cast<int>(a) - zero_points[0]) * weights[0];
    const int second = (static_cast<int>(b) - zero_points[1]) * weights[1];
    return range.requantize(multiplies ? first * second : first + second, multiplier);
  }
};

TENON_LAZY bool works_in_place(const QuantizedBinaryOp&, std::size_t) { return true; }

TENON_LAZY void reference(const QuantizedBinaryOp& op, const WideTensors<double>& tensors) {
  for (std::size_t i = 0; i < tensors.output.size(); ++i)
    tensors.output.data()[i] = op(tensors.inputs[0].data()[i], tensors.inputs[1].data()[i]);
}

/// How a layer with one input gets from its sums to its quantised values.
struct Rescaling {
  int input_zero = 0;
  float ratio = 1;  ///< of the input's scale to the output's
  QuantizedRange range;

  float multiplier(Index divisor) const { return ratio_of(ratio, static_cast<double>(divisor)); }
};

struct QuantizedPoolOp {
  PoolOp pool;
  Rescaling rescaling;

  static constexpr Index max_taps = INT32_MAX / 255;
  /// The largest of no values, which stays below every quantised value at any ratio.
  static constexpr std::int32_t min_sum = INT32_MIN;
};

TENON_LAZY void reference(const QuantizedPoolOp& op, const WideTensors<double>& tensors) {
  const auto& image = tensors.inputs[0];
  const Window& window = op.pool.window;
  const bool averages = op.pool.kind == Pooling::average;
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index out_y, Index out_x) {
    std::int32_t total = averages ? 0 : QuantizedPoolOp::min_sum;
    for_each_tap(window, out_y, out_x, image.shape(), [&](Index, Index, Index y, Index x) {
      const int value = static_cast<int>(image(n, c, y, x)) - op.rescaling.input_zero;
      total = averages ? total + value : std::max(total, value);
    });
    const Index count = op.pool.divisor(window.rows, out_y, image.shape()[row_axis]) *
                        op.pool.divisor(window.columns, out_x, image.shape()[column_axis]);
    tensors.output(n, c, out_y, out_x) =
        op.rescaling.range.requantize(total, op.rescaling.multiplier(averages ? count : 1));
  });
}

/// Nearest or bilinear. The weights along each axis are whole numbers that add up to `unit`.
struct QuantizedResizeOp {
  ResizeOp resize;
  Rescaling rescaling;

  static constexpr Index unit = 1 << 11;

  static double whole_weight(double weight) { return std::rint(weight * unit); }
  static bool suits(const ResizeOp& op) { return op.taps(row_axis).blends_two() && op.taps(column_axis).blends_two(); }
};

TENON_LAZY void reference(const QuantizedResizeOp& op, const WideTensors<double>& tensors) {
  sum_resize_taps(op.resize, tensors, [&](double down, double across, double value) {
    return QuantizedResizeOp::whole_weight(down) * QuantizedResizeOp::whole_weight(across) *
           (value - op.rescaling.input_zero);
  });
  const float multiplier = op.rescaling.multiplier(QuantizedResizeOp::unit * QuantizedResizeOp::unit);
  for (double *sum = tensors.output.data(), *end = sum + tensors.output.size(); sum != end; ++sum)
    *sum = op.rescaling.range.requantize(static_cast<std::int32_t>(*sum), multiplier);
}

}  // namespace tenon::detail
