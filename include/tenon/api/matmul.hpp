// Matrix products. As in NumPy, leading axes are batches and broadcast, and a vector is a row on the
// left and a column on the right. Views express leading dimensions and column-major order.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/device/small_gemm.hpp"
#include "tenon/ops/gemm.hpp"

namespace tenon {
namespace detail {

template <class T>
auto product_of(const GemmOptions& options) {
  using Op = std::conditional_t<std::is_floating_point_v<T>, GemmOf<T>, GemmOp>;
  return [=](const PerInput<TensorDesc>& in) {
    const Call<GemmOp> call = describe_gemm(options, in[0], in[1], in[2]);
    return Call<Op>{{call.op}, call.inputs, call.result};
  };
}

template <class A, class B>
constexpr bool may_be_small = std::is_floating_point_v<Element<A>>&& std::is_same_v<Element<A>, Element<B>> &&
                              !is_on_device<A> && !is_on_device<B>;

template <class T>
SmallMatrix<const T> as_small(const Tensor<T>& x) {
  if (x.rank() != 2) return {};
  return {x.data(), x.shape()[0], x.shape()[1], x.shape()[1], 1};
}
template <class T>
SmallMatrix<const T> as_small(const TensorView<T>& x) {
  if (x.rank() != 2) return {};
  return {x.data(), x.shape()[0], x.shape()[1], x.strides()[0], x.strides()[1]};
}
template <class T>
SmallMatrix<T> as_small_output(const AnyMutableView& x) {
  if (x.shape().rank() != 2 || x.type() != data_type_of<T>()) return {};
  return {static_cast<T*>(x.data()), x.shape()[0], x.shape()[1], x.strides()[0], x.strides()[1]};
}

template <class A, class B>
using Product = Owning<PairElement<A, B>, is_matrix<A> && is_matrix<B>, A, B>;

}  // namespace detail

/// alpha * a * b
template <class A, class B>
detail::Product<A, B> matmul(const Context& context, const A& a, const B& b, const GemmOptions& options = {}) {
  using T = detail::Element<A>;
  if constexpr (detail::may_be_small<A, B>) {
    const auto left = detail::as_small(a), right = detail::as_small(b);
    if (options.beta == 0 && is_small_product(detail::backend_of(context), options, left, right)) {
      detail::DenseStorage c(detail::data_type_of<T>(), Shape(left.rows, right.cols));
      detail::multiply_small<T>(detail::backend_of(context), options, left, right,
                                {reinterpret_cast<T*>(c.data()), left.rows, right.cols, right.cols, 1});
      return detail::make<Tensor<T>>(std::move(c));
    }
  }
  return detail::compute<detail::Product<A, B>>(context, detail::product_of<T>(options), detail::input_of(a),
                                                detail::input_of(b));
}
template <class A, class B>
detail::Product<A, B> matmul(const A& a, const B& b, const GemmOptions& options = {}) {
  return matmul(detail::context_of(a, b), a, b, options);
}

/// c = alpha * a * b + beta * c
template <class A, class B>
void matmul_into(const Context& context, const AnyMutableView& c, const A& a, const B& b,
                 const GemmOptions& options = {}) {
  using T = detail::Element<A>;
  if constexpr (detail::may_be_small<A, B>) {
    const auto left = detail::as_small(a), right = detail::as_small(b);
    const auto result = detail::as_small_output<T>(c);
    if (is_small_product(detail::backend_of(context), options, left, right) && takes_small_product(result, left, right))
      return detail::multiply_small(detail::backend_of(context), options, left, right, result);
  }
  detail::compute_into(context, c, detail::product_of<T>(options), detail::input_of(a), detail::input_of(b), c);
}

/// The same, with the operands in BLAS's order.
template <class A, class B>
void gemm(const Context& context, const A& a, const B& b, const AnyMutableView& c, const GemmOptions& options = {}) {
  matmul_into(context, c, a, b, options);
}

/// Packs a fixed `b` once, for run(a) and run_into(c, a).
template <class B, class T = detail::Element<B>>
PreparedOp<T> prepare_matmul(const Context& context, const Shape& a, const B& b, const GemmOptions& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::product_of<T>(options), detail::data_type_of<T>(), {a}, {b}, options.beta != 0});
}

/// For run(a, b) and run_into(c, a, b), where both change.
template <class T = float>
PreparedOp<T> prepare_matmul(const Context& context, const Shape& a, const Shape& b, const GemmOptions& options = {}) {
  return detail::make<PreparedOp<T>>(detail::PreparedCall<>{
      context, detail::product_of<T>(options), detail::data_type_of<T>(), {a, b}, {}, options.beta != 0});
}

}  // namespace tenon
