// What the quantised kernels share. They treat all quantised values as unsigned: an int8 becomes one by flipping its
// top bit.
#pragma once

#include "tenon/cpu/simd/integers/ints.hpp"
#include "tenon/ops/quantized_layers.hpp"

namespace tenon::detail {

struct QuantizedInput {
  QuantizedInput(DataType type, int zero) : flip(-quantized_min(type)), zero_point(zero + flip) {}
  int flip, zero_point;
};

struct Requantization : QuantizedInput {
  Requantization(DataType type, const QuantizedRange& range)
      : QuantizedInput(type, range.zero_point), low(range.low + flip), high(range.high + flip), ties(range.ties) {}
  int low, high;
  TieBreak ties;
};

/// A QuantizedBinaryOp, in the kernels' terms.
struct BinaryRequantization {
  BinaryRequantization(const QuantizedBinaryOp& op, DataType a, DataType b, DataType result)
      : sources{{{a, op.zero_points[0]}, {b, op.zero_points[1]}}},
        weights(op.weights),
        multiplier(op.multiplier),
        target(result, op.range) {}
  std::array<QuantizedInput, 2> sources;
  std::array<std::int32_t, 2> weights;
  float multiplier;
  Requantization target;
};

/// The most that a kernel may read past the end of its own sums and multipliers.
constexpr Index spare_lanes = 16;

/// Sums on their way to the output, with a multiplier for each column.
struct SumBlock {
  const std::int32_t* sums;
  Index stride, rows, cols;
  const float* multipliers;
  Index out_stride;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/requantize.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
