// The processor as kernels see it, and the layout of their scratch memory.
#pragma once

#include "tenon/cpu/platform/caches.hpp"
#include "tenon/cpu/platform/core_issue.hpp"
#include "tenon/cpu/platform/extensions.hpp"
#include "tenon/cpu/platform/thread_pool.hpp"

namespace tenon::detail {

/// What the CPU back end prepares for. Kernels keep a reference to it.
struct Cpu {
  Cpu(Isa instruction_set, int threads, std::vector<int> cores = {}, const Extensions& used = {},
      ThreadPool::ParallelFor borrowed = {})
      : isa(instruction_set), extensions(used), pool(threads, std::move(cores), std::move(borrowed)) {
    static std::atomic<int> known_l1{0}, known_l2{0};  // the guard of an initialiser could be left locked by a fork
    if (known_l2 == 0) {
#if TENON_NEON == 64
      CoreIssue<>::find(SystemFiles(), allowed_cpus());
#endif
      const Caches usual = caches_of({});
      known_l1 = static_cast<int>(usual.l1_bytes);
      known_l2 = static_cast<int>(usual.l2_bytes);
    }
    const Caches caches = pool.cores().empty() ? Caches{known_l1, known_l2} : caches_of(pool.cores());
    l1_bytes = caches.l1_bytes;
    l2_bytes = caches.l2_bytes;
  }

  /// The same processor, for work that already has a thread of its own.
  std::shared_ptr<Cpu> with_one_thread() const {
    auto alone = std::make_shared<Cpu>(isa, 1);
    alone->l1_bytes = l1_bytes;
    alone->l2_bytes = l2_bytes;
    alone->extensions = extensions;
    return alone;
  }

  /// How many threads pay for themselves on work of about this many cycles.
  int threads_for(Index cycles) const {
    constexpr Index min_share = 12000;  // a few microseconds: handing over and warming a cache cost about one
    return static_cast<int>(std::clamp<Index>(cycles / min_share, 1, pool.threads()));
  }

  /// Calls `work(begin, end, worker)` for pieces of 0..count, a few for each thread to even out delays.
  template <class Work>
  void for_ranges(Index count, int threads, const Work& work) const {
    const Index pieces = threads == 1 ? 1 : std::min(count, Index{threads} * pieces_per_thread);
    pool.run(pieces, threads,
             [&](Index piece, int worker) { work(count * piece / pieces, count * (piece + 1) / pieces, worker); });
  }

  static constexpr Index pieces_per_thread = 4;

  Isa isa;
  Extensions extensions;  ///< those that it is to use
  Index l1_bytes = 0, l2_bytes = 0;
  ThreadPool pool;
};

/// Hands out aligned places in a kernel's scratch while it is prepared.
class ScratchLayout {
 public:
  /// An array of T for each worker, or a single one.
  template <class T>
  struct Place {
    Index offset = 0, worker_stride = 0;
    T* in(std::byte* scratch, int worker = 0) const {
      return reinterpret_cast<T*>(scratch + offset + worker * worker_stride);
    }
  };

  template <class T>
  Place<T> add(Index count, int workers = 1) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer
    const Place<T> place{bytes_, round_up(count * to_index(sizeof(T)), memory_alignment)};
    bytes_ += place.worker_stride * workers;
    return place;
  }
  Index bytes() const { return bytes_; }

 private:
  Index bytes_ = 0;
};

}  // namespace tenon::detail
