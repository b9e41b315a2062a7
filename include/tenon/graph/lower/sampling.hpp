// Layers that interpolate an image at positions which are data: grid sampling, and the pooling of regions.
//
// Both work channels-last, so that the taps of a position are found once for all its channels.
#pragma once

#include "tenon/graph/lower/indexing.hpp"

namespace tenon::detail::lower {

/// sums += weight * values. Compilers vectorise the blocks even at -O2.
inline void add_weighted(float* sums, const float* values, float weight, Index count) {
  constexpr Index block = 8;
  Index at = 0;
  for (; at + block <= count; at += block) {
    float next[block];
    for (Index i = 0; i < block; ++i) next[i] = sums[at + i] + weight * values[at + i];
    std::copy_n(next, block, sums + at);
  }
  for (; at < count; ++at) sums[at] += weight * values[at];
}

/// The pixels along one axis that a position is interpolated from.
struct SampleTaps {
  int count = 0;
  Index pixels[4] = {};
  float weights[4] = {};

  void add(Index pixel, float weight) {
    pixels[count] = pixel;
    weights[count++] = weight;
  }
};

struct GridSampling {
  enum class Outside { zeros, border, reflection };

  Interpolation interpolation = Interpolation::bilinear;
  Outside outside = Outside::zeros;
  bool aligns_corners = false;
  bool is_normalized = true;  ///< positions run from -1 to 1, and otherwise count pixels

  TENON_LAZY SampleTaps taps(float given, Index extent) const {
    const auto size = static_cast<float>(extent);
    float position = !is_normalized   ? given
                     : aligns_corners ? (given + 1) / 2 * (size - 1)
                                      : ((given + 1) * size - 1) / 2;
    position = is_nan(position) ? -farthest : std::clamp(position, -farthest, farthest);
    SampleTaps found;
    const auto add = [&](float pixel, float weight) {
      const Index inside = brought_inside(static_cast<Index>(pixel), extent);
      if (inside >= 0 && inside < extent) found.add(inside, weight);
    };
    const float below = std::floor(position), t = position - below;
    if (interpolation == Interpolation::nearest) {
      add(std::rint(position), 1);
    } else if (interpolation == Interpolation::bilinear) {
      add(below, 1 - t);
      add(below + 1, t);
    } else {
      for (const float offset : {-1.0F, 0.0F, 1.0F, 2.0F}) add(below + offset, cubic(std::abs(t - offset)));
    }
    return found;
  }

 private:
  static constexpr float farthest = 1e9F;

  /// Keys's kernel, with a = -0.75.
  static float cubic(float distance) {
    return distance <= 1 ? (1.25F * distance - 2.25F) * distance * distance + 1
                         : ((-0.75F * distance + 3.75F) * distance - 6) * distance + 3;
  }

  Index brought_inside(Index pixel, Index extent) const {
    if (outside == Outside::zeros || (pixel >= 0 && pixel < extent)) return pixel;
    if (outside == Outside::border || extent == 1) return std::clamp<Index>(pixel, 0, extent - 1);
    const Index period = aligns_corners ? 2 * extent - 2 : 2 * extent, phase = (pixel % period + period) % period;
    return phase < extent ? phase : period - phase - (aligns_corners ? 0 : 1);
  }
};

/// The image is [batch, depth, rows, columns, channels], and the grid [batch, positions, 1 to 3], with x first.
TENON_LAZY void sample_grid(const GridSampling& how, const HostTensors& tensors) {
  const Shape &image = tensors.shape(0), &grid = tensors.shape(1);
  const Index channels = image[4], image_elements = sub_shape(image, 1, 5).elements();
  const SampleTaps flat{1, {0}, {1}};
  std::fill_n(tensors.output<float>(), tensors.output_shape().elements(), 0.0F);
  for (Index i = 0; image_elements > 0 && i < grid[0] * grid[1]; ++i) {
    const float *const position = tensors.input<float>(1) + i * grid[2], *const pixels = tensors.input<float>(0) +
                                                                                         i / grid[1] * image_elements;
    const SampleTaps x = how.taps(position[0], image[3]), y = grid[2] > 1 ? how.taps(position[1], image[2]) : flat;
    const SampleTaps z = grid[2] > 2 ? how.taps(position[2], image[1]) : flat;
    for (int layer = 0; layer < z.count; ++layer)
      for (int row = 0; row < y.count; ++row)
        for (int column = 0; column < x.count; ++column)
          add_weighted(tensors.output<float>() + i * channels,
                       pixels + ((z.pixels[layer] * image[2] + y.pixels[row]) * image[3] + x.pixels[column]) * channels,
                       z.weights[layer] * y.weights[row] * x.weights[column], channels);
  }
}

TENON_SETUP Operand with_channels_last(const Operand& x) {
  return permute(x, joined(spliced(all_axes(x.rank()), 1, 1, {}), {1}));
}

TENON_SETUP Operand with_channels_first(const Operand& x) {
  return permute(x, spliced(all_axes(x.rank() - 1), 1, 0, {x.rank() - 1}));
}

/// x is [N, C, ...] with one to three further axes, and the grid [N, ..., one value for each of those].
TENON_SETUP Operand grid_sample(Builder& b, const Operand& x, const Operand& grid, const GridSampling& how) {
  const int axes = x.rank() - 2, last = grid.rank() - 1;
  if (axes < 1 || axes > 3 || last < 1 || grid.shape()[last] != axes || grid.shape()[0] != x.shape()[0])
    fail("a grid of ", grid.shape(), " cannot sample ", x.shape());
  const Index batch = x.shape()[0], channels = x.shape()[1], count = sub_shape(grid.shape(), 1, last).elements();
  const Operand pixels = as_dense(b, with_channels_last(x), DataType::float32);
  const Operands inputs{reshape(b, pixels, spliced(pixels.shape(), 1, 0, repeated(1, 3 - axes))),
                        reshape(b, b.cast(grid, DataType::float32), {batch, count, axes})};
  const auto loop = [how](const HostTensors& tensors) { sample_grid(how, tensors); };
  const Operand y =
      on_host(b, {"grid sampling", loop}, inputs, DataType::float32, spliced(grid.shape(), last, 1, {channels}));
  return b.cast(with_channels_first(y), x.type());
}

struct RegionPooling {
  Size2 bins;
  Index samples;  ///< along each axis of a bin, or 0 for about one in each pixel
  float scale;
  bool has_half_pixels, takes_maximum;

  /// How a region's bins are sampled along one axis.
  struct Line {
    float start, bin;
    Index samples, extent;

    /// Up to a pixel outside the image counts as its edge.
    SampleTaps taps(Index number, Index sample) const {
      const float position = start + static_cast<float>(number) * bin +
                             (static_cast<float>(sample) + 0.5F) * bin / static_cast<float>(samples);
      if (position < -1 || position > static_cast<float>(extent)) return {};
      return GridSampling{Interpolation::bilinear, GridSampling::Outside::border, false, false}.taps(
          std::clamp(position, 0.0F, static_cast<float>(extent - 1)), extent);
    }
  };

  TENON_LAZY Line line(float from, float to, Index bin_count, Index extent) const {
    constexpr float max_bin = 1 << 14;
    const float length = has_half_pixels ? (to - from) * scale : std::max((to - from) * scale, 1.0F);
    const float bin = length / static_cast<float>(bin_count);
    if (!is_finite(from * scale) || !is_finite(bin) || std::abs(bin) > max_bin)
      fail("it cannot pool a region from ", from, " to ", to);
    return {from * scale - (has_half_pixels ? 0.5F : 0), bin,
            samples > 0 ? samples : static_cast<Index>(std::ceil(bin)), extent};
  }

  /// ONNX's maximum is over the weighted taps, not over the interpolated values.
  TENON_LAZY void pool_bin(const float* image, Index channels, const Line& down, const Line& across, Index bin,
                           float* result) const {
    std::fill_n(result, channels, 0.0F);
    if (down.samples <= 0 || across.samples <= 0) return;
    const float share = takes_maximum ? 1 : 1 / static_cast<float>(down.samples * across.samples);
    for (Index sample = 0; sample < down.samples * across.samples; ++sample) {
      const SampleTaps y = down.taps(bin / bins.width, sample / across.samples),
                       x = across.taps(bin % bins.width, sample % across.samples);
      for (Index c = 0; takes_maximum && y.count * x.count == 0 && c < channels; ++c)
        result[c] = std::max(result[c], 0.0F);
      for (int tap = 0; tap < y.count * x.count; ++tap) {
        const float* const pixel = image + (y.pixels[tap / 2] * across.extent + x.pixels[tap % 2]) * channels;
        const float weight = share * y.weights[tap / 2] * x.weights[tap % 2];
        if (!takes_maximum) add_weighted(result, pixel, weight, channels);
        for (Index c = 0; takes_maximum && c < channels; ++c)
          result[c] = sample == 0 && tap == 0 ? weight * pixel[c] : std::max(result[c], weight * pixel[c]);
      }
    }
  }

  TENON_LAZY void run(const HostTensors& tensors) const {
    const Shape& image = tensors.shape(0);
    float* result = tensors.output<float>();
    for (Index region = 0; region < tensors.output_shape()[0]; ++region) {
      const float* const corners = tensors.input<float>(1) + 4 * region;
      const Index number = GatherOp{0}.checked(tensors.input<Index>(2)[region], image);
      const Line down = line(corners[1], corners[3], bins.height, image[1]),
                 across = line(corners[0], corners[2], bins.width, image[2]);
      for (Index bin = 0; bin < bins.height * bins.width; ++bin, result += image[3])
        pool_bin(tensors.input<float>(0) + number * image[1] * image[2] * image[3], image[3], down, across, bin,
                 result);
    }
  }
};

/// RoIAlign, of Mask R-CNN. Each region is x0, y0, x1 and y1, in the image of the batch that `images` names.
TENON_SETUP Operand roi_align(Builder& b, const Operand& x, const Operand& regions, const Operand& images,
                              const RegionPooling& how) {
  const Index count = images.desc.elements(), channels = as_nchw("pooling", x.desc, Layout::nchw).shape[channel_axis];
  if (regions.shape() != Shape{count, 4} || !is_present(x.desc))
    fail("regions of ", regions.shape(), " in ", images.shape(), " images cannot pool ", x.shape());
  expect_at_least(1, "output size", how.bins);
  if (how.samples < 0 || how.samples > 256) fail("its sampling ratio cannot be ", how.samples);
  const auto loop = [how](const HostTensors& tensors) { how.run(tensors); };
  const Operands inputs{as_dense(b, with_channels_last(x), DataType::float32), b.cast(regions, DataType::float32),
                        as_indices(b, images)};
  const Operand y = on_host(b, {"region pooling", loop}, inputs, DataType::float32,
                            {count, how.bins.height, how.bins.width, channels});
  return b.cast(with_channels_first(y), x.type());
}

}  // namespace tenon::detail::lower
