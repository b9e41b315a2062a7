// How many cores this process can really use, and what kinds they are.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "tenon/base/error.hpp"
#include "tenon/base/numeric.hpp"
#include "tenon/base/windows.hpp"
#include "tenon/cpu/platform/arm_designs.hpp"
#include "tenon/cpu/platform/isa.hpp"

namespace tenon::detail {

/// Reads Linux's /sys and /proc, below a root that tests can move. Elsewhere it finds nothing.
class SystemFiles {
 public:
  explicit SystemFiles(std::string root = "") : root_(std::move(root)) {}

  /// `cpus` by kind, from the fastest to the slowest. A somewhat lower boost clock does not make another kind.
  TENON_LAZY TENON_COLD std::vector<std::vector<int>> kinds_of_core(std::vector<int> cpus) const {
    const std::vector<Index> speeds = speeds_up_to(cpus.empty() ? -1 : *std::max_element(cpus.begin(), cpus.end()));
    std::vector<std::vector<int>> kinds;
    while (!cpus.empty()) {
      Index fastest = 0;
      for (const int cpu : cpus) fastest = std::max(fastest, speeds[to_size(cpu)]);
      std::vector<int> slower, &kind = kinds.emplace_back();
      for (const int cpu : cpus) (speeds[to_size(cpu)] * 100 < fastest * 85 ? slower : kind).push_back(cpu);
      cpus = slower;
    }
    return kinds;
  }

  /// The scheduler's own estimate knows the design of a core. Older phones tell only its clock, which can be the same
  /// for both kinds, so ARM's in-order designs count half. They also switch cores off, which then tell nothing.
  TENON_LAZY std::vector<Index> speeds_up_to(int last_cpu) const {
    std::vector<Index> speeds;
    for (int cpu = 0; cpu <= last_cpu; ++cpu) speeds.push_back(number(cpu_file(cpu, "cpu_capacity")));
    if (!speeds.empty() && *std::max_element(speeds.begin(), speeds.end()) == 0) {
      const std::vector<const ArmDesign*> designs = designs_up_to(last_cpu);
      for (int cpu = 0; cpu <= last_cpu; ++cpu) {
        const ArmDesign* const design = designs[to_size(cpu)];
        const bool is_in_order = design && design->issue != Issue::out_of_order;
        speeds[to_size(cpu)] = number(cpu_file(cpu, "cpufreq/cpuinfo_max_freq")) / (is_in_order ? 2 : 1);
      }
    }
    for (std::size_t cpu = 1; cpu < speeds.size(); ++cpu)
      if (speeds[cpu] == 0) speeds[cpu] = speeds[cpu - 1];
    for (std::size_t cpu = speeds.size(); cpu-- > 1;)
      if (speeds[cpu - 1] == 0) speeds[cpu - 1] = speeds[cpu];
    return speeds;
  }

  /// Hardware threads of one core count once.
  TENON_LAZY TENON_COLD int physical_cores(const std::vector<int>& cpus) const {
    std::vector<std::string> cores;
    for (const int cpu : cpus) {
      const std::string siblings = line(cpu_file(cpu, "topology/thread_siblings_list"));
      if (siblings.empty() || std::find(cores.begin(), cores.end(), siblings) == cores.end()) cores.push_back(siblings);
    }
    return static_cast<int>(cores.size());
  }

  /// The physical cores among `cpus` that are not of the slowest kind. A little core would hold the others up at
  /// the end of each layer, and a second hardware thread adds no multipliers.
  TENON_LAZY TENON_COLD int fast_cores(const std::vector<int>& cpus) const {
    const std::vector<std::vector<int>> kinds = kinds_of_core(cpus);
    return physical_cores(cpus) - (kinds.size() > 1 ? physical_cores(kinds.back()) : 0);
  }

  /// The tightest processor quota of this process's control groups, in cores, rounded up.
  TENON_LAZY TENON_COLD Index core_quota() const {
    Index cores = unbounded<Index>();
    const auto limit_to = [&](Index quota, Index period) {
      if (quota > 0 && period > 0) cores = std::min(cores, ceil_div(quota, period));
    };
    for (const std::string& entry : lines("/proc/self/cgroup")) {  // ID:CONTROLLERS:PATH, and a path may hold colons
      const std::size_t first = entry.find(':'), second = entry.find(':', first + 1);
      if (second == std::string::npos) continue;
      const std::string controllers = entry.substr(first + 1, second - first - 1);
      const bool version_2 = controllers.empty();
      if (!version_2 && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
      for (std::string path = entry.substr(second + 1) + '/'; !path.empty();) {
        path.resize(std::min(path.rfind('/'), path.size() - 1));
        if (version_2) {
          const std::string quota_and_period = line("/sys/fs/cgroup" + path + "/cpu.max");
          limit_to(parse(quota_and_period), parse(quota_and_period.substr(quota_and_period.find(' ') + 1)));
          continue;
        }
        // A mount is named after its controllers, in either order. Not every container has the link called "cpu".
        for (const char* mount : {controllers.c_str(), "cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
          const std::string folder = text("/sys/fs/cgroup/", mount, path);
          limit_to(number(folder + "/cpu.cfs_quota_us"), number(folder + "/cpu.cfs_period_us"));
        }
      }
    }
    return cores;
  }

  /// Null for any other processor, for a core that is switched off, and if the kernel describes all cores as one.
  TENON_LAZY TENON_COLD std::vector<const ArmDesign*> designs_up_to(int last_cpu) const {
    std::vector<const ArmDesign*> designs(to_size(last_cpu + 1));
    Index cpu = 0, undescribed = 0;
    for (const std::string& entry : lines("/proc/cpuinfo")) {
      const std::string value = entry.substr(entry.rfind(' ') + 1);
      if (entry.rfind("processor", 0) == 0) cpu = parse(value), ++undescribed;
      if (entry.rfind("CPU part", 0) != 0) continue;
      --undescribed;
      if (cpu >= 0 && cpu <= last_cpu) designs[to_size(cpu)] = arm_design(std::strtoll(value.c_str(), nullptr, 16));
    }
    return undescribed == 0 ? designs : std::vector<const ArmDesign*>(designs.size());
  }

  /// Empty if unknown.
  TENON_LAZY std::string processor_name() const {
    for (const std::string& entry : lines("/proc/cpuinfo")) {
      const std::size_t colon = entry.find(": ");
      if (entry.rfind("model name", 0) == 0 && colon != std::string::npos) return entry.substr(colon + 2);
    }
    return "";
  }

  /// Zero if there is no such file.
  Index number(const std::string& path) const { return parse(line(path)); }
  TENON_LAZY TENON_COLD static std::string cpu_file(int cpu, const char* name) {
    return text("/sys/devices/system/cpu/cpu", cpu, '/', name);
  }
  /// The first of a file.
  TENON_LAZY TENON_COLD std::string line(const std::string& path) const {
    std::string first;
    std::getline(std::ifstream(root_ + path), first);
    return first;
  }
  TENON_LAZY TENON_COLD std::vector<std::string> lines(const std::string& path) const {
    std::vector<std::string> all;
    std::ifstream file(root_ + path);
    for (std::string next; std::getline(file, next);) all.push_back(next);
    return all;
  }

 private:
  static Index parse(const std::string& digits) { return std::strtoll(digits.c_str(), nullptr, 10); }

  std::string root_;
};

#ifdef _WIN32
/// Zero if the process may run anywhere.
TENON_LAZY std::uintptr_t affinity_mask() {
  using Query = int(__stdcall*)(void*, std::uintptr_t*, std::uintptr_t*);
  void* const process = kernel32_function<void*(__stdcall*)()>("GetCurrentProcess")();
  std::uintptr_t own = 0, system = 0;
  return kernel32_function<Query>("GetProcessAffinityMask")(process, &own, &system) != 0 && own != system ? own : 0;
}
#endif

/// The logical processors that this process may run on.
TENON_LAZY TENON_COLD std::vector<int> allowed_cpus() {
  std::vector<int> cpus;
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0)
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu)
      if (CPU_ISSET(cpu, &mask)) cpus.push_back(static_cast<int>(cpu));
#elif defined(_WIN32)
  int next = 0;
  for (std::uintptr_t mask = affinity_mask(); mask != 0; mask >>= 1, ++next)
    if ((mask & 1) != 0) cpus.push_back(next);
#endif
  if (cpus.empty())
    for (unsigned cpu = 0; cpu < std::max(std::thread::hardware_concurrency(), 1U); ++cpu)
      cpus.push_back(static_cast<int>(cpu));
  return cpus;
}

/// Those that are not of the slowest kind, unless there is only one. Hardware threads of one core count once.
TENON_LAZY TENON_COLD int fast_core_count() {
#if defined(__APPLE__)
  for (const char* name : {"hw.perflevel0.physicalcpu", "hw.physicalcpu"})
    if (const auto count = system_number(name); count > 0) return static_cast<int>(count);
#elif defined(_WIN32)
  // Each core has a record, with its length at byte 4, at byte 9 a class that is higher for a faster one, and at byte
  // 32 the mask of its hardware threads and then their group. An affinity mask is for one group.
  const std::uintptr_t allowed = affinity_mask();
  constexpr int each_core = 0;
  const auto query = kernel32_function<int(__stdcall*)(int, void*, unsigned long*)>("GetLogicalProcessorInformationEx");
  std::vector<unsigned char> records(64 << 10), classes;
  if (auto size = static_cast<unsigned long>(records.size()); query && query(each_core, records.data(), &size)) {
    for (unsigned long at = 0, length = 0; at < size; at += length) {
      std::memcpy(&length, &records[at + 4], sizeof length);
      std::uintptr_t threads = 0;
      std::memcpy(&threads, &records[at + 32], sizeof threads);
      const bool is_in_first_group = records[at + 32 + sizeof threads] == 0;
      if (allowed == 0 || (is_in_first_group && (threads & allowed) != 0)) classes.push_back(records[at + 9]);
    }
    if (classes.empty()) return static_cast<int>(allowed_cpus().size());
    const auto slow =
        to_size(std::count(classes.begin(), classes.end(), *std::min_element(classes.begin(), classes.end())));
    return static_cast<int>(slow == classes.size() ? slow : classes.size() - slow);
  }
#endif
  return SystemFiles().fast_cores(allowed_cpus());
}

/// For cores that were asked for, it is all of those.
TENON_LAZY TENON_COLD int default_thread_count(const std::vector<int>& chosen = {}) {
  const SystemFiles system;
  const int cores = chosen.empty() ? fast_core_count() : system.physical_cores(chosen);
  return static_cast<int>(std::min<Index>(cores, system.core_quota()));
}

/// The logical processor that the caller runs on, or -1.
inline int current_cpu() {
#ifdef __linux__
  return sched_getcpu();
#else
  return -1;
#endif
}

}  // namespace tenon::detail
