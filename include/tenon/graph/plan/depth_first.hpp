// Depth-first fusion: neighbouring steps on images run together, a tile of rows at a time.
//
// The early layers of a network have tensors of several megabytes, and few multiplications for each element, so they
// wait for memory. Run depth-first, what one step writes is still in cache when the next reads it. Each piece of such a
// group is the step's own Op on fewer rows, so no kernel knows of this.
#pragma once

#include <optional>

#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

struct Rows {
  Index first = 0, end = 0;

  Index count() const { return std::max<Index>(end - first, 0); }
};

/// Null if it has none that slides.
template <class Any>
std::conditional_t<std::is_const_v<Any>, const Window, Window>* window_of(Any& op) {
  if (auto* conv = op.template as<ConvOp>()) return &conv->window;
  if (auto* conv = op.template as<QuantizedConvOp>()) return &conv->window;
  if (auto* pool = op.template as<QuantizedPoolOp>()) return &pool->pool.window;
  auto* pool = op.template as<PoolOp>();
  return pool ? &pool->window : nullptr;
}

TENON_SETUP bool convolves(const AnyOp& op) { return op.is<ConvOp>() || op.is<QuantizedConvOp>(); }

/// How the rows of an Op's output follow from those of its image. Null if it does not work row by row.
TENON_SETUP const WindowAxis* sliding_rows(const AnyOp& op) {
  static constexpr WindowAxis row_by_row;
  if (const Window* window = window_of(op)) return &window->rows;
  const bool is_elementwise =
      op.is<ElementwiseOp>() || op.is<ChainOp>() || op.is<QuantizedBinaryOp>() || op.is<QuantizeOp>();
  return is_elementwise ? &row_by_row : nullptr;
}

/// Whether an input is an image, rather than weights.
TENON_SETUP bool has_rows(const Step& step, std::size_t input) {
  return step.inputs[input] && (!convolves(step.op) || input == ConvOp::image || input == ConvOp::residual);
}

TENON_SETUP Rows rows_read(const Step& step, std::size_t input, Rows output) {
  if (input > 0) return output;
  const WindowAxis& window = *sliding_rows(step.op);
  const Index first = window.position(output.first, 0);
  return {std::max<Index>(first, 0), std::min(first + window.reach(output.count()), step.inputs[0].shape()[row_axis])};
}

/// The step's Op, with the padding that is left for these rows of its output.
TENON_SETUP AnyOp op_for_rows(const Step& step, Rows output) {
  AnyOp op = step.op;
  if (!window_of(op)) return op;
  WindowAxis& window = window_of(op)->rows;
  const Index first = window.position(output.first, 0);
  window.before = std::max<Index>(-first, 0);
  if (first + window.reach(output.count()) <= step.inputs[0].shape()[row_axis]) window.after = 0;
  return op;
}

/// Steps that all lead to one tensor, through others that nothing else uses.
class FusionGroup {
 public:
  /// A storage that the group writes. Of each but the last, only some rows exist at a time.
  struct Image {
    std::size_t storage;
    Index height, row_bytes;
    Index row_unit = 1;  ///< so that a Winograd tile covers the same pixels in whichever tile it lies
  };
  /// For each image, in one tile.
  struct RowNeeds {
    Rows read;     ///< by the steps after it
    Rows written;  ///< by the steps before it
  };

  /// The steps from `first` to `end`, if they form one.
  TENON_SETUP static std::optional<FusionGroup> of(const Program& program, std::size_t first, std::size_t end,
                                                   const UseDef& index) {
    FusionGroup group(program, first, end);
    std::vector<std::size_t> reads, writes;
    for (std::size_t position = first; position < end; ++position) {
      const Step& step = program.steps[position];
      if (!works_in_row_tiles(program, step) || step.output().shape()[batch_axis] != group.batch()) return std::nullopt;
      if (!group.image_of(step.output())) group.add_image(step.output());
      reads.resize(group.images_.size());
      writes.resize(group.images_.size());
      for (std::size_t i = 0; i < fixed_inputs; ++i) {
        if (const auto image = group.image_of(step.inputs[i])) {
          if (!has_rows(step, i) || *image >= *group.image_of(step.output())) return std::nullopt;
          ++reads[*image];
        }
      }
      const std::size_t written = *group.image_of(step.output());
      if (reads[written] > 0) return std::nullopt;
      ++writes[written];
      if (convolves(step.op) && has_tall_tiles(step)) group.images_[written].row_unit = 4;
    }
    for (std::size_t image = 0; image + 1 < group.images_.size(); ++image) {
      const std::size_t storage = group.images_[image].storage;
      if (program.storages[storage].kind != Storage::Kind::arena || reads[image] == 0 ||
          reads[image] != index.readers(storage).size() || writes[image] != index.writers(storage).size())
        return std::nullopt;
    }
    return group.images_.size() > 1 && group.operands_keep_to_rows() ? std::optional(group) : std::nullopt;
  }

  std::size_t first() const { return first_; }
  std::size_t end() const { return end_; }
  const std::vector<Image>& images() const { return images_; }
  Index batch() const { return program_->steps[first_].output().shape()[batch_axis]; }

  TENON_SETUP std::optional<std::size_t> image_of(const Operand& operand) const {
    for (std::size_t image = 0; image < images_.size(); ++image)
      if (images_[image].storage == operand.storage) return image;
    return std::nullopt;
  }

  /// What it takes to write these rows of the last image. If the tile above, which demanded `above`, has just run, its
  /// rows need not be written again.
  TENON_SETUP std::vector<RowNeeds> needs(Rows tile, const std::vector<RowNeeds>* above) const {
    std::vector<RowNeeds> needs(images_.size(), {{unbounded<Index>(), 0}, {}});
    needs.back().read = tile;
    for (std::size_t image = images_.size(); image-- > 0;) {
      auto& [read, written] = needs[image];
      const Index unit = images_[image].row_unit, done = above ? (*above)[image].written.end : 0;
      written.end = std::max(std::min(round_up(read.end, unit), images_[image].height), done);
      read.first = std::min(read.first, written.end);
      written.first = above ? done : read.first / unit * unit;
      for (std::size_t position = first_; position < end_; ++position) {
        const Step& step = program_->steps[position];
        for (std::size_t i = 0; i < fixed_inputs && step.output().storage == images_[image].storage; ++i) {
          const auto source = image_of(step.inputs[i]);
          if (!source) continue;
          // Even with nothing to write now, the rows that the next tile starts from must stay.
          const Rows needed = rows_read(step, i, written);
          Rows& wanted = needs[*source].read;
          wanted = {std::min(wanted.first, needed.first), std::max(wanted.end, needed.end)};
        }
      }
    }
    return needs;
  }

 private:
  TENON_SETUP FusionGroup(const Program& program, std::size_t first, std::size_t end)
      : program_(&program), first_(first), end_(end) {}

  TENON_SETUP static bool works_in_row_tiles(const Program& program, const Step& step) {
    const WindowAxis* window = sliding_rows(step.op);
    const bool is_real = window && is_floating(step.output().type()) && step.output().type() != DataType::float64;
    if (!window || step.output().rank() != 4 || (!is_real && !is_quantized(step.op)) || !step.inputs[0]) return false;
    if (convolves(step.op) && !program.constant_of(step.inputs[ConvOp::weights])) return false;
    const auto* pool = step.op.as<PoolOp>();
    if (pool && !runs_from_tables(*pool, program.signature_of(step))) return false;
    const Index last_window = window->position(step.output().shape()[row_axis] - 1, 0);
    return window->before >= 0 && window->before < window->span() && last_window < step.inputs[0].shape()[row_axis];
  }

  TENON_SETUP static bool has_tall_tiles(const Step& conv) {
    const WindowAxis& window = *sliding_rows(conv.op);
    const Shape& weights = conv.inputs[ConvOp::weights].shape();
    return window.size > 1 && window.stride == 1 && weights[group_axis] == 1;
  }

  TENON_SETUP void add_image(const Operand& image) {
    images_.push_back(
        {image.storage, image.shape()[row_axis], image.desc.strides[row_axis] * element_size(image.type())});
  }

  /// Whether row y of each view of a image lies within row y of that image.
  TENON_SETUP bool operands_keep_to_rows() const {
    const auto keeps_to_rows = [&](const Operand& view) {
      const auto found = image_of(view);
      if (!found) return true;
      const Image& image = images_[*found];
      if (view.shape()[row_axis] != image.height) return false;
      if (*found + 1 == images_.size()) return true;
      const Strides& strides = view.desc.strides;
      const Index size = element_size(view.type());
      const TensorDesc row = narrowed(narrowed(view.desc, batch_axis, 0, 1), row_axis, 0, 1);
      return *std::min_element(strides.begin(), strides.end()) >= 0 && strides[row_axis] * size == image.row_bytes &&
             (batch() == 1 || strides[batch_axis] * size == image.height * image.row_bytes) &&
             span_bytes(row) <= image.row_bytes;
    };
    for (std::size_t position = first_; position < end_; ++position) {
      const Step& step = program_->steps[position];
      if (!keeps_to_rows(step.output()) || !std::all_of(step.inputs.begin(), step.inputs.end(), keeps_to_rows))
        return false;
    }
    return true;
  }

  const Program* program_;
  std::size_t first_, end_;
  std::vector<Image> images_;
};

}  // namespace tenon::detail
