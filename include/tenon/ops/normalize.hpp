// Normalisation by a tensor's own statistics: LayerNorm, RMSNorm, GroupNorm and InstanceNorm.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon::detail {

/// output = activation((x - mean) / sqrt(variance + epsilon) * scale + shift), with the statistics of the last `axes`.
/// The scale and the shift are optional. All tensors are float, and have one shape.
struct NormalizeOp {
  enum Input : std::size_t { x, scale, shift };

  int axes = 1;
  bool centers = true;  ///< otherwise the mean is taken as 0, as in RMSNorm
  double epsilon = 0;
  UnaryFunction activation = {};
};

TENON_LAZY bool works_in_place(const NormalizeOp&, std::size_t input) { return input == NormalizeOp::x; }

TENON_LAZY void reference(const NormalizeOp& op, const WideTensors<double>& tensors) {
  const auto &scale = tensors.inputs[NormalizeOp::scale], &shift = tensors.inputs[NormalizeOp::shift];
  const double* const x = tensors.inputs[NormalizeOp::x].data();
  const int rank = tensors.output.rank();
  const Index length = sub_shape(tensors.output.shape(), rank - op.axes, rank).elements();
  for (Index start = 0; start < to_index(tensors.output.size()); start += length) {
    double mean = 0, variance = 0;
    for (Index i = start; i < start + length && op.centers; ++i) mean += x[i];
    mean /= static_cast<double>(length);
    for (Index i = start; i < start + length; ++i) variance += (x[i] - mean) * (x[i] - mean);
    const double deviation = std::sqrt(variance / static_cast<double>(length) + op.epsilon);
    for (Index i = start; i < start + length; ++i) {
      const double scaled = (x[i] - mean) / deviation * (scale.size() > 0 ? scale.data()[i] : 1);
      tensors.output.data()[i] = op.activation(shift.size() > 0 ? scaled + shift.data()[i] : scaled);
    }
  }
}

}  // namespace tenon::detail
