// Tells the families of YOLO apart by an output that lists its boxes, and knows how each is fed.
#pragma once

#include "tenon/vision/placement.hpp"
#include "tenon/vision/yolo.hpp"

namespace tenon {
namespace detail {

/// An output as rows of values, one for each box.
TENON_LAZY class BoxList {
 public:
  BoxList(const TensorView<const float>& rows, Size2 input) : rows_(rows), input_(input) {}

  Index boxes() const { return rows_.shape()[0]; }
  Index values() const { return rows_.shape()[1]; }
  /// Anchor-free heads have one box for each cell of their grids, and v5 and v7 have three.
  bool has_boxes_per_cell(Index count) const {
    return boxes() % count == 0 && !strides_with_cells(boxes() / count, input_).empty();
  }

  bool has_scores() const { return values() >= 5 && are_between(4, values(), 0, 1); }
  bool is_always_an_object() const { return are_between(4, 5, 1, 1); }
  bool has_small_positions() const { return are_between(0, 2, -2, 2); }

  /// Offsets within a cell and logarithms of sizes are small, and unlike shares of the picture, some are well below 0.
  bool has_offsets_in_cells() const {
    constexpr float most = 16, min_share = -0.25F;
    return values() >= 6 && has_boxes_per_cell(1) && has_scores() && are_between(0, 4, -most, most) &&
           !are_between(0, 4, min_share, most);
  }

  /// A score from a sigmoid is seldom whole, and a size is not always above its position.
  bool has_corners_and_classes() const {
    if (values() != 6 || has_boxes_per_cell(1) || has_boxes_per_cell(3) || !are_between(4, 5, 0, 1)) return false;
    for (Index i = 0; i < boxes(); ++i) {
      const bool is_ordered = rows_(i, 4) < 0.01F || (rows_(i, 2) >= rows_(i, 0) && rows_(i, 3) >= rows_(i, 1));
      if (!is_ordered || rows_(i, 5) < 0 || rows_(i, 5) != std::floor(rows_(i, 5))) return false;
    }
    return true;
  }

 private:
  bool are_between(Index first, Index end, float low, float high) const {
    constexpr float slack = 0.02F;  // for a quantised output, whose ends are a step or two off
    for (Index i = 0; i < boxes(); ++i)
      for (Index value = first; value < end; ++value)
        if (is_nan(rows_(i, value)) || rows_(i, value) < low - slack || rows_(i, value) > high + slack) return false;
    return true;
  }

  TensorView<const float> rows_;
  Size2 input_;
};

/// There are far more boxes than classes, unless the number of cells says otherwise.
TENON_LAZY bool lists_by_columns(const BoxList<>& by_rows, const BoxList<>& by_columns) {
  const auto fits_grids = [](const BoxList<>& list) {
    return list.has_boxes_per_cell(1) || list.has_boxes_per_cell(3);
  };
  if (fits_grids(by_rows) != fits_grids(by_columns)) return fits_grids(by_columns);
  return by_columns.boxes() > by_rows.boxes() && by_columns.values() >= 5;
}

/// With an objectness, or without. A count of classes decides. Otherwise the number of boxes and the order of the axes
/// must agree on it, since each family has been exported both ways round.
TENON_LAZY std::optional<YoloStyle> style_of_scores(const BoxList<>& list, bool boxes_come_last,
                                                    std::optional<Index> classes) {
  const bool one_per_cell = list.has_boxes_per_cell(1), three_per_cell = list.has_boxes_per_cell(3);
  if (list.values() == 5 || classes == list.values() - 4) return YoloStyle::v8_boxes;
  // With one box for each cell, that is YOLOv6 if it is always 1, and otherwise a YOLOX, which is fed differently.
  if (one_per_cell && !three_per_cell && (!boxes_come_last || classes == list.values() - 5))
    return list.is_always_an_object() ? std::optional(YoloStyle::v5_boxes) : std::nullopt;
  if (classes == list.values() - 5) return YoloStyle::v5_boxes;
  if (three_per_cell && !one_per_cell && boxes_come_last) return std::nullopt;
  return boxes_come_last ? YoloStyle::v8_boxes : YoloStyle::v5_boxes;
}

}  // namespace detail

/// How to decode an output of `[1, boxes, values]` or `[1, values, boxes]`, from its shape and its values. Give the
/// number of `classes`, or the `style`, where it is known. Throws if the output is no YOLO's, or could be of two kinds.
TENON_LAZY YoloHead identify_yolo(const AnyView& output, Size2 input_size, std::optional<Index> classes = std::nullopt,
                                  std::optional<YoloStyle> style = std::nullopt) {
  const detail::FloatMode mode;
  const Shape& shape = output.shape();
  const auto refuse = [&] { detail::fail("an output of ", shape, " is not a YOLO list of boxes"); };
  if (shape.rank() != 3 || shape[0] != 1 || shape.elements() == 0) refuse();
  const Tensor<float> values = detail::as_floats(output);
  const TensorView<const float> matrix = values.select(0, 0);
  const detail::BoxList<> by_rows(matrix, input_size), by_columns(matrix.transpose(), input_size);
  const bool boxes_come_last =
      style == YoloStyle::final_boxes ? shape[2] != 6 : detail::lists_by_columns(by_rows, by_columns);
  const detail::BoxList<>& list = boxes_come_last ? by_columns : by_rows;

  if (!style && list.has_corners_and_classes()) style = YoloStyle::final_boxes;
  if (style != YoloStyle::final_boxes && !list.has_scores()) refuse();
  if (!style && list.has_offsets_in_cells()) style = YoloStyle::x_cells;
  if (!style) style = detail::style_of_scores(list, boxes_come_last, classes);
  if (!style)
    detail::fail("an output of ", shape, " could hold ", list.values() - 4,
                 " classes, as in YOLOv8, or an objectness and ", list.values() - 5,
                 ", as in YOLOv5 and YOLOX: give its style");
  YoloHead head{*style};
  head.transposed = boxes_come_last != (style == YoloStyle::v8_boxes);
  head.normalized = style != YoloStyle::x_cells && list.has_small_positions();
  return head;
}

/// How a family's own code prepares a picture: YOLOX takes BGR from 0 to 255, and the rest RGB from 0 to 1. From v5 on,
/// they are letterboxed.
TENON_LAZY PreprocessOptions yolo_preprocess_options(YoloStyle style) {
  PreprocessOptions options;
  options.antialias = false;
  options.fit = style >= YoloStyle::v5 ? Fit::letterbox : Fit::stretch;
  options.bar_level = detail::yolo_bar_level;
  if (style == YoloStyle::x_cells) {
    options.channels = PixelFormat::bgr;
    options.scale = {1, 1, 1};
  }
  return options;
}

}  // namespace tenon
