// The definitions of layers.hpp: NumPy's rules, on the engine's lowerings.
#pragma once

#include "tenon/api/eager.hpp"
#include "tenon/api/layers.hpp"
#include "tenon/graph/lower/indexing.hpp"
#include "tenon/graph/lower/trigonometry.hpp"
#include "tenon/graph/lower/volumes.hpp"

namespace tenon::detail::layers {

/// The type that statistics are worked out in.
TENON_SETUP Operand as_reals(Builder& b, const Operand& x) {
  return x.type() == DataType::float64 ? x : b.cast(x, DataType::float32);
}
/// And the one that they are given in.
TENON_SETUP Operand like_reals(Builder& b, const Operand& result, const Operand& x) {
  return is_floating(x.type()) ? b.cast(result, x.type()) : result;
}

/// Sums and products of integers are 64 bits wide.
TENON_SETUP Operand widened(Builder& b, const Operand& x) {
  return is_floating(x.type()) ? as_reals(b, x) : b.cast(x, DataType::int64);
}

/// A scan for a GPU, after Hillis and Steele: each round doubles how many values a sum holds.
TENON_SETUP Operand running_sums_by_doubling(Builder& b, Operand x, int axis) {
  for (Index reach = 1, length = x.shape()[axis]; reach < length; reach *= 2) {
    const Operand sums =
        lower::binary(b, Binary::add, lower::slice(x, axis, reach, length), lower::slice(x, axis, 0, length - reach));
    x = lower::concat(b, {lower::slice(x, axis, 0, reach), sums}, axis);
  }
  return x;
}

/// The window along each spatial axis. In one dimension, a window of one row stands in front.
TENON_SETUP std::vector<WindowAxis> windows_of(int axes, const Shape& sizes, const Shape& strides,
                                               const Shape& dilations, const Shape& padding) {
  const auto entry = [&](const char* what, const Shape& list, int axis) {
    if (list.rank() != 1 && list.rank() != axes)
      fail("the ", what, " needs one number, or one for each of ", axes, " axes, not ", list);
    return list[list.rank() == 1 ? 0 : axis];
  };
  const bool has_both_ends = padding.rank() == 2 * axes;
  std::vector<WindowAxis> all(axes == 1 ? 1 : 0);
  for (int axis = 0; axis < axes; ++axis) {
    const Index before = has_both_ends ? padding[axis] : entry("padding", padding, axis);
    all.push_back({entry("kernel", sizes, axis), entry("stride", strides, axis), entry("dilation", dilations, axis),
                   before, has_both_ends ? padding[axes + axis] : before});
  }
  return all;
}

/// The last two windows, as the operations on images take them.
struct ImageWindow {
  TENON_SETUP ImageWindow(const std::vector<WindowAxis>& windows, bool same_padding) {
    const WindowAxis &rows = windows[windows.size() - 2], &columns = windows.back();
    size = {rows.size, columns.size};
    stride = {rows.stride, columns.stride};
    dilation = {rows.dilation, columns.dilation};
    padding = same_padding ? Padding::same() : Padding(rows.before, columns.before, rows.after, columns.after);
  }
  Size2 size = 1, stride = 1, dilation = 1;
  Padding padding;
};

TENON_SETUP void expect_spatial_axes(const char* what, const char* leading, const Operand& x, int axes) {
  if (x.rank() != axes + 2)
    fail("the ", what, " must be [", leading, axes == 1 ? ", length]" : ", depth, height, width]", ", not ", x.shape());
}

TENON_SETUP Operand as_one_row(const Operand& x) { return x.viewed_as(with_axis(x.desc, 2)); }

TENON_DEFINE Results concatenate(const Context& context, const std::vector<AnyInput>& parts, Index axis, bool stacks) {
  return run_layer<>(stacks ? "stack" : "concatenate", context, parts, [&](Builder& b, Operands in) {
    for (std::size_t i = in.size(); stacks && i-- > 0;) {
      if (in[i].shape() != in[0].shape())
        fail("all parts need one shape, but two are ", in[0].shape(), " and ", in[i].shape());
      in[i].desc = with_axis(in[i].desc, resolve_axis(axis, in[i].rank() + 1));
    }
    return lower::concat(b, in, axis);
  });
}

TENON_DEFINE Results pad(const Context& context, const AnyInput& x, const Shape& before, const Shape& after,
                         Border border, double value) {
  return run_layer<>("pad", context, {x}, [&](Builder& b, const Operands& in) {
    const Shape& shape = in[0].shape();
    if (before.rank() != 1 && before.rank() != shape.rank())
      fail("it needs one pair of widths, or one for each axis of ", shape, ", not ", before.rank());
    const auto for_each_axis = [&](const Shape& given) {
      return given.rank() == 1 ? repeated(given[0], shape.rank()) : given;
    };
    const Shape front = for_each_axis(before), back = for_each_axis(after);
    constexpr double most_pieces = 1e5;
    double pieces = 1;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (std::min(front[axis], back[axis]) < 0)
        fail("a width cannot be ", std::min(front[axis], back[axis]), ": to cut, use slice");
      if (border != Border::constant && border != Border::edge && shape[axis] > 1)
        pieces *=
            1 + (static_cast<double>(front[axis]) + static_cast<double>(back[axis])) / static_cast<double>(shape[axis]);
    }
    if (pieces > most_pieces) fail("this border would repeat ", shape, " more than ", most_pieces, " times: use tile");
    visit_type(in[0].type(), [&](auto zero) { element_from<decltype(zero)>(value); });
    return lower::pad(b, in[0], front, back, border, b.scalar(in[0].type(), value));
  });
}

TENON_DEFINE Results tile(const Context& context, const AnyInput& x, const Shape& repeats) {
  return run_layer<>("tile", context, {x}, [&](Builder& b, const Operands& in) {
    const int rank = std::max(in[0].rank(), repeats.rank());
    const auto at_that_rank = [&](const Shape& shape) { return joined(repeated(1, rank - shape.rank()), shape); };
    return lower::tile(b, lower::broadcast(in[0], at_that_rank(in[0].shape())), at_that_rank(repeats));
  });
}

TENON_DEFINE Results gather(const Context& context, const AnyInput& x, const AnyInput& positions, Index axis) {
  return run_layer<GatherOp>("gather", context, {x, positions}, [&](Builder& b, const Operands& in) {
    if (in[1].type() == DataType::uint8)
      fail("these positions are uint8, as a mask is: give flatnonzero(mask), or cast them to int32");
    return lower::gather(b, in[0], in[1], axis);
  });
}

TENON_DEFINE Results where(const Context& context, const AnyInput& condition, const AnyInput& yes, const AnyInput& no) {
  return run_layer<ElementwiseOp, ChainOp>("where", context, {condition, yes, no}, [](Builder& b, const Operands& in) {
    expect_same_type("choosing", in[1].desc, in[2].desc);
    return lower::select(b, in[0].type() == data_type_of<Mask>() ? in[0] : lower::as_bool(b, in[0]), in[1], in[2]);
  });
}

TENON_DEFINE Results trigonometry(const Context& context, Trigonometric function, const AnyInput& x) {
  const bool is_tan = function == Trigonometric::tan, is_asin = function == Trigonometric::asin;
  return run_layer<ElementwiseOp, ChainOp, HostLoopOp>(
      is_tan    ? "tan"
      : is_asin ? "asin"
                : "acos",
      context, {x}, [&](Builder& b, const Operands& in) {
        return is_tan ? lower::tangent(b, in[0]) : is_asin ? lower::arcsine(b, in[0]) : lower::arccosine(b, in[0]);
      });
}

TENON_DEFINE Results atan2(const Context& context, const AnyInput& y, const AnyInput& x) {
  return run_layer<ElementwiseOp, ChainOp, HostLoopOp>(
      "atan2", context, {y, x}, [](Builder& b, const Operands& in) { return lower::angle_of(b, in[0], in[1]); });
}

TENON_DEFINE Results argmin(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims) {
  return run_layer<ElementwiseOp, ReduceOp>("argmin", context, {x}, [&](Builder& b, const Operands& in) {
    if (!is_present(in[0].desc) && axes.rank() == 0) fail("it needs values, but ", in[0].shape(), " is empty");
    return lower::reduce(b, Reduction::argmax, lower::reversed_order(b, in[0]), axes, keep_dims);
  });
}

TENON_DEFINE Results prod(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims) {
  return run_layer<ElementwiseOp>("prod", context, {x}, [&](Builder& b, const Operands& in) {
    return like_reals(b, lower::product(b, widened(b, in[0]), axes, keep_dims), in[0]);
  });
}

TENON_DEFINE Results norm(const Context& context, const AnyInput& x, const Axes& axes, bool keep_dims) {
  return run_layer<ElementwiseOp, ReduceOp>("norm", context, {x}, [&](Builder& b, const Operands& in) {
    return like_reals(b, lower::length(b, as_reals(b, in[0]), axes, keep_dims), in[0]);
  });
}

TENON_DEFINE Results spread(const Context& context, Spread kind, const AnyInput& x, const Axes& axes, bool keep_dims,
                            Index ddof) {
  return run_layer<ElementwiseOp, ReduceOp, ChainOp>(
      kind == Spread::variance ? "var" : "stddev", context, {x}, [&](Builder& b, const Operands& in) {
        const Operand reals = as_reals(b, in[0]), mean = lower::reduce(b, Reduction::mean, reals, axes, true);
        const Operand squares =
            lower::sum_of_squares(b, lower::binary(b, Binary::subtract, reals, mean), axes, keep_dims);
        const Index count = reals.desc.elements() / std::max<Index>(mean.desc.elements(), 1);
        const Operand variance = lower::binary(b, Binary::divide, squares,
                                               std::max(static_cast<double>(count) - static_cast<double>(ddof), 0.0));
        return like_reals(b, kind == Spread::variance ? variance : lower::unary(b, {Unary::sqrt}, variance), in[0]);
      });
}

TENON_DEFINE Results any_or_all(const Context& context, bool all, const AnyInput& x, const Axes& axes, bool keep_dims) {
  return run_layer<ElementwiseOp, ReduceOp>(all ? "all" : "any", context, {x}, [&](Builder& b, const Operands& in) {
    const Operand zero = b.scalar(in[0].type(), 0);
    const Operand decides =
        b.cast(lower::binary(b, all ? Binary::equal : Binary::not_equal, in[0], zero), DataType::float32);
    const Operand count = lower::reduce(b, Reduction::sum, decides, axes, keep_dims);
    return b.cast(lower::binary(b, all ? Binary::equal : Binary::not_equal, count, 0), data_type_of<Mask>());
  });
}

TENON_DEFINE Results allclose(const Context& context, const AnyInput& first, const AnyInput& second, double relative,
                              double absolute) {
  return run_layer<ElementwiseOp, ReduceOp, ChainOp>(
      "allclose", context, {first, second}, [&](Builder& b, const Operands& in) {
        const auto is_wide = [](const Operand& x) {
          return element_size(x.type()) >= 4 && x.type() != DataType::float32;
        };
        const bool needs_double = is_wide(in[0]) || is_wide(in[1]);
        const Operand got = b.cast(in[0], needs_double ? DataType::float64 : DataType::float32),
                      wanted = b.cast(in[1], got.type());
        // Where one is infinite, this excess is a NaN or infinite too. So only an equal infinity passes.
        const Operand distance = lower::unary(b, {Unary::abs}, lower::binary(b, Binary::subtract, got, wanted));
        const Operand excess =
            lower::binary(b, Binary::subtract, distance,
                          lower::binary(b, Binary::multiply, lower::unary(b, {Unary::abs}, wanted), relative));
        const Operand is_near = lower::binary(b, Binary::less_equal, excess, absolute);
        const Operand is_far =
            lower::negation(b, lower::binary(b, Binary::add, is_near, lower::binary(b, Binary::equal, got, wanted)));
        return b.cast(lower::negation(b, lower::reduce(b, Reduction::sum, is_far, {}, false)), data_type_of<Mask>());
      });
}

TENON_DEFINE Results cumsum(const Context& context, const AnyInput& x, std::optional<Index> axis) {
  return run_layer<ElementwiseOp, HostLoopOp>("cumsum", context, {x}, [&](Builder& b, const Operands& in) {
    const Operand values = widened(b, axis ? in[0] : lower::reshape(b, in[0], {in[0].desc.elements()}));
    const int along = resolve_axis(axis.value_or(0), values.rank());
    return like_reals(b,
                      b.is_for_host() ? lower::accumulate(b, values, along, {Binary::add, false, false})
                                      : running_sums_by_doubling(b, values, along),
                      in[0]);
  });
}

TENON_DEFINE Results top_k(const char* name, const Context& context, const AnyInput& x, std::optional<Index> k,
                           Index axis, bool largest) {
  return run_layer<TopKOp>(name, context, {x}, [&](Builder& b, const Operands& in) {
    const bool borrows_float = !b.is_for_host() && element_size(in[0].type()) <= 2;
    const Index count = k.value_or(in[0].shape()[resolve_axis(axis, in[0].rank())]);
    Operands best = lower::top_k(b, borrows_float ? as_reals(b, in[0]) : in[0], count, axis, largest);
    best[0] = b.cast(best[0], in[0].type());
    return best;
  });
}

TENON_DEFINE Results layer_norm(const Context& context, const AnyInput& x, const AnyInput& scale, const AnyInput& shift,
                                double epsilon, Index axes) {
  return run_layer<ElementwiseOp, ReduceOp, NormalizeOp>(
      "layer_norm", context, {x, scale, shift}, [&](Builder& b, const Operands& in) {
        const Shape& shape = in[0].shape();
        expect_floating("it", in[0].desc);
        if (axes < 1 || axes > shape.rank()) fail("it cannot normalise over the last ", axes, " axes of ", shape);
        const int first = shape.rank() - static_cast<int>(axes);
        PerInput<Operand> reals{as_reals(b, in[0])};
        for (const std::size_t i : {NormalizeOp::scale, NormalizeOp::shift}) {
          if (!is_present(in[i].desc)) continue;
          expect_same_type("it", in[0].desc, in[i].desc);
          reals[i] = lower::broadcast(as_reals(b, in[i]), shape);
        }
        if (reals[0].type() == DataType::float32 && sub_shape(shape, first, shape.rank()).elements() > 1)
          return like_reals(
              b,
              b.emit(NormalizeOp{static_cast<int>(axes), true, epsilon}, reals, {dense(DataType::float32, shape)})[0],
              in[0]);
        Operand y = lower::standardized(b, reals[0], sub_shape(all_axes(shape.rank()), first, shape.rank()), epsilon);
        if (reals[NormalizeOp::scale]) y = lower::binary(b, Binary::multiply, y, reals[NormalizeOp::scale]);
        if (reals[NormalizeOp::shift]) y = lower::binary(b, Binary::add, y, reals[NormalizeOp::shift]);
        return like_reals(b, y, in[0]);
      });
}

TENON_DEFINE Results convolve(const Context& context, int axes, const AnyInput& x, const AnyInput& weights,
                              const AnyInput& bias, const ConvNdOptions& options) {
  return run_layer<ConvOp>(
      axes == 1 ? "conv1d" : "conv3d", context, {x, weights, bias}, [&](Builder& b, const Operands& in) {
        expect_spatial_axes("input", "N, C", in[0], axes);
        expect_spatial_axes("weights", "outputs, inputs / groups", in[1], axes);
        const Index channels = in[0].shape()[1], per_group = in[1].shape()[1];
        if (options.groups < 1 || channels % options.groups != 0 || channels / options.groups != per_group)
          fail("weights of ", in[1].shape(), " in ", options.groups, " groups do not fit the ", channels,
               " channels of ", in[0].shape());
        const std::vector<WindowAxis> windows =
            windows_of(axes, sub_shape(in[1].shape(), 2, axes + 2), options.stride.list, options.dilation.list,
                       options.padding.list);
        const ImageWindow window(windows, options.same_padding);
        const ConvOptions by_image{window.stride, window.padding, window.dilation, options.groups, options.activation};
        if (axes == 3) return lower::convolve_volume(b, in[0], in[1], in[2], windows[0], by_image);
        const Operand row = as_one_row(in[0]), filter = as_one_row(in[1]);
        return lower::squeeze(
            lower::convolution(b, describe_conv(by_image, row.desc, filter.desc, in[2].desc), {row, filter, in[2]}),
            {2});
      });
}

TENON_DEFINE Results pool(const Context& context, int axes, Pooling kind, const AnyInput& x,
                          const PoolNdOptions& options) {
  return run_layer<PoolOp>("pooling", context, {x}, [&](Builder& b, const Operands& in) {
    expect_spatial_axes("input", "N, C", in[0], axes);
    const Shape& strides = options.stride.list.rank() > 0 ? options.stride.list : options.kernel.list;
    const std::vector<WindowAxis> windows =
        windows_of(axes, options.kernel.list, strides, options.dilation.list, options.padding.list);
    const ImageWindow window(windows, options.same_padding);
    const PoolOptions by_image{window.size,     window.stride,     window.padding,
                               window.dilation, options.ceil_mode, options.count_padding};
    const Operand row = as_one_row(in[0]);
    if (axes == 1) return lower::squeeze(lower::following(b, describe_pool(kind, by_image, row.desc), row), {2});
    if (kind == Pooling::average && !is_floating(in[0].type()))  // which would round twice
      fail("an average over a volume needs floating-point input, not ", in[0].type(), ": convert it with tenon::cast");
    return lower::pool_volume(b, kind, in[0], windows[0], by_image);
  });
}

}  // namespace tenon::detail::layers
