// Keeps a GPU's large tensors in half precision. Its kernels widen what they load, so that all sums are still float.
#pragma once

#include "tenon/graph/ir/program.hpp"

namespace tenon::detail {

/// Gives the chosen storages, of float, a type of 16 bits.
TENON_SETUP void narrow_storages(Program& program, const std::vector<bool>& chosen, DataType type) {
  for (std::size_t i = 0; i < chosen.size(); ++i)
    if (chosen[i]) program.storages[i].bytes /= 2;
  for (Step& step : program.steps)
    for_each_operand(step, [&](Operand& x) {
      if (chosen[x.storage]) x.desc.type = type;
    });
}

/// Only what a convolution, product, attention, pooling or resize touches is halved. That is nearly all the traffic,
/// and it leaves the range and precision of float to the rest, such as the squares of a normalisation and a detector's
/// boxes.
template <class IsOnGpu>
void store_in_half(Program& program, const IsOnGpu& is_on_gpu) {
  std::vector<bool> wanted(program.storages.size()), refused(wanted.size());
  for (std::size_t position = 0; position < program.steps.size(); ++position) {
    Step& step = program.steps[position];
    const bool on_gpu = is_on_gpu(position);
    const bool is_heavy = step.is<ConvOp>() || step.is<ConvTransposeOp>() || step.is<GemmOp>() || step.is<PoolOp>() ||
                          step.is<ResizeOp>() || step.is<AttentionOp>();
    for_each_operand(step, [&](const Operand& x) {
      if (is_heavy) wanted[x.storage] = true;
      if (!on_gpu || x.type() != DataType::float32 || program.storages[x.storage].kind != Storage::Kind::arena)
        refused[x.storage] = true;
    });
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] = wanted[i] && !refused[i];
  narrow_storages(program, wanted, DataType::float16);
}

}  // namespace tenon::detail
