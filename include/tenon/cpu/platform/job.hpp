// The tasks of one operation, and how threads share them out.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "tenon/base/buffer.hpp"
#include "tenon/base/float_mode.hpp"

namespace tenon::detail {

/// Tasks 0 to `tasks` - 1, on at most `threads` threads. `worker` is below `threads`, and no two tasks
/// that run at once have the same one. Tasks must not throw.
struct Job {
  Index tasks = 0;
  int threads = 1;
  const void* work = nullptr;
  void (*call)(const void* work, Index task, int worker) = nullptr;
};

/// Each worker starts on its own stretch of the tasks, so that it keeps the same rows from layer to layer, and then
/// takes over the others' stretches from their far ends. So worker 0 finishes the job if the rest never come.
///
/// Where big and little cores work together, the stretches follow their speeds, and a slow worker leaves a task that
/// its owner would be done with sooner.
class SharedJob {
 public:
  explicit SharedJob(int max_threads) : shares_(to_size(max_threads)) {}

  int threads() const { return job_.threads; }

  /// Of the core that the worker is on, in any unit, from 1 up. It counts from the next deal.
  void set_speed(int worker, int speed) { shares_[to_size(worker)].next_speed.store(speed, std::memory_order_relaxed); }

  /// Nobody may be at work.
  void deal(const Job& job) {
    job_ = job;
    denormals_ = FloatControl::denormals();
    is_uneven_ = false;
    for (int i = 0; i < job.threads; ++i) {
      Share& share = shares_[to_size(i)];
      share.speed = share.next_speed.load(std::memory_order_relaxed);
      share.count = to_native(job.tasks * (i + 1) / job.threads - job.tasks * i / job.threads);
      is_uneven_ = is_uneven_ || share.speed != shares_[0].speed;
    }
    if (is_uneven_) count_by_speed();
    std::ptrdiff_t dealt = 0;
    for (int i = 0; i < job.threads; ++i) {
      Share& share = shares_[to_size(i)];
      share.first = dealt;
      share.end.store(dealt += share.count, std::memory_order_relaxed);
      share.unclaimed.store(share.count, std::memory_order_relaxed);
    }
  }

  void work(int worker) {
    const FloatMode mode(denormals_);
    for (int i = 0; i < job_.threads; ++i) {
      Share& share = shares_[to_size((worker + i) % job_.threads)];
      // How many tasks the owner does in the time that this worker needs for one, if that is more than one.
      const int own_speed = shares_[to_size(worker)].speed;
      const int left_to_owner = is_uneven_ && worker > 0 && share.speed > own_speed ? share.speed / own_speed : 0;
      const auto claim = [&] {
        if (left_to_owner > 0 && share.unclaimed.load(std::memory_order_relaxed) <= left_to_owner) return false;
        return share.unclaimed.fetch_sub(1, std::memory_order_relaxed) > 0;
      };
      while (claim())
        job_.call(job_.work, i == 0 ? share.first++ : share.end.fetch_sub(1, std::memory_order_relaxed) - 1, worker);
    }
  }

 private:
  struct Share {
    std::ptrdiff_t first = 0, count = 0;               ///< the owner's next task, and how many it was dealt
    std::atomic<std::ptrdiff_t> end{0}, unclaimed{0};  // a wider one would need libatomic on some processors
    int speed = 1;
    std::atomic<int> next_speed{1};
    std::byte own_cache_lines[2 * memory_alignment - 4 * sizeof(std::ptrdiff_t) - 2 * sizeof(int)] = {};
  };

  /// In proportion, rounded down. Each task that is left goes to the worker that would be done with it first.
  TENON_COLD void count_by_speed() {
    const auto first = shares_.begin(), end = first + job_.threads;
    Index total = 0, left = job_.tasks;
    for (auto share = first; share != end; ++share) total += share->speed;
    for (auto share = first; share != end; ++share) left -= share->count = to_native(job_.tasks * share->speed / total);
    const auto is_done_sooner = [](const Share& a, const Share& b) {
      return Index{a.count + 1} * b.speed < Index{b.count + 1} * a.speed;
    };
    for (; left > 0; --left) ++std::min_element(first, end, is_done_sooner)->count;
  }

  Job job_;
  Denormals denormals_ = Denormals::keep;
  bool is_uneven_ = false;
  std::vector<Share> shares_;
};

}  // namespace tenon::detail
