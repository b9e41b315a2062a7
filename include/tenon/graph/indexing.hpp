// Layers that pick elements by position, and that make positions.
#pragma once

#include "tenon/core/tensor.hpp"
#include "tenon/graph/arithmetic.hpp"

namespace tenon::detail::lower {

inline Operand list_of(Builder& b, const std::vector<Index>& values) {
  return b.constant({values.size()}, values.data());
}

template <class T>
Operand range_of(Builder& b, const Operand& first, const Operand& limit, const Operand& delta) {
  const auto scalar = [&](const Operand& x) { return b.values_of<T>(reshape(b, x, {}))[0]; };
  const T start = scalar(first), end = scalar(limit), step = scalar(delta);
  const double count = std::ceil((static_cast<double>(end) - static_cast<double>(start)) / static_cast<double>(step));
  if (step == 0 || is_nan(count)) fail("it cannot count from ", start, " to ", end, " in steps of ", step);
  b.allowance().check_bytes(count * sizeof(T));
  Tensor<T> values({std::max<Index>(narrow<Index>(count), 0)});
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = plus(start, times(static_cast<T>(i), step));
  return b.cast(b.constant(values.shape(), values.data()), first.type());
}
inline Operand range(Builder& b, const Operand& first, const Operand& limit, const Operand& delta) {
  return is_floating(first.type()) ? range_of<double>(b, first, limit, delta) : range_of<Index>(b, first, limit, delta);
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

/// The last axis of `indices` holds a position along each of x's first axes. Gives their row-major ranks.
inline std::vector<Index> flat_positions(Builder& b, const Operand& x, const Operand& indices) {
  const Index depth = indices.rank() > 0 ? indices.shape()[indices.rank() - 1] : 0;
  if (depth < 1 || depth > x.rank()) fail("indices of ", indices.shape(), " cannot address ", x.shape());
  const std::vector<Index> given = b.values_of<Index>(indices);
  std::vector<Index> flat(given.size() / to_size(depth));
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto axis = static_cast<int>(i % to_size(depth));
    flat[i / to_size(depth)] = flat[i / to_size(depth)] * x.shape()[axis] + GatherOp{axis}.checked(given[i], x.shape());
  }
  return flat;
}

// These two read the values of their indices while planning. In networks those come from constants and shapes.

inline Operand gather_nd(Builder& b, const Operand& x, const Operand& indices) {
  const Operand positions = list_of(b, flat_positions(b, x, indices));
  const int last = indices.rank() - 1, depth = static_cast<int>(indices.shape()[last]);
  return reshape(b, gather(b, flatten(b, x, depth), positions, 0),
                 joined(sub_shape(indices.shape(), 0, last), sub_shape(x.shape(), depth, x.rank())));
}

/// x with some slices replaced: a gather from x and the updates together.
inline Operand scatter_nd(Builder& b, const Operand& x, const Operand& indices, const Operand& updates) {
  const std::vector<Index> targets = flat_positions(b, x, indices);
  const Operand rows = flatten(b, x, static_cast<int>(indices.shape()[indices.rank() - 1]));
  std::vector<Index> sources(to_size(rows.shape()[0]));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = to_index(i);
  for (std::size_t i = 0; i < targets.size(); ++i) sources[to_size(targets[i])] = to_index(sources.size() + i);
  const Operand both = concat(b, {rows, reshape(b, updates, {targets.size(), rows.shape()[1]})}, 0);
  return reshape(b, gather(b, both, list_of(b, sources), 0), x.shape());
}

}  // namespace tenon::detail::lower
