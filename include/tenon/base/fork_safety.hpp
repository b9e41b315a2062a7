// Locks that still work in the child of a fork(), which has its parent's memory but only one of its threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

namespace tenon::detail {

/// Differs between a process and each of its ancestors.
inline unsigned fork_generation() {
  static std::atomic<unsigned> generation{0};
#if defined(__unix__) || defined(__APPLE__)
  // Unlike the guard of a static's initialiser, pthread_once cannot be left locked by a fork.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, [] { ++generation; }); });
#endif
  return generation.load(std::memory_order_relaxed);
}

/// Guards a change to an object's containers. A fork waits until no thread holds one, so the child never sees half of a
/// change. Its holder must therefore be brief, call no user's or driver's code, and take no second one.
class BriefLock {
 public:
  explicit BriefLock(const void* object) : lock_(mutex_for(object)) {}

 private:
  /// Objects share a fixed set of mutexes, which saves keeping a list of all that a fork must take.
  struct alignas(64) Stripe {
    std::mutex mutex;
  };
  static constexpr std::size_t stripe_count = 31;  // a prime, since addresses are multiples of powers of two

  static std::mutex& mutex_for(const void* object) {
    static Stripe stripes[stripe_count];
#if defined(__unix__) || defined(__APPLE__)
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      const auto lock_all = [] {
        for (Stripe& stripe : stripes) stripe.mutex.lock();
      };
      const auto unlock_all = [] {
        for (Stripe& stripe : stripes) stripe.mutex.unlock();
      };
      pthread_atfork(lock_all, unlock_all, unlock_all);
    });
#endif
    return stripes[reinterpret_cast<std::uintptr_t>(object) % stripe_count].mutex;
  }

  std::lock_guard<std::mutex> lock_;
};

/// Keeps threads from doing the same long work twice. A fork does not wait for it, since GPU drivers fork while they
/// compile. The child finds it free, so whatever its holder changes needs a BriefLock too.
class LongMutex {
 public:
  std::unique_lock<std::mutex> lock() { return std::unique_lock<std::mutex>(of_this_process()); }

 private:
  std::mutex& of_this_process() {
    const unsigned generation = fork_generation();
    const BriefLock lock(this);
    if (std::exchange(generation_, generation) != generation) {
      [[maybe_unused]] const std::mutex* perhaps_held = mutex_.release();
    }
    if (!mutex_) mutex_ = std::make_unique<std::mutex>();
    return *mutex_;
  }

  unsigned generation_ = 0;
  std::unique_ptr<std::mutex> mutex_;
};

}  // namespace tenon::detail
