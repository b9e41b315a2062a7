// Greedy non-maximum suppression, for the layers that do it inside a model.
#pragma once

#include "tenon/vision/detection.hpp"

namespace tenon::detail::lower {

struct Candidate {
  float score;
  std::int32_t box, label;
};

/// Of equal scores, the earlier box is the better.
inline bool is_worse(const Candidate& a, const Candidate& b) {
  return a.score != b.score ? a.score < b.score : a.box > b.box;
}

/// From any two opposite corners. The overlap is the same whichever axis comes first.
inline Box box_between(const float* corners) {
  return {std::min(corners[0], corners[2]), std::min(corners[1], corners[3]), std::max(corners[0], corners[2]),
          std::max(corners[1], corners[3])};
}

/// Writes at most `most` of the candidates to `kept`, best first, and returns how many. No score may be NaN. The
/// candidates become a heap, since usually only a few of thousands are ever looked at.
TENON_LAZY Index suppress(Candidate* candidates, Index count, const Box* boxes, float max_iou, Index most,
                          Candidate* kept) {
  Index found = 0;
  std::make_heap(candidates, candidates + count, is_worse);
  for (; count > 0 && found < most; --count) {
    std::pop_heap(candidates, candidates + count, is_worse);
    const Candidate& best = candidates[count - 1];
    const auto hides_it = [&](const Candidate& better) {
      return overlap_of(boxes[better.box], boxes[best.box]) > max_iou;
    };
    if (std::none_of(kept, kept + found, hides_it)) kept[found++] = best;
  }
  return found;
}

}  // namespace tenon::detail::lower
