// Matrix products.
#pragma once

#include "tenon/ops/activation.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon {

/// For c = alpha * a * b + beta * c.
struct GemmOptions {
  double alpha = 1;          ///< scales the product
  double beta = 0;           ///< when 0, c is not read, so it may hold anything
  bool transpose_a = false;  ///< swaps the last two axes of a first
  bool transpose_b = false;  ///< swaps the last two axes of b first
};

namespace detail {

/// output = activation(alpha * a * b + beta * addend), for a [..., M, K], b [..., K, N] and an optional
/// addend [..., M, N]. All have the output's batch axes. Unless the tensors are float, the activation only clamps.
struct GemmOp {
  double alpha = 1, beta = 0;
  UnaryFunction activation;

  enum Input : std::size_t { a, b, addend };
};

template <>
inline constexpr bool has_integer_form<GemmOp> = true;

TENON_LAZY bool works_in_place(const GemmOp&, std::size_t input) { return input == GemmOp::addend; }

/// A GemmOp on float or double, known at compile time, whose activation only clamps. A program then holds the tiles of
/// just that type, and no other activation.
template <class T>
struct GemmOf : GemmOp {};

template <class T>
bool works_in_place(const GemmOf<T>&, std::size_t input) {
  return works_in_place(GemmOp(), input);
}

/// NumPy's matmul: batch axes broadcast, and a vector is a row on the left and a column on the right.
TENON_LAZY Call<GemmOp> describe_gemm(const GemmOptions& options, TensorDesc a, TensorDesc b,
                                      const TensorDesc& addend = {}) {
  expect_same_type("a matrix product", a, b);
  if (options.transpose_a) a = transposed(a);
  if (options.transpose_b) b = transposed(b);
  if (a.rank() == 0 || b.rank() == 0) fail("cannot multiply ", a.shape, " by ", b.shape, ": a scalar is no matrix");
  const bool has_rows = a.rank() > 1, has_cols = b.rank() > 1;
  const Index depth = a.shape[a.rank() - 1], b_depth = b.shape[has_cols ? b.rank() - 2 : 0];
  if (depth != b_depth)
    fail("cannot multiply ", a.shape, " by ", b.shape, ": the left has ", depth, " columns, but the right has ",
         b_depth, " rows");
  if (!has_rows) a = with_axis(a, 0);
  if (!has_cols) b = with_axis(b, 1);
  const Index rows = a.shape[a.rank() - 2], cols = b.shape[b.rank() - 1];
  const Shape batch = broadcast_shapes(sub_shape(a.shape, 0, a.rank() - 2), sub_shape(b.shape, 0, b.rank() - 2));

  Call<GemmOp> call{{options.alpha, options.beta, {}},
                    {broadcast_to(a, joined(batch, {rows, depth})), broadcast_to(b, joined(batch, {depth, cols}))},
                    {a.type, batch}};
  for (const auto& [present, extent] : {std::pair(has_rows, rows), std::pair(has_cols, cols)}) {
    call.result.axes.push_back(present ? call.result.shape.rank() : Result::new_axis);
    if (present) call.result.shape.push_back(extent);
  }
  if (options.beta != 0 && is_present(addend)) {
    expect_same_type("a matrix product", a, addend);
    call.inputs[GemmOp::addend] = call.result.as_output(broadcast_to(addend, call.result.shape));
  }
  return call;
}

TENON_LAZY Index macs(const GemmOp&, const Signature& signature) {
  const TensorDesc& a = signature.inputs[GemmOp::a];
  return signature.output.elements() * a.shape[a.rank() - 1];
}
template <class T>
Index macs(const GemmOf<T>& op, const Signature& signature) {
  return macs(static_cast<const GemmOp&>(op), signature);
}

template <class Wide>
void reference(const GemmOp& op, const WideTensors<Wide>& tensors) {
  const auto &a = tensors.inputs[GemmOp::a], &b = tensors.inputs[GemmOp::b], &addend = tensors.inputs[GemmOp::addend];
  const int last = a.rank() - 1;
  const Index rows = a.shape()[last - 1], depth = a.shape()[last], cols = b.shape()[last];
  const bool adds = addend.size() > 0;
  for (Index row = 0; row < to_index(tensors.output.size()) / cols; ++row) {
    const Wide* b_matrix = b.data() + row / rows * depth * cols;
    for (Index col = 0; col < cols; ++col) {
      Wide sum = 0;
      for (Index k = 0; k < depth; ++k) sum = plus(sum, times(a.data()[row * depth + k], b_matrix[k * cols + col]));
      if (op.alpha != 1) sum = narrow<Wide>(op.alpha * static_cast<double>(sum));
      if (adds) sum = plus(sum, narrow<Wide>(op.beta * static_cast<double>(addend.data()[row * cols + col])));
      tensors.output.data()[row * cols + col] = op.activation(sum);
    }
  }
}

template <class T>
KernelPtr prepare_reference(const GemmOf<T>& op, const Signature& signature) {
  return make_kernel<ReferenceKernel<GemmOp, double>>(op, signature);
}

}  // namespace detail
}  // namespace tenon
