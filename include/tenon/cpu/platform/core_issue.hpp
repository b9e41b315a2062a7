// Which schedule of the GEMM loop suits the core that a thread is on.
#pragma once

#include "tenon/cpu/platform/topology.hpp"

namespace tenon::detail {

/// The cores that have a schedule of their own, as masks. No chip has such cores beyond its first 32.
/// All schedules give the same bits, so it is harmless if the system moves a thread, or switches a core on later.
TENON_LAZY class CoreIssue {
 public:
  /// Once, before any kernel runs.
  TENON_COLD static void find(const SystemFiles& system, const std::vector<int>& cpus) {
    const std::vector<const ArmDesign*> designs = system.designs_up_to(31);
    std::uint32_t a53 = 0, a55 = 0, all = 0;
    for (const int cpu : cpus) {
      const ArmDesign* const design = cpu < 32 ? designs[to_size(cpu)] : nullptr;
      const std::uint32_t bit = std::uint32_t{1} << cpu % 32;
      all |= bit;
      if (design && design->issue == Issue::like_a53) a53 |= bit;
      if (design && design->issue == Issue::like_a55) a55 |= bit;
    }
    a53_cores = a53 == all ? every_core : a53;
    a55_cores = a55 == all ? every_core : a55;
  }

  static Issue of_cpu(int cpu) {
    const std::uint32_t bit = cpu >= 0 && cpu < 32 ? std::uint32_t{1} << cpu : 0;
    return (a53_cores & bit) != 0 ? Issue::like_a53 : (a55_cores & bit) != 0 ? Issue::like_a55 : Issue::out_of_order;
  }

  static Issue of_this_thread() {
    const std::uint32_t a53 = a53_cores.load(std::memory_order_relaxed),
                        a55 = a55_cores.load(std::memory_order_relaxed);
    if ((a53 | a55) == 0) return Issue::out_of_order;
    if (a53 == every_core) return Issue::like_a53;
    if (a55 == every_core) return Issue::like_a55;
    // Asking may take a system call, which is as long as a small tile.
    constexpr unsigned calls_per_look = 32;
    static thread_local unsigned calls = 0;
    static thread_local Issue last = Issue::out_of_order;
    if (calls++ % calls_per_look == 0) last = of_cpu(current_cpu());
    return last;
  }

 private:
  static constexpr std::uint32_t every_core = ~std::uint32_t{0};
  static inline std::atomic<std::uint32_t> a53_cores{0}, a55_cores{0};
};

}  // namespace tenon::detail
