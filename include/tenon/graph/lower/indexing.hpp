// Layers that pick elements by position, and that make positions.
#pragma once

#include "tenon/graph/lower/host_loops.hpp"
#include "tenon/graph/lower/logic.hpp"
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

/// The int64 positions along one axis of a tensor, shaped to broadcast against it.
TENON_SETUP Operand positions_along(Builder& b, const Shape& shape, int axis) {
  return reshape(b, integer_range(b, 0, shape[axis], 1), spliced(repeated(1, shape.rank()), axis, 1, {shape[axis]}));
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

TENON_SETUP Operand as_indices(Builder& b, const Operand& positions) {
  if (is_floating(positions.type())) fail("indices must be integers, not ", positions.type());
  return b.cast(positions, DataType::int64);
}

/// The axes of `positions` take the place of `axis`.
TENON_SETUP Operand gather(Builder& b, const Operand& x, const Operand& given_positions, Index given_axis) {
  const Operand positions = as_indices(b, given_positions);
  const int axis = resolve_axis(given_axis, x.rank());
  const Shape shape = spliced(x.shape(), axis, 1, positions.shape());
  if (b.is_constant(positions) && positions.desc.elements() == 1) {
    const Index position = GatherOp{axis}.checked(b.values_of<Index>(positions)[0], x.shape());
    return reshape(b, x.viewed_as(narrowed(x.desc, axis, position, 1)), shape);
  }
  const Operand list = reshape(b, positions, {positions.desc.elements()});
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

/// Constant indices become a plain gather. The first `batch_axes` of both tensors go together.
TENON_SETUP Operand gather_nd(Builder& b, const Operand& x, const Operand& given, Index batch_axes = 0) {
  Operand indices = as_indices(b, given);
  const int last = indices.rank() - 1;
  if (batch_axes < 0 || (batch_axes > 0 && batch_axes >= std::min(indices.rank(), x.rank())))
    fail("indices of ", indices.shape(), " cannot share ", batch_axes, " axes with ", x.shape());
  for (auto axis = static_cast<int>(batch_axes); axis-- > 0;) {
    const Shape column = spliced(indices.shape(), last, 1, {1});
    indices = concat(b, {broadcast(positions_along(b, column, axis), column), indices}, last);
  }
  const int depth = static_cast<int>(depth_of(indices, x));
  const Shape shape = joined(sub_shape(indices.shape(), 0, last), sub_shape(x.shape(), depth, x.rank()));
  if (b.is_constant(indices))
    return reshape(b, gather(b, flatten(b, x, depth), list_of(b, flat_positions(b, x, indices)), 0), shape);
  const Operand rows = flatten(b, indices, last);
  const Call<GatherOp> call = describe_gather_nd(x.desc, rows.desc);
  return reshape(b, b.emit(call, {x, rows}, all_axes(call.result.shape.rank())), shape);
}

/// x with some slices replaced, or combined with their updates. With constant indices, replacing is a gather from x and
/// the updates together, which a GPU has too.
TENON_SETUP Operand scatter_nd(Builder& b, const Operand& x, const Operand& indices, const Operand& updates,
                               Binary reduction = Binary::none) {
  const int depth = static_cast<int>(depth_of(indices, x));
  expect_same_type("scattering", x.desc, updates.desc);
  if (!b.is_constant(indices) || reduction != Binary::none) {
    const DataType type = reduction == Binary::none ? x.type() : wide_type(x.type());
    const Operand addresses = flatten(b, as_indices(b, indices), indices.rank() - 1);
    const Operand slices = reshape(b, b.cast(updates, type), spliced(x.shape(), 0, depth, {addresses.shape()[0]}));
    return b.cast(b.emit(ScatterOp{reduction}, {b.cast(x, type), addresses, slices}, {dense(type, x.shape())})[0],
                  x.type());
  }
  const std::vector<Index> targets = flat_positions(b, x, indices);
  const Operand rows = flatten(b, x, depth);
  b.allowance().check(dense(DataType::int64, {rows.shape()[0]}));
  std::vector<Index> sources(to_size(rows.shape()[0]));
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = to_index(i);
  for (std::size_t i = 0; i < targets.size(); ++i) sources[to_size(targets[i])] = to_index(sources.size() + i);
  const Operand both = concat(b, {rows, reshape(b, updates, {targets.size(), rows.shape()[1]})}, 0);
  return reshape(b, gather(b, both, list_of(b, sources), 0), x.shape());
}

/// Each index replaces its own position along `axis`. This gives the row-major rank in `data` of the element there.
TENON_SETUP Operand element_ranks(Builder& b, const Shape& data, const Operand& indices, Index given_axis) {
  const GatherOp along{resolve_axis(given_axis, data.rank())};
  bool fits = indices.rank() == data.rank();
  for (int axis = 0; fits && axis < data.rank(); ++axis)
    fits = axis == along.axis || indices.shape()[axis] <= data[axis];
  if (!fits) fail("indices of ", indices.shape(), " cannot address ", data);
  const TensorDesc ranks = dense(DataType::int64, indices.shape());
  TensorDesc others{ranks.type, ranks.shape, row_major_strides(data)};
  const Index stride = std::exchange(others.strides[along.axis], 0);
  const auto loop = [nest = LoopNest<2>({&ranks, &others}), along, data, stride](const HostTensors& tensors) {
    nest.for_each_run(nest[0].extent, [&](const auto& at, Index count) {
      const Index* const given = tensors.input<Index>(0) + at[0];
      Index* const result = tensors.output<Index>() + at[0];
      for (Index i = 0; i < count; ++i)
        result[i] = at[1] + i * nest[0].strides[1] + along.checked(given[i], data) * stride;
    });
  };
  return on_host(b, {"indices of elements", loop}, {as_indices(b, indices)}, ranks.type, ranks.shape);
}

TENON_SETUP Operand gather_elements(Builder& b, const Operand& x, const Operand& indices, Index axis) {
  return gather(b, reshape(b, x, {x.desc.elements()}), element_ranks(b, x.shape(), indices, axis), 0);
}

TENON_SETUP Operand scatter_elements(Builder& b, const Operand& x, const Operand& indices, const Operand& updates,
                                     Index axis, Binary reduction = Binary::none) {
  if (updates.shape() != indices.shape())
    fail("its updates are ", updates.shape(), ", but its indices ", indices.shape());
  const Operand ranks = reshape(b, element_ranks(b, x.shape(), indices, axis), {indices.desc.elements(), 1});
  return reshape(b, scatter_nd(b, reshape(b, x, {x.desc.elements()}), ranks, updates, reduction), x.shape());
}

/// `on` where an index equals the position along a new axis of `depth`, and `off` elsewhere.
TENON_SETUP Operand one_hot(Builder& b, const Operand& indices, Index depth, Index given_axis, const Operand& on,
                            const Operand& off) {
  const int axis = resolve_axis(given_axis, indices.rank() + 1);
  const Operand wanted = indices.viewed_as(with_axis(indices.desc, axis));
  const Operand positions = b.cast(positions_along(b, spliced(wanted.shape(), axis, 1, {depth}), axis), wanted.type());
  return select(b, compare(b, Relation::equal, wanted, positions), on, off);
}

/// Reverses the first `lengths[n]` positions in time of each sequence n.
TENON_SETUP Operand reverse_sequences(Builder& b, const Operand& x, const Operand& lengths, Index time_axis,
                                      Index sequence_axis) {
  const Operand length = along_axis("lengths", as_indices(b, lengths), x, resolve_axis(sequence_axis, x.rank()));
  const Operand time = positions_along(b, x.shape(), resolve_axis(time_axis, x.rank()));
  const Operand mirrored = binary(b, Binary::subtract, binary(b, Binary::subtract, length, 1), time);
  return gather_elements(b, x, broadcast(select(b, binary(b, Binary::less, time, length), mirrored, time), x.shape()),
                         time_axis);
}

/// x with a block replaced. Its start is read in each run, and moved as far as the block needs to fit.
TENON_SETUP Operand update_slice(Builder& b, const Operand& x, const Operand& block, const Operand& start) {
  expect_same_type("updating a slice", x.desc, block.desc);
  bool fits = block.rank() == x.rank() && start.desc.elements() == x.rank();
  for (int axis = 0; fits && axis < x.rank(); ++axis) fits = block.shape()[axis] <= x.shape()[axis];
  if (!fits) fail("a block of ", block.shape(), " with a start of ", start.shape(), " does not fit into ", x.shape());
  const auto loop = [](const HostTensors& tensors) {
    TensorDesc place = dense(tensors.input_desc(0).type, tensors.shape(0));
    std::copy_n(tensors.input<std::byte>(0), place.dense_bytes(), tensors.output<std::byte>());
    for (int axis = 0; axis < place.rank(); ++axis) {
      const Index extent = tensors.shape(1)[axis];
      place = narrowed(place, axis, std::clamp<Index>(tensors.input<Index>(2)[axis], 0, place.shape[axis] - extent),
                       extent);
    }
    if (is_present(place))
      copy_elements(tensors.input_desc(1), tensors.input<void>(1), place,
                    tensors.output<std::byte>() + place.byte_offset());
  };
  return on_host(b, {"updating a slice", loop}, {x, block, as_indices(b, start)}, x.type(), x.shape());
}

/// The best k values along an axis, and their int64 positions.
TENON_SETUP Operands top_k(Builder& b, const Operand& x, Index k, Index given_axis, bool largest) {
  const int axis = resolve_axis(given_axis, x.rank()), last = x.rank() - 1;
  if (k < 0 || k > x.shape()[axis]) fail("it cannot take ", k, " values along axis ", axis, " of ", x.shape());
  const Operand along_last = swap_with_last(x, axis), rows = flatten(b, along_last, last);
  const Shape best{rows.shape()[0], k};
  Operands results = b.emit(TopKOp{largest}, {rows}, {dense(x.type(), best), dense(DataType::int64, best)});
  for (Operand& result : results)
    result = swap_with_last(reshape(b, result, spliced(along_last.shape(), last, 1, {k})), axis);
  return results;
}

}  // namespace tenon::detail::lower
