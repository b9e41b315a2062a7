// From a camera's 8-bit frame to a network's input: what that means, and the plain loop.
#pragma once

#include "tenon/ops/resize.hpp"
#include "tenon/vision/detection.hpp"

namespace tenon {

enum class PixelFormat { rgb, bgr, rgba, bgra, gray, nv12, nv21, yuyv };

/// How YUV maps to RGB. In the full ranges, as of JPEG and most phone cameras, black is 0 rather than 16.
enum class YuvColors { bt601, bt601_full, bt709, bt709_full };

/// Pixels in the caller's memory.
struct Frame {
  const void* pixels = nullptr;
  Size2 size = 0;
  PixelFormat format = PixelFormat::rgb;
  Index row_bytes = 0;  ///< from one row to the next; 0 if there is no gap, and negative if they run upwards
  /// The second plane of NV12 or NV21. By default it follows the first, and has the same `row_bytes`.
  const void* chroma = nullptr;
  Index chroma_row_bytes = 0;

  /// A DeviceFrame: a copy of the bytes in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, *this);
  }
};

/// What to do when the frame and the input have different proportions.
enum class Fit {
  stretch,
  crop,       ///< keeps the largest middle part
  letterbox,  ///< shows all of it, in the middle, between bars
};

/// Whole pixels of an image.
struct Rectangle {
  Index top = 0, left = 0, height = 0, width = 0;
};

/// Each value of the input is (level - mean) * scale, for a level of 0 to 255.
struct PreprocessOptions {
  Fit fit = Fit::stretch;
  bool antialias = true;  ///< as Pillow and torchvision do; OpenCV's bilinear resize does not
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> scale = {1 / 255.0F, 1 / 255.0F, 1 / 255.0F};
  PixelFormat channels = PixelFormat::rgb;  ///< of the input: rgb, bgr or gray. The mean and scale follow this order.
  Layout layout = Layout::nchw;
  std::optional<Rectangle> region = std::nullopt;  ///< the part of the frame to take; by default all
  float bar_level = 127.5F;                        ///< of a letterbox
  YuvColors yuv = YuvColors::bt601;
};

/// Which part of a frame goes to which part of the input.
struct Placement {
  Rectangle source, target;

  /// From the input's pixels to the frame's, cut to what the network saw.
  Box to_frame(const Box& box) const {
    const detail::FloatMode mode;
    const auto along = [](float at, Index from, Index from_size, Index to, Index to_size) {
      const float share = std::clamp((at - static_cast<float>(from)) / static_cast<float>(from_size), 0.0F, 1.0F);
      return static_cast<float>(to) + share * static_cast<float>(to_size);
    };
    const auto x = [&](float at) { return along(at, target.left, target.width, source.left, source.width); };
    const auto y = [&](float at) { return along(at, target.top, target.height, source.top, source.height); };
    return {x(box.x0), y(box.y0), x(box.x1), y(box.y1)};
  }
};

/// Where preprocess() puts a frame of this size.
TENON_LAZY Placement place_frame(Size2 frame, Size2 input, const PreprocessOptions& options = {}) {
  detail::expect_at_least(1, "size of a frame", frame);
  detail::expect_at_least(1, "size of the input", input);
  Placement place{options.region.value_or(Rectangle{0, 0, frame.height, frame.width}),
                  {0, 0, input.height, input.width}};
  const Rectangle& part = place.source;
  if (std::min(part.top, part.left) < 0 || std::min(part.height, part.width) < 1 ||
      part.height > frame.height - part.top || part.width > frame.width - part.left)
    detail::fail("the region of ", part.height, " by ", part.width, " pixels at row ", part.top, ", column ", part.left,
                 " is not inside the frame of ", frame.height, " by ", frame.width);
  const auto trim = [](Rectangle& whole, const Rectangle& like) {
    const Index height =
        std::clamp<Index>((2 * whole.width * like.height + like.width) / (2 * like.width), 1, whole.height);
    const Index width =
        std::clamp<Index>((2 * whole.height * like.width + like.height) / (2 * like.height), 1, whole.width);
    whole = {whole.top + (whole.height - height) / 2, whole.left + (whole.width - width) / 2, height, width};
  };
  if (options.fit == Fit::crop) trim(place.source, place.target);
  if (options.fit == Fit::letterbox) trim(place.target, place.source);
  return place;
}

namespace detail {

/// Components that are resized together, such as R, G and B, or U and V.
struct ComponentGroup {
  int plane;
  Index first_byte, pixel_bytes;  ///< of the first component in a row, and from one sample of it to the next
  int count;
  Index spacing;  ///< in bytes, from one component to the next
  bool halves_rows = false, halves_columns = false;
};

TENON_LAZY std::vector<ComponentGroup> components_of(PixelFormat format) {
  switch (format) {
    case PixelFormat::rgb:
    case PixelFormat::bgr: return {{0, 0, 3, 3, 1}};
    case PixelFormat::rgba:
    case PixelFormat::bgra: return {{0, 0, 4, 3, 1}};
    case PixelFormat::nv12:
    case PixelFormat::nv21: return {{0, 0, 1, 1, 1}, {1, 0, 2, 2, 1, true, true}};
    case PixelFormat::yuyv: return {{0, 0, 2, 1, 1}, {0, 1, 4, 2, 2, false, true}};
    case PixelFormat::gray: break;
  }
  return {{0, 0, 1, 1, 1}};
}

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
    if (format == PixelFormat::nv21) std::swap(u, v);
    return ColorRow{luma, chroma * u, chroma * v, (is_full ? 0 : -16 * luma) - 128 * chroma * (u + v)};
  };
  return {row(0, 1 - red), row(-blue * (1 - blue) / green, -red * (1 - red) / green), row(1 - blue, 0)};
}

/// A bilinear filter over `count` pixels from `first` on. If `halved`, each sample stands for two pixels.
TENON_LAZY AxisFilter frame_filter(Index first, Index count, Index outputs, bool antialias, bool halved) {
  ResizeOptions options;
  options.antialias = options.exclude_outside = antialias;
  AxisFilter by_pixel = ResizeTaps<>(options, ResizeAxis::to_size(count, outputs)).table(), by_pair;
  for (AxisFilter::Taps& taps : by_pixel.outputs) taps.first += first;
  if (!halved) return by_pixel;
  std::vector<double> weights;
  for (const AxisFilter::Taps& taps : by_pixel.outputs) {
    weights.assign(to_size((taps.first + taps.count - 1) / 2 - taps.first / 2 + 1), 0);
    for (Index i = 0; i < taps.count; ++i)
      weights[to_size((taps.first + i) / 2 - taps.first / 2)] += by_pixel.weights[to_size(taps.weights + i)];
    by_pair.add(taps.first / 2, weights);
  }
  return by_pair;
}

/// The planes of a frame, with its defaults worked out.
struct FramePlanes {
  std::array<const std::uint8_t*, 2> first;
  std::array<Index, 2> row_bytes;
};

/// The bytes of a row that hold pixels. An odd width has a last, whole pair of chroma.
constexpr Index used_bytes(PixelFormat format, Index width, int plane) {
  const Index even_width = width + width % 2;
  switch (format) {
    case PixelFormat::rgb:
    case PixelFormat::bgr: return plane == 0 ? 3 * width : 0;
    case PixelFormat::rgba:
    case PixelFormat::bgra: return plane == 0 ? 4 * width : 0;
    case PixelFormat::nv12:
    case PixelFormat::nv21: return plane == 0 ? width : even_width;
    case PixelFormat::yuyv: return plane == 0 ? 2 * even_width : 0;
    case PixelFormat::gray: break;
  }
  return plane == 0 ? width : 0;
}

/// Of each plane, where 0 stands for rows with no gaps.
TENON_LAZY std::array<Index, 2> row_bytes_of(PixelFormat format, Index width, std::array<Index, 2> given) {
  for (const int plane : {0, 1}) {
    Index& row_bytes = given[to_size(plane)];
    const Index used = used_bytes(format, width, plane);
    if (row_bytes == 0) row_bytes = used;
    if (std::abs(row_bytes) < used)
      fail("a row of this frame takes ", used, " bytes, but its rows are ", row_bytes,
           " apart: count bytes, not pixels");
  }
  return given;
}

TENON_LAZY FramePlanes planes_of(const Frame& frame) {
  if (!frame.pixels) fail("the frame's pixels are a null pointer");
  const Index chroma_row_bytes = frame.chroma_row_bytes != 0 ? frame.chroma_row_bytes : frame.row_bytes;
  FramePlanes planes{{static_cast<const std::uint8_t*>(frame.pixels), static_cast<const std::uint8_t*>(frame.chroma)},
                     row_bytes_of(frame.format, frame.size.width, {frame.row_bytes, chroma_row_bytes})};
  if (frame.chroma || used_bytes(frame.format, frame.size.width, 1) == 0) return planes;
  if (frame.row_bytes < 0) fail("a frame whose rows run upwards must say where its chroma is");
  planes.first[1] = planes.first[0] + frame.size.height * planes.row_bytes[0];
  return planes;
}

/// Resizes each component, then turns the components into levels, which it clamps and normalises.
struct FrameOp {
  struct Group : ComponentGroup {
    AxisFilter rows, columns;
  };

  TENON_LAZY FrameOp(Size2 frame, PixelFormat frame_format, Size2 input, const PreprocessOptions& given)
      : size(frame), format(frame_format), options(given), place(place_frame(frame, input, given)) {
    if (options.channels != PixelFormat::rgb && options.channels != PixelFormat::bgr &&
        options.channels != PixelFormat::gray)
      fail("a network's input has rgb, bgr or gray channels: give the frame's own format with the frame");
    const Rectangle &from = place.source, &to = place.target;
    for (const ComponentGroup& group : components_of(format))
      groups.push_back({group, frame_filter(from.top, from.height, to.height, options.antialias, group.halves_rows),
                        frame_filter(from.left, from.width, to.width, options.antialias, group.halves_columns)});
    colors = colors_of(format, options.yuv);
    if (options.channels == PixelFormat::bgr) std::swap(colors[0], colors[2]);
    if (channels() == 1 && format != PixelFormat::gray)
      for (std::size_t i = 0; i < 4; ++i)
        colors[0][i] = 0.299F * colors[0][i] + 0.587F * colors[1][i] + 0.114F * colors[2][i];
    shape = options.layout == Layout::nchw ? Shape{1, channels(), input.height, input.width}
                                           : Shape{1, input.height, input.width, channels()};
  }

  Index channels() const { return options.channels == PixelFormat::gray ? 1 : 3; }
  TENON_LAZY float normalized(float level, Index channel) const {
    return (level - options.mean[to_size(channel)]) * options.scale[to_size(channel)];
  }

  Index used_bytes(int plane) const { return detail::used_bytes(format, size.width, plane); }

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
  std::vector<Group> groups;
  std::array<ColorRow, 3> colors{};
  Shape shape;
};

/// Writes the part of the input that shows the frame, given as [channels, rows, columns].
TENON_LAZY void reference(const FrameOp& op, const FramePlanes& planes, const TensorView<float>& output) {
  for (Index y = 0; y < output.shape()[1]; ++y) {
    for (Index x = 0; x < output.shape()[2]; ++x) {
      std::array<double, 3> components{};
      std::size_t next = 0;
      for (const FrameOp::Group& group : op.groups) {
        const AxisFilter::Taps &down = group.rows.outputs[to_size(y)], &across = group.columns.outputs[to_size(x)];
        for (Index c = 0; c < group.count; ++c, ++next)
          for (Index i = 0; i < down.count; ++i)
            for (Index j = 0; j < across.count; ++j)
              components[next] +=
                  group.rows.weights[to_size(down.weights + i)] * group.columns.weights[to_size(across.weights + j)] *
                  planes.first[to_size(group.plane)][(down.first + i) * planes.row_bytes[to_size(group.plane)] +
                                                     group.first_byte + (across.first + j) * group.pixel_bytes +
                                                     c * group.spacing];
      }
      for (Index c = 0; c < op.channels(); ++c) {
        const ColorRow& row = op.colors[to_size(c)];
        const double level = row[0] * components[0] + row[1] * components[1] + row[2] * components[2] + row[3];
        output(c, y, x) = op.normalized(static_cast<float>(std::clamp(level, 0.0, 255.0)), c);
      }
    }
  }
}

}  // namespace detail
}  // namespace tenon
