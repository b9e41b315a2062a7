// Reductions and softmax.
#pragma once

#include "tenon/ops/softmax.hpp"
#include "tenon/runtime/operands.hpp"
#include "tenon/runtime/prepared_op.hpp"

namespace tenon {

/// The axes to reduce: one, a braced list, or by default all.
struct ReduceAxes {
  ReduceAxes() = default;
  template <class T, detail::IfIntegers<T> = 0>
  ReduceAxes(T axis) : list{axis} {}
  ReduceAxes(std::initializer_list<detail::AnyInteger> axes) : list(axes) {}
  ReduceAxes(const Axes& axes) : list(axes) {}

  Axes list;
};

namespace detail {

inline auto reduction_of(Reduction kind, const ReduceAxes& axes, bool keep_dims) {
  return [=](const PerInput<TensorDesc>& in) {
    Call<ReduceOp> call = describe_reduce(kind, in[0], axes.list, keep_dims);
    if (kind == Reduction::sum && !is_floating(in[0].type)) call.result.type = DataType::int64;
    return call;
  };
}
inline auto softmax_along(Index axis, bool logarithm) {
  return [=](const PerInput<TensorDesc>& in) { return describe_softmax(in[0], axis, logarithm); };
}

/// As in NumPy, a sum of integers is 64 bits wide.
template <Reduction Kind, class T>
using Reduced =
    std::conditional_t<Kind == Reduction::argmax || (Kind == Reduction::sum && std::is_integral_v<T>), std::int64_t, T>;

}  // namespace detail

/// Defines name(x, axes, keep_dims) with and without a context, name_into and prepare_name.
/// With `keep_dims`, reduced axes stay with extent 1, so that the result broadcasts against x.
#define TENON_REDUCTION(name, kind)                                                                               \
  template <class X, class R = detail::TensorFrom<X, detail::Reduced<kind, detail::Element<X>>>>                  \
  R name(const Context& context, const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {               \
    return detail::compute<R>(context, detail::reduction_of(kind, axes, keep_dims), detail::input_of(x));         \
  }                                                                                                               \
  template <class X, class R = detail::TensorFrom<X, detail::Reduced<kind, detail::Element<X>>>>                  \
  R name(const X& x, const ReduceAxes& axes = {}, bool keep_dims = false) {                                       \
    return tenon::name(detail::context_of(x), x, axes, keep_dims);                                                \
  }                                                                                                               \
  template <class X>                                                                                              \
  void name##_into(const Context& context, const AnyMutableView& output, const X& x, const ReduceAxes& axes = {}, \
                   bool keep_dims = false) {                                                                      \
    detail::compute_into(context, output, detail::reduction_of(kind, axes, keep_dims), detail::input_of(x));      \
  }                                                                                                               \
  template <class T = float, class Out = detail::Reduced<kind, T>>                                                \
  PreparedOp<Out> prepare_##name(const Context& context, const Shape& shape, const ReduceAxes& axes = {},         \
                                 bool keep_dims = false) {                                                        \
    return PreparedOp<Out>(                                                                                       \
        {context, detail::reduction_of(kind, axes, keep_dims), detail::data_type_of<T>(), {shape}});              \
  }

TENON_REDUCTION(sum, detail::Reduction::sum)
TENON_REDUCTION(mean, detail::Reduction::mean)
TENON_REDUCTION(reduce_max, detail::Reduction::max)
TENON_REDUCTION(reduce_min, detail::Reduction::min)
/// The position of the first largest value. Over several axes, it counts through them in row-major order.
TENON_REDUCTION(argmax, detail::Reduction::argmax)
#undef TENON_REDUCTION

/// The same four forms, along one axis.
#define TENON_SOFTMAX(name, logarithm)                                                                             \
  template <class X>                                                                                               \
  detail::Like<X> name(const Context& context, const X& x, Index axis = -1) {                                      \
    return detail::compute<detail::Like<X>>(context, detail::softmax_along(axis, logarithm), detail::input_of(x)); \
  }                                                                                                                \
  template <class X>                                                                                               \
  detail::Like<X> name(const X& x, Index axis = -1) {                                                              \
    return tenon::name(detail::context_of(x), x, axis);                                                            \
  }                                                                                                                \
  template <class X>                                                                                               \
  void name##_into(const Context& context, const AnyMutableView& output, const X& x, Index axis = -1) {            \
    detail::compute_into(context, output, detail::softmax_along(axis, logarithm), detail::input_of(x));            \
  }                                                                                                                \
  template <class T = float>                                                                                       \
  PreparedOp<T> prepare_##name(const Context& context, const Shape& shape, Index axis = -1) {                      \
    return PreparedOp<T>({context, detail::softmax_along(axis, logarithm), detail::data_type_of<T>(), {shape}});   \
  }

TENON_SOFTMAX(softmax, false)
TENON_SOFTMAX(log_softmax, true)
#undef TENON_SOFTMAX

}  // namespace tenon
