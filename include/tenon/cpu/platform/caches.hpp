// The caches that blocks and tiles are sized for.
#pragma once

#include "tenon/cpu/platform/cores.hpp"

namespace tenon::detail {

/// What one thread can count on.
struct Caches {
  Index l1_bytes, l2_bytes;
};

/// The smallest among these ARM cores, since any thread may get any task. Android hides the sizes, and many boards'
/// device trees leave them out, so the core's design stands in. A cluster's shared cache counts half: its threads read
/// the same weights, and each has rows of its own. Their number does not enter, so that it changes no bit of a result.
TENON_LAZY TENON_COLD Caches arm_caches(const std::vector<int>& cpus, const SystemFiles& system) {
  constexpr ArmDesign unlisted{0, Issue::out_of_order, 32, 512, false};
  const std::vector<const ArmDesign*> designs = system.designs_up_to(cpus.back());
  Index l1 = 64, l2 = 2048;
  for (const int cpu : cpus) {
    const ArmDesign& design = designs[to_size(cpu)] ? *designs[to_size(cpu)] : unlisted;
    const auto kilobytes = [&](const char* file, Index otherwise) {
      const Index told = system.number(SystemFiles::cpu_file(cpu, file));
      return told > 0 ? told : otherwise;
    };
    const std::string sharers = system.line(SystemFiles::cpu_file(cpu, "cache/index2/shared_cpu_list"));
    const bool is_shared = sharers.empty() ? design.shares_l2 : sharers.find_first_of("-,") != std::string::npos;
    l1 = std::min(l1, kilobytes("cache/index0/size", design.l1_kilobytes));
    l2 = std::min(l2, kilobytes("cache/index2/size", design.l2_kilobytes) / (is_shared && cpus.size() > 1 ? 2 : 1));
  }
  return {std::max<Index>(l1, 16) << 10, std::max<Index>(l2, 128) << 10};
}

/// Of the chosen cores or, without any, of the big ones, where the default number of threads will run.
TENON_LAZY TENON_COLD Caches caches_of(const std::vector<int>& chosen) {
  const SystemFiles system;
#if defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
  return arm_caches(chosen.empty() ? choose_cores("big", allowed_cpus(), system) : chosen, system);
#else
  const int cpu = chosen.empty() ? allowed_cpus().back() : chosen.back();
  Index l2_bytes = system.number(SystemFiles::cpu_file(cpu, "cache/index2/size")) * 1024;
#if TENON_X86
  if (l2_bytes == 0) l2_bytes = Index{query_cpuid(0x80000006).ecx >> 16} * 1024;
#elif defined(__APPLE__)
  l2_bytes = system_number("hw.perflevel0.l2cachesize");
#endif
  // Nearly every core has a level-1 cache of 32 to 64 KB. A level-2 cache above this limit is shared by a cluster.
  return {32 << 10, l2_bytes == 0 ? 512 << 10 : std::clamp<Index>(l2_bytes, 128 << 10, 2 << 20)};
#endif
}

}  // namespace tenon::detail
