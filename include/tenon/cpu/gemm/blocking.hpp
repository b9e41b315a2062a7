// Cache blocking for the GEMM macrokernel, after Goto and van de Geijn: how much of the depth (KC) and how many rows
// (MC) are multiplied at a time, and whether B is packed.
//
// These are pure functions of the problem and the caches. The threads do not enter, so they change no bit of a result.
#pragma once

#include <algorithm>
#include <optional>

#include "tenon/cpu/gemm/task_grid.hpp"

namespace tenon::detail {

enum class Arithmetic {
  floating,  ///< half, float or double, read and written where it lies
  words,     ///< of narrow values, whose sums wait in the level-1 cache for their epilogue
};

struct GemmProblem {
  Index rows, taps, depth, groups;
  Index mr, panel_width;  ///< the microkernel's rows, and the columns of a panel of B
  Index element_bytes, b_bytes;
  Arithmetic arithmetic = Arithmetic::floating;
  bool b_is_packed = true, b_has_contiguous_rows = true;
};

struct Blocking {
  bool reads_b_in_place = false;
  /// B, or the block of it that was just packed, stays in the level-2 cache while A streams past. Otherwise a block of
  /// A stays while B streams past.
  bool b_stays = false;
  Index kc = 0, taps_per_block = 0;
  Index mc = 0;  ///< the rows that cross all of a task's panels before the next rows do
  TaskGrid::Limits tasks{};
};

/// The most products that are added up in half precision, whose 11 bits would lose a longer sum's terms.
constexpr Index max_half_depth = 256;

/// Packing pays only if many rows then use it, and B is too large for the level-1 cache.
TENON_LAZY bool reads_b_in_place(const GemmProblem& problem, const Caches& caches) {
  if (problem.b_is_packed || !problem.b_has_contiguous_rows) return false;
  return problem.b_bytes <= caches.l1_bytes || problem.rows <= 2 * problem.mr;
}

/// A quarter of the level-2 cache, which leaves room for A and C to pass through.
TENON_LAZY bool b_fits_cache(const GemmProblem& problem, const Caches& caches) {
  return problem.b_bytes <= caches.l2_bytes / 4;
}

TENON_LAZY Index max_kc(const GemmProblem& problem, const Caches& caches) {
  constexpr Index prefetch_streams = 16;  // unpacked rows of B lie far apart, and the hardware follows only so many
  constexpr Index row_bytes = 2048;       // MR such rows of A fill about half of the level-1 cache
  if (reads_b_in_place(problem, caches) && !b_fits_cache(problem, caches)) return prefetch_streams;
  return problem.element_bytes == 2 ? max_half_depth : row_bytes / problem.element_bytes;
}

/// With a narrow type, each pass has its rows, perhaps as an im2col copy, and their sums for one panel. Where B stays,
/// both should fit the level-1 cache.
TENON_LAZY Index narrow_mc(const GemmProblem& problem, const Caches& caches, const Blocking& wide) {
  const Index row_bytes = problem.groups * problem.taps * problem.depth * problem.element_bytes;
  const Index rows_in_l2 = std::max(caches.l2_bytes / 2 / row_bytes, 2 * problem.mr);
  if (!wide.b_stays) return std::min(rows_in_l2, wide.mc);
  const Index rows_in_l1 = caches.l1_bytes * 3 / 4 / (row_bytes + problem.panel_width * problem.element_bytes);
  return std::min(rows_in_l2, std::max(rows_in_l1 / problem.mr, Index{4}) * problem.mr);
}

TENON_LAZY Blocking choose_blocking(const GemmProblem& problem, const Caches& caches) {
  constexpr Index rows_per_task = 256;           // bounds the indirection buffer, which a task fills for all its rows
  constexpr Index rows_per_packing_task = 2048;  // each task packs its panels of B again, so those take many rows
  constexpr Index rows_to_hide_packing = 512;   // with fewer, even a second task for each thread repeats too much of it
  constexpr Index rows_per_narrow_task = 4096;  // its indirection buffer holds only one pass

  Blocking blocking;
  blocking.reads_b_in_place = reads_b_in_place(problem, caches);
  blocking.b_stays = !problem.b_is_packed || b_fits_cache(problem, caches);

  // Equal blocks, each a multiple of the microkernel's unrolling.
  const Index kc_limit = max_kc(problem, caches), unrolling = problem.element_bytes == 2 ? 8 : 4;
  blocking.kc = std::min(problem.depth, round_up(even_part(problem.depth, kc_limit), unrolling));
  blocking.taps_per_block = even_part(problem.taps, kc_limit / blocking.kc);

  const Index room = caches.l2_bytes / 2;  // for the operand that stays
  const Index block_row_bytes = blocking.kc * problem.element_bytes,
              block_panel_bytes = block_row_bytes * problem.panel_width;
  blocking.tasks = {problem.mr, blocking.b_stays ? rows_per_task : std::min(room / block_row_bytes, rows_per_task)};
  if (!problem.b_is_packed && !blocking.reads_b_in_place) {
    blocking.tasks.max_rows = rows_per_packing_task;
    blocking.tasks.max_panels = std::max<Index>(room / block_panel_bytes, 1);
    blocking.tasks.tasks_per_thread = problem.rows < rows_to_hide_packing ? 1 : 2;
    blocking.tasks.packs_panels = true;
  }

  // Where B stays, a few rows cross all its panels, and so write C in nearly its own order. They stay in the level-1
  // cache meanwhile, unless a panel can.
  const bool panel_fits_l1 = block_panel_bytes <= caches.l1_bytes / 2;
  blocking.mc = blocking.b_stays ? problem.mr * (panel_fits_l1 ? 8 : 4) : blocking.tasks.max_rows;

  if (problem.arithmetic != Arithmetic::floating) {
    blocking.mc = narrow_mc(problem, caches, blocking);
    blocking.tasks.max_rows = blocking.b_stays ? rows_per_narrow_task : blocking.mc;
    if (!blocking.b_stays) blocking.tasks.tasks_per_thread = 2;  // tasks with other panels repeat the im2col
  }
  return blocking;
}

/// A block of one of B's panels.
struct PanelBlock {
  Index panel, depth;
};

/// Where a task stands among the panels of a packed B.
struct PanelWalk {
  Index first_panel, end_panel;  ///< of the task
  Index panel_count, depth;      ///< of all of B
};

/// The block to prefetch during the one of `panel` from `start` to `end`: the task's next, or else the first of the
/// task that follows. Absent after the very last, when the next layer's weights are due.
TENON_LAZY std::optional<PanelBlock> block_to_prefetch(const PanelWalk& walk, Index panel, Index start, Index end) {
  if (panel + 1 < walk.end_panel) return PanelBlock{panel + 1, start};
  if (end < walk.depth) return PanelBlock{walk.first_panel, end};
  if (panel + 1 < walk.panel_count) return PanelBlock{panel + 1, 0};
  return std::nullopt;
}

}  // namespace tenon::detail
