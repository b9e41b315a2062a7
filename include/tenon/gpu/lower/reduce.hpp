// Reductions and softmax on the GPU.
#pragma once

#include "tenon/gpu/lower/copy.hpp"

namespace tenon::detail::gpu {

static_assert(static_cast<int>(Reduction::max) == 2 && static_cast<int>(Reduction::last_argmax) == 5,
              "as in reduce.kernel");

/// A run of values for each result, as common/runs.h describes.
struct Runs {
  static constexpr std::size_t max_loops = 4;

  /// The last axis of `values` is the run, and the others are those of `results`. So for any `other` input.
  TENON_SETUP Runs(const TensorDesc& values, const TensorDesc& results, const TensorDesc* other = nullptr) {
    const int last = values.rank() - 1;
    const TensorDesc starts = without_axis(values, last), other_starts = other ? without_axis(*other, last) : starts;
    const LoopNest<3> nest({&starts, &results, &other_starts});
    depth = nest.depth();
    for (std::size_t level = 0; level < max_loops; ++level) {
      const auto& strides = nest[level].strides;
      shape.loops[level] = {word(nest[level].extent), word(strides[0]), word(strides[1]), word(strides[2])};
    }
    shape.source_offset = word(values.offset);
    shape.result_offset = word(results.offset);
    shape.source_step = word(values.strides[last]);
    shape.count = word(values.shape[last]);
    shape.interleaved = depth > 0 && std::abs(shape.loops[0].y) < std::abs(shape.source_step);
    shape.cut_loop = -1;
    count = results.elements();
  }

  /// `p` gets its `runs` here. Enough threads share each run to fill the device, and to read whole cache lines.
  template <class Struct>
  void launch(Task& task, const Specialization& kernel, Struct p, const Bindings& places) {
    const ShaderPtr shader = task.shader(kernel, places);
    if (!shader) return;
    choose_sharers(task, shader->group_size);
    p.runs = shape;
    task.launch(shader, Parameters(p), places, count * shape.sharers, 16 * count * length());
  }

  RunShape shape{};
  std::size_t depth = 0;
  Index count = 0;

 private:
  Index length() const { return shape.cut_loop < 0 ? shape.count : shape.part_count; }

  TENON_SETUP void choose_sharers(Task& task, Index group_size) {
    const Index wanted_threads = task.hardware().kind == Kind::software ? 256 : 32768;
    Index sharers = 1;
    while (sharers < group_size && length() >= 8 * sharers &&
           (count * sharers < wanted_threads || length() > 256 * sharers || (shape.interleaved == 0 && sharers < 8)))
      sharers *= 2;
    if (length() > sharers * longest_loop)
      task.refuse(text("a run of ", length(), " values is too long for this operation on a GPU: use the CPU"));
    shape.sharers = word(sharers);
  }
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

/// Cuts a long run into parts, so that many work-groups share it and its sum stays accurate. A mean is a sum with a
/// `divisor`.
TENON_SETUP void launch_runs(Task& task, Reduction kind, Index divisor, const Operand& values, const Operand& output) {
  constexpr Index part = 4096;
  const bool is_real = is_floating(values.type());
  const auto launch = [&](Runs runs, Index by, const Operand& results) {
    const Bindings places{values, Operand(), Operand(), results};
    const auto number = static_cast<std::int32_t>(kind);
    if (is_real)
      return runs.launch(task, {Source::reduce, {number}}, ReduceParameters{{}, 1 / static_cast<float>(by), 0, 0, 0},
                         places);
    runs.launch(task, {Source::reduce_integers},
                IntegerReduceParameters{{}, number, type_code(values.type()), type_code(results.type()), word(by)},
                places);
  };
  const TensorDesc starts = without_axis(values.desc, values.rank() - 1);
  const Index length = values.shape()[starts.rank()], parts = ceil_div(length, part);
  if (parts <= 2 || kind >= Reduction::argmax) return launch({values.desc, output.desc}, divisor, output);

  const Operand totals =
      task.temporary(dense(is_real ? DataType::float32 : DataType::int64, joined(starts.shape, {parts}),
                           joined({starts.rank()}, memory_order(starts))));
  Runs runs(values.desc, without_axis(totals.desc, starts.rank()));
  runs.shape.cut_loop = word(to_index(runs.depth));
  runs.shape.loops[runs.depth] = {word(parts), word(part * runs.shape.source_step), word(runs.count), 0};
  runs.shape.part_count = part;
  runs.count *= parts;
  launch(runs, 1, totals);
  launch_runs(task, kind, divisor, totals, output);
}

/// Over the trailing axes of `values`: those that the output lacks.
TENON_SETUP void launch_reduce(Task& task, Reduction kind, Operand values, const Operand& output) {
  const int kept = output.desc.rank();
  if (kind < Reduction::argmax) {  // the order of the values is then free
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
    launch_runs(task, kind, kind == Reduction::mean ? length : 1, runs, results);
  });
  task.note("reduce in a tree");
}

TENON_SETUP void lower(Task& task, const ReduceOp& op) {
  launch_reduce(task, op.kind, uploaded(task, task.input(0)), task.output());
}

TENON_SETUP void launch_softmax(Task& task, const SoftmaxOp& op, const Operand& input, const Operand& output) {
  const int last = output.desc.rank() - 1;
  with_few_loops(task, input, output, without_axis(output.desc, last),
                 [&](const Operand& values, const Operand& results) {
                   Runs runs(values.desc, without_axis(results.desc, last));
                   runs.shape.result_step = word(results.desc.strides[last]);
                   runs.launch(task, {Source::softmax, {op.logarithm}}, SoftmaxParameters{},
                               {values, Operand(), Operand(), results});
                 });
  task.note("softmax");
}

TENON_SETUP void lower(Task& task, const SoftmaxOp& op) {
  launch_softmax(task, op, uploaded(task, task.input(0)), task.output());
}

}  // namespace tenon::detail::gpu
