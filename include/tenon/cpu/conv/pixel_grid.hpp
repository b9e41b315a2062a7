// What the convolution kernels share: channels-last images, and the packing of their weights.
#pragma once

#include "tenon/cpu/gemm/packing.hpp"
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
  /// Lists the pixels of a window, row by row. Those outside the image are `padding`.
  template <class T>
  void point_at_window(const T* image, Index n, Index top, Index left, Size2 size, const T* padding,
                       const T** entry) const {
    const Index stride = pixel_stride;  // a local, which no store of a pointer can change
    for (Index y = top; y < top + size.height; ++y) {
      const Index row = offset(n, y, 0);
      const std::size_t usable = has_row(y) ? to_size(width) : 0;
      for (Index x = left; x < left + size.width; ++x)
        *entry++ = to_size(x) < usable ? image + row + x * stride : padding;
    }
  }

  /// Whether all pixels are `pixel_stride` apart, like the rows of a matrix.
  bool is_matrix() const {
    return (height == 1 || row_stride == width * pixel_stride) &&
           (batch == 1 || batch_stride == height * width * pixel_stride);
  }

  Index batch, channels, height, width;
  Index batch_stride, row_stride, pixel_stride;
};

/// Walks a batch of grids in row-major order. Only its start divides, which takes some cores nearly a hundred cycles.
struct ImageCursor {
  ImageCursor(Index position, Index grid_height, Index grid_width)
      : height(grid_height),
        width(grid_width),
        n(position / width / height),
        y(position / width % height),
        x(position % width) {}

  /// At most to the end of the row.
  void advance(Index steps) {
    if ((x += steps) < width) return;
    x = 0;
    if (++y < height) return;
    y = 0;
    ++n;
  }

  Index height, width, n, y, x;
};

/// Some rows of one image of a batch.
struct RowRange {
  Index n, first_row, rows;
};

/// Calls `work(range, worker)` for all of an image.
template <class Work>
void for_row_ranges(const Cpu& cpu, int threads, const PixelGrid& image, Index max_rows, const Work& work) {
  cpu.for_ranges(image.batch * image.height, threads, [&](Index begin, Index end, int worker) {
    for (Index rows = 0; begin < end; begin += rows) {
      const Index y = begin % image.height;
      rows = std::min({max_rows, end - begin, image.height - y});
      work(RowRange{begin / image.height, y, rows}, worker);
    }
  });
}

/// The weights of one group as [tap row, tap column, input, output]: the order of a packed panel.
TENON_LAZY TensorDesc weights_by_tap(const TensorDesc& weights) {
  return without_axis(permuted(weights, {group_axis, tap_row_axis, tap_column_axis, input_axis, output_axis}), 0);
}

/// Calls `visit(position, weight)` for one output channel, in that order.
template <class T, class Visit>
void for_each_weight(const TensorDesc& desc, const T* weights, Index channel, const Visit& visit) {
  const Index outputs = desc.shape[output_axis], inputs = desc.shape[input_axis], step = desc.strides[input_axis];
  weights += channel / outputs * desc.strides[group_axis] + channel % outputs * desc.strides[output_axis];
  Index position = 0;
  for (Index y = 0; y < desc.shape[tap_row_axis]; ++y) {
    for (Index x = 0; x < desc.shape[tap_column_axis]; ++x) {
      const T* const tap = weights + y * desc.strides[tap_row_axis] + x * desc.strides[tap_column_axis];
      for (Index i = 0; i < inputs; ++i) visit(position++, tap[i * step]);
    }
  }
}

template <class T = float>
const T* optional_input(const Arguments& arguments, std::size_t input, bool present) {
  return present ? arguments.input<T>(input) : nullptr;
}

/// A convolution's contiguous bias as T, which is float or half.
template <class T>
class Bias {
 public:
  Bias(const Cpu& cpu [[maybe_unused]], const Signature& signature, [[maybe_unused]] ScratchLayout& scratch)
      : is_present_(is_present(signature.inputs[ConvOp::bias])) {
    if constexpr (std::is_same_v<T, half>) {
      const Index channels = signature.output.shape[channel_axis];
      const auto round = [channels](const float* bias, Index, T* rounded, T*) { round_to(bias, channels, rounded); };
      if (is_present_) rounded_ = {cpu, signature, ConvOp::bias, {{sizeof(T)}, 1, channels, 0, round}, scratch};
    }
  }

  /// Null if there is none. Once for each run.
  const T* get(const Arguments& arguments) const {
    if constexpr (std::is_same_v<T, half>) {
      return is_present_ ? rounded_.get(arguments) : nullptr;
    } else {
      return optional_input(arguments, ConvOp::bias, is_present_);
    }
  }

 private:
  bool is_present_;
  std::conditional_t<std::is_same_v<T, half>, PackedInput<T, float>, bool> rounded_ = {};
};

}  // namespace tenon::detail
