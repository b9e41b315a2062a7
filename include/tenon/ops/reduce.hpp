// Reductions over any set of axes.
#pragma once

#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

enum class Reduction { sum, mean, max, min, argmax, last_argmax };

TENON_LAZY const char* name_of(Reduction kind) {
  constexpr const char* names[] = {"sum", "mean", "max", "min", "argmax", "argmax"};
  return names[static_cast<int>(kind)];
}

/// Reduces the trailing axes of the input: those that the output lacks.
struct ReduceOp {
  Reduction kind = Reduction::sum;
  DataType type = DataType::float32;  ///< of the input, whose ends are the extremes of no values
};

template <>
inline constexpr bool has_integer_form<ReduceOp> = true;

/// No axes means all of them.
TENON_LAZY Call<ReduceOp> describe_reduce(Reduction kind, const TensorDesc& x, const Axes& axes, bool keep_dims) {
  unsigned reduced = axes.rank() == 0 ? ~0U : 0U;
  for (const Index axis : axes) reduced |= 1U << resolve_axis(axis, x.rank());
  Result result{kind >= Reduction::argmax ? DataType::int64 : x.type, {}};
  Axes kept_first, then_reduced;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced >> axis & 1U) {
      if (kind >= Reduction::argmax && x.shape[axis] == 0) fail("argmax needs values, but ", x.shape, " is empty");
      then_reduced.push_back(axis);
      if (keep_dims) result.shape.push_back(1);
    } else {
      kept_first.push_back(axis);
      result.axes.push_back(result.shape.rank());
      result.shape.push_back(x.shape[axis]);
    }
  }
  return {{kind, x.type}, {permuted(x, joined(kept_first, then_reduced))}, result};
}

template <class Wide>
Wide reduce_run(Reduction kind, const Wide* values, Index count) {
  if (kind >= Reduction::argmax) {
    Index best = 0;
    for (Index i = 1; i < count && !is_nan(values[best]); ++i)
      if (is_nan(values[i]) || values[i] > values[best] ||
          (kind == Reduction::last_argmax && values[i] == values[best]))
        best = i;
    return static_cast<Wide>(best);
  }
  const bool sums = kind <= Reduction::mean;
  const Binary step = sums ? Binary::add : kind == Reduction::max ? Binary::maximum : Binary::minimum;
  if (count == 0 && !sums) return kind == Reduction::max ? -unbounded<Wide>() : unbounded<Wide>();
  Wide total = count == 0 ? 0 : values[0];
  for (Index i = 1; i < count; ++i) total = combine(step, total, values[i]);
  return kind == Reduction::mean ? quotient(total, static_cast<Wide>(count)) : total;
}

template <class Wide>
void reference(const ReduceOp& op, const WideTensors<Wide>& tensors) {
  const Index outputs = to_index(tensors.output.size()), run = to_index(tensors.inputs[0].size()) / outputs;
  for (Index i = 0; i < outputs; ++i)
    tensors.output.data()[i] = reduce_run(op.kind, tensors.inputs[0].data() + i * run, run);
  if (run > 0 || is_floating(op.type) || op.kind <= Reduction::mean) return;
  Wide identity = 0;  // of an empty maximum or minimum: the end of the type's range
  visit_type(op.type, [&](auto zero) {
    identity = static_cast<Wide>(+narrow<decltype(zero)>(op.kind == Reduction::max ? -1e30 : 1e30));
  });
  std::fill_n(tensors.output.data(), outputs, identity);
}

}  // namespace tenon::detail
