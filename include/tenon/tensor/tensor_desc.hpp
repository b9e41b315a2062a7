// Where a tensor's elements lie, apart from the memory itself.
//
// Slicing, transposing, broadcasting and most reshapes only rewrite this description. Users' views,
// NHWC images and the tensors inside a network all go through it, so an operation is written once
// against logical axes and never sees a layout flag.
#pragma once

#include <cstdlib>
#include <optional>
#include <utility>

#include "tenon/tensor/data_type.hpp"
#include "tenon/tensor/shape.hpp"

namespace tenon::detail {

/// By default it has no elements.
struct TensorDesc {
  DataType type = DataType::float32;
  Shape shape{0};
  Strides strides{1};
  Index offset = 0;  ///< of the first element from the start of its memory, in elements

  int rank() const { return shape.rank(); }
  Index elements() const { return shape.elements(); }
  Index dense_bytes() const { return elements() * element_size(type); }
  Index byte_offset() const { return offset * element_size(type); }
};

/// Whether each element has the same place in both. The stride of an extent of 1 means nothing.
inline bool same_places(const TensorDesc& a, const TensorDesc& b) {
  if (a.type != b.type || a.shape != b.shape || a.offset != b.offset) return false;
  for (int axis = 0; axis < a.rank(); ++axis)
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  return true;
}

inline Strides row_major_strides(const Shape& shape) {
  Strides strides = shape;
  Index step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; step *= shape[axis--]) strides[axis] = step;
  return strides;
}

inline TensorDesc dense(DataType type, const Shape& shape) {
  shape.elements();  // refuses a shape whose strides would overflow
  return {type, shape, row_major_strides(shape)};
}

/// Gapless, with the axes nested in `order`, outermost first.
inline TensorDesc dense(DataType type, const Shape& shape, const Axes& order) {
  TensorDesc desc = dense(type, shape);
  Index step = 1;
  for (int i = shape.rank() - 1; i >= 0; step *= shape[order[i--]]) desc.strides[order[i]] = step;
  return desc;
}

/// A logical NCHW image, stored as NHWC.
inline TensorDesc channels_last(DataType type, const Shape& shape) { return dense(type, shape, {0, 2, 3, 1}); }

/// Whether neighbours along `axis` are neighbours in memory.
inline bool is_contiguous_along(const TensorDesc& desc, int axis) {
  return desc.strides[axis] == 1 || desc.shape[axis] <= 1;
}

inline bool is_dense(const Shape& shape, const Strides& strides) {
  Index step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; step *= shape[axis--])
    if (shape[axis] > 1 && strides[axis] != step) return shape.elements() == 0;
  return true;
}
inline bool is_dense(const TensorDesc& desc) { return is_dense(desc.shape, desc.strides); }

/// The axes from the longest stride to the shortest. Broadcast axes come first.
inline Axes memory_order(const TensorDesc& desc) {
  const auto reach = [&](Index axis) {
    return desc.strides[axis] == 0 ? unbounded<Index>() : std::abs(desc.strides[axis]);
  };
  Axes order = all_axes(desc.rank());
  for (int i = 1; i < desc.rank(); ++i)
    for (int j = i; j > 0 && reach(order[j]) > reach(order[j - 1]); --j) std::swap(order[j], order[j - 1]);
  return order;
}

/// Refuses memory to be written whose elements are not each in a place of their own.
inline void expect_distinct_elements(const TensorDesc& output) {
  if (is_dense(output)) return;
  Index covered = 1;  // by the faster axes
  const Axes order = memory_order(output);
  for (int i = order.rank() - 1; i >= 0; --i) {
    const Index extent = output.shape[order[i]], stride = std::abs(output.strides[order[i]]);
    if (extent > 1 && stride < covered)
      fail("the output's strides ", output.strides, " make elements of ", output.shape,
           " share memory: give each a place of its own");
    covered += (extent - 1) * stride;
  }
}

/// The axis that varies fastest in memory, or -1 for a single element.
inline int fastest_axis(const TensorDesc& desc) {
  const Axes order = memory_order(desc);
  for (int i = desc.rank() - 1; i >= 0; --i)
    if (desc.shape[order[i]] > 1) return static_cast<int>(order[i]);
  return -1;
}

/// `count` positions along `axis`, from `first` on and `step` apart. Not checked.
inline TensorDesc narrowed(TensorDesc desc, int axis, Index first, Index count, Index step = 1) {
  if (count > 0) desc.offset += first * desc.strides[axis];
  if (count > 1) desc.strides[axis] *= step;
  desc.shape[axis] = count;
  return desc;
}

/// narrowed(), from the caller's numbers, which it checks. As in Python, a negative position counts from the end, and
/// an absent one is the end that suits the step.
TENON_LAZY TensorDesc sliced(const TensorDesc& desc, Index axis, std::optional<Index> begin, std::optional<Index> end,
                             Index step) {
  const int resolved = resolve_axis(axis, desc.rank());
  const Index extent = desc.shape[resolved], low = step > 0 ? 0 : -1, high = low + extent;
  const auto position = [&](std::optional<Index> given, Index open) {
    return !given ? open : *given < 0 ? *given + extent : *given;
  };
  const Index first = position(begin, step > 0 ? low : high), last = position(end, step > 0 ? high : low);
  if (step == 0 || std::min(first, last) < low || std::max(first, last) > high ||
      (step > 0 ? first > last : first < last))
    fail("cannot slice ", begin.value_or(first), "..", end.value_or(last), " in steps of ", step, " from axis ", axis,
         " of ", desc.shape, ": both ends must lie on the axis, in the order of a step that is not 0");
  const Index count = first == last ? 0 : (last - first - (step > 0 ? 1 : -1)) / step + 1;
  return narrowed(desc, resolved, first, count, step);
}

/// `count` positions from `first` on, which may count from the end. Checked.
TENON_LAZY TensorDesc counted_slice(const TensorDesc& desc, int axis, Index first, Index count) {
  const Index extent = desc.shape[axis], start = first < 0 ? first + extent : first;
  if (start < 0 || count < 0 || count > extent - start)
    fail("cannot slice ", count, " from position ", first, " of axis ", axis, " of ", desc.shape,
         ": they must lie on the axis");
  return narrowed(desc, axis, start, count);
}

/// Axis i of the result is axis `order[i]` of `desc`.
inline TensorDesc permuted(const TensorDesc& desc, const Axes& order) {
  TensorDesc result = desc;
  unsigned seen = 0;
  for (int i = 0; i < order.rank(); ++i) {
    const int axis = resolve_axis(order[i], desc.rank());
    seen |= 1U << axis;
    result.shape[i] = desc.shape[axis];
    result.strides[i] = desc.strides[axis];
  }
  if (order.rank() != desc.rank() || seen + 1 != 1U << desc.rank())
    fail("the order ", order, " must name each axis of ", desc.shape, " once");
  return result;
}

/// Swaps the last two axes.
inline TensorDesc transposed(TensorDesc desc) {
  const int last = desc.rank() - 1;
  if (last < 1) fail("cannot transpose ", desc.shape, ": it needs at least two dimensions");
  std::swap(desc.shape[last], desc.shape[last - 1]);
  std::swap(desc.strides[last], desc.strides[last - 1]);
  return desc;
}

/// A new axis, along which the tensor repeats.
inline TensorDesc with_axis(const TensorDesc& desc, int axis, Index extent = 1) {
  return {desc.type, spliced(desc.shape, axis, 0, {extent}), spliced(desc.strides, axis, 0, {0}), desc.offset};
}

/// Keeps position 0 of an axis.
inline TensorDesc without_axis(const TensorDesc& desc, int axis) {
  return {desc.type, spliced(desc.shape, axis, 1, {}), spliced(desc.strides, axis, 1, {}), desc.offset};
}

/// One position along an axis, which is dropped. Checked.
inline TensorDesc selected(const TensorDesc& desc, Index axis, Index position) {
  const int resolved = resolve_axis(axis, desc.rank());
  const Index extent = desc.shape[resolved];
  if (position < -extent || position >= extent)
    fail("cannot select position ", position, " of axis ", axis, " of ", desc.shape, ": that axis has ", extent);
  return without_axis(narrowed(desc, resolved, position < 0 ? position + extent : position, 1), resolved);
}

/// Whether a list of axes, in which negative ones count from the end, has this one of a tensor's.
inline bool names_axis(const Axes& axes, int axis, int rank) {
  bool found = false;
  for (const Index named : axes) found |= resolve_axis(named, rank) == axis;
  return found;
}

/// Drops these axes or, given none, all of extent 1.
TENON_LAZY TensorDesc squeezed(const TensorDesc& desc, const Axes& axes) {
  TensorDesc result = desc;
  for (int axis = desc.rank() - 1; axis >= 0; --axis) {
    const bool is_named = names_axis(axes, axis, desc.rank());
    if (is_named && desc.shape[axis] != 1)
      fail("cannot squeeze axis ", axis, " of ", desc.shape, ": its extent is not 1");
    if (axes.rank() == 0 ? desc.shape[axis] == 1 : is_named) result = without_axis(result, axis);
  }
  return result;
}

/// Reverses these axes or, given none, all.
TENON_LAZY TensorDesc reversed_along(TensorDesc desc, const Axes& axes) {
  for (int axis = 0; axis < desc.rank(); ++axis)
    if (axes.rank() == 0 || names_axis(axes, axis, desc.rank()))
      desc = narrowed(desc, axis, desc.shape[axis] - 1, desc.shape[axis], -1);
  return desc;
}

inline TensorDesc broadcast_to(const TensorDesc& desc, const Shape& shape) {
  if (desc.shape == shape) return desc;
  if (broadcast_shapes(desc.shape, shape) != shape) fail("cannot broadcast ", desc.shape, " to ", shape);
  TensorDesc result{desc.type, shape, repeated(0, shape.rank()), desc.offset};
  for (int axis = 0; axis < desc.rank(); ++axis)
    if (desc.shape[axis] != 1) result.strides[axis + shape.rank() - desc.rank()] = desc.strides[axis];
  return result;
}

/// The same elements in the same row-major order under another shape, if strides can express that.
TENON_LAZY std::optional<TensorDesc> reshaped(const TensorDesc& desc, const Shape& shape) {
  TensorDesc result{desc.type, shape, row_major_strides(shape), desc.offset};
  if (is_dense(desc)) return result;
  // From the inside out, the new axes divide up runs of evenly spaced elements.
  Index run = 1, step = 1;
  int source = desc.rank() - 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    for (; run % shape[axis] != 0; run *= desc.shape[source--]) {
      if (desc.shape[source] == 1) continue;
      if (run > 1 && desc.strides[source] != step * run) return std::nullopt;
      if (run == 1) step = desc.strides[source];
    }
    result.strides[axis] = step;
    step *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

/// Of the element that lies first in memory. With negative strides, that is not the tensor's first.
inline Index lowest_offset(const TensorDesc& desc) {
  Index lowest = desc.offset;
  for (int axis = 0; axis < desc.rank(); ++axis)
    lowest += std::min<Index>((desc.shape[axis] - 1) * desc.strides[axis], 0);
  return lowest;
}

/// From the start of a tensor's memory to the end of its last element.
inline Index span_bytes(const TensorDesc& desc) {
  Index last = desc.offset;
  for (int axis = 0; axis < desc.rank(); ++axis)
    last += std::max<Index>((desc.shape[axis] - 1) * desc.strides[axis], 0);
  return desc.elements() > 0 ? (last + 1) * element_size(desc.type) : 0;
}

/// Memory and its description: what typed tensors and views are erased to.
struct RawView {
  void* base = nullptr;
  TensorDesc desc;
};

/// Whether the address ranges of two views meet. Interleaved views count as overlapping.
inline bool may_overlap(const RawView& a, const RawView& b) {
  const auto range = [](const RawView& view) {
    Index low = view.desc.offset, high = low + 1;
    for (int axis = 0; axis < view.desc.rank(); ++axis) {
      const Index reach = (view.desc.shape[axis] - 1) * view.desc.strides[axis];
      (reach < 0 ? low : high) += reach;
    }
    const auto base = reinterpret_cast<std::uintptr_t>(view.base);
    const Index size = element_size(view.desc.type);
    return std::make_pair(base + to_size(low * size), base + to_size(high * size));
  };
  const auto first = range(a), second = range(b);
  return first.first < second.second && second.first < first.second;
}

}  // namespace tenon::detail
