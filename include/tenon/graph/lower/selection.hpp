// Layers that keep as many elements as the data says. They read their selectors as constants: see InputRole::selector.
#pragma once

#include "tenon/graph/lower/indexing.hpp"

namespace tenon::detail::lower {

/// The row-major ranks of the elements that are not 0.
TENON_SETUP std::vector<Index> ranks_of_nonzero(Builder& b, const Operand& x) {
  const std::vector<float> values = b.values_of<float>(x.type() == DataType::float64 ? as_bool(b, x) : x);
  std::vector<Index> ranks;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!is_zero(values[i])) ranks.push_back(to_index(i));
  return ranks;
}

/// Their int64 positions, as [count, rank].
TENON_SETUP Operand nonzero(Builder& b, const Operand& x) {
  const std::vector<Index> ranks = ranks_of_nonzero(b, x);
  const Shape shape{ranks.size(), x.rank()};
  b.allowance().check(dense(DataType::int64, shape));
  std::vector<Index> positions(to_size(shape.elements()));
  auto next = positions.begin();
  for (Index rank : ranks) {
    for (int axis = x.rank() - 1; axis >= 0; rank /= x.shape()[axis--]) next[axis] = rank % x.shape()[axis];
    next += x.rank();
  }
  return data_dependent(b, b.constant(shape, positions.data()), 0);
}

/// The slices along an axis for which a list of conditions holds.
TENON_SETUP Operand compress(Builder& b, const Operand& x, const Operand& conditions, Index axis) {
  return data_dependent(b, gather(b, x, list_of(b, ranks_of_nonzero(b, conditions)), axis),
                        resolve_axis(axis, x.rank()));
}

/// Integers that are in the order of x's elements. All NaNs are one value, the highest.
TENON_SETUP std::vector<Index> sort_keys(Builder& b, const Operand& x) {
  if (!is_floating(x.type())) return b.values_of<Index>(x);
  std::vector<Index> keys;
  for (const double value : b.values_of<double>(x)) {
    const Index magnitude = bit_cast<Index>(std::abs(value));
    keys.push_back(is_nan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude);
  }
  return keys;
}

/// The distinct slices along an axis, sorted or as they first occur. Then, in int64: where each first occurs, which of
/// them each slice of x is, and how often each occurs.
TENON_SETUP Operands unique(Builder& b, const Operand& x, int axis, bool sorted) {
  const std::vector<Index> keys = sort_keys(b, permute(x, joined({axis}, spliced(all_axes(x.rank()), axis, 1, {}))));
  const Index count = x.shape()[axis], length = count == 0 ? 0 : to_index(keys.size()) / count;
  const auto is_less = [&](Index i, Index j) {
    const Index *const left = keys.data() + i * length, *const right = keys.data() + j * length;
    return std::lexicographical_compare(left, left + length, right, right + length);
  };
  std::map<Index, Index, decltype(is_less)> numbers(is_less);  // by each distinct slice's first position
  std::vector<Index> firsts;
  for (Index i = 0; i < count; ++i)
    if (numbers.emplace(i, to_index(firsts.size())).second) firsts.push_back(i);
  if (sorted) {
    firsts.clear();
    for (auto& entry : numbers) {
      entry.second = to_index(firsts.size());
      firsts.push_back(entry.first);
    }
  }
  std::vector<Index> which, counts(firsts.size());
  for (Index i = 0; i < count; ++i) ++counts[to_size(which.emplace_back(numbers[i]))];
  const Operand first_positions = list_of(b, firsts);
  return {data_dependent(b, gather(b, x, first_positions, axis), axis), data_dependent(b, first_positions, 0),
          list_of(b, which), data_dependent(b, list_of(b, counts), 0)};
}

}  // namespace tenon::detail::lower
