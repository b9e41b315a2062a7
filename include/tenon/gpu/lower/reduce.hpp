// Reductions and softmax on the GPU.
#pragma once

#include "tenon/gpu/lower/copy.hpp"

namespace tenon::detail::gpu {

static_assert(static_cast<int>(Reduction::max) == 2 && static_cast<int>(Reduction::last_argmax) == 5,
              "as in reduce.kernel");

/// A run of values for each result, as common/runs.h describes.
struct Runs {
  static constexpr std::size_t max_loops = 4;

  /// The last axis of `values` is the run, and the others are those of `results`.
  TENON_SETUP Runs(const TensorDesc& values, const TensorDesc& results) {
    const TensorDesc starts = without_axis(values, values.rank() - 1);
    const LoopNest<2> nest({&starts, &results});
    depth = nest.depth();
    for (std::size_t level = 0; level < max_loops; ++level)
      p.loops[level] = {word(nest[level].extent), word(nest[level].strides[0]), word(nest[level].strides[1]), 0};
    p.source_offset = word(values.offset);
    p.result_offset = word(results.offset);
    p.source_step = word(values.strides[values.rank() - 1]);
    p.count = word(values.shape[values.rank() - 1]);
    p.interleaved = depth > 0 && std::abs(p.loops[0].y) < std::abs(p.source_step);
    p.cut_loop = -1;
    p.scale = 1;
    count = results.elements();
  }

  /// Enough threads share each run to fill the device, and to read whole cache lines.
  TENON_SETUP void launch(Task& task, Source source, std::int32_t constant, const Operand& values,
                          const Operand& results) {
    const Bindings places{values, Operand(), Operand(), results};
    const ShaderPtr shader = task.shader(source, {constant}, places);
    const Index length = p.cut_loop < 0 ? p.count : p.part_count;
    const Index wanted_threads = task.gpu().hardware.kind == Kind::software ? 256 : 32768;
    Index sharers = 1;
    while (sharers < shader->group_size && length >= 8 * sharers &&
           (count * sharers < wanted_threads || length > 256 * sharers || (p.interleaved == 0 && sharers < 8)))
      sharers *= 2;
    if (length > sharers * longest_loop)
      fail("a run of ", length, " values is too long for this operation on a GPU: use the CPU");
    p.sharers = word(sharers);
    task.launch(shader, p, places, count * sharers, 16 * count * length);
  }

  RunParameters p{};
  std::size_t depth = 0;
  Index count = 0;
};

/// Calls `launch(values, results)` with tensors whose other axes take fewer loops than a kernel has.
template <class Launch>
void with_few_loops(Task& task, const Operand& values, const Operand& output, const TensorDesc& results,
                    const Launch& launch) {
  if (Runs(values.desc, results).depth < Runs::max_loops) return launch(values, output);
  const Operand plain = task.temporary(dense(output.desc.type, output.desc.shape));
  launch(staged(task, values, dense(values.desc.type, values.desc.shape)), plain);
  launch_copy(task, plain, output);
}

/// Cuts a long run into parts, so that many work-groups share it and its sum stays accurate.
TENON_SETUP void launch_reduce(Task& task, Reduction kind, float scale, const Operand& values, const Operand& output) {
  constexpr Index part = 4096;
  Runs runs(values.desc, output.desc);
  if (runs.p.count <= 2 * part || kind >= Reduction::argmax) {
    runs.p.scale = scale;
    return runs.launch(task, Source::reduce, static_cast<std::int32_t>(kind), values, output);
  }
  const Index parts = ceil_div(runs.p.count, part);
  const TensorDesc starts = without_axis(values.desc, values.desc.rank() - 1);
  const Operand totals = task.temporary(
      dense(DataType::float32, joined(starts.shape, {parts}), joined({starts.rank()}, memory_order(starts))));
  runs = Runs(values.desc, without_axis(totals.desc, starts.rank()));
  runs.p.cut_loop = word(to_index(runs.depth));
  runs.p.loops[runs.depth] = {word(parts), word(part * runs.p.source_step), word(runs.count), 0};
  runs.p.part_count = part;
  runs.count *= parts;
  runs.launch(task, Source::reduce, static_cast<std::int32_t>(kind), values, totals);
  launch_reduce(task, kind, scale, totals, output);
}

TENON_SETUP void lower(Task& task, const ReduceOp& op) {
  Operand values = uploaded(task, task.input(0));
  const Operand output = task.output();
  const int kept = output.desc.rank();
  if (op.kind < Reduction::argmax) {  // the order of the values is then free
    Axes order = all_axes(kept);
    for (const Index axis : memory_order(values.desc))
      if (axis >= kept) order.push_back(axis);
    values.desc = permuted(values.desc, order);
  }
  const Index length = values.desc.elements() / output.desc.elements();
  const Shape as_runs = joined(output.desc.shape, {length});
  if (!reshaped(values.desc, as_runs)) values = staged(task, values, dense(values.desc.type, values.desc.shape));
  values.desc = *reshaped(values.desc, as_runs);
  with_few_loops(task, values, output, output.desc, [&](const Operand& runs, const Operand& results) {
    launch_reduce(task, op.kind, op.kind == Reduction::mean ? 1 / static_cast<float>(length) : 1, runs, results);
  });
  task.note("reduce in a tree");
}

TENON_SETUP void lower(Task& task, const SoftmaxOp& op) {
  const Operand output = task.output();
  const int last = output.desc.rank() - 1;
  with_few_loops(task, uploaded(task, task.input(0)), output, without_axis(output.desc, last),
                 [&](const Operand& values, const Operand& results) {
                   Runs runs(values.desc, without_axis(results.desc, last));
                   runs.p.result_step = word(results.desc.strides[last]);
                   runs.launch(task, Source::softmax, op.logarithm, values, results);
                 });
  task.note("softmax");
}

}  // namespace tenon::detail::gpu
