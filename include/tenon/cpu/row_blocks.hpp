#pragma once

#include "tenon/core/loop_nest.hpp"
#include "tenon/cpu/cpu.hpp"

namespace tenon::detail {

/// Cuts the two innermost loops of a nest into blocks, and shares those among threads.
template <std::size_t N>
class RowBlocks {
 public:
  RowBlocks(const LoopNest<N>& nest, Index most_cols, Index most_elements, int threads)
      : nest_(nest),
        cols_(std::min(nest[0].extent, most_cols)),
        rows_(std::min(nest[1].extent, std::max<Index>(most_elements / cols_, 1))),
        threads_(threads) {}

  const LoopNest<N>& nest() const { return nest_; }

  /// Calls `visit(offsets, rows, cols)` for each block.
  template <class Visit>
  void for_each(const Cpu& cpu, const Visit& visit) const {
    const Index across = ceil_div(nest_[0].extent, cols_), down = ceil_div(nest_[1].extent, rows_);
    cpu.for_ranges(nest_.iterations(2) * down * across, threads_, [&](Index begin, Index end, int) {
      for (Index block = begin; block < end; ++block) {
        const Index col = block % across * cols_, row = block / across % down * rows_;
        auto at = nest_.offsets(2, block / across / down);
        for (std::size_t t = 0; t < N; ++t) at[t] += row * nest_[1].strides[t] + col * nest_[0].strides[t];
        visit(at, std::min(rows_, nest_[1].extent - row), std::min(cols_, nest_[0].extent - col));
      }
    });
  }

 private:
  LoopNest<N> nest_;
  Index cols_, rows_;
  int threads_;
};

}  // namespace tenon::detail
