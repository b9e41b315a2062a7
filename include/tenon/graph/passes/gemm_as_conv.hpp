// A product with one matrix of weights is a 1x1 convolution, and the kernels for narrow numbers take it as that.
#pragma once

#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

/// With all its leading axes as rows, if strides can express that.
TENON_SETUP std::optional<TensorDesc> as_one_matrix(const Operand& x) {
  const Index columns = x.shape()[x.rank() - 1];
  return columns == 0 ? std::nullopt : reshaped(x.desc, {x.desc.elements() / columns, columns});
}

/// The matrix that all of a batch shares, if it does.
TENON_SETUP std::optional<TensorDesc> shared_matrix(TensorDesc batch) {
  for (; batch.rank() > 2; batch = without_axis(batch, 0))
    if (batch.shape[0] > 1 && batch.strides[0] != 0) return std::nullopt;
  return batch;
}

/// Absent for a step that is no such product.
TENON_SETUP std::optional<Step> as_convolution(const Program& program, const Step& step) {
  const auto* const op = step.op.as<GemmOp>();
  if (!op || !step.inputs[GemmOp::a]) return std::nullopt;
  const Operand &a = step.inputs[GemmOp::a], &b = step.inputs[GemmOp::b], &addend = step.inputs[GemmOp::addend];
  if (op->alpha != 1 || !as_one_matrix(a) || !as_one_matrix(step.output()) || !shared_matrix(b.desc))
    return std::nullopt;
  if (addend && (op->beta != 1 || !as_one_matrix(addend))) return std::nullopt;

  const auto pixels = [](const Operand& x) { return x.viewed_as(as_pixels(*as_one_matrix(x))); };
  const Operand weights = b.viewed_as(grouped(as_pixel_weights(*shared_matrix(b.desc)), 1, ""));
  Step conv{ConvOp{{}, op->activation}, {pixels(a), weights}, {pixels(step.output())}, step.layers};
  if (!addend) return conv;
  const TensorDesc rows = *as_one_matrix(addend);
  if (program.storages[addend.storage].kind == Storage::Kind::constant &&
      (rows.shape[0] == 1 || rows.strides[0] == 0)) {
    conv.inputs[ConvOp::bias] = addend.viewed_as(without_axis(rows, 0));
  } else {
    conv.inputs[ConvOp::residual] = pixels(addend);
  }
  return conv;
}

}  // namespace tenon::detail
