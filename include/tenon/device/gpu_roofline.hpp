// What a GPU can do at best with Tenon's own kernels.
#pragma once

#include "tenon/base/stopwatch.hpp"
#include "tenon/device/roofline.hpp"
#include "tenon/gpu/accelerator.hpp"

namespace tenon::detail {

/// An operation on square matrices, ready on the device.
TENON_LAZY class SquareTrial {
 public:
  SquareTrial(Accelerator& accelerator, Index side, bool multiplies)
      : accelerator_(accelerator), values_(to_size(side * side), 0.37F) {
    const TensorDesc square = dense(DataType::float32, {side, side});
    const Signature signature{{square, multiplies ? square : TensorDesc()}, square, {}, /*runs_once=*/true};
    bound_.kernel = multiplies
                        ? accelerator.prepare(describe_gemm({}, square, square, {}).op, signature)
                        : accelerator.prepare(describe_unary(function_of(Activation::relu()), square).op, signature);
    for (Region* region : {bound_.inputs.begin(), &bound_.output})
      *region = {accelerator.allocate(square.dense_bytes()), 0, square.dense_bytes()};
    bound_.inputs[1] = bound_.inputs[0];
    bound_.scratch = all_of(accelerator.allocate(bound_.kernel->scratch_bytes));
    recording_ = accelerator.record({bound_});
    round_trip();
  }

  void round_trip(bool computes = true) {
    accelerator_.upload(values_.data(), bound_.inputs[0]);
    if (computes) accelerator_.submit(recording_);
    accelerator_.download({{computes ? bound_.output : bound_.inputs[0], values_.data()}});
  }
  void compute() const {
    accelerator_.submit(recording_);
    accelerator_.wait();
  }

 private:
  Accelerator& accelerator_;
  std::vector<float> values_;
  BoundKernel bound_;
  RecordingPtr recording_;
};

/// Each trial grows until it takes long enough to time, so a slow GPU is never given much.
TENON_LAZY DeviceLimits measure_limits(Accelerator& accelerator) {
  constexpr double enough_seconds = 0.004;
  DeviceLimits limits;
  for (const bool multiplies : {true, false}) {
    double seconds = 0;
    for (Index side = 256;
         side <= 4096 && seconds < enough_seconds && 4 * side * side <= accelerator.max_buffer_bytes(); side *= 2) {
      SquareTrial<> trial(accelerator, side, multiplies);
      seconds = min_seconds_for(3, [&] { trial.compute(); });
      const auto elements = static_cast<double>(side * side);
      if (multiplies) {
        limits.gflops = std::max(limits.gflops, 2e-9 * elements * static_cast<double>(side) / seconds);
        continue;
      }
      limits.memory_gb_per_s = std::max(limits.memory_gb_per_s, 8e-9 * elements / seconds);
      limits.transfer_gb_per_s =
          std::max(limits.transfer_gb_per_s, 8e-9 * elements / min_seconds_for(2, [&] { trial.round_trip(false); }));
    }
  }
  SquareTrial<> tiny(accelerator, 8, false);
  limits.round_trip_ms = 1000 * min_seconds_for(9, [&] { tiny.round_trip(); });
  return limits;
}

}  // namespace tenon::detail
