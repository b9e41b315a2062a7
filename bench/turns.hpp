// Times two pieces of work in turns, so that both meet the same noise.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {

template <class Work>
double seconds_for(int repeats, const Work& work) {
  work();  // the other library has had the caches
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Medians. A ratio above 1 means that ours is faster.
struct Contest {
  double our_seconds, their_seconds, ratio;
};

template <class Ours, class Theirs>
Contest in_turns(int turns, const Ours& ours, const Theirs& theirs) {
  const int repeats = 1 + static_cast<int>(0.01 / seconds_for(1, theirs));
  std::vector<double> our_times, their_times, ratios;
  for (int turn = 0; turn < turns; ++turn) {
    our_times.push_back(seconds_for(repeats, ours));
    their_times.push_back(seconds_for(repeats, theirs));
    ratios.push_back(their_times.back() / our_times.back());
  }
  return {median(our_times), median(their_times), median(ratios)};
}

}  // namespace bench
