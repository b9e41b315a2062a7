// Copy elision: removes a copy by having its source written where the copy would put it. That makes concatenation a
// stride, and lets the last layer write straight into the caller's output.
#pragma once

#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

/// Carries views of a copy's source over to the copy's target.
TENON_LAZY class Relocation {
 public:
  explicit Relocation(const Step& copy) : nest_({&copy.inputs[0].desc, &copy.output().desc}), target_(copy.output()) {}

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

/// Its kernel takes no strides.
TENON_SETUP bool needs_dense_tensors(const AnyOp& op) {
  return op.is<HostLoopOp>() || op.is<RecurrentOp>() || op.is<QuantizedLstmOp>();
}

TENON_SETUP void elide_copies(Program& program) {
  UseDef index(program);
  const auto for_each_view = [&](std::size_t storage, const auto& visit) {
    for (const UseDef::Nodes* nodes : {&index.readers(storage), &index.writers(storage)})
      for (const std::size_t position : *nodes)
        for_each_operand(program.steps[position], [&](Operand& view) {
          if (view.storage == storage) visit(view, program.steps[position]);
        });
  };

  // From the end, so that in nested concatenations each tensor moves once, to its final place.
  for (auto copy = program.steps.rbegin(); copy != program.steps.rend(); ++copy) {
    if (!copy->is<CopyOp>()) continue;
    const Operand source = copy->inputs[0];
    const Storage& storage = program.storages[source.storage];
    const Relocation<> relocated(*copy);
    if (storage.kind != Storage::Kind::arena || !relocated.is_plain(source.desc, storage)) continue;

    bool all_can_move = true;
    for_each_view(source.storage, [&](const Operand& view, const Step& step) {
      const std::optional<Operand> moved = relocated(view.desc);
      all_can_move = all_can_move && moved && (is_dense(moved->desc) || !needs_dense_tensors(step.op));
    });
    if (!all_can_move) continue;
    for_each_view(source.storage, [&](Operand& view, const Step&) { view = *relocated(view.desc); });
    index.merge(source.storage, copy->output().storage);
    *copy = {};
  }
  program.erase_removed_steps();
}

}  // namespace tenon::detail
