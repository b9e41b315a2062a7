// What softmax and normalisation share: several passes over a few rows, which stay in the level-1 cache.
#pragma once

#include "tenon/cpu/pointwise/elementwise.hpp"

#define TENON_KERNEL_FILE "tenon/cpu/reduce/four_rows.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Each pass goes over all of these before the next starts, so that short rows overlap.
constexpr Index max_rows_in_pass = 16;

/// Calls `visit(offsets, count)` for some neighbouring rows at a time, among `begin` to `end`.
template <std::size_t N, class Visit>
void for_each_pass(const LoopNest<N>& rows, Index length, Index begin, Index end, const Visit& visit) {
  constexpr Index short_row = 256;
  const Index at_once = length < short_row ? max_rows_in_pass : 4;
  for (Index count = 0; begin < end; begin += count) {
    count = std::min({at_once, end - begin, rows[0].extent - begin % rows[0].extent});
    visit(rows.offsets(0, begin), count);
  }
}

}  // namespace tenon::detail
