// Moves a quantised addition into the epilogue of the int8 convolution before it. It changes no bit: the convolution's
// result is still rounded, though only in registers.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail {

/// An operand of the addition, seen with the axes of the convolution's output. All three must be arranged alike.
TENON_SETUP std::optional<Operand> as_written(const Operand& x, const Operand& read, const Operand& written) {
  if (x.type() != written.type() || !same_places({x.type(), x.shape(), x.desc.strides, read.desc.offset}, read.desc))
    return std::nullopt;
  return x.viewed_as({x.type(), written.shape(), written.desc.strides, x.desc.offset});
}

TENON_SETUP bool add_in_epilogue(Program& program, const UseDef& index, Step& sum, std::size_t side) {
  const Operand& read = sum.inputs[side];
  const std::optional<std::size_t> position = index.private_producer(read.storage);
  if (!position || !program.fills_its_storage(read) || !lower::is_gapless(read.desc)) return false;
  Step& conv = program.steps[*position];
  auto* const op = conv.op.as<QuantizedConvOp>();
  if (!op || op->addition || conv.inputs[ConvOp::weights].shape()[group_axis] > 1) return false;
  const std::optional<Operand> residual = as_written(sum.inputs[1 - side], read, conv.output());
  const std::optional<Operand> result = as_written(sum.output(), read, conv.output());
  if (!residual || !result) return false;

  op->addition = *sum.op.as<QuantizedBinaryOp>();
  std::swap(op->addition->zero_points[0], op->addition->zero_points[side]);
  std::swap(op->addition->weights[0], op->addition->weights[side]);
  conv.inputs[ConvOp::residual] = *residual;
  conv.output() = *result;
  conv.layers.insert(conv.layers.end(), sum.layers.begin(), sum.layers.end());
  sum = std::exchange(conv, {});  // the later place, where the residual is ready
  return true;
}

TENON_SETUP void fuse_int8_residuals(Program& program) {
  const UseDef index(program);
  for (Step& step : program.steps) {
    const auto* const op = step.op.as<QuantizedBinaryOp>();
    if (op && !op->multiplies && !add_in_epilogue(program, index, step, 0)) add_in_epilogue(program, index, step, 1);
  }
  program.erase_removed_steps();
}

}  // namespace tenon::detail
