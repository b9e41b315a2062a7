// Lists of extents, strides or axes, and NumPy's rules for broadcasting and reshaping them.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <ostream>
#include <type_traits>
#include <vector>

#include "tenon/base/access.hpp"
#include "tenon/base/error.hpp"
#include "tenon/base/numeric.hpp"

namespace tenon {
namespace detail {

template <class... Ts>
using IfIntegers = std::enable_if_t<std::conjunction_v<std::is_integral<Ts>...>, int>;

}  // namespace detail

/// A parameter that takes an integer of any type, so that a braced list can mix int, size_t and the rest.
struct AnyInteger {
  /// From an integer or an enumerator.
  template <class T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
  constexpr AnyInteger(T integer) : value(static_cast<Index>(integer)) {}
  Index value;  ///< the integer
};

/// The extents of a tensor, outermost first. Never allocates. `Shape{}` is a scalar's shape.
class Shape {
 public:
  static constexpr int max_rank = TENON_MAX_RANK;  ///< the most axes, which TENON_MAX_RANK sets

  Shape() = default;
  // Out of line, since there are hundreds of these.
  /// From a braced list of integers of any types.
  TENON_NOINLINE Shape(std::initializer_list<AnyInteger> extents) {
    for (const auto extent : extents) push_back(extent.value);
  }
  /// From integers of any types.
  template <class... Ts, detail::IfIntegers<Ts...> = 0>
  explicit Shape(Ts... extents) {
    (push_back(static_cast<Index>(extents)), ...);
  }
  /// From a vector of integers.
  template <class T, detail::IfIntegers<T> = 0>
  Shape(const std::vector<T>& extents) {
    for (const T extent : extents) push_back(static_cast<Index>(extent));
  }

  /// How many extents it has.
  int rank() const { return rank_; }
  /// The rank again, as a container gives it. For the product of the extents, see elements().
  std::size_t size() const { return static_cast<std::size_t>(rank_); }
  /// One extent. Not checked.
  Index& operator[](AnyInteger axis) { return extents_[detail::to_size(axis.value)]; }
// At -O3, GCC 12 takes a temporary Shape for uninitialised here. Every constructor sets all of it.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
  /// One extent. Not checked.
  Index operator[](AnyInteger axis) const { return extents_[detail::to_size(axis.value)]; }
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
  /// The first extent, for range-for.
  const Index* begin() const { return extents_.data(); }
  /// Past the last.
  const Index* end() const { return extents_.data() + rank_; }

  /// Adds an innermost extent.
  void push_back(Index extent) {
    if (rank_ == max_rank)
      detail::fail("a tensor can have at most ", max_rank, " dimensions: for more, build with a higher TENON_MAX_RANK");
    (*this)[rank_++] = extent;
  }

  /// The product of the extents. Refuses negative extents and sizes that no machine can address.
  Index elements() const {
    // Leaves room to multiply by an element size. Zero extents are left out of the test, so that the
    // strides of an empty tensor cannot overflow either.
    constexpr Index limit = Index{1} << 56, safe_factor = Index{1} << 28;
    Index product = 1;
    bool empty = false;
    for (const Index extent : *this) {
      if (extent < 0) detail::fail("shape ", *this, " has a negative extent");
      if ((extent | product) >= safe_factor && extent > limit / product)
        detail::fail("shape ", *this, " is too large to address");
      empty |= extent == 0;
      product *= std::max<Index>(extent, 1);
    }
    return empty ? 0 : product;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis)
      if (a[axis] != b[axis]) return false;
    return true;
  }
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    return out << '[' + detail::comma_separated(shape) + ']';
  }

 private:
  std::array<Index, max_rank> extents_{};
  int rank_ = 0;
};

/// The distance between neighbours along each axis, in elements.
using Strides = Shape;
/// A list of axes. Negative ones count from the end.
using Axes = Shape;

namespace detail {

/// Turns an axis that may count from the end into 0..rank-1.
inline int resolve_axis(Index axis, int rank) {
  if (axis < -rank || axis >= rank) fail("axis ", axis, " does not exist in a tensor of rank ", rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

TENON_LAZY void expect_inside(const Shape& position, const Shape& shape) {
  if (position.rank() != shape.rank())
    fail("index ", position, " is outside shape ", shape, ": an element needs ", shape.rank(), " indices");
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (position[axis] < 0 || position[axis] >= shape[axis]) fail("index ", position, " is outside shape ", shape);
}

/// Extents `first` up to `last`.
TENON_NOINLINE inline Shape sub_shape(const Shape& shape, int first, int last) {
  Shape part;
  for (int axis = first; axis < last; ++axis) part.push_back(shape[axis]);
  return part;
}

TENON_NOINLINE inline Shape joined(Shape front, const Shape& back) {
  for (const Index extent : back) front.push_back(extent);
  return front;
}

/// `shape` with `count` extents from `axis` on replaced by `replacement`.
TENON_NOINLINE inline Shape spliced(const Shape& shape, int axis, int count, const Shape& replacement) {
  return joined(joined(sub_shape(shape, 0, axis), replacement), sub_shape(shape, axis + count, shape.rank()));
}

inline Shape repeated(Index extent, int rank) {
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(extent);
  return shape;
}

inline Axes all_axes(int rank) {
  Axes axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

/// NumPy's rule: shapes are aligned at the end, and an extent of 1 stretches.
inline Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& other = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < other.rank(); ++axis) {
    Index& extent = result[axis + result.rank() - other.rank()];
    if (extent == 1) extent = other[axis];
    if (other[axis] != 1 && other[axis] != extent)
      fail("shapes ", a, " and ", b, " do not broadcast: from the end, extents must be equal or 1");
  }
  return result;
}

/// `target` with its one -1, if any, worked out so that it holds as many elements as `source`.
inline Shape resolve_reshape(const Shape& source, const Shape& target) {
  Shape result = target;
  const auto open = std::find(target.begin(), target.end(), -1) - target.begin();
  if (open < target.rank()) {
    result[open] = 1;
    result[open] = source.elements() / std::max<Index>(result.elements(), 1);
  }
  if (result.elements() != source.elements())
    fail("cannot reshape ", source, " to ", target, ": the number of elements must stay ", source.elements());
  return result;
}

}  // namespace detail
}  // namespace tenon
