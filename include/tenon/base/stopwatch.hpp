// Times work by the steady clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "tenon/base/config.hpp"

namespace tenon::detail {

/// From some fixed moment.
TENON_LAZY double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Work>
double seconds_for(const Work& work) {
  const double start = seconds_now();
  work();
  return seconds_now() - start;
}

/// The shortest of a few runs, which is the one that was disturbed least.
template <class Work>
double min_seconds_for(int runs, const Work& work) {
  double least = seconds_for(work);
  for (int run = 1; run < runs; ++run) least = std::min(least, seconds_for(work));
  return std::max(least, 1e-9);
}

/// One turn of a comparison: runs `work` for about `seconds`, and at least once, and appends the seconds of each run.
/// With `drops_first`, a first run that finds the caches cold does not count, unless runs are too long to spare one.
template <class Work>
void time_turn(const Work& work, double seconds, bool drops_first, std::vector<double>& times) {
  constexpr double long_run = 0.2;
  const double end = seconds_now() + seconds;
  const std::size_t before = times.size();
  do {
    const double run = seconds_for(work);
    if (!std::exchange(drops_first, false) || run >= long_run) times.push_back(run);
  } while (times.size() == before || seconds_now() < end);
}

/// Adds the seconds of its own life to a total. With none, it does not read the clock.
class Stopwatch {
 public:
  explicit Stopwatch(double* total) : total_(total), start_(total ? seconds_now() : 0) {}
  ~Stopwatch() {
    if (total_) *total_ += seconds_now() - start_;
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  double* total_;
  double start_;
};

}  // namespace tenon::detail
