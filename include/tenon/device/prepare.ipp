// Hands an Op to the device's back end. The file that instantiates this includes that Op's kernels.
#pragma once

#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/device/device.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon::detail {

/// For the device "auto". Constants are uploaded only once.
TENON_LAZY bool repays_transfers(const Device& device, Index macs, const Signature& signature) {
  if (macs < Rates::min_macs || signature.output.type != DataType::float32) return false;
  Index bytes = signature.output.dense_bytes(), transferred = bytes;
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    const Index size = StagingLayout(signature.inputs[i]).packed.dense_bytes();
    bytes += size;
    transferred += signature.constants[i] ? 0 : size;
  }
  return bytes <= device.accelerator->max_buffer_bytes() &&
         device.calibration->rates().favors_gpu(macs, bytes, transferred);
}

template <class Op>
KernelPtr prepare(const Device& device, const Op& op, const Signature& signature) {
  const bool is_for_gpu =
      device.kind == Device::Kind::gpu || (device.kind == Device::Kind::automatic && !is_host_op<Op> &&
                                           repays_transfers(device, macs(op, signature), signature));
  if (is_for_gpu) return device.prepare_with_transfers(*device.accelerator, op, signature);
  if constexpr (!std::is_same_v<Op, ChainOp>) {
    if (device.kind == Device::Kind::reference) return prepare_reference(op, signature);
  }
  return prepare_cpu(*device.cpu, op, signature);
}

}  // namespace tenon::detail
