// Dynamic quantisation, and the products whose sums stay 32-bit integers.
#pragma once

#include "tenon/graph/lower/host_loops.hpp"

namespace tenon::detail::lower {

/// A matrix as uint8, with lists of the scales and zero points by which each row spans its range.
struct QuantizedRows {
  Operand values, scales, zero_points;
};

TENON_SETUP QuantizedRows quantize_rows(Builder& b, const Operand& matrix) {
  const Index rows = matrix.shape()[0];
  const auto loop = [rows](const HostTensors& tensors) {
    for (Index row = 0; row < rows; ++row) {
      const Quantization found = spanning(tensors.input<float>(0)[row], tensors.input<float>(1)[row]);
      tensors.output<float>(0)[row] = found.scale;
      tensors.output<std::uint8_t>(1)[row] = static_cast<std::uint8_t>(found.zero_point);
    }
  };
  const Operands ends{reduce(b, Reduction::min, matrix, {1}, false), reduce(b, Reduction::max, matrix, {1}, false)};
  const Operands found = emit_on_dense(b, HostLoopOp{"choosing a scale", loop}, ends,
                                       {dense(DataType::float32, {rows}), dense(DataType::uint8, {rows})});
  const Operands values =
      emit_on_dense(b, QuantizeRowsOp{}, {matrix, found[0], found[1]}, {dense(DataType::uint8, matrix.shape())});
  return {values[0], found[0], found[1]};
}

/// x as uint8 that spans its range, and then the scale and the zero point of that.
TENON_SETUP Operands quantize_dynamically(Builder& b, const Operand& x) {
  b.rounds_like_onnx_runtime = true;
  const Axes order = memory_order(x.desc);
  const Operand as_it_lies = permute(b.cast(x, DataType::float32), order);
  const QuantizedRows row = quantize_rows(b, flatten(b, as_it_lies, 0));
  return {row.values.viewed_as(dense(DataType::uint8, x.shape(), order)), reshape(b, row.scales, {}),
          reshape(b, row.zero_points, {})};
}

/// Quantised values, and a zero point that may be absent.
struct WithZeroPoint {
  Operand values, zero_point;

  /// Exactly, in float64. The zero point has been shaped to broadcast.
  TENON_SETUP Operand centered(Builder& b) const {
    const Operand wide = b.cast(values, DataType::float64);
    return zero_point ? binary(b, Binary::subtract, wide, b.cast(zero_point, DataType::float64)) : wide;
  }
};

/// What an int8 kernel needs to take an input's zero point from a run. It multiplies the values as they are, and the
/// zero point times each channel's sum of weights comes off as a bias.
struct IntegerTerms {
  ProductQuantization quantization;
  Operand bias;
};

/// `weights` has a row for each output. Absent if no int8 kernel fits.
TENON_SETUP std::optional<IntegerTerms> integer_terms(Builder& b, const WithZeroPoint& x,
                                                      const WithZeroPoint& weights) {
  constexpr Index max_depth = INT32_MAX / (255 * 255);
  const Index outputs = weights.values.shape()[0], depth = weights.values.desc.elements() / std::max<Index>(outputs, 1);
  const Index zero_points = weights.zero_point.desc.elements();
  if (!b.is_constant(weights.values) || (weights.zero_point && !b.is_constant(weights.zero_point)) ||
      x.zero_point.desc.elements() > 1 || (zero_points > 1 && zero_points != outputs) || depth == 0 ||
      depth > max_depth)
    return std::nullopt;
  IntegerTerms terms;
  if (zero_points > 0) terms.quantization.weights.clear();
  for (const std::int32_t zero : b.values_of<std::int32_t>(weights.zero_point))
    terms.quantization.weights.push_back({1, zero});
  if (!is_present(x.zero_point.desc)) return terms;
  const std::vector<std::int16_t> values = b.values_of<std::int16_t>(weights.values);
  std::vector<double> sums;
  for (Index output = 0; output < outputs; ++output) {
    const int zero = terms.quantization.weights[to_size(output) % terms.quantization.weights.size()].zero_point;
    const std::int16_t* const row = values.data() + output * depth;
    sums.push_back(static_cast<double>(zero * depth - std::accumulate(row, row + depth, 0)));
  }
  const Operand zero = b.cast(reshape(b, x.zero_point, {}), DataType::float64);
  terms.bias = b.cast(binary(b, Binary::multiply, b.constant({outputs}, sums.data()), zero), DataType::int32);
  return terms;
}

/// x times a matrix of weights, in int32.
TENON_SETUP Operand multiply_integers(Builder& b, const Operand& x, const Operand& weights, const IntegerTerms& terms) {
  const Operand rows = flatten(b, x, x.rank() - 1);
  const Call<QuantizedConvOp> call =
      describe_quantized_matmul(terms.quantization, DataType::int32, rows.desc, weights.desc, terms.bias.desc);
  const Operand sums = b.emit(call, {rows, weights, terms.bias}, {batch_axis, row_axis, column_axis, channel_axis});
  return reshape(b, sums, spliced(x.shape(), x.rank() - 1, 1, {weights.shape()[1]}));
}

/// A list of zero points has one for each row of x, or for each column of y.
TENON_SETUP Operand integer_matmul(Builder& b, WithZeroPoint x, const WithZeroPoint& y) {
  if (x.values.rank() > 0 && y.values.rank() == 2)
    if (const auto terms = integer_terms(b, x, {permute(y.values, {1, 0}), y.zero_point}))
      return multiply_integers(b, x.values, y.values, *terms);
  if (x.zero_point && x.zero_point.rank() == 1 && x.values.rank() > 1)
    x.zero_point.desc = with_axis(x.zero_point.desc, 1);
  return b.cast(gemm(b, {}, x.centered(b), y.centered(b)), DataType::int32);
}

/// In int32, for an NCHW image with one zero point, and weights with one or with one for each output.
TENON_SETUP Operand integer_convolution(Builder& b, ConvOptions options, WithZeroPoint x, WithZeroPoint weights) {
  const auto as_real = [](TensorDesc desc) { return desc.type = DataType::float64, desc; };
  const Window window = describe_conv(options, as_real(x.values.desc), as_real(weights.values.desc), {}).op.window;
  if (x.zero_point) x.zero_point = reshape(b, x.zero_point, {});
  const std::optional<IntegerTerms> terms = integer_terms(b, x, weights);
  if (!terms) {
    if (weights.zero_point) weights.zero_point = reshape(b, weights.zero_point, {-1, 1, 1, 1});
    const Operand image = x.centered(b), filters = weights.centered(b);
    return b.cast(convolution(b, describe_conv(options, image.desc, filters.desc, {}), {image, filters}),
                  DataType::int32);
  }
  if (x.zero_point) {
    x.values = pad(b, x.values, {0, 0, window.rows.before, window.columns.before},
                   {0, 0, window.rows.after, window.columns.after}, Border::constant, x.zero_point);
    options.padding = {};
  }
  return convolution(b,
                     describe_quantized_conv(options, terms->quantization, DataType::int32, x.values.desc,
                                             weights.values.desc, terms->bias.desc),
                     {x.values, weights.values, terms->bias});
}

}  // namespace tenon::detail::lower
