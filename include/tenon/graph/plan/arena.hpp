// Memory planning: gives each live range an offset in one arena, greedily by size (Pisarchyk and Lee, 2020).
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "tenon/base/buffer.hpp"

namespace tenon::detail {

/// Memory that is in use from one step to another, both included.
struct LiveRange {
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
TENON_SETUP void place_tightly(std::vector<LiveRange*> ranges, Index alignment, Index page_bytes) {
  std::sort(ranges.begin(), ranges.end(),
            [](const LiveRange* a, const LiveRange* b) { return a->bytes != b->bytes ? a->bytes > b->bytes : a < b; });
  std::vector<LiveRange*> by_offset;
  for (LiveRange* range : ranges) {
    for (const LiveRange* other : by_offset) {
      if (other->offset >= range->offset + range->bytes) break;
      if (other->first_step > range->last_step || range->first_step > other->last_step) continue;
      range->move_past(other->offset + other->bytes, alignment, page_bytes);
    }
    const auto lies_lower = [](const LiveRange* a, const LiveRange* b) { return a->offset < b->offset; };
    by_offset.insert(std::upper_bound(by_offset.begin(), by_offset.end(), range, lies_lower), range);
  }
}

/// The earliest go first, each into the smallest block that is free again, or else a new one.
TENON_SETUP void place_quickly(std::vector<LiveRange*> ranges, Index alignment, Index page_bytes) {
  std::sort(ranges.begin(), ranges.end(), [](const LiveRange* a, const LiveRange* b) {
    return a->first_step != b->first_step ? a->first_step < b->first_step : a < b;
  });
  std::multimap<std::size_t, const LiveRange*> busy_until;  // a block is known by the range that first had it
  std::multimap<Index, const LiveRange*> free_by_size;
  Index end = 0;
  for (LiveRange* range : ranges) {
    for (auto done = busy_until.begin(); done != busy_until.end() && done->first < range->first_step;) {
      free_by_size.emplace(done->second->bytes, done->second);
      done = busy_until.erase(done);
    }
    const LiveRange* block = range;
    if (const auto found = free_by_size.lower_bound(range->bytes); found != free_by_size.end()) {
      block = found->second;
      range->offset = block->offset;
      free_by_size.erase(found);
    } else {
      range->move_past(end, alignment, page_bytes);
      end = range->offset + range->bytes;
    }
    busy_until.emplace(range->last_step, block);
  }
}

/// Gives each range an aligned offset, and returns the size of the arena. None reaches across a multiple of
/// `page_bytes`, so that a GPU can keep each page in a buffer of its own.
TENON_SETUP Index place_in_arena(std::vector<LiveRange>& ranges, Index alignment = memory_alignment,
                                 Index page_bytes = Index{1} << 62) {
  constexpr std::size_t max_to_place_tightly = 4096;
  std::vector<LiveRange*> used;
  for (LiveRange& range : ranges)
    if (range.bytes > 0) used.push_back(&range);
  (used.size() <= max_to_place_tightly ? place_tightly<> : place_quickly<>)(used, alignment, page_bytes);
  Index total = 0;
  for (const LiveRange* range : used) total = std::max(total, range->offset + range->bytes);
  return total;
}

}  // namespace tenon::detail
