// Runs one step at once, as constant folding does.
#pragma once

#include "tenon/device/device.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

/// prepare() for an Op whose kind is known only at run time. It reaches every kernel.
TENON_SETUP KernelPtr prepare_any(const Device& device, const AnyOp& any, const Signature& signature) {
  return any.visit<KernelPtr>([&](const auto& op) -> KernelPtr {
    if constexpr (std::is_same_v<decltype(op), const WarpOp&>) {
      return nullptr;  // no layer is one
    } else {
      return prepare(device, op, signature);
    }
  });
}

/// For a Builder, which must not outlive the device.
TENON_SETUP Builder::Evaluate evaluator_on(const Device& device) {
  return [&device](const AnyOp& op, Signature signature, Arguments& arguments) {
    signature.runs_once = true;
    run_with_spare_scratch(device, *prepare_any(device, op, signature), arguments);
  };
}

}  // namespace tenon::detail
