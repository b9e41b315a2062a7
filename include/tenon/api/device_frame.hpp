// A camera's frame in a device's memory.
#pragma once

#include "tenon/api/device_call.hpp"
#include "tenon/vision/frame.hpp"

namespace tenon {

/// Made by `frame.to(context)`, or from bytes that are on the device already. Any number of crops can be taken from it,
/// with no further transfer.
struct DeviceFrame {
  DeviceTensor<std::uint8_t> bytes;  ///< dense, of any shape. The second plane of NV12 or NV21 follows the first.
  Size2 size = 0;
  PixelFormat format = PixelFormat::rgb;
  Index row_bytes = 0;  ///< from one row to the next, in both planes; 0 if there is no gap
};

namespace detail {

/// From the first byte to the end of the last pixel.
TENON_LAZY Index frame_bytes(Size2 size, PixelFormat format, const std::array<Index, 2>& row_bytes) {
  const Index chroma = used_bytes(format, size.width, 1);
  if (chroma == 0) return (size.height - 1) * row_bytes[0] + used_bytes(format, size.width, 0);
  return size.height * row_bytes[0] + (ceil_div(size.height, 2) - 1) * row_bytes[1] + chroma;
}

/// Refuses a frame that its bytes do not hold.
TENON_LAZY std::array<Index, 2> checked_row_bytes(const DeviceFrame& frame) {
  const Index size = to_index(frame.bytes.size());
  if (frame.row_bytes < 0)
    fail("the rows of a device frame cannot run upwards, but its row_bytes is ", frame.row_bytes);
  if (!is_dense(frame.bytes.storage().desc))
    fail("the bytes of a device frame must be dense: give gaps between rows as row_bytes");
  const Index step = std::min(frame.row_bytes, std::max(size, 4 * frame.size.width));  // any more could overflow
  const std::array<Index, 2> row_bytes = row_bytes_of(frame.format, frame.size.width, {step, step});
  if (const Index needed = frame_bytes(frame.size, frame.format, row_bytes); needed > size)
    fail("this frame of ", frame.size.height, " by ", frame.size.width, " pixels needs at least ", needed,
         " bytes, but has ", size);
  return row_bytes;
}

/// What `frame.to(context)` does. It leaves out any gaps.
TENON_LAZY DeviceFrame to_device(Found, const Context& context, const Frame& frame) {
  expect_at_least(1, "size of a frame", frame.size);
  const FramePlanes planes = planes_of(frame);
  const std::array<Index, 2> row_bytes = row_bytes_of(frame.format, frame.size.width, {0, 0});
  const Index size = frame_bytes(frame.size, frame.format, row_bytes), first_plane = frame.size.height * row_bytes[0];
  const bool is_gapless =
      planes.row_bytes[0] == row_bytes[0] &&
      (row_bytes[1] == 0 || (planes.row_bytes[1] == row_bytes[1] && planes.first[1] == planes.first[0] + first_plane));
  const Buffer gathered(is_gapless ? 0 : size);
  std::byte* next = gathered.data();
  for (std::size_t plane = 0; plane < 2 && !is_gapless && row_bytes[plane] > 0; ++plane)
    for (Index row = 0; row < ceil_div(frame.size.height, plane == 0 ? 1 : 2); ++row, next += row_bytes[plane])
      std::memcpy(next, planes.first[plane] + row * planes.row_bytes[plane], to_size(row_bytes[plane]));
  const void* const bytes = is_gapless ? frame.pixels : gathered.data();
  return {TensorView<const std::uint8_t>(static_cast<const std::uint8_t*>(bytes), {size}).to(context), frame.size,
          frame.format};
}

}  // namespace detail
}  // namespace tenon
