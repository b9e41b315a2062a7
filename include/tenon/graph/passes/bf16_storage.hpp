// Keeps the tensors between a CPU's bf16 products in bf16, so that no product converts them again.
#pragma once

#include "tenon/graph/passes/gemm_as_conv.hpp"
#include "tenon/graph/passes/half_storage.hpp"

namespace tenon::detail {

/// Whether it is surely best done by the one kernel that reads and writes bf16. A window at stride 1 may do better by
/// Winograd's method, whose transforms take floats.
TENON_SETUP bool is_plain_bf16_product(const Program& program, const Step& step, Index depth_unit) {
  const auto* const op = step.op.as<ConvOp>();
  const Operand& weights = step.inputs[ConvOp::weights];
  if (!op || weights.type() != DataType::float32 || !program.constant_of(weights)) return false;
  constexpr Index min_channels = 16;  // with fewer, first layers and narrow heads have kernels of their own
  const Index inputs = weights.shape()[input_axis], outputs = weights.shape()[output_axis];
  const bool may_take_winograd = op->window.taps() > 1 && op->window.rows.stride == 1 && op->window.columns.stride == 1;
  return !may_take_winograd && inputs % depth_unit == 0 && std::min(inputs, outputs) >= min_channels &&
         is_contiguous_along(step.inputs[ConvOp::image].desc, channel_axis) &&
         is_contiguous_along(step.output().desc, channel_axis);
}

/// A tensor is narrowed only if nothing but such products touches it, so that all else keeps the digits of float.
/// The processor multiplies `depth_unit` channels at a time.
TENON_SETUP void store_in_bf16(Program& program, Index depth_unit) {
  std::vector<bool> narrows(program.storages.size());
  for (std::size_t i = 0; i < narrows.size(); ++i) narrows[i] = program.storages[i].kind == Storage::Kind::arena;
  for (Step& step : program.steps) {
    if (std::optional<Step> conv = as_convolution(program, step);
        conv && is_plain_bf16_product(program, *conv, depth_unit))
      step = std::move(*conv);
    if (!is_plain_bf16_product(program, step, depth_unit)) {
      for_each_operand(step, [&](const Operand& x) { narrows[x.storage] = false; });
    } else if (const Operand& bias = step.inputs[ConvOp::bias]) {
      narrows[bias.storage] = false;
    }
  }
  narrow_storages(program, narrows, ConvOp::bf16_bits);
}

}  // namespace tenon::detail
