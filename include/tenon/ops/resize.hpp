// Resizing. Source coordinates are exact fractions, so a tie falls the same way on every device.
#pragma once

#include <cmath>
#include <optional>

#include "tenon/ops/axis_filter.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

enum class Interpolation { nearest, bilinear, bicubic };

/// Where output pixel x lies in the input. The names are ONNX's.
enum class Coordinates {
  half_pixel,            ///< (x + 0.5) / scale - 0.5, as in OpenCV, Pillow and TensorFlow 2
  pytorch_half_pixel,    ///< the same, but 0 for an output of one pixel
  half_pixel_symmetric,  ///< half_pixel, centred when scale times the size is no whole number
  align_corners,         ///< x * (input - 1) / (output - 1)
  asymmetric,            ///< x / scale
};

/// How nearest-neighbour resizing turns that coordinate into a pixel.
enum class Rounding { half_down, half_up, floor, ceil };

struct ResizeOptions {
  Interpolation interpolation = Interpolation::bilinear;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::half_down;
  bool antialias = false;            ///< widens the filter when shrinking; not for nearest
  bool exclude_outside = false;      ///< drops taps outside the image, as Pillow does, or repeats the edge
  double cubic_coefficient = -0.75;  ///< Pillow uses -0.5
  Layout layout = Layout::nchw;
};

/// Resizing by factors. The output size is rounded down, but coordinates follow the factors.
struct Scale {
  explicit Scale(double both) : Scale(both, both) {}
  explicit Scale(double down, double across) : height(down), width(across) {}

  double height, width;
};

/// The size to resize to, as `{height, width}`, or a Scale.
struct ResizeTarget {
  ResizeTarget(detail::AnyInteger height, detail::AnyInteger width) : size(height, width) {}
  ResizeTarget(Size2 output_size) : size(output_size) {}
  ResizeTarget(Scale factors) : scale(factors) {}

  Size2 size = 0;
  std::optional<Scale> scale;
};

namespace detail {

struct Ratio {
  Index top = 1, bottom = 1;

  static Ratio close_to(double real) { return {std::llround(real * 0x1p30), Index{1} << 30}; }
  double value() const { return static_cast<double>(top) / static_cast<double>(bottom); }
  Index floor() const { return top >= 0 ? top / bottom : -ceil_div(-top, bottom); }
};

/// The simplest fraction that rounds to the same float. Files hold 0.7 as 0.699999988, which would put
/// both sizes and ties on the wrong side.
inline Ratio simplest_ratio(double scale) {
  constexpr double limit = 1 << 20;
  if (is_nan(scale) || scale < 1 / limit || scale > limit)
    fail("a resize scale must be positive, between 2^-20 and 2^20, not ", scale);
  Ratio previous{0, 1}, ratio{1, 0};
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {  // a continued fraction
    const auto whole = static_cast<Index>(rest);
    previous = std::exchange(ratio, {whole * ratio.top + previous.top, whole * ratio.bottom + previous.bottom});
    if (std::abs(ratio.value() - scale) <= scale * 0x1p-24) return ratio;
  }
}

struct ResizeAxis {
  Index input = 1, output = 1;
  Ratio scale;
  /// ONNX aligns the last corner to scale * input, even where that is no whole number.
  bool unrounded_corner = false;
  /// Takes the place of the named coordinates: output x lies at `first + x * step`.
  struct Line {
    double first, step;
  };
  std::optional<Line> line = std::nullopt;

  static ResizeAxis to_size(Index input, Index output) { return {input, output, {output, input}}; }
  static ResizeAxis by_scale(Index input, double factor) {
    const Ratio scale = simplest_ratio(factor);
    return {input, std::min(input, max_window_setting) * scale.top / scale.bottom, scale};
  }

  Ratio source(Index x, Coordinates coordinates) const {
    if (line) return Ratio::close_to(line->first + static_cast<double>(x) * line->step);
    const Ratio half_pixel{(2 * x + 1) * scale.bottom - scale.top, 2 * scale.top};
    switch (coordinates) {
      case Coordinates::half_pixel: break;
      case Coordinates::pytorch_half_pixel: return output > 1 ? half_pixel : Ratio{0, 1};
      case Coordinates::half_pixel_symmetric:
        return {half_pixel.top + input * scale.top - output * scale.bottom, half_pixel.bottom};
      case Coordinates::asymmetric: return {x * scale.bottom, scale.top};
      case Coordinates::align_corners:
        if (output == 1) return {0, 1};
        if (!unrounded_corner || input * scale.top == output * scale.bottom) return {x * (input - 1), output - 1};
        const double corner = scale.value() * static_cast<double>(input) - 1;
        return Ratio::close_to(static_cast<double>(x * (input - 1)) / corner);
    }
    return half_pixel;
  }
};

inline Index nearest_pixel(Ratio source, Rounding rounding) {
  const Index below = source.floor(), twice_rest = 2 * (source.top - below * source.bottom);
  switch (rounding) {
    case Rounding::floor: break;
    case Rounding::ceil: return below + (twice_rest > 0);
    case Rounding::half_down: return below + (twice_rest > source.bottom);
    case Rounding::half_up: return below + (twice_rest >= source.bottom);
  }
  return below;
}

inline double interpolation_weight(const ResizeOptions& options, double distance) {
  const double d = std::abs(distance), a = options.cubic_coefficient;
  if (options.interpolation == Interpolation::bilinear) return std::max(1 - d, 0.0);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

inline AxisFilter resize_filter(const ResizeOptions& options, const ResizeAxis& axis) {
  const auto inside = [&](Index position) { return std::clamp<Index>(position, 0, axis.input - 1); };
  const double shrink = options.antialias ? std::min(axis.scale.value(), 1.0) : 1.0;
  const auto reach = static_cast<Index>(std::ceil((options.interpolation == Interpolation::bicubic ? 2 : 1) / shrink));
  AxisFilter filter;
  std::vector<double> weights;
  for (Index x = 0; x < axis.output; ++x) {
    const Ratio source = axis.source(x, options.coordinates);
    if (options.interpolation == Interpolation::nearest) {
      filter.add(inside(nearest_pixel(source, options.rounding)), {1.0});
      continue;
    }
    const Index below = source.floor();
    const double fraction = Ratio{source.top - below * source.bottom, source.bottom}.value();
    Index first = 0;
    double total = 0;
    weights.clear();
    for (Index tap = 1 - reach; tap <= reach; ++tap) {
      const Index position = inside(below + tap);
      const double weight = interpolation_weight(options, (static_cast<double>(tap) - fraction) * shrink);
      if (weight == 0 || (options.exclude_outside && position != below + tap)) continue;
      if (weights.empty()) first = position;
      weights.resize(to_size(position - first + 1));
      weights.back() += weight;
      total += weight;
    }
    for (double& weight : weights) weight /= total;
    filter.add(first, weights);
  }
  return filter;
}

struct ResizeOp {
  AxisFilter rows, columns;
};

inline Call<ResizeOp> describe_resize(const ResizeOptions& options, const TensorDesc& image, const ResizeAxis& rows,
                                      const ResizeAxis& columns) {
  expect_at_least(1, "size of an image to resize", {rows.input, columns.input});
  expect_at_least(0, "size to resize to", {rows.output, columns.output});
  return {{resize_filter(options, rows), resize_filter(options, columns)},
          {image},
          image_result(image, image.shape[channel_axis], {rows.output, columns.output}, options.layout)};
}

/// Those of the rows and of the columns.
inline std::pair<ResizeAxis, ResizeAxis> axes_for(const TensorDesc& image, const ResizeTarget& to) {
  const Index height = image.shape[row_axis], width = image.shape[column_axis];
  if (to.scale) return {ResizeAxis::by_scale(height, to.scale->height), ResizeAxis::by_scale(width, to.scale->width)};
  return {ResizeAxis::to_size(height, to.size.height), ResizeAxis::to_size(width, to.size.width)};
}

inline Call<ResizeOp> describe_resize(const ResizeOptions& options, const TensorDesc& x, const ResizeTarget& to) {
  const TensorDesc image = as_nchw("resize", x, options.layout);
  const auto axes = axes_for(image, to);
  return describe_resize(options, image, axes.first, axes.second);
}

inline void reference(const ResizeOp& op, const WideTensors<double>& tensors) {
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index y, Index x) {
    const AxisFilter::Taps &down = op.rows.outputs[to_size(y)], &across = op.columns.outputs[to_size(x)];
    double sum = 0;
    for (Index i = 0; i < down.count; ++i)
      for (Index j = 0; j < across.count; ++j)
        sum += op.rows.weights[to_size(down.weights + i)] * op.columns.weights[to_size(across.weights + j)] *
               tensors.inputs[0](n, c, down.first + i, across.first + j);
    tensors.output(n, c, y, x) = sum;
  });
}

}  // namespace detail
}  // namespace tenon
