// Scaled dot-product attention.
#pragma once

#include "tenon/ops/reference.hpp"

namespace tenon::detail {

/// output = softmax(scale * queries * keys + bias) * values, for queries [..., M, D], keys [..., D, N], values
/// [..., N, E] and an optional bias [..., M, N]. All are float, and have the output's batch axes.
struct AttentionOp {
  enum Input : std::size_t { queries, keys, values, bias };

  double scale = 1;
};

TENON_LAZY Index macs(const AttentionOp&, const Signature& signature) {
  const Index rows = signature.output.shape[signature.output.rank() - 2];
  return rows * (signature.inputs[AttentionOp::keys].elements() + signature.inputs[AttentionOp::values].elements());
}

/// It works out each score twice, and so needs no memory for them.
TENON_LAZY void reference(const AttentionOp& op, const WideTensors<double>& tensors) {
  const auto &queries = tensors.inputs[AttentionOp::queries], &keys = tensors.inputs[AttentionOp::keys];
  const auto &values = tensors.inputs[AttentionOp::values], &bias = tensors.inputs[AttentionOp::bias];
  const int last = queries.rank() - 1;
  const Index rows = queries.shape()[last - 1], depth = queries.shape()[last];
  const Index count = keys.shape()[last], width = values.shape()[last];
  for (Index row = 0; row < to_index(tensors.output.size()) / width; ++row) {
    const auto score = [&](Index key) {
      double sum = 0;
      for (Index k = 0; k < depth; ++k)
        sum += queries.data()[row * depth + k] * keys.data()[(row / rows * depth + k) * count + key];
      return op.scale * sum + (bias.size() > 0 ? bias.data()[row * count + key] : 0);
    };
    double peak = score(0), total = 0;
    for (Index key = 1; key < count; ++key) peak = max_or_nan(peak, score(key));
    double* const out = tensors.output.data() + row * width;
    std::fill_n(out, width, 0.0);
    for (Index key = 0; key < count; ++key) {
      const double weight = std::exp(score(key) - peak);
      total += weight;
      for (Index i = 0; i < width; ++i) out[i] += weight * values.data()[(row / rows * count + key) * width + i];
    }
    for (Index i = 0; i < width; ++i) out[i] /= total;
  }
}

}  // namespace tenon::detail
