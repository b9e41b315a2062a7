// The blocked, threaded matrix product under GEMM and convolution.
//
// A is never packed. Its rows are reached through a table of pointers, with one pointer per row for a
// matrix, and one per row and window tap for an image, so that no im2col matrix is built.
//
// One operand stays in the level-2 cache while the other passes by. Small weights stay, and so does a block of a B
// that is packed on the way. Large weights pass by a block of A, each panel prefetched during the one before.
#pragma once

#include "tenon/cpu/strip.hpp"
#include "tenon/cpu/task_grid.hpp"

namespace tenon::detail {

/// Applies what a Strip cannot to its results, while they are still in cache.
template <class T>
using FinishStrip = void (*)(Isa, const UnaryFunction&, T* c, Index stride, Index rows, Index cols);

template <class T>
class BlockedProduct {
 public:
  struct Problem {
    Index batches = 1, rows = 0, cols = 0, taps = 1, depth = 0;
    /// Each group has `cols` columns of its own, and the next `depth` elements of each row of A.
    Index groups = 1;
    UnaryFunction activation = {};
    FinishStrip<T> finish = nullptr;  ///< needed unless the activation only clamps
    bool b_is_packed = true;          ///< otherwise there is one tap and one group
    Index b_col_stride = 1;
  };

  /// The most products that are added up in half precision.
  static constexpr Index half_depth = 256;

  /// Where a strip lies in the whole, and whether it starts or ends the depth.
  struct Corner {
    Index row, col;
    bool first, last;
  };

  BlockedProduct(const Cpu& cpu, const Problem& problem, ScratchLayout& scratch)
      : BlockedProduct(cpu, product_kernels<T>(cpu.isa), problem, scratch) {}
  BlockedProduct(const Cpu& cpu, const ProductKernels<T>& kernels, const Problem& problem, ScratchLayout& scratch)
      : cpu_(cpu),
        kernels_(kernels),
        problem_(problem),
        panels_(kernels_.panels(problem.cols, problem.taps * problem.depth)),
        panels_in_group_(panels_.count()) {
    const Index b_bytes = problem.groups * panels_.matrix_elements() * size, tile_rows = kernels_.tile_rows;
    // Packing pays only if many rows then use it, and b is too large for the nearest cache.
    b_in_place_ =
        !problem.b_is_packed && problem.b_col_stride == 1 && (b_bytes <= cpu.l1_bytes || problem.rows <= 2 * tile_rows);
    // Unpacked rows of B lie far apart, and the hardware prefetches only so many streams.
    const Index most_depth = b_in_place_ && b_bytes > cpu.l2_bytes / 4 ? 16
                             : continues_sums<T>                       ? 2048 / size
                                                                       : half_depth;
    depth_block_ = std::min(problem.depth, round_up(even_part(problem.depth, most_depth), continues_sums<T> ? 4 : 8));
    tap_block_ = even_part(problem.taps, most_depth / depth_block_);

    const Index room = cpu.l2_bytes / 2, block_panel_bytes = depth_block_ * panels_.width * size;
    b_stays_ = !problem.b_is_packed || b_bytes <= cpu.l2_bytes / 4;
    TaskGrid::Limits limits{tile_rows, b_stays_ ? 256 : std::min<Index>(room / (depth_block_ * size), 256)};
    if (!problem.b_is_packed && !b_in_place_)
      limits = {tile_rows, 2048, std::max<Index>(room / block_panel_bytes, 1), problem.rows < 512 ? 1 : 2, true};
    // Where B stays, a few rows cross all its panels, and so write c in nearly its own order. They stay in the nearest
    // cache meanwhile, unless a panel can.
    pass_rows_ = !b_stays_ ? limits.most_rows : tile_rows * (block_panel_bytes > cpu.l1_bytes / 2 ? 4 : 8);
    if constexpr (is_narrow) {  // each pass has a copy of its rows, and of their sums for one panel
      const Index row_bytes = problem.groups * problem.depth * size;
      const Index near_rows = cpu.l1_bytes * 3 / 4 / (row_bytes + panels_.width * size) / tile_rows * tile_rows;
      pass_rows_ = std::min(std::max(room / row_bytes, 2 * tile_rows),
                            b_stays_ ? std::max(near_rows, 4 * tile_rows) : pass_rows_);
      limits = {tile_rows, b_stays_ ? 4096 : pass_rows_, limits.most_panels, b_stays_ ? limits.tasks_per_thread : 2};
    }

    const Index passes = std::max(problem.rows, tile_rows);  // a single row waits for memory
    threads_ = cpu.threads_for(problem.batches * passes * (b_bytes / size) / kernels_.lanes);
    grid_ = {{problem.batches, problem.rows, problem.groups * panels_in_group_, problem.groups * problem.cols},
             limits,
             threads_};
    tables_ = scratch.add<const T*>(problem.taps * most_rows(), threads_);
    if (!problem.b_is_packed)
      b_blocks_ = scratch.add<T>((b_in_place_ ? 1 : grid_.most_panels()) * block_panel_bytes / size, threads_);
  }

  const Panels& panels() const { return panels_; }
  int threads() const { return threads_; }
  /// That one table points to.
  Index most_rows() const {
    return is_narrow ? std::min(pass_rows_ + kernels_.tile_rows, grid_.most_rows()) : grid_.most_rows();
  }
  bool reads_b_in_place() const { return b_in_place_; }

  /// `whole(batch)` gives a Strip for all rows and columns, of which b, c, the bias, the addend, their
  /// strides, alpha, beta and a_offset count. `locate(row, rows, table)` fills in Strip::a, with `rows` for each tap.
  template <class Whole, class Locate>
  void run(const Arguments& arguments, const Whole& whole, const Locate& locate) const {
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      const T** table = tables_.in(arguments.scratch, worker);
      locate(task.row, task.rows, table);
      multiply_task(whole(task.batch), task, table, b_blocks_.in(arguments.scratch, worker),
                    {arguments.upcoming, task.row}, [this](const Strip<T>& strip, const Corner& corner) {
                      if (corner.last && !problem_.activation.only_clamps())
                        problem_.finish(cpu_.isa, problem_.activation, strip.c, strip.c_stride, strip.rows, strip.cols);
                    });
    });
  }

  /// For a narrow type, with one tap. `start(pass, table, worker)` fills in the table, and gives the whole, whose c is
  /// room for the pass's rows of one panel. `finish(strip, corner, worker)` takes the sums from there.
  template <class Start, class Finish>
  void run_narrow(const Arguments& arguments, const Start& start, const Finish& finish) const {
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      const T** table = tables_.in(arguments.scratch, worker);
      const Index panels_at_once = depth_block_ < problem_.depth ? 1 : task.end_panel - task.first_panel;
      for (TaskGrid::Task pass = task; pass.row < task.row + task.rows; pass.row += pass.rows) {
        pass.rows = rows_in_pass(task.row + task.rows - pass.row);
        const Strip<T> whole = start(pass, table, worker);
        for (pass.first_panel = task.first_panel; pass.first_panel < task.end_panel;
             pass.first_panel = pass.end_panel) {
          pass.end_panel = pass.first_panel + panels_at_once;
          multiply_task(whole, pass, table, nullptr, {arguments.upcoming, task.row},
                        [&](const Strip<T>& strip, const Corner& corner) { finish(strip, corner, worker); });
        }
      }
    });
  }

 private:
  static constexpr Index size = sizeof(T);
  static constexpr bool is_narrow = !std::is_floating_point_v<T>;

  /// A stretch of the depth, of all taps together.
  struct DepthBlock {
    Index start, end;
  };

  struct Fetching {
    const void* upcoming;
    Index first_row;  ///< whose pass is the first to need a B that stays
  };

  Index rows_in_pass(Index left) const { return left < pass_rows_ + kernels_.tile_rows ? left : pass_rows_; }

  template <class Finish>
  void multiply_task(const Strip<T>& whole, const TaskGrid::Task& task, const T* const* table, T* b_block,
                     Fetching fetching, const Finish& finish) const {
    Strip<T> strip = whole;
    strip.tap_stride = task.rows;
    for (Index tap = 0; tap < problem_.taps; tap += tap_block_) {
      for (Index k = 0; k < problem_.depth; k += depth_block_) {
        strip.taps = std::min(tap_block_, problem_.taps - tap);
        strip.depth = std::min(depth_block_, problem_.depth - k);
        const DepthBlock block{tap * problem_.depth + k, tap * problem_.depth + k + strip.taps * strip.depth};
        if constexpr (!is_narrow) {
          if (block.end == panels_.depth) strip.clamp_as(problem_.activation);
          if (!problem_.b_is_packed) pack_block(whole, task, block, b_block);
        }
        if (block.start > 0) {  // add to what the earlier blocks left
          strip.bias = nullptr;
          strip.addend_stride = strip.c_stride;
          strip.beta = 1;
        }
        for (Index row = 0; row < task.rows; row += strip.rows) {
          strip.rows = rows_in_pass(task.rows - row);
          strip.a = table + tap * task.rows + row;
          strip.a_offset = whole.a_offset + k;
          cross_panels(strip, whole, task, task.row + row, block, b_block, fetching, finish);
        }
      }
    }
  }

  bool lies_ready(Index cols) const { return b_in_place_ && (cols & (kernels_.lanes - 1)) == 0; }

  void pack_block(const Strip<T>& whole, const TaskGrid::Task& task, DepthBlock block, T* b_block) const {
    // A few rows go to all the panels at once, so that b is read in nearly its own order.
    const Index depth = block.end - block.start, few = problem_.b_col_stride == 1 && !b_in_place_ ? 8 : depth;
    for (Index k = 0; k < depth; k += few) {
      T* target = b_block + k * panels_.width;
      for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
        const Index cols = panels_.cols_in(panel), rows = std::min(few, depth - k);
        if (lies_ready(cols)) continue;
        if (cols < panels_.width) std::fill_n(target, rows * panels_.width, T{0});
        const T* source = whole.b + (block.start + k) * whole.b_stride + panel * panels_.width * problem_.b_col_stride;
        copy_block<T>(cpu_.isa, {source, whole.b_stride, problem_.b_col_stride, target, panels_.width, 1, rows, cols});
        target += depth * panels_.width;
      }
    }
  }

  /// Multiplies the strip's rows, from `row` on, by one block of each of the task's panels.
  template <class Finish>
  void cross_panels(Strip<T>& strip, const Strip<T>& whole, const TaskGrid::Task& task, Index row, DepthBlock block,
                    const T* b_block, Fetching fetching, const Finish& finish) const {
    const Index block_elements = (block.end - block.start) * panels_.width;
    const auto packed = [&](Index panel, Index depth) {
      return whole.b + panel * panels_.panel_elements() + depth * panels_.width;
    };
    const bool last = block.end == panels_.depth,
               meets_b = problem_.b_is_packed && (!b_stays_ || row == fetching.first_row);
    strip.upcoming.pace = meets_b ? Prefetch::pace_for(block_elements * size, ceil_div(strip.rows, kernels_.tile_rows) *
                                                                                  (block.end - block.start))
                                  : 0;
    Index group = 0, in_group = task.first_panel;
    if (problem_.groups > 1)
      std::tie(group, in_group) = std::pair(in_group / panels_in_group_, in_group % panels_in_group_);
    strip.a_offset += group * problem_.depth;

    for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
      const Index col = group * problem_.cols + in_group * panels_.width;
      strip.cols = panels_.cols_in(in_group);
      strip.b_stride = panels_.width;
      if (problem_.b_is_packed) {
        strip.b = packed(panel, block.start);
      } else if (lies_ready(strip.cols)) {
        strip.b = whole.b + block.start * whole.b_stride + col;
        strip.b_stride = whole.b_stride;
      } else {
        strip.b = std::exchange(b_block, b_block + block_elements);
      }
      if (!is_narrow) strip.c = whole.c + row * whole.c_stride + col;
      if (block.start > 0) strip.addend = strip.c;
      if (block.start == 0 && whole.bias) strip.bias = whole.bias + col;
      if (block.start == 0 && whole.addend) strip.addend = whole.addend + row * whole.addend_stride + col;

      const void* next = &strip;  // already near, so that asking for it costs nothing
      if (meets_b) {
        const bool ends_b = panel + 1 == problem_.groups * panels_in_group_ && last;
        next = panel + 1 < task.end_panel    ? packed(panel + 1, block.start)
               : !last                       ? packed(task.first_panel, block.end)
               : ends_b && fetching.upcoming ? fetching.upcoming
                                             : packed(ends_b ? 0 : panel + 1, 0);
      }
      strip.upcoming.address = reinterpret_cast<std::uintptr_t>(next);
      kernels_.multiply(strip);
      finish(strip, Corner{row, col, block.start == 0, last});
      if (++in_group < panels_in_group_) continue;
      in_group = 0;
      ++group;
      strip.a_offset += problem_.depth;
    }
  }

  const Cpu& cpu_;
  ProductKernels<T> kernels_;
  Problem problem_;
  Panels panels_;
  Index panels_in_group_, depth_block_ = 0, tap_block_ = 0, pass_rows_ = 0;
  bool b_in_place_ = false, b_stays_ = false;
  int threads_ = 1;
  TaskGrid grid_;
  ScratchLayout::Place<const T*> tables_;
  ScratchLayout::Place<T> b_blocks_;
};

}  // namespace tenon::detail
