#pragma once

#include <chrono>

namespace tenon::detail {

/// Adds the seconds of its own life to a total. With none, it does not read the clock.
class Stopwatch {
 public:
  explicit Stopwatch(double* total) : total_(total), start_(total ? Clock::now() : Clock::time_point()) {}
  ~Stopwatch() {
    if (total_) *total_ += std::chrono::duration<double>(Clock::now() - start_).count();
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  using Clock = std::chrono::steady_clock;

  double* total_;
  Clock::time_point start_;
};

}  // namespace tenon::detail
