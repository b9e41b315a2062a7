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
constexpr bool may_be_small = std::is_floating_point_v<Element<A>> && !is_on_device<A> && !is_on_device<B>;

template <class A, class B>
using Product = Owning<PairElement<A, B>, is_matrix<A> && is_matrix<B>, A, B>;

}  // namespace detail

/// alpha * a * b
template <class A, class B>
detail::Product<A, B> matmul(const Context& context, const A& a, const B& b, const GemmOptions& options = {}) {
  using T = detail::Element<A>;
  const auto left = detail::input_of(a);
  const auto right = detail::input_of(b);
  if constexpr (detail::may_be_small<A, B>) {
    if (options.beta == 0 && is_small_product(context.backend(), options, left.raw().desc, right.raw().desc)) {
      detail::DenseStorage c(left.type(), {left.shape()[0], right.shape()[1]});
      detail::multiply_small<T>(context.backend(), options, left.raw(), right.raw(), c.raw());
      return Tensor<T>(std::move(c));
    }
  }
  return detail::compute<detail::Product<A, B>>(context, detail::product_of<T>(options), left, right);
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
  const auto left = detail::input_of(a);
  const auto right = detail::input_of(b);
  if constexpr (detail::may_be_small<A, B>) {
    if (is_small_product(context.backend(), options, left.raw().desc, right.raw().desc) &&
        takes_small_product(c.raw(), left.raw(), right.raw()))
      return detail::multiply_small<T>(context.backend(), options, left.raw(), right.raw(), c.raw());
  }
  detail::compute_into(context, c, detail::product_of<T>(options), left, right, c);
}

/// The same, with the operands in BLAS's order.
template <class A, class B>
void gemm(const Context& context, const A& a, const B& b, const AnyMutableView& c, const GemmOptions& options = {}) {
  matmul_into(context, c, a, b, options);
}

/// Packs a fixed `b` once, for run(a) and run_into(c, a).
template <class B, class T = detail::Element<B>>
PreparedOp<T> prepare_matmul(const Context& context, const Shape& a, const B& b, const GemmOptions& options = {}) {
  return PreparedOp<T>(
      {context, detail::product_of<T>(options), detail::data_type_of<T>(), {a}, {b}, options.beta != 0});
}

/// For run(a, b) and run_into(c, a, b), where both change.
template <class T = float>
PreparedOp<T> prepare_matmul(const Context& context, const Shape& a, const Shape& b, const GemmOptions& options = {}) {
  return PreparedOp<T>(
      {context, detail::product_of<T>(options), detail::data_type_of<T>(), {a, b}, {}, options.beta != 0});
}

}  // namespace tenon
