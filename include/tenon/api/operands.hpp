// The compile-time side of the public operations: what they accept, and what they return for it.
#pragma once

#include <type_traits>

#include "tenon/api/device_tensor.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon::detail {

template <class T>
T element_of(const Tensor<T>&);
template <class T>
std::remove_const_t<T> element_of(const TensorView<T>&);
template <class T>
T element_of(const DeviceTensor<T>&);

/// The element type of a tensor, matrix or view. Anything else fails to substitute.
template <class X>
using Element = decltype(element_of(std::declval<const X&>()));

template <class X>
constexpr bool is_scalar = std::is_arithmetic_v<X> || std::is_same_v<X, half>;

template <class X>
inline constexpr bool is_matrix = false;
template <class T>
inline constexpr bool is_matrix<Matrix<T>> = true;
template <class T>
inline constexpr bool is_matrix<MatrixView<T>> = true;
template <class T>
inline constexpr bool is_matrix<DeviceMatrix<T>> = true;

template <class X>
inline constexpr bool is_on_device = false;
template <class T>
inline constexpr bool is_on_device<DeviceTensor<T>> = true;
template <class T>
inline constexpr bool is_on_device<DeviceMatrix<T>> = true;

/// A result is on the device if any of its operands `From` is.
template <class T, bool AsMatrix, class... From>
using Owning =
    std::conditional_t<(is_on_device<From> || ...), std::conditional_t<AsMatrix, DeviceMatrix<T>, DeviceTensor<T>>,
                       std::conditional_t<AsMatrix, Matrix<T>, Tensor<T>>>;

/// The result of an operation that changes the shape.
template <class X, class T = Element<X>>
using TensorFrom = Owning<T, false, X>;

/// The result of an operation that keeps the shape: a matrix stays a matrix.
template <class X>
using Like = Owning<Element<X>, is_matrix<X>, X>;

template <class X>
auto input_of(const X& x) {
  return std::conditional_t<is_on_device<X>, AnyInput, AnyView>(x);
}

/// Where an operation runs that was given no context: where its data is.
template <class First, class... Rest>
Context context_of([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (is_on_device<First>) {
    return first.context();
  } else if constexpr (sizeof...(rest) > 0) {
    return context_of(rest...);
  } else {
    return {};
  }
}

/// The element type of two operands, of which one may be a scalar.
template <class A, class B>
using PairElement = std::enable_if_t<sizeof(Element<std::conditional_t<is_scalar<B>, A, B>>) != 0,
                                     Element<std::conditional_t<is_scalar<A>, B, A>>>;

template <class A, class B>
using LikeEither = Owning<PairElement<A, B>, is_matrix<A> || is_matrix<B>, A, B>;

/// A scalar operand in the tensor's type. One that this would turn into another number is refused.
template <class T, class X>
T scalar_as(Binary kind, X scalar) {
  static_assert(!std::is_integral_v<T> || std::is_integral_v<X>,
                "this would drop the scalar's fraction: convert the tensor with tenon::cast<float>");
  const FloatMode mode;
  const T converted = narrow<T>(+scalar);
  bool fits = true;
  if constexpr (std::is_integral_v<T>) {
    fits = static_cast<decltype(+scalar)>(converted) == +scalar && (converted > 0) == (+scalar > 0);
  } else {
    const double exact = static_cast<double>(+scalar), rounded = +converted;
    const bool only_compares = kind == Binary::minimum || kind == Binary::maximum;
    const bool scales = kind == Binary::multiply || kind == Binary::divide;
    fits = (only_compares || is_finite(rounded) || !is_finite(exact)) && (!scales || rounded != 0 || exact == 0);
  }
  if (!fits)
    fail("the scalar ", +scalar, " does not fit ", data_type_of<T>(), ": convert the tensor with tenon::cast first");
  return converted;
}

/// A view of one value.
template <class T>
class ScalarView : public AnyView {
 public:
  explicit ScalarView(T value) : AnyView(TensorView<T>(&value_, {})), value_(value) {}
  ScalarView(const ScalarView&) = delete;
  ScalarView& operator=(const ScalarView&) = delete;

 private:
  T value_;
};

template <class T, class X>
auto input_or_scalar([[maybe_unused]] Binary kind, const X& x) {
  if constexpr (is_scalar<X>) {
    return ScalarView<T>(scalar_as<T>(kind, x));
  } else {
    return input_of(x);
  }
}

}  // namespace tenon::detail
