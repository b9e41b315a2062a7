#pragma once

#include <atomic>
#include <memory>

namespace tenon::detail {

/// Guards something that one thread has at a time, and that the others do without rather than wait for.
class Claimable {
  struct Release {
    void operator()(Claimable* guard) const { guard->taken_.store(0, std::memory_order_release); }
  };

 public:
  using Claim = std::unique_ptr<Claimable, Release>;

  /// Null while another claim lives.
  Claim try_claim() { return Claim(taken_.exchange(1, std::memory_order_acquire) == 0 ? this : nullptr); }

 private:
  std::atomic<int> taken_{0};  // a bool would need libatomic on RISC-V
};

}  // namespace tenon::detail
