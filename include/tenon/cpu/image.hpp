// What the convolution kernels share: channels-last images, and the packing of their weights.
#pragma once

#include "tenon/cpu/packing.hpp"
#include "tenon/ops/conv.hpp"

namespace tenon::detail {

/// An image whose channels are contiguous.
struct PixelGrid {
  explicit PixelGrid(const TensorDesc& image)
      : batch(image.shape[batch_axis]),
        channels(image.shape[channel_axis]),
        height(image.shape[row_axis]),
        width(image.shape[column_axis]),
        batch_stride(image.strides[batch_axis]),
        row_stride(image.strides[row_axis]),
        pixel_stride(image.strides[width > 1    ? column_axis
                                   : height > 1 ? row_axis
                                                : batch_axis]) {}

  Index pixels() const { return batch * height * width; }
  Index offset(Index n, Index y, Index x) const { return n * batch_stride + y * row_stride + x * pixel_stride; }
  bool has_row(Index y) const { return y >= 0 && y < height; }
  bool has_column(Index x) const { return x >= 0 && x < width; }
  /// Whether all pixels are `pixel_stride` apart, like the rows of a matrix.
  bool is_matrix() const {
    return (height == 1 || row_stride == width * pixel_stride) &&
           (batch == 1 || batch_stride == height * width * pixel_stride);
  }

  Index batch, channels, height, width;
  Index batch_stride, row_stride, pixel_stride;
};

/// The weights of one group as [tap row, tap column, input, output]: the order of a packed panel.
inline TensorDesc weights_by_tap(const TensorDesc& weights) {
  return without_axis(permuted(weights, {group_axis, tap_row_axis, tap_column_axis, input_axis, output_axis}), 0);
}

inline const float* optional_input(const Arguments& arguments, std::size_t input, bool present) {
  return present ? arguments.input<float>(input) : nullptr;
}

}  // namespace tenon::detail
