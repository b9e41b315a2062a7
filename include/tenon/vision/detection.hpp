// Picks the answers from a network's scores and boxes.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "tenon/base/float_mode.hpp"
#include "tenon/tensor/any_tensor.hpp"
#include "tenon/tensor/convert.hpp"

namespace tenon {

/// In pixels: (x0, y0) is the top left corner, and (x1, y1) the bottom right.
struct Box {
  float x0 = 0;  ///< the left edge
  float y0 = 0;  ///< the top edge
  float x1 = 0;  ///< the right edge
  float y1 = 0;  ///< the bottom edge

  /// 0 if its corners are the wrong way round.
  float area() const { return std::max(x1 - x0, 0.0F) * std::max(y1 - y0, 0.0F); }
};

/// An entry of top_k().
struct ClassScore {
  Index class_index = 0;  ///< its position among the scores
  float score = 0;        ///< its score
};

/// An object that a detector has found.
struct Detection {
  Index class_index = 0;  ///< its best class
  float score = 0;        ///< that class's score
  Box box;                ///< in the input's pixels
};

namespace detail {

TENON_LAZY Tensor<float> as_floats(const AnyView& view) {
  Tensor<float> floats(view.shape());
  convert_elements(raw_of(view).desc, view.data(), dense(DataType::float32, view.shape()), floats.data());
  return floats;
}

inline float overlap_of(const Box& a, const Box& b) {
  const float shared =
      Box{std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)}.area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

TENON_LAZY bool is_list(const Shape& shape) {
  return std::count_if(shape.begin(), shape.end(), [](Index extent) { return extent > 1; }) <= 1;
}

/// The positions of the `count` highest scores, best first. Equals keep their order, and NaNs come last.
TENON_LAZY std::vector<std::size_t> ranking(const float* scores, std::size_t size, std::size_t count) {
  std::vector<std::size_t> order(size);
  for (std::size_t i = 0; i < size; ++i) order[i] = i;
  const auto goes_first = [&](std::size_t a, std::size_t b) {
    if (is_nan(scores[a]) || is_nan(scores[b]))
      return is_nan(scores[a]) == is_nan(scores[b]) ? a < b : is_nan(scores[b]);
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  };
  count = std::min(count, size);
  std::partial_sort(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count), order.end(), goes_first);
  order.resize(count);
  return order;
}

}  // namespace detail

/// For a batch of `[N, classes]`: the k highest scores of each row, or all if there are fewer, best first.
TENON_LAZY std::vector<std::vector<ClassScore>> top_k_per_row(const AnyView& scores, Index k) {
  const detail::FloatMode mode;
  const Shape& shape = scores.shape();
  if (k < 0) detail::fail("top_k cannot give ", k, " scores: ask for 0 or more");
  if (shape.rank() < 2 || !detail::is_list(detail::sub_shape(shape, 1, shape.rank())))
    detail::fail("top_k_per_row needs scores of [N, classes], not ", shape, ": reshape them");
  const Tensor<float> values =
      detail::as_floats(scores).reshape({shape[0], detail::sub_shape(shape, 1, shape.rank()).elements()});
  const Index classes = values.shape()[1];
  std::vector<std::vector<ClassScore>> best(detail::to_size(shape[0]));
  for (std::size_t row = 0; row < best.size(); ++row) {
    const float* first = values.data() + detail::to_index(row) * classes;
    for (const std::size_t i : detail::ranking(first, detail::to_size(classes), detail::to_size(std::min(k, classes))))
      best[row].push_back({detail::to_index(i), first[i]});
  }
  return best;
}

/// The same for one list of scores, which may have further axes of extent 1.
TENON_LAZY std::vector<ClassScore> top_k(const AnyView& scores, Index k) {
  const detail::FloatMode mode;
  if (!detail::is_list(scores.shape()))
    detail::fail("top_k needs one list of scores, not ", scores.shape(),
                 ": use top_k_per_row for a batch, or reshape them to rank all together");
  return top_k_per_row(detail::as_floats(scores).reshape({1, scores.shape().elements()}), k)[0];
}

/// The area that two boxes share, over the area that they cover together.
TENON_LAZY float intersection_over_union(const Box& a, const Box& b) {
  const detail::FloatMode mode;
  return detail::overlap_of(a, b);
}

/// The settings of non_max_suppression().
struct SuppressionOptions {
  float max_iou = 0.45F;        ///< a box that overlaps a better one by more than this is dropped
  bool across_classes = false;  ///< whether that can be one of another class
  Index max_detections = 300;   ///< the most that it keeps
  /// For distance-IoU suppression, which spares boxes whose centres lie apart. Their squared distance, over the squared
  /// diagonal of the box around both, is raised to this power and taken off the overlap.
  std::optional<float> distance_power = std::nullopt;
};

namespace detail {

TENON_LAZY float overlap_for_suppression(const Box& a, const Box& b, const SuppressionOptions& options) {
  const float overlap = overlap_of(a, b);
  if (!options.distance_power || overlap <= 0) return overlap;
  const auto squared_length = [](float x, float y) { return x * x + y * y; };
  const float distance = squared_length(a.x0 + a.x1 - b.x0 - b.x1, a.y0 + a.y1 - b.y0 - b.y1) / 4;
  const float diagonal =
      squared_length(std::max(a.x1, b.x1) - std::min(a.x0, b.x0), std::max(a.y1, b.y1) - std::min(a.y0, b.y0));
  return overlap - std::pow(distance / diagonal, *options.distance_power);
}

}  // namespace detail

/// Greedy suppression, which gives the positions of the candidates that it keeps, best first. They pick whatever else
/// the detector gave, such as key points.
TENON_LAZY std::vector<Index> non_max_suppression_indices(const std::vector<Detection>& candidates,
                                                          const SuppressionOptions& options = {}) {
  const detail::FloatMode mode;
  std::vector<float> scores;
  scores.reserve(candidates.size());
  for (const Detection& candidate : candidates) scores.push_back(candidate.score);
  std::vector<Index> kept;
  for (const std::size_t i : detail::ranking(scores.data(), scores.size(), scores.size())) {
    if (detail::to_index(kept.size()) >= options.max_detections) break;
    const auto hides_it = [&](Index position) {
      const Detection& better = candidates[detail::to_size(position)];
      return (options.across_classes || better.class_index == candidates[i].class_index) &&
             detail::overlap_for_suppression(better.box, candidates[i].box, options) > options.max_iou;
    };
    if (std::none_of(kept.begin(), kept.end(), hides_it)) kept.push_back(detail::to_index(i));
  }
  return kept;
}

/// The same for boxes of one class. They are [N, 4], as x0, y0, x1 and y1, and their scores are [N].
TENON_LAZY std::vector<Index> non_max_suppression_indices(const AnyView& boxes, const AnyView& scores,
                                                          const SuppressionOptions& options = {}) {
  const detail::FloatMode mode;
  const Index count = scores.shape().elements();
  if (!detail::is_list(scores.shape()) || boxes.shape() != Shape{count, 4})
    detail::fail("suppression needs boxes of [N, 4] and scores of [N], not ", boxes.shape(), " and ", scores.shape(),
                 ": reshape them");
  const Tensor<float> corners = detail::as_floats(boxes), values = detail::as_floats(scores);
  std::vector<Detection> candidates;
  candidates.reserve(values.size());
  for (Index i = 0; i < count; ++i)
    candidates.push_back({0, values[i], {corners(i, 0), corners(i, 1), corners(i, 2), corners(i, 3)}});
  return non_max_suppression_indices(candidates, options);
}

/// The same, giving the candidates themselves.
TENON_LAZY std::vector<Detection> non_max_suppression(const std::vector<Detection>& candidates,
                                                      const SuppressionOptions& options = {}) {
  std::vector<Detection> kept;
  for (const Index i : non_max_suppression_indices(candidates, options)) kept.push_back(candidates[detail::to_size(i)]);
  return kept;
}

}  // namespace tenon
