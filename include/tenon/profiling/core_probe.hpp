// Tells whether the cores run at their full speed.
#pragma once

#include "tenon/base/stopwatch.hpp"
#include "tenon/cpu/platform/thread_pool.hpp"

namespace tenon::detail {

/// A few microseconds of work that fills a core's slots and needs no memory. It slows by half while the core's other
/// hardware thread is busy, which inside a virtual machine nothing else shows.
TENON_NOINLINE inline void probe_core() {
  unsigned a = 1, b = 2, c = 3, d = 4, e = 5, f = 6;
  for (unsigned i = 0; i < 8000; ++i) {
    a ^= i, b += i, c ^= i, d += i, e ^= i, f += i;
#if defined(__GNUC__)
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
#endif
  }
  [[maybe_unused]] const volatile unsigned kept = a + b + c + d + e + f;
}

/// The seconds that it takes the slowest of a pool's threads. Just after other work, they are all awake for it.
TENON_LAZY double probe_cores(const ThreadPool& pool) {
  std::vector<double> seconds(to_size(pool.threads()));
  pool.run(pool.threads(), pool.threads(), [&](Index task, int) { seconds[to_size(task)] = seconds_for(probe_core); });
  return *std::max_element(seconds.begin(), seconds.end());
}

}  // namespace tenon::detail
