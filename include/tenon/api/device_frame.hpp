// A camera's frame in a device's memory.
#pragma once

#include "tenon/api/device_call.hpp"
#include "tenon/vision/frame.hpp"

namespace tenon {

/// Made by `frame.to(context)`, or from bytes that are on the device already. Any number of crops can be taken from it,
/// with no further transfer.
struct DeviceFrame {
  DeviceTensor<std::uint8_t> bytes;       ///< dense, of any shape. Each plane follows the one before.
  Size2 size = 0;                         ///< in pixels
  PixelFormat format = PixelFormat::rgb;  ///< how they are held
  Index row_bytes =
      0;  ///< from one row to the next, or 0 if there is no gap. The chroma's are as in a Frame by default.
};

namespace detail {

/// From the first byte to the end of the last pixel.
TENON_LAZY Index frame_bytes(Size2 size, PixelFormat format, const PerPlane& row_bytes) {
  Index start = 0, end = 0;
  for (std::size_t plane = 0; plane < max_planes && row_bytes[plane] > 0; ++plane) {
    start += plane_rows(size.height, plane) * row_bytes[plane];
    end = start - row_bytes[plane] + used_bytes(format, size.width, static_cast<int>(plane));
  }
  return end;
}

/// Refuses a frame that its bytes do not hold.
TENON_LAZY PerPlane checked_row_bytes(const DeviceFrame& frame) {
  const Index size = to_index(frame.bytes.size());
  if (frame.row_bytes < 0)
    fail("the rows of a device frame cannot run upwards, but its row_bytes is ", frame.row_bytes);
  if (!is_dense(storage_of(frame.bytes).desc))
    fail("the bytes of a device frame must be dense: give gaps between rows as row_bytes");
  const Index step = std::min(frame.row_bytes, std::max(size, 4 * frame.size.width));  // any more could overflow
  const PerPlane row_bytes = row_bytes_of(frame.format, frame.size.width, step);
  if (const Index needed = frame_bytes(frame.size, frame.format, row_bytes); needed > size)
    fail("this frame of ", frame.size.height, " by ", frame.size.width, " pixels needs at least ", needed,
         " bytes, but has ", size);
  return row_bytes;
}

/// What `frame.to(context)` does. It leaves out any gaps.
TENON_LAZY DeviceFrame to_device(Found, const Context& context, const Frame& frame) {
  expect_at_least(1, "size of a frame", frame.size);
  const FramePlanes planes = planes_of(frame), gapless = planes_of({frame.pixels, frame.size, frame.format});
  const Index size = frame_bytes(frame.size, frame.format, gapless.row_bytes);
  const bool is_gapless = planes.row_bytes == gapless.row_bytes && planes.first == gapless.first;
  const Buffer gathered(is_gapless ? 0 : size);
  std::byte* next = gathered.data();
  for (std::size_t plane = 0; plane < max_planes && !is_gapless && gapless.row_bytes[plane] > 0; ++plane)
    for (Index row = 0; row < plane_rows(frame.size.height, plane); ++row, next += gapless.row_bytes[plane])
      std::memcpy(next, planes.first[plane] + row * planes.row_bytes[plane], to_size(gapless.row_bytes[plane]));
  const void* const bytes = is_gapless ? frame.pixels : gathered.data();
  const TensorView<const std::uint8_t> all(static_cast<const std::uint8_t*>(bytes), {size});
  return {to_device(Found(), context, all), frame.size, frame.format};
}

}  // namespace detail
}  // namespace tenon
