// Hands an Op to the device's back end. The file that instantiates this includes that Op's kernels.
#pragma once

#include "tenon/cpu/cpu.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/runtime/device.hpp"

namespace tenon::detail {

template <class Op>
KernelPtr prepare(const Device& device, const Op& op, const Signature& signature) {
  if (device.accelerator) return device.prepare_with_transfers(*device.accelerator, op, signature);
  return device.cpu ? prepare_cpu(*device.cpu, op, signature) : prepare_reference(op, signature);
}

}  // namespace tenon::detail
