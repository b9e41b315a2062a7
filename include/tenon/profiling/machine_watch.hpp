// Notices what else happens on the machine while it is being timed. Only Linux tells.
#pragma once

#include <cmath>
#include <ctime>

#include "tenon/base/stopwatch.hpp"
#include "tenon/cpu/platform/topology.hpp"

namespace tenon::detail {

TENON_LAZY std::string as_percent(double share) { return text(std::lround(100 * share), '%'); }

/// Running totals of processor time, in seconds, over the cores that this process may use.
struct LoadSample {
  double wall = 0, own = 0, busy = 0, stolen = 0;
};

TENON_LAZY class MachineWatch {
 public:
  explicit MachineWatch(std::vector<int> cpus = allowed_cpus(), SystemFiles system = SystemFiles())
      : cpus_(std::move(cpus)), system_(std::move(system)) {}

  /// Call it often. The kernel counts in hundredths of a second, so samples must lie well apart.
  void look() {
    if (samples_.empty() || seconds_now() - samples_.back().wall >= 0.3)
      add(seconds_now(), static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  }

  void add(double wall_seconds, double own_seconds) {
    LoadSample sample{wall_seconds, own_seconds};
    for (const std::string& line : system_.lines("/proc/stat")) {
      std::istringstream fields(line.rfind("cpu", 0) == 0 && line[3] != ' ' ? line.substr(3) : "");
      int cpu = -1;
      double user = 0, nice = 0, kernel = 0, ignored = 0, stolen = 0;
      fields >> cpu >> user >> nice >> kernel >> ignored >> ignored >> ignored >> ignored >> stolen;
      if (std::count(cpus_.begin(), cpus_.end(), cpu) == 0) continue;
      sample.busy += (user + nice + kernel) / 100;
      sample.stolen += stolen / 100;
    }
    samples_.push_back(sample);
  }

  std::vector<std::string> doubts() const {
    std::vector<std::string> found;
    // In cores. A steady load on cores that are spare does little harm.
    double least_other = unbounded<double>(), most_other = 0, most_in_all = 0;
    for (std::size_t i = 1; i < samples_.size(); ++i) {
      const LoadSample &from = samples_[i - 1], &to = samples_[i];
      const double all = (to.busy - from.busy) / (to.wall - from.wall),
                   other = all - (to.own - from.own) / (to.wall - from.wall);
      least_other = std::min(least_other, other);
      most_other = std::max(most_other, other);
      most_in_all = std::max(most_in_all, all);
    }
    if (most_other >= 0.4 && (most_other - least_other >= 0.4 || most_in_all > static_cast<double>(cpus_.size()) - 0.5))
      found.push_back(text("other load: other processes used up to ", as_percent(most_other), " of a core"));
    if (samples_.size() > 1) {
      const LoadSample &from = samples_.front(), &to = samples_.back();
      const double stolen = (to.stolen - from.stolen) / std::max(to.busy - from.busy, to.wall - from.wall);
      if (stolen > 0.04)
        found.push_back(text("CPU steal: the host took ", as_percent(stolen), " of this virtual machine's time"));
    }
    if (const std::string governor = saving_governor(); !governor.empty())
      found.push_back(text("power saving: the CPU governor is '", governor, '\''));
    return found;
  }

 private:
  /// Intel's and AMD's own drivers call their ordinary mode "powersave", and have a preference beside it.
  std::string saving_governor() const {
    for (const int cpu : cpus_) {
      std::string governor = system_.line(SystemFiles::cpu_file(cpu, "cpufreq/scaling_governor"));
      const std::string preference = system_.line(SystemFiles::cpu_file(cpu, "cpufreq/energy_performance_preference"));
      const bool is_ordinary =
          preference.find("performance") != std::string::npos ||
          (preference.empty() && system_.line(SystemFiles::cpu_file(cpu, "cpufreq/scaling_driver")) == "intel_pstate");
      if (governor == "conservative" || (governor == "powersave" && !is_ordinary)) return governor;
    }
    return "";
  }

  std::vector<int> cpus_;
  SystemFiles system_;
  std::vector<LoadSample> samples_;
};

}  // namespace tenon::detail
