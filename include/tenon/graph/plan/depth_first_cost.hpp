// Decides which steps run depth-first, and how tall their tiles are, by dynamic programming on the cycles saved.
#pragma once

#include "tenon/graph/plan/depth_first.hpp"

namespace tenon::detail {

struct DepthFirstPlan {
  FusionGroup group;
  Index tile_rows = 0;  ///< of the last image
};

TENON_LAZY class DepthFirstPlanner {
 public:
  struct Machine {
    Index cache_bytes;  ///< of each thread
    Index lanes;
    int threads;
  };

  /// `packed_bytes` gives the size of each step's packed weights.
  DepthFirstPlanner(const Program& program, const Machine& machine, std::vector<Index> packed_bytes)
      : program_(program), machine_(machine), packed_bytes_(std::move(packed_bytes)), index_(program) {}

  /// The best choice for the first so many steps builds on those for fewer.
  std::vector<DepthFirstPlan> choose() const {
    struct Choice {
      Index saved = 0;
      std::optional<DepthFirstPlan> last;
    };
    std::vector<Choice> best(program_.steps.size() + 1);
    for (std::size_t end = 1; end < best.size(); ++end) {
      best[end].saved = best[end - 1].saved;
      for (std::size_t first = end - 1; first-- > 0 && end - first <= longest && is_large(program_.steps[first]);) {
        const std::optional<FusionGroup> group = FusionGroup::of(program_, first, end, index_);
        if (!group) continue;
        const FusionGroup::Image& last = group->images().back();
        for (Index rows = last.row_unit; rows < last.height;
             rows += std::max(rows / 2 / last.row_unit, Index{1}) * last.row_unit) {
          const Index saved = best[first].saved + cycles_saved(*group, rows);
          if (saved > best[end].saved) best[end] = {saved, DepthFirstPlan{*group, rows}};
        }
      }
    }
    std::vector<DepthFirstPlan> plans;
    for (std::size_t end = best.size() - 1; end > 0; end = best[end].last ? best[end].last->group.first() : end - 1)
      if (best[end].last) plans.push_back(*best[end].last);
    std::reverse(plans.begin(), plans.end());
    return plans;
  }

 private:
  static constexpr std::size_t longest = 12;  ///< steps in a group. The rows that tiles overlap by grow with each.
  static constexpr Index cycles_to_start_a_kernel = 1000;
  static constexpr Index macs_for_each_element = 8;    ///< what loading, the epilogue and storing are worth
  static constexpr Index weight_bytes_per_cycle = 16;  ///< from the level-2 cache
  static constexpr Index spilled_bytes_per_cycle = 3;  ///< written to memory and read back

  /// What the step's images take of a thread's cache.
  Index bytes_for_each_thread(const Step& step) const {
    Index bytes = step.output().desc.dense_bytes();
    for (const Operand& input : step.inputs)
      if (input && !program_.constant_of(input)) bytes += input.desc.dense_bytes();
    return bytes / machine_.threads;
  }
  bool is_large(const Step& step) const { return bytes_for_each_thread(step) > machine_.cache_bytes / 8; }

  /// Negative if the group does not pay.
  Index cycles_saved(const FusionGroup& group, Index tile_rows) const {
    const std::vector<FusionGroup::Image>& images = group.images();
    const Index height = images.back().height, tiles = group.batch() * ceil_div(height, tile_rows);
    const Index middle = (height - 1) / tile_rows / 2 * tile_rows;
    const auto alone = group.needs({middle, std::min(middle + tile_rows, height)}, nullptr);

    Index saved = 0, working_bytes = 0, work = 0, work_of_a_start = 0;
    for (std::size_t position = group.first(); position < group.end(); ++position) {
      const Step& step = program_.steps[position];
      const std::size_t image = *group.image_of(step.output());
      const Index image_height = images[image].height, rows = ceil_div(tile_rows * image_height, height);
      const Index row_elements = step.output().desc.elements() / group.batch() / image_height;
      const Index depth =
          convolves(step.op) ? window_of(step.op)->taps() * step.inputs[ConvOp::weights].shape()[input_axis] : 0;
      const Index row_cycles = row_elements * (depth + macs_for_each_element) / (2 * machine_.lanes);
      work += group.batch() * image_height * row_cycles;
      work_of_a_start += std::max<Index>(alone[image].written.count() - rows, 0) * row_cycles;
      // Each piece takes a while to start, and reads all its weights. A Winograd kernel has transformed tiles too.
      saved -= tiles * (cycles_to_start_a_kernel + packed_bytes_[position] / weight_bytes_per_cycle);
      working_bytes += packed_bytes_[position] * (images[image].row_unit > 1 ? 3 : 2) / 2;
      // The images that enter and leave pass through the cache too.
      for (std::size_t i = 0; i < fixed_inputs; ++i)
        if (has_rows(step, i) && !group.image_of(step.inputs[i]) && !program_.constant_of(step.inputs[i]))
          working_bytes += step.inputs[i].desc.dense_bytes() / tiles;
    }
    working_bytes += program_.steps[group.end() - 1].output().desc.dense_bytes() / tiles;
    for (std::size_t image = 0; image + 1 < images.size(); ++image) {
      const Index kept_rows = alone[image].read.count(), bytes = program_.storages[images[image].storage].bytes;
      const Index new_rows = ceil_div(tile_rows * images[image].height, height);
      working_bytes += std::min(kept_rows, new_rows + 4) * images[image].row_bytes;
      // Writing and reading back cost a cycle for every few bytes, once the tensor has outgrown the cache.
      const Index share = std::min(bytes / machine_.threads, machine_.cache_bytes);
      saved += bytes / spilled_bytes_per_cycle * (share / 1024) / (machine_.cache_bytes / 1024);
    }
    if (working_bytes > machine_.cache_bytes * 3 / 4) return -1;
    // A thread that starts in the middle works out the rows above it again, and at the end the others wait for one
    // tile.
    const Index extra_threads = machine_.threads - 1;
    return saved - extra_threads * (2 * work_of_a_start + work / tiles / 2);
  }

  const Program& program_;
  Machine machine_;
  std::vector<Index> packed_bytes_;
  UseDef index_;
};

}  // namespace tenon::detail
