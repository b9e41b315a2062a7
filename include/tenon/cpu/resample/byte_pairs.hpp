// Bilinear sampling of 8-bit images, for resizing, warping and the rotated regions of frames.
//
// Two neighbouring pixels of up to four bytes come in one 64-bit load. Plain loads collect those pairs, since hardware
// gathers are no faster. From then on each byte of a pair is a vector of floats, with a pixel in each lane.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/simd/integers/ints.hpp"
#include "tenon/ops/warp.hpp"
#include "tenon/vision/frame.hpp"

namespace tenon::detail {

constexpr Index pair_bytes = 8;
/// The pixels that a kernel takes at once.
constexpr Index pair_run = 64;

/// out[c * out_stride + x] lies between the pixel at `offsets[x]` and the next, `shares[x]` of the way. It reads and
/// writes floats up to a whole pair_run.
struct PairRow {
  const std::uint8_t* row;
  Index row_bytes;  ///< no byte past these is read
  const std::int32_t* offsets;
  const float* shares;
  Index pixels;
  Index whole_pairs;  ///< how many of the first pixels have all 8 bytes in the row
  float* out;
  Index out_stride;
};

/// sums[c * pair_run + i] += the sample at (x + i * dx, y + i * dy), for up to a pair_run of i. Positions count pixels
/// from `origin`, and are brought within 0 and the highest, where both rows have a whole pair.
struct PairLine {
  const std::uint8_t* origin;
  std::int32_t row_bytes;
  bool halves_rows, halves_columns;
  float x, y, dx, dy, highest_x, highest_y;
  Index pixels;
  float* sums;
};

/// Gapless pixels, rounded from the rows `upper` and `lower`, `share` of the way. It reads up to a whole pair_run.
struct PackedRow {
  const float *upper, *lower;
  Index channel_stride;
  float share;
  Index pixels;
  std::uint8_t* out;
};

using PairRowKernel = void (*)(const PairRow&);
using PairLineKernel = void (*)(const PairLine&);
using PackingKernel = void (*)(const PackedRow&);
using HalvingKernel = void (*)(const std::uint8_t* upper, const std::uint8_t* lower, Index pixels, std::uint8_t* out);

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/resample/byte_pairs.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Samples one group of components along straight lines, which may leave the image.
TENON_LAZY class LineSampler {
 public:
  /// A row has `used_bytes` that may be read.
  LineSampler(PairLineKernel kernel, const ComponentGroup& group, Size2 size, Index used_bytes, Border border)
      : kernel_(kernel), group_(group), size_(size), border_(border) {
    const Index spare = used_bytes - group.first_byte - pair_bytes,
                pairs = spare < 0 ? 0 : spare / group.pixel_bytes + 1;
    right_ = static_cast<double>(std::min(size.width - 1, group.halves_columns ? 2 * pairs : pairs));
    bottom_ = static_cast<double>(group.halves_rows ? (size.height - 1) / 2 * 2 : size.height - 1);
  }

  /// For each i below `pixels`, at most a pair_run, it adds the sample at (x + i * dx, y + i * dy) to the sums, as a
  /// PairLine does. The weight of a constant border goes to `outside[i]`. Returns false if there was none.
  bool add(const std::uint8_t* plane, Index row_bytes, double x, double y, double dx, double dy, Index pixels,
           float* sums, float* outside) const {
    Index begin = 0, end = std::abs(row_bytes) * size_.height < INT32_MAX ? pixels : 0;
    keep_within(x, dx, right_, begin, end);
    keep_within(y, dy, bottom_, begin, end);
    plane += group_.first_byte;
    const auto along = [](double start, double step, Index i) { return start + static_cast<double>(i) * step; };
    if (begin < end)
      add_inside(plane, row_bytes, along(x, dx, begin), along(y, dy, begin), dx, dy, end - begin, sums + begin);
    if (end - begin == pixels) return false;

    for (Index i = 0; i < pixels; ++i) {
      if (i >= begin && i < end) continue;
      const auto add_tap = [&](Index row, Index column, double weight) {
        const std::uint8_t* const pixel = pixel_at(plane, row_bytes, row, column);
        for (Index c = 0; c < group_.count; ++c)
          sums[c * pair_run + i] += static_cast<float>(weight) * static_cast<float>(pixel[c * group_.spacing]);
      };
      const double across = along(x, dx, i), down = along(y, dy, i);
      outside[i] += is_all_constant(across, down)
                        ? 1
                        : static_cast<float>(for_each_bilinear_tap(across, down, size_, border_, add_tap));
    }
    return true;
  }

 private:
  /// Narrows a range of i to where start + i * step lies from 0 to `limit`.
  static void keep_within(double start, double step, double limit, Index& begin, Index& end) {
    const auto is_within = [&](Index i) {
      const double position = start + static_cast<double>(i) * step;
      return limit > 0 && position >= 0 && position <= limit;
    };
    while (begin < end && !is_within(begin)) ++begin;
    while (begin < end && !is_within(end - 1)) --end;
  }

  bool is_all_constant(double x, double y) const {
    return border_ == Border::constant &&
           (std::min(x, y) <= -1 || x >= static_cast<double>(size_.width) || y >= static_cast<double>(size_.height));
  }

  const std::uint8_t* pixel_at(const std::uint8_t* plane, Index row_bytes, Index row, Index column) const {
    return plane + (group_.halves_rows ? row / 2 : row) * row_bytes +
           (group_.halves_columns ? column / 2 : column) * group_.pixel_bytes;
  }

  /// Positions count from a corner near them, so that floats keep their fractions in a large frame.
  void add_inside(const std::uint8_t* plane, Index row_bytes, double x, double y, double dx, double dy, Index pixels,
                  float* sums) const {
    const auto corner = [&](double start, double step, double limit) {
      const double lowest = std::min({start, start + static_cast<double>(pixels - 1) * step, limit - 1});
      return static_cast<Index>(lowest) / 2 * 2;
    };
    const auto from = [](Index origin, double position) {
      return static_cast<float>(position - static_cast<double>(origin));
    };
    const auto just_below = [](float limit) { return bit_cast<float>(bit_cast<std::int32_t>(limit) - 1); };
    const Index left = corner(x, dx, right_), top = corner(y, dy, bottom_);
    const double stride = pixels > 1 ? 1 : 0;  // a step that no second pixel takes may be too long for a float
    kernel_({pixel_at(plane, row_bytes, top, left), static_cast<std::int32_t>(row_bytes), group_.halves_rows,
             group_.halves_columns, from(left, x), from(top, y), static_cast<float>(stride * dx),
             static_cast<float>(stride * dy), just_below(from(left, right_)), just_below(from(top, bottom_)), pixels,
             sums});
  }

  PairLineKernel kernel_;
  ComponentGroup group_;
  Size2 size_;
  Border border_;
  double right_, bottom_;  ///< up to here, the kernel can read all four taps
};

/// An image as planes of gapless pixels: either all its channels together, or each in a plane of its own.
struct PixelPlanes {
  TENON_LAZY PixelPlanes(const Signature& signature, Index most_together)
      : input(signature.inputs[0]), output(signature.output) {
    const Index all = input.shape[channel_axis];
    channels = fastest_axis(input) == channel_axis && all <= most_together ? all : 1;
    planes = all / channels;
  }

  /// For the images that do not lie so.
  TENON_LAZY Staging staging() const {
    const auto wanted = [&](const TensorDesc& image) -> std::optional<TensorDesc> {
      const bool is_gapless = image.strides[column_axis] == channels || image.shape[column_axis] == 1;
      if (is_gapless && (channels == 1 || image.strides[channel_axis] == 1)) return std::nullopt;
      return channels == 1 ? dense(image.type, image.shape) : channels_last(image.type, image.shape);
    };
    return {{wanted(input)}, wanted(output)};
  }

  /// Of the output, through all its planes and images.
  Index rows() const { return output.shape[batch_axis] * planes * output.shape[row_axis]; }
  /// In elements, of the plane of `image` that one of those rows belongs to.
  Index plane_start(const TensorDesc& image, Index row) const {
    const Index plane = row / output.shape[row_axis];
    return plane / planes * image.strides[batch_axis] + plane % planes * image.strides[channel_axis];
  }
  Index output_start(Index row) const {
    return plane_start(output, row) + row % output.shape[row_axis] * output.strides[row_axis];
  }

  TensorDesc input, output;
  Index channels, planes;
};

}  // namespace tenon::detail
