// Which part of a frame becomes a network's input, and the way back.
#pragma once

#include <tuple>

#include "tenon/ops/affine.hpp"
#include "tenon/ops/border.hpp"
#include "tenon/ops/quantize.hpp"
#include "tenon/vision/detection.hpp"
#include "tenon/vision/frame.hpp"

namespace tenon {

/// What to do when the frame and the input have different proportions.
enum class Fit {
  stretch,    ///< changes the proportions
  crop,       ///< keeps the largest middle part
  letterbox,  ///< shows all of it, in the middle, between bars
};

/// Whole pixels of an image.
struct Rectangle {
  Index top = 0;     ///< the first row
  Index left = 0;    ///< the first column
  Index height = 0;  ///< how many rows
  Index width = 0;   ///< how many columns
};

/// A rectangle that is turned around its centre. As for a Box, the frame's top left corner is (0, 0).
struct RotatedRectangle {
  Point center;      ///< in the frame
  float height = 0;  ///< before it is turned
  float width = 0;   ///< likewise
  float angle = 0;   ///< in radians, clockwise as seen on a screen
};

/// Each value of the input is (level - mean) * scale, for a level of 0 to 255.
struct PreprocessOptions {
  Fit fit = Fit::stretch;                 ///< for the frame or its region
  bool antialias = true;                  ///< as Pillow and torchvision do; OpenCV's bilinear resize does not
  std::array<float, 3> mean = {0, 0, 0};  ///< for each channel
  std::array<float, 3> scale = {1 / 255.0F, 1 / 255.0F, 1 / 255.0F};  ///< for each channel
  PixelFormat channels = PixelFormat::rgb;  ///< of the input: rgb, bgr or gray. The mean and scale follow this order.
  Layout layout = Layout::nchw;             ///< of the input
  std::optional<Rectangle> region =
      std::nullopt;                  ///< the part of the frame to take; by default all. It may cross the edge.
  float bar_level = 127.5F;          ///< of a letterbox, and of a constant border
  YuvColors yuv = YuvColors::bt601;  ///< for a frame in YUV
  /// Takes the place of `region`, and comes out upright.
  std::optional<RotatedRectangle> rotated_region = std::nullopt;
  /// Takes the place of `region` and `fit`. It goes from the frame to the input, as for warp_affine().
  std::optional<Affine> transform = std::nullopt;
  Border border = Border::constant;  ///< what a region finds outside the frame
  /// For an input of uint8_t or int8_t: what its values stand for. Without it, uint8_t gets the plain levels.
  std::optional<Quantization> quantization = std::nullopt;
};

/// Which part of a frame goes to which part of the input.
struct Placement {
  Rectangle source;  ///< in the frame. For a rotated region or a transform, it is all of the frame.
  Rectangle target;  ///< in the input: all of it but a letterbox's bars
  /// From the input to the frame, for a rotated region or a transform.
  std::optional<Affine> affine = std::nullopt;
  /// The frame's size, if `source` reaches outside it.
  std::optional<Size2> frame = std::nullopt;

  /// From the input's pixels to the frame's, for a region of any kind.
  Affine map() const {
    if (affine) return *affine;
    const detail::FloatMode mode;
    const auto real = [](Index pixels) { return static_cast<double>(pixels); };
    const double across = real(source.width) / real(target.width), down = real(source.height) / real(target.height);
    return {across, 0,    real(source.left) - across * real(target.left),
            0,      down, real(source.top) - down * real(target.top)};
  }
  /// From the input's pixels to the frame's. The point may lie anywhere.
  Point to_frame(Point point) const { return map()(point); }
  /// From the frame's pixels to the input's.
  TENON_LAZY Point to_input(Point point) const { return map().inverse()(point); }

  /// From the input's pixels to the frame's, cut to what the network saw of the frame. A box that comes out turned
  /// gives the upright one around it.
  TENON_LAZY Box to_frame(const Box& box) const {
    const detail::FloatMode mode;
    const auto corner = [&](float x, float y) { return to_frame(cut({x, y}, target)); };
    Point low = corner(box.x0, box.y0), high = corner(box.x1, box.y1);
    if (affine) {
      const Point third = corner(box.x0, box.y1), fourth = corner(box.x1, box.y0);
      std::tie(low.x, high.x) = std::minmax({low.x, high.x, third.x, fourth.x});
      std::tie(low.y, high.y) = std::minmax({low.y, high.y, third.y, fourth.y});
    }
    const Rectangle seen = frame ? Rectangle{0, 0, frame->height, frame->width} : source;
    return {cut(low, seen).x, cut(low, seen).y, cut(high, seen).x, cut(high, seen).y};
  }

 private:
  static Point cut(Point point, const Rectangle& to) {
    const auto along = [](float at, Index first, Index count) {
      return std::clamp(at, static_cast<float>(first), static_cast<float>(first + count));
    };
    return {along(point.x, to.left, to.width), along(point.y, to.top, to.height)};
  }
};

namespace detail {

/// The largest middle part of `whole` that has these proportions.
TENON_LAZY Rectangle trimmed(const Rectangle& whole, double like_height, double like_width) {
  const auto side = [](Index other, double top, double bottom, Index most) {
    return std::clamp<Index>(narrow<Index>(static_cast<double>(other) * top / bottom + 0.5), 1, most);
  };
  const Index height = side(whole.width, like_height, like_width, whole.height);
  const Index width = side(whole.height, like_width, like_height, whole.width);
  return {whole.top + (whole.height - height) / 2, whole.left + (whole.width - width) / 2, height, width};
}

TENON_LAZY void place_upright(const Rectangle& region, Size2 frame, Fit fit, Placement& place) {
  // The filters have a tap for each pixel of the region, inside the frame or not.
  const Index longest = std::min(std::max<Index>(16 * std::max(frame.height, frame.width), 4096), max_window_setting);
  if (std::min(region.height, region.width) < 1 || std::max(region.height, region.width) > longest ||
      std::min(region.top, region.left) < -max_window_setting || std::max(region.top, region.left) > max_window_setting)
    fail("the region of ", region.height, " by ", region.width, " pixels at row ", region.top, ", column ", region.left,
         " does not suit a frame of ", frame.height, " by ", frame.width, ": its sides must be from 1 to ", longest);
  const auto like = [](const Rectangle& whole, const Rectangle& other) {
    return trimmed(whole, static_cast<double>(other.height), static_cast<double>(other.width));
  };
  place.source = fit == Fit::crop ? like(region, place.target) : region;
  if (fit == Fit::letterbox) place.target = like(place.target, region);
  const Rectangle& part = place.source;
  if (std::min(part.top, part.left) < 0 || part.top + part.height > frame.height ||
      part.left + part.width > frame.width)
    place.frame = frame;
}

TENON_LAZY void place_rotated(const RotatedRectangle& region, Fit fit, Placement& place) {
  if (!is_finite(region.center.x + region.center.y + region.height + region.width + region.angle) ||
      std::min(region.height, region.width) <= 0)
    fail("a rotated region cannot be ", region.height, " by ", region.width, " pixels around (", region.center.x, ", ",
         region.center.y, ") at an angle of ", region.angle, ": these must be finite, and its sides above 0");
  if (fit == Fit::letterbox) place.target = trimmed(place.target, region.height, region.width);
  const auto real = [](Index pixels) { return static_cast<double>(pixels); };
  const Rectangle& to = place.target;
  double across = region.width / real(to.width), down = region.height / real(to.height);
  if (fit == Fit::crop) across = down = std::min(across, down);
  const Affine upright{across, 0,    region.center.x - across * (real(to.left) + real(to.width) / 2),
                       0,      down, region.center.y - down * (real(to.top) + real(to.height) / 2)};
  place.affine = Affine::rotation(region.center, region.angle) * upright;
}

}  // namespace detail

/// Where preprocess() puts a frame of this size.
TENON_LAZY Placement place_frame(Size2 frame, Size2 input, const PreprocessOptions& options = {}) {
  const detail::FloatMode mode;
  detail::expect_at_least(1, "size of a frame", frame);
  detail::expect_at_least(1, "size of the input", input);
  if (options.region.has_value() + options.rotated_region.has_value() + options.transform.has_value() > 1)
    detail::fail("a region, a rotated region and a transform each say what to take of a frame: give only one");
  Placement place{{0, 0, frame.height, frame.width}, {0, 0, input.height, input.width}};
  if (options.transform) {
    place.affine = options.transform->inverse();
  } else if (options.rotated_region) {
    detail::place_rotated(*options.rotated_region, options.fit, place);
  } else {
    detail::place_upright(options.region.value_or(place.source), frame, options.fit, place);
  }
  return place;
}

}  // namespace tenon
