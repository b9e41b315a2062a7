// The compile-time side of the public operations: what they accept, and what they return for it.
#pragma once

#include <type_traits>

#include "tenon/api/device_tensor.hpp"
#include "tenon/ops/elementwise.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon::detail {

template <class T>
struct ElementIs {
  using Type = T;
};

template <class T>
ElementIs<T> element_of(const Tensor<T>*);
template <class T>
ElementIs<std::remove_const_t<T>> element_of(const TensorView<T>*);
template <class T>
ElementIs<T> element_of(const DeviceTensor<T>*);
ElementIs<AnyElement> element_of(const AnyTensor*);
ElementIs<AnyElement> element_of(const AnyView*);
ElementIs<AnyElement> element_of(const AnyDeviceTensor*);

/// The element type of a tensor, matrix or view. Anything else fails to substitute. These traits all take references
/// too.
template <class X>
using Element = typename decltype(element_of(std::declval<std::decay_t<X>*>()))::Type;

template <class X>
constexpr bool is_scalar = std::is_arithmetic_v<std::decay_t<X>> || std::is_same_v<std::decay_t<X>, half>;

template <template <class> class Kind, class X>
inline constexpr bool is_instance = false;
template <template <class> class Kind, class T>
inline constexpr bool is_instance<Kind, Kind<T>> = true;

template <class X, class Plain = std::decay_t<X>>
constexpr bool is_matrix =
    is_instance<Matrix, Plain> || is_instance<MatrixView, Plain> || is_instance<DeviceMatrix, Plain>;

template <class X, class Plain = std::decay_t<X>>
constexpr bool is_on_device =
    is_instance<DeviceTensor, Plain> || is_instance<DeviceMatrix, Plain> || std::is_same_v<Plain, AnyDeviceTensor>;

template <class T, bool AsMatrix, bool OnDevice>
struct Owner {
  using Type = std::conditional_t<OnDevice, std::conditional_t<AsMatrix, DeviceMatrix<T>, DeviceTensor<T>>,
                                  std::conditional_t<AsMatrix, Matrix<T>, Tensor<T>>>;
};
template <bool AsMatrix, bool OnDevice>
struct Owner<AnyElement, AsMatrix, OnDevice> {
  using Type = std::conditional_t<OnDevice, AnyDeviceTensor, AnyTensor>;
};

/// A result is on the device if any of its operands `From` is.
template <class T, bool AsMatrix, class... From>
using Owning = typename Owner<T, AsMatrix, (is_on_device<From> || ...)>::Type;

/// The result of an operation that changes the shape.
template <class X, class T = Element<X>>
using TensorFrom = Owning<T, false, X>;

/// The result of an operation that keeps the shape: a matrix stays a matrix.
template <class X, class T = Element<X>>
using Like = Owning<T, is_matrix<X>, X>;

/// The element type of two operands, of which one may be a scalar.
template <class A, class B>
using PairElement = std::enable_if_t<sizeof(Element<std::conditional_t<is_scalar<B>, A, B>>*) != 0,
                                     Element<std::conditional_t<is_scalar<A>, B, A>>>;

template <class A, class B>
using LikeEither = Owning<PairElement<A, B>, is_matrix<A> || is_matrix<B>, A, B>;

/// The result of a comparison.
template <class A, class B, class = PairElement<A, B>>
using MaskOf = Owning<Mask, is_matrix<A> || is_matrix<B>, A, B>;

template <class X>
DataType type_of([[maybe_unused]] const X& x) {
  if constexpr (std::is_same_v<Element<X>, AnyElement>) {
    return x.type();
  } else {
    return data_type_of<Element<X>>();
  }
}

template <class A, class B>
DataType type_of_pair([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  if constexpr (is_scalar<A>) {
    return type_of(b);
  } else {
    return type_of(a);
  }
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

/// A number in the tensor's type. One that this would turn into another number is refused.
template <class T, class X>
T scalar_as(Binary kind, X scalar) {
  if constexpr (std::is_same_v<T, X>) return scalar;
  if constexpr (std::is_floating_point_v<T> && std::is_same_v<X, int>) {
    if (scalar >= -(1 << 24) && scalar <= 1 << 24) return static_cast<T>(scalar);  // exact, in any rounding mode
  }
  const FloatMode mode;
  const T converted = narrow<T>(+scalar);
  bool fits = true;
  if constexpr (std::is_integral_v<T>) {
    fits = static_cast<decltype(+scalar)>(converted) == +scalar && (converted > 0) == (+scalar > 0);
  } else {
    const double exact = static_cast<double>(+scalar), rounded = +converted;
    const bool only_compares = kind == Binary::minimum || kind == Binary::maximum || compares(kind);
    const bool scales = kind == Binary::multiply || kind == Binary::divide;
    fits = (only_compares || is_finite(rounded) || !is_finite(exact)) && (!scales || rounded != 0 || exact == 0);
  }
  if (!fits)
    fail("the scalar ", +scalar, " does not fit ", data_type_of<T>(), ": convert the tensor with tenon::cast first");
  return converted;
}

/// A number that stands beside a tensor of T, converted to its type.
template <class T>
struct Number {
  template <class X>
  Number(Binary kind, DataType of_tensor, X number) : type(of_tensor) {
    static_assert(!std::is_integral_v<T> || std::is_integral_v<X>,
                  "this would drop the scalar's fraction: convert the tensor with tenon::cast<float>");
    const auto keep_as = [&](auto zero) { new (&bits) decltype(zero)(scalar_as<decltype(zero)>(kind, number)); };
    if constexpr (std::is_same_v<T, AnyElement>) {
      visit_type(type, keep_as);
    } else {
      keep_as(T{});
    }
  }

  DataType type;
  alignas(std::int64_t) std::byte bits[sizeof(std::int64_t)] = {};
};

/// Passes a tensor on as it came, and wraps a number.
template <class T, class X>
decltype(auto) as_operand([[maybe_unused]] Binary kind, [[maybe_unused]] DataType type, X&& x) {
  if constexpr (is_scalar<X>) {
    return Number<T>(kind, type, x);
  } else {
    return std::forward<X>(x);
  }
}

template <class X>
auto input_of(const X& x) {
  if constexpr (is_instance<Number, X>) {
    return make<AnyView>(RawView{const_cast<std::byte*>(x.bits), {x.type, {}, {}}});
  } else {
    return std::conditional_t<is_on_device<X>, AnyInput, AnyView>(x);
  }
}

}  // namespace tenon::detail
