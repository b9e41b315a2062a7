// Removes a copy by having its source written where the copy would put it. That makes concatenation a
// stride, and lets the last layer write straight into the caller's output.
#pragma once

#include "tenon/graph/program.hpp"

namespace tenon::detail {

/// Carries views of a copy's source over to the copy's target.
class Relocation {
 public:
  explicit Relocation(const Step& copy) : nest_({&copy.inputs[0].desc, &copy.output.desc}), target_(copy.output) {}

  /// Whether the copy reads each element of its storage once, and keeps neighbours in memory together.
  /// Otherwise the kernels on either side would only have to make the same copy themselves.
  bool is_plain(const TensorDesc& source, const Storage& storage) const {
    if (source.type != target_.type() || source.offset != 0 || source.dense_bytes() != storage.bytes) return false;
    Index covered = 1;
    for (std::size_t level = 0; level < nest_.depth(); covered *= nest_[level++].extent)
      if (nest_[level].strides[from] != covered) return false;
    return nest_[0].strides[to] == 1;
  }

  /// Fails if an axis of the view runs across a gap in the target.
  std::optional<Operand> operator()(TensorDesc view) const {
    std::array<Index, Shape::max_rank> lowest{}, highest{};  // the positions reached in each loop
    const Index start = std::exchange(view.offset, target_.desc.offset);
    for (std::size_t level = 0; level < nest_.depth(); ++level) {
      lowest[level] = highest[level] = start / nest_[level].strides[from] % nest_[level].extent;
      view.offset += lowest[level] * nest_[level].strides[to];
    }
    for (int axis = 0; axis < view.rank(); ++axis) {
      Index& stride = view.strides[axis];
      if (view.shape[axis] <= 1 || stride == 0) continue;
      std::size_t level = nest_.depth() - 1;
      while (nest_[level].strides[from] > std::abs(stride)) --level;
      if (stride % nest_[level].strides[from] != 0) return std::nullopt;
      const Index step = stride / nest_[level].strides[from];
      (step < 0 ? lowest : highest)[level] += step * (view.shape[axis] - 1);
      if (lowest[level] < 0 || highest[level] >= nest_[level].extent) return std::nullopt;
      stride = step * nest_[level].strides[to];
    }
    return target_.viewed_as(view);
  }

 private:
  static constexpr std::size_t from = 0, to = 1;

  LoopNest<2> nest_;
  Operand target_;
};

inline void elide_copies(Program& program) {
  std::vector<std::vector<Operand*>> views(program.storages.size());
  for (Step& step : program.steps) {
    views[step.output.storage].push_back(&step.output);
    for (Operand& input : step.inputs)
      if (input) views[input.storage].push_back(&input);
  }
  // From the end, so that in nested concatenations each tensor moves once, to its final place.
  for (auto copy = program.steps.rbegin(); copy != program.steps.rend(); ++copy) {
    if (!std::holds_alternative<CopyOp>(copy->op)) continue;
    const Operand source = copy->inputs[0];
    const Storage& storage = program.storages[source.storage];
    const Relocation relocated(*copy);
    if (storage.kind != Storage::Kind::arena || !relocated.is_plain(source.desc, storage)) continue;
    std::vector<Operand*>& moving = views[source.storage];
    const auto can_move = [&](const Operand* view) { return !*view || relocated(view->desc); };
    if (!std::all_of(moving.begin(), moving.end(), can_move)) continue;
    for (Operand* view : std::exchange(moving, {})) {
      if (!*view) continue;
      *view = *relocated(view->desc);
      views[view->storage].push_back(view);
    }
    copy->inputs[0] = copy->output = {};
  }
  const auto is_removed = [](const Step& step) { return !step.output; };
  program.steps.erase(std::remove_if(program.steps.begin(), program.steps.end(), is_removed), program.steps.end());
}

}  // namespace tenon::detail
