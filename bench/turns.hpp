// Times pieces of work in turns, so that all meet the same noise.
#pragma once

#include <chrono>
#include <functional>
#include <tenon/base/statistics.hpp>
#include <tenon/base/stopwatch.hpp>
#include <vector>

namespace bench {

using tenon::detail::median;

/// The seconds that each piece of work took in each turn.
class Turns {
 public:
  /// Each piece first runs untimed for `warm_up`, while the last one's workers stop spinning and its own find a core.
  Turns(int turns, const std::vector<std::function<void()>>& pieces, std::chrono::milliseconds warm_up = {})
      : seconds_(pieces.size()) {
    // Reading the clock takes as long as the smallest products, so runs are timed in groups of about 10 ms.
    std::vector<int> repeats;
    repeats.reserve(pieces.size());
    for (const auto& work : pieces)
      repeats.push_back(1 + static_cast<int>(0.01 / tenon::detail::min_seconds_for(3, work)));
    for (int turn = 0; turn < turns; ++turn) {
      for (std::size_t i = 0; i < pieces.size(); ++i) {
        const auto warm = std::chrono::steady_clock::now() + warm_up;
        while (std::chrono::steady_clock::now() < warm) pieces[i]();
        pieces[i]();  // the other library has had the caches
        const double total = tenon::detail::seconds_for([&] {
          for (int run = 0; run < repeats[i]; ++run) pieces[i]();
        });
        seconds_[i].push_back(total / repeats[i]);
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
