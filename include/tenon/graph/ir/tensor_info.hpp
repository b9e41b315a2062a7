// The inputs and outputs of a model.
#pragma once

#include <optional>
#include <string>

#include "tenon/ops/quantize.hpp"

namespace tenon {

/// An input or output of a model.
struct TensorInfo {
  static constexpr Index open = -1;  ///< stands for an extent that is not fixed

  std::string name;                   ///< as in the file
  DataType type = DataType::float32;  ///< of its elements; booleans are uint8
  /// Extents that can change between runs are `open`. Absent if the model does not even give the rank.
  std::optional<Shape> shape;
  /// What its quantised values stand for, where the file says so.
  std::optional<Quantization> quantization = {};

  /// Whether every extent is known.
  bool has_fixed_shape() const { return shape && std::find(shape->begin(), shape->end(), open) == shape->end(); }
  /// Whether a tensor of this shape fits it.
  TENON_SETUP bool accepts(const Shape& given) const {
    const auto fits = [](Index declared, Index extent) { return declared == open || declared == extent; };
    return !shape || std::equal(shape->begin(), shape->end(), given.begin(), given.end(), fits);
  }

  /// As in `float32 [?, 3, 224, 224]`.
  TENON_SETUP std::string type_and_shape() const {
    if (!shape) return detail::text(type, " of any shape");
    std::vector<std::string> extents;
    for (const Index extent : *shape) extents.push_back(extent == open ? "?" : detail::text(extent));
    return detail::text(type, " [", detail::comma_separated(extents), ']');
  }
};

}  // namespace tenon
