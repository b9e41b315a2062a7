// Resizing. Source coordinates are exact fractions, so a tie falls the same way on every device.
#pragma once

#include <cmath>
#include <optional>

#include "tenon/ops/axis_filter.hpp"
#include "tenon/ops/reference.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

/// How values between pixels are made: from one pixel, from 2 by 2, or from 4 by 4.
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

/// The settings of resize().
struct ResizeOptions {
  Interpolation interpolation = Interpolation::bilinear;  ///< how many pixels make an output
  Coordinates coordinates = Coordinates::half_pixel;      ///< where an output lies in the input
  Rounding rounding = Rounding::half_down;                ///< only for nearest
  bool antialias = false;                                 ///< widens the filter when shrinking; not for nearest
  bool exclude_outside = false;      ///< drops taps outside the image, as Pillow does, or repeats the edge
  double cubic_coefficient = -0.75;  ///< Pillow uses -0.5
  Layout layout = Layout::nchw;      ///< of the input and output
};

/// Resizing by factors. The output size is rounded down, but coordinates follow the factors.
struct Scale {
  /// The same both ways.
  explicit Scale(double both) : Scale(both, both) {}
  /// One for each way.
  explicit Scale(double down, double across) : height(down), width(across) {}

  double height;  ///< the factor down the rows
  double width;   ///< the factor across them
};

/// The size to resize to, as `{height, width}`, or a Scale.
struct ResizeTarget {
  /// To a size.
  ResizeTarget(AnyInteger height, AnyInteger width) : size(height, width) {}
  ResizeTarget(Size2 output_size) : size(output_size) {}
  /// By factors.
  ResizeTarget(Scale factors) : scale(factors) {}

  Size2 size = 0;              ///< unless there is a scale
  std::optional<Scale> scale;  ///< takes the place of the size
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
TENON_LAZY Ratio simplest_ratio(double scale) {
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
  /// Takes the place of the named coordinates: output x lies at `first + x * step`.
  struct Line {
    double first, step;
  };
  std::optional<Line> line = std::nullopt;
  /// Takes the place of that in the options.
  std::optional<Rounding> rounding = std::nullopt;
  /// LiteRT finds the nearest pixel in float, whose rounding errors decide some: at `(x + offset) * step`.
  struct FloatLine {
    float offset, step;
  };
  std::optional<FloatLine> float_line = std::nullopt;

  bool is_identity() const { return !line && !float_line && input == output && scale.top == scale.bottom; }

  static ResizeAxis to_size(Index input, Index output) { return {input, output, {output, input}}; }
  TENON_LAZY static ResizeAxis by_scale(Index input, double factor) {
    const Ratio scale = simplest_ratio(factor);
    return {input, std::min(input, max_window_setting) * scale.top / scale.bottom, scale};
  }

  TENON_LAZY Ratio source(Index x, Coordinates coordinates) const {
    if (line) return Ratio::close_to(line->first + static_cast<double>(x) * line->step);
    if (float_line) return Ratio::close_to((static_cast<float>(x) + float_line->offset) * float_line->step);
    const Ratio half_pixel{(2 * x + 1) * scale.bottom - scale.top, 2 * scale.top};
    switch (coordinates) {
      case Coordinates::half_pixel: break;
      case Coordinates::pytorch_half_pixel: return output > 1 ? half_pixel : Ratio{0, 1};
      case Coordinates::half_pixel_symmetric:
        return {half_pixel.top + input * scale.top - output * scale.bottom, half_pixel.bottom};
      case Coordinates::asymmetric: return {x * scale.bottom, scale.top};
      case Coordinates::align_corners: return output > 1 ? Ratio{x * (input - 1), output - 1} : Ratio{0, 1};
    }
    return half_pixel;
  }
};

TENON_LAZY Index nearest_pixel(Ratio source, Rounding rounding) {
  const Index below = source.floor(), twice_rest = 2 * (source.top - below * source.bottom);
  switch (rounding) {
    case Rounding::floor: break;
    case Rounding::ceil: return below + (twice_rest > 0);
    case Rounding::half_down: return below + (twice_rest > source.bottom);
    case Rounding::half_up: return below + (twice_rest >= source.bottom);
  }
  return below;
}

TENON_LAZY double interpolation_weight(const ResizeOptions& options, double distance) {
  const double d = std::abs(distance), a = options.cubic_coefficient;
  if (options.interpolation == Interpolation::bilinear) return std::max(1 - d, 0.0);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/// The input positions that each output along one axis is made of, and their weights, worked out on demand.
TENON_LAZY class ResizeTaps {
 public:
  ResizeTaps(const ResizeOptions& options, const ResizeAxis& axis)
      : options_(options),
        axis_(axis),
        shrink_(options.antialias ? std::min(axis.scale.value(), 1.0) : 1.0),
        reach_(axis.output == 0 ? 1
                                : static_cast<Index>(
                                      std::ceil((options.interpolation == Interpolation::bicubic ? 2 : 1) / shrink_))) {
  }

  const ResizeAxis& axis() const { return axis_; }
  Index max_taps() const {
    return options_.interpolation == Interpolation::nearest ? 1 : std::min(2 * reach_, axis_.input);
  }
  Index table_bytes() const { return filter_bytes(axis_.output, max_taps()); }
  /// Whether each output lies between two inputs.
  bool blends_two() const { return options_.interpolation == Interpolation::nearest || reach_ == 1; }

  /// Calls `visit(position, weight)` for a run of neighbouring positions, all inside the input.
  template <class Visit>
  void for_each(Index x, const Visit& visit) const {
    const auto inside = [&](Index position) { return std::clamp<Index>(position, 0, axis_.input - 1); };
    const Ratio source = axis_.source(x, options_.coordinates);
    if (options_.interpolation == Interpolation::nearest)
      return visit(inside(nearest_pixel(source, axis_.rounding.value_or(options_.rounding))), 1.0);
    const Index below = source.floor();
    const double fraction = Ratio{source.top - below * source.bottom, source.bottom}.value();
    const auto weight_of = [&](Index tap) {
      if (options_.exclude_outside && inside(below + tap) != below + tap) return 0.0;
      return interpolation_weight(options_, (static_cast<double>(tap) - fraction) * shrink_);
    };
    Index first = 1 - reach_, last = reach_;
    while (first <= last && weight_of(first) == 0) ++first;
    while (first <= last && weight_of(last) == 0) --last;
    double total = 0, gathered = 0;
    for (Index tap = first; tap <= last; ++tap) total += weight_of(tap);
    for (Index tap = first; tap <= last; ++tap) {  // taps outside the input add up at its edge
      gathered += weight_of(tap);
      if (tap == last || inside(below + tap + 1) != inside(below + tap))
        visit(inside(below + tap), std::exchange(gathered, 0) / total);
    }
  }

  AxisFilter table() const {
    AxisFilter filter;
    filter.outputs.reserve(to_size(axis_.output));
    filter.weights.reserve(to_size(axis_.output * max_taps()));
    std::vector<double> weights;
    for (Index x = 0; x < axis_.output; ++x, weights.clear()) {
      Index first = 0;
      for_each(x, [&](Index position, double weight) {
        if (weights.empty()) first = position;
        weights.push_back(weight);
      });
      filter.add(first, weights);
    }
    return filter;
  }

 private:
  ResizeOptions options_;
  ResizeAxis axis_;
  double shrink_;
  Index reach_;  ///< to each side
};

struct ResizeOp {
  ResizeOptions options;
  ResizeAxis rows, columns;

  ResizeTaps<> taps(ImageAxis axis) const { return {options, axis == row_axis ? rows : columns}; }
  Index table_bytes() const { return taps(row_axis).table_bytes() + taps(column_axis).table_bytes(); }
};

/// A ResizeOp whose element type is known at compile time. On the CPU it brings kernels that no network needs.
template <class T>
struct ResizeOf : ResizeOp {};

TENON_LAZY bool runs_from_tables(const ResizeOp& op, const Signature& signature) {
  return op.table_bytes() <= affordable_table_bytes(signature);
}

TENON_LAZY Call<ResizeOp> describe_resize(const ResizeOptions& options, const TensorDesc& image, const ResizeAxis& rows,
                                          const ResizeAxis& columns) {
  expect_at_least(1, "size of an image to resize", {rows.input, columns.input});
  expect_at_least(0, "size to resize to", {rows.output, columns.output});
  return {{options, rows, columns},
          {image},
          image_result(image, image.shape[channel_axis], {rows.output, columns.output}, options.layout)};
}

/// Those of the rows and of the columns.
TENON_LAZY std::pair<ResizeAxis, ResizeAxis> axes_for(const TensorDesc& image, const ResizeTarget& to) {
  const Index height = image.shape[row_axis], width = image.shape[column_axis];
  if (to.scale) return {ResizeAxis::by_scale(height, to.scale->height), ResizeAxis::by_scale(width, to.scale->width)};
  return {ResizeAxis::to_size(height, to.size.height), ResizeAxis::to_size(width, to.size.width)};
}

TENON_LAZY Call<ResizeOp> describe_resize(const ResizeOptions& options, const TensorDesc& x, const ResizeTarget& to) {
  const TensorDesc image = as_nchw("resize", x, options.layout);
  const auto axes = axes_for(image, to);
  return describe_resize(options, image, axes.first, axes.second);
}

/// output = the sum over taps of `term(row weight, column weight, input)`. The taps of a pixel serve all its channels.
template <class Term>
void sum_resize_taps(const ResizeOp& op, const WideTensors<double>& tensors, const Term& term) {
  const ResizeTaps<> rows = op.taps(row_axis), columns = op.taps(column_axis);
  const Shape& shape = tensors.output.shape();
  std::fill_n(tensors.output.data(), tensors.output.size(), 0.0);
  for_each_element({1, 1, shape[row_axis], shape[column_axis]}, [&](Index, Index, Index out_y, Index out_x) {
    rows.for_each(out_y, [&](Index y, double down) {
      columns.for_each(out_x, [&](Index x, double across) {
        for (Index n = 0; n < shape[batch_axis]; ++n)
          for (Index c = 0; c < shape[channel_axis]; ++c)
            tensors.output(n, c, out_y, out_x) += term(down, across, tensors.inputs[0](n, c, y, x));
      });
    });
  });
}

TENON_LAZY void reference(const ResizeOp& op, const WideTensors<double>& tensors) {
  sum_resize_taps(op, tensors, [](double down, double across, double value) { return down * across * value; });
}

template <class T>
KernelPtr prepare_reference(const ResizeOf<T>& op, const Signature& signature) {
  return prepare_reference<ResizeOp>(op, signature);
}

}  // namespace detail
}  // namespace tenon
