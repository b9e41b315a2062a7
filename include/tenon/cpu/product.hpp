// The blocked, threaded matrix product under GEMM and convolution.
//
// A is never packed. Its rows are reached through a table of pointers, with one pointer per row for a
// matrix, and one per row and window tap for an image, so that no im2col matrix is built. A block of A
// stays in the level-2 cache while the panels of B pass by, each prefetched during the one before.
#pragma once

#include "tenon/cpu/packing.hpp"
#include "tenon/ops/activation.hpp"

namespace tenon::detail {

/// The contract of the tile kernel, for some rows and one panel:
///
///   c = clamp(alpha * (bias + sum over taps and depth of a * b) + beta * addend)
///
/// - `rows` is at least 1, and `cols` between 1 and the tile's width. The kernel handles both edges.
/// - Of a, bias, addend and c it touches only the elements named. Rows of b are read in whole vectors.
/// - c is not read, unless the addend points to it.
/// - Each sum runs in order of tap and depth, so how rows and columns are cut changes no bit.
template <class T>
struct Strip {
  Index rows = 0, cols = 0, taps = 1, depth = 0;
  const T* const* a = nullptr;  ///< a[tap * rows + row] + a_offset starts `depth` elements
  Index a_offset = 0;
  const T* b = nullptr;  ///< taps * depth rows
  Index b_stride = 0;
  T* c = nullptr;
  Index c_stride = 0;
  const T* bias = nullptr;    ///< optional: one for each column
  const T* addend = nullptr;  ///< optional
  Index addend_stride = 0;
  T alpha = 1, beta = 1;
  bool clamps = false;
  T low = 0, high = 0;
  const T* next_b = nullptr;  ///< where the next strip's b starts, as a hint

  void clamp_as(const UnaryFunction& activation) {
    clamps = activation.kind == Unary::clamp;
    low = activation.lowest<T>();
    high = activation.highest<T>();
  }
};

/// Spreads the fetching of the next panel evenly over a strip. Late layers use each weight only a few
/// times, so the first tile would otherwise wait for memory while the rest leave it idle.
struct Prefetch {
  template <class T>
  Prefetch(const Strip<T>& strip, Index tiles)
      : address(reinterpret_cast<std::uintptr_t>(strip.next_b ? strip.next_b : strip.b)),
        step(strip.next_b ? to_size(ceil_div(strip.b_stride * to_index(sizeof(T)), std::max<Index>(tiles, 4))) : 0) {}

  std::uintptr_t address;
  std::uintptr_t step;  ///< bytes for each step of depth
};

/// Rows whose dot products share the loads of the vector.
constexpr int dot_block = 8;

template <class T>
struct ProductKernels {
  Index tile_rows, tile_vectors, lanes;
  void (*multiply)(const Strip<T>&);
  /// results[i] = dot(x, rows + i * stride) for i below `count`
  void (*dots)(const T* x, const T* rows, Index stride, Index count, Index depth, T* results);

  /// Panels of equal width: 96 columns run faster as 48 + 48 than as 64 + 32.
  Panels panels(Index cols, Index depth) const {
    return {cols, depth, even_part(ceil_div(cols, lanes), tile_vectors) * lanes};
  }
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/product.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

template <class T>
ProductKernels<T> product_kernels(Isa isa) {
  return TENON_FOR_ISA(isa, product_kernels<T>());
}

/// Shares a product of rows by panels among threads.
class TaskGrid {
 public:
  struct Task {
    Index batch, row, rows, first_panel, end_panel;
  };

  TaskGrid() = default;
  /// Blocks have at most `most_rows` rows, and a multiple of `row_unit` where they can. If
  /// `panels_share_work`, each task that gets some of a block's panels repeats that work, so there are few.
  TaskGrid(Index batches, Index rows, const Panels& panels, Index most_rows, Index row_unit, int threads,
           bool panels_share_work = false)
      : batches_(batches), rows_(rows), panels_(panels.count()), by_panels_(threads > 1 && rows < panels.cols) {
    // Threads should divide the larger operand between them, and each read all of the smaller.
    const Index wanted =
        threads == 1 ? 1 : ceil_div(threads * (panels_share_work ? 1 : Cpu::pieces_per_thread), batches);
    const Index units = ceil_div(rows, row_unit);
    down_ = ceil_div(units, std::max<Index>(most_rows / row_unit, 1));
    if (by_panels_) across_ = std::min(panels_, round_up(ceil_div(wanted, down_), threads));
    if (down_ * across_ < wanted) down_ = std::max(down_, std::min(ceil_div(wanted, across_), units / 4));
    if (down_ * across_ < wanted) across_ = std::min(panels_, ceil_div(wanted, down_));
    if (batches * across_ % threads != 0) down_ = std::min(round_up(down_, threads), units);
    row_unit_ = row_unit;
  }

  Index size() const { return batches_ * down_ * across_; }
  Index most_rows() const { return ceil_div(ceil_div(rows_, row_unit_), down_) * row_unit_; }

  Task operator[](Index task) const {
    const Index in_batch = task % (down_ * across_), units = ceil_div(rows_, row_unit_);
    const Index y = by_panels_ ? in_batch % down_ : in_batch / across_,
                x = by_panels_ ? in_batch / down_ : in_batch % across_;
    const Index row = units * y / down_ * row_unit_, end = std::min(units * (y + 1) / down_ * row_unit_, rows_);
    return {task / (down_ * across_), row, end - row, panels_ * x / across_, panels_ * (x + 1) / across_};
  }

 private:
  Index batches_ = 0, rows_ = 0, panels_ = 0, row_unit_ = 1, down_ = 1, across_ = 1;
  bool by_panels_ = false;
};

/// Applies what a Strip cannot to its results, while they are still in cache.
template <class T>
using FinishStrip = void (*)(Isa, const UnaryFunction&, T* c, Index stride, Index rows, Index cols);

template <class T>
class BlockedProduct {
 public:
  struct Problem {
    Index batches = 1, rows = 0, cols = 0, taps = 1, depth = 0;
    UnaryFunction activation;
    FinishStrip<T> finish = nullptr;  ///< needed unless the activation only clamps
    bool b_in_place = false;          ///< row-major, with whole vectors of columns, rather than packed
  };

  BlockedProduct(const Cpu& cpu, const Problem& problem, ScratchLayout& scratch)
      : cpu_(cpu),
        kernels_(product_kernels<T>(cpu.isa)),
        problem_(problem),
        panels_(kernels_.panels(problem.cols, problem.taps * problem.depth)) {
    constexpr Index size = sizeof(T);
    // Unpacked rows of B lie far apart, and the hardware prefetches only so many streams.
    const bool streams_b = problem.b_in_place && panels_.matrix_elements() * size > cpu.l2_bytes / 4;
    const Index most_depth = streams_b ? 16 : 2048 / size;
    depth_block_ = std::min(problem.depth, round_up(even_part(problem.depth, most_depth), 4));
    tap_block_ = even_part(problem.taps, most_depth / depth_block_);

    // Where all of B stays in cache, short blocks lose nothing, and write c in nearly its own order.
    const bool b_stays = panels_.matrix_elements() * size <= cpu.l2_bytes / 4;
    const Index most_rows =
        b_stays ? 8 * kernels_.tile_rows : std::min<Index>(cpu.l2_bytes / 2 / (depth_block_ * size), 256);
    const Index passes = std::max(problem.rows, kernels_.tile_rows);  // a single row waits for memory
    threads_ = cpu.threads_for(problem.batches * passes * panels_.matrix_elements() / kernels_.lanes);
    grid_ = TaskGrid(problem.batches, problem.rows, panels_, most_rows, kernels_.tile_rows, threads_);
    tables_ = scratch.add<const T*>(problem.taps * grid_.most_rows(), threads_);
  }

  const Panels& panels() const { return panels_; }

  /// `whole(batch)` gives a Strip for all rows and columns, of which b, c, the bias, the addend, their
  /// strides, alpha, beta and a_offset count. `locate(batch, row, rows, table)` fills in Strip::a.
  template <class Whole, class Locate>
  void run(std::byte* scratch, const Whole& whole, const Locate& locate) const {
    cpu_.pool.run(grid_.size(), threads_, [&](Index index, int worker) {
      const TaskGrid::Task task = grid_[index];
      const T** table = tables_.in(scratch, worker);
      locate(task.batch, task.row, task.rows, table);
      multiply_block(whole(task.batch), task, table);
    });
  }

 private:
  void multiply_block(const Strip<T>& whole, const TaskGrid::Task& task, const T* const* table) const {
    const Index panel_stride = problem_.b_in_place ? panels_.width : panels_.panel_elements();
    Strip<T> strip = whole;
    strip.rows = task.rows;
    if (!problem_.b_in_place) strip.b_stride = panels_.width;
    for (Index done = 0; done < panels_.depth; done += strip.taps * strip.depth) {
      const Index tap = done / problem_.depth, k = done % problem_.depth;
      strip.taps = std::min(tap_block_, problem_.taps - tap);
      strip.depth = std::min(depth_block_, problem_.depth - k);
      strip.a = table + tap * task.rows;
      strip.a_offset = whole.a_offset + k;
      const Index next = done + strip.taps * strip.depth;
      const bool last = next == panels_.depth;
      if (last) strip.clamp_as(problem_.activation);

      for (Index panel = task.first_panel; panel < task.end_panel; ++panel) {
        const Index col = panel * panels_.width;
        strip.cols = panels_.cols_in(panel);
        strip.b = whole.b + panel * panel_stride + done * strip.b_stride;
        strip.c = whole.c + task.row * whole.c_stride + col;
        if (done == 0) {
          if (whole.bias) strip.bias = whole.bias + col;
          if (whole.addend) strip.addend = whole.addend + task.row * whole.addend_stride + col;
        } else {  // add to what the earlier blocks of depth left
          strip.bias = nullptr;
          strip.addend = strip.c;
          strip.addend_stride = strip.c_stride;
          strip.beta = 1;
        }
        if (!problem_.b_in_place)
          strip.next_b = panel + 1 < task.end_panel
                             ? strip.b + panel_stride
                             : whole.b + task.first_panel * panel_stride + (last ? 0 : next * strip.b_stride);
        kernels_.multiply(strip);
        if (last && !problem_.activation.only_clamps())
          problem_.finish(cpu_.isa, problem_.activation, strip.c, strip.c_stride, strip.rows, strip.cols);
      }
    }
  }

  const Cpu& cpu_;
  ProductKernels<T> kernels_;
  Problem problem_;
  Panels panels_;
  Index depth_block_ = 0, tap_block_ = 0;
  int threads_ = 1;
  TaskGrid grid_;
  ScratchLayout::Place<const T*> tables_;
};

}  // namespace tenon::detail
