// The tasks of one operation, and how threads share them out.
#pragma once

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
/// takes over the others' stretches from their far ends. So any one worker finishes the job if the rest never come.
class SharedJob {
 public:
  explicit SharedJob(int max_threads) : shares_(to_size(max_threads)) {}

  int threads() const { return job_.threads; }

  /// Nobody may be at work.
  void deal(const Job& job) {
    job_ = job;
    denormals_ = FloatControl::denormals();
    for (int i = 0; i < job.threads; ++i) {
      Share& share = shares_[to_size(i)];
      share.first = job.tasks * i / job.threads;
      const Index end = job.tasks * (i + 1) / job.threads;
      share.end.store(to_native(end), std::memory_order_relaxed);
      share.unclaimed.store(to_native(end - share.first), std::memory_order_relaxed);
    }
  }

  void work(int worker) {
    const FloatMode mode(denormals_);
    for (int i = 0; i < job_.threads; ++i) {
      Share& share = shares_[to_size((worker + i) % job_.threads)];
      while (share.unclaimed.fetch_sub(1, std::memory_order_relaxed) > 0)
        job_.call(job_.work, i == 0 ? share.first++ : share.end.fetch_sub(1, std::memory_order_relaxed) - 1, worker);
    }
  }

 private:
  struct Share {
    Index first = 0;                                   ///< the owner's next task
    std::atomic<std::ptrdiff_t> end{0}, unclaimed{0};  // a wider one would need libatomic on some processors
    std::byte own_cache_lines[2 * memory_alignment - 3 * sizeof(Index)] = {};
  };

  Job job_;
  Denormals denormals_ = Denormals::keep;
  std::vector<Share> shares_;
};

}  // namespace tenon::detail
