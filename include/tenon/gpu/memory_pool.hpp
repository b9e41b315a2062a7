// Reuses a GPU's buffers, since allocating one is slow.
#pragma once

#include <algorithm>

#include "tenon/gpu/accelerator.hpp"

namespace tenon::detail::gpu {

/// Hands memory out again once nothing else holds it, since drivers allocate slowly.
TENON_LAZY class MemoryPool {
 public:
  template <class Allocate>
  MemoryPtr take(Index bytes, const Allocate& allocate) {
    const auto suits = [&](const MemoryPtr& kept) {
      return is_free(kept) && kept->bytes >= bytes && kept->bytes <= 2 * bytes;
    };
    if (const auto found = std::find_if(kept_.begin(), kept_.end(), suits); found != kept_.end()) {
      std::rotate(found, found + 1, kept_.end());
      return kept_.back();
    }
    // Forgetting memory that is in use only means that it is freed with its last user.
    Index total = bytes;
    for (const MemoryPtr& kept : kept_) total += kept->bytes;
    while (!kept_.empty() && (total > max_bytes || kept_.size() >= max_pieces)) {
      total -= kept_.front()->bytes;
      kept_.erase(kept_.begin());
    }
    MemoryPtr memory = allocate(bytes);
    if (bytes <= max_bytes) kept_.push_back(memory);
    return memory;
  }

 private:
  static constexpr Index max_bytes = 256 << 20;
  static constexpr std::size_t max_pieces = 64;

  static bool is_free(const MemoryPtr& memory) { return memory.use_count() == 1; }

  std::vector<MemoryPtr> kept_;  ///< the least recently taken first
};

}  // namespace tenon::detail::gpu
