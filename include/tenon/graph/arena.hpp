// Packs the temporary memory of a run into one block.
#pragma once

#include <algorithm>
#include <vector>

#include "tenon/core/buffer.hpp"

namespace tenon::detail {

/// Memory that is in use from one step to another, both included.
struct Lease {
  Index bytes = 0;
  std::size_t first_step = 0, last_step = 0;
  Index offset = 0;
};

/// Gives each lease an aligned offset, and returns the size of the arena. The largest go first, each into
/// the lowest gap that is free for all of its life. None reaches across a multiple of `page_bytes`, so that a GPU can
/// keep each page in a buffer of its own.
inline Index place_in_arena(std::vector<Lease>& leases, Index alignment = memory_alignment,
                            Index page_bytes = Index{1} << 62) {
  std::vector<Lease*> by_size, by_offset;
  for (Lease& lease : leases)
    if (lease.bytes > 0) by_size.push_back(&lease);
  std::stable_sort(by_size.begin(), by_size.end(), [](const Lease* a, const Lease* b) { return a->bytes > b->bytes; });
  Index total = 0;
  for (Lease* lease : by_size) {
    for (const Lease* other : by_offset) {
      if (other->offset >= lease->offset + lease->bytes) break;
      if (other->first_step > lease->last_step || lease->first_step > other->last_step) continue;
      lease->offset = std::max(lease->offset, round_up(other->offset + other->bytes, alignment));
      if (lease->offset % page_bytes + lease->bytes > page_bytes) lease->offset = round_up(lease->offset, page_bytes);
    }
    const auto lies_lower = [](const Lease* a, const Lease* b) { return a->offset < b->offset; };
    by_offset.insert(std::upper_bound(by_offset.begin(), by_offset.end(), lease, lies_lower), lease);
    total = std::max(total, lease->offset + lease->bytes);
    if (total > Index{1} << 60) fail("the network's tensors are too large to address");
  }
  return total;
}

}  // namespace tenon::detail
