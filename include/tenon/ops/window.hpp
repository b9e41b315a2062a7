// What the operations on images share: layout, two-dimensional sizes, padding and sliding windows.
#pragma once

#include <array>

#include "tenon/ops/operation.hpp"

namespace tenon {

/// The order of an image's axes: batch (n), channels (c), height (h) and width (w).
enum class Layout { nchw, nhwc };

/// A height and a width. One number stands for both.
struct Size2 {
  /// A square.
  template <class T, detail::IfIntegers<T> = 0>
  constexpr Size2(T both) : Size2(both, both) {}
  /// The height, and then the width.
  constexpr Size2(AnyInteger down, AnyInteger across) : height(down.value), width(across.value) {}

  Index height;  ///< in rows
  Index width;   ///< in columns
};

/// Pixels around an image. The default is none.
struct Padding {
  /// Whether the amounts are given, or follow from the window as same() and same_lower() say.
  enum class Mode { given, same, same_lower };

  Padding() = default;
  /// The same on all four sides.
  template <class T, detail::IfIntegers<T> = 0>
  Padding(T all) : Padding(all, all) {}
  /// The same above as below, and left as right.
  Padding(Size2 vertical_and_horizontal) : before(vertical_and_horizontal), after(vertical_and_horizontal) {}
  Padding(AnyInteger vertical, AnyInteger horizontal) : Padding(Size2(vertical, horizontal)) {}
  /// One for each side.
  Padding(AnyInteger top, AnyInteger left, AnyInteger bottom, AnyInteger right)
      : before(top, left), after(bottom, right) {}

  /// As much as keeps the size at stride 1. An odd pixel goes at the end, as in TensorFlow.
  static Padding same() { return Padding(Mode::same); }
  /// The same, with the odd pixel at the start.
  static Padding same_lower() { return Padding(Mode::same_lower); }

  Mode mode = Mode::given;  ///< unless it is `given`, the amounts are ignored
  Size2 before = 0;         ///< above, and to the left
  Size2 after = 0;          ///< below, and to the right

 private:
  explicit Padding(Mode automatic) : mode(automatic) {}
};

namespace detail {

/// Every Op sees its images with these axes, whatever their order in memory.
enum ImageAxis : int { batch_axis, channel_axis, row_axis, column_axis };

TENON_LAZY TensorDesc as_nchw(const char* subject, const TensorDesc& image, Layout layout) {
  if (image.rank() != 4)
    fail(subject, " needs an image of shape ", layout == Layout::nchw ? "[N, C, H, W]" : "[N, H, W, C]", ", not ",
         image.shape, ": reshape it, with N = 1 for a single image");
  return layout == Layout::nchw ? image : permuted(image, {0, 3, 1, 2});
}

TENON_LAZY Result image_result(const TensorDesc& image, Index channels, Size2 size, Layout layout) {
  const Index batch = image.shape[batch_axis];
  if (layout == Layout::nchw) return {image.type, {batch, channels, size.height, size.width}};
  return {image.type, {batch, size.height, size.width, channels}, {0, 3, 1, 2}};
}

/// Far above any real setting, and low enough that products of two cannot overflow.
constexpr Index max_window_setting = Index{1} << 28;

TENON_LAZY void expect_at_least(Index least, const char* setting, Size2 value) {
  if (std::min(value.height, value.width) < least || std::max(value.height, value.width) > max_window_setting)
    fail("the ", setting, " must be between ", least, " and ", max_window_setting, ", not ", value.height, " by ",
         value.width);
}

/// How a window slides along one axis.
struct WindowAxis {
  Index size = 1, stride = 1, dilation = 1;
  Index before = 0, after = 0;  ///< padding

  bool is_identity() const { return size == 1 && stride == 1 && before == 0 && after == 0; }
  Index span() const { return (size - 1) * dilation + 1; }
  /// What this many neighbouring windows span together.
  Index reach(Index windows) const { return (windows - 1) * stride + span(); }
  /// Where a tap of a window falls in the input. Outside it lies the padding.
  Index position(Index window, Index tap) const { return window * stride + tap * dilation - before; }

  /// The first tap of a window at or after `position`, or `size` if there is none.
  Index first_tap_from(Index window, Index limit) const {
    return std::min(size, ceil_div(std::max<Index>(limit - position(window, 0), 0), dilation));
  }

  /// Without the taps at either end that every window has in the padding. One tap always stays.
  WindowAxis trimmed(Index windows, Index extent) const {
    const Index first = std::min({first_tap_from(windows - 1, 0), before / dilation, size - 1});
    const Index end = std::max(first_tap_from(0, extent), first + 1);
    return {end - first, stride, dilation, before - first * dilation, after - (size - end) * dilation};
  }

  void split_padding(Index total, Padding::Mode mode) {
    const Index half = total >= 0 ? total / 2 : -ceil_div(-total, 2);
    before = mode == Padding::Mode::same ? half : total - half;
    after = total - before;
  }

  /// Settles automatic padding, and returns how many windows there are.
  Index fit(Index extent, Padding::Mode mode, bool ceil_mode) {
    if (mode != Padding::Mode::given) {
      const Index windows = ceil_div(extent, stride);
      split_padding(std::max<Index>((windows - 1) * stride + span() - extent, 0), mode);
      return windows;
    }
    const Index room = extent + before + after - span() + (ceil_mode ? stride - 1 : 0);
    if (room < 0)
      fail("a window that spans ", span(), " pixels does not fit into ", extent + before + after,
           ", padding included: pad more, or use a larger image");
    const Index last = room / stride;
    return ceil_mode && position(last, 0) >= extent ? last : last + 1;  // none may start in the end padding
  }
};

struct Window {
  WindowAxis rows, columns;

  Window() = default;
  Window(Size2 size, Size2 stride, Size2 dilation, const Padding& padding)
      : rows{size.height, stride.height, dilation.height, padding.before.height, padding.after.height},
        columns{size.width, stride.width, dilation.width, padding.before.width, padding.after.width} {
    expect_at_least(1, "kernel size", size);
    expect_at_least(1, "stride", stride);
    expect_at_least(1, "dilation", dilation);
    expect_at_least(0, "padding", padding.before);
    expect_at_least(0, "padding", padding.after);
  }

  Index taps() const { return rows.size * columns.size; }
  Size2 fit(const TensorDesc& image, Padding::Mode mode, bool ceil_mode = false) {
    return {rows.fit(image.shape[row_axis], mode, ceil_mode), columns.fit(image.shape[column_axis], mode, ceil_mode)};
  }
};

/// Calls `visit(n, c, y, x)` for each element of an image.
template <class Visit>
void for_each_element(const Shape& image, const Visit& visit) {
  for (Index n = 0; n < image[batch_axis]; ++n)
    for (Index c = 0; c < image[channel_axis]; ++c)
      for (Index y = 0; y < image[row_axis]; ++y)
        for (Index x = 0; x < image[column_axis]; ++x) visit(n, c, y, x);
}

/// Calls `visit(tap_y, tap_x, y, x)` for each tap of one window that falls inside the image.
template <class Visit>
void for_each_tap(const Window& window, Index window_y, Index window_x, const Shape& image, const Visit& visit) {
  const WindowAxis &rows = window.rows, &columns = window.columns;
  const Index end_y = rows.first_tap_from(window_y, image[row_axis]);
  const Index first_x = columns.first_tap_from(window_x, 0),
              end_x = columns.first_tap_from(window_x, image[column_axis]);
  for (Index tap_y = rows.first_tap_from(window_y, 0); tap_y < end_y; ++tap_y)
    for (Index tap_x = first_x; tap_x < end_x; ++tap_x)
      visit(tap_y, tap_x, rows.position(window_y, tap_y), columns.position(window_x, tap_x));
}

}  // namespace detail
}  // namespace tenon
