// Runs the tasks of one operation on several cores.
//
// Each thread starts on its own stretch of the tasks, so that it keeps the same rows from layer to
// layer, and then takes over the others' stretches from their far ends. The caller works too, and waits only for
// tasks in progress: a worker that is asleep or has lost its core delays nothing.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

#include "tenon/core/buffer.hpp"
#include "tenon/cpu/cores.hpp"
#include "tenon/cpu/denormals.hpp"

namespace tenon::detail {

/// Tasks 0 to `tasks` - 1, on at most `threads` threads. `worker` is below `threads`, and no two tasks
/// that run at once have the same one. Tasks must not throw.
struct Job {
  Index tasks = 0;
  int threads = 1;
  const void* work = nullptr;
  void (*call)(const void* work, Index task, int worker) = nullptr;
};

/// The threads themselves. One caller at a time.
class Crew {
 public:
  TENON_COLD explicit Crew(int threads) : shares_(to_size(threads)) {
    workers_.reserve(to_size(threads - 1));
#if TENON_HAS_EXCEPTIONS
    try {
      hire(threads);
    } catch (const std::system_error& error) {
      dismiss();
      fail("cannot start ", threads, " threads (", error.what(), "): ask for fewer, and link with -pthread");
    }
#else
    hire(threads);
#endif
  }
  ~Crew() { dismiss(); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  void run(const Job& job) {
    job_ = job;
    for (int i = 0; i < job.threads; ++i) {
      Share& share = shares_[to_size(i)];
      share.first = job.tasks * i / job.threads;
      share.end.store(job.tasks * (i + 1) / job.threads, std::memory_order_relaxed);
      share.unclaimed.store(share.end.load(std::memory_order_relaxed) - share.first, std::memory_order_relaxed);
    }
    announce(open);
    work(0);
    gate_.fetch_and(~open);
    for (int spins = 0; (gate_.load(std::memory_order_acquire) & head_count) != 0; ++spins) relax(spins);
  }

 private:
  // One word holds the job's number, whether workers may still join it, and how many are in it.
  using Gate = std::uint32_t;
  static constexpr Gate head_count = (1U << 12) - 1, open = 1U << 12, closing_down = 1U << 13, one_job = 1U << 14;
  /// Long enough to bridge a small serial layer, and short beside the gap between two camera frames.
  static constexpr std::chrono::microseconds patience{200};

  struct Share {
    Index first = 0;  ///< the owner's next task
    std::atomic<Index> end{0}, unclaimed{0};
    std::byte own_cache_lines[2 * memory_alignment - 3 * sizeof(Index)] = {};
  };

  static void relax(int spins) {
    if (spins % 256 == 255) return std::this_thread::yield();  // the awaited thread may need this very core
#if TENON_X86
    _mm_pause();
#elif defined(__GNUC__) && TENON_NEON
    __asm__ volatile("yield");
#endif
  }

  void hire(int threads) {
    for (int worker = 1; worker < threads; ++worker) workers_.emplace_back([this, worker] { serve(worker); });
  }

  TENON_COLD void dismiss() {
    announce(closing_down);
    for (std::thread& worker : workers_) worker.join();
  }

  void announce(Gate state) {
    gate_.fetch_add(one_job + state);
    if (sleepers_.load() == 0) return;
    { const std::lock_guard<std::mutex> after_their_last_look(mutex_); }
    wake_.notify_all();
  }

  Gate await_job_after(Gate seen) {
    Gate gate = 0;
    const auto has_news = [&] { return (gate = gate_.load()) / one_job != seen / one_job; };
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (int spins = 0; !has_news(); ++spins) {
      relax(spins);
      if (spins % 64 != 63 || std::chrono::steady_clock::now() < deadline) continue;
      std::unique_lock<std::mutex> lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, has_news);
      --sleepers_;
    }
    return gate;
  }

  void serve(int worker) {
    const FlushDenormals flush;
    for (Gate gate = 0; ((gate = await_job_after(gate)) & closing_down) == 0;) {
      while ((gate & open) != 0 && !gate_.compare_exchange_weak(gate, gate + 1)) {
      }
      if ((gate & closing_down) != 0) return;
      if ((gate & open) == 0) continue;
      if (worker < job_.threads) work(worker);
      gate_.fetch_sub(1, std::memory_order_release);
    }
  }

  void work(int worker) {
    for (int i = 0; i < job_.threads; ++i) {
      Share& share = shares_[to_size((worker + i) % job_.threads)];
      while (share.unclaimed.fetch_sub(1, std::memory_order_relaxed) > 0)
        job_.call(job_.work, i == 0 ? share.first++ : share.end.fetch_sub(1, std::memory_order_relaxed) - 1, worker);
    }
  }

  std::atomic<Gate> gate_{0};
  Job job_;
  std::vector<Share> shares_;
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

/// Safe to use from any threads at once, and across fork(). Starts its threads on first use.
class ThreadPool {
 public:
  static constexpr int max_threads = 1024;

  /// With `cores`, the workers stay on those, and so does the caller while it works.
  explicit ThreadPool(int threads, std::vector<int> cores = {}) : threads_(threads), cores_(std::move(cores)) {}
  ~ThreadPool() { forget_crew_of_parent(); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }
  const std::vector<int>& cores() const { return cores_; }

  /// Calls `work(task, worker)` for each task. See Job.
  template <class Work>
  void run(Index tasks, int threads, const Work& work) const {
    run({tasks, static_cast<int>(std::min<Index>(threads, tasks)), &work,
         [](const void* erased, Index task, int worker) { (*static_cast<const Work*>(erased))(task, worker); }});
  }

 private:
  void run(const Job& job) const {
    const FlushDenormals flush;
    const Pinned pinned(cores_);
    // A second caller works alone rather than queue: its own core is one that the crew cannot have.
    if (job.threads <= 1 || busy_.exchange(true, std::memory_order_acquire)) {
      for (Index task = 0; task < job.tasks; ++task) job.call(job.work, task, 0);
      return;
    }
    const auto release = [](std::atomic<bool>* busy) { busy->store(false, std::memory_order_release); };
    const std::unique_ptr<std::atomic<bool>, decltype(release)> claim(&busy_, release);
    forget_crew_of_parent();
    if (!crew_) crew_ = std::make_unique<Crew>(threads_);
    crew_->run(job);
  }

  static unsigned forks_so_far() {
    static std::atomic<unsigned> forks{0};
#if defined(__unix__) || defined(__APPLE__)
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
#endif
    return forks.load(std::memory_order_relaxed);
  }

  /// A child process has the crew's memory but not its threads, so it can neither use nor destroy it.
  void forget_crew_of_parent() const {
    if (std::exchange(forks_, forks_so_far()) == forks_so_far()) return;
    [[maybe_unused]] const Crew* abandoned = crew_.release();
  }

  int threads_;
  std::vector<int> cores_;
  mutable std::atomic<bool> busy_{false};
  mutable unsigned forks_ = forks_so_far();
  mutable std::unique_ptr<Crew> crew_;
};

}  // namespace tenon::detail
