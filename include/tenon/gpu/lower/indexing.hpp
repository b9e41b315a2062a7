// Gathers and top-k on the GPU.
#pragma once

#include <numeric>

#include "tenon/gpu/lower/copy.hpp"

namespace tenon::detail::gpu {

/// The best elements of a row each compare themselves with all of it.
constexpr Index longest_top_k = 3 * longest_loop;

/// Checks the indices here and now.
TENON_SETUP Operand constant_positions(Task& task, const GatherOp& op, const TensorDesc& data, Index unit) {
  const TensorDesc& list = task.signature().inputs[1];
  const auto* given = reinterpret_cast<const Index*>(task.signature().constants[1]->data()) + list.offset;
  task.signature().count_table(4 * list.shape[0]);
  std::vector<std::int32_t> positions;
  for (Index row = 0; row < list.shape[0]; ++row)
    positions.push_back(
        word(offset_of_slice(data, op, given + row * list.strides[0], list.strides[list.rank() - 1]) / unit));
  return task.table(positions);
}

/// Has the indices checked in each run. The task must have no temporaries yet, since its scratch starts with the
/// report.
TENON_SETUP Operand computed_positions(Task& task, const GatherOp& op, const TensorDesc& data, Index unit) {
  const Operand list = task.input(1);
  const Index rows = list.shape()[0];
  const Index threads = std::max(std::min<Index>(rows, 1024), ceil_div(rows, 256));  // few, for a short report
  const Operand report = task.temporary(dense(DataType::int32, {threads, 4}));
  const Operand positions = task.temporary(dense(DataType::int32, {rows}));
  PositionParameters p{{},
                       word(list.desc.offset),
                       word(list.desc.strides[0]),
                       word(list.desc.strides[list.rank() - 1]),
                       op.depth,
                       word(rows),
                       word(threads),
                       word(round_up(report.desc.dense_bytes(), region_alignment) / 4),
                       0};
  for (int i = 0; i < op.depth; ++i)
    p.axes[i] = {word(data.shape[op.axis + i]), word(data.strides[op.axis + i] / unit), 0, 0};
  task.launch({Source::positions}, p, {list, Operand(), Operand(), task.all_scratch()}, threads,
              16 * list.desc.elements());

  task.report_bytes = report.desc.dense_bytes();
  task.check_report = [threads, first_axis = op.axis, shape = data.shape](const std::byte* bytes) {
    struct Entry {
      Index index;
      std::int32_t axis, unused;
    } entry{};
    for (Index thread = 0; thread < threads; ++thread) {
      std::memcpy(&entry, bytes + to_size(thread) * sizeof entry, sizeof entry);
      if (entry.axis >= 0) GatherOp{first_axis + entry.axis}.checked(entry.index, shape);
    }
  };
  return positions;
}

/// The axes that are picked from become one, whose stride divides all of theirs, and a copy picks along that.
TENON_SETUP void lower(Task& task, const GatherOp& op) {
  const Operand data = uploaded(task, task.input(0)), output = task.output();
  Index unit = 0;
  for (int axis = op.axis; axis < op.axis + op.depth; ++axis)
    if (data.shape()[axis] > 1) unit = std::gcd(unit, data.desc.strides[axis]);
  unit = std::max<Index>(unit, 1);
  const Operand positions = task.constant_of(task.input(1)) ? constant_positions(task, op, data.desc, unit)
                                                            : computed_positions(task, op, data.desc, unit);
  const TensorDesc source{data.type(), output.shape(), spliced(data.desc.strides, op.axis, op.depth, {unit}),
                          data.desc.offset};
  launch_copy(task, data.viewed_as(source), output, Fraction::truncate, positions, op.axis);
}

TENON_SETUP void lower(Task& task, const TopKOp& op) {
  const Operand rows = uploaded(task, task.input(0)), values = task.output(), positions = task.second_output();
  const auto place = [](const Operand& matrix) {
    return Int4{word(matrix.desc.offset), word(matrix.desc.strides[0]), word(matrix.desc.strides[1]), 0};
  };
  const Index count = rows.shape()[1], k = values.shape()[1];
  TopKParameters p{place(rows),
                   place(positions),
                   place(values),
                   word(rows.shape()[0]),
                   word(count),
                   word(k),
                   op.largest,
                   0,
                   0,
                   0,
                   0};
  task.launch({Source::top_k}, p, {rows, Operand(), Operand(), positions}, rows.desc.elements(),
              4 * rows.desc.elements() * std::min(count, 16 * k));
  p.picks = 1;
  task.launch({Source::top_k}, p, {rows, positions, Operand(), values}, values.desc.elements(),
              16 * values.desc.elements());
  task.note("top-k by ranks");
}

}  // namespace tenon::detail::gpu
