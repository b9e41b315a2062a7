// What every reader is given.
#pragma once

#include <map>

#include "tenon/graph/ir/custom_operator.hpp"
#include "tenon/graph/ir/graph.hpp"

namespace tenon {

/// The settings of load_model().
struct LoadOptions {
  /// Tensors or layers, by their names in the file, to give in place of the model's own outputs. Layers that these do
  /// not need are left out, even those that Tenon lacks.
  std::vector<std::string> outputs = {};
  /// The path of a Darknet cfg's weights. If empty, they are the .weights file of the same name beside it.
  std::string weights = {};
  /// Gives a Darknet cfg made-up weights, to inspect or time it.
  bool random_weights = false;
  ModelLimits limits = {};  ///< what the file may ask for
  /// Tensors or layers to start from, by their names in the file. They become the first inputs, and the layers and
  /// inputs that only they needed are left out.
  std::vector<std::string> inputs = {};
  /// Layer types of one's own, by name. For ONNX that is the type, or the domain, a dot and the type. One of these
  /// takes the place of Tenon's own of that name.
  std::map<std::string, CustomOperator> operators = {};
  /// Which model of a MediaPipe .task bundle to open, if it has several.
  std::string bundled_model = {};
  /// For a TFLite file with int8 weights and float activations. A CPU quantises each such layer's input as it runs,
  /// as LiteRT does. With this, it multiplies in float instead, which is slower and more exact.
  bool float_activations = false;
};

namespace detail {

/// The bytes of a model's files.
struct ModelFiles {
  std::string_view main;
  std::optional<std::string> path = {};
  std::optional<std::string_view> weights = {};  ///< of a Darknet cfg in memory
  /// Keeps `main` alive, so that constants may borrow from it. Null for the caller's memory.
  std::shared_ptr<const void> owner = {};
};

}  // namespace detail
}  // namespace tenon
