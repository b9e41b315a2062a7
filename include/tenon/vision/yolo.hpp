// From the output of a YOLO network to boxes.
#pragma once

#include <cmath>
#include <optional>

#include "tenon/ops/window.hpp"
#include "tenon/vision/detection.hpp"

namespace tenon {

/// How a head writes a box. Each has x, y, width, height, then an objectness in all but v8, then a score for each
/// class.
enum class YoloStyle {
  v2,           ///< a grid, with anchors in cells that grow by e^t
  v3,           ///< the same, with anchors in pixels; also v4
  v5,           ///< a grid, with anchors in pixels that grow by (2 sigmoid(t))^2; also v7 and scaled v4
  v5_boxes,     ///< [1, boxes, 5 + classes], which the network has decoded to pixels
  v8_boxes,     ///< [1, 4 + classes, boxes], the same; also v9 and 11
  x_cells,      ///< [1, cells, 5 + classes], as offsets and logarithms in the grids of YOLOX, from the finest on
  final_boxes,  ///< [1, boxes, 6]: two corners, a score and a class, which need no suppression; v10 and 26
};

/// The size that a grid's boxes grow from.
struct Anchor {
  float width = 0;   ///< in pixels or, for v2, in cells
  float height = 0;  ///< likewise
};

/// What one output of a detector means.
struct YoloHead {
  YoloStyle style = YoloStyle::v3;   ///< how it writes a box
  std::vector<Anchor> anchors = {};  ///< for a grid
  /// A grid is [1, anchors * values, rows, columns] or [1, anchors, rows, columns, values]. With nhwc it is
  /// [1, rows, columns, anchors * values] or [1, rows, columns, anchors, values].
  Layout layout = Layout::nchw;
  /// How many cells a centre can range over, which is Darknet's scale_x_y. By default 2 for v5, and otherwise 1.
  std::optional<float> center_scale = std::nullopt;
  /// Whether classes compete, or each has a sigmoid. By default only in v2.
  std::optional<bool> softmax = std::nullopt;
  bool activated = false;   ///< the network has applied the sigmoids of a grid
  bool normalized = false;  ///< decoded boxes are in shares of the input's size, as in TFLite exports
  bool transposed = false;  ///< a list has its last two axes the other way round
};

namespace detail {

/// The gray of the bars that YOLOv5 and its successors are trained with.
constexpr float yolo_bar_level = 114;

TENON_LAZY Index cells_in_grid(Size2 input, Index stride) {
  return ceil_div(input.height, stride) * ceil_div(input.width, stride);
}

/// The strides of the usual sets of grids, if they have this many cells in all.
TENON_LAZY std::vector<Index> strides_with_cells(Index cells, Size2 input) {
  for (const Index finest : {8, 4, 16}) {
    std::vector<Index> strides;
    for (Index stride = finest, total = 0; stride <= 64; stride *= 2) {
      strides.push_back(stride);
      total += cells_in_grid(input, stride);
      if (total == cells && stride >= 32) return strides;
    }
  }
  return {};
}

/// Any head as [anchors, rows, columns, values].
TENON_LAZY TensorDesc yolo_grid(const TensorDesc& output, const YoloHead& head) {
  const Shape& shape = output.shape;
  const Index anchors = to_index(head.anchors.size());
  const bool is_list = head.style >= YoloStyle::v5_boxes, last = head.layout == Layout::nhwc;
  if (!is_list && anchors == 0) fail("a YOLO grid needs its anchors");
  TensorDesc grid;
  if (output.rank() < 3 || shape[0] != 1)
    fail("a YOLO output must have a batch of 1, but is ", shape, ": select one image");
  if (is_list && output.rank() == 3) {
    grid = with_axis((head.style == YoloStyle::v8_boxes) != head.transposed ? transposed(output) : output, 0);
  } else if (!is_list && output.rank() == 5) {
    grid = without_axis(last ? permuted(output, {0, 3, 1, 2, 4}) : output, 0);
  } else if (!is_list && output.rank() == 4 && shape[last ? 3 : 1] % anchors == 0) {
    const TensorDesc image = without_axis(last ? output : permuted(output, {0, 2, 3, 1}), 0);
    grid = with_axis(narrowed(image, 2, 0, image.shape[2] / anchors), 0, anchors);
    grid.strides[0] = grid.shape[3] * grid.strides[3];
  }
  if (grid.rank() != 4 || (!is_list && grid.shape[0] != anchors) ||
      grid.shape[3] < (head.style == YoloStyle::v8_boxes ? 5 : 6) ||
      (head.style == YoloStyle::final_boxes && grid.shape[3] != 6))
    fail("an output of ", shape, " is not a YOLO ",
         is_list ? "list of boxes" : text("grid for ", counted(head.anchors.size(), "anchor")),
         ": check the style, the anchors and the layout");
  return grid;
}

/// Along one axis. Only YOLOX needs the stride, since its grids share one list.
struct GridPosition {
  Index position, stride = 0;
};

/// Across, and down.
TENON_LAZY std::pair<GridPosition, GridPosition> yolox_cell(Index row, const std::vector<Index>& strides, Size2 input) {
  auto stride = strides.begin();
  for (; row >= cells_in_grid(input, *stride); ++stride) row -= cells_in_grid(input, *stride);
  const Index columns = ceil_div(input.width, *stride);
  return {{row % columns, *stride}, {row / columns, *stride}};
}

/// The values of one box.
TENON_LAZY class YoloCell {
 public:
  YoloCell(const YoloHead& head, const float* values, const TensorDesc& grid)
      : head_(head), values_(values), grid_(grid) {}

  float objectness() const { return head_.style == YoloStyle::v8_boxes ? 1 : share(4); }

  ClassScore best_class() const {
    if (head_.style == YoloStyle::final_boxes) return {narrow<std::int32_t>(at(5), Fraction::round), 1};
    const Index first = head_.style == YoloStyle::v8_boxes ? 4 : 5, end = grid_.shape[3];
    Index best = first;
    for (Index i = first + 1; i < end; ++i) best = at(i) > at(best) ? i : best;
    if (!head_.softmax.value_or(head_.style == YoloStyle::v2)) return {best - first, share(best)};
    float total = 0;
    for (Index i = first; i < end; ++i) total += std::exp(at(i) - at(best));
    return {best - first, 1 / total};
  }

  /// The box's start and end along x, which is axis 0, or y.
  std::pair<float, float> span(int axis, GridPosition cell, Index anchor, Index input_extent) const {
    const auto pixels = static_cast<float>(input_extent);
    float center = at(axis) * (head_.normalized ? pixels : 1), size = at(2 + axis) * (head_.normalized ? pixels : 1);
    if (head_.style == YoloStyle::final_boxes) return {center, size};  // which are its corners
    if (head_.style == YoloStyle::x_cells) {
      const auto step = static_cast<float>(cell.stride);
      center = (static_cast<float>(cell.position) + at(axis)) * step;
      size = std::exp(std::min(at(2 + axis), 30.0F)) * step;
    } else if (head_.style < YoloStyle::v5_boxes) {
      const float step = pixels / static_cast<float>(grid_.shape[2 - axis]);
      const float reach = head_.center_scale.value_or(head_.style == YoloStyle::v5 ? 2.0F : 1.0F);
      const Anchor& prior = head_.anchors[to_size(anchor)];
      center = (static_cast<float>(cell.position) + 0.5F + (share(axis) - 0.5F) * reach) * step;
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
TENON_LAZY std::vector<Detection> decode_yolo(const AnyView& output, const YoloHead& head, Size2 input_size,
                                              float min_score = 0.25F) {
  const detail::FloatMode mode;
  if (output.type() != DataType::float32) return decode_yolo(detail::as_floats(output), head, input_size, min_score);
  const detail::TensorDesc grid = detail::yolo_grid(detail::raw_of(output).desc, head);
  const std::vector<Index> strides =
      head.style == YoloStyle::x_cells ? detail::strides_with_cells(grid.shape[2], input_size) : std::vector<Index>();
  if (head.style == YoloStyle::x_cells && strides.empty())
    detail::fail("an output of ", output.shape(), " does not hold the grids of YOLOX for an input of ",
                 input_size.height, " by ", input_size.width);
  std::vector<Detection> found;
  for (Index anchor = 0; anchor < grid.shape[0]; ++anchor) {
    for (Index y = 0; y < grid.shape[1]; ++y) {
      const float* row = static_cast<const float*>(output.data()) + anchor * grid.strides[0] + y * grid.strides[1];
      for (Index x = 0; x < grid.shape[2]; ++x) {
        const detail::YoloCell<> cell(head, row + x * grid.strides[2], grid);
        const float objectness = cell.objectness();
        if (objectness < min_score) continue;
        const ClassScore best = cell.best_class();
        const float score = objectness * best.score;
        if (detail::is_nan(score) || score < min_score) continue;
        const auto place = strides.empty() ? std::pair(detail::GridPosition{x}, detail::GridPosition{y})
                                           : detail::yolox_cell(x, strides, input_size);
        const auto across = cell.span(0, place.first, anchor, input_size.width);
        const auto down = cell.span(1, place.second, anchor, input_size.height);
        if (detail::is_nan(across.first + down.first)) continue;
        found.push_back({best.class_index, score, {across.first, down.first, across.second, down.second}});
      }
    }
  }
  return found;
}

/// How many classes an output of this shape scores. Unknown for a list that gives each box's class as a number.
TENON_LAZY std::optional<Index> count_yolo_classes(const Shape& output, const YoloHead& head) {
  if (head.style == YoloStyle::final_boxes) return std::nullopt;
  return detail::yolo_grid(detail::dense(DataType::float32, output), head).shape[3] -
         (head.style == YoloStyle::v8_boxes ? 4 : 5);
}

}  // namespace tenon
