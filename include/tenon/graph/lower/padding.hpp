// Borders around a tensor.
#pragma once

#include "tenon/graph/lower/builder.hpp"
#include "tenon/ops/border.hpp"

namespace tenon::detail::lower {

/// Positions of a padded axis that come from evenly spaced positions of the input.
struct BorderRun {
  Index start, count, source, step;
};

TENON_SETUP std::vector<BorderRun> border_runs(Border border, Index extent, Index before, Index total) {
  if (extent == 0) fail("an empty tensor can be padded only with a constant");
  const auto source_of = [&](Index position) { return brought_inside(position - before, extent, border); };
  std::vector<BorderRun> runs;
  for (Index start = 0, end = 0; start < total; start = end) {
    const Index source = source_of(start), step = source_of(start + 1) - source;
    for (end = start + 1; end < total && source_of(end) == source + (end - start) * step;) ++end;
    runs.push_back({start, end - start, source, step});
  }
  return runs;
}

/// Negative amounts crop. `value` is the scalar for a constant border.
TENON_SETUP Operand pad(Builder& b, Operand x, Shape before, Shape after, Border border, const Operand& value) {
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto is_sane = [&](Index amount) { return amount >= -shape[axis] && amount <= max_window_setting; };
    const Index cut_front = is_sane(before[axis]) ? std::max<Index>(-before[axis], 0) : 0;
    if (!is_sane(before[axis]) || !is_sane(after[axis]) || cut_front - after[axis] > shape[axis])
      fail("cannot pad axis ", axis, " of ", x.shape(), " by ", before[axis], " and ", after[axis]);
    x.desc = narrowed(x.desc, axis, cut_front, shape[axis] - cut_front + std::min<Index>(after[axis], 0));
    shape[axis] += before[axis] + after[axis];
    before[axis] += cut_front;
  }
  if (shape == x.shape()) return x;

  const TensorDesc whole = dense(x.type(), shape, memory_order(x.desc));
  b.allowance().check(whole);
  std::vector<Builder::Piece> pieces{{x, whole}};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Index extent = x.shape()[axis], end = before[axis] + extent;
    if (extent == shape[axis]) continue;
    if (border == Border::constant) {  // the first piece shrinks to the middle, and sheds a border on each side
      const TensorDesc rest = std::exchange(pieces[0].place, narrowed(pieces[0].place, axis, before[axis], extent));
      pieces.push_back({value, narrowed(rest, axis, 0, before[axis])});
      pieces.push_back({value, narrowed(rest, axis, end, shape[axis] - end)});
      continue;
    }
    // A border that is wider than the tensor repeats it, in a step for each time.
    const Index max_runs = 3 + (border == Border::edge || extent < 2 ? 0 : shape[axis] / (extent - 1));
    b.allowance().check_bytes(static_cast<double>(max_runs) * static_cast<double>(pieces.size() * sizeof(Step)));
    const std::vector<BorderRun> runs = border_runs(border, extent, before[axis], shape[axis]);
    for (const auto& [source, place] : std::exchange(pieces, {}))
      for (const BorderRun& run : runs)
        pieces.push_back({source.viewed_as(narrowed(source.desc, axis, run.source, run.count, run.step)),
                          narrowed(place, axis, run.start, run.count)});
  }
  const Operand padded = b.assemble(whole, pieces);
  if (border == Border::constant && b.is_constant(value) && b.values_of<double>(value) == std::vector{0.0})
    b.zero_borders()[padded.storage] = {x, whole, before};
  return padded;
}

}  // namespace tenon::detail::lower
