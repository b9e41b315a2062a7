// Layers that compute, as steps. Every model format and the Model builder lower through these.
//
// Convolutions write channels-last, which their kernels prefer. Other layers keep the arrangement of
// their input, so a network is transposed at most where it starts and where it ends.
#pragma once

#include "tenon/graph/builder.hpp"

namespace tenon::detail::lower {

/// Emits a Call whose output is arranged like its first input.
template <class Op>
Operand following(Builder& b, const Call<Op>& call, const Operand& x) {
  return b.emit(call, {x}, memory_order(call.inputs[0]));
}

template <class Op>
Operand convolution(Builder& b, const Call<Op>& call, const PerInput<Operand>& sources) {
  return b.emit(call, sources, {batch_axis, row_axis, column_axis, channel_axis});
}

inline Operand unary(Builder& b, const UnaryFunction& function, const Operand& x) {
  return function.is_identity() ? x : following(b, describe_unary(function, x.desc), x);
}

inline Operand binary(Builder& b, Binary kind, const Operand& x, const Operand& y) {
  const Call<ElementwiseOp> call = describe_binary(kind, x.desc, y.desc);
  // The larger operand leads. Between equals, one that is not row-major has come from a convolution.
  const auto weight = [&](const Operand& of) {
    return std::tuple(of.desc.elements(), !b.is_constant(of), !is_dense(of.desc));
  };
  return b.emit(call, {x, y}, memory_order(call.inputs[weight(y) > weight(x) ? 1 : 0]));
}

inline Operand binary(Builder& b, Binary kind, const Operand& x, double y) {
  return binary(b, kind, x, b.scalar(x.type(), y));
}

inline Operand gemm(Builder& b, const GemmOptions& options, const Operand& x, const Operand& y,
                    const Operand& addend = {}) {
  const Call<GemmOp> call = describe_gemm(options, x.desc, y.desc, addend.desc);
  return b.emit(call, {x, y, addend}, all_axes(call.result.axes.rank()));
}

inline Operand reduce(Builder& b, Reduction kind, const Operand& x, const Axes& axes, bool keep_dims) {
  return following(b, describe_reduce(kind, x.desc, axes, keep_dims), x);
}

inline Operand softmax(Builder& b, const Operand& x, Index axis, bool logarithm) {
  return following(b, describe_softmax(x.desc, axis, logarithm), x);
}

/// One value for each position along `axis` of x, shaped to broadcast against it.
inline Operand along_axis(const char* what, const Operand& values, const Operand& x, int axis) {
  if (values.shape() != Shape{x.shape()[axis]})
    fail("the ", what, " must be ", Shape{x.shape()[axis]}, " for an input of ", x.shape(), ", not ", values.shape());
  TensorDesc desc = values.desc;
  for (int inner = axis + 1; inner < x.rank(); ++inner) desc = with_axis(desc, 1);
  return values.viewed_as(desc);
}

struct BatchNorm {
  Operand scale, shift, mean, variance;
  double epsilon;
};

/// One multiplication and one addition, which a convolution before them absorbs.
inline Operand batch_norm(Builder& b, const Operand& x, int axis, const BatchNorm& norm) {
  const auto exact = [&](const char* what, const Operand& values) {
    return b.cast(along_axis(what, values, x, axis), DataType::float64);
  };
  const Operand deviation =
      unary(b, {Unary::sqrt}, binary(b, Binary::add, exact("variance", norm.variance), norm.epsilon));
  const Operand factor = binary(b, Binary::divide, exact("scale", norm.scale), deviation);
  const Operand moved_mean = binary(b, Binary::multiply, exact("mean", norm.mean), factor);
  const Operand offset = binary(b, Binary::subtract, exact("shift", norm.shift), moved_mean);
  const Operand scaled = binary(b, Binary::multiply, x, b.cast(factor, x.type()));
  return binary(b, Binary::add, scaled, b.cast(offset, x.type()));
}

/// Zero mean and unit variance over `axes`.
inline Operand standardized(Builder& b, const Operand& x, const Axes& axes, double epsilon) {
  const Operand centered = binary(b, Binary::subtract, x, reduce(b, Reduction::mean, x, axes, true));
  const Operand variance = reduce(b, Reduction::mean, binary(b, Binary::multiply, centered, centered), axes, true);
  return binary(b, Binary::divide, centered, unary(b, {Unary::sqrt}, binary(b, Binary::add, variance, epsilon)));
}

}  // namespace tenon::detail::lower
