// The roofline model: work takes as long as the slower of its arithmetic and its memory traffic.
#pragma once

#include "tenon/base/numeric.hpp"

namespace tenon {

/// The best that a device was measured to do, in float32.
struct DeviceLimits {
  double gflops = 0;           ///< of multiply-adds
  double memory_gb_per_s = 0;  ///< of streaming through memory
  // Only for a GPU.
  double transfer_gb_per_s = 0;  ///< between the host and the device
  double round_trip_ms = 0;      ///< to upload a little, run one kernel on it, and download it

  /// Work takes the longer of these two.
  double arithmetic_ms(Index macs) const { return 2e-6 * static_cast<double>(macs) / gflops; }
  /// The time that this much traffic takes in memory.
  double memory_ms(Index bytes) const { return 1e-6 * static_cast<double>(bytes) / memory_gb_per_s; }
  /// The time that it takes to upload or download this much.
  double transfer_ms(Index bytes) const { return 1e-6 * static_cast<double>(bytes) / transfer_gb_per_s; }
};

}  // namespace tenon
