// The two-dimensional partition of a GEMM among threads.
#pragma once

#include "tenon/cpu/platform/cpu.hpp"

namespace tenon::detail {

/// Cuts a product of rows by panels into tasks that fit the cache, and that threads can share.
class TaskGrid {
 public:
  struct Task {
    Index batch, row, rows, first_panel, end_panel;
  };
  struct Work {
    Index batches, rows, panels, cols;
  };
  struct Limits {
    Index row_unit;  ///< tasks have a multiple of it where they can
    Index max_rows, max_panels = Index{1} << 40;
    Index tasks_per_thread = Cpu::pieces_per_thread;  ///< few, where tasks repeat each other's packing
    bool packs_panels = false;  ///< so that tasks with other rows repeat more work than those with other panels
  };

  TaskGrid() = default;
  TaskGrid(const Work& work, const Limits& limits, int threads)
      : work_(work),
        row_unit_(limits.row_unit),
        units_(ceil_div(work.rows, row_unit_)),
        down_(ceil_div(units_, std::max<Index>(limits.max_rows / row_unit_, 1))),
        across_(ceil_div(work.panels, limits.max_panels)),
        // Threads should divide the larger operand between them, and each read all of the smaller.
        by_panels_(threads > 1 && (work.rows < work.cols || limits.packs_panels)) {
    if (threads == 1) return;
    const Index wanted = ceil_div(threads * limits.tasks_per_thread, work.batches);
    if (by_panels_) across_ = std::min(work.panels, round_up(std::max(across_, ceil_div(wanted, down_)), threads));
    if (down_ * across_ < wanted) down_ = std::max(down_, std::min(ceil_div(wanted, across_), units_ / 4));
    if (down_ * across_ < wanted) across_ = std::min(work.panels, ceil_div(wanted, down_));
    if (work.batches * across_ % threads != 0) down_ = std::min(round_up(down_, threads), units_);
  }

  Index size() const { return work_.batches * down_ * across_; }
  Index max_rows() const { return ceil_div(units_, down_) * row_unit_; }
  Index max_panels() const { return ceil_div(work_.panels, across_); }

  Task operator[](Index task) const {
    const Index in_batch = task % (down_ * across_);
    const Index y = by_panels_ ? in_batch % down_ : in_batch / across_,
                x = by_panels_ ? in_batch / down_ : in_batch % across_;
    const Index row = units_ * y / down_ * row_unit_, end = std::min(units_ * (y + 1) / down_ * row_unit_, work_.rows);
    return {task / (down_ * across_), row, end - row, work_.panels * x / across_, work_.panels * (x + 1) / across_};
  }

 private:
  Work work_{};
  Index row_unit_ = 1, units_ = 0, down_ = 1, across_ = 1;
  bool by_panels_ = false;
};

}  // namespace tenon::detail
