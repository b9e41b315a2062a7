// From a camera's 8-bit frame to a network's input: what that means, and the plain loop.
#pragma once

#include "tenon/ops/warp.hpp"
#include "tenon/vision/placement.hpp"

namespace tenon::detail {

/// A level is its weights times the three components, plus the last number.
using ColorRow = std::array<float, 4>;

/// For R, G and B.
TENON_LAZY std::array<ColorRow, 3> colors_of(PixelFormat format, YuvColors yuv) {
  if (format == PixelFormat::gray) return {{{1, 0, 0, 0}, {1, 0, 0, 0}, {1, 0, 0, 0}}};
  if (format == PixelFormat::rgb || format == PixelFormat::rgba) return {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  if (format == PixelFormat::bgr || format == PixelFormat::bgra) return {{{0, 0, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 0}}};
  const bool is_full = yuv == YuvColors::bt601_full || yuv == YuvColors::bt709_full, is_709 = yuv >= YuvColors::bt709;
  const float red = is_709 ? 0.2126F : 0.299F, blue = is_709 ? 0.0722F : 0.114F, green = 1 - red - blue;
  const float luma = is_full ? 1 : 255.0F / 219, chroma = is_full ? 2 : 2 * 255.0F / 224;
  const auto row = [&](float u, float v) {
    if (format == PixelFormat::nv21 || format == PixelFormat::yv12) std::swap(u, v);
    return ColorRow{luma, chroma * u, chroma * v, (is_full ? 0 : -16 * luma) - 128 * chroma * (u + v)};
  };
  return {row(0, 1 - red), row(-blue * (1 - blue) / green, -red * (1 - red) / green), row(1 - blue, 0)};
}

/// A bilinear filter along one axis of a region. It has only the outputs that see the frame, and for each the taps that
/// do, with weights that add up to 1.
struct RegionAxis {
  /// The region has `count` pixels from `first` on, and the frame `extent`.
  TENON_LAZY RegionAxis(Index first, Index count, Index extent, Index outputs, const PreprocessOptions& options) {
    ResizeOptions resizing;
    resizing.antialias = resizing.exclude_outside = options.antialias;
    filter = ResizeTaps<>(resizing, ResizeAxis::to_size(count, outputs)).table();
    for (AxisFilter::Taps& taps : filter.outputs) taps.first += first;
    if (first >= 0 && first + count <= extent) {
      shares.assign(to_size(outputs), 1);
      return;
    }
    const AxisFilter unbounded = std::exchange(filter, {});
    for (const AxisFilter::Taps& taps : unbounded.outputs) {
      add_inside(taps, &unbounded.weights[to_size(taps.weights)], extent, options.border);
      if (shares.empty()) ++skipped;
    }
  }

  /// The same where each sample stands for two pixels.
  TENON_LAZY AxisFilter halved() const {
    AxisFilter by_pair;
    std::vector<double> weights;
    for (const AxisFilter::Taps& taps : filter.outputs) {
      weights.assign(to_size((taps.first + taps.count - 1) / 2 - taps.first / 2 + 1), 0);
      for (Index i = 0; i < taps.count; ++i)
        weights[to_size((taps.first + i) / 2 - taps.first / 2)] += filter.weights[to_size(taps.weights + i)];
      by_pair.add(taps.first / 2, weights);
    }
    return by_pair;
  }

  AxisFilter filter;
  Index skipped = 0;          ///< outputs before the filter's first
  std::vector<float> shares;  ///< of each output's weight, that does not fall on a constant border

 private:
  TENON_LAZY void add_inside(const AxisFilter::Taps& taps, const double* given, Index extent, Border border) {
    Index low = extent, high = -1;
    double outside = 0;
    for (Index i = 0; i < taps.count; ++i) {
      const Index pixel = brought_inside(taps.first + i, extent, border);
      outside += pixel < 0 ? given[i] : 0;
      low = pixel < 0 ? low : std::min(low, pixel);
      high = std::max(high, pixel);
    }
    if (high < 0) return;
    std::vector<double> weights(to_size(high - low + 1));
    double inside = 0;
    for (Index i = 0; i < taps.count; ++i) {
      const Index pixel = brought_inside(taps.first + i, extent, border);
      if (pixel < 0) continue;
      weights[to_size(pixel - low)] += given[i];
      inside += given[i];
    }
    for (double& weight : weights) weight /= inside;
    filter.add(low, weights);
    shares.push_back(static_cast<float>(1 - outside));
  }
};

/// Resizes each component, then turns the components into levels, which it clamps and normalises.
struct FrameOp {
  struct Group : ComponentGroup {
    AxisFilter rows = {}, columns = {};  ///< for an upright region
  };

  TENON_LAZY FrameOp(Size2 frame, PixelFormat frame_format, Size2 input, const PreprocessOptions& given)
      : size(frame),
        format(frame_format),
        options(given),
        place(place_frame(frame, input, given)),
        shown(place.target) {
    if (options.channels != PixelFormat::rgb && options.channels != PixelFormat::bgr &&
        options.channels != PixelFormat::gray)
      fail("a network's input has rgb, bgr or gray channels: give the frame's own format with the frame");
    for (const ComponentGroup& group : components_of(format)) groups.push_back({group});
    place.affine ? plan_samples() : plan_filters();
    colors = colors_of(format, options.yuv);
    if (options.channels == PixelFormat::bgr) std::swap(colors[0], colors[2]);
    if (channels() == 1 && format != PixelFormat::gray)
      for (std::size_t i = 0; i < 4; ++i)
        colors[0][i] = 0.299F * colors[0][i] + 0.587F * colors[1][i] + 0.114F * colors[2][i];
    shape = options.layout == Layout::nchw ? Shape{1, channels(), input.height, input.width}
                                           : Shape{1, input.height, input.width, channels()};
  }

  Index channels() const { return options.channels == PixelFormat::gray ? 1 : 3; }
  Index used_bytes(int plane) const { return detail::used_bytes(format, size.width, plane); }

  /// From the weighted sums of the components inside the frame, and the sum of those weights.
  TENON_LAZY float level(const std::array<double, 3>& sums, double inside, Index channel) const {
    const ColorRow& row = colors[to_size(channel)];
    const double mixed = row[0] * sums[0] + row[1] * sums[1] + row[2] * sums[2] + row[3] * inside;
    return static_cast<float>(std::min(std::max(mixed, 0.0), 255 * inside) + (1 - inside) * options.bar_level);
  }
  TENON_LAZY float normalized(float level, Index channel) const {
    return (level - options.mean[to_size(channel)]) * options.scale[to_size(channel)];
  }

  /// Calls `visit(x, y)` with each position in the frame that a pixel of `shown` is the mean of.
  template <class Visit>
  void for_each_sample(Index row, Index column, const Visit& visit) const {
    const auto place_of = [](Index pixel, Index sample, Index count) {
      return static_cast<double>(pixel) + (static_cast<double>(sample) + 0.5) / static_cast<double>(count) - 0.5;
    };
    for (Index i = 0; i < samples.height; ++i) {
      for (Index j = 0; j < samples.width; ++j) {
        const double down = place_of(row, i, samples.height), across = place_of(column, j, samples.width);
        visit(source->xx * across + source->xy * down + source->x0,
              source->yx * across + source->yy * down + source->y0);
      }
    }
  }

  /// What an input of uint8 or int8 holds.
  TENON_LAZY Quantization quantization_for(DataType type) const {
    const PreprocessOptions plain;
    if (!options.quantization &&
        (type != DataType::uint8 || options.mean != plain.mean || options.scale != plain.scale))
      fail("to write normalised values as ", type, ", preprocessing needs their scale and zero point: set ",
           "PreprocessOptions::quantization, as from the model's inputs()[0].quantization");
    const Quantization steps = options.quantization.value_or(Quantization{plain.scale[0], 0});
    check_quantization("the input", type, steps);
    return steps;
  }

  TENON_LAZY void expect_frames_of(Size2 given_size, PixelFormat given_format) const {
    if (given_size.height != size.height || given_size.width != size.width || given_format != format)
      fail("this was prepared for frames of ", size.height, " by ", size.width, " pixels in one format, and was given ",
           given_size.height, " by ", given_size.width, given_format == format ? "" : " in another",
           ": prepare it again");
  }

  Size2 size;
  PixelFormat format;
  PreprocessOptions options;
  Placement place;
  Rectangle shown;  ///< the part of the input that is no bar
  std::vector<Group> groups;
  std::array<ColorRow, 3> colors{};
  Shape shape;
  /// For an upright region: see RegionAxis.
  std::vector<float> row_shares, column_shares;
  /// For any other: from a pixel of `shown` to the frame, with both first pixels' centres at (0, 0).
  std::optional<Affine> source;
  Size2 samples = 1;

 private:
  TENON_LAZY void plan_filters() {
    const Rectangle &from = place.source, &to = place.target;
    const RegionAxis down(from.top, from.height, size.height, to.height, options);
    const RegionAxis across(from.left, from.width, size.width, to.width, options);
    shown = {to.top + down.skipped, to.left + across.skipped, to_index(down.shares.size()),
             to_index(across.shares.size())};
    row_shares = down.shares;
    column_shares = across.shares;
    for (Group& group : groups) {
      group.rows = group.halves_rows ? down.halved() : down.filter;
      group.columns = group.halves_columns ? across.halved() : across.filter;
    }
  }

  /// A turned filter is not separable. So antialiasing takes a grid of bilinear samples, about one for each pixel.
  TENON_LAZY void plan_samples() {
    const double half = options.transform ? 0 : 0.5;  // a rotated region counts from the frame's corner
    const Affine from_shown{1, 0, static_cast<double>(shown.left) + half, 0, 1, static_cast<double>(shown.top) + half};
    source = Affine{1, 0, -half, 0, 1, -half} * *place.affine * from_shown;
    const auto count = [](double x, double y) {
      return std::clamp<Index>(narrow<Index>(std::hypot(x, y) + 0.5), 1, 16);
    };
    if (options.antialias) samples = {count(source->xy, source->yy), count(source->xx, source->yx)};
  }
};

/// Adds a group's components at a pixel of `shown` to `sums`, and returns their weight.
TENON_LAZY double add_components(const FrameOp& op, const FrameOp::Group& group, const FramePlanes& planes, Index y,
                                 Index x, double* sums) {
  double inside = 0;
  const auto add = [&](Index row, Index column, double weight) {
    const std::size_t plane = to_size(group.plane);
    const std::uint8_t* const pixel =
        planes.first[plane] + row * planes.row_bytes[plane] + group.first_byte + column * group.pixel_bytes;
    for (Index c = 0; c < group.count; ++c) sums[c] += weight * pixel[c * group.spacing];
    inside += weight;
  };
  if (op.source) {
    op.for_each_sample(y, x, [&](double across, double down) {
      for_each_bilinear_tap(across, down, op.size, op.options.border, [&](Index row, Index column, double weight) {
        add(group.halves_rows ? row / 2 : row, group.halves_columns ? column / 2 : column,
            weight / static_cast<double>(op.samples.height * op.samples.width));
      });
    });
    return inside;
  }
  const AxisFilter::Taps &down = group.rows.outputs[to_size(y)], &across = group.columns.outputs[to_size(x)];
  const double share = double{op.row_shares[to_size(y)]} * op.column_shares[to_size(x)];
  for (Index i = 0; i < down.count; ++i)
    for (Index j = 0; j < across.count; ++j)
      add(down.first + i, across.first + j,
          share * group.rows.weights[to_size(down.weights + i)] * group.columns.weights[to_size(across.weights + j)]);
  return share;
}

/// Writes the part of the input that shows the frame, given as [channels, rows, columns].
TENON_LAZY void reference(const FrameOp& op, const FramePlanes& planes, const TensorView<float>& output) {
  for (Index y = 0; y < output.shape()[1]; ++y) {
    for (Index x = 0; x < output.shape()[2]; ++x) {
      std::array<double, 3> sums{};
      double *next = sums.data(), inside = 0;
      for (const FrameOp::Group& group : op.groups)
        inside = add_components(op, group, planes, y, x, std::exchange(next, next + group.count));
      for (Index c = 0; c < op.channels(); ++c) output(c, y, x) = op.normalized(op.level(sums, inside, c), c);
    }
  }
}

}  // namespace tenon::detail
