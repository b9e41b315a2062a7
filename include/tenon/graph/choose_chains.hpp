// Decides which steps run in bands, and how tall those are, by an estimate of the cycles saved.
#pragma once

#include "tenon/graph/bands.hpp"

namespace tenon::detail {

struct BandPlan {
  Chain chain;
  Index band_rows = 0;  ///< of the last link
};

class ChainChooser {
 public:
  struct Machine {
    Index cache_bytes;  ///< of each thread
    Index lanes;
    int threads;
  };

  /// `packed_bytes` gives the size of each step's packed weights.
  ChainChooser(const Program& program, const Machine& machine, std::vector<Index> packed_bytes)
      : program_(program), machine_(machine), packed_bytes_(std::move(packed_bytes)), uses_(program.storages.size()) {
    for (const Step& step : program.steps) {
      ++uses_[step.output.storage];
      for (const Operand& input : step.inputs)
        if (input) ++uses_[input.storage];
    }
  }

  /// The best choice for the first so many steps builds on those for fewer.
  std::vector<BandPlan> choose() const {
    struct Choice {
      Index saved = 0;
      std::optional<BandPlan> last;
    };
    std::vector<Choice> best(program_.steps.size() + 1);
    for (std::size_t end = 1; end < best.size(); ++end) {
      best[end].saved = best[end - 1].saved;
      for (std::size_t first = end - 1; first-- > 0 && end - first <= longest && is_large(program_.steps[first]);) {
        const std::optional<Chain> chain = Chain::of(program_, first, end, uses_);
        if (!chain) continue;
        const Chain::Link& last = chain->links().back();
        for (Index rows = last.row_unit; rows < last.height;
             rows += std::max(rows / 2 / last.row_unit, Index{1}) * last.row_unit) {
          const Index saved = best[first].saved + cycles_saved(*chain, rows);
          if (saved > best[end].saved) best[end] = {saved, BandPlan{*chain, rows}};
        }
      }
    }
    std::vector<BandPlan> plans;
    for (std::size_t end = best.size() - 1; end > 0; end = best[end].last ? best[end].last->chain.first() : end - 1)
      if (best[end].last) plans.push_back(*best[end].last);
    std::reverse(plans.begin(), plans.end());
    return plans;
  }

 private:
  static constexpr std::size_t longest = 12;

  /// What the step's images take of a thread's cache.
  Index bytes_for_each_thread(const Step& step) const {
    Index bytes = step.output.desc.dense_bytes();
    for (const Operand& input : step.inputs)
      if (input && !program_.constant_of(input)) bytes += input.desc.dense_bytes();
    return bytes / machine_.threads;
  }
  bool is_large(const Step& step) const { return bytes_for_each_thread(step) > machine_.cache_bytes / 8; }

  /// Negative if the chain does not pay.
  Index cycles_saved(const Chain& chain, Index band_rows) const {
    const std::vector<Chain::Link>& links = chain.links();
    const Index height = links.back().height, bands = chain.batch() * ceil_div(height, band_rows);
    const Index middle = (height - 1) / band_rows / 2 * band_rows;
    const auto alone = chain.demands({middle, std::min(middle + band_rows, height)}, nullptr);

    Index saved = 0, working_bytes = 0, work = 0, work_of_a_start = 0;
    for (std::size_t position = chain.first(); position < chain.end(); ++position) {
      const Step& step = program_.steps[position];
      const std::size_t link = *chain.link_of(step.output);
      const Index link_height = links[link].height, rows = ceil_div(band_rows * link_height, height);
      const Index row_elements = step.output.desc.elements() / chain.batch() / link_height;
      const Index depth =
          convolves(step.op) ? window_of(step.op)->taps() * step.inputs[ConvOp::weights].shape()[input_axis] : 0;
      const Index row_cycles = row_elements * (depth + 8) / (2 * machine_.lanes);
      work += chain.batch() * link_height * row_cycles;
      work_of_a_start += std::max<Index>(alone[link].written.count() - rows, 0) * row_cycles;
      // Each piece takes a while to start, and reads all its weights. A Winograd kernel has transformed tiles too.
      saved -= bands * (1000 + packed_bytes_[position] / 16);
      working_bytes += packed_bytes_[position] * (links[link].row_unit > 1 ? 3 : 2) / 2;
      // The images that enter and leave pass through the cache too.
      for (std::size_t i = 0; i < max_inputs; ++i)
        if (has_rows(step, i) && !chain.link_of(step.inputs[i]) && !program_.constant_of(step.inputs[i]))
          working_bytes += step.inputs[i].desc.dense_bytes() / bands;
    }
    working_bytes += program_.steps[chain.end() - 1].output.desc.dense_bytes() / bands;
    for (std::size_t link = 0; link + 1 < links.size(); ++link) {
      const Index kept_rows = alone[link].read.count(), bytes = program_.storages[links[link].storage].bytes;
      const Index new_rows = ceil_div(band_rows * links[link].height, height);
      working_bytes += std::min(kept_rows, new_rows + 4) * links[link].row_bytes;
      // Writing and reading back cost a cycle for every few bytes, once the tensor has outgrown the cache.
      const Index share = std::min(bytes / machine_.threads, machine_.cache_bytes);
      saved += bytes / 3 * (share / 1024) / (machine_.cache_bytes / 1024);
    }
    if (working_bytes > machine_.cache_bytes * 3 / 4) return -1;
    // A thread that starts in the middle works out the rows above it again, and at the end the others wait for one
    // band.
    const Index extra_threads = machine_.threads - 1;
    return saved - extra_threads * (2 * work_of_a_start + work / bands / 2);
  }

  const Program& program_;
  Machine machine_;
  std::vector<Index> packed_bytes_;
  std::vector<int> uses_;
};

}  // namespace tenon::detail
