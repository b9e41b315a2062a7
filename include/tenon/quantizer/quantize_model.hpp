// Post-training quantisation of a float model to int8.
#pragma once

#include <functional>
#include <map>

#include "tenon/api/network.hpp"

namespace tenon {

/// Calls its argument with the inputs of each calibration sample. It is itself called twice, and gives the same both
/// times.
using CalibrationSamples = std::function<void(const std::function<void(const std::vector<Input>&)>&)>;

/// The settings of quantize_model().
struct QuantizeOptions {
  /// The names of layers that stay in float.
  std::vector<std::string> keep_float = {};
  /// The metadata of the new file. By default it is the model's own.
  std::optional<std::map<std::string, std::string>> properties = {};
};

/// The noise that quantising adds to one layer with weights, each part as a share of that tensor's own power.
struct LayerNoise {
  std::string name;         ///< of the layer
  double from_input = 0;    ///< by rounding its input
  double from_weights = 0;  ///< by rounding its weights
  double from_output = 0;   ///< by rounding its output

  /// All three together.
  double total() const { return from_input + from_weights + from_output; }
};

/// What quantize_model() gives.
struct QuantizedModel {
  std::string onnx;                ///< the bytes of a standard ONNX file in QDQ form
  std::vector<LayerNoise> layers;  ///< in the model's order
};

/// Quantises a model that was read from an ONNX file of opset 7 or later, by running it on the samples. Weights get a
/// scale for each channel, and every other tensor the range with the least squared error. Inputs and outputs stay
/// float.
TENON_API QuantizedModel quantize_model(const Context& context, const Model& model, const CalibrationSamples& samples,
                                        const QuantizeOptions& options = {});

}  // namespace tenon
