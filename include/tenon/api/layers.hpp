// The operations that are layers of the engine, without their element types. Each gives one result, but for top-k.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/ops/border.hpp"
#include "tenon/ops/pool.hpp"

namespace tenon {

/// One integer, or a braced list of them.
struct OneOrMore {
  /// None.
  OneOrMore() = default;
  /// One.
  template <class T, detail::IfIntegers<T> = 0>
  OneOrMore(T one) : list{one} {}
  /// Those of a braced list.
  OneOrMore(std::initializer_list<AnyInteger> all) : list(all) {}
  /// Those of a Shape, or of Axes.
  OneOrMore(const Shape& all) : list(all) {}

  Shape list;  ///< the integers
};

/// The axes to reduce: one, a braced list, or by default all.
using ReduceAxes = OneOrMore;

/// The settings of conv1d() and conv3d(). Each list has one number for all spatial axes, or one for each.
struct ConvNdOptions {
  OneOrMore stride = 1;        ///< from one window to the next
  OneOrMore padding = 0;       ///< zeros at both ends. Twice as many numbers give all starts, and then all ends.
  OneOrMore dilation = 1;      ///< from one tap to the next
  Index groups = 1;            ///< the number of input channels makes it depthwise
  Activation activation = {};  ///< applied to each result
  bool same_padding = false;   ///< takes the place of `padding`, as Padding::same() does
};

/// The settings of pooling in one or three dimensions. The lists are as in ConvNdOptions.
struct PoolNdOptions {
  OneOrMore kernel = 2;        ///< the size of a window
  OneOrMore stride = {};       ///< by default the kernel's size
  OneOrMore padding = 0;       ///< at both ends
  OneOrMore dilation = 1;      ///< from one tap to the next
  bool ceil_mode = false;      ///< keeps a last window that hangs over the edge
  bool count_padding = false;  ///< an average counts padding as zeros, but never the overhang
  bool same_padding = false;   ///< takes the place of `padding`, as Padding::same() does
};

namespace detail {

using Results = std::vector<DeviceStorage>;

/// One of them as the caller's type, which is on the device if an operand was.
template <class R>
R result_as(const Results& results, std::size_t position = 0) {
  using Plain = Owning<Element<R>, false, R>;
  const DeviceStorage& storage = results[position];
  if constexpr (is_on_device<R>) {
    return make<Plain>(storage);
  } else {
    return make<Plain>(storage.host ? DenseStorage(storage.desc.type, storage.desc.shape, std::move(*storage.host))
                                    : storage.to_host());
  }
}

namespace layers {

enum class Spread { variance, deviation };
enum class Trigonometric { tan, asin, acos };

TENON_API Results concatenate(const Context& context, const std::vector<AnyInput>& parts, Index axis, bool stacks);
TENON_API Results pad(const Context& context, const AnyInput& x, const Shape& before, const Shape& after, Border border,
                      double value);
TENON_API Results tile(const Context& context, const AnyInput& x, const Shape& repeats);
TENON_API Results gather(const Context& context, const AnyInput& x, const AnyInput& positions, Index axis);
TENON_API Results where(const Context& context, const AnyInput& condition, const AnyInput& yes, const AnyInput& no);
TENON_API Results trigonometry(const Context& context, Trigonometric function, const AnyInput& x);
TENON_API Results atan2(const Context& context, const AnyInput& y, const AnyInput& x);
TENON_API Results argmin(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims);
TENON_API Results prod(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims);
TENON_API Results norm(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims);
TENON_API Results spread(const Context& context, Spread kind, const AnyInput& x, const Axes& axes, bool keep_dims,
                         Index ddof);
TENON_API Results any_or_all(const Context& context, bool all, const AnyInput& x, const Axes& axes, bool keep_dims);
TENON_API Results allclose(const Context& context, const AnyInput& a, const AnyInput& b, double relative,
                           double absolute);
TENON_API Results cumsum(const Context& context, const AnyInput& x, std::optional<Index> axis);
/// The values and their positions. Without a k, all.
TENON_API Results top_k(const char* name, const Context& context, const AnyInput& x, std::optional<Index> k, Index axis,
                        bool largest);
TENON_API Results layer_norm(const Context& context, const AnyInput& x, const AnyInput& scale, const AnyInput& shift,
                             double epsilon, Index axes);
/// These two have one or three spatial axes.
TENON_API Results convolve(const Context& context, int axes, const AnyInput& x, const AnyInput& weights,
                           const AnyInput& bias, const ConvNdOptions& options);
TENON_API Results pool(const Context& context, int axes, Pooling kind, const AnyInput& x, const PoolNdOptions& options);

}  // namespace layers
}  // namespace detail
}  // namespace tenon
