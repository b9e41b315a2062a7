// Picks the answers from a network's scores and boxes.
#pragma once

#include <algorithm>
#include <vector>

#include "tenon/core/any_tensor.hpp"
#include "tenon/core/convert.hpp"

namespace tenon {

/// In pixels: (x0, y0) is the top left corner, and (x1, y1) the bottom right.
struct Box {
  float x0 = 0, y0 = 0, x1 = 0, y1 = 0;

  float area() const { return std::max(x1 - x0, 0.0F) * std::max(y1 - y0, 0.0F); }
};

struct ClassScore {
  Index class_index = 0;
  float score = 0;
};

struct Detection {
  Index class_index = 0;
  float score = 0;
  Box box;
};

namespace detail {

inline Tensor<float> as_floats(const AnyView& view) {
  Tensor<float> floats(view.shape());
  convert_elements(view.raw().desc, view.data(), dense(DataType::float32, view.shape()), floats.data());
  return floats;
}

/// The positions of the `count` highest scores, best first. Equals keep their order, and NaNs come last.
inline std::vector<std::size_t> ranking(const float* scores, std::size_t size, std::size_t count) {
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

/// The k highest scores, or all if there are fewer, best first. Positions count in row-major order.
inline std::vector<ClassScore> top_k(const AnyView& scores, Index k) {
  if (k < 0) detail::fail("top_k cannot give ", k, " scores: ask for 0 or more");
  const Tensor<float> values = detail::as_floats(scores);
  std::vector<ClassScore> best;
  for (const std::size_t i :
       detail::ranking(values.data(), values.size(), detail::to_size(std::min(k, scores.shape().elements()))))
    best.push_back({detail::to_index(i), values[i]});
  return best;
}

/// The area that two boxes share, over the area that they cover together.
inline float intersection_over_union(const Box& a, const Box& b) {
  const float shared =
      Box{std::max(a.x0, b.x0), std::max(a.y0, b.y0), std::min(a.x1, b.x1), std::min(a.y1, b.y1)}.area();
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

struct SuppressionOptions {
  float max_iou = 0.45F;        ///< a box that overlaps a better one by more than this is dropped
  bool across_classes = false;  ///< whether that can be one of another class
  Index max_detections = 300;
};

/// Greedy suppression. The result is sorted, best first.
inline std::vector<Detection> non_max_suppression(const std::vector<Detection>& candidates,
                                                  const SuppressionOptions& options = {}) {
  std::vector<float> scores;
  scores.reserve(candidates.size());
  for (const Detection& candidate : candidates) scores.push_back(candidate.score);
  std::vector<Detection> kept;
  for (const std::size_t i : detail::ranking(scores.data(), scores.size(), scores.size())) {
    if (detail::to_index(kept.size()) >= options.max_detections) break;
    const auto hides_it = [&](const Detection& better) {
      return (options.across_classes || better.class_index == candidates[i].class_index) &&
             intersection_over_union(better.box, candidates[i].box) > options.max_iou;
    };
    if (std::none_of(kept.begin(), kept.end(), hides_it)) kept.push_back(candidates[i]);
  }
  return kept;
}

}  // namespace tenon
