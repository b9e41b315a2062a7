// A lock that is only ever tried, never waited for.
#pragma once

#include <atomic>

namespace tenon::detail {

/// Guards something that one thread has at a time, and that the others do without rather than wait for.
class TryLock {
 public:
  /// Holds the lock for its life, if that was wanted and free.
  class Guard {
   public:
    Guard(TryLock& lock, bool is_wanted)
        : held_(is_wanted && lock.taken_.exchange(1, std::memory_order_acquire) == 0 ? &lock : nullptr) {}
    ~Guard() {
      if (held_) held_->taken_.store(0, std::memory_order_release);
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;

    explicit operator bool() const { return held_ != nullptr; }

   private:
    TryLock* held_;
  };

 private:
  std::atomic<int> taken_{0};  // a bool would need libatomic on RISC-V
};

}  // namespace tenon::detail
