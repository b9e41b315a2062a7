// Layers that only rearrange. Most are views and cost nothing; the rest are copies, which a pass may elide.
#pragma once

#include "tenon/graph/builder.hpp"

namespace tenon::detail::lower {

inline Operand reshape(Builder& b, const Operand& x, const Shape& target) {
  const Shape shape = resolve_reshape(x.shape(), target);
  if (const auto view = reshaped(x.desc, shape)) return x.viewed_as(*view);
  // An image that is put together again, as after a channel shuffle, should stay channels-last.
  if (shape.rank() == 4 && fastest_axis(x.desc) != x.rank() - 1) {
    const TensorDesc image = channels_last(x.type(), shape);
    if (const auto place = reshaped(image, x.shape())) return b.assemble(image, {{x, *place}});
  }
  return b.assemble(dense(x.type(), shape), {{x, dense(x.type(), x.shape())}});
}

/// A matrix, with the axes before `axis` as its rows.
inline Operand flatten(Builder& b, const Operand& x, int axis) {
  return reshape(b, x, {sub_shape(x.shape(), 0, axis).elements(), sub_shape(x.shape(), axis, x.rank()).elements()});
}

inline Operand concat(Builder& b, const Operands& given, Index given_axis) {
  if (given.empty()) fail("there is nothing to concatenate");
  const int axis = resolve_axis(given_axis, given[0].rank());
  // Each layer of a dense block lists all the parts of the one before, and adds its own. Nested in each other, those
  // concatenations come to share one tensor, and need no copy.
  Builder::Concatenation& latest = b.latest_concatenation();
  const auto is_same = [](const Operand& x, const Operand& y) {
    return x.storage == y.storage && same_places(x.desc, y.desc);
  };
  Operands parts = given;
  if (latest.axis == axis && latest.parts.size() < given.size() &&
      std::equal(latest.parts.begin(), latest.parts.end(), given.begin(), is_same)) {
    parts.erase(parts.begin() + 1, parts.begin() + static_cast<std::ptrdiff_t>(latest.parts.size()));
    parts[0] = latest.result;
  }
  const Operand* leader = parts.data();
  Shape shape = spliced(leader->shape(), axis, 1, {0});
  for (const Operand& part : parts) {
    expect_same_type("concatenation", parts[0].desc, part.desc);
    if (part.rank() != shape.rank() || spliced(part.shape(), axis, 1, {shape[axis]}) != shape)
      fail("cannot concatenate ", parts[0].shape(), " and ", part.shape(), " along axis ", axis,
           ": the other extents must match");
    shape[axis] += part.shape()[axis];
    shape.elements();  // refuses a sum that could go on to overflow
    if (part.desc.elements() > leader->desc.elements()) leader = &part;
  }
  if (shape == leader->shape()) return *leader;
  const TensorDesc whole = dense(leader->type(), shape, memory_order(leader->desc));
  std::vector<Builder::Piece> pieces;
  Index start = 0;
  for (const Operand& part : parts) {
    pieces.push_back({part, narrowed(whole, axis, start, part.shape()[axis])});
    start += part.shape()[axis];
  }
  latest = {given, axis, b.assemble(whole, pieces)};
  return latest.result;
}

/// The axes of `positions` take the place of `axis`.
inline Operand gather(Builder& b, const Operand& x, const Operand& positions, Index given_axis) {
  if (is_floating(positions.type())) fail("indices must be integers, not ", positions.type());
  const int axis = resolve_axis(given_axis, x.rank());
  const Shape shape = spliced(x.shape(), axis, 1, positions.shape());
  if (b.is_constant(positions) && positions.desc.elements() == 1) {
    const Index position = GatherOp{axis}.checked(b.values_of<Index>(positions)[0], x.shape());
    return reshape(b, x.viewed_as(narrowed(x.desc, axis, position, 1)), shape);
  }
  const Operand list = reshape(b, b.cast(positions, DataType::int64), {positions.desc.elements()});
  return reshape(b, b.emit(describe_gather(x.desc, list.desc, axis), {x, list}, all_axes(x.rank())), shape);
}

enum class Border { constant, edge, reflect, wrap };

/// Positions of a padded axis that come from evenly spaced positions of the input.
struct BorderRun {
  Index start, count, source, step;
};

inline std::vector<BorderRun> border_runs(Border border, Index extent, Index before, Index total) {
  if (extent == 0) fail("an empty tensor can be padded only with a constant");
  const auto source_of = [&](Index position) {
    const Index at = position - before, period = border == Border::wrap ? extent : 2 * extent - 2;
    if (border == Border::edge || extent == 1) return std::clamp<Index>(at, 0, extent - 1);
    const Index phase = (at % period + period) % period;
    return phase < extent ? phase : period - phase;
  };
  std::vector<BorderRun> runs;
  for (Index start = 0, end = 0; start < total; start = end) {
    const Index source = source_of(start), step = source_of(start + 1) - source;
    for (end = start + 1; end < total && source_of(end) == source + (end - start) * step;) ++end;
    runs.push_back({start, end - start, source, step});
  }
  return runs;
}

/// Negative amounts crop. `value` is the scalar for a constant border.
inline Operand pad(Builder& b, Operand x, Shape before, Shape after, Border border, const Operand& value) {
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
    const std::vector<BorderRun> runs = border_runs(border, extent, before[axis], shape[axis]);
    for (const auto& [source, place] : std::exchange(pieces, {}))
      for (const BorderRun& run : runs)
        pieces.push_back({source.viewed_as(narrowed(source.desc, axis, run.source, run.count, run.step)),
                          narrowed(place, axis, run.start, run.count)});
  }
  return b.assemble(whole, pieces);
}

}  // namespace tenon::detail::lower
