// A camera's 8-bit frame, and where its components lie.
#pragma once

#include "tenon/ops/window.hpp"

namespace tenon {

/// How a frame holds its pixels, with 8 bits for each component.
enum class PixelFormat {
  rgb,   ///< three bytes for each pixel
  bgr,   ///< the same with blue first, as in OpenCV
  rgba,  ///< four bytes, of which the last is ignored
  bgra,  ///< the same with blue first
  gray,  ///< one byte
  nv12,  ///< a plane of Y, and one with a U and a V for each 2 by 2 pixels
  nv21,  ///< the same with V first
  yuyv,  ///< Y, U, Y and V for each two pixels
  i420,  ///< a plane of Y, one with a U for each 2 by 2 pixels, and one with the V
  yv12,  ///< the same with the plane of V before that of U
};

/// How YUV maps to RGB.
enum class YuvColors {
  bt601,       ///< of standard video, with black at 16
  bt601_full,  ///< of JPEG and most phone cameras, with black at 0
  bt709,       ///< of high-definition video, with black at 16
  bt709_full,  ///< the same with black at 0
};

/// Pixels in the caller's memory.
struct Frame {
  const void* pixels = nullptr;           ///< the first plane's top row
  Size2 size = 0;                         ///< in pixels
  PixelFormat format = PixelFormat::rgb;  ///< how they are held
  Index row_bytes = 0;  ///< from one row to the next; 0 if there is no gap, and negative if they run upwards
  /// The second plane, if the format has one. By default it follows the first.
  const void* chroma = nullptr;
  /// Of the second and third planes. By default it is `row_bytes`, or for three planes half of that, rounded up.
  Index chroma_row_bytes = 0;
  /// The third plane of I420 or YV12. By default it follows the second.
  const void* second_chroma = nullptr;

  /// From planes of Y, U and V as Android's YUV_420_888 describes them. With 2 bytes from each U to the next, U and V
  /// must be interleaved.
  TENON_LAZY static Frame from_planes(Size2 size, const void* y, Index y_row_bytes, const void* u, const void* v,
                                      Index uv_row_bytes, Index uv_pixel_bytes = 1) {
    if (!u || !v) detail::fail("a plane of this frame is a null pointer");
    if (uv_pixel_bytes == 1) return {y, size, PixelFormat::i420, y_row_bytes, u, uv_row_bytes, v};
    const auto follows = [](const void* second, const void* first) {
      return second == static_cast<const char*>(first) + 1;
    };
    if (uv_pixel_bytes != 2 || !(follows(v, u) || follows(u, v)))
      detail::fail("a frame's U and V must each be gapless, or take turns, but here they are ", uv_pixel_bytes,
                   " bytes from pixel to pixel and do not: copy them into planes first");
    return {
        y,           size, follows(v, u) ? PixelFormat::nv12 : PixelFormat::nv21, y_row_bytes, follows(v, u) ? u : v,
        uv_row_bytes};
  }

  /// A DeviceFrame: a copy of the bytes in the memory of a Context's device.
  template <class Device>
  auto to(const Device& context) const {
    return to_device(detail::Found(), context, *this);
  }
};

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
    case PixelFormat::i420:
    case PixelFormat::yv12: return {{0, 0, 1, 1, 1}, {1, 0, 1, 1, 1, true, true}, {2, 0, 1, 1, 1, true, true}};
    case PixelFormat::gray: break;
  }
  return {{0, 0, 1, 1, 1}};
}

constexpr std::size_t max_planes = 3;
using PerPlane = std::array<Index, max_planes>;

/// The planes of a frame, with its defaults worked out.
struct FramePlanes {
  std::array<const std::uint8_t*, max_planes> first;
  PerPlane row_bytes;  ///< 0 for a plane that the format lacks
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
    case PixelFormat::nv21: return plane == 0 ? width : plane == 1 ? even_width : 0;
    case PixelFormat::yuyv: return plane == 0 ? 2 * even_width : 0;
    case PixelFormat::i420:
    case PixelFormat::yv12: return plane == 0 ? width : even_width / 2;
    case PixelFormat::gray: break;
  }
  return plane == 0 ? width : 0;
}

constexpr Index plane_rows(Index height, std::size_t plane) { return plane == 0 ? height : ceil_div(height, 2); }

/// From a Frame's two figures, in which 0 stands for the default.
TENON_LAZY PerPlane row_bytes_of(PixelFormat format, Index width, Index first, Index chroma = 0) {
  if (chroma == 0) chroma = used_bytes(format, width, 2) > 0 ? first - first / 2 : first;
  PerPlane all{first, chroma, chroma};
  for (std::size_t plane = 0; plane < max_planes; ++plane) {
    const Index used = used_bytes(format, width, static_cast<int>(plane));
    if (all[plane] == 0 || used == 0) all[plane] = used;
    if (std::abs(all[plane]) < used)
      fail("a row of this frame takes ", used, " bytes, but its rows are ", all[plane],
           " apart: count bytes, not pixels");
  }
  return all;
}

TENON_LAZY FramePlanes planes_of(const Frame& frame) {
  if (!frame.pixels) fail("the frame's pixels are a null pointer");
  const auto bytes = [](const void* plane) { return static_cast<const std::uint8_t*>(plane); };
  FramePlanes planes{{bytes(frame.pixels), bytes(frame.chroma), bytes(frame.second_chroma)},
                     row_bytes_of(frame.format, frame.size.width, frame.row_bytes, frame.chroma_row_bytes)};
  for (std::size_t plane = 1; plane < max_planes && planes.row_bytes[plane] != 0; ++plane) {
    if (planes.first[plane]) continue;
    if (planes.row_bytes[plane - 1] < 0) fail("a frame whose rows run upwards must say where its chroma is");
    planes.first[plane] =
        planes.first[plane - 1] + plane_rows(frame.size.height, plane - 1) * planes.row_bytes[plane - 1];
  }
  return planes;
}

}  // namespace detail
}  // namespace tenon
