// Packs the temporary memory of a run into one block.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "tenon/core/buffer.hpp"
#include "tenon/core/sort.hpp"

namespace tenon::detail {

/// Memory that is in use from one step to another, both included.
struct Lease {
  Index bytes = 0;
  std::size_t first_step = 0, last_step = 0;
  Index offset = 0;

  void move_past(Index end, Index alignment, Index page_bytes) {
    if (end > Index{1} << 60) fail("the network's tensors are too large to address");
    offset = std::max(offset, round_up(end, alignment));
    if (offset % page_bytes + bytes > page_bytes) offset = round_up(offset, page_bytes);
  }
};

/// The largest go first, each into the lowest gap that is free for all of its life. Takes quadratic time.
inline void place_tightly(std::vector<Lease*> leases, Index alignment, Index page_bytes) {
  sort_stably(leases.begin(), leases.end(), [](const Lease* a, const Lease* b) { return a->bytes > b->bytes; });
  std::vector<Lease*> by_offset;
  for (Lease* lease : leases) {
    for (const Lease* other : by_offset) {
      if (other->offset >= lease->offset + lease->bytes) break;
      if (other->first_step > lease->last_step || lease->first_step > other->last_step) continue;
      lease->move_past(other->offset + other->bytes, alignment, page_bytes);
    }
    const auto lies_lower = [](const Lease* a, const Lease* b) { return a->offset < b->offset; };
    by_offset.insert(std::upper_bound(by_offset.begin(), by_offset.end(), lease, lies_lower), lease);
  }
}

/// The earliest go first, each into the smallest block that is free again, or else a new one.
inline void place_quickly(std::vector<Lease*> leases, Index alignment, Index page_bytes) {
  sort_stably(leases.begin(), leases.end(),
              [](const Lease* a, const Lease* b) { return a->first_step < b->first_step; });
  std::multimap<std::size_t, const Lease*> busy_until;  // a block is known by the lease that first had it
  std::multimap<Index, const Lease*> free_by_size;
  Index end = 0;
  for (Lease* lease : leases) {
    for (auto done = busy_until.begin(); done != busy_until.end() && done->first < lease->first_step;) {
      free_by_size.emplace(done->second->bytes, done->second);
      done = busy_until.erase(done);
    }
    const Lease* block = lease;
    if (const auto found = free_by_size.lower_bound(lease->bytes); found != free_by_size.end()) {
      block = found->second;
      lease->offset = block->offset;
      free_by_size.erase(found);
    } else {
      lease->move_past(end, alignment, page_bytes);
      end = lease->offset + lease->bytes;
    }
    busy_until.emplace(lease->last_step, block);
  }
}

/// Gives each lease an aligned offset, and returns the size of the arena. None reaches across a multiple of
/// `page_bytes`, so that a GPU can keep each page in a buffer of its own.
inline Index place_in_arena(std::vector<Lease>& leases, Index alignment = memory_alignment,
                            Index page_bytes = Index{1} << 62) {
  constexpr std::size_t most_to_place_tightly = 4096;
  std::vector<Lease*> used;
  for (Lease& lease : leases)
    if (lease.bytes > 0) used.push_back(&lease);
  (used.size() <= most_to_place_tightly ? place_tightly : place_quickly)(used, alignment, page_bytes);
  Index total = 0;
  for (const Lease* lease : used) total = std::max(total, lease->offset + lease->bytes);
  return total;
}

}  // namespace tenon::detail
