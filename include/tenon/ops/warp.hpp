// Affine warping.
#pragma once

#include "tenon/ops/affine.hpp"
#include "tenon/ops/border.hpp"
#include "tenon/ops/resize.hpp"

namespace tenon {

/// The settings of warp_affine().
struct WarpOptions {
  Interpolation interpolation = Interpolation::bilinear;  ///< or nearest, where a tie goes up
  Border border = Border::constant;                       ///< what lies outside the image
  double fill = 0;                                        ///< the value of a constant border
  Layout layout = Layout::nchw;                           ///< of the image and of the result
};

namespace detail {

/// The two pixels around a position on an axis. One in a constant border is -1.
struct TwoTaps {
  TwoTaps(double position, Index extent, Border border) {
    constexpr double farthest = 1e15;
    position = is_nan(position) ? farthest : std::clamp(position, -farthest, farthest);
    const Index below = static_cast<Index>(position) - (position < static_cast<double>(static_cast<Index>(position)));
    pixels = {brought_inside(below, extent, border), brought_inside(below + 1, extent, border)};
    weights[1] = position - static_cast<double>(below);
    weights[0] = 1 - weights[1];
  }

  std::array<Index, 2> pixels;
  std::array<double, 2> weights;
};

/// Calls `visit(row, column, weight)` for each pixel that counts at a position of an image, and returns the weight that
/// is left for a constant border.
template <class Visit>
double for_each_bilinear_tap(double x, double y, Size2 size, Border border, const Visit& visit) {
  const TwoTaps down(y, size.height, border), across(x, size.width, border);
  double outside = 0;
  for (std::size_t tap = 0; tap < 4; ++tap) {
    const Index row = down.pixels[tap / 2], column = across.pixels[tap % 2];
    const double weight = down.weights[tap / 2] * across.weights[tap % 2];
    if (row < 0 || column < 0) {
      outside += weight;
    } else if (weight != 0) {  // so that a NaN does not spread to a neighbour that only sits beside it
      visit(row, column, weight);
    }
  }
  return outside;
}

struct WarpOp {
  Affine source;  ///< from a pixel of the output to its position in the input
  WarpOptions options;

  /// As for_each_bilinear_tap(), for a pixel of the output.
  template <class Visit>
  double for_each_tap(Index row, Index column, const Shape& image, const Visit& visit) const {
    const auto down = static_cast<double>(row), across = static_cast<double>(column);
    double x = source.xx * across + source.xy * down + source.x0, y = source.yx * across + source.yy * down + source.y0;
    if (options.interpolation == Interpolation::nearest) {
      x = std::floor(x + 0.5);
      y = std::floor(y + 0.5);
    }
    return for_each_bilinear_tap(x, y, {image[row_axis], image[column_axis]}, options.border, visit);
  }
};

/// A WarpOp whose element type is known at compile time.
template <class T>
struct WarpOf : WarpOp {};

TENON_LAZY Call<WarpOp> describe_warp(const WarpOptions& options, const TensorDesc& x, const Affine& transform,
                                      Size2 size) {
  const TensorDesc image = as_nchw("warp_affine", x, options.layout);
  expect_at_least(1, "size of an image to warp", {image.shape[row_axis], image.shape[column_axis]});
  expect_at_least(0, "size to warp to", size);
  if (options.interpolation == Interpolation::bicubic) fail("warp_affine is not bicubic: ask for bilinear or nearest");
  visit_type(x.type, [&](auto zero) { element_from<decltype(zero)>(options.fill); });
  return {
      {transform.inverse(), options}, {image}, image_result(image, image.shape[channel_axis], size, options.layout)};
}

TENON_LAZY void reference(const WarpOp& op, const WideTensors<double>& tensors) {
  const TensorView<const double>& image = tensors.inputs[0];
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index y, Index x) {
    double total = 0;
    const double outside = op.for_each_tap(y, x, image.shape(), [&](Index row, Index column, double weight) {
      total += weight * image(n, c, row, column);
    });
    tensors.output(n, c, y, x) = outside == 0 ? total : total + outside * op.options.fill;
  });
}

template <class T>
KernelPtr prepare_reference(const WarpOf<T>& op, const Signature& signature) {
  return prepare_reference<WarpOp>(op, signature);
}

}  // namespace detail
}  // namespace tenon
