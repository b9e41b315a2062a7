// Times pieces of work in turns, so that all meet the same noise.
#pragma once

#include <chrono>
#include <functional>
#include <tenon/core/statistics.hpp>
#include <vector>

namespace bench {

template <class Work>
double seconds_for(int repeats, const Work& work) {
  work();  // the other library has had the caches
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

using tenon::detail::median;

/// The seconds that each piece of work took in each turn.
class Turns {
 public:
  /// Each piece first runs untimed for `warm_up`, while the last one's workers stop spinning and its own find a core.
  Turns(int turns, const std::vector<std::function<void()>>& pieces, std::chrono::milliseconds warm_up = {})
      : seconds_(pieces.size()) {
    std::vector<int> repeats;
    repeats.reserve(pieces.size());
    for (const auto& work : pieces) repeats.push_back(1 + static_cast<int>(0.01 / seconds_for(2, work)));
    for (int turn = 0; turn < turns; ++turn) {
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const auto warm = std::chrono::steady_clock::now() + warm_up;
        while (std::chrono::steady_clock::now() < warm) pieces[i]();
        seconds_[i].push_back(seconds_for(repeats[i], pieces[i]));
      }
    }
  }

  double seconds(std::size_t piece) const { return median(seconds_[piece]); }
  /// The median of its time over that of the first piece. Above 1 means that the first is faster.
  double ratio(std::size_t piece) const {
    std::vector<double> ratios = seconds_[piece];
    for (std::size_t turn = 0; turn < ratios.size(); ++turn) ratios[turn] /= seconds_[0][turn];
    return median(ratios);
  }

 private:
  std::vector<std::vector<double>> seconds_;
};

}  // namespace bench
