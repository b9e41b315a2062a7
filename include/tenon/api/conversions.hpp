// Conversions between element types.
#pragma once

#include "tenon/api/call.hpp"

namespace tenon {
namespace detail {

TENON_LAZY Call<CastOp> cast_of(const TensorDesc& x, DataType type) { return {{}, {x}, {type, x.shape}}; }

template <class R, class X>
R cast_to(const Context& context, DataType type, const X& x) {
  return compute<R>(
      context, [=](const PerInput<TensorDesc>& in) { return cast_of(in[0], type); }, input_of(x));
}

}  // namespace detail

/// Converts the elements to T. Reals are cut towards zero and saturate, NaN becomes 0, and integers wrap. A matrix
/// stays a matrix.
template <class T, class X, class = detail::Element<X>>
detail::Like<X, T> cast(const Context& context, const X& x) {
  return detail::cast_to<detail::Like<X, T>>(context, detail::data_type_of<T>(), x);
}
template <class T, class X, class = detail::Element<X>>
detail::Like<X, T> cast(const X& x) {
  return tenon::cast<T>(detail::context_of(x), x);
}

/// The same to a type that is known only at run time. It gives an AnyTensor or an AnyDeviceTensor.
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::AnyElement>>
R cast(const Context& context, const X& x, DataType type) {
  return detail::cast_to<R>(context, type, x);
}
template <class X, class = detail::Element<X>, class R = detail::TensorFrom<X, detail::AnyElement>>
R cast(const X& x, DataType type) {
  return tenon::cast(detail::context_of(x), x, type);
}

/// Fills a tensor or view from `x`, which is broadcast, and converted as by cast().
template <class X>
void copy_into(const Context& context, const AnyMutableView& output, const X& x) {
  const auto describe = [&](const detail::PerInput<detail::TensorDesc>& in) {
    return detail::cast_of(detail::broadcast_to(in[0], output.shape()), output.type());
  };
  detail::compute_into(context, output, describe, detail::input_of(x));
}

}  // namespace tenon
