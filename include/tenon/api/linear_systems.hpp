// Linear systems of the size that trackers and alignment have. The CPU solves them, in double. A device tensor is
// downloaded for that, and the result is uploaded.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/ops/solve.hpp"

namespace tenon {
namespace detail {

/// Broadcast to `shape`, which may have leading axes that x lacks.
TENON_LAZY Tensor<double> doubles_of(const AnyInput& x, const Shape& shape) {
  const AnyView view = storage_of(x) ? AnyView(make<AnyTensor>(storage_of(x)->to_host())) : make<AnyView>(raw_of(x));
  Tensor<double> result(shape);
  convert_elements(broadcast_to(raw_of(view).desc, shape), view.data(), dense(DataType::float64, shape), result.data());
  return result;
}

TENON_LAZY DenseStorage solved(const char* name, const AnyInput& a, const AnyInput& b) {
  const FloatMode mode;
  const TensorDesc &left = raw_of(a).desc, &right = raw_of(b).desc;
  expect_floating(name, left);
  const int rank = left.rank();
  if (rank < 2 || left.shape[rank - 1] != left.shape[rank - 2])
    fail(name, " needs a square matrix, not ", left.shape,
         ": for least squares, solve transpose(a) * a for transpose(a) * b");
  const int core = std::min(right.rank(), 2);
  const Index n = left.shape[rank - 1];
  if (core == 0 || right.shape[right.rank() - core] != n)
    fail(name, " needs a right side of ", n, " rows for a matrix of ", left.shape, ", not ", right.shape);
  const Shape batch =
      broadcast_shapes(sub_shape(left.shape, 0, rank - 2), sub_shape(right.shape, 0, right.rank() - core));
  const Index cols = core == 1 ? 1 : right.shape[right.rank() - 1];
  Tensor<double> matrices = doubles_of(a, joined(batch, {n, n}));
  Tensor<double> x = doubles_of(b, joined(batch, sub_shape(right.shape, right.rank() - core, right.rank())));
  for (Index i = 0; i < batch.elements() && n > 0; ++i)
    if (!eliminate({matrices.data() + i * n * n, n, n}, {x.data() + i * n * cols, n, cols}))
      fail(name, ": ", batch.rank() > 0 ? text("matrix ", i, " of the batch") : "the matrix",
           " is singular, since a row follows from the others: add a little to its diagonal, or give it other data");
  DenseStorage result(left.type, x.shape());
  convert_elements(dense(DataType::float64, x.shape()), x.data(), result.raw().desc, result.data());
  return result;
}

template <class R>
R placed_on([[maybe_unused]] const Context& context, DenseStorage result) {
  using Plain = Owning<Element<R>, false, R>;
  if constexpr (is_on_device<R>) {
    return make<Plain>(DeviceStorage::copy_of(context, result.raw()));
  } else {
    return make<Plain>(std::move(result));
  }
}

}  // namespace detail

/// The x for which a x = b. Here a is square, and b a vector or a matrix. Leading axes are batches, and broadcast. A
/// singular matrix is an Error.
template <class A, class B,
          class R = detail::Owning<detail::PairElement<A, B>, detail::is_matrix<A> && detail::is_matrix<B>, A, B>>
R solve(const A& a, const B& b) {
  const AnyInput left(a), right(b);
  detail::expect_same_type("solve", detail::raw_of(left).desc, detail::raw_of(right).desc);
  return detail::placed_on<R>(detail::context_of(a, b), detail::solved("solve", left, right));
}

/// The inverse of a square matrix, or of each in a batch. A singular one is an Error.
template <class X>
detail::Like<X> inverse(const X& a) {
  const Shape& shape = a.shape();
  const Index n = shape.rank() < 2 ? 0 : std::min(shape[shape.rank() - 1], shape[shape.rank() - 2]);
  return detail::placed_on<detail::Like<X>>(detail::context_of(a),
                                            detail::solved("inverse", a, Matrix<double>::identity(n)));
}

}  // namespace tenon
