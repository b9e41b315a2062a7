// What the device "auto" chooses by.
#pragma once

#include <algorithm>
#include <string>

#include "tenon/device/roofline.hpp"

namespace tenon::detail {

struct Rates {
  DeviceLimits cpu, gpu;

  /// Below this, no GPU repays its round trip, so nothing needs measuring.
  static constexpr Index min_macs = 2'000'000;

  /// For one operation on host tensors. It is only an estimate, so the GPU has to win clearly.
  bool favors_gpu(Index macs, Index bytes, Index transferred_bytes) const {
    const double on_cpu = std::max(cpu.arithmetic_ms(macs), cpu.memory_ms(bytes));
    const double on_gpu = std::max(gpu.arithmetic_ms(macs), gpu.memory_ms(bytes));
    return 1.25 * (on_gpu + gpu.round_trip_ms + gpu.transfer_ms(transferred_bytes)) < on_cpu;
  }
};

/// Any threads may call it.
class Calibration {
 public:
  Calibration() = default;
  Calibration(const Calibration&) = delete;
  Calibration& operator=(const Calibration&) = delete;
  virtual ~Calibration() = default;

  /// Measured on first use, unless an earlier process did.
  virtual const Rates& rates() const = 0;
  /// What was remembered about this on the same devices, or nothing.
  virtual std::string recall(const std::string& subject) const = 0;
  virtual void remember(const std::string& subject, const std::string& choice) const = 0;
};

}  // namespace tenon::detail
