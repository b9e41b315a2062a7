// TFLite's operators that rearrange tensors, or compute with their shapes.
#pragma once

#include "tenon/formats/tflite/node.hpp"

namespace tenon::detail::tflite {

inline Operand cast(const Use& use) {
  return use.node.gives_truths ? lower::as_truth(use.b, use.input()) : use.b.cast(use.input(), use.node.result_type);
}

inline Operand extents_as_result(const Use& use, const Shape& extents) {
  return use.b.cast(use.b.constant({extents.rank()}, extents.begin()), use.node.result_type);
}
inline Operand shape(const Use& use) { return extents_as_result(use, use.input().shape()); }
inline Operand broadcast_args(const Use& use) {
  return extents_as_result(use, broadcast_shapes(use.list(0), use.list(1)));
}
inline Operand rank(const Use& use) { return use.b.scalar(DataType::int32, use.input().rank()); }
inline Operand range(const Use& use) {
  return lower::range(use.b, use.input(), use.input(1), use.input(2), lower::Counting::by_sum);
}
inline Operand fill(const Use& use) { return lower::broadcast(lower::reshape(use.b, use.input(1), {}), use.list(0)); }
inline Operand zeros_like(const Use& use) {
  return lower::broadcast(use.b.scalar(use.input().type(), 0), use.input().shape());
}
inline Operand broadcast_to(const Use& use) { return lower::broadcast(use.input(), use.list(1)); }
inline Operand tile(const Use& use) { return lower::tile(use.b, use.input(), use.list(1)); }
inline Operand transpose(const Use& use) { return lower::permute(use.input(), use.list(1)); }
inline Operand squeeze(const Use& use) { return lower::squeeze(use.input(), use.options.list()); }

/// Old files have the shape in the options, where [0] means a scalar.
inline Operand reshape(const Use& use) {
  if (use.optional(1) && use.input(1).rank() == 1) return lower::reshape(use.b, use.input(), use.list(1));
  const Shape target = use.options.list();
  return lower::reshape(use.b, use.input(), target == Shape{0} ? Shape{} : target);
}

inline Operand with_new_axis(const Operand& x, Index axis) {
  return x.viewed_as(with_axis(x.desc, resolve_axis(axis, x.rank() + 1)));
}
inline Operand expand_dims(const Use& use) { return with_new_axis(use.input(), use.integer(1)); }

inline Operand concatenation(const Use& use) {
  return use.activated(lower::concat(use.b, use.inputs, use.options.integer(0)), 1);
}
inline Operand pack(const Use& use) {
  Operands parts;
  for (std::size_t i = 0; i < use.inputs.size(); ++i)
    parts.push_back(with_new_axis(use.input(i), use.options.integer(1)));
  return lower::concat(use.b, parts, use.options.integer(1));
}

inline Operands equal_parts(const Use& use, const Operand& x, Index given_axis) {
  const int axis = resolve_axis(given_axis, x.rank());
  return lower::split(x, axis, std::vector<Index>(use.node.outputs, x.shape()[axis] / to_index(use.node.outputs)));
}
inline Operands split(const Use& use) { return equal_parts(use, use.input(1), use.integer(0)); }
inline Operands unpack(const Use& use) {
  Operands parts = equal_parts(use, use.input(), use.options.integer(1));
  for (Operand& part : parts) part = lower::squeeze(part, {use.options.integer(1)});
  return parts;
}
/// One size may be -1, for "the rest".
inline Operands split_v(const Use& use) {
  const int axis = resolve_axis(use.integer(2), use.input().rank());
  std::vector<Index> sizes = use.list_of(use.node.outputs, 1);
  Index rest = use.input().shape()[axis];
  for (const Index size : sizes) rest -= std::clamp<Index>(size, 0, rest);
  std::replace(sizes.begin(), sizes.end(), Index{-1}, rest);
  return lower::split(use.input(), axis, sizes);
}

/// A size of -1 reaches to the end.
inline Operand slice(const Use& use) {
  Operand x = use.input();
  const std::vector<Index> starts = use.list_of(x.shape().size(), 1), sizes = use.list_of(x.shape().size(), 2);
  for (std::size_t axis = 0; axis < starts.size(); ++axis)
    x.desc = sliced(x.desc, to_index(axis), starts[axis],
                    sizes[axis] == -1 ? x.shape()[axis] : plus(starts[axis], sizes[axis]), 1);
  return x;
}

/// Each entry is one item of a Python subscript. Five masks say which items leave out their start or their end, and
/// which are `...`, `None` or a single position.
inline Operand strided_slice(const Use& use) {
  enum Mask : std::size_t { open_start, open_end, ellipsis, new_axis, single };
  const Shape starts = use.list(1), ends = use.list_of(starts.size(), 2), steps = use.list_of(starts.size(), 3);
  const auto is = [&](Mask mask, int item) { return (use.options.integer(mask) >> item & 1) != 0; };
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
      const Index end = use.options.flag(5) ? plus(starts[item], ends[item]) : ends[item];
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

inline Operand reverse(const Use& use) {
  Operand x = use.input();
  for (const Index axis : use.list(1)) x = lower::slice(x, resolve_axis(axis, x.rank()), -1, INT64_MIN / 2, -1);
  return x;
}

inline Operand gather(const Use& use) {
  if (use.options.integer(1) != 0) fail("its batch_dims must be 0");
  return lower::gather(use.b, use.input(), use.input(1), use.options.integer(0));
}
inline Operand gather_nd(const Use& use) { return lower::gather_nd(use.b, use.input(), use.input(1)); }

inline Operand padded(const Use& use, lower::Border border) {
  const Operand x = use.input();
  const std::vector<Index> pairs = use.list_of(2 * x.shape().size(), 1);
  Shape before, after;
  for (std::size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
  return lower::pad(use.b, x, before, after, border,
                    use.optional(2) ? lower::reshape(use.b, use.input(2), {}) : use.b.scalar(x.type(), 0));
}
inline Operand pad(const Use& use) { return padded(use, lower::Border::constant); }
inline Operand mirror_pad(const Use& use) {
  return padded(use, use.options.choice(0) == 0 ? lower::Border::reflect : lower::Border::symmetric);
}

}  // namespace tenon::detail::tflite
