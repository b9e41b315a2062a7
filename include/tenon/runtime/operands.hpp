// The compile-time side of the public operations: what they accept, and what they return for it.
#pragma once

#include <type_traits>

#include "tenon/core/any_tensor.hpp"
#include "tenon/core/convert.hpp"
#include "tenon/core/matrix.hpp"

namespace tenon::detail {

template <class T>
T element_of(const Tensor<T>&);
template <class T>
std::remove_const_t<T> element_of(const TensorView<T>&);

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

template <class T, bool AsMatrix>
using Owning = std::conditional_t<AsMatrix, Matrix<T>, Tensor<T>>;

/// The result of an operation that keeps the shape: a matrix stays a matrix.
template <class X, class T = Element<X>>
using Like = Owning<T, is_matrix<X>>;

/// The element type of two operands, of which one may be a scalar.
template <class A, class B>
using PairElement = std::enable_if_t<sizeof(Element<std::conditional_t<is_scalar<B>, A, B>>) != 0,
                                     Element<std::conditional_t<is_scalar<A>, B, A>>>;

template <class A, class B>
using LikeEither = Owning<PairElement<A, B>, is_matrix<A> || is_matrix<B>>;

/// A view of a tensor, or of a scalar converted to T.
template <class T>
class ViewOrScalar : public AnyView {
 public:
  template <class X>
  explicit ViewOrScalar(const X& operand) : AnyView(view_of(operand, &scalar_)) {
    static_assert(!std::is_integral_v<T> || !std::is_floating_point_v<X>,
                  "this would drop the scalar's fraction: convert the tensor with tenon::cast<float>");
    if constexpr (is_scalar<X>) scalar_ = narrow<T>(+operand);
  }
  ViewOrScalar(const ViewOrScalar&) = delete;
  ViewOrScalar& operator=(const ViewOrScalar&) = delete;

 private:
  template <class X>
  static AnyView view_of([[maybe_unused]] const X& operand, [[maybe_unused]] T* scalar) {
    if constexpr (is_scalar<X>) {
      return TensorView<T>(scalar, {});
    } else {
      return operand;
    }
  }

  T scalar_{};
};

}  // namespace tenon::detail
