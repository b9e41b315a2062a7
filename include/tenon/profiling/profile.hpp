// Where a network's time goes.
#pragma once

#include "tenon/api/network.hpp"

namespace tenon {

/// One step of a plan, or one transfer, which has only a device and bytes.
struct ProfileRow : PlanSummary::Step {
  /// Whether it is a step, an upload or a download.
  using Kind = EventKind;

  Kind kind = Kind::step;  ///< which it is
  std::string isa;         ///< on the CPU
  double ms = 0;           ///< on a GPU, by its own clock
  /// The time that the device's limits allow, over the time taken. Caches and Winograd's method can take it past 1.
  double share_of_limit = 0;
  bool limited_by_memory = false;  ///< rather than by arithmetic

  /// Its rate of arithmetic.
  double gflops() const { return ms > 0 ? 2e-6 * static_cast<double>(macs) / ms : 0; }
  /// Its rate of traffic.
  double gb_per_s() const { return ms > 0 ? 1e-6 * static_cast<double>(bytes) / ms : 0; }
};

/// What profile() gives.
struct Profile {
  std::vector<ProfileRow> rows;  ///< in the order in which they run
  double rows_ms = 0;            ///< their sum
  double run_ms = 0;             ///< of a run with no profiling, in turns with those
  DeviceLimits cpu_limits;       ///< if the CPU was used
  DeviceLimits gpu_limits;       ///< if a GPU was used
};

/// Times each step of runs on these inputs, for about this long.
TENON_API Profile profile(const Network& network, const std::vector<Input>& inputs, double seconds = 1);

/// One typical run, as JSON for Perfetto or chrome://tracing.
TENON_API std::string chrome_trace(const Profile& profile);

/// Takes about a tenth of a second. For "auto" it is the GPU's.
TENON_API DeviceLimits measure_limits(const Context& context);

}  // namespace tenon
