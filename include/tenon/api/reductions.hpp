// Reductions and softmax.
#pragma once

#include "tenon/api/layers.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/ops/softmax.hpp"

namespace tenon {
namespace detail {

TENON_LAZY auto reduction_of(Reduction kind, const ReduceAxes& axes, bool keep_dims) {
  return [=](const auto& in) {
    Call<ReduceOp> call = describe_reduce(kind, in[0], axes.list, keep_dims);
    if (kind == Reduction::sum && !is_floating(in[0].type)) call.result.type = DataType::int64;
    return call;
  };
}
TENON_LAZY auto softmax_along(Index axis, bool logarithm) {
  return [=](const auto& in) { return describe_softmax(in[0], axis, logarithm); };
}

/// As in NumPy, a sum of integers is 64 bits wide.
template <Reduction Kind, class T>
using Reduced =
    std::conditional_t<Kind == Reduction::argmax || (Kind == Reduction::sum && std::is_integral_v<T>), std::int64_t, T>;

}  // namespace detail

/// The sum along `axes`, by default all. With `keep_dims` they stay with extent 1, so that the result broadcasts
/// against x. A sum of nothing is 0, and one of integers is an int64_t.
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::sum, detail::Element<X>>>>
R sum(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::compute<R>(context, detail::reduction_of(detail::Reduction::sum, axes, keep_dims),
                            detail::input_of(x));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::sum, detail::Element<X>>>>
R sum(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::sum(detail::context_of(x), x, axes, keep_dims);
}
template <class X>
void sum_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {},
              bool keep_dims = false) {
  detail::compute_into(context, output, detail::reduction_of(detail::Reduction::sum, axes, keep_dims),
                       detail::input_of(x));
}
template <class T = float, class Out = detail::Reduced<detail::Reduction::sum, T>>
PreparedOp<Out> prepare_sum(const Context& context, const Shape& shape, const ReduceAxes& axes = {},
                            bool keep_dims = false) {
  return detail::make<PreparedOp<Out>>(detail::PreparedCall<>{
      context, detail::reduction_of(detail::Reduction::sum, axes, keep_dims), detail::data_type_of<T>(), {shape}});
}

/// The mean along `axes`.
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::mean, detail::Element<X>>>>
R mean(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::compute<R>(context, detail::reduction_of(detail::Reduction::mean, axes, keep_dims),
                            detail::input_of(x));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::mean, detail::Element<X>>>>
R mean(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::mean(detail::context_of(x), x, axes, keep_dims);
}
template <class X>
void mean_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {},
               bool keep_dims = false) {
  detail::compute_into(context, output, detail::reduction_of(detail::Reduction::mean, axes, keep_dims),
                       detail::input_of(x));
}
template <class T = float, class Out = detail::Reduced<detail::Reduction::mean, T>>
PreparedOp<Out> prepare_mean(const Context& context, const Shape& shape, const ReduceAxes& axes = {},
                             bool keep_dims = false) {
  return detail::make<PreparedOp<Out>>(detail::PreparedCall<>{
      context, detail::reduction_of(detail::Reduction::mean, axes, keep_dims), detail::data_type_of<T>(), {shape}});
}

/// The largest value along `axes`, or a NaN if there is one.
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::max, detail::Element<X>>>>
R reduce_max(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::compute<R>(context, detail::reduction_of(detail::Reduction::max, axes, keep_dims),
                            detail::input_of(x));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::max, detail::Element<X>>>>
R reduce_max(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::reduce_max(detail::context_of(x), x, axes, keep_dims);
}
template <class X>
void reduce_max_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {},
                     bool keep_dims = false) {
  detail::compute_into(context, output, detail::reduction_of(detail::Reduction::max, axes, keep_dims),
                       detail::input_of(x));
}
template <class T = float, class Out = detail::Reduced<detail::Reduction::max, T>>
PreparedOp<Out> prepare_reduce_max(const Context& context, const Shape& shape, const ReduceAxes& axes = {},
                                   bool keep_dims = false) {
  return detail::make<PreparedOp<Out>>(detail::PreparedCall<>{
      context, detail::reduction_of(detail::Reduction::max, axes, keep_dims), detail::data_type_of<T>(), {shape}});
}

/// The smallest value along `axes`, or a NaN if there is one.
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::min, detail::Element<X>>>>
R reduce_min(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::compute<R>(context, detail::reduction_of(detail::Reduction::min, axes, keep_dims),
                            detail::input_of(x));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::min, detail::Element<X>>>>
R reduce_min(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::reduce_min(detail::context_of(x), x, axes, keep_dims);
}
template <class X>
void reduce_min_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {},
                     bool keep_dims = false) {
  detail::compute_into(context, output, detail::reduction_of(detail::Reduction::min, axes, keep_dims),
                       detail::input_of(x));
}
template <class T = float, class Out = detail::Reduced<detail::Reduction::min, T>>
PreparedOp<Out> prepare_reduce_min(const Context& context, const Shape& shape, const ReduceAxes& axes = {},
                                   bool keep_dims = false) {
  return detail::make<PreparedOp<Out>>(detail::PreparedCall<>{
      context, detail::reduction_of(detail::Reduction::min, axes, keep_dims), detail::data_type_of<T>(), {shape}});
}

/// The int64_t position of the first largest value. Over several axes, it counts through them in row-major order.
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::argmax, detail::Element<X>>>>
R argmax(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return detail::compute<R>(context, detail::reduction_of(detail::Reduction::argmax, axes, keep_dims),
                            detail::input_of(x));
}
template <class X, class R = detail::TensorFrom<X, detail::Reduced<detail::Reduction::argmax, detail::Element<X>>>>
R argmax(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {
  return tenon::argmax(detail::context_of(x), x, axes, keep_dims);
}
template <class X>
void argmax_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {},
                 bool keep_dims = false) {
  detail::compute_into(context, output, detail::reduction_of(detail::Reduction::argmax, axes, keep_dims),
                       detail::input_of(x));
}
template <class T = float, class Out = detail::Reduced<detail::Reduction::argmax, T>>
PreparedOp<Out> prepare_argmax(const Context& context, const Shape& shape, const ReduceAxes& axes = {},
                               bool keep_dims = false) {
  return detail::make<PreparedOp<Out>>(detail::PreparedCall<>{
      context, detail::reduction_of(detail::Reduction::argmax, axes, keep_dims), detail::data_type_of<T>(), {shape}});
}

/// exp(x) / sum(exp(x)) along one axis, computed without overflow.
template <class X>
detail::Like<X> softmax(const Context& context, const X& x, Index axis = -1) {
  return detail::compute<detail::Like<X>>(context, detail::softmax_along(axis, false), detail::input_of(x));
}
template <class X>
detail::Like<X> softmax(const X& x, Index axis = -1) {
  return tenon::softmax(detail::context_of(x), x, axis);
}
template <class X>
void softmax_into(const Context& context, const AnyMutableView& output, const X& x, Index axis = -1) {
  detail::compute_into(context, output, detail::softmax_along(axis, false), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_softmax(const Context& context, const Shape& shape, Index axis = -1) {
  return detail::make<PreparedOp<T>>(
      detail::PreparedCall<>{context, detail::softmax_along(axis, false), detail::data_type_of<T>(), {shape}});
}

/// The logarithm of the softmax, computed without underflow.
template <class X>
detail::Like<X> log_softmax(const Context& context, const X& x, Index axis = -1) {
  return detail::compute<detail::Like<X>>(context, detail::softmax_along(axis, true), detail::input_of(x));
}
template <class X>
detail::Like<X> log_softmax(const X& x, Index axis = -1) {
  return tenon::log_softmax(detail::context_of(x), x, axis);
}
template <class X>
void log_softmax_into(const Context& context, const AnyMutableView& output, const X& x, Index axis = -1) {
  detail::compute_into(context, output, detail::softmax_along(axis, true), detail::input_of(x));
}
template <class T = float>
PreparedOp<T> prepare_log_softmax(const Context& context, const Shape& shape, Index axis = -1) {
  return detail::make<PreparedOp<T>>(
      detail::PreparedCall<>{context, detail::softmax_along(axis, true), detail::data_type_of<T>(), {shape}});
}

}  // namespace tenon
