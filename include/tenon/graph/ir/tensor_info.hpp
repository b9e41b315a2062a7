// The inputs and outputs of a model.
#pragma once

#include <optional>
#include <string>

#include "tenon/ops/quantize.hpp"

namespace tenon {

/// An input or output of a model.
struct TensorInfo {
  static constexpr Index open = -1;

  std::string name;
  DataType type = DataType::float32;
  /// Extents that can change between runs are `open`. Absent if the model does not even give the rank.
  std::optional<Shape> shape;
  /// What its quantised values stand for, where the file says so.
  std::optional<Quantization> quantization = {};

  bool has_fixed_shape() const { return shape && std::find(shape->begin(), shape->end(), open) == shape->end(); }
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
