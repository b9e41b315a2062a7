// Shares an element-wise loop among threads.
#pragma once

#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/tensor/loop_nest.hpp"

namespace tenon::detail {

/// Cuts the two innermost loops of a nest into blocks, and shares those among threads.
template <std::size_t N>
class RowBlocks {
 public:
  RowBlocks(const LoopNest<N>& nest, Index max_cols, Index max_elements, int threads)
      : nest_(nest),
        cols_(std::min(nest[0].extent, max_cols)),
        rows_(std::min(nest[1].extent, std::max<Index>(max_elements / cols_, 1))),
        threads_(threads) {}

  const LoopNest<N>& nest() const { return nest_; }

  /// Calls `visit(offsets, rows, cols)` for each block.
  template <class Visit>
  void for_each(const Cpu& cpu, const Visit& visit) const {
    for_each_on_worker(cpu, [&](const auto& at, Index rows, Index cols, int) { visit(at, rows, cols); });
  }

  /// The same, with the number of the worker as a fourth argument.
  template <class Visit>
  void for_each_on_worker(const Cpu& cpu, const Visit& visit) const {
    const Index across = ceil_div(nest_[0].extent, cols_), down = ceil_div(nest_[1].extent, rows_);
    cpu.for_ranges(nest_.iterations(2) * down * across, threads_, [&](Index begin, Index end, int worker) {
      // Blocks can be so small that dividing for each would take longer than its work.
      Index col = begin % across * cols_, row = begin / across % down * rows_, outer = begin / across / down;
      Index left = nest_[2].extent - outer % nest_[2].extent;
      auto start = nest_.offsets(2, outer);
      for (Index block = begin; block < end; ++block) {
        auto at = start;
        for (std::size_t t = 0; t < N; ++t) at[t] += row * nest_[1].strides[t] + col * nest_[0].strides[t];
        visit(at, std::min(rows_, nest_[1].extent - row), std::min(cols_, nest_[0].extent - col), worker);
        if ((col += cols_) < nest_[0].extent) continue;
        col = 0;
        if ((row += rows_) < nest_[1].extent) continue;
        row = 0;
        ++outer;
        for (std::size_t t = 0; t < N; ++t) start[t] += nest_[2].strides[t];
        if (--left > 0 || block + 1 == end) continue;
        left = nest_[2].extent;
        start = nest_.offsets(2, outer);
      }
    });
  }

 private:
  LoopNest<N> nest_;
  Index cols_, rows_;
  int threads_;
};

}  // namespace tenon::detail
