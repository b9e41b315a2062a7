// Choosing cores by name, and keeping threads on them.
#pragma once

#include <utility>

#include "tenon/base/plain_text.hpp"
#include "tenon/cpu/platform/topology.hpp"

namespace tenon::detail {

/// `request` is "big", "little", "all" or a list. Big is all but the slowest kind, and on a chip of one kind, all.
TENON_LAZY TENON_COLD std::vector<int> choose_cores(const std::string& request, const std::vector<int>& allowed,
                                                    const SystemFiles& system) {
  if (request == "all") return allowed;
  std::vector<int> chosen;
  if (request == "big" || request == "little") {
    const std::vector<std::vector<int>> kinds = system.kinds_of_core(allowed);
    if (request == "little" && kinds.size() == 1)
      fail("there are no little cores here, since cores ", core_list(allowed),
           " are all of one kind: ask for 'all', or for a list");
    if (request == "little" || kinds.size() == 1) return kinds.back();
    for (const int cpu : allowed)
      if (std::count(kinds.back().begin(), kinds.back().end(), cpu) == 0) chosen.push_back(cpu);
    return chosen;
  }
  std::istringstream items(request + ',');
  items.imbue(std::locale::classic());
  for (char after = 0; items.peek() != EOF;) {
    int first = -1;
    items >> first >> after;
    int last = first;
    if (after == '-') items >> last >> after;
    if (!items || after != ',' || first < 0 || last < first)
      fail("'", request, "' names no cores: write big, little, all, or a list such as 0-3,6");
    for (int cpu = first; cpu <= last; ++cpu) {
      if (std::count(allowed.begin(), allowed.end(), cpu) == 0)
        fail("this process may not use core ", cpu, ": choose among ", core_list(allowed));
      const auto place = std::lower_bound(chosen.begin(), chosen.end(), cpu);
      if (place == chosen.end() || *place != cpu) chosen.insert(place, cpu);
    }
  }
  return chosen;
}

/// For each logical processor up to the last of `cpus`, the speed of its kind, where the fastest has 100. Empty if
/// `cpus` are all of one kind.
TENON_LAZY TENON_COLD std::vector<int> unequal_speeds(const std::vector<int>& cpus, const SystemFiles& system) {
  const std::vector<std::vector<int>> kinds = system.kinds_of_core(cpus);
  if (kinds.size() == 1) return {};
  const std::vector<Index> speeds = system.speeds_up_to(cpus.back());
  std::vector<int> percentages(speeds.size(), 100);
  for (const std::vector<int>& kind : kinds)
    for (const int cpu : kind)
      percentages[to_size(cpu)] =
          static_cast<int>(std::max<Index>(100 * speeds[to_size(kind[0])] / speeds[to_size(kinds[0][0])], 1));
  return percentages;
}

#ifdef __linux__
constexpr bool can_pin = true;

/// Keeps the calling thread, and any that it starts, on these cores while it lives. With none it does nothing.
class Pinned {
 public:
  explicit Pinned(const std::vector<int>& cpus) {
    if (!cpus.empty() && outermost() != &cpus) pin(cpus);
  }
  ~Pinned() {
    if (!is_pinned_) return;
    sched_setaffinity(0, sizeof before_, &before_);
    outermost() = outer_;
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;

 private:
  /// So that a network's layers do not each ask the system again.
  static const void*& outermost() {
    static thread_local const void* cpus = nullptr;
    return cpus;
  }

  TENON_COLD void pin(const std::vector<int>& cpus) {
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &wanted);
    if (sched_getaffinity(0, sizeof before_, &before_) != 0 || sched_setaffinity(0, sizeof wanted, &wanted) != 0)
      fail("cannot move to cores ", core_list(cpus), ": they are switched off, or no longer allowed");
    is_pinned_ = true;
    outer_ = std::exchange(outermost(), &cpus);
  }

  bool is_pinned_ = false;
  const void* outer_ = nullptr;
  cpu_set_t before_;  // NOLINT(cppcoreguidelines-pro-type-member-init): clearing it would cost every unpinned layer
};
#else
constexpr bool can_pin = false;

struct Pinned {
  explicit Pinned(const std::vector<int>&) {}
};
#endif

}  // namespace tenon::detail
