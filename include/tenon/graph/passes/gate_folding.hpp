// Folds the gate of a squeeze-and-excitation block into the weights of the 1x1 convolution that follows it.
//
// The gate has one factor for each channel. Scaling the weights by it, and packing them anew, touches fewer numbers
// than scaling a large image does.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

/// Its factors, seen with the axes of a convolution's weights, if it is the same for all pixels of all images.
TENON_SETUP std::optional<Operand> gate_for_weights(const Operand& gate, const Shape& weights) {
  for (const int axis : {batch_axis, row_axis, column_axis})
    if (gate.shape()[axis] > 1 && gate.desc.strides[axis] != 0) return std::nullopt;
  return gate.viewed_as({gate.type(), weights, {0, 0, gate.desc.strides[channel_axis], 0, 0}, gate.desc.offset});
}

TENON_SETUP void fold_gates(Builder& builder) {
  constexpr Index pixels_for_each_output =
      8;  // scaling and packing a weight cost a few times what a pixel's value does
  Program& program = builder.program();
  const UseDef index(program);
  for (Step& conv : program.steps) {
    if (conv.is_removed() || !conv.is<ConvOp>() || conv.op.as<ConvOp>()->window.taps() != 1) continue;
    Operand &image = conv.inputs[ConvOp::image], &weights = conv.inputs[ConvOp::weights];
    const std::optional<std::size_t> position = index.private_producer(image.storage);
    const Shape shape = weights.shape();
    if (!position || !builder.is_constant(weights) || shape[group_axis] != 1 ||
        image.desc.elements() < pixels_for_each_output * weights.desc.elements())
      continue;
    Step& product = program.steps[*position];
    const auto* op = product.op.as<ElementwiseOp>();
    if (!op || op->binary != Binary::multiply || !op->unary.is_identity() || product.inputs[2] ||
        !are_same(product.output(), image))
      continue;
    for (std::size_t side = 0; side < 2; ++side) {
      const std::optional<Operand> gate = gate_for_weights(product.inputs[side], shape);
      if (!gate || builder.is_constant(*gate)) continue;
      image = product.inputs[1 - side];
      product.inputs = {weights, *gate};
      product.output() = weights = builder.variable(dense(weights.type(), shape));
      break;
    }
  }
}

}  // namespace tenon::detail
