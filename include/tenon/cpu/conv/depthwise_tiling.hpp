// Takes a depthwise kernel over its image, in slabs that fit the level-1 cache.
#pragma once

#include <optional>

#include "tenon/cpu/conv/pixel_grid.hpp"

namespace tenon::detail {

/// Neighbouring outputs that are summed at once. With seven taps and an input, they fit in 16 registers.
constexpr int depthwise_pixels = 7;

/// `width` output pixels of one row, with `channels` each from `first_channel` on.
template <class T>
struct DepthwiseSpan {
  WindowAxis columns;
  Index width = 0, first_channel = 0, channels = 0;
  /// For each of `tap_rows` rows, a pointer to each pixel of the padded input row. It goes on as if `width` were a
  /// multiple of depthwise_pixels.
  const T* const* inputs = nullptr;
  Index inputs_stride = 0, first_tap_row = 0, tap_rows = 0;
  T* out = nullptr;
  Index out_stride = 0;
};

template <class T>
class DepthwiseTiling {
 public:
  /// Spans have `min_width` pixels where they can, a multiple of depthwise_pixels. Without a `filling`, the padding is
  /// zeros, and its rows are left out of the spans.
  DepthwiseTiling(const Cpu& cpu, const Window& window, const Signature& signature, ScratchLayout& scratch,
                  Index min_width = depthwise_pixels, std::optional<T> filling = std::nullopt)
      : cpu_(cpu),
        window_(window),
        image_(signature.inputs[ConvOp::image]),
        output_(signature.output),
        skips_padding_(!filling),
        table_width_(window.columns.reach(round_up(output_.width, depthwise_pixels))),
        threads_(cpu.threads_for(2 * macs(ConvOp{window, {}}, signature) / lanes_of<float>(cpu.isa))),
        padding_(to_size(image_.channels), filling.value_or(T{})) {
    const WindowAxis &down = window.rows, &across = window.columns;
    const Index table_rows = down.reach(std::min(rows_per_pass, output_.height));
    tables_ =
        scratch.add<const T*>((filling ? table_rows : std::min(table_rows, image_.height)) * table_width_, threads_);
    for (Index y = 0; y < output_.height; ++y)
      taps_.emplace_back(filling ? 0 : down.first_tap_from(y, 0),
                         filling ? down.size : down.first_tap_from(y, image_.height));

    // Neighbouring output rows share input rows, which should stay in the level-1 cache from one to the next. ByteVec
    // count twice, for the weights beside them.
    const Index room = cpu.l1_bytes * 3 / 4 / std::max<Index>(sizeof(T), 2) / (down.span() + 1);
    min_width = std::min(min_width, round_up(output_.width, depthwise_pixels));
    const Index narrowest = across.reach(min_width);
    slab_channels_ = even_part(ceil_div(output_.channels, 16), std::max<Index>(room / narrowest / 16, 4)) * 16;
    slab_width_ = std::max<Index>(room / narrowest / slab_channels_, 1) * min_width;
  }

  /// Calls `convolve(row)` for each span. `row` starts as `settings`, whose type derives from DepthwiseSpan.
  template <class Row, class Convolve>
  void run(const Arguments& arguments, const Row& settings, const Convolve& convolve) const {
    for_row_ranges(cpu_, threads_, output_, rows_per_pass, [&](const RowRange& range, int worker) {
      const T** table = tables_.in(arguments.scratch, worker);
      fill_table(arguments.input<T>(ConvOp::image), range, table);
      Row row = settings;
      row.columns = window_.columns;
      row.inputs_stride = window_.rows.dilation * table_width_;
      row.out_stride = output_.pixel_stride;
      for (Index x = 0; x < output_.width; x += slab_width_) {
        for (row.first_channel = 0; row.first_channel < output_.channels; row.first_channel += slab_channels_) {
          row.width = std::min(slab_width_, output_.width - x);
          row.channels = std::min(slab_channels_, output_.channels - row.first_channel);
          for (Index y = range.first_row; y < range.first_row + range.rows; ++y) {
            point_at(row, range, y, x, table, static_cast<T*>(arguments.output));
            convolve(row);
          }
        }
      }
    });
  }

 private:
  static constexpr Index rows_per_pass = 16;  ///< output rows that share a table of pointers

  Index top_of(const RowRange& range) const {
    const Index top = window_.rows.position(range.first_row, 0);
    return skips_padding_ ? std::max<Index>(top, 0) : top;
  }

  void fill_table(const T* image, const RowRange& range, const T** entry) const {
    const Index bottom = window_.rows.position(range.first_row, 0) + window_.rows.reach(range.rows);
    const Index before = window_.columns.before, stride = image_.pixel_stride, end = table_width_ - before;
    const T* const padding = padding_.data();
    for (Index y = top_of(range); y < (skips_padding_ ? std::min(bottom, image_.height) : bottom); ++y) {
      const std::size_t width = image_.has_row(y) ? to_size(image_.width) : 0;
      const T* const pixels = image + image_.offset(range.n, width > 0 ? y : 0, 0);
      for (Index x = -before; x < end; ++x) *entry++ = to_size(x) < width ? pixels + x * stride : padding;
    }
  }

  void point_at(DepthwiseSpan<T>& span, const RowRange& range, Index y, Index x, const T* const* table,
                T* output) const {
    const auto [first_tap, end_tap] = taps_[to_size(y)];
    span.first_tap_row = first_tap;
    span.tap_rows = end_tap - first_tap;
    if (span.tap_rows > 0)
      span.inputs =
          table + (window_.rows.position(y, first_tap) - top_of(range)) * table_width_ + x * window_.columns.stride;
    span.out = output + output_.offset(range.n, y, x) + span.first_channel;
  }

  const Cpu& cpu_;
  Window window_;
  PixelGrid image_, output_;
  bool skips_padding_;
  Index table_width_, slab_channels_ = 0, slab_width_ = 0;
  int threads_;
  std::vector<T> padding_;
  std::vector<std::pair<Index, Index>> taps_;  ///< for each output row: the rows of its window that count
  ScratchLayout::Place<const T*> tables_;
};

}  // namespace tenon::detail
