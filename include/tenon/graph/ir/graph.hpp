// A model as it was loaded or built, before any shape is known: a dataflow graph in SSA form.
#pragma once

#include "tenon/graph/ir/layer.hpp"
#include "tenon/graph/ir/metadata.hpp"
#include "tenon/graph/ir/model_limits.hpp"
#include "tenon/graph/ir/tensor_info.hpp"
#include "tenon/vision/yolo.hpp"

namespace tenon {

/// Where a Model came from.
enum class ModelFormat { built_in_code, onnx, tflite, darknet };

namespace detail {

/// Inside a network a boolean is a float, 1 or 0, since that is the one type that every device computes in.
constexpr DataType bool_type = DataType::float32;

/// Half precision is for storage. Inside a network it is float.
constexpr DataType working_type(DataType type) { return type == DataType::float16 ? DataType::float32 : type; }

/// One for the whole tensor, or one for each position along `axis`. With none, a tensor is not quantised.
struct Quantizations {
  std::vector<Quantization> each;
  Index axis = 0;
};

/// A tensor of the graph: an input, a constant, or the output of one layer.
struct Value {
  std::string name = {};
  std::shared_ptr<const Constant> constant = {};

  // What the file declares, where it does.
  std::optional<DataType> stored_type = {};
  std::optional<int> stored_rank = {};
  bool is_bool = false;
  Quantizations quantization = {};
  std::vector<std::string> axis_names = {};  ///< of an input or output with open extents
  bool is_hidden = false;  ///< from LoadOptions::outputs, since it lies in a subgraph or function, or is complex

  DataType type_inside(DataType outside) const { return is_bool ? bool_type : working_type(outside); }
};

/// What a model keeps from one run to the next. A run reads each variable as a hidden input, and writes it as a hidden
/// output, so that the graph stays pure.
struct StateVariables {
  std::vector<ValueId> before, after;
  Subgraph initial;  ///< gives their first values
};

struct Graph {
  std::vector<Value> values;
  std::vector<Layer> layers;  ///< in topological order
  std::vector<TensorInfo> inputs, outputs;
  std::vector<ValueId> input_values, output_values;
  StateVariables state;

  ModelFormat format = ModelFormat::built_in_code;
  std::vector<YoloHead> yolo_heads;
  ModelMetadata metadata;
  ModelLimits limits = no_limits();
  bool float_activations = false;  ///< see LoadOptions

  TENON_SETUP ValueId add_value(std::string name, std::shared_ptr<const Constant> constant = {}) {
    values.push_back({std::move(name), std::move(constant)});
    return values.size() - 1;
  }
  TENON_SETUP ValueId add_input(const TensorInfo& port) {
    inputs.push_back(port);
    input_values.push_back(add_value(port.name));
    return input_values.back();
  }
  TENON_SETUP void add_output(const TensorInfo& port, ValueId value) {
    outputs.push_back(port);
    output_values.push_back(value);
  }

  /// Null unless it is a constant.
  const Constant* constant_of(ValueId value) const {
    return value == no_value ? nullptr : values[value].constant.get();
  }
};

/// A constant of type `as`, by default the working type, with the values of `elements`.
TENON_SETUP std::shared_ptr<const Constant> make_constant(const RawView& elements,
                                                          std::optional<DataType> as = std::nullopt) {
  DenseStorage converted(as.value_or(working_type(elements.desc.type)), elements.desc.shape);
  if (converted.bytes() > 0)
    convert_elements(elements.desc, static_cast<std::byte*>(elements.base) + elements.desc.byte_offset(),
                     converted.raw().desc, converted.data());
  return std::make_shared<const Constant>(std::move(converted));
}

/// The same, which takes over the memory if it has that type already.
TENON_SETUP std::shared_ptr<const Constant> make_constant(DenseStorage elements,
                                                          std::optional<DataType> as = std::nullopt) {
  if (elements.type() != as.value_or(working_type(elements.type()))) return make_constant(elements.raw(), as);
  return std::make_shared<const Constant>(std::move(elements));
}

}  // namespace detail
}  // namespace tenon
