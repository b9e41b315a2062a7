// Layers that only rearrange. Most are views and cost nothing; the rest are copies, which a pass may elide.
#pragma once

#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail::lower {

/// If x is all of a copy that a reshape has made: what that was made from. Otherwise x itself.
TENON_SETUP Operand before_reshaping(Builder& b, const Operand& x) {
  const auto found = b.reshaped_from().find(x.storage);
  const bool is_whole =
      found != b.reshaped_from().end() && is_dense(x.desc) && x.desc.elements() == found->second.desc.elements();
  return is_whole ? found->second : x;
}

TENON_SETUP Operand reshape(Builder& b, const Operand& x, const Shape& target) {
  const Shape shape = resolve_reshape(x.shape(), target);
  // One that undoes an earlier reshape needs neither's copy.
  for (const Operand& source : {before_reshaping(b, x), x})
    if (const auto view = reshaped(source.desc, shape)) return source.viewed_as(*view);
  // An image that is put together again, as after a channel shuffle, should stay channels-last.
  if (shape.rank() == 4 && fastest_axis(x.desc) != x.rank() - 1) {
    const TensorDesc image = channels_last(x.type(), shape);
    if (const auto place = reshaped(image, x.shape())) return b.assemble(image, {{x, *place}});
  }
  const Operand copy = b.assemble(dense(x.type(), shape), {{x, dense(x.type(), x.shape())}});
  if (!b.is_constant(copy)) b.reshaped_from()[copy.storage] = x;
  return copy;
}

/// A matrix, with the axes before `axis` as its rows.
TENON_SETUP Operand flatten(Builder& b, const Operand& x, int axis) {
  return reshape(b, x, {sub_shape(x.shape(), 0, axis).elements(), sub_shape(x.shape(), axis, x.rank()).elements()});
}

TENON_SETUP Operand permute(const Operand& x, const Axes& order) { return x.viewed_as(permuted(x.desc, order)); }

TENON_SETUP Operand squeeze(const Operand& x, const Axes& axes) { return x.viewed_as(squeezed(x.desc, axes)); }

TENON_SETUP Operand broadcast(const Operand& x, const Shape& shape) {
  return x.viewed_as(broadcast_to(x.desc, dense(x.type(), shape).shape));
}

/// A position that may count from the end, brought into low..high.
TENON_SETUP Index clamped_position(Index position, Index extent, Index low, Index high) {
  return std::max(low, std::min(position < 0 ? position + extent : position, high));
}

/// As in Python: positions may count from the end or lie outside, and the step may be negative.
TENON_SETUP Operand slice(const Operand& x, int axis, Index begin, Index end, Index given_step = 1) {
  if (given_step == 0) fail("a step cannot be 0");
  const Index extent = x.shape()[axis], step = std::clamp(given_step, -extent - 1, extent + 1);
  const Index last = step > 0 ? extent : extent - 1, start = clamped_position(begin, extent, 0, last);
  const Index distance = clamped_position(end, extent, step > 0 ? 0 : -1, last) - start;
  const Index count = extent == 0 ? 0 : ceil_div(std::max<Index>(step > 0 ? distance : -distance, 0), std::abs(step));
  return x.viewed_as(narrowed(x.desc, axis, start, count, step));
}

TENON_SETUP Operands split(const Operand& x, int axis, const std::vector<Index>& sizes) {
  Operands parts;
  Index start = 0;
  for (const Index size : sizes) {
    if (size < 0 || size > x.shape()[axis] - start) break;
    parts.push_back(x.viewed_as(narrowed(x.desc, axis, std::exchange(start, start + size), size)));
  }
  if (start != x.shape()[axis] || parts.size() != sizes.size())
    fail("its sizes do not add up to axis ", axis, " of ", x.shape());
  return parts;
}

TENON_SETUP Operand tile(Builder& b, Operand x, const Shape& repeats) {
  if (repeats.rank() != x.rank())
    fail("cannot repeat ", x.shape(), " by ", repeats, ": it needs one count for each axis");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Shape tiled = spliced(x.shape(), axis, 1, {Shape{repeats[axis], x.shape()[axis]}.elements()});
    if (repeats[axis] != 1) x = reshape(b, x.viewed_as(with_axis(x.desc, axis, repeats[axis])), tiled);
  }
  return x;
}

/// Reshapes to `parts`, reorders those, and reshapes to `result`.
TENON_SETUP Operand regroup(Builder& b, const Operand& x, const Shape& parts, const Axes& order, const Shape& result) {
  return reshape(b, permute(reshape(b, x, parts), order), result);
}

/// The extents of an NCHW image that is cut into square blocks.
struct BlockedImage {
  TENON_SETUP BlockedImage(const Operand& x, Index side) : block(side) {
    const Shape image = as_nchw("it", x.desc, Layout::nchw).shape;
    if (block < 1 || block > 1 << 12) fail("its block size cannot be ", block);
    n = image[0];
    c = image[1];
    h = image[2];
    w = image[3];
  }
  Index block, n = 0, c = 0, h = 0, w = 0;
};

/// Each pixel of a block has a run of the channels or, if `interleaved`, each channel has a run for its block.
TENON_SETUP Operand depth_to_space(Builder& b, const Operand& x, Index block, bool interleaved = false) {
  const auto [k, n, c, h, w] = BlockedImage(x, block);
  const Shape result{n, c / (k * k), Shape{h, k}.elements(), Shape{w, k}.elements()};
  if (interleaved) return regroup(b, x, {n, result[1], k, k, h, w}, {0, 1, 4, 2, 5, 3}, result);
  return regroup(b, x, {n, k, k, result[1], h, w}, {0, 3, 4, 1, 5, 2}, result);
}

TENON_SETUP Operand space_to_depth(Builder& b, const Operand& x, Index block) {
  const auto [k, n, c, h, w] = BlockedImage(x, block);
  return regroup(b, x, {n, c, h / k, k, w / k, k}, {0, 3, 5, 1, 2, 4}, {n, Shape{c, k, k}.elements(), h / k, w / k});
}

TENON_SETUP Operand concat(Builder& b, const Operands& given, Index given_axis) {
  if (given.empty()) fail("there is nothing to concatenate");
  const int axis = resolve_axis(given_axis, given[0].rank());
  // Each layer of a dense block lists all the parts of the one before, and adds its own. Nested in each other, those
  // concatenations come to share one tensor, and need no copy.
  Builder::Concatenation& latest = b.latest_concatenation();
  Operands parts = given;
  if (latest.axis == axis && latest.parts.size() < given.size() &&
      std::equal(latest.parts.begin(), latest.parts.end(), given.begin(),
                 [](const Operand& x, const Operand& y) { return are_same(x, y); })) {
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

}  // namespace tenon::detail::lower
