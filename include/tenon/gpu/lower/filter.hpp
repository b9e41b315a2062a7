// Pooling and resizing on the GPU.
#pragma once

#include "tenon/gpu/lower/copy.hpp"
#include "tenon/gpu/lower/elementwise.hpp"
#include "tenon/gpu/lower/images.hpp"

namespace tenon::detail::gpu {

/// Appends the table of kernels/common/filter.h. `as_word` converts a weight.
TENON_SETUP void add_filter_table(std::vector<std::int32_t>& table, const AxisFilter& rows, const AxisFilter& columns,
                                  std::int32_t (*as_word)(double)) {
  Index weights = to_index(table.size() + 4 * (rows.outputs.size() + columns.outputs.size()));
  for (const AxisFilter* filter : {&rows, &columns}) {
    for (const AxisFilter::Taps& taps : filter->outputs)
      table.insert(table.end(), {word(taps.first), word(taps.count), word(weights + taps.weights), 0});
    weights += to_index(filter->weights.size());
  }
  for (const AxisFilter* filter : {&rows, &columns})
    for (const double weight : filter->weights) table.push_back(as_word(weight));
  table.resize(to_size(round_up(weights, 4)));
}

TENON_SETUP std::int32_t bits_of_float(double value) { return bit_cast<std::int32_t>(static_cast<float>(value)); }

/// What launching a filter takes, whatever its numbers.
struct FilterLaunch {
  TENON_SETUP FilterLaunch(const AxisFilter& rows, const AxisFilter& columns, const TensorDesc& image,
                           const TensorDesc& output)
      : wide(lies_in_quads(image, channel_axis) && lies_in_quads(output, channel_axis)),
        threads(output.elements() / (wide ? 4 : 1)),
        work(output.elements() * (16 + 4 * rows.max_taps * columns.max_taps)),
        shape{place_of(image),
              place_of(output),
              word(rows.step),
              word(columns.step),
              word(output.shape[batch_axis]),
              word(output.shape[channel_axis] / (wide ? 4 : 1)),
              fastest_axis(image) != channel_axis,
              0,
              0,
              0} {}

  bool wide;
  Index threads, work;
  FilterShape shape;
};

TENON_SETUP void launch_filter(Task& task, bool takes_max, const AxisFilter& rows, const AxisFilter& columns,
                               const Operand& image, const Operand& output) {
  std::vector<std::int32_t> table;
  add_filter_table(table, rows, columns, bits_of_float<>);
  const FilterLaunch launch(rows, columns, image.desc, output.desc);
  task.launch({Source::filter, {takes_max, launch.wide}}, FilterParameters{launch.shape},
              {image, task.table(table), Operand(), output}, launch.threads, launch.work);
}

/// Calls `launch(image, output)` with the task's own tensors or, if those are integers, with floats that stand for
/// them.
TENON_SETUP void with_reals(Task& task, const std::function<void(const Operand&, const Operand&)>& launch) {
  const Operand image = uploaded(task, task.input(0)), output = task.output();
  if (is_floating(image.type())) return launch(image, output);
  const auto like = [](const Operand& place) {
    return dense(DataType::float32, place.shape(), memory_order(place.desc));
  };
  const Operand result = task.temporary(like(output));
  launch(staged(task, image, like(image)), result);
  launch_copy(task, result, output, Fraction::round);
}

TENON_SETUP AxisFilter unchanged(Index extent) {
  AxisFilter filter;
  for (Index position = 0; position < extent; ++position) filter.add(position, {1.0});
  return filter;
}

/// A large window is cheaper as one pass down the rows and one across them.
TENON_SETUP void lower_filter(Task& task, bool takes_max, const AxisFilter& rows, const AxisFilter& columns,
                              const Operand& image, const Operand& output) {
  if (std::max(rows.max_taps, columns.max_taps) > longest_loop)
    fail("a window of over ", longest_loop, " pixels is too large for a GPU: use the CPU");
  const bool in_two = rows.max_taps * columns.max_taps > 32 && std::min(rows.max_taps, columns.max_taps) > 1;
  task.note(in_two ? "filter in two passes" : "filter");
  if (!in_two) return launch_filter(task, takes_max, rows, columns, image, output);
  const Shape shape = spliced(image.desc.shape, row_axis, 1, {output.desc.shape[row_axis]});
  const Operand between = task.temporary(dense(DataType::float32, shape, memory_order(image.desc)));
  task.signature().count_table(filter_bytes(shape[row_axis] + shape[column_axis], 0));
  launch_filter(task, takes_max, rows, unchanged(shape[column_axis]), image, between);
  launch_filter(task, takes_max, unchanged(shape[row_axis]), columns, between, output);
}

TENON_SETUP void lower(Task& task, const ResizeOp& op) {
  task.signature().count_table(op.table_bytes());
  with_reals(task, [&](const Operand& image, const Operand& output) {
    lower_filter(task, false, op.taps(row_axis).table(), op.taps(column_axis).table(), image, output);
  });
}

/// Along one axis, as element-wise passes over a padded copy. See pool_by_doubling().
TENON_SETUP void launch_doubling(Task& task, const PoolOp& op, ImageAxis axis, const Operand& image,
                                 const Operand& output) {
  const Index extent = image.desc.shape[axis], outputs = output.desc.shape[axis];
  const WindowAxis &given = op.along(axis), window = given.trimmed(outputs, extent);
  const auto part = [&](const Operand& place, Index first, Index count, Index step = 1) {
    return place.viewed_as(narrowed(place.desc, axis, first, count, step));
  };
  const auto of_length = [&](Index length) {
    return task.temporary(
        dense(DataType::float32, spliced(image.desc.shape, axis, 1, {length}), memory_order(image.desc)));
  };
  const auto spread = [&](const std::vector<float>& values, const Shape& shape) {  // one, or one for each position
    const TensorDesc list = dense(DataType::float32, spliced({1, 1, 1, 1}, axis, 1, {values.size()}));
    return task.adopt(task.upload(values.data(), list.dense_bytes()), broadcast_to(list, shape));
  };

  Index length = std::max(window.reach(outputs), window.before + extent);
  Operand blocks = of_length(length), next_blocks = of_length(length), totals = of_length(outputs),
          next_totals = of_length(outputs);
  launch_copy(task, spread({op.kind == Pooling::max ? -unbounded<float>() : 0}, blocks.desc.shape), blocks);
  launch_copy(task, image, part(blocks, window.before, extent));
  const ElementwiseOp combine{op.kind == Pooling::max ? Binary::maximum : Binary::add, {}};
  const auto take = [&](Index skipped) {
    const Operand taken = part(blocks, skipped * window.dilation, outputs, window.stride);
    skipped == 0 ? launch_copy(task, taken, next_totals)
                 : launch_elementwise(task, combine, totals, taken, next_totals);
    std::swap(totals, next_totals);
  };
  const auto grow = [&](Index block) {
    length -= block * window.dilation;
    launch_elementwise(task, combine, part(blocks, 0, length), part(blocks, block * window.dilation, length),
                       part(next_blocks, 0, length));
    std::swap(blocks, next_blocks);
  };
  pool_by_doubling(window.size, take, grow);
  if (op.kind == Pooling::max) return launch_copy(task, totals, output);
  task.signature().count_table(4 * outputs);
  std::vector<float> shares(to_size(outputs));
  for (Index x = 0; x < outputs; ++x) shares[to_size(x)] = 1 / static_cast<float>(op.divisor(given, x, extent));
  launch_elementwise(task, {Binary::multiply, {}}, totals, spread(shares, output.desc.shape), output);
}

TENON_SETUP void launch_pool(Task& task, const PoolOp& op, Operand image, const Operand& output) {
  const Signature& signature = task.signature();
  const Index max_taps = std::max(op.max_taps(row_axis, signature), op.max_taps(column_axis, signature));
  if (runs_from_tables(op, signature) && max_taps <= longest_loop) {
    signature.count_table(op.table_bytes(signature));
    return lower_filter(task, op.kind == Pooling::max, op.filter(row_axis, signature),
                        op.filter(column_axis, signature), image, output);
  }
  task.note("pooling by doubling");
  if (!op.window.rows.is_identity()) {
    const Shape shape = spliced(image.desc.shape, row_axis, 1, {signature.output.shape[row_axis]});
    const Operand between = task.temporary(dense(DataType::float32, shape, memory_order(image.desc)));
    launch_doubling(task, op, row_axis, image, between);
    image = between;
  }
  launch_doubling(task, op, column_axis, image, output);
}

TENON_SETUP void lower(Task& task, const PoolOp& op) {
  with_reals(task, [&](const Operand& image, const Operand& output) { launch_pool(task, op, image, output); });
}

}  // namespace tenon::detail::gpu
