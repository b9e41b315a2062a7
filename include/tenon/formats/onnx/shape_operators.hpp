// ONNX's operators that rearrange tensors, or compute with their shapes.
#pragma once

#include "tenon/formats/onnx/lowering.hpp"

namespace tenon::detail::onnx {

TENON_SETUP Operand identity(const LayerUse& use) { return use.input(); }

/// Its mask keeps everything.
TENON_SETUP Operands dropout(const LayerUse& use) {
  const std::vector<Index> training = use.b.values_of<Index>(use.optional(2));
  if ((!training.empty() && training[0] != 0) || (use.version < 7 && !use.flag("is_test"))) refuse_training();
  return {use.input(), lower::broadcast(use.b.scalar(bool_type, 1), use.input().shape())};
}

/// The reader has made a constant of any that holds a tensor.
TENON_SETUP Operand constant(const LayerUse& use) {
  if (use.attribute("value_float")) return use.b.scalar(DataType::float32, use.real("value_float", 0));
  if (use.attribute("value_int")) return use.b.constant({}, std::vector{use.integer("value_int")}.data());
  if (const Attribute* list = use.attribute("value_ints"))
    return use.b.constant({list->integers.size()}, list->integers.data());
  if (const Attribute* list = use.attribute("value_floats"))
    return use.b.cast(use.b.constant({list->reals.size()}, list->reals.data()), DataType::float32);
  fail("only constants of numbers, stored densely, are supported");
}

TENON_SETUP Operand constant_of_shape(const LayerUse& use) {
  const Operand value = use.tensor("value");
  const Operand one = value ? lower::reshape(use.b, value, {}) : use.b.scalar(DataType::float32, 0);
  return lower::broadcast(one, use.b.values_of<Index>(use.input()));
}

TENON_SETUP Operand shape(const LayerUse& use) {
  const Shape extents = use.input().shape();
  const Index rank = extents.rank(), start = lower::clamped_position(use.integer("start", 0), rank, 0, rank);
  return use.b.constant({lower::clamped_position(use.integer("end", rank), rank, start, rank) - start},
                        extents.begin() + start);
}

TENON_SETUP Operand size(const LayerUse& use) {
  return use.b.constant({}, std::vector{use.input().desc.elements()}.data());
}
TENON_SETUP Operand range(const LayerUse& use) {
  return lower::data_dependent(
      use.b, lower::range(use.b, use.input(), use.input(1), use.input(2), lower::Counting::by_product), 0);
}

TENON_SETUP Operand cast(const LayerUse& use) {
  if (use.integer("to") == bool_code) return lower::as_bool(use.b, use.input());
  const DataType type = element_type(use.integer("to"));
  return use.b.cast(use.b.cast(use.input(), type), working_type(type));  // which rounds, if the type is half
}
/// See declare_results() for the attribute.
TENON_SETUP Operand cast_like(const LayerUse& use) {
  return use.attribute("to") ? cast(use) : use.b.cast(use.input(), use.input(1).type());
}

TENON_SETUP Operand reshape(const LayerUse& use) {
  const Operand x = use.input();
  Shape target = use.list("shape", 1);
  for (int axis = 0; axis < std::min(target.rank(), x.rank()); ++axis)
    if (target[axis] == 0 && !use.flag("allowzero")) target[axis] = x.shape()[axis];
  return lower::reshape(use.b, x, target);
}

TENON_SETUP Operand flatten(const LayerUse& use) {
  const Index axis = use.integer("axis", 1);
  const int rank = use.input().rank();
  return lower::flatten(use.b, use.input(), axis == rank ? rank : resolve_axis(axis, rank));
}

TENON_SETUP Operand squeeze(const LayerUse& use) {
  return lower::squeeze(use.input(), use.axes(use.input().rank(), 1));
}

TENON_SETUP Operand unsqueeze(const LayerUse& use) {
  Operand x = use.input();
  const int rank = x.rank() + Axes(use.list("axes", 1)).rank();
  const Axes axes = use.axes(rank, 1);
  for (int axis = 0; axis < rank; ++axis)
    if (std::count(axes.begin(), axes.end(), axis) > 0) x.desc = with_axis(x.desc, axis);
  return x;
}

TENON_SETUP Operand transpose(const LayerUse& use) {
  const Operand x = use.input();
  Axes order = use.list("perm");
  if (order.rank() == 0)
    for (int axis = x.rank() - 1; axis >= 0; --axis) order.push_back(axis);
  return lower::permute(x, order);
}

TENON_SETUP Operand expand(const LayerUse& use) {
  return lower::broadcast(use.input(), broadcast_shapes(use.input().shape(), use.b.values_of<Index>(use.input(1))));
}

TENON_SETUP Operand tile(const LayerUse& use) {
  return lower::tile(use.b, use.input(), use.list_of(use.input().shape().size(), 1, "repeats", 1));
}

TENON_SETUP Operand slice(const LayerUse& use) {
  Operand x = use.input();
  const std::vector<Index> starts = use.list("starts", 1), ends = use.list_of(starts.size(), 0, "ends", 2);
  const std::vector<Index> steps = use.list_of(starts.size(), 1, "steps", 4);
  Axes axes = use.axes(x.rank(), 3);
  if (axes.rank() == 0) axes = all_axes(x.rank());
  if (starts.size() > axes.size()) fail("it has ", starts.size(), " starts for ", axes.size(), " axes");
  for (std::size_t i = 0; i < starts.size(); ++i)
    x = lower::data_dependent(use.b, lower::slice(x, static_cast<int>(axes[i]), starts[i], ends[i], steps[i]),
                              static_cast<int>(axes[i]));
  return x;
}

/// With no sizes the parts are equal, but for a shorter last one.
TENON_SETUP Operands split(const LayerUse& use) {
  const int axis = resolve_axis(use.integer("axis", 0), use.input().rank());
  if (const Index count = to_index(use.layer.outputs.size()); use.integer("num_outputs", count) != count)
    fail("its num_outputs is ", use.integer("num_outputs"), ", but it has ", count, ": the file is damaged");
  const Index extent = use.input().shape()[axis], equal = ceil_div(extent, to_index(use.layer.outputs.size()));
  std::vector<Index> sizes = use.list_of(use.layer.outputs.size(), equal, "split", 1);
  if (use.list("split", 1).empty())
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::clamp<Index>(extent - to_index(i) * equal, 0, equal);
  return lower::split(use.input(), axis, sizes);
}

TENON_SETUP Operand concat(const LayerUse& use) { return lower::concat(use.b, use.inputs, use.integer("axis", 1)); }

TENON_SETUP Operand pad(const LayerUse& use) {
  const Operand x = use.input();
  const Axes axes = use.optional(3) ? use.axes(x.rank(), 3) : all_axes(x.rank());
  const std::vector<Index> pads = use.list_of(2 * axes.size(), 0, "pads", 1);
  Shape before = repeated(0, x.rank()), after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[i + axes.size()];
  }
  const Operand value = is_present(use.optional(2).desc) ? lower::reshape(use.b, use.input(2), {})
                                                         : use.b.scalar(x.type(), use.real("value", 0));
  return lower::pad(use.b, x, before, after,
                    static_cast<Border>(use.choice("mode", {"constant", "edge", "reflect", "wrap"})), value);
}

/// An odd row or column comes or goes at the end.
TENON_SETUP Operand center_crop_pad(const LayerUse& use) {
  const Operand x = use.input();
  const Axes axes = use.attribute("axes") ? use.axes(x.rank()) : all_axes(x.rank());
  const std::vector<Index> sizes = use.input_list(1, axes.size());
  Shape before = repeated(0, x.rank()), after = before;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    expect_at_least(0, "size", sizes[i]);
    const Index growth = sizes[i] - x.shape()[axes[i]];
    before[axes[i]] = growth / 2;
    after[axes[i]] = growth - growth / 2;
  }
  return lower::pad(use.b, x, before, after, Border::constant, use.b.scalar(x.type(), 0));
}

/// Of the first opsets. Its border is left, top, right and bottom, and its scale is the size of the result.
TENON_SETUP Operand crop(const LayerUse& use) {
  const Operand x = use.input_of_rank(0, 4);
  const std::vector<Index> border = use.list_of(4, 0, "border"), size = use.list_of(2, 0, "scale");
  TensorDesc kept = x.desc;
  for (std::size_t i = 0; i < 2; ++i) {
    const Index start = border[1 - i], axis = row_axis + to_index(i);
    expect_at_least(0, "border", {start, border[3 - i]});
    kept =
        sliced(kept, axis, start, use.attribute("scale") ? plus(start, size[i]) : x.shape()[axis] - border[3 - i], 1);
  }
  return x.viewed_as(kept);
}

TENON_SETUP Operand depth_to_space(const LayerUse& use) {
  return lower::depth_to_space(use.b, use.input(), use.integer("blocksize"), use.choice("mode", {"DCR", "CRD"}) == 1);
}
TENON_SETUP Operand space_to_depth(const LayerUse& use) {
  return lower::space_to_depth(use.b, use.input(), use.integer("blocksize"));
}

}  // namespace tenon::detail::onnx
