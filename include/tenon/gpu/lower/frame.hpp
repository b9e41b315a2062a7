// Preprocessing and warping on the GPU.
#pragma once

#include "tenon/gpu/lower/filter.hpp"
#include "tenon/vision/frame_op.hpp"

namespace tenon::detail::gpu {

// The kernels know this enumeration by position.
static_assert(static_cast<int>(Border::edge) == 1 && static_cast<int>(Border::symmetric) == 4);

TENON_SETUP Sampling sampling_by(const Affine& map, Size2 size, Border border) {
  const auto row = [](double by_x, double by_y, double start) {
    // A line that would overflow a float lies far outside the image, and shortened it still does.
    const double shortening = std::max(std::max({std::abs(by_x), std::abs(by_y), std::abs(start)}) / 1e18, 1.0);
    const auto real = [&](double value) { return static_cast<float>(value / shortening); };
    return Float4{real(by_x), real(by_y), real(start), 0};
  };
  return {row(map.xx, map.xy, map.x0),
          row(map.yx, map.yy, map.y0),
          word(size.height),
          word(size.width),
          static_cast<std::int32_t>(border),
          0};
}

TENON_SETUP void lower(Task& task, const WarpOp& op) {
  with_reals(task, [&](const Operand& image, const Operand& output) {
    const WarpParameters p{
        place_of(image.desc),
        place_of(output.desc),
        sampling_by(op.source, {image.shape()[row_axis], image.shape()[column_axis]}, op.options.border),
        word(output.shape()[batch_axis]),
        word(output.shape()[channel_axis]),
        op.options.interpolation == Interpolation::nearest,
        narrow<float>(op.options.fill)};
    task.launch({Source::warp}, p, {image, Operand(), Operand(), output}, output.desc.elements(),
                64 * output.desc.elements());
    task.note("warp");
  });
}

/// Fills in where the components lie, and gives the tables of their filters, followed by each row's and column's
/// share inside the frame.
TENON_SETUP std::vector<std::int32_t> frame_tables(const FrameOp& op, Index first_byte, const PerPlane& row_bytes,
                                                   FrameParameters& p) {
  std::vector<std::int32_t> table;
  for (const FrameOp::Group& group : op.groups) {
    Index start = first_byte + group.first_byte;
    for (std::size_t plane = 0; plane < to_size(group.plane); ++plane)
      start += plane_rows(op.size.height, plane) * row_bytes[plane];
    p.groups[p.group_count++] = {
        word(start), word(row_bytes[to_size(group.plane)]), word(group.pixel_bytes), word(group.spacing),
        group.count, word(to_index(table.size())),          group.halves_rows,       group.halves_columns};
    add_filter_table(table, group.rows, group.columns, bits_of_float<>);
  }
  p.shares = word(to_index(table.size()));
  for (const std::vector<float>* shares : {&op.row_shares, &op.column_shares})
    for (const float share : *shares) table.push_back(bit_cast<std::int32_t>(share));
  table.push_back(0);  // so that it is never empty
  return table;
}

/// Nothing of the frame or the region is compiled in, so any number of crops share one kernel.
TENON_SETUP void lower(Task& task, const FrameOp& op, const PerPlane& row_bytes) {
  Index taps = 0;
  for (const FrameOp::Group& group : op.groups)
    taps += op.source ? 6 * op.samples.height * op.samples.width : group.rows.max_taps * (group.columns.max_taps + 1);
  if (taps > 3 * longest_loop)
    return task.refuse(
        "this shrinks the frame too much for a GPU to average it: switch antialias off, or use a host frame");

  const Operand bytes = task.input(0), output = task.output();
  const bool quantizes = !is_floating(output.type());
  const Operand reals =
      quantizes ? task.temporary(dense(DataType::float32, output.shape(), memory_order(output.desc))) : output;
  const Quantization steps = quantizes ? op.quantization_for(output.type()) : Quantization{1, 0};
  FrameParameters p{};
  const std::vector<std::int32_t> table = frame_tables(op, bytes.desc.offset, row_bytes, p);
  const auto quad_of = [](const std::array<float, 3>& three) { return Float4{three[0], three[1], three[2], 0}; };
  for (std::size_t c = 0; c < 3; ++c) p.colors[c] = detail::bit_cast<Float4>(op.colors[c]);
  p.result = place_of(reals.desc);
  p.sampling = sampling_by(op.source.value_or(Affine()), op.size, op.options.border);
  p.mean = quad_of(op.options.mean);
  p.scale = quad_of(op.options.scale);
  p.top = word(op.shown.top);
  p.left = word(op.shown.left);
  p.height = word(op.shown.height);
  p.width = word(op.shown.width);
  p.channels = word(op.channels());
  p.samples_down = op.source ? word(op.samples.height) : 0;
  p.samples_across = word(op.samples.width);
  p.bar_level = op.options.bar_level;
  p.steps_per_unit = 1 / steps.scale;
  p.zero_point = static_cast<float>(steps.zero_point);
  const Index pixels = output.desc.elements() / op.channels();
  task.launch({Source::frame}, p, {bytes, task.table(table), Operand(), reals}, pixels, 16 * pixels * taps);
  if (quantizes) launch_copy(task, reals, output, Fraction::round);
  task.note("frame");
}

}  // namespace tenon::detail::gpu
