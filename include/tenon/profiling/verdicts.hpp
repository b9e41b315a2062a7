// What the times of a benchmark's turns mean. The runs within a turn are correlated, so each turn counts once.
#pragma once

#include "tenon/base/statistics.hpp"
#include "tenon/profiling/benchmark.hpp"
#include "tenon/profiling/machine_watch.hpp"

namespace tenon::detail {

/// How far the median's interval reaches from it, as a share.
TENON_LAZY double uncertainty(const std::vector<double>& turns) {
  const auto [low, high] = median_interval(turns);
  const double middle = median(turns);
  return std::max(high - middle, middle - low) / middle;
}

/// A machine that is disturbed for a whole benchmark still has quiet moments. Staying near those is what makes two
/// stable results agree.
TENON_LAZY std::vector<std::string> doubts_about(const std::vector<double>& turns) {
  if (turns.size() < fewest_for_interval) return {"too few runs: allow more seconds"};
  const auto quarter = static_cast<std::ptrdiff_t>(turns.size() / 4);
  const double drift =
      median({turns.end() - quarter, turns.end()}) / median({turns.begin(), turns.begin() + quarter}) - 1;
  if (drift > 0.05) return {text("drift: it slowed by ", as_percent(drift), ", as it would from throttling")};
  if (drift < -0.05) return {text("drift: it sped up by ", as_percent(-drift))};
  if (uncertainty(turns) > 0.03) return {text("spread: the median is known only to ", as_percent(uncertainty(turns)))};
  const double best = 1 - percentile(turns, 0.03) / median(turns);
  if (best > 0.06) return {text("spread: some turns were ", as_percent(best), " faster than the median")};
  return {};
}

TENON_LAZY double best_probe(const std::vector<double>& probes) { return percentile(probes, 0.003); }

/// From the times of probe_cores(). A whole benchmark can pass without one quiet run, but seldom without one quiet
/// probe. For when it does, there is the `earlier_best` of other benchmarks.
TENON_LAZY std::vector<std::string> doubts_about_cores(const std::vector<double>& probes,
                                                       double earlier_best = unbounded<double>()) {
  const double share = std::min(best_probe(probes), earlier_best) / median(probes);
  if (!(share < 0.8)) return {};
  return {text("shared core: it mostly had ", as_percent(share),
               " of its best speed, as with a busy hardware thread beside it, or a lower clock")};
}

/// One turn of a benchmark.
struct ProbedTurn {
  double probe;  ///< the median of those that followed it
  std::vector<double> times;
};

/// Nothing makes a run faster than it can be, so the undisturbed time is near the least. Leaving out the turns whose
/// cores were slowed finds it even if quiet moments are rare.
TENON_LAZY double quiet_time(const std::vector<ProbedTurn>& turns) {
  constexpr double slack = 1.1, share = 0.05;
  double best = unbounded<double>();
  for (const ProbedTurn& turn : turns) best = std::min(best, turn.probe);
  std::vector<double> quiet, all;
  for (const ProbedTurn& turn : turns) {
    all.insert(all.end(), turn.times.begin(), turn.times.end());
    if (turn.probe <= slack * best) quiet.insert(quiet.end(), turn.times.begin(), turn.times.end());
  }
  return std::min(percentile(quiet, share), percentile(all, share));
}

/// A difference counts if its whole interval lies beyond a margin, which is wide when there are few rounds.
TENON_LAZY void compare_rounds(const std::vector<double>& baseline, const std::vector<double>& turns, Timing& timing) {
  std::vector<double> ratios;
  for (std::size_t round = 0; round < std::min(baseline.size(), turns.size()); ++round)
    ratios.push_back(baseline[round] / turns[round]);
  const auto [low, high] = median_interval(ratios);
  const double margin = ratios.size() < fewest_for_interval ? 1.25 : 1.02;
  timing.speedup = median(ratios);
  timing.speedup_low = low;
  timing.speedup_high = high;
  timing.verdict = low > margin        ? Verdict::faster
                   : high < 1 / margin ? Verdict::slower
                                       : Verdict::no_measurable_difference;
}

}  // namespace tenon::detail
