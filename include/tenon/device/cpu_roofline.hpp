// What this processor can do at best, with a Cpu's instruction set and threads.
#pragma once

#include "tenon/base/stopwatch.hpp"
#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/cpu/simd/vec.hpp"
#include "tenon/device/roofline.hpp"

#define TENON_KERNEL_FILE "tenon/device/cpu_roofline.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Keeps each thread's multipliers busy for about a millisecond, and returns the operations done.
TENON_LAZY double multiply_add_at_peak(const Cpu& cpu) {
  const int threads = cpu.pool.threads();
  double operations = 0;
  cpu.pool.run(threads, threads, [&](Index task, int) {
    float sink[16] = {};
    const double done = TENON_FOR_ISA(cpu.isa, multiply_add(200000, sink));
    [[maybe_unused]] const volatile float kept = sink[0];
    if (task == 0) operations = done * threads;
  });
  return operations;
}

TENON_LAZY void read_at_peak(const Cpu& cpu, const float* values, Index count) {
  cpu.for_ranges(count / 64, cpu.pool.threads(), [&](Index begin, Index end, int) {
    float sink[16] = {};
    TENON_FOR_ISA(cpu.isa, read_all(values + 64 * begin, 64 * (end - begin), sink));
    [[maybe_unused]] const volatile float kept = sink[0];
  });
}

TENON_LAZY DeviceLimits measure_limits(const Cpu& cpu) {
  double operations = 0;
  const double multiplying = min_seconds_for(30, [&] { operations = multiply_add_at_peak(cpu); });
  const Buffer values(64 << 20);  // more than most caches hold
  std::fill_n(values.as<float>(), values.size() / 4, 1.0F);
  const double reading = min_seconds_for(4, [&] { read_at_peak(cpu, values.as<float>(), values.size() / 4); });
  return {1e-9 * operations / multiplying, 1e-9 * static_cast<double>(values.size()) / reading};
}

}  // namespace tenon::detail
