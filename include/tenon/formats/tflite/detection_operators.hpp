// TFLite's operators that choose among boxes. Their outputs have fixed shapes, and say how much of them counts.
#pragma once

#include "tenon/formats/tflite/lowering.hpp"
#include "tenon/graph/lower/suppression.hpp"

namespace tenon::detail::tflite {

/// TFLite_Detection_PostProcess: decodes an SSD's boxes against its anchors, and suppresses them. Corners are y first.
TENON_LAZY class SsdPostProcess {
 public:
  enum Input : std::size_t { encodings, scores, anchors, best_scores };
  enum Output : std::size_t { kept_boxes, kept_classes, kept_scores, kept_count };

  explicit SsdPostProcess(const LayerUse& use)
      : count_(use.input_of_rank(scores, 3).shape()[1]),
        classes_(use.integer("num_classes")),
        background_(use.input(scores).shape()[2] - std::max<Index>(classes_, 0)),
        most_(use.integer("max_detections")),
        classes_per_box_(use.integer("max_classes_per_detection")),
        most_per_class_(std::min(use.integer("detections_per_class", 100), most_)),
        is_per_class_(use.flag("use_regular_nms")),
        min_score_(narrow<float>(use.real("nms_score_threshold", 0))),
        max_iou_(narrow<float>(use.real("nms_iou_threshold", 0))),
        scales_{use.real("y_scale", 0), use.real("x_scale", 0), use.real("h_scale", 0), use.real("w_scale", 0)} {
    expect_at_least(1, "numbers of detections", {most_, most_per_class_});
    expect_at_least(1, "numbers of classes", {classes_, classes_per_box_});
    const Shape boxes = use.input_of_rank(encodings, 3).shape();
    if (boxes != Shape{1, count_, std::max<Index>(boxes[2], 4)} || use.input(anchors).shape() != Shape{count_, 4} ||
        use.input(scores).shape()[0] != 1 || background_ < 0 || background_ > 1)
      fail("boxes of ", boxes, ", scores of ", use.input(scores).shape(), " and anchors of ",
           use.input(anchors).shape(), " are not those of one picture with ", classes_, " classes");
  }

  Operands lower(const LayerUse& use) const {
    Builder& b = use.b;
    Operands inputs;
    for (const Input input : {encodings, scores, anchors})
      inputs.push_back(b.cast(use.input(input), DataType::float32));
    inputs.push_back(lower::reduce(b, Reduction::max,
                                   lower::slice(inputs[scores], 2, background_, background_ + classes_), {2}, false));
    const TensorDesc list = dense(DataType::float32, {1, most_ * classes_per_box_});
    const Index scratch =
        count_ * Index{sizeof(Box)} + (count_ + 2 * most_ + classes_) * Index{sizeof(lower::Candidate)};
    const HostLoopOp op{"suppression", [self = *this](const HostTensors& tensors) { self.run(tensors); }, scratch};
    return lower::emit_on_dense(b, op, inputs,
                                {dense(list.type, joined(list.shape, {4})), list, list, dense(list.type, {1})});
  }

 private:
  using Candidate = lower::Candidate;

  Box decoded(const HostTensors& tensors, Index box) const {
    const float *const code = tensors.input<float>(encodings) + box * tensors.shape(encodings)[2],
                       *const anchor = tensors.input<float>(anchors) + 4 * box;
    const auto center = [&](int axis) {
      return static_cast<float>(code[axis] / scales_[axis] * anchor[axis + 2] + anchor[axis]);
    };
    const auto half = [&](int axis) {
      return static_cast<float>(0.5 * std::exp(code[axis + 2] / scales_[axis + 2]) * anchor[axis + 2]);
    };
    const float y = center(0), x = center(1), down = half(0), across = half(1);
    return {y - down, x - across, y + down, x + across};
  }

  const float* scores_of(const HostTensors& tensors, Index box) const {
    return tensors.input<float>(scores) + box * (background_ + classes_) + background_;
  }

  /// The boxes whose score, at a stride, is high enough.
  Index collect(const float* first, Index stride, Index label, Candidate* candidates) const {
    Index found = 0;
    for (std::int32_t box = 0; box < count_; ++box)
      if (const float score = first[box * stride]; score >= min_score_ && !is_nan(score))
        candidates[found++] = {score, box, static_cast<std::int32_t>(label)};
    return found;
  }

  /// The best of what is left of each class. Of equal scores, LiteRT puts the later class first.
  Index suppress_each_class(const HostTensors& tensors, const Box* boxes, Candidate* candidates,
                            Candidate* kept) const {
    Index total = 0;
    for (Index label = 0; label < classes_; ++label) {
      const Index found = collect(scores_of(tensors, 0) + label, background_ + classes_, label, candidates);
      total += lower::suppress(candidates, found, boxes, max_iou_, most_per_class_, kept + total);
      std::sort(kept, kept + total, [](const Candidate& a, const Candidate& b) {
        return a.score == b.score && a.label != b.label ? a.label > b.label : lower::is_worse(b, a);
      });
      total = std::min(total, most_);
    }
    return total;
  }

  void run(const HostTensors& tensors) const {
    Box* const boxes = tensors.scratch<Box>();
    auto* const candidates = reinterpret_cast<Candidate*>(boxes + count_);
    Candidate *const kept = candidates + count_, *const ranked = kept + 2 * most_;
    for (Index box = 0; box < count_; ++box) {
      const float best = tensors.input<float>(best_scores)[box];
      if (best >= min_score_ || is_nan(best)) boxes[box] = decoded(tensors, box);
    }
    const Index found = is_per_class_
                            ? suppress_each_class(tensors, boxes, candidates, kept)
                            : lower::suppress(candidates, collect(tensors.input<float>(best_scores), 1, 0, candidates),
                                              boxes, max_iou_, most_, kept);

    for (const Output output : {kept_boxes, kept_classes, kept_scores})
      std::fill_n(tensors.output<float>(output), tensors.output_desc(output).elements(), 0.0F);
    *tensors.output<float>(kept_count) = static_cast<float>(found);
    const auto write = [&](Index row, const Candidate& one) {
      tensors.output<Box>(kept_boxes)[row] = boxes[one.box];
      tensors.output<float>(kept_classes)[row] = static_cast<float>(one.label);
      tensors.output<float>(kept_scores)[row] = one.score;
    };
    for (Index i = 0; i < found; ++i) {
      if (is_per_class_) {
        write(i, kept[i]);
        continue;
      }
      for (std::int32_t label = 0; label < classes_; ++label)
        ranked[label] = {scores_of(tensors, kept[i].box)[label], kept[i].box, label};
      for (Index rank = 0; rank < std::min(classes_per_box_, classes_); ++rank) {
        Candidate* const best = std::max_element(ranked, ranked + classes_, lower::is_worse);
        write(i * classes_per_box_ + rank, *best);
        best->score = -unbounded<float>();
      }
    }
  }

  Index count_, classes_, background_, most_, classes_per_box_, most_per_class_;
  bool is_per_class_;
  float min_score_, max_iou_;
  double scales_[4];
};

TENON_SETUP Operands detection_post_process(const LayerUse& use) { return SsdPostProcess<>(use).lower(use); }

/// Soft suppression, of which the hard kind is a case: the best box that is left is kept, and lowers the scores of
/// those that it overlaps, or drops them. The inputs are boxes, scores, two thresholds and a sigma.
TENON_LAZY void suppress_softly(const HostTensors& tensors) {
  const float max_iou = *tensors.input<float>(2), min_score = *tensors.input<float>(3),
              sigma = *tensors.input<float>(4);
  const auto box = [&](const lower::Candidate& one) {
    return lower::box_between(tensors.input<float>(0) + Index{4} * one.box);
  };
  auto* const first = tensors.scratch<lower::Candidate>();
  lower::Candidate* end = first;
  for (std::int32_t i = 0; i < tensors.shape(1)[0]; ++i)
    if (const float score = tensors.input<float>(1)[i]; score > min_score) *end++ = {score, i, 0};

  std::int32_t& found = *tensors.output<std::int32_t>(2) = 0;
  for (Index place = 0; place < tensors.output_shape()[0]; ++place) {
    const lower::Candidate best = first == end ? lower::Candidate{} : *std::max_element(first, end, lower::is_worse);
    tensors.output<std::int32_t>(0)[place] = best.box;
    tensors.output<float>(1)[place] = best.score;
    found += first == end ? 0 : 1;
    lower::Candidate* const left = std::exchange(end, first);
    for (lower::Candidate* other = first; other != left; ++other) {
      const float overlap = overlap_of(box(best), box(*other));
      if (sigma > 0) other->score *= std::exp(-0.5F * overlap * overlap / sigma);
      if (other->box != best.box && overlap < max_iou && other->score > min_score) *end++ = *other;
    }
  }
}

/// Version 4 gives the positions of the boxes that it keeps, and their number. Version 5 has their scores between
/// those.
TENON_SETUP Operands non_max_suppression(const LayerUse& use) {
  Builder& b = use.b;
  const bool is_soft = use.layer.type == "NON_MAX_SUPPRESSION_V5";
  const Index count = use.input_of_rank(1, 1).shape()[0], most = use.input_integer(2);
  if (use.input().shape() != Shape{count, 4})
    fail("boxes of ", use.input().shape(), " do not go with ", count, " scores");
  const auto real = [&](std::size_t input) { return b.cast(use.input(input), DataType::float32); };
  const auto setting = [&](std::size_t input) { return lower::reshape(b, real(input), {}); };
  const HostLoopOp op{"suppression", [](const HostTensors& tensors) { suppress_softly(tensors); },
                      count * Index{sizeof(lower::Candidate)}};
  const Operands kept = lower::emit_on_dense(
      b, op, {real(0), real(1), setting(3), setting(4), is_soft ? setting(5) : b.scalar(DataType::float32, 0)},
      {dense(DataType::int32, {most}), dense(DataType::float32, {most}), dense(DataType::int32, {})});
  return is_soft ? kept : Operands{kept[0], kept[2]};
}

}  // namespace tenon::detail::tflite
