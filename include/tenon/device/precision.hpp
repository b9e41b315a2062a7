// The numbers that a context multiplies in.
#pragma once

namespace tenon {

/// 16 bits give up accuracy for speed. A device refuses a form that it lacks.
enum class Precision {
  fp32,
  /// A GPU stores weights and large tensors as halves, and still adds in float. An ARMv8.2 CPU also multiplies in
  /// halves.
  fp16,
  /// A CPU with AVX-512 BF16 or ARMv8.6 rounds the operands of its products to bf16, and adds in float.
  bf16,
  /// The first of those two that the device has, or else fp32. Context::precision() and a network's plan say which.
  any16,
};

/// As in "fp16".
inline const char* name_of(Precision precision) {
  constexpr const char* names[] = {"fp32", "fp16", "bf16", "any16"};
  return names[static_cast<int>(precision)];
}

}  // namespace tenon
