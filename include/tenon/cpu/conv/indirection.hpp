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
        padding_(to_size(groups_ * run() + memory_alignment), filling) {
    const WindowAxis& columns = window_.columns;
    const auto first_from = [&](Index x, Index tap) {
      return ceil_div(std::max<Index>(x - columns.position(0, tap), 0), columns.stride);
    };
    for (Index tap = 0; tap < tap_columns_; ++tap)
      inside_.emplace_back(first_from(0, tap), first_from(image_.width, tap));
  }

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
    const Index pixel_stride = image_.pixel_stride;
    if (reads_each_pixel_in_turn()) return fill_evenly(image + first_pixel * pixel_stride, pixel_stride, count, table);
    const auto* const padding = reinterpret_cast<const Entry*>(padding_.data());
    const Index step = window_.columns.stride * pixel_stride;
    ImageCursor at(first_pixel, output_.height, output_.width);
    for (Index done = 0, run = 0; done < count; done += run, at.advance(run)) {
      run = std::min(count - done, output_.width - at.x);
      for (Index tap_x = 0; tap_x < tap_columns_; ++tap_x) {
        const Index begin = std::clamp<Index>(inside_[to_size(tap_x)].first - at.x, 0, run);
        const Index end = std::clamp<Index>(inside_[to_size(tap_x)].second - at.x, begin, run);
        const Index x = window_.columns.position(at.x + begin, tap_x);
        const Entry** entry = table + done + tap_x * count;
        for (Index tap_y = 0; tap_y < window_.rows.size; ++tap_y, entry += tap_columns_ * count) {
          const Index y = window_.rows.position(at.y, tap_y), last = image_.has_row(y) ? end : begin;
          for (Index i = 0; i < begin; ++i) entry[i] = padding;
          if (begin < last) fill_evenly(image + image_.offset(at.n, y, x), step, last - begin, entry + begin);
          for (Index i = last; i < run; ++i) entry[i] = padding;
        }
      }
    }
  }

 private:
  template <class Entry>
  static TENON_INLINE void fill_evenly(const T* first, Index step, Index count, const Entry** entry) {
    const auto at = [&](Index i) { return reinterpret_cast<const Entry*>(first + i * step); };
    Index i = 0;
    for (; i + 4 <= count; i += 4)
      entry[i] = at(i), entry[i + 1] = at(i + 1), entry[i + 2] = at(i + 2), entry[i + 3] = at(i + 3);
    for (; i < count; ++i) entry[i] = at(i);
  }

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
  std::vector<std::pair<Index, Index>> inside_;  ///< for each tap column: the output columns where it meets the image
};

}  // namespace tenon::detail
