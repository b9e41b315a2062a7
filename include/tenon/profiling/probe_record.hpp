// Remembers between processes how fast the cores can be, since another tenant may share them for a whole benchmark.
#pragma once

#include <ctime>

#include "tenon/cpu/platform/topology.hpp"
#include "tenon/profiling/core_probe.hpp"

#if TENON_HAS_EXCEPTIONS
#include "tenon/gpu/disk_cache.hpp"
#endif

namespace tenon::detail {

/// Notes this benchmark's best probe, and gives the best of the last hour. A machine may really change, so it forgets.
TENON_LAZY double recent_best_probe([[maybe_unused]] const ThreadPool& pool, double seconds) {
#if TENON_HAS_EXCEPTIONS
  // Where the loop lies in its page changes its speed, so each program has a record of its own.
  const std::string key = text("probe|", SystemFiles().processor_name(), '|', pool.threads(), '|',
                               core_list(pool.cores().empty() ? allowed_cpus() : pool.cores()), '|',
                               reinterpret_cast<std::uintptr_t>(&probe_core) % 4096, '|', TENON_OPTIMIZED);
  const gpu::DiskCache<> cache(gpu::default_cache_folder());
  const auto now = static_cast<Index>(std::time(nullptr));
  Index nanoseconds = 0, when = 0;
  std::istringstream(cache.load(key)) >> nanoseconds >> when;
  const double earlier = 1e-9 * static_cast<double>(nanoseconds);
  if (nanoseconds > 0 && now >= when && now - when < 3600 && earlier < 0.95 * seconds) return earlier;
  cache.store(key, text(static_cast<Index>(1e9 * seconds), ' ', now));
#endif
  return seconds;
}

}  // namespace tenon::detail
