// A model as it was loaded or built, before any shape is known.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tenon/graph/metadata.hpp"
#include "tenon/graph/model_limits.hpp"
#include "tenon/ops/yolo.hpp"

namespace tenon {

enum class ModelFormat { built_in_code, onnx, tflite, darknet };

/// An input or output of a model.
struct TensorInfo {
  static constexpr Index open = -1;

  std::string name;
  DataType type = DataType::float32;
  /// Extents that can change between runs are `open`. Absent if the model does not even give the rank.
  std::optional<Shape> shape;
  /// What its codes stand for, where the file says so.
  std::optional<Quantization> quantization = {};

  bool has_fixed_shape() const { return shape && std::find(shape->begin(), shape->end(), open) == shape->end(); }
  bool accepts(const Shape& given) const {
    const auto fits = [](Index declared, Index extent) { return declared == open || declared == extent; };
    return !shape || std::equal(shape->begin(), shape->end(), given.begin(), given.end(), fits);
  }

  /// As in `float32 [?, 3, 224, 224]`.
  std::string type_and_shape() const {
    if (!shape) return detail::text(type, " of any shape");
    std::vector<std::string> extents;
    for (const Index extent : *shape) extents.push_back(extent == open ? "?" : detail::text(extent));
    return detail::text(type, " [", detail::comma_separated(extents), ']');
  }
};

namespace detail {

// Only declared, which spares a user of tenon::compiled from reading them.
class Builder;
struct Operand;
using Operands = std::vector<Operand>;

struct Graph {
  static constexpr std::size_t no_value = ~std::size_t{0};

  struct Layer {
    std::string name, type;
    std::vector<std::size_t> inputs, outputs;  ///< values, or no_value for an optional one that is left out
    /// The layer's meaning: writes its steps, and returns an operand for each output.
    std::function<Operands(Builder&, const Operands& inputs)> lower;
    std::string output_name = {};  ///< of its first tensor, in the file
  };

  std::vector<std::shared_ptr<const Constant>> values;  ///< null unless constant
  std::vector<Layer> layers;                            ///< each comes after those that it reads
  std::vector<TensorInfo> inputs, outputs;
  std::vector<std::size_t> input_values, output_values;
  ModelFormat format = ModelFormat::built_in_code;
  std::vector<YoloHead> yolo_heads;
  ModelMetadata metadata;
  ModelLimits limits = no_limits();

  std::size_t add_value(std::shared_ptr<const Constant> constant = {}) {
    values.push_back(std::move(constant));
    return values.size() - 1;
  }
};

/// Half precision is for storage. Inside a network it is float.
constexpr DataType working_type(DataType type) { return type == DataType::float16 ? DataType::float32 : type; }

inline std::shared_ptr<const Constant> make_constant(DenseStorage elements, std::optional<DataType> as = std::nullopt) {
  const DataType type = as.value_or(working_type(elements.type()));
  if (elements.type() == type) return std::make_shared<const Constant>(std::move(elements));
  DenseStorage converted(type, elements.shape());
  convert_elements(elements.raw().desc, elements.data(), converted.raw().desc, converted.data());
  return std::make_shared<const Constant>(std::move(converted));
}

}  // namespace detail
}  // namespace tenon
