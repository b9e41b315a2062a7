// Hands an Op to the device's back end. The file that instantiates this includes that Op's kernels.
#pragma once

#include "tenon/cpu/cpu.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/runtime/device.hpp"

namespace tenon::detail {

/// For the device "auto". Constants are uploaded only once.
inline bool repays_transfers(const Device& device, Index macs, const Signature& signature) {
  if (macs < Rates::least_macs || signature.output.type != DataType::float32) return false;
  Index bytes = signature.output.dense_bytes(), transferred = bytes;
  for (std::size_t i = 0; i < max_inputs; ++i) {
    const Index size = Parcel(signature.inputs[i]).packed.dense_bytes();
    bytes += size;
    transferred += signature.constants[i] ? 0 : size;
  }
  return bytes <= device.accelerator->max_buffer_bytes() &&
         device.calibration->rates().favors_gpu(macs, bytes, transferred);
}

template <class Op>
KernelPtr prepare(const Device& device, const Op& op, const Signature& signature) {
  const Index gpu_macs = is_quantized_op<Op> ? 0 : macs(op, signature);
  if (device.accelerator && (!device.calibration || repays_transfers(device, gpu_macs, signature)))
    return device.prepare_with_transfers(*device.accelerator, op, signature);
  return device.cpu ? prepare_cpu(*device.cpu, op, signature) : prepare_reference(op, signature);
}

}  // namespace tenon::detail
