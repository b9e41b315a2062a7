// Timings that say how far they can be trusted.
#pragma once

#include <functional>

#include "tenon/api/network.hpp"

namespace tenon {

struct BenchmarkOptions {
  /// For each contestant, after its warm-up. Between the two, timing stops once every median is known well enough.
  double min_seconds = 1, max_seconds = 10;
  double tolerance = 0.01;  ///< well enough is an interval within this share of the median
  /// Hears the share of max_seconds that has gone.
  std::function<void(double)> on_progress = {};
};

/// Beside the first contestant.
enum class Verdict { baseline, faster, slower, no_measurable_difference };

struct Timing {
  double median_ms = 0;
  double low_ms = 0, high_ms = 0;  ///< the median's 95% confidence interval
  double min_ms = 0, p10_ms = 0, p90_ms = 0, p99_ms = 0;
  /// An estimate of the time on an undisturbed machine. It repeats where the median does not, but it is a best case.
  double quiet_ms = 0;
  double first_run_ms = 0;
  Index runs = 0, warm_up_runs = 0;

  /// Why another benchmark might give another median, as phrases.
  std::vector<std::string> doubts;
  bool stable() const { return doubts.empty(); }

  /// The first contestant's time over this one's, in the same rounds, with its interval.
  double speedup = 1, speedup_low = 1, speedup_high = 1;
  Verdict verdict = Verdict::baseline;
};

/// Warms each piece of work up until it stops getting faster, and then times them all in short, shuffled turns.
TENON_API std::vector<Timing> benchmark(const std::vector<std::function<void()>>& contestants,
                                        const BenchmarkOptions& options = {});

struct NetworkTrial {
  Context context;
  Model model;
  std::vector<Shape> input_shapes = {};  ///< by default the model's own
  int streams = 1;                       ///< how many requests run at once, each from a thread of its own
};

/// With several streams, each time is that from one result to the next.
struct NetworkTiming : Timing {
  Network network;
  PlanSummary plan;
  double compile_ms = 0;  ///< planning, packing weights, and compiling and tuning GPU kernels
  Index peak_bytes = 0;   ///< PlanSummary::peak_bytes, for all the streams

  double frames_per_second() const { return 1000 / median_ms; }
};

/// The same for networks, on random input.
TENON_API std::vector<NetworkTiming> benchmark_networks(std::vector<NetworkTrial> trials,
                                                        const BenchmarkOptions& options = {});

}  // namespace tenon
