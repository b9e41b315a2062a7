// Keeps the tensors around a CPU's convolutions in half precision, so that its kernels work in halves from end to end.
#pragma once

#include "tenon/graph/passes/gemm_as_conv.hpp"
#include "tenon/graph/passes/half_storage.hpp"

namespace tenon::detail {

/// Whether the largest of its values is at least `least`, and leaves a half some room.
TENON_SETUP bool fits_halves(const Constant& constant, float least) {
  const auto* const values = reinterpret_cast<const float*>(constant.data());
  float largest = 0;
  for (Index i = 0; i < constant.bytes() / Index{sizeof(float)}; ++i) largest = std::max(largest, std::abs(values[i]));
  return largest == 0 || (largest >= least && largest <= 0x1p14F);
}

/// Whether the CPU takes any mix of halves and floats for it, and its constants lose nothing that matters.
TENON_SETUP bool takes_halves(const Program& program, const Step& step) {
  const auto* const reduce = step.op.as<ReduceOp>();
  const auto* const elementwise = step.op.as<ElementwiseOp>();
  if (!step.is<ConvOp>() && !step.is<PoolOp>() && !step.is<ResizeOp>() && !step.is<CopyOp>() &&
      !(reduce && reduce->kind == Reduction::mean) && !(elementwise && has_half_kernel(elementwise->binary)))
    return false;
  for (std::size_t i = 0; i < step.inputs.size(); ++i) {
    const Operand& input = step.inputs[i];
    if (!input) continue;
    if (input.type() != DataType::float32) return false;
    const Constant* const constant = program.constant_of(input);
    const bool is_bias = step.is<ConvOp>() && i == ConvOp::bias;  // others need digits to spare below their largest
    if (constant && (constant->type() != DataType::float32 || !fits_halves(*constant, is_bias ? 0 : 0x1p-11F)))
      return false;
  }
  return step.inputs[0] && step.output().type() == DataType::float32;
}

/// A tensor is halved if it is the image, residual or output of a convolution, pooling or resize, and all else that
/// touches it takes halves. That is nearly all the traffic. It leaves the range and the digits of float to the rest,
/// such as the network's outputs, the squares of a normalisation and a detector's boxes.
TENON_SETUP void keep_tensors_in_halves(Program& program) {
  std::vector<bool> wanted(program.storages.size()), refused(wanted.size());
  for (Step& step : program.steps) {
    if (std::optional<Step> conv = as_convolution(program, step);
        conv && program.constant_of(conv->inputs[ConvOp::weights]) &&
        is_contiguous_along(conv->output().desc, channel_axis) && takes_halves(program, *conv))
      step = std::move(*conv);
    const bool takes = takes_halves(program, step);
    const bool is_heavy = step.is<ConvOp>() || step.is<PoolOp>() || step.is<ResizeOp>();
    for_each_operand(step, [&](const Operand& x) {
      if (is_heavy) wanted[x.storage] = true;
      if (!takes || program.storages[x.storage].kind != Storage::Kind::arena) refused[x.storage] = true;
    });
    if (step.is<ConvOp>())
      for (const std::size_t input : {ConvOp::weights, ConvOp::bias})
        if (step.inputs[input]) refused[step.inputs[input].storage] = true;
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = wanted[i] && !refused[i];
  narrow_storages(program, wanted, DataType::float16);
}

}  // namespace tenon::detail
