// Preprocessing on the GPU.
#pragma once

#include "tenon/gpu/lower/filter.hpp"
#include "tenon/vision/frame.hpp"

namespace tenon::detail::gpu {

/// Nothing of the frame or the region is compiled in, so any number of crops share one kernel.
TENON_SETUP void lower(Task& task, const FrameOp& op, const std::array<Index, 2>& row_bytes) {
  const Operand bytes = task.input(0), output = task.output();
  FrameParameters p{};
  std::vector<std::int32_t> table;
  Index taps = 0;
  for (const FrameOp::Group& group : op.groups) {
    const Index first_byte = bytes.desc.offset + group.plane * op.size.height * row_bytes[0] + group.first_byte;
    (table.empty() ? p.first : p.second) = FrameComponents{word(first_byte),
                                                           word(row_bytes[to_size(group.plane)]),
                                                           word(group.pixel_bytes),
                                                           word(group.spacing),
                                                           group.count,
                                                           word(to_index(table.size())),
                                                           0,
                                                           0};
    add_filter_table(table, group.rows, group.columns, bits_of_float<>);
    taps += group.rows.max_taps * (group.columns.max_taps + 1);
  }
  if (taps > 3 * longest_loop)
    return task.refuse(
        "this shrinks the frame too much for a GPU to average it: switch antialias off, or use a host frame");

  const auto quad_of = [](const std::array<float, 3>& three) { return Float4{three[0], three[1], three[2], 0}; };
  for (std::size_t c = 0; c < 3; ++c) p.colors[c] = bit_cast<Float4>(op.colors[c]);
  p.result = place_of(output.desc);
  p.mean = quad_of(op.options.mean);
  p.scale = quad_of(op.options.scale);
  p.top = word(op.place.target.top);
  p.left = word(op.place.target.left);
  p.height = word(op.place.target.height);
  p.width = word(op.place.target.width);
  p.channels = word(op.channels());
  p.bar_level = op.options.bar_level;
  const Index pixels = output.desc.elements() / op.channels();
  task.launch({Source::frame}, p, {bytes, task.table(table), Operand(), output}, pixels, 16 * pixels * taps);
  task.note("frame");
}

}  // namespace tenon::detail::gpu
