// Folds a constant for each channel, such as half of a batch norm, into the weights and bias of a convolution.
#pragma once

#include "tenon/graph/lower/arithmetic.hpp"

namespace tenon::detail {

/// For each value in the memory of a constant. Only floats are ever flushed, or have so little range.
template <class Test>
bool holds_for_all(Builder& builder, const Operand& constant, const Test& test) {
  if (constant.type() != DataType::float32) return true;
  const auto* values = reinterpret_cast<const float*>(builder.constant_for(constant)->data());
  const LoopNest<1> nest({&constant.desc});
  const Index step = nest[0].strides[0];
  bool holds = true;
  nest.for_each_run(nest[0].extent, [&](const auto& at, Index count) {
    for (Index i = 0; i < (step == 0 ? 1 : count); ++i) holds &= test(values[constant.desc.offset + at[0] + i * step]);
  });
  return holds;
}

/// Scaling the terms of a sum is not scaling the sum if they overflow, since inf - inf is NaN. Nor is it if a weight
/// vanishes, since 0 * inf is too. So the factors and weights must be of sizes whose products stay normal. Those
/// that are zero, or flushed to it, were so before.
TENON_SETUP bool scales_safely(Builder& builder, const Operand& weights, Binary kind, const Operand& constant) {
  const auto is_between = [](float value, float least, float most) {
    return is_finite(value) && std::abs(value) >= least && std::abs(value) <= most;
  };
  constexpr float max_gain = 0x1p24F;  // a batch norm's is at most 1 / sqrt(epsilon) times its scale
  float min_factor = 1;
  const bool has_usable_factors = holds_for_all(builder, constant, [&](float value) {
    const float factor = kind == Binary::divide ? 1 / value : value;
    if (!is_zero(factor)) min_factor = std::min(min_factor, std::abs(factor));
    return is_between(factor, 0, max_gain);
  });
  const float least = std::numeric_limits<float>::min() / min_factor;
  const float most = std::numeric_limits<float>::max() / max_gain;
  return has_usable_factors && holds_for_all(builder, weights, [&](float weight) {
           return is_between(weight, least, most) || is_zero(weight) || is_denormal(weight);
         });
}

/// The list of values along axis 1, if `x` is a constant that repeats along all other axes.
TENON_SETUP std::optional<Operand> per_channel_constant(const Builder& builder, Operand x) {
  if (!builder.is_constant(x) || x.rank() <= channel_axis) return std::nullopt;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axis == channel_axis) continue;
    if (x.shape()[axis] > 1 && x.desc.strides[axis] != 0) return std::nullopt;
    x.desc = without_axis(x.desc, axis);
  }
  return x;
}

TENON_SETUP bool scales(Binary kind) { return kind == Binary::multiply || kind == Binary::divide; }

/// Makes a convolution give `result <kind> other`, or changes nothing and returns false. The weights have the axes of
/// WeightAxis, the bias may be absent, and `other` has the result's shape.
TENON_SETUP bool fold_into_weights(Builder& builder, Operand& weights, Operand& bias, Binary kind,
                                   const Operand& other) {
  const std::optional<Operand> constant = per_channel_constant(builder, other);
  if (!constant || (bias && !builder.is_constant(bias))) return false;
  if (!scales(kind) && kind != Binary::add && kind != Binary::subtract) return false;
  if (scales(kind) && !(builder.is_constant(weights) && scales_safely(builder, weights, kind, *constant))) return false;

  Operand new_bias;
  if (bias || !scales(kind)) {
    new_bias = lower::binary(builder, kind, bias ? bias : builder.scalar(constant->type(), 0), *constant);
    if (!holds_for_all(builder, new_bias, [](float value) { return is_finite(value); })) return false;
  }
  if (scales(kind)) {
    const Shape by_output = joined(sub_shape(weights.shape(), 0, input_axis), {1, 1, 1});
    weights = lower::binary(builder, kind, weights, constant->viewed_as(*reshaped(constant->desc, by_output)));
  }
  bias = new_bias;
  return true;
}

}  // namespace tenon::detail
