// From the outputs of a detector that has chosen its own boxes, such as an SSD or an EfficientDet, to detections.
#pragma once

#include "tenon/ops/window.hpp"
#include "tenon/vision/detection.hpp"

namespace tenon {

/// Which of a model's outputs are the corners of its boxes, their classes and their scores.
struct BoxOutputs {
  std::size_t boxes = 0;                 ///< the position of the corners among the outputs
  std::size_t classes = 1;               ///< that of the classes
  std::size_t scores = 2;                ///< that of the scores
  std::optional<std::size_t> count = 3;  ///< of the boxes that are real, if the lists are padded
  bool y_first = true;                   ///< corners are y0, x0, y1, x1, as in TensorFlow
  bool normalized = true;                ///< in shares of the input's size
};

namespace detail {

template <class Test>
bool holds_throughout(const AnyView& view, const Test& test) {
  const Tensor<float> values = as_floats(view);
  return std::all_of(values.begin(), values.end(), test);
}

}  // namespace detail

/// Tells the outputs apart by their shapes and values, since converters order them as they like. Absent unless they are
/// one list of four corners, two lists of the same length, and perhaps a count.
TENON_LAZY std::optional<BoxOutputs> identify_box_outputs(const std::vector<AnyView>& outputs) {
  const detail::FloatMode mode;
  const auto has_corners = [](const AnyView& output) {
    const Shape& shape = output.shape();
    return shape.rank() >= 2 && shape[shape.rank() - 1] == 4 && shape.elements() == 4 * shape[shape.rank() - 2];
  };
  // With four boxes, a list of [1, 4] looks like one box. The true corners have the most axes.
  std::optional<std::size_t> boxes;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (has_corners(outputs[i]) && (!boxes || outputs[i].shape().rank() > outputs[*boxes].shape().rank())) boxes = i;
  if (!boxes) return std::nullopt;

  const Shape list = detail::sub_shape(outputs[*boxes].shape(), 0, outputs[*boxes].shape().rank() - 1);
  std::vector<std::size_t> lists, counts;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].shape() == list || outputs[i].shape() == detail::joined(list, {1})) {
      lists.push_back(i);
    } else if (outputs[i].shape().elements() == 1) {
      counts.push_back(i);
    }
  }
  if (lists.size() != 2 || counts.size() > 1 || lists.size() + counts.size() + 1 != outputs.size()) return std::nullopt;

  const auto are_classes = [&](std::size_t i) {
    return detail::holds_throughout(outputs[i], [](float x) { return x >= -1 && x == std::floor(x); });
  };
  const auto are_scores = [&](std::size_t i) {
    return detail::is_floating(outputs[i].type()) &&
           detail::holds_throughout(outputs[i], [](float x) { return x >= -1 && x <= 1; });
  };
  if (!are_classes(lists[0]) || !are_scores(lists[1])) std::swap(lists[0], lists[1]);
  if (!are_classes(lists[0]) || !are_scores(lists[1])) return std::nullopt;

  // TensorFlow's detectors give shares, y first, with a count. The others give x first.
  const bool normalized = detail::holds_throughout(outputs[*boxes], [](float x) { return std::abs(x) <= 4; });
  return BoxOutputs{*boxes,
                    lists[0],
                    lists[1],
                    counts.empty() ? std::nullopt : std::optional(counts[0]),
                    normalized && !counts.empty(),
                    normalized};
}

/// The boxes that score at least `min_score`, in pixels of the network's input. They need no suppression.
TENON_LAZY std::vector<Detection> decode_boxes(const std::vector<AnyView>& outputs, const BoxOutputs& which,
                                               Size2 input_size, float min_score = 0.25F) {
  const detail::FloatMode mode;
  const auto floats = [&](std::size_t position) {
    if (position >= outputs.size()) detail::fail("there is no output ", position, ": the model has ", outputs.size());
    return detail::as_floats(outputs[position]);
  };
  const Tensor<float> corners = floats(which.boxes), classes = floats(which.classes), scores = floats(which.scores);
  const Tensor<float> count =
      which.count ? floats(*which.count) : Tensor<float>({1}, {static_cast<float>(scores.size())});
  if (corners.size() != 4 * scores.size() || classes.size() != scores.size() || count.size() != 1)
    detail::fail("boxes of ", corners.shape(), ", classes of ", classes.shape(), " and scores of ", scores.shape(),
                 " are not those of one picture");

  const float width = which.normalized ? static_cast<float>(input_size.width) : 1,
              height = which.normalized ? static_cast<float>(input_size.height) : 1;
  const std::size_t x = which.y_first ? 1 : 0, y = 1 - x;
  std::vector<Detection> found;
  for (std::size_t i = 0; i < scores.size() && static_cast<float>(i) < count[0]; ++i) {
    const float* const box = corners.data() + 4 * i;
    if (scores[i] < min_score || classes[i] < 0 || detail::is_nan(scores[i] + box[0] + box[1] + box[2] + box[3]))
      continue;
    found.push_back({detail::narrow<Index>(classes[i], detail::Fraction::round),
                     scores[i],
                     {box[x] * width, box[y] * height, box[x + 2] * width, box[y + 2] * height}});
  }
  return found;
}

}  // namespace tenon
