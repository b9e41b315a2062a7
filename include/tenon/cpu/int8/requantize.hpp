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
  float min_steps = static_cast<float>(low - zero_point), max_steps = static_cast<float>(high - zero_point);
  /// The sums start modest_offset too large, and take ModestRequantizer's short cuts. See ChannelTerms::try_modest().
  bool is_modest = false;
};

/// The bits of the float 1.5 * 2^23, next to which floats are whole.
constexpr std::int32_t modest_offset = 0x4B400000;

/// Where a microkernel that requantises puts its rows, with a multiplier for each column.
struct QuantizedTiles {
  const float* multipliers;
  const Requantization* target;
  std::uint8_t* out;
  Index out_stride;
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

  /// One of a sum's two weights is a power of two.
  std::size_t heavier() const { return std::abs(weights[1]) > std::abs(weights[0]) ? 1 : 0; }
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
#define TENON_KERNEL_FILE "tenon/cpu/int8/addition.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
