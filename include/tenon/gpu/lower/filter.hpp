// Pooling and resizing on the GPU.
#pragma once

#include "tenon/gpu/lower/copy.hpp"
#include "tenon/gpu/lower/images.hpp"

namespace tenon::detail::gpu {

inline void launch_filter(Task& task, bool takes_max, const AxisFilter& rows, const AxisFilter& columns,
                          const Place& image, const Place& output) {
  std::vector<std::int32_t> table;
  const Index first_weight = 4 * to_index(rows.outputs.size() + columns.outputs.size());
  for (const AxisFilter* filter : {&rows, &columns})
    for (const AxisFilter::Taps& taps : filter->outputs)
      table.insert(table.end(),
                   {word(taps.first), word(taps.count),
                    word(first_weight + taps.weights + (filter == &rows ? 0 : to_index(rows.weights.size()))), 0});
  for (const AxisFilter* filter : {&rows, &columns})
    for (const double weight : filter->weights) table.push_back(bit_cast<std::int32_t>(static_cast<float>(weight)));

  const TensorDesc& out = output.desc;
  const bool wide = lies_in_quads(image.desc, channel_axis) && lies_in_quads(out, channel_axis);
  const FilterParameters p{place_of(image.desc),
                           place_of(out),
                           word(rows.step),
                           word(columns.step),
                           word(out.shape[batch_axis]),
                           word(out.shape[channel_axis] / (wide ? 4 : 1)),
                           fastest_axis(image.desc) != channel_axis,
                           0,
                           0,
                           0};
  const Place taps = task.adopt(task.upload(table.data(), 4 * to_index(table.size())), {});
  task.launch(Source::filter, {takes_max, wide}, p, {image, taps, Place(), output}, out.elements() / (wide ? 4 : 1),
              out.elements() * (16 + 4 * rows.most_taps * columns.most_taps));
}

inline AxisFilter unchanged(Index extent) {
  AxisFilter filter;
  for (Index position = 0; position < extent; ++position) filter.add(position, {1.0});
  return filter;
}

/// A large window is cheaper as one pass down the rows and one across them.
inline void lower_filter(Task& task, bool takes_max, const AxisFilter& rows, const AxisFilter& columns) {
  if (std::max(rows.most_taps, columns.most_taps) > longest_loop)
    fail("a window of over ", longest_loop, " pixels is too large for a GPU: use the CPU");
  const Place image = uploaded(task, task.input(0)), output = task.output();
  const bool in_two = rows.most_taps * columns.most_taps > 32 && std::min(rows.most_taps, columns.most_taps) > 1;
  task.note(in_two ? "filter in two passes" : "filter");
  if (!in_two) return launch_filter(task, takes_max, rows, columns, image, output);
  const Shape shape = spliced(image.desc.shape, row_axis, 1, {output.desc.shape[row_axis]});
  const Place between = task.temporary(dense(DataType::float32, shape, memory_order(image.desc)));
  launch_filter(task, takes_max, rows, unchanged(shape[column_axis]), image, between);
  launch_filter(task, takes_max, unchanged(shape[row_axis]), columns, between, output);
}

inline void lower(Task& task, const ResizeOp& op) { lower_filter(task, false, op.rows, op.columns); }

inline void lower(Task& task, const PoolOp& op) {
  lower_filter(task, op.kind == Pooling::max, op.filter(row_axis, task.signature()),
               op.filter(column_axis, task.signature()));
}

}  // namespace tenon::detail::gpu
