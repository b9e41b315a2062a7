// Pooling.
#pragma once

#include <optional>

#include "tenon/ops/axis_filter.hpp"
#include "tenon/ops/reduce.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

struct PoolOptions {
  Size2 kernel = 2;
  std::optional<Size2> stride = std::nullopt;  ///< by default the kernel's size
  Padding padding = 0;
  Size2 dilation = 1;
  bool ceil_mode = false;      ///< keeps a last window that hangs over the edge
  bool count_padding = false;  ///< an average counts padding as zeros, but never the overhang
  Layout layout = Layout::nchw;
};

namespace detail {

enum class Pooling { max, average };

struct PoolOp {
  Pooling kind = Pooling::max;
  Window window;
  bool count_padding = false;

  /// How many values along one axis an average divides by.
  Index divisor(const WindowAxis& axis, Index output, Index extent) const {
    const Index end = axis.first_tap_from(output, count_padding ? extent + axis.after : extent);
    return std::max<Index>(end - (count_padding ? 0 : axis.first_tap_from(output, 0)), 1);
  }

  /// The pooling along the rows or the columns alone. The weights are those of an average.
  AxisFilter filter(ImageAxis axis, const Signature& signature) const {
    const WindowAxis& along = axis == row_axis ? window.rows : window.columns;
    const Index extent = signature.inputs[0].shape[axis];
    AxisFilter result;
    result.step = along.dilation;
    std::vector<double> weights;
    for (Index i = 0; i < signature.output.shape[axis]; ++i) {
      const Index first = along.first_tap_from(i, 0), count = along.first_tap_from(i, extent) - first;
      weights.assign(to_size(count), 1 / static_cast<double>(divisor(along, i, extent)));
      result.add(count > 0 ? along.position(i, first) : 0, weights);
    }
    return result;
  }
};

inline Call<PoolOp> describe_pool(Pooling kind, const PoolOptions& options, const TensorDesc& x) {
  const TensorDesc image = as_nchw("pooling", x, options.layout);
  Window window(options.kernel, options.stride.value_or(options.kernel), options.dilation, options.padding);
  const Size2 size = window.fit(image, options.padding.mode, options.ceil_mode);
  return {{kind, window, options.count_padding},
          {image},
          image_result(image, image.shape[channel_axis], size, options.layout)};
}

inline Call<ReduceOp> describe_global_pool(Pooling kind, Layout layout, const TensorDesc& x) {
  as_nchw("global pooling", x, layout);
  return describe_reduce(kind == Pooling::max ? Reduction::max : Reduction::mean, x,
                         layout == Layout::nchw ? Axes{2, 3} : Axes{1, 2}, /*keep_dims=*/true);
}

inline void reference(const PoolOp& op, const WideTensors<double>& tensors) {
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
