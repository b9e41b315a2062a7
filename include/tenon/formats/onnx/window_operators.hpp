// ONNX's operators that need to know where each tap of a window falls, and those that sample images.
#pragma once

#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/graph/lower/sampling.hpp"

namespace tenon::detail::onnx {

/// All the windows over an image of any dimension.
TENON_LAZY class SlidingWindows {
 public:
  SlidingWindows(const LayerUse& use, const Shape& image, const Shape& kernel)
      : b_(use.b), image_(image), kernel_(kernel) {
    const WindowAttributes<> attributes(use, image.rank());
    for (int axis = 0; axis < image.rank(); ++axis) {
      expect_at_least(1, "image's size", image[axis]);
      axes_.push_back(attributes.axis(to_size(axis), kernel[axis]));
      counts_.push_back(axes_.back().fit(image[axis], attributes.padding().mode, use.flag("ceil_mode")));
    }
    b_.allowance().check(dense(DataType::int64, joined(kernel, counts_)));
  }

  const Shape& counts() const { return counts_; }
  /// Taps, and windows.
  Shape table_shape() const { return {kernel_.elements(), counts_.elements()}; }

  /// Along one axis, for each tap of each window. If `stays_inside`, a tap in the padding repeats the nearest that is
  /// not.
  std::vector<Index> positions(int axis, bool stays_inside) const {
    const WindowAxis& sliding = axes_[to_size(axis)];
    const Index tap_run = row_major_strides(kernel_)[axis], window_run = row_major_strides(counts_)[axis];
    const Shape table = table_shape();
    std::vector<Index> all;
    for (Index i = 0; i < table[0] * table[1]; ++i) {
      const Index window = i % table[1] / window_run % counts_[axis];
      Index tap = i / table[1] / tap_run % sliding.size;
      if (stays_inside)
        tap = std::max(std::min(tap, sliding.first_tap_from(window, image_[axis]) - 1),
                       sliding.first_tap_from(window, 0));
      all.push_back(stays_inside ? std::clamp<Index>(sliding.position(window, tap), 0, image_[axis] - 1)
                                 : sliding.position(window, tap));
    }
    return all;
  }

  /// The pixel of each, by these strides. The padding is the one pixel past the image.
  Operand pixels(const Strides& strides, bool stays_inside) const {
    const Index padding = image_.elements();
    std::vector<Index> ranks(to_size(table_shape().elements()));
    for (int axis = 0; axis < image_.rank(); ++axis) {
      const std::vector<Index> along = positions(axis, stays_inside);
      for (std::size_t i = 0; i < ranks.size(); ++i)
        ranks[i] =
            along[i] < 0 || along[i] >= image_[axis] ? padding : std::min(ranks[i] + along[i] * strides[axis], padding);
    }
    return b_.constant(table_shape(), ranks.data());
  }

 private:
  Builder& b_;
  Shape image_, kernel_, counts_;
  std::vector<WindowAxis> axes_;
};

TENON_SETUP Shape image_extents(const Operand& x) {
  return sub_shape(x.shape(), static_cast<int>(spatial_axes(x)[0]), x.rank());
}

/// An index counts all the elements of the input. With storage_order, the pixels of a plane count by columns.
TENON_SETUP Operands max_pool_with_indices(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = use.input();
  const Shape image = image_extents(x), planes = sub_shape(x.shape(), 0, 2);
  const SlidingWindows<> windows(use, image, WindowAttributes<>(use).kernel());
  const Operand pixels = windows.pixels(row_major_strides(image), /*stays_inside=*/true);
  const Operand taps = lower::gather(b, lower::permute(lower::flatten(b, x, 2), {1, 0}), pixels, 0);
  const Operand best = lower::reduce(b, Reduction::argmax, taps, {0}, true);  // [1, windows, planes]

  Strides by_columns{1};
  for (int axis = 0; axis + 1 < image.rank(); ++axis) by_columns.push_back(by_columns[axis] * image[axis]);
  const Operand numbered = use.flag("storage_order") ? windows.pixels(by_columns, /*stays_inside=*/true) : pixels;
  const Operand in_plane = lower::gather_elements(
      b, lower::broadcast(numbered.viewed_as(with_axis(numbered.desc, 2)), taps.shape()), best, 0);
  const Operand starts = lower::integer_range(b, 0, x.desc.elements(), image.elements());
  const Operand indices =
      lower::reshape(b, lower::permute(add(b, in_plane, starts), {0, 2, 1}), joined(planes, windows.counts()));
  return {pool<Pooling::max>(use), indices};
}

/// The indices count the elements of the result, as in ONNX Runtime and PyTorch.
TENON_SETUP Operand max_unpool(const LayerUse& use) {
  const Operand x = use.input();
  const WindowAttributes<> window(use);
  Shape shape = x.shape();
  for (int axis = 2; axis < x.rank(); ++axis) {
    const WindowAxis sliding = window.axis(to_size(axis - 2), window.kernel()[to_size(axis - 2)]);
    shape[axis] = sliding.reach(shape[axis]) - sliding.before - sliding.after;
  }
  if (use.optional(2)) shape = use.input_list(2, shape.size());
  const Operand zeros = lower::broadcast(use.b.scalar(x.type(), 0), {shape.elements()});
  return lower::reshape(
      use.b, lower::scatter_nd(use.b, zeros, lower::reshape(use.b, use.input(1), {x.desc.elements(), 1}), x), shape);
}

TENON_SETUP Operand col2im(const LayerUse& use) {
  Builder& b = use.b;
  const Shape image = use.input_list(1), kernel = use.input_list(2, image.size());
  const SlidingWindows<> windows(use, image, kernel);
  const Operand x = use.input_of_rank(0, 3);
  const Index batch = x.shape()[0], channels = x.shape()[1] / kernel.elements(),
              count = windows.table_shape().elements();
  if (x.shape()[2] != windows.counts().elements())
    fail("it has ", x.shape()[2], " columns for ", windows.counts(), " windows");
  const Operand updates = lower::permute(lower::reshape(b, x, {batch * channels, count}), {1, 0});
  const Operand zeros = lower::broadcast(b.scalar(x.type(), 0), {image.elements() + 1, batch * channels});
  const Operand targets =
      lower::reshape(b, windows.pixels(row_major_strides(image), /*stays_inside=*/false), {count, 1});
  const Operand sums = lower::slice(lower::scatter_nd(b, zeros, targets, updates, Binary::add), 0, 0, -1);
  return lower::reshape(b, lower::permute(sums, {1, 0}), joined({batch, channels}, image));
}

TENON_SETUP Operand to_the_power(Builder& b, const Operand& x, double exponent) {
  return exponent == 1 ? x : exponent == 2 ? multiply(b, x, x) : lower::binary(b, Binary::power, x, exponent);
}

/// A window's sum is its average times the taps that it has inside the image.
TENON_SETUP Operand lp_pool(const LayerUse& use) {
  Builder& b = use.b;
  const double order = use.real("p", 2);
  const Operand x = use.input(), powers = to_the_power(b, lower::unary(b, {Unary::abs}, x), order);
  if (use.layer.type == "GlobalLpPool")
    return to_the_power(b, lower::reduce(b, Reduction::sum, powers, spatial_axes(x), true), 1 / order);
  const Shape image = image_extents(x);
  const SlidingWindows<> windows(use, image, WindowAttributes<>(use).kernel());
  const Operand is_inside = lower::binary(b, Binary::less, windows.pixels(row_major_strides(image), false),
                                          static_cast<double>(image.elements()));
  const Operand taps =
      lower::reshape(b, b.cast(lower::reduce(b, Reduction::sum, is_inside, {0}, false), x.type()), windows.counts());
  return to_the_power(b, multiply(b, pooled(use, Pooling::average, powers, /*counts_padding=*/false), taps), 1 / order);
}

/// im2col by sampling at each tap's position plus its offset, and then a product for each group.
TENON_SETUP Operand deform_conv(const LayerUse& use) {
  Builder& b = use.b;
  const Operand x = use.input(), weights = use.input_of_rank(1, x.rank());
  const Shape image = image_extents(x);
  const SlidingWindows<> windows(use, image, image_extents(weights));
  const Index batch = x.shape()[0], channels = x.shape()[1], outputs = weights.shape()[0];
  const Index groups = use.integer("group", 1), offset_groups = use.integer("offset_group", 1);
  expect_at_least(1, "number of groups", {groups, offset_groups});
  const Index taps = windows.table_shape()[0], count = windows.table_shape()[1], images = batch * offset_groups;

  Operands starts;
  for (int axis = 0; axis < image.rank(); ++axis)
    starts.push_back(b.constant({taps, 1, count}, windows.positions(axis, false).data()));
  const Operand offsets = lower::reshape(b, use.input(2), {images, taps, image.rank(), count});
  const Operand positions =
      lower::permute(add(b, offsets, b.cast(lower::concat(b, starts, 1), x.type())), {0, 1, 3, 2});
  Operand columns = lower::grid_sample(b, lower::reshape(b, x, joined({images, channels / offset_groups}, image)),
                                       lower::slice(positions, 3, -1, INT64_MIN / 2, -1),
                                       {Interpolation::bilinear, {}, false, /*is_normalized=*/false});
  if (use.optional(4)) columns = multiply(b, columns, lower::reshape(b, use.input(4), {images, 1, taps, count}));
  const Operand product = lower::gemm(b, {}, lower::reshape(b, weights, {groups, outputs / groups, -1}),
                                      lower::reshape(b, columns, {batch, groups, -1, count}));
  const Operand y = lower::reshape(b, product, joined({batch, outputs}, windows.counts()));
  return use.optional(3) ? add(b, y, lower::along_axis("bias", use.input(3), y, 1)) : y;
}

TENON_SETUP Operand grid_sample(const LayerUse& use) {
  constexpr Interpolation modes[] = {Interpolation::bilinear, Interpolation::bilinear, Interpolation::nearest,
                                     Interpolation::bicubic, Interpolation::bicubic};
  const auto outside =
      static_cast<lower::GridSampling::Outside>(use.choice("padding_mode", {"zeros", "border", "reflection"}));
  return lower::grid_sample(use.b, use.input(), use.input_of_rank(1, use.input().rank()),
                            {modes[use.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})], outside,
                             use.flag("align_corners")});
}

/// Each pixel's position from -1 to 1, with x first and a 1 after it, times each matrix.
TENON_SETUP Operand affine_grid(const LayerUse& use) {
  Builder& b = use.b;
  const Operand matrices = use.input_of_rank(0, 3);
  const Shape size = use.input_list(1), image = sub_shape(size, std::min(2, size.rank()), size.rank()),
              column = joined(image, {1});
  Operands parts{lower::broadcast(b.scalar(DataType::float64, 1), column)};
  for (int axis = 0; axis < image.rank(); ++axis) {
    const auto extent = static_cast<double>(image[axis]);
    const double step = 2 / (use.flag("align_corners") ? std::max(extent - 1, 1.0) : extent),
                 first = use.flag("align_corners") ? -1 : step / 2 - 1;
    const Operand steps = multiply(b, b.cast(lower::positions_along(b, column, axis), DataType::float64), step);
    parts.insert(parts.begin(), lower::broadcast(lower::binary(b, Binary::add, steps, first), column));
  }
  const Operand base = lower::flatten(b, b.cast(lower::concat(b, parts, -1), matrices.type()), image.rank());
  return lower::reshape(b, lower::gemm(b, {1, 0, false, true}, base, matrices),
                        joined(joined({matrices.shape()[0]}, image), {image.rank()}));
}

/// Before opset 16, it did not shift the regions by half a pixel.
TENON_SETUP Operand roi_align(const LayerUse& use) {
  const bool has_half_pixels =
      use.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0 && use.version >= 16;
  return lower::roi_align(use.b, use.input(), use.input(1), use.input(2),
                          {{use.integer("output_height", 1), use.integer("output_width", 1)},
                           use.integer("sampling_ratio", 0),
                           narrow<float>(use.real("spatial_scale", 1)),
                           has_half_pixels,
                           use.choice("mode", {"avg", "max"}) == 1});
}

}  // namespace tenon::detail::onnx
