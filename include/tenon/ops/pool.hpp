// Pooling.
#pragma once

#include <cmath>
#include <optional>

#include "tenon/ops/axis_filter.hpp"
#include "tenon/ops/reduce.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

/// The settings of max_pool() and average_pool().
struct PoolOptions {
  Size2 kernel = 2;                            ///< the size of a window
  std::optional<Size2> stride = std::nullopt;  ///< by default the kernel's size
  Padding padding = 0;                         ///< around the image
  Size2 dilation = 1;                          ///< from one tap to the next
  bool ceil_mode = false;                      ///< keeps a last window that hangs over the edge
  bool count_padding = false;                  ///< an average counts padding as zeros, but never the overhang
  Layout layout = Layout::nchw;                ///< of the input and output
};

namespace detail {

enum class Pooling { max, average };

struct PoolOp {
  Pooling kind = Pooling::max;
  Window window;
  bool count_padding = false;

  /// How many values along one axis an average divides by.
  TENON_LAZY Index divisor(const WindowAxis& axis, Index output, Index extent) const {
    const Index end = axis.first_tap_from(output, count_padding ? extent + axis.after : extent);
    return std::max<Index>(end - (count_padding ? 0 : axis.first_tap_from(output, 0)), 1);
  }

  const WindowAxis& along(ImageAxis axis) const { return axis == row_axis ? window.rows : window.columns; }

  /// Of one window, inside the input.
  TENON_LAZY Index max_taps(ImageAxis axis, const Signature& signature) const {
    return std::min(along(axis).size, ceil_div(signature.inputs[0].shape[axis], along(axis).dilation));
  }

  /// Whether its windows overlap so much that doubling beats visiting each tap. See pool_by_doubling().
  TENON_LAZY bool is_wide(const Signature& signature) const {
    const auto is_wide_along = [&](ImageAxis axis) {
      constexpr double pass_cost = 3;  // two loads and a store, where a tap is one load
      const Index outputs = signature.output.shape[axis];
      const double passes = 2 + std::log2(static_cast<double>(along(axis).size));
      return static_cast<double>(outputs) * static_cast<double>(max_taps(axis, signature)) >
             pass_cost * passes * static_cast<double>(along(axis).reach(outputs));
    };
    return is_wide_along(row_axis) || is_wide_along(column_axis);
  }

  /// Of both filter()s.
  TENON_LAZY Index table_bytes(const Signature& signature) const {
    const auto bytes_along = [&](ImageAxis axis) {
      const Index outputs = signature.output.shape[axis];
      const Index at_edges = ceil_div(2 * along(axis).span(), along(axis).stride);  // the rest share their weights
      return filter_bytes(outputs, 0) + filter_bytes(std::min(outputs, at_edges + 1), max_taps(axis, signature));
    };
    return bytes_along(row_axis) + bytes_along(column_axis);
  }

  /// The pooling along the rows or the columns alone. The weights are those of an average.
  TENON_LAZY AxisFilter filter(ImageAxis axis, const Signature& signature) const {
    const WindowAxis& sliding = along(axis);
    const Index extent = signature.inputs[0].shape[axis];
    AxisFilter result;
    result.step = sliding.dilation;
    result.outputs.reserve(to_size(signature.output.shape[axis]));
    std::vector<double> weights;
    for (Index i = 0; i < signature.output.shape[axis]; ++i) {
      const Index first = sliding.first_tap_from(i, 0), count = sliding.first_tap_from(i, extent) - first;
      weights.assign(to_size(count), 1 / static_cast<double>(divisor(sliding, i, extent)));
      result.add(count > 0 ? sliding.position(i, first) : 0, weights);
    }
    return result;
  }
};

/// A band of rows takes the way that its whole image does, and only those with tables are cut into bands.
TENON_LAZY bool runs_from_tables(const PoolOp& op, const Signature& signature) {
  if (signature.whole_output.rank() > 0) return true;
  return !op.is_wide(signature) && op.table_bytes(signature) <= affordable_table_bytes(signature);
}

/// Pools windows of `size` taps in log2(size) passes over a line. Each position of the line holds a block of taps from
/// there on, at first of one. `grow(block)` doubles them all, by combining each with the one `block` taps further.
/// `take(skipped)` adds to each window's total the block that starts `skipped` taps into it.
///
/// A running sum would be one pass, but it loses digits to values that have left the window, and never loses a NaN.
template <class Take, class Grow>
void pool_by_doubling(Index size, const Take& take, const Grow& grow) {
  for (Index block = 1; block <= size; block *= 2) {
    if ((size & block) != 0) take(size & (block - 1));
    if (2 * block <= size) grow(block);
  }
}

TENON_LAZY Call<PoolOp> describe_pool(Pooling kind, const PoolOptions& options, const TensorDesc& x) {
  const TensorDesc image = as_nchw("pooling", x, options.layout);
  Window window(options.kernel, options.stride.value_or(options.kernel), options.dilation, options.padding);
  const Size2 size = window.fit(image, options.padding.mode, options.ceil_mode);
  return {{kind, window, options.count_padding},
          {image},
          image_result(image, image.shape[channel_axis], size, options.layout)};
}

TENON_LAZY Call<ReduceOp> describe_global_pool(Pooling kind, Layout layout, const TensorDesc& x) {
  as_nchw("global pooling", x, layout);
  return describe_reduce(kind == Pooling::max ? Reduction::max : Reduction::mean, x,
                         layout == Layout::nchw ? Axes{2, 3} : Axes{1, 2}, /*keep_dims=*/true);
}

TENON_LAZY void reference(const PoolOp& op, const WideTensors<double>& tensors) {
  const auto& image = tensors.inputs[0];
  const bool averages = op.kind == Pooling::average;
  for_each_element(tensors.output.shape(), [&](Index n, Index c, Index out_y, Index out_x) {
    double total = averages ? 0 : -unbounded<double>();
    for_each_tap(op.window, out_y, out_x, image.shape(), [&](Index, Index, Index y, Index x) {
      total = averages ? total + image(n, c, y, x) : max_or_nan(total, image(n, c, y, x));
    });
    if (averages)
      total /= static_cast<double>(op.divisor(op.window.rows, out_y, image.shape()[row_axis]) *
                                   op.divisor(op.window.columns, out_x, image.shape()[column_axis]));
    tensors.output(n, c, out_y, out_x) = total;
  });
}

}  // namespace detail
}  // namespace tenon
