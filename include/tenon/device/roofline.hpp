// The roofline model: work takes as long as the slower of its arithmetic and its memory traffic.
#pragma once

#include "tenon/base/numeric.hpp"

namespace tenon {

/// The best that a device was measured to do, in float32.
struct DeviceLimits {
  double gflops = 0, memory_gb_per_s = 0;
  // Only for a GPU.
  double transfer_gb_per_s = 0;
  double round_trip_ms = 0;  ///< to upload a little, run one kernel on it, and download it

  /// Work takes the longer of these two.
  double arithmetic_ms(Index macs) const { return 2e-6 * static_cast<double>(macs) / gflops; }
  double memory_ms(Index bytes) const { return 1e-6 * static_cast<double>(bytes) / memory_gb_per_s; }
  double transfer_ms(Index bytes) const { return 1e-6 * static_cast<double>(bytes) / transfer_gb_per_s; }
};

}  // namespace tenon
