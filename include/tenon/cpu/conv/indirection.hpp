// The indirection buffer of a convolution: a pointer to the input pixel of each tap of each window.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"

namespace tenon::detail {

/// Each window is `taps()` runs of memory, of `run()` elements for each group.
template <class T>
class IndirectionBuffer {
 public:
  /// The padding is `filling`, and can be read for a vector past a run.
  IndirectionBuffer(const Window& window, const Signature& signature, T filling = {})
      : window_(window),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        groups_(signature.inputs[ConvOp::weights].shape[group_axis]),
        tap_columns_(rows_are_runs() ? 1 : window_.columns.size),
        padding_(to_size(groups_ * run() + memory_alignment), filling) {}

  Index groups() const { return groups_; }
  Index taps() const { return window_.rows.size * tap_columns_; }
  Index run() const { return image_.channels / groups_ * window_.columns.size / tap_columns_; }
  /// Whether the windows follow each other in memory, with no gaps.
  bool is_one_run() const {
    return reads_each_pixel_in_turn() && groups_ == 1 && image_.pixel_stride == image_.channels;
  }
  const char* algorithm() const { return window_.taps() == 1 ? "1x1 GEMM" : "indirect GEMM"; }

  /// Points each tap of `count` output pixels at its input pixel, or at padding. An `Entry` may hold several elements.
  template <class Entry>
  void fill(const T* image, Index first_pixel, Index count, const Entry** table) const {
    const Index stride = window_.columns.stride, width = image_.width, pixel_stride = image_.pixel_stride;
    const T* const padding = padding_.data();
    if (reads_each_pixel_in_turn()) {
      for (Index i = 0; i < count; ++i)
        table[i] = reinterpret_cast<const Entry*>(image + (first_pixel + i) * pixel_stride);
      return;
    }
    ImageCursor at(first_pixel, output_.height, output_.width);
    for (Index done = 0, run = 0; done < count; done += run, at.advance(run)) {
      run = std::min(count - done, output_.width - at.x);
      const Entry** entry = table + done;
      for (Index tap_y = 0; tap_y < window_.rows.size; ++tap_y) {
        const Index y = window_.rows.position(at.y, tap_y);
        const Index row = image_.offset(at.n, y, 0), usable = image_.has_row(y) ? width : 0;
        for (Index tap_x = 0; tap_x < tap_columns_; ++tap_x, entry += count)
          for (Index i = 0, x = window_.columns.position(at.x, tap_x); i < run; ++i, x += stride)
            entry[i] = reinterpret_cast<const Entry*>(x >= 0 && x < usable ? image + row + x * pixel_stride : padding);
      }
    }
  }

 private:
  /// Whether each row of a window is one run of memory. It then counts as a single, deeper tap, which is
  /// what makes a first layer with three channels fast.
  bool rows_are_runs() const {
    const WindowAxis& columns = window_.columns;
    return groups_ == 1 && columns.dilation == 1 && image_.pixel_stride == image_.channels && columns.before <= 0 &&
           columns.position(output_.width - 1, columns.size) <= image_.width;
  }

  bool reads_each_pixel_in_turn() const {
    const auto is_plain = [](const WindowAxis& axis) { return axis.size == 1 && axis.stride == 1 && axis.before == 0; };
    return is_plain(window_.rows) && is_plain(window_.columns) && image_.is_matrix() &&
           image_.height == output_.height && image_.width == output_.width;
  }

  Window window_;
  PixelGrid image_, output_;
  Index groups_, tap_columns_;
  std::vector<T> padding_;
};

}  // namespace tenon::detail
