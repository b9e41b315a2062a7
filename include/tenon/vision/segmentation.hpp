// From the output of a semantic segmentation to the class of each pixel of the frame.
#pragma once

#include "tenon/vision/placement.hpp"

namespace tenon {
namespace detail {

/// As [rows, columns, values]. A map has about the proportions of the input, and where that leaves a doubt, its layout.
TENON_LAZY TensorDesc as_pixel_map(TensorDesc output, Size2 input, Layout layout) {
  const Shape given = output.shape;
  const auto is_like_input = [&](int rows) {
    const auto height = static_cast<double>(output.shape[rows]), width = static_cast<double>(output.shape[rows + 1]);
    const double stretch = height * static_cast<double>(input.width) / (width * static_cast<double>(input.height));
    return height > 1 && width > 1 && stretch > 0.8 && stretch < 1.25;
  };
  while (output.rank() < 4 && output.rank() >= 2) output = with_axis(output, 0);
  if (output.rank() != 4 || output.shape[0] != 1 || output.elements() == 0 || (!is_like_input(1) && !is_like_input(2)))
    fail("an output of ", given, " is no map of the pixels of an input of ", input.height, " by ", input.width);
  const bool has_channels_last = is_like_input(1) && (!is_like_input(2) || layout == Layout::nhwc);
  return without_axis(has_channels_last ? output : permuted(output, {0, 2, 3, 1}), 0);
}

/// A score for each class at each point of a grid, and their interpolation between the points.
TENON_LAZY class ClassMap {
 public:
  ClassMap(const AnyView& output, Size2 input, Layout layout) {
    const TensorDesc map = as_pixel_map(raw_of(output).desc, input, layout);
    values_ = Tensor<float>(map.shape);
    convert_elements(map, output.data(), dense(DataType::float32, map.shape), values_.data());
    const Index depth = map.shape[2];
    const auto all = [&](const auto& test) { return std::all_of(values_.begin(), values_.end(), test); };
    holds_classes_ = depth == 1 && all([](float x) { return x >= 0 && x == std::floor(x); });
    threshold_ = all([](float x) { return x > -0.01F && x < 1.01F; }) ? 0.5F : 0;
    for (const float* point = values_.begin(); point != values_.end(); point += depth) {
      const Index best = depth > 1        ? std::max_element(point, point + depth) - point
                         : holds_classes_ ? narrow<Index>(*point)
                                          : Index{*point > threshold_};
      best_.push_back(narrow<std::int32_t>(best));
    }
  }

  /// Of the input's height and width. Only a class that wins at one of the four points around it can win there, and
  /// nearly everywhere those agree.
  std::int32_t class_at(float down, float across) const {
    const Neighbours y = around(down, values_.shape()[0]), x = around(across, values_.shape()[1]);
    const Index columns = values_.shape()[1], depth = values_.shape()[2];
    const Index points[] = {y.first * columns + x.first, y.first * columns + x.second, y.second * columns + x.first,
                            y.second * columns + x.second};
    std::int32_t best = best_[to_size(points[0])];
    if (std::all_of(points, points + 4, [&](Index point) { return best_[to_size(point)] == best; })) return best;

    const float weights[] = {(1 - y.share) * (1 - x.share), (1 - y.share) * x.share, y.share * (1 - x.share),
                             y.share * x.share};
    const auto score = [&](std::int32_t candidate) {
      float total = 0;
      for (int i = 0; i < 4; ++i)
        total += weights[i] * (holds_classes_ ? static_cast<float>(best_[to_size(points[i])] == candidate)
                                              : values_[to_size(points[i] * depth + candidate)]);
      return total;
    };
    if (depth == 1 && !holds_classes_) return score(0) > threshold_ ? 1 : 0;
    for (const Index point : points) best = score(best_[to_size(point)]) > score(best) ? best_[to_size(point)] : best;
    return best;
  }

 private:
  struct Neighbours {
    Index first, second;
    float share;  ///< of the second
  };

  static Neighbours around(float share, Index extent) {
    const float position = std::clamp(share * static_cast<float>(extent) - 0.5F, 0.0F, static_cast<float>(extent - 1));
    const auto first = static_cast<Index>(position);
    return {first, std::min(first + 1, extent - 1), position - static_cast<float>(first)};
  }

  Tensor<float> values_;
  std::vector<std::int32_t> best_;
  bool holds_classes_ = false;
  float threshold_ = 0;
};

}  // namespace detail

/// The class of each pixel of a frame, as [height, width], from what a network gave for the input that preprocess()
/// made of it with these options. Pixels that the network did not see get class 0.
///
/// The output has a score for each class and pixel, or each pixel's class, or one probability or logit for class 1.
TENON_LAZY Tensor<std::int32_t> decode_segmentation(const AnyView& output, Size2 frame, Size2 input_size,
                                                    const PreprocessOptions& options = {}) {
  const detail::FloatMode mode;
  const Placement place = place_frame(frame, input_size, options);
  const detail::ClassMap<> map(output, input_size, options.layout);
  const Affine to_input = place.map().inverse();
  const auto real = [](Index pixels) { return static_cast<double>(pixels); };
  const double half = options.transform ? 0 : 0.5;  // a transform has the first pixel's centre at (0, 0)
  const Rectangle& seen = place.target;
  Tensor<std::int32_t> classes({frame.height, frame.width});
  for (Index row = 0; row < frame.height; ++row) {
    for (Index column = 0; column < frame.width; ++column) {
      const double across = real(column) + half, down = real(row) + half;
      const double x = to_input.xx * across + to_input.xy * down + to_input.x0 + 0.5 - half;
      const double y = to_input.yx * across + to_input.yy * down + to_input.y0 + 0.5 - half;
      if (x >= real(seen.left) && x < real(seen.left + seen.width) && y >= real(seen.top) &&
          y < real(seen.top + seen.height))
        classes(row, column) = map.class_at(static_cast<float>(y / real(input_size.height)),
                                            static_cast<float>(x / real(input_size.width)));
    }
  }
  return classes;
}

/// How many classes an output of this shape scores. Unknown if it has one value for each pixel.
TENON_LAZY std::optional<Index> count_segmentation_classes(const Shape& output, Size2 input_size,
                                                           Layout layout = Layout::nchw) {
  const Index depth = detail::as_pixel_map(detail::dense(DataType::float32, output), input_size, layout).shape[2];
  return depth > 1 ? std::optional(depth) : std::nullopt;
}

}  // namespace tenon
