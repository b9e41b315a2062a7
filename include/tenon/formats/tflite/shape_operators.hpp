// TFLite's operators that rearrange tensors, or compute with their shapes.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"
#include "tenon/graph/lower/selection.hpp"

namespace tenon::detail::tflite {

TENON_SETUP Operand cast(const LayerUse& use) {
  return result_of(use).is_bool ? lower::as_bool(use.b, use.input()) : use.b.cast(use.input(), result_type(use));
}

/// The dialect dequantises the input and quantises the result, so little is left to do.
TENON_SETUP Operand convert(const LayerUse& use) {
  return use.b.cast(use.input(), result_of(use).quantization.each.empty() ? result_type(use) : DataType::float32);
}

TENON_SETUP Operand extents_as_result(const LayerUse& use, const Shape& extents) {
  return use.b.cast(use.b.constant({extents.rank()}, extents.begin()), result_type(use));
}
TENON_SETUP Operand shape(const LayerUse& use) { return extents_as_result(use, use.input().shape()); }
TENON_SETUP Operand broadcast_args(const LayerUse& use) {
  return extents_as_result(use, broadcast_shapes(use.input_list(0), use.input_list(1)));
}
TENON_SETUP Operand rank(const LayerUse& use) { return use.b.scalar(DataType::int32, use.input().rank()); }
TENON_SETUP Operand range(const LayerUse& use) {
  return lower::data_dependent(
      use.b, lower::range(use.b, use.input(), use.input(1), use.input(2), lower::Counting::by_sum), 0);
}
TENON_SETUP Operand fill(const LayerUse& use) {
  return lower::broadcast(lower::reshape(use.b, use.input(1), {}), use.input_list(0));
}
TENON_SETUP Operand zeros_like(const LayerUse& use) {
  return lower::broadcast(use.b.scalar(use.input().type(), 0), use.input().shape());
}
TENON_SETUP Operand broadcast_to(const LayerUse& use) { return lower::broadcast(use.input(), use.input_list(1)); }
TENON_SETUP Operand tile(const LayerUse& use) { return lower::tile(use.b, use.input(), use.input_list(1)); }
TENON_SETUP Operand transpose(const LayerUse& use) { return lower::permute(use.input(), use.input_list(1)); }
TENON_SETUP Operand squeeze(const LayerUse& use) { return lower::squeeze(use.input(), use.list("axes")); }

/// Old files have the shape in the options, where [0] means a scalar.
TENON_SETUP Operand reshape(const LayerUse& use) {
  if (use.optional(1) && use.input(1).rank() == 1) return lower::reshape(use.b, use.input(), use.input_list(1));
  const Shape target = use.list("new_shape");
  return lower::reshape(use.b, use.input(), target == Shape{0} ? Shape{} : target);
}

TENON_SETUP Operand with_new_axis(const Operand& x, Index axis) {
  return x.viewed_as(with_axis(x.desc, resolve_axis(axis, x.rank() + 1)));
}
TENON_SETUP Operand expand_dims(const LayerUse& use) { return with_new_axis(use.input(), use.input_integer(1)); }

TENON_SETUP Operand concatenation(const LayerUse& use) {
  return activated(use, lower::concat(use.b, use.inputs, use.integer("axis", 0)));
}
TENON_SETUP Operand pack(const LayerUse& use) {
  Operands parts;
  for (std::size_t i = 0; i < use.inputs.size(); ++i)
    parts.push_back(with_new_axis(use.input(i), use.integer("axis", 0)));
  return lower::concat(use.b, parts, use.integer("axis", 0));
}

TENON_SETUP Operands equal_parts(const LayerUse& use, const Operand& x, Index given_axis) {
  const int axis = resolve_axis(given_axis, x.rank());
  return lower::split(
      x, axis, std::vector<Index>(use.layer.outputs.size(), x.shape()[axis] / to_index(use.layer.outputs.size())));
}
TENON_SETUP Operands split(const LayerUse& use) { return equal_parts(use, use.input(1), use.input_integer(0)); }
TENON_SETUP Operands unpack(const LayerUse& use) {
  Operands parts = equal_parts(use, use.input(), use.integer("axis", 0));
  for (Operand& part : parts) part = lower::squeeze(part, {use.integer("axis", 0)});
  return parts;
}
/// One size may be -1, for "the rest".
TENON_SETUP Operands split_v(const LayerUse& use) {
  const int axis = resolve_axis(use.input_integer(2), use.input().rank());
  std::vector<Index> sizes = use.input_list(1, use.layer.outputs.size());
  Index rest = use.input().shape()[axis];
  for (const Index size : sizes) rest -= std::clamp<Index>(size, 0, rest);
  std::replace(sizes.begin(), sizes.end(), Index{-1}, rest);
  return lower::split(use.input(), axis, sizes);
}

/// A size of -1 reaches to the end.
TENON_SETUP Operand slice(const LayerUse& use) {
  Operand x = use.input();
  const std::vector<Index> starts = use.input_list(1, x.shape().size()), sizes = use.input_list(2, x.shape().size());
  for (std::size_t axis = 0; axis < starts.size(); ++axis)
    x.desc = sliced(x.desc, to_index(axis), starts[axis],
                    sizes[axis] == -1 ? x.shape()[axis] : plus(starts[axis], sizes[axis]), 1);
  return x;
}

/// Each entry is one item of a Python subscript. Five masks say which items leave out their start or their end, and
/// which are `...`, `None` or a single position.
TENON_SETUP Operand strided_slice(const LayerUse& use) {
  const Index open_start = use.integer("begin_mask", 0), open_end = use.integer("end_mask", 0);
  const Index ellipsis = use.integer("ellipsis_mask", 0), new_axis = use.integer("new_axis_mask", 0);
  const Index single = use.integer("shrink_axis_mask", 0);
  const Shape starts = use.input_list(1), ends = use.input_list(2, starts.size()),
              steps = use.input_list(3, starts.size());
  const auto is = [](Index mask, int item) { return (mask >> item & 1) != 0; };
  Operand x = use.input();
  int axis = 0;
  for (int item = 0; item < starts.rank(); ++item) {
    if (is(ellipsis, item)) {
      int later = 0;
      for (int other = item + 1; other < starts.rank(); ++other) later += is(new_axis, other) ? 0 : 1;
      axis = std::max(axis, x.rank() - later);
    } else if (is(new_axis, item)) {
      x.desc = with_axis(x.desc, axis++);
    } else if (is(single, item)) {
      x = lower::gather(use.b, x, use.b.constant({}, std::vector{is(open_start, item) ? 0 : starts[item]}.data()),
                        axis);
    } else {
      const Index beyond = steps[item] > 0 ? INT64_MAX / 2 : INT64_MIN / 2;
      const Index end = use.flag("offset") ? plus(starts[item], ends[item]) : ends[item];
      const int sliced = resolve_axis(axis++, x.rank());
      const Index start = is(open_start, item) ? -beyond : starts[item];
      // Backwards from before the start is nothing, as in Python. ONNX, which lower::slice follows, starts at 0.
      x = steps[item] < 0 && start < -x.shape()[sliced]
              ? lower::slice(x, sliced, 0, 0)
              : lower::slice(x, sliced, start, is(open_end, item) ? beyond : end, steps[item]);
    }
  }
  return x;
}

TENON_SETUP Operand reverse(const LayerUse& use) {
  Operand x = use.input();
  for (const Index axis : use.input_list(1)) x = lower::slice(x, resolve_axis(axis, x.rank()), -1, INT64_MIN / 2, -1);
  return x;
}

/// With a batch, the axis moves next to that, and the axes of the indices then move to where it was.
TENON_SETUP Operand gather(const LayerUse& use) {
  const Operand x = use.input(), indices = use.input(1);
  if (!use.flag("batch_dims")) return lower::gather(use.b, x, indices, use.integer("axis", 0));
  const Index given = use.integer("batch_dims");
  const int axis = resolve_axis(use.integer("axis", 0), x.rank());
  const int batch = resolve_axis(given < 0 ? given + indices.rank() : given, std::min(axis, indices.rank()) + 1);
  const Operand moved = lower::permute(x, spliced(spliced(all_axes(x.rank()), axis, 1, {}), batch, 0, {axis}));
  const Operand y = lower::gather_nd(use.b, moved, with_new_axis(indices, -1), batch);
  const Axes all = all_axes(y.rank()), picked = sub_shape(all, batch, indices.rank());
  return lower::permute(y, spliced(spliced(all, batch, picked.rank(), {}), axis, 0, picked));
}

TENON_SETUP Operand embedding_lookup(const LayerUse& use) { return lower::gather(use.b, use.input(1), use.input(), 0); }

/// Updates for one place add up.
TENON_SETUP Operand scatter_nd(const LayerUse& use) {
  const Operand zeros = lower::broadcast(use.b.scalar(use.input(1).type(), 0), use.input_list(2));
  return lower::scatter_nd(use.b, zeros, use.input(), use.input(1), Binary::add);
}

TENON_SETUP Operand dynamic_update_slice(const LayerUse& use) {
  return lower::update_slice(use.b, use.input(), use.input(1), use.input(2));
}

TENON_SETUP Operand one_hot(const LayerUse& use) {
  return lower::one_hot(use.b, use.input(), use.input_integer(1), use.integer("axis", 0), use.input(2), use.input(3));
}

TENON_SETUP Operand reverse_sequence(const LayerUse& use) {
  return lower::reverse_sequences(use.b, use.input(), use.input(1), use.integer("seq_dim", 0),
                                  use.integer("batch_dim", 0));
}

TENON_SETUP Operand where(const LayerUse& use) { return lower::nonzero(use.b, use.input()); }

TENON_SETUP Operands unique(const LayerUse& use) {
  const Operands found = lower::unique(use.b, use.input_of_rank(0, 1), 0, /*sorted=*/false);
  return {found[0], as_result(use, 1, found[2])};
}

/// The reader has given it the variable's value as its input.
TENON_SETUP Operand read_variable(const LayerUse& use) { return use.input(); }
TENON_SETUP Operand gather_nd(const LayerUse& use) { return lower::gather_nd(use.b, use.input(), use.input(1)); }

TENON_SETUP Operand padded(const LayerUse& use, Border border) {
  const Operand x = use.input();
  const std::vector<Index> pairs = use.input_list(1, 2 * x.shape().size());
  Shape before, after;
  for (std::size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
  return lower::pad(use.b, x, before, after, border,
                    use.optional(2) ? lower::reshape(use.b, use.input(2), {}) : use.b.scalar(x.type(), 0));
}
TENON_SETUP Operand pad(const LayerUse& use) { return padded(use, Border::constant); }
TENON_SETUP Operand mirror_pad(const LayerUse& use) {
  return padded(use, use.integer("mode", 0) == 0 ? Border::reflect : Border::symmetric);
}

}  // namespace tenon::detail::tflite
