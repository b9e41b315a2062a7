#pragma once

#include <algorithm>
#include <chrono>

namespace tenon::detail {

/// From some fixed moment.
inline double seconds_now() {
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
double least_seconds_for(int runs, const Work& work) {
  double least = seconds_for(work);
  for (int run = 1; run < runs; ++run) least = std::min(least, seconds_for(work));
  return std::max(least, 1e-9);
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
