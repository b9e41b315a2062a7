// Plans how neighbouring steps on images run together, a band of rows at a time.
//
// The early layers of a network have tensors of several megabytes, and few multiplications for each element, so they
// wait for memory. In bands, what one step writes is still in cache when the next reads it. Each piece of such a chain
// is the step's own Op on fewer rows, so no kernel knows of this.
#pragma once

#include <optional>

#include "tenon/graph/program.hpp"

namespace tenon::detail {

struct Rows {
  Index first = 0, end = 0;

  Index count() const { return std::max<Index>(end - first, 0); }
};

/// Null if it has none that slides.
template <class Any>
auto* window_of(Any& op) {
  if (auto* conv = std::get_if<ConvOp>(&op)) return &conv->window;
  if (auto* conv = std::get_if<QuantizedConvOp>(&op)) return &conv->window;
  if (auto* pool = std::get_if<QuantizedPoolOp>(&op)) return &pool->pool.window;
  auto* pool = std::get_if<PoolOp>(&op);
  return pool ? &pool->window : nullptr;
}

inline bool convolves(const AnyOp& op) {
  return std::holds_alternative<ConvOp>(op) || std::holds_alternative<QuantizedConvOp>(op);
}

/// How the rows of an Op's output follow from those of its image. Null if it does not work row by row.
inline const WindowAxis* sliding_rows(const AnyOp& op) {
  static constexpr WindowAxis row_by_row;
  if (const Window* window = window_of(op)) return &window->rows;
  const bool is_elementwise = std::holds_alternative<ElementwiseOp>(op) ||
                              std::holds_alternative<QuantizedBinaryOp>(op) || std::holds_alternative<QuantizeOp>(op);
  return is_elementwise ? &row_by_row : nullptr;
}

/// Whether an input is an image, rather than weights.
inline bool has_rows(const Step& step, std::size_t input) {
  return step.inputs[input] && (!convolves(step.op) || input == ConvOp::image || input == ConvOp::residual);
}

inline Rows rows_read(const Step& step, std::size_t input, Rows output) {
  if (input > 0) return output;
  const WindowAxis& window = *sliding_rows(step.op);
  const Index first = window.position(output.first, 0);
  return {std::max<Index>(first, 0), std::min(first + window.reach(output.count()), step.inputs[0].shape()[row_axis])};
}

/// The step's Op, with the padding that is left for these rows of its output.
inline AnyOp op_for_rows(const Step& step, Rows output) {
  AnyOp op = step.op;
  if (!window_of(op)) return op;
  WindowAxis& window = window_of(op)->rows;
  const Index first = window.position(output.first, 0);
  window.before = std::max<Index>(-first, 0);
  if (first + window.reach(output.count()) <= step.inputs[0].shape()[row_axis]) window.after = 0;
  return op;
}

/// Steps that all lead to one tensor, through others that nothing else uses.
class Chain {
 public:
  /// A storage that the chain writes. Of each but the last, only some rows exist at a time.
  struct Link {
    std::size_t storage;
    Index height, row_bytes;
    Index row_unit = 1;  ///< so that a Winograd tile covers the same pixels in whichever band it lies
  };
  /// For each link, in one band.
  struct Demand {
    Rows read;     ///< by the steps after it
    Rows written;  ///< by the steps before it
  };

  /// `uses` counts, for each storage, the operands in the whole program.
  static std::optional<Chain> of(const Program& program, std::size_t first, std::size_t end,
                                 const std::vector<int>& uses) {
    Chain chain(program, first, end);
    std::vector<int> reads, writes;
    for (std::size_t position = first; position < end; ++position) {
      const Step& step = program.steps[position];
      if (!works_in_bands(program, step) || step.output.shape()[batch_axis] != chain.batch()) return std::nullopt;
      if (!chain.link_of(step.output)) chain.add_link(step.output);
      reads.resize(chain.links_.size());
      writes.resize(chain.links_.size());
      for (std::size_t i = 0; i < max_inputs; ++i) {
        if (const auto link = chain.link_of(step.inputs[i])) {
          if (!has_rows(step, i) || *link >= *chain.link_of(step.output)) return std::nullopt;
          ++reads[*link];
        }
      }
      const std::size_t written = *chain.link_of(step.output);
      if (reads[written] > 0) return std::nullopt;
      ++writes[written];
      if (std::holds_alternative<ConvOp>(step.op) && has_tall_tiles(step)) chain.links_[written].row_unit = 4;
    }
    for (std::size_t link = 0; link + 1 < chain.links_.size(); ++link) {
      const std::size_t storage = chain.links_[link].storage;
      if (program.storages[storage].kind != Storage::Kind::arena || reads[link] == 0 ||
          reads[link] + writes[link] != uses[storage])
        return std::nullopt;
    }
    return chain.links_.size() > 1 && chain.operands_keep_to_rows() ? std::optional(chain) : std::nullopt;
  }

  std::size_t first() const { return first_; }
  std::size_t end() const { return end_; }
  const std::vector<Link>& links() const { return links_; }
  Index batch() const { return program_->steps[first_].output.shape()[batch_axis]; }

  std::optional<std::size_t> link_of(const Operand& operand) const {
    for (std::size_t link = 0; link < links_.size(); ++link)
      if (links_[link].storage == operand.storage) return link;
    return std::nullopt;
  }

  /// What it takes to write these rows of the last link. If the band above, which demanded `above`, has just run, its
  /// rows need not be written again.
  std::vector<Demand> demands(Rows band, const std::vector<Demand>* above) const {
    std::vector<Demand> demands(links_.size(), {{unbounded<Index>(), 0}, {}});
    demands.back().read = band;
    for (std::size_t link = links_.size(); link-- > 0;) {
      auto& [read, written] = demands[link];
      const Index unit = links_[link].row_unit, done = above ? (*above)[link].written.end : 0;
      written.end = std::max(std::min(round_up(read.end, unit), links_[link].height), done);
      read.first = std::min(read.first, written.end);
      written.first = above ? done : read.first / unit * unit;
      for (std::size_t position = first_; position < end_; ++position) {
        const Step& step = program_->steps[position];
        for (std::size_t i = 0; i < max_inputs && step.output.storage == links_[link].storage; ++i) {
          const auto source = link_of(step.inputs[i]);
          if (!source) continue;
          // Even with nothing to write now, the rows that the next band starts from must stay.
          const Rows needed = rows_read(step, i, written);
          Rows& wanted = demands[*source].read;
          wanted = {std::min(wanted.first, needed.first), std::max(wanted.end, needed.end)};
        }
      }
    }
    return demands;
  }

 private:
  Chain(const Program& program, std::size_t first, std::size_t end) : program_(&program), first_(first), end_(end) {}

  static bool works_in_bands(const Program& program, const Step& step) {
    const WindowAxis* window = sliding_rows(step.op);
    if (!window || step.output.rank() != 4 || (step.output.type() != DataType::float32 && !is_quantized(step.op)) ||
        !step.inputs[0])
      return false;
    if (convolves(step.op) && !program.constant_of(step.inputs[ConvOp::weights])) return false;
    const auto* pool = std::get_if<PoolOp>(&step.op);
    if (pool && !runs_from_tables(*pool, program.signature_of(step))) return false;
    const Index last_window = window->position(step.output.shape()[row_axis] - 1, 0);
    return window->before >= 0 && window->before < window->span() && last_window < step.inputs[0].shape()[row_axis];
  }

  static bool has_tall_tiles(const Step& conv) {
    const WindowAxis& window = *sliding_rows(conv.op);
    const Shape& weights = conv.inputs[ConvOp::weights].shape();
    return window.size > 1 && window.stride == 1 && weights[group_axis] == 1;
  }

  void add_link(const Operand& image) {
    links_.push_back(
        {image.storage, image.shape()[row_axis], image.desc.strides[row_axis] * element_size(image.type())});
  }

  /// Whether row y of each view of a link lies within row y of that link.
  bool operands_keep_to_rows() const {
    const auto keeps_to_rows = [&](const Operand& view) {
      const auto found = link_of(view);
      if (!found) return true;
      const Link& link = links_[*found];
      if (view.shape()[row_axis] != link.height) return false;
      if (*found + 1 == links_.size()) return true;
      const Strides& strides = view.desc.strides;
      const Index size = element_size(view.type());
      const TensorDesc row = narrowed(narrowed(view.desc, batch_axis, 0, 1), row_axis, 0, 1);
      return *std::min_element(strides.begin(), strides.end()) >= 0 && strides[row_axis] * size == link.row_bytes &&
             (batch() == 1 || strides[batch_axis] * size == link.height * link.row_bytes) &&
             span_bytes(row) <= link.row_bytes;
    };
    for (std::size_t position = first_; position < end_; ++position) {
      const Step& step = program_->steps[position];
      if (!keeps_to_rows(step.output) || !std::all_of(step.inputs.begin(), step.inputs.end(), keeps_to_rows))
        return false;
    }
    return true;
  }

  const Program* program_;
  std::size_t first_, end_;
  std::vector<Link> links_;
};

}  // namespace tenon::detail
