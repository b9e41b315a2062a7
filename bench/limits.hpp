// What this machine can do at best, with the instruction set and the threads of a context.
#pragma once

#include <tenon/tenon.hpp>

#include "tenon/cpu/cpu.hpp"
#include "tenon/cpu/simd/vec.hpp"

#define TENON_KERNEL_FILE "limits.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Keeps each thread's multipliers busy for about a millisecond, and returns the operations done.
inline double multiply_add_at_peak(const Context& context) {
  const Cpu& cpu = *context.backend().cpu;
  double operations = 0;
  cpu.pool.run(context.threads(), context.threads(), [&](Index task, int) {
    float sink[16] = {};
    const double done = TENON_FOR_ISA(cpu.isa, multiply_add(200000, sink));
    [[maybe_unused]] const volatile float kept = sink[0];
    if (task == 0) operations = done * context.threads();
  });
  return operations;
}

inline void read_at_peak(const Context& context, const float* values, Index count) {
  const Cpu& cpu = *context.backend().cpu;
  cpu.for_ranges(count / 64, context.threads(), [&](Index begin, Index end, int) {
    float sink[16] = {};
    TENON_FOR_ISA(cpu.isa, read_all(values + 64 * begin, 64 * (end - begin), sink));
    [[maybe_unused]] const volatile float kept = sink[0];
  });
}

}  // namespace tenon::detail
