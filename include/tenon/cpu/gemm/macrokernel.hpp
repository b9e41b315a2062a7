// The macrokernel under GEMM and convolution: the blocked, threaded loops around the microkernel, as in BLIS.
//
// A is never packed. Its rows are reached through an indirection buffer, with one pointer per row for a matrix, and one
// per row and window tap for an image, so that no im2col matrix is built (Dukhan, "The indirect convolution
// algorithm"). blocking.hpp decides which operand stays in the cache. A B that streams has each panel prefetched during
// the one before.
#pragma once

#include "tenon/cpu/gemm/blocking.hpp"
#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/cpu/gemm/task_grid.hpp"

namespace tenon::detail {

/// Applies what the microkernel cannot to its results, while they are still in cache.
template <class T>
using ActivationEpilogue = void (*)(Isa, const UnaryFunction&, T* c, Index stride, Index rows, Index cols);

/// If it `IsNarrow`, the sums go through an epilogue of the caller's. T is then often a word of several values.
template <class T, bool IsNarrow = false>
class Macrokernel {
 public:
  struct Problem {
    Index batches = 1, rows = 0, cols = 0, taps = 1, depth = 0;
    /// Each group has `cols` columns of its own, and the next `depth` elements of each row of A.
    Index groups = 1;
    UnaryFunction activation = {};
    ActivationEpilogue<T> epilogue = nullptr;  ///< needed unless the activation only clamps
    bool b_is_packed = true;                   ///< otherwise there is one tap and one group
    Index b_col_stride = 1;
  };

  /// Where a call lies in the whole, and whether it starts or ends the depth.
  struct Corner {
    Index row, col;
    bool first, last;
    bool ends_row;  ///< its panel is the last of its task
  };

  Macrokernel(const Cpu& cpu, const Problem& problem, ScratchLayout& scratch)
      : Macrokernel(cpu, gemm_kernels<T>(cpu.isa), problem, scratch) {}
  Macrokernel(const Cpu& cpu, const GemmKernels<T>& kernels, const Problem& problem, ScratchLayout& scratch)
      : cpu_(cpu),
        kernels_(kernels),
        problem_(problem),
        panels_(kernels_.panels(problem.cols, problem.taps * problem.depth)),
        panels_in_group_(panels_.count()) {
    const Index b_elements = problem.groups * panels_.matrix_elements();
    const Arithmetic arithmetic = IsNarrow ? Arithmetic::words : Arithmetic::floating;
    blocking_ = choose_blocking({problem.rows, problem.taps, problem.depth, problem.groups, kernels_.mr, panels_.width,
                                 size, b_elements * size, arithmetic, problem.b_is_packed, problem.b_col_stride == 1},
                                {cpu.l1_bytes, cpu.l2_bytes});
    const Index passes = std::max(problem.rows, kernels_.mr);  // a single row waits for memory
    threads_ = cpu.threads_for(problem.batches * passes * b_elements / kernels_.lanes);
    grid_ = {{problem.batches, problem.rows, problem.groups * panels_in_group_, problem.groups * problem.cols},
             blocking_.tasks,
             threads_};
    tables_ = scratch.add<const T*>(problem.taps * max_rows(), threads_);
    if (!problem.b_is_packed)
      b_blocks_ = scratch.add<T>((blocking_.reads_b_in_place ? 1 : grid_.max_panels()) * blocking_.kc * panels_.width,
                                 threads_);
  }

  const GemmKernels<T>& kernels() const { return kernels_; }
  const Panels& panels() const { return panels_; }
  int threads() const { return threads_; }
  /// That one table points to.
  Index max_rows() const {
    return IsNarrow ? std::min(blocking_.mc + kernels_.mr, grid_.max_rows()) : grid_.max_rows();
  }
  bool reads_b_in_place() const { return blocking_.reads_b_in_place; }

  /// `whole(batch)` gives the arguments for all rows and columns, of which b, c, the bias, the addend, their
  /// strides, alpha, beta and a_offset count. `locate(row, rows, table)` fills in MicrokernelArgs::a, with `rows` for
  /// each tap.
  template <class Whole, class Locate>
  void run(const Arguments& arguments, const Whole& whole, const Locate& locate) const {
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      const T** table = tables_.in(arguments.scratch, worker);
      locate(task.row, task.rows, table);
      Index waiting = 0;  // columns for the epilogue, whose rows are too short in a single panel
      const auto call = [&](const MicrokernelArgs<T>& args, const Corner& corner) {
        kernels_.multiply(args);
        if (!corner.last || problem_.activation.only_clamps()) return;
        waiting += args.cols;
        if (waiting < epilogue_columns && !corner.ends_row) return;
        problem_.epilogue(cpu_.isa, problem_.activation, args.c + args.cols - waiting, args.c_stride, args.rows,
                          waiting);
        waiting = 0;
      };
      multiply_task(whole(task.batch), task, table, b_blocks_.in(arguments.scratch, worker),
                    {arguments.upcoming, task.row}, call);
    });
  }

  /// For a narrow type. `start(pass, table, worker)` fills in the table, and gives the whole, whose c is
  /// room for the pass's rows of one panel. `call(args, corner, worker)` calls the microkernel, and takes the sums from
  /// there.
  template <class Start, class Call>
  void run_narrow(const Arguments& arguments, const Start& start, const Call& call) const {
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      const T** table = tables_.in(arguments.scratch, worker);
      const bool is_one_block = blocking_.kc == problem_.depth && blocking_.taps_per_block == problem_.taps;
      const Index panels_at_once = is_one_block ? task.end_panel - task.first_panel : 1;
      for (TaskGrid::Task pass = task; pass.row < task.row + task.rows; pass.row += pass.rows) {
        pass.rows = rows_in_pass(task.row + task.rows - pass.row);
        const MicrokernelArgs<T> whole = start(pass, table, worker);
        for (pass.first_panel = task.first_panel; pass.first_panel < task.end_panel;
             pass.first_panel = pass.end_panel) {
          pass.end_panel = pass.first_panel + panels_at_once;
          multiply_task(whole, pass, table, nullptr, {arguments.upcoming, task.row},
                        [&](MicrokernelArgs<T>& args, const Corner& corner) { call(args, corner, worker); });
        }
      }
    });
  }

 private:
  static constexpr Index size = sizeof(T);
  static constexpr Index epilogue_columns = 128;

  /// A stretch of the depth, of all taps together.
  struct DepthBlock {
    Index start, end;
  };

  struct PrefetchHints {
    const void* upcoming;
    Index first_row;  ///< whose pass is the first to need a B that stays
  };

  Index rows_in_pass(Index left) const { return left < blocking_.mc + kernels_.mr ? left : blocking_.mc; }

  template <class Call>
  void multiply_task(const MicrokernelArgs<T>& whole, const TaskGrid::Task& task, const T* const* table, T* b_block,
                     PrefetchHints hints, const Call& call) const {
    MicrokernelArgs<T> args = whole;
    args.tap_stride = task.rows;
    for (Index tap = 0; tap < problem_.taps; tap += blocking_.taps_per_block) {
      for (Index k = 0; k < problem_.depth; k += blocking_.kc) {
        args.taps = std::min(blocking_.taps_per_block, problem_.taps - tap);
        args.depth = std::min(blocking_.kc, problem_.depth - k);
        const DepthBlock block{tap * problem_.depth + k, tap * problem_.depth + k + args.taps * args.depth};
        if constexpr (!IsNarrow) {
          if (block.end == panels_.depth) args.clamp_as(problem_.activation);
          if (!problem_.b_is_packed) pack_block(whole, task, block, b_block);
        }
        if (block.start > 0) {  // add to what the earlier blocks left
          args.bias = nullptr;
          args.addend_stride = args.c_stride;
          args.beta = 1;
        }
        for (Index row = 0; row < task.rows; row += args.rows) {
          args.rows = rows_in_pass(task.rows - row);
          args.a = table + tap * task.rows + row;
          args.a_offset = whole.a_offset + k;
          cross_panels(args, whole, task, task.row + row, block, b_block, hints, call);
        }
      }
    }
  }

  bool needs_no_packing(Index cols) const { return blocking_.reads_b_in_place && (cols & (kernels_.lanes - 1)) == 0; }

  void pack_block(const MicrokernelArgs<T>& whole, const TaskGrid::Task& task, DepthBlock block, T* b_block) const {
    // A few rows go to all the panels at once, so that b is read in nearly its own order.
    constexpr Index rows_at_once = 8;
    const Index depth = block.end - block.start;
    const Index few = problem_.b_col_stride == 1 && !blocking_.reads_b_in_place ? rows_at_once : depth;
    for (Index k = 0; k < depth; k += few) {
      T* target = b_block + k * panels_.width;
      for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
        const Index cols = panels_.cols_in(panel), rows = std::min(few, depth - k);
        if (needs_no_packing(cols)) continue;
        if (cols < panels_.width) std::fill_n(target, rows * panels_.width, T{0});
        const T* source = whole.b + (block.start + k) * whole.b_stride + panel * panels_.width * problem_.b_col_stride;
        copy_block<T>(cpu_.isa, {source, whole.b_stride, problem_.b_col_stride, target, panels_.width, 1, rows, cols});
        target += depth * panels_.width;
      }
    }
  }

  /// Multiplies the call's rows, from `row` on, by one block of each of the task's panels.
  template <class Call>
  void cross_panels(MicrokernelArgs<T>& args, const MicrokernelArgs<T>& whole, const TaskGrid::Task& task, Index row,
                    DepthBlock block, const T* b_block, PrefetchHints hints, const Call& call) const {
    const Index block_elements = (block.end - block.start) * panels_.width;
    const auto packed = [&](Index panel, Index depth) {
      return whole.b + panel * panels_.panel_elements() + depth * panels_.width;
    };
    const bool last = block.end == panels_.depth,
               prefetches_b = problem_.b_is_packed && (!blocking_.b_stays || row == hints.first_row);
    args.upcoming.pace = prefetches_b ? Prefetch::pace_for(block_elements * size,
                                                           ceil_div(args.rows, kernels_.mr) * (block.end - block.start))
                                      : 0;
    Index group = 0, in_group = task.first_panel;
    if (problem_.groups > 1) {
      group = in_group / panels_in_group_;
      in_group = in_group % panels_in_group_;
    }
    args.a_offset += group * problem_.depth;

    for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
      const Index col = group * problem_.cols + in_group * panels_.width;
      args.cols = panels_.cols_in(in_group);
      args.b_stride = panels_.width;
      if (problem_.b_is_packed) {
        args.b = packed(panel, block.start);
      } else if (needs_no_packing(args.cols)) {
        args.b = whole.b + block.start * whole.b_stride + col;
        args.b_stride = whole.b_stride;
      } else {
        args.b = std::exchange(b_block, b_block + block_elements);
      }
      if (!IsNarrow) args.c = whole.c + row * whole.c_stride + col;
      if (block.start > 0) args.addend = args.c;
      if (block.start == 0 && whole.bias) args.bias = whole.bias + col;
      if (block.start == 0 && whole.addend) args.addend = whole.addend + row * whole.addend_stride + col;

      const void* next = &args;  // already near, so that asking for it costs nothing
      if (prefetches_b) {
        const PanelWalk walk{task.first_panel, task.end_panel, problem_.groups * panels_in_group_, panels_.depth};
        const std::optional<PanelBlock> ahead = block_to_prefetch(walk, panel, block.start, block.end);
        next = ahead ? packed(ahead->panel, ahead->depth) : hints.upcoming ? hints.upcoming : whole.b;
      }
      args.upcoming.address = reinterpret_cast<std::uintptr_t>(next);
      call(args, Corner{row, col, block.start == 0, last, panel + 1 == task.end_panel});
      if (++in_group < panels_in_group_) continue;
      in_group = 0;
      ++group;
      args.a_offset += problem_.depth;
    }
  }

  const Cpu& cpu_;
  GemmKernels<T> kernels_;
  Problem problem_;
  Panels panels_;
  Index panels_in_group_;
  Blocking blocking_;
  int threads_ = 1;
  TaskGrid grid_;
  ScratchLayout::Place<const T*> tables_;
  ScratchLayout::Place<T> b_blocks_;
};

}  // namespace tenon::detail
