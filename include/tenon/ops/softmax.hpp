// Softmax, with the maximum subtracted so that nothing overflows.
#pragma once

#include "tenon/ops/reduce.hpp"

namespace tenon::detail {

/// Softmax, or its logarithm, along the last axis.
struct SoftmaxOp {
  bool logarithm = false;
};

TENON_LAZY Call<SoftmaxOp> describe_softmax(const TensorDesc& x, Index axis, bool logarithm) {
  expect_floating("softmax", x);
  const int resolved = resolve_axis(axis, x.rank());
  const Axes axis_last = joined(spliced(all_axes(x.rank()), resolved, 1, {}), {resolved});
  return {{logarithm}, {permuted(x, axis_last)}, {x.type, x.shape, axis_last}};
}

TENON_LAZY void reference(const SoftmaxOp& op, const WideTensors<double>& tensors) {
  const Index length = tensors.output.shape()[tensors.output.rank() - 1];
  for (Index start = 0; start < to_index(tensors.output.size()); start += length) {
    const double* x = tensors.inputs[0].data() + start;
    const double peak = reduce_run(Reduction::max, x, length);
    double total = 0;
    for (Index i = 0; i < length; ++i) total += std::exp(x[i] - peak);
    for (Index i = 0; i < length; ++i)
      tensors.output.data()[start + i] = op.logarithm ? x[i] - peak - std::log(total) : std::exp(x[i] - peak) / total;
  }
}

}  // namespace tenon::detail
