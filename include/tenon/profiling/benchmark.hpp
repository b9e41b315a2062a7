// Timings that say how far they can be trusted.
#pragma once

#include <functional>

#include "tenon/api/network.hpp"

namespace tenon {

/// How long benchmark() goes on.
struct BenchmarkOptions {
  /// For each contestant, after its warm-up. Between this and the next, timing stops once every median is known well
  /// enough.
  double min_seconds = 1;
  double max_seconds = 10;  ///< for each contestant
  double tolerance = 0.01;  ///< well enough is an interval within this share of the median
  /// Hears the share of max_seconds that has gone.
  std::function<void(double)> on_progress = {};
};

/// Beside the first contestant.
enum class Verdict { baseline, faster, slower, no_measurable_difference };

/// What benchmark() finds for one contestant.
struct Timing {
  double median_ms = 0;  ///< of one run
  double low_ms = 0;     ///< the start of the median's 95% confidence interval
  double high_ms = 0;    ///< its end
  double min_ms = 0;     ///< the fastest run
  double p10_ms = 0;     ///< a tenth of the runs were faster
  double p90_ms = 0;     ///< a tenth were slower
  double p99_ms = 0;     ///< a hundredth were slower
  /// An estimate of the time on an undisturbed machine. It repeats where the median does not, but it is a best case.
  double quiet_ms = 0;
  double first_run_ms = 0;  ///< before any warm-up
  Index runs = 0;           ///< that were timed
  Index warm_up_runs = 0;   ///< before those

  /// Why another benchmark might give another median, as phrases.
  std::vector<std::string> doubts;
  /// Whether there are no doubts.
  bool stable() const { return doubts.empty(); }

  /// The first contestant's time over this one's, in the same rounds.
  double speedup = 1;
  double speedup_low = 1;               ///< the start of its interval
  double speedup_high = 1;              ///< the end of that
  Verdict verdict = Verdict::baseline;  ///< what that interval says
};

/// Warms each piece of work up until it stops getting faster, and then times them all in short, shuffled turns.
TENON_API std::vector<Timing> benchmark(const std::vector<std::function<void()>>& contestants,
                                        const BenchmarkOptions& options = {});

/// One contestant of benchmark_networks().
struct NetworkTrial {
  Context context;                       ///< where it runs
  Model model;                           ///< what it runs
  std::vector<Shape> input_shapes = {};  ///< by default the model's own
  int streams = 1;                       ///< how many requests run at once, each from a thread of its own
};

/// With several streams, each time is that from one result to the next.
struct NetworkTiming : Timing {
  Network network;        ///< the one that was timed
  PlanSummary plan;       ///< what ran where
  double compile_ms = 0;  ///< planning, packing weights, and compiling and tuning GPU kernels
  Index peak_bytes = 0;   ///< PlanSummary::peak_bytes, for all the streams

  /// Runs in a second, at the median.
  double frames_per_second() const { return 1000 / median_ms; }
};

/// The same for networks, on random input.
TENON_API std::vector<NetworkTiming> benchmark_networks(std::vector<NetworkTrial> trials,
                                                        const BenchmarkOptions& options = {});

}  // namespace tenon
