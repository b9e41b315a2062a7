// Conversions between any two types on the CPU, all in vectors.
#pragma once

#include "tenon/cpu/pipeline.hpp"

namespace tenon::detail {

/// A pair with no loop of its own goes through a type that loses nothing on the way: float for a half, and otherwise
/// int32, since integers wrap.
TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const CastOp& op, const Signature& signature) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  const ConvertRun direct = TENON_FOR_PLAIN_LOOPS(cpu.isa, any_direct_conversion(input.type, output.type));
  if (direct || input.type == output.type) return make_kernel<CpuCopy<>>(cpu, op, signature, direct);
  const bool has_half = input.type == DataType::float16 || output.type == DataType::float16;
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  const Operand between =
      pipeline->temporary(dense(has_half ? DataType::float32 : DataType::int32, output.shape, memory_order(output)));
  pipeline->add(op, {pipeline->input(0)}, between);
  pipeline->add(op, {between}, pipeline->output());
  return pipeline;
}

}  // namespace tenon::detail
