// ONNX's operators that rearrange tensors, or compute with their shapes.
#pragma once

#include "tenon/formats/onnx/node.hpp"
#include "tenon/formats/onnx/tensors.hpp"

namespace tenon::detail::onnx {

inline Operand identity(const Use& use) { return use.input(); }

inline Operand dropout(const Use& use) {
  const std::vector<Index> training = use.b.values_of<Index>(use.optional(2));
  if (!training.empty() && training[0] != 0) fail("it is in training mode: export the model after calling eval()");
  return use.input();
}

inline Operand constant(const Use& use) {
  if (const Attribute* value = use.attribute("value"); value && value->tensor) return use.b.constant(value->tensor);
  if (use.attribute("value_float")) return use.b.scalar(DataType::float32, use.real("value_float", 0));
  if (use.attribute("value_int")) return use.b.constant({}, std::vector{use.integer("value_int")}.data());
  if (const Attribute* list = use.attribute("value_ints"))
    return use.b.constant({list->integers.size()}, list->integers.data());
  if (const Attribute* list = use.attribute("value_floats"))
    return use.b.cast(use.b.constant({list->reals.size()}, list->reals.data()), DataType::float32);
  fail("only constants of numbers, stored densely, are supported");
}

inline Operand constant_of_shape(const Use& use) {
  const Attribute* value = use.attribute("value");
  const Operand one = value && value->tensor ? lower::reshape(use.b, use.b.constant(value->tensor), {})
                                             : use.b.scalar(DataType::float32, 0);
  return one.viewed_as(broadcast_to(one.desc, dense(one.type(), use.b.values_of<Index>(use.input())).shape));
}

/// A position that may count from the end, brought into low..high.
inline Index clamped_position(Index position, Index extent, Index low, Index high) {
  return std::max(low, std::min(position < 0 ? position + extent : position, high));
}

inline Operand shape(const Use& use) {
  const Shape extents = use.input().shape();
  const Index rank = extents.rank(), start = clamped_position(use.integer("start", 0), rank, 0, rank);
  return use.b.constant({clamped_position(use.integer("end", rank), rank, start, rank) - start},
                        extents.begin() + start);
}

template <class T>
Operand range_of(const Use& use) {
  const auto scalar = [&](std::size_t position) {
    return use.b.values_of<T>(lower::reshape(use.b, use.input(position), {}))[0];
  };
  const T start = scalar(0), step = scalar(2);
  const double count =
      std::ceil((static_cast<double>(scalar(1)) - static_cast<double>(start)) / static_cast<double>(step));
  if (step == 0 || is_nan(count)) fail("it cannot count from ", start, " to ", scalar(1), " in steps of ", step);
  Tensor<T> values({std::max<Index>(narrow<Index>(count), 0)});
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = plus(start, times(static_cast<T>(i), step));
  return use.b.cast(use.b.constant(values.shape(), values.data()), use.input().type());
}
inline Operand range(const Use& use) {
  return is_floating(use.input().type()) ? range_of<double>(use) : range_of<Index>(use);
}

inline Operand cast(const Use& use) {
  if (use.integer("to") == bool_code) fail("casting to bool is not supported");
  return use.b.cast(use.input(), working_type(element_type(use.integer("to"))));
}

inline Operand reshape(const Use& use) {
  const Operand x = use.input();
  Shape target = use.list("shape", 1);
  for (int axis = 0; axis < std::min(target.rank(), x.rank()); ++axis)
    if (target[axis] == 0 && !use.flag("allowzero")) target[axis] = x.shape()[axis];
  return lower::reshape(use.b, x, target);
}

inline Operand flatten(const Use& use) {
  const Index axis = use.integer("axis", 1);
  const int rank = use.input().rank();
  return lower::flatten(use.b, use.input(), axis == rank ? rank : resolve_axis(axis, rank));
}

inline bool contains(const Axes& axes, int axis) { return std::find(axes.begin(), axes.end(), axis) != axes.end(); }

inline Operand squeeze(const Use& use) {
  const Operand x = use.input();
  const Axes axes = use.axes(x.rank(), 1);
  TensorDesc desc = x.desc;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (contains(axes, axis) && x.shape()[axis] != 1)
      fail("cannot squeeze axis ", axis, " of ", x.shape(), ": its extent is not 1");
    if (axes.rank() == 0 ? x.shape()[axis] == 1 : contains(axes, axis)) desc = without_axis(desc, axis);
  }
  return x.viewed_as(desc);
}

inline Operand unsqueeze(const Use& use) {
  Operand x = use.input();
  const int rank = x.rank() + Axes(use.list("axes", 1)).rank();
  const Axes axes = use.axes(rank, 1);
  for (int axis = 0; axis < rank; ++axis)
    if (contains(axes, axis)) x.desc = with_axis(x.desc, axis);
  return x;
}

inline Operand transpose(const Use& use) {
  const Operand x = use.input();
  Axes order = use.list("perm");
  if (order.rank() == 0)
    for (int axis = x.rank() - 1; axis >= 0; --axis) order.push_back(axis);
  return x.viewed_as(permuted(x.desc, order));
}

inline Operand expand(const Use& use) {
  const Operand x = use.input();
  const Shape target = broadcast_shapes(x.shape(), use.b.values_of<Index>(use.input(1)));
  return x.viewed_as(broadcast_to(x.desc, dense(x.type(), target).shape));
}

inline Operand tile(const Use& use) {
  Operand x = use.input();
  const std::vector<Index> repeats = use.list_of(x.shape().size(), 1, "repeats", 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Index times = repeats[to_size(axis)];
    const Shape tiled = spliced(x.shape(), axis, 1, {Shape{times, x.shape()[axis]}.elements()});
    if (times != 1) x = lower::reshape(use.b, x.viewed_as(with_axis(x.desc, axis, times)), tiled);
  }
  return x;
}

inline Operand slice(const Use& use) {
  Operand x = use.input();
  const std::vector<Index> starts = use.list("starts", 1), ends = use.list_of(starts.size(), 0, "ends", 2);
  const std::vector<Index> steps = use.list_of(starts.size(), 1, "steps", 4);
  Axes axes = use.axes(x.rank(), 3);
  if (axes.rank() == 0) axes = all_axes(x.rank());
  if (starts.size() > axes.size()) fail("it has ", starts.size(), " starts for ", axes.size(), " axes");
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (steps[i] == 0) fail("a step cannot be 0");
    const Index extent = x.shape()[axes[i]], step = std::clamp(steps[i], -extent - 1, extent + 1);
    const Index last = step > 0 ? extent : extent - 1, start = clamped_position(starts[i], extent, 0, last);
    const Index distance = clamped_position(ends[i], extent, step > 0 ? 0 : -1, last) - start;
    const Index count = extent == 0 ? 0 : ceil_div(std::max<Index>(step > 0 ? distance : -distance, 0), std::abs(step));
    x.desc = narrowed(x.desc, static_cast<int>(axes[i]), start, count, step);
  }
  return x;
}

inline Operands split(const Use& use) {
  const Operand x = use.input();
  const int axis = resolve_axis(use.integer("axis", 0), x.rank());
  const Index extent = x.shape()[axis], equal = ceil_div(extent, to_index(use.node.outputs.size()));
  const bool has_sizes = !use.list("split", 1).empty();
  Operands parts;
  Index start = 0;
  for (const Index size : use.list_of(use.node.outputs.size(), equal, "split", 1)) {
    if (has_sizes && (size < 0 || size > extent - start)) break;
    parts.push_back(x.viewed_as(narrowed(x.desc, axis, start, std::min(size, extent - start))));
    start += parts.back().shape()[axis];
  }
  if (start != extent || parts.size() != use.node.outputs.size())
    fail("its sizes do not add up to axis ", axis, " of ", x.shape());
  return parts;
}

inline Operand concat(const Use& use) { return lower::concat(use.b, use.inputs, use.integer("axis", 1)); }
inline Operand gather(const Use& use) {
  return lower::gather(use.b, use.input(), use.input(1), use.integer("axis", 0));
}

inline Operand pad(const Use& use) {
  const Operand x = use.input();
  const Axes axes = use.optional(3) ? use.axes(x.rank(), 3) : all_axes(x.rank());
  const std::vector<Index> pads = use.list_of(2 * axes.size(), 0, "pads", 1);
  Shape before = repeated(0, x.rank()), after = before;
  for (std::size_t i = 0; i < axes.size(); ++i)
    std::tie(before[axes[i]], after[axes[i]]) = std::pair(pads[i], pads[i + axes.size()]);
  const Operand value = is_present(use.optional(2).desc) ? lower::reshape(use.b, use.input(2), {})
                                                         : use.b.scalar(x.type(), use.real("value", 0));
  return lower::pad(use.b, x, before, after,
                    static_cast<lower::Border>(use.choice("mode", {"constant", "edge", "reflect", "wrap"})), value);
}

/// Reshapes to `parts`, reorders those, and reshapes to `result`.
inline Operand regroup(const Use& use, const Shape& parts, const Axes& order, const Shape& result) {
  const Operand x = lower::reshape(use.b, use.input(), parts);
  return lower::reshape(use.b, x.viewed_as(permuted(x.desc, order)), result);
}

struct BlockedImage {
  explicit BlockedImage(const Use& use) : block(use.integer("blocksize")) {
    const Shape image = as_nchw("it", use.input().desc, Layout::nchw).shape;
    if (block < 1 || block > 1 << 12) fail("its block size cannot be ", block);
    std::tie(n, c, h, w) = std::tuple(image[0], image[1], image[2], image[3]);
  }
  Index block, n = 0, c = 0, h = 0, w = 0;
};

inline Operand depth_to_space(const Use& use) {
  const auto [k, n, c, h, w] = BlockedImage(use);
  const Shape result{n, c / (k * k), Shape{h, k}.elements(), Shape{w, k}.elements()};
  if (use.choice("mode", {"DCR", "CRD"}) == 0)
    return regroup(use, {n, k, k, result[1], h, w}, {0, 3, 4, 1, 5, 2}, result);
  return regroup(use, {n, result[1], k, k, h, w}, {0, 1, 4, 2, 5, 3}, result);
}

inline Operand space_to_depth(const Use& use) {
  const auto [k, n, c, h, w] = BlockedImage(use);
  return regroup(use, {n, c, h / k, k, w / k, k}, {0, 3, 5, 1, 2, 4}, {n, Shape{c, k, k}.elements(), h / k, w / k});
}

}  // namespace tenon::detail::onnx
