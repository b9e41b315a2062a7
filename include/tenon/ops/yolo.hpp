// From the output of a YOLO network to boxes.
#pragma once

#include <cmath>
#include <optional>

#include "tenon/ops/detection.hpp"
#include "tenon/ops/window.hpp"

namespace tenon {

/// How a head writes a box. Each has x, y, width, height, then an objectness in all but v8, then a score for each
/// class.
enum class YoloStyle {
  v2,        ///< a grid, with anchors in cells that grow by e^t
  v3,        ///< the same, with anchors in pixels; also v4
  v5,        ///< a grid, with anchors in pixels that grow by (2 sigmoid(t))^2; also v7 and scaled v4
  v5_boxes,  ///< [1, boxes, 5 + classes], which the network has decoded to pixels
  v8_boxes,  ///< [1, 4 + classes, boxes], the same; also v9 and 11
};

struct Anchor {
  float width = 0, height = 0;
};

/// What one output of a detector means.
struct YoloHead {
  YoloStyle style = YoloStyle::v3;
  std::vector<Anchor> anchors = {};
  /// A grid is [1, anchors * values, rows, columns] or [1, anchors, rows, columns, values]. With nhwc it is
  /// [1, rows, columns, anchors * values] or [1, rows, columns, anchors, values].
  Layout layout = Layout::nchw;
  /// How many cells a centre can range over, which is Darknet's scale_x_y. By default 2 for v5, and otherwise 1.
  std::optional<float> center_scale = std::nullopt;
  /// Whether classes compete, or each has a sigmoid. By default only in v2.
  std::optional<bool> softmax = std::nullopt;
  bool activated = false;   ///< the network has applied the sigmoids of a grid
  bool normalized = false;  ///< decoded boxes are in shares of the input's size, as in TFLite exports
};

namespace detail {

/// Any head as [anchors, rows, columns, values].
inline TensorDesc yolo_grid(const TensorDesc& output, const YoloHead& head) {
  const Shape& shape = output.shape;
  const Index anchors = to_index(head.anchors.size());
  const bool is_list = head.style >= YoloStyle::v5_boxes, last = head.layout == Layout::nhwc;
  if (!is_list && anchors == 0) fail("a YOLO grid needs its anchors");
  TensorDesc grid;
  if (output.rank() < 3 || shape[0] != 1)
    fail("a YOLO output must have a batch of 1, but is ", shape, ": select one image");
  if (is_list && output.rank() == 3) {
    grid = with_axis(head.style == YoloStyle::v8_boxes ? transposed(output) : output, 0);
  } else if (!is_list && output.rank() == 5) {
    grid = without_axis(last ? permuted(output, {0, 3, 1, 2, 4}) : output, 0);
  } else if (!is_list && output.rank() == 4 && shape[last ? 3 : 1] % anchors == 0) {
    const TensorDesc image = without_axis(last ? output : permuted(output, {0, 2, 3, 1}), 0);
    grid = with_axis(narrowed(image, 2, 0, image.shape[2] / anchors), 0, anchors);
    grid.strides[0] = grid.shape[3] * grid.strides[3];
  }
  if (grid.rank() != 4 || (!is_list && grid.shape[0] != anchors) ||
      grid.shape[3] < (head.style == YoloStyle::v8_boxes ? 5 : 6))
    fail("an output of ", shape, " is not a YOLO ",
         is_list ? "list of boxes" : text("grid for ", counted(head.anchors.size(), "anchor")),
         ": check the style, the anchors and the layout");
  return grid;
}

/// The values of one box.
class YoloCell {
 public:
  YoloCell(const YoloHead& head, const float* values, const TensorDesc& grid)
      : head_(head), values_(values), grid_(grid) {}

  float objectness() const { return head_.style == YoloStyle::v8_boxes ? 1 : share(4); }

  ClassScore best_class() const {
    const Index first = head_.style == YoloStyle::v8_boxes ? 4 : 5, end = grid_.shape[3];
    Index best = first;
    for (Index i = first + 1; i < end; ++i) best = at(i) > at(best) ? i : best;
    if (!head_.softmax.value_or(head_.style == YoloStyle::v2)) return {best - first, share(best)};
    float total = 0;
    for (Index i = first; i < end; ++i) total += std::exp(at(i) - at(best));
    return {best - first, 1 / total};
  }

  /// The box's start and end along x, which is axis 0, or y.
  std::pair<float, float> span(int axis, Index cell, Index anchor, Index input_extent) const {
    const auto pixels = static_cast<float>(input_extent);
    float center = at(axis) * (head_.normalized ? pixels : 1), size = at(2 + axis) * (head_.normalized ? pixels : 1);
    if (head_.style < YoloStyle::v5_boxes) {
      const float step = pixels / static_cast<float>(grid_.shape[2 - axis]);
      const float reach = head_.center_scale.value_or(head_.style == YoloStyle::v5 ? 2.0F : 1.0F);
      const Anchor& prior = head_.anchors[to_size(anchor)];
      center = (static_cast<float>(cell) + 0.5F + (share(axis) - 0.5F) * reach) * step;
      size = (axis == 0 ? prior.width : prior.height) * (head_.style == YoloStyle::v2 ? step : 1) *
             (head_.style == YoloStyle::v5 ? 4 * share(2 + axis) * share(2 + axis)
                                           : std::exp(std::min(at(2 + axis), 30.0F)));
    }
    return {center - size / 2, center + size / 2};
  }

 private:
  float at(Index position) const { return values_[position * grid_.strides[3]]; }
  float share(Index position) const {
    return head_.activated || head_.style >= YoloStyle::v5_boxes ? at(position)
                                                                 : 1 / (1 + std::exp(std::min(-at(position), 80.0F)));
  }

  const YoloHead& head_;
  const float* values_;
  const TensorDesc& grid_;
};

}  // namespace detail

/// The boxes that score at least `min_score`, each with its best class, in pixels of the network's input.
inline std::vector<Detection> decode_yolo(const AnyView& output, const YoloHead& head, Size2 input_size,
                                          float min_score = 0.25F) {
  if (output.type() != DataType::float32) return decode_yolo(detail::as_floats(output), head, input_size, min_score);
  const detail::TensorDesc grid = detail::yolo_grid(output.raw().desc, head);
  std::vector<Detection> found;
  for (Index anchor = 0; anchor < grid.shape[0]; ++anchor) {
    for (Index y = 0; y < grid.shape[1]; ++y) {
      const float* row = static_cast<const float*>(output.data()) + anchor * grid.strides[0] + y * grid.strides[1];
      for (Index x = 0; x < grid.shape[2]; ++x) {
        const detail::YoloCell cell(head, row + x * grid.strides[2], grid);
        const float objectness = cell.objectness();
        if (objectness < min_score) continue;
        const ClassScore best = cell.best_class();
        const float score = objectness * best.score;
        if (detail::is_nan(score) || score < min_score) continue;
        const auto across = cell.span(0, x, anchor, input_size.width),
                   down = cell.span(1, y, anchor, input_size.height);
        if (detail::is_nan(across.first + down.first)) continue;
        found.push_back({best.class_index, score, {across.first, down.first, across.second, down.second}});
      }
    }
  }
  return found;
}

}  // namespace tenon
