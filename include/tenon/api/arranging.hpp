// Operations that only rearrange elements. Those that strides can express give views, as slice() does.
#pragma once

#include "tenon/api/comparisons.hpp"
#include "tenon/api/layers.hpp"

namespace tenon {
namespace detail {

/// x, seen through `change(its description)`. A temporary tensor gives a tensor.
template <bool StaysMatrix, bool ReadOnly, class X, class Change>
auto viewed(X&& x, const Change& change) {
  using T = Element<X>;
  constexpr bool as_matrix = StaysMatrix && is_matrix<X>;
  if constexpr (is_on_device<X>) {
    DeviceStorage storage = storage_of(x);
    storage.desc = change(storage.desc);
    return Owning<T, as_matrix, X>(make<Owning<T, false, X>>(storage));
  } else if constexpr (std::is_same_v<T, AnyElement>) {
    const AnyView whole(std::forward<X>(x));
    return make<AnyView>(whole, change(raw_of(whole).desc));
  } else {
    constexpr bool is_temporary = !std::is_lvalue_reference_v<X> && std::is_base_of_v<Tensor<T>, std::decay_t<X>>;
    using Seen = std::conditional_t<ReadOnly, const T, std::remove_pointer_t<decltype(x.data())>>;
    const TensorDesc desc = change(raw_of(AnyView(x)).desc);
    const TensorView<Seen> view(x.data() ? x.data() + desc.offset : nullptr, desc.shape, desc.strides);
    return std::conditional_t<is_temporary, Owning<T, as_matrix>,
                              std::conditional_t<as_matrix, MatrixView<Seen>, TensorView<Seen>>>(view);
  }
}

/// The parts of a concatenation that gives an R: a braced list of its tensors and views, or a vector of one kind.
template <class R>
class Parts {
  template <class X>
  using IfSuits = std::enable_if_t<std::is_same_v<TensorFrom<X>, R>, int>;

  struct Part {
    template <class X, IfSuits<X> = 0>
    Part(const X& tensor) : input(tensor) {}
    AnyInput input;
  };

 public:
  Parts(std::initializer_list<Part> parts) {
    for (const Part& part : parts) all.push_back(part.input);
  }
  template <class X, IfSuits<X> = 0>
  Parts(const std::vector<X>& parts) : all(parts.begin(), parts.end()) {}

  std::vector<AnyInput> all;
};

template <class R, bool Stacks>
struct JoinInto {
  R operator()(const Context& context, const Parts<R>& parts, Index axis = 0) const {
    return result_as<R>(layers::concatenate(context, parts.all, axis, Stacks));
  }
  R operator()(const Parts<R>& parts, Index axis = 0) const {
    const DeviceStorage* const on_device = parts.all.empty() ? nullptr : storage_of(parts.all[0]);
    if (is_on_device<R> && !on_device) fail("there is nothing to concatenate");
    return (*this)(on_device ? on_device->context : Context(), parts, axis);
  }
};

/// A template cannot deduce its type from a braced list of mixed tensors and views. So this has an overload for each
/// type of result, and the parts fit just one.
template <bool Stacks, class... Results>
struct Overloads : JoinInto<Results, Stacks>... {
  using JoinInto<Results, Stacks>::operator()...;
};
template <bool Stacks, class... Ts>
using JoinOf = Overloads<Stacks, AnyTensor, AnyDeviceTensor, Tensor<Ts>..., DeviceTensor<Ts>...>;
template <bool Stacks>
using Join = JoinOf<Stacks, float, double, half, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                    std::int64_t>;

/// Positions as a tensor or view, or as a list of integers.
template <class P>
AnyInput positions_of(const P& positions) {
  return positions;
}
template <class T>
AnyInput positions_of(const std::vector<T>& positions) {
  static_assert(std::is_integral_v<T>, "positions are integers");
  Tensor<Index> list({positions.size()});
  for (std::size_t i = 0; i < positions.size(); ++i) list[i] = static_cast<Index>(positions[i]);
  return list;
}

}  // namespace detail

/// x without these axes, which must have extent 1. By default it drops all such axes.
template <class X, class = detail::Element<X>>
auto squeeze(X&& x, const OneOrMore& axes = {}) {
  return detail::viewed<false, false>(
      std::forward<X>(x), [&](const detail::TensorDesc& desc) { return detail::squeezed(desc, axes.list); });
}

/// x with a new axis of extent 1, which is that axis of the result.
template <class X, class = detail::Element<X>>
auto unsqueeze(X&& x, Index axis) {
  return detail::viewed<false, false>(std::forward<X>(x), [&](const detail::TensorDesc& desc) {
    return detail::with_axis(desc, detail::resolve_axis(axis, desc.rank() + 1));
  });
}

/// x, repeated to fill a shape that it broadcasts to. The view is read-only.
template <class X, class = detail::Element<X>>
auto broadcast_to(X&& x, const Shape& shape) {
  return detail::viewed<false, true>(std::forward<X>(x), [&](const detail::TensorDesc& desc) {
    return detail::broadcast_to(desc, detail::dense(desc.type, shape).shape);
  });
}

/// x, reversed along these axes, by default all.
template <class X, class = detail::Element<X>>
auto flip(X&& x, const OneOrMore& axes = {}) {
  return detail::viewed<true, false>(
      std::forward<X>(x), [&](const detail::TensorDesc& desc) { return detail::reversed_along(desc, axes.list); });
}

/// The slices of x before, between and after these positions along an axis, in a std::vector.
template <class X, class = detail::Element<X>>
auto split(X&& x, const std::vector<Index>& cuts, Index axis = 0) {
  // A temporary is passed on as a constant, so that each part can copy from it.
  using Source = std::conditional_t<std::is_lvalue_reference_v<X>, X, const X&&>;
  const auto part = [&](std::size_t i) {
    return detail::viewed<true, false>(static_cast<Source>(x), [&](const detail::TensorDesc& desc) {
      return detail::sliced(desc, axis, i == 0 ? SliceEnd() : cuts[i - 1], i == cuts.size() ? SliceEnd() : cuts[i], 1);
    });
  };
  std::vector<decltype(part(0))> parts;
  parts.reserve(cuts.size() + 1);
  for (std::size_t i = 0; i <= cuts.size(); ++i) parts.push_back(part(i));
  return parts;
}
/// The same for this many equal slices.
template <class X, class Count, class = detail::Element<X>, detail::IfIntegers<Count> = 0>
auto split(X&& x, Count count, Index axis = 0) {
  const Index extent = x.shape()[detail::resolve_axis(axis, x.shape().rank())], parts = static_cast<Index>(count);
  if (parts < 1 || extent % parts != 0)
    detail::fail("cannot split axis ", axis, " of ", x.shape(), " into ", parts,
                 " equal parts: list the cuts, as in {2, 5}");
  std::vector<Index> cuts;
  for (Index i = 1; i < parts; ++i) cuts.push_back(i * (extent / parts));
  return tenon::split(std::forward<X>(x), cuts, axis);
}

/// `concatenate(parts, axis = 0)` joins tensors along an axis that they have. The parts are a braced list of tensors
/// and views of one type, or a std::vector. A Context may come first.
inline constexpr detail::Join<false> concatenate{};

/// `stack(parts, axis = 0)` joins tensors of one shape along a new axis. Otherwise it is like concatenate.
inline constexpr detail::Join<true> stack{};

/// How much pad() adds before and after each axis.
struct PadWidths {
  /// The same on all sides.
  template <class T, detail::IfIntegers<T> = 0>
  PadWidths(T all) : before{all}, after{all} {}
  /// The same for each axis.
  PadWidths(AnyInteger front, AnyInteger back) : before{front}, after{back} {}
  /// A pair for each axis, as in `{{0, 0}, {1, 2}}`.
  PadWidths(std::initializer_list<std::pair<AnyInteger, AnyInteger>> pairs) {
    for (const auto& [front, back] : pairs) {
      before.push_back(front.value);
      after.push_back(back.value);
    }
  }

  Shape before;  ///< for each axis, or one for all
  Shape after;   ///< as many
};

/// x with a border around it. A constant one has `value`.
template <class X, class R = detail::Like<X>>
R pad(const Context& context, const X& x, const PadWidths& widths, Border border = Border::constant, double value = 0) {
  return detail::result_as<R>(detail::layers::pad(context, x, widths.before, widths.after, border, value));
}
template <class X, class R = detail::Like<X>>
R pad(const X& x, const PadWidths& widths, Border border = Border::constant, double value = 0) {
  return tenon::pad(detail::context_of(x), x, widths, border, value);
}

/// x, repeated so many times along each axis. The counts and the axes are matched from the end.
template <class X, class R = detail::TensorFrom<X>>
R tile(const Context& context, const X& x, const OneOrMore& repeats) {
  return detail::result_as<R>(detail::layers::tile(context, x, repeats.list));
}
template <class X, class R = detail::TensorFrom<X>>
R tile(const X& x, const OneOrMore& repeats) {
  return tenon::tile(detail::context_of(x), x, repeats);
}

/// The slices of x at these positions along an axis, as NumPy's take. The positions are a tensor of integers, whose
/// axes take that axis's place, or a list. Negative ones count from the end, and one outside the axis is an Error.
template <class X, class P = std::vector<Index>, class R = detail::Owning<detail::Element<X>, false, X, P>>
R gather(const Context& context, const X& x, const P& positions, Index axis = 0) {
  return detail::result_as<R>(detail::layers::gather(context, x, detail::positions_of(positions), axis));
}
template <class X, class P = std::vector<Index>, class R = detail::Owning<detail::Element<X>, false, X, P>>
R gather(const X& x, const P& positions, Index axis = 0) {
  return tenon::gather(detail::context_of(x, positions), x, positions, axis);
}

/// The row-major positions of the elements that are not 0, for gather(). They are on the host, since their number
/// depends on the data. So for a device tensor it waits.
template <class X, class = detail::Element<X>>
Tensor<std::int64_t> flatnonzero(const X& x) {
  const auto list = [](const Tensor<std::uint8_t>& mask) {
    Tensor<std::int64_t> positions({std::count(mask.begin(), mask.end(), 1)});
    for (std::size_t i = 0, found = 0; found < positions.size(); ++i)
      if (mask[i] != 0) positions[found++] = detail::to_index(i);
    return positions;
  };
  if constexpr (detail::is_on_device<X>) {
    return list(tenon::not_equal(x, 0).to_host());
  } else {
    return list(tenon::not_equal(x, 0));
  }
}

}  // namespace tenon
