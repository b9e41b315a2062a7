// Descriptions of images, as kernels take them.
#pragma once

#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

/// Of an image with the axes of ImageAxis.
TENON_SETUP ImagePlace place_of(const TensorDesc& image) {
  if (!is_present(image)) return {0, 0, 0, 0, 0, 1, 1, 0};
  const auto stride = [&](int axis) { return word(image.shape[axis] > 1 ? image.strides[axis] : 0); };
  return {word(image.offset),
          stride(batch_axis),
          stride(row_axis),
          stride(column_axis),
          stride(channel_axis),
          word(image.shape[row_axis]),
          word(image.shape[column_axis]),
          0};
}

TENON_SETUP SlidingWindow sliding(const Window& window) {
  const WindowAxis &down = window.rows, &across = window.columns;
  return {word(down.size),     word(across.size),     word(down.stride), word(across.stride),
          word(down.dilation), word(across.dilation), word(down.before), word(across.before)};
}

/// Channels-last, with the channels filled up to whole quads.
TENON_SETUP TensorDesc in_quads(const Shape& image) {
  return channels_last(DataType::float32, spliced(image, channel_axis, 1, {round_up(image[channel_axis], 4)}));
}

}  // namespace tenon::detail::gpu
