// Layers that pick elements by position, and that make positions.
#pragma once

#include "tenon/graph/lower/arithmetic.hpp"
#include "tenon/tensor/tensor.hpp"

namespace tenon::detail::lower {

TENON_SETUP Operand list_of(Builder& b, const std::vector<Index>& values) {
  return b.constant({values.size()}, values.data());
}

/// ONNX multiplies the step by each position, and counts in double. LiteRT adds it again and again, and counts in the
/// tensor's own type.
enum class Counting { by_product, by_sum };

TENON_SETUP Operand integer_range(Builder& b, Index start, Index end, Index step) {
  const auto wrapped = [](Index value) { return static_cast<std::uint64_t>(value); };
  const std::uint64_t distance = step > 0 ? wrapped(end) - wrapped(start) : wrapped(start) - wrapped(end);
  const std::uint64_t stride = step > 0 ? wrapped(step) : 0 - wrapped(step);
  const std::uint64_t count = (step > 0 ? start < end : start > end) ? (distance - 1) / stride + 1 : 0;
  b.allowance().check_bytes(static_cast<double>(count) * sizeof(Index));
  Tensor<Index> values({count});
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = plus(start, times(to_index(i), step));
  return b.constant(values.shape(), values.data());
}

template <class T>
Operand real_range(Builder& b, T start, T end, T step, Counting counting) {
  const double count =
      std::ceil(counting == Counting::by_sum ? double{(end - start) / step} : (double{end} - start) / step);
  if (is_nan(count)) fail("it cannot count from ", start, " to ", end, " in steps of ", step);
  b.allowance().check_bytes(count * sizeof(T));
  Tensor<T> values({std::max<Index>(narrow<Index>(count), 0)});
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = counting == Counting::by_sum && i > 0 ? values[i - 1] + step
                                                      : static_cast<T>(start + static_cast<double>(i) * step);
  return b.constant(values.shape(), values.data());
}

TENON_SETUP Operand range(Builder& b, const Operand& first, const Operand& limit, const Operand& delta,
                          Counting counting) {
  const auto as = [&](auto zero, const Operand& x) { return b.values_of<decltype(zero)>(reshape(b, x, {}))[0]; };
  if (as(0.0, delta) == 0) fail("it cannot count from ", as(0.0, first), " to ", as(0.0, limit), " in steps of 0");
  if (first.type() == DataType::float32)
    return real_range(b, as(0.0F, first), as(0.0F, limit), as(0.0F, delta), counting);
  if (first.type() == DataType::float64) return real_range(b, as(0.0, first), as(0.0, limit), as(0.0, delta), counting);
  if (as(Index{}, delta) == 0) fail("its step must be an integer, like its start");
  return b.cast(integer_range(b, as(Index{}, first), as(Index{}, limit), as(Index{}, delta)), first.type());
}

/// The axes of `positions` take the place of `axis`.
TENON_SETUP Operand gather(Builder& b, const Operand& x, const Operand& positions, Index given_axis) {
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

/// The last axis of `indices` holds a position along each of this many of x's first axes.
TENON_SETUP Index depth_of(const Operand& indices, const Operand& x) {
  const Index depth = indices.rank() > 0 ? indices.shape()[indices.rank() - 1] : 0;
  if (depth < 1 || depth > x.rank()) fail("indices of ", indices.shape(), " cannot address ", x.shape());
  return depth;
}

/// Their row-major ranks, worked out while planning.
TENON_SETUP std::vector<Index> flat_positions(Builder& b, const Operand& x, const Operand& indices) {
  const Index depth = depth_of(indices, x);
  const std::vector<Index> given = b.values_of<Index>(indices);
  std::vector<Index> flat(given.size() / to_size(depth));
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto axis = static_cast<int>(i % to_size(depth));
    flat[i / to_size(depth)] = flat[i / to_size(depth)] * x.shape()[axis] + GatherOp{axis}.checked(given[i], x.shape());
  }
  return flat;
}

/// The host reads its indices in each run. Working them out while planning would take the network's float form, and so
/// pick peaks that its integer form does not have. A GPU takes only constant ones.
TENON_SETUP Operand gather_nd(Builder& b, const Operand& x, const Operand& indices) {
  const int last = indices.rank() - 1, depth = static_cast<int>(depth_of(indices, x));
  const Shape shape = joined(sub_shape(indices.shape(), 0, last), sub_shape(x.shape(), depth, x.rank()));
  if (!b.is_for_host() || b.is_constant(indices))
    return reshape(b, gather(b, flatten(b, x, depth), list_of(b, flat_positions(b, x, indices)), 0), shape);
  const Operand rows = flatten(b, b.cast(indices, DataType::int64), last);
  const Call<GatherOp> call = describe_gather_nd(x.desc, rows.desc);
  return reshape(b, b.emit(call, {x, rows}, all_axes(call.result.shape.rank())), shape);
}

/// x with some slices replaced. The host reads its indices in each run. With constant ones it is a gather from x and
/// the updates together, which a GPU has too.
TENON_SETUP Operand scatter_nd(Builder& b, const Operand& x, const Operand& indices, const Operand& updates) {
  const int depth = static_cast<int>(depth_of(indices, x));
  expect_same_type("scattering", x.desc, updates.desc);
  if (b.is_for_host() && !b.is_constant(indices) && is_present(x.desc)) {
    const Operand addresses = flatten(b, b.cast(indices, DataType::int64), indices.rank() - 1);
    const Operand slices = reshape(b, updates, spliced(x.shape(), 0, depth, {addresses.shape()[0]}));
    return b.emit(ScatterOp{}, {x, addresses, slices}, {dense(x.type(), x.shape())})[0];
  }
  const std::vector<Index> targets = flat_positions(b, x, indices);
  const Operand rows = flatten(b, x, depth);
  std::vector<Index> sources(to_size(rows.shape()[0]));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = to_index(i);
  for (std::size_t i = 0; i < targets.size(); ++i) sources[to_size(targets[i])] = to_index(sources.size() + i);
  const Operand both = concat(b, {rows, reshape(b, updates, {targets.size(), rows.shape()[1]})}, 0);
  return reshape(b, gather(b, both, list_of(b, sources), 0), x.shape());
}

/// The best k values along an axis, and their int64 positions.
TENON_SETUP Operands top_k(Builder& b, const Operand& x, Index k, Index given_axis, bool largest) {
  const int axis = resolve_axis(given_axis, x.rank()), last = x.rank() - 1;
  if (k < 0 || k > x.shape()[axis]) fail("it cannot take ", k, " values along axis ", axis, " of ", x.shape());
  Axes swapped = all_axes(x.rank());
  std::swap(swapped[axis], swapped[last]);
  const Operand along_last = permute(x, swapped), rows = flatten(b, along_last, last);
  const Shape best{rows.shape()[0], k};
  Operands results = b.emit(TopKOp{largest}, {rows}, {dense(x.type(), best), dense(DataType::int64, best)});
  for (Operand& result : results)
    result = permute(reshape(b, result, spliced(along_last.shape(), last, 1, {k})), swapped);
  return results;
}

}  // namespace tenon::detail::lower
