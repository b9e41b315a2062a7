// Runs the tasks of one operation on several cores.
//
// The caller works too, and waits only for tasks in progress: a worker that is asleep or has lost its core delays
// nothing.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tenon/base/float_mode.hpp"
#include "tenon/base/fork_safety.hpp"
#include "tenon/base/try_lock.hpp"
#include "tenon/cpu/platform/cores.hpp"
#include "tenon/cpu/platform/isa.hpp"
#include "tenon/cpu/platform/job.hpp"

namespace tenon::detail {

/// The threads themselves. One caller at a time.
TENON_LAZY class Workers {
 public:
  TENON_COLD explicit Workers(int threads)
      : job_(threads), core_speeds_(unequal_speeds(allowed_cpus(), SystemFiles())) {
    workers_.reserve(to_size(threads - 1));
#if TENON_HAS_EXCEPTIONS
    try {
      start(threads);
    } catch (const std::exception& error) {
      join();
      fail("cannot start ", threads, " threads (", error.what(), "): ask for fewer, and link with -pthread");
    }
#else
    start(threads);
#endif
  }
  ~Workers() { join(); }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  void run(const Job& job) {
    note_speed(0);
    job_.deal(job);
    announce(open);
    job_.work(0);
    gate_.fetch_and(~open);
    for (int spins = 0; (gate_.load(std::memory_order_acquire) & head_count) != 0; ++spins) relax(spins);
  }

 private:
  // One word holds the job's number, whether workers may still join it, and how many are in it.
  using Gate = std::uint32_t;
  static constexpr Gate head_count = (1U << 12) - 1, open = 1U << 12, closing_down = 1U << 13, one_job = 1U << 14;
  /// Long enough to bridge a small serial layer, and short beside the gap between two camera frames.
  static constexpr std::chrono::microseconds spin_time{200};

  static void relax(int spins) {
    if (spins % 256 == 255) return std::this_thread::yield();  // the awaited thread may need this very core
#if TENON_X86
    _mm_pause();
#elif defined(__GNUC__) && TENON_NEON
    __asm__ volatile("yield");
#endif
  }

  /// The system places the threads, and seldom moves one that is busy.
  void note_speed(int worker) {
    if (core_speeds_.empty()) return;
    if (const std::size_t cpu = static_cast<std::size_t>(current_cpu()); cpu < core_speeds_.size())
      job_.set_speed(worker, core_speeds_[cpu]);
  }

  void start(int threads) {
    for (int worker = 1; worker < threads; ++worker) workers_.emplace_back([this, worker] { serve(worker); });
  }

  TENON_COLD void join() {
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
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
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
    for (Gate gate = 0; ((gate = await_job_after(gate)) & closing_down) == 0;) {
      while ((gate & open) != 0 && !gate_.compare_exchange_weak(gate, gate + 1)) {
      }
      if ((gate & closing_down) != 0) return;
      if ((gate & open) == 0) continue;
      if (worker < job_.threads()) job_.work(worker);
      gate_.fetch_sub(1, std::memory_order_release);
      note_speed(worker);
    }
  }

  std::atomic<Gate> gate_{0};
  SharedJob job_;
  std::vector<int> core_speeds_;
  std::atomic<int> sleepers_{0};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

/// Safe to use from any threads at once, and across fork(). Starts its threads on first use.
class ThreadPool {
 public:
  static constexpr int max_threads = 1024;

  using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

  /// With `cores`, the workers stay on those, and so does the caller while it works. With `borrowed`, the workers are
  /// the application's.
  explicit ThreadPool(int threads, std::vector<int> cores = {}, ParallelFor borrowed = {})
      : threads_(threads),
        cores_(std::move(cores)),
        borrowed_(std::move(borrowed)),
        lent_job_(borrowed_ ? threads : 0) {}
  ~ThreadPool() { forget_workers_of_parent(); }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return threads_; }
  const std::vector<int>& cores() const { return cores_; }

  /// Calls `work(task, worker)` for each task, treating denormals as the caller does. See Job.
  template <class Work>
  void run(Index tasks, int threads, const Work& work) const {
    run({tasks, static_cast<int>(std::min<Index>(threads, tasks)), &work,
         [](const void* erased, Index task, int worker) { (*static_cast<const Work*>(erased))(task, worker); }});
  }

 private:
  TENON_LAZY void run(const Job& job) const {
    const Pinned pinned(cores_);
    // A second caller works alone rather than queue: its own core is one that the workers cannot have.
    const TryLock::Guard lock(in_use_, job.threads > 1);
    if (!lock) {
      for (Index task = 0; task < job.tasks; ++task) job.call(job.work, task, 0);
      return;
    }
    if (borrowed_) return lend(job);
    forget_workers_of_parent();
    if (!workers_) workers_ = std::make_unique<Workers<>>(threads_);
    workers_->run(job);
  }

  TENON_LAZY void lend(const Job& job) const {
    lent_job_.deal(job);
    borrowed_(job.threads, [this](int worker) {
      if (worker >= 0 && worker < lent_job_.threads()) lent_job_.work(worker);
    });
    lent_job_.work(0);  // nothing, unless the application dropped the tasks
  }

  /// A child process has the workers' memory but not their threads, so it can neither use nor join them.
  void forget_workers_of_parent() const {
    if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
    [[maybe_unused]] const Workers<>* abandoned = workers_.release();
  }

  int threads_;
  std::vector<int> cores_;
  ParallelFor borrowed_;
  mutable SharedJob lent_job_;
  mutable TryLock in_use_;
  mutable unsigned generation_ = fork_generation();
  mutable std::unique_ptr<Workers<>> workers_;
};

}  // namespace tenon::detail
