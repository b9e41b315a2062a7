// What a model's file says about feeding it and reading its results.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tenon/vision/box_outputs.hpp"
#include "tenon/vision/placement.hpp"

namespace tenon {

/// How a level of 0 to 255 becomes a value of the input: `(level - mean) * scale`, for red, green and blue.
struct PixelScaling {
  std::array<float, 3> mean = {0, 0, 0};   ///< in levels
  std::array<float, 3> scale = {1, 1, 1};  ///< for each level

  /// Black becomes `low`, and white `high`.
  static PixelScaling between(float low, float high) {
    const float step = (high - low) / 255, middle = 0 - low / step;
    return {{middle, middle, middle}, {step, step, step}};
  }
  /// The mean and deviation of ImageNet's photos, as in torchvision and timm.
  static PixelScaling imagenet() { return {{123.675F, 116.28F, 103.53F}, {1 / 58.395F, 1 / 57.12F, 1 / 57.375F}}; }

  /// Sets the mean and scale of `options`, in the order of its channels.
  void apply_to(PreprocessOptions& options) const {
    const auto ordered = [&](const std::array<float, 3>& rgb) {
      return options.channels == PixelFormat::bgr ? std::array<float, 3>{rgb[2], rgb[1], rgb[0]} : rgb;
    };
    options.mean = ordered(mean);
    options.scale = ordered(scale);
  }
};

/// Whatever is absent or empty, the file does not say.
struct ModelMetadata {
  /// What `pixels` follows from: the file's metadata, the one convention of its format, or the range of an 8-bit input.
  enum class Source { metadata, format, quantization };

  /// For an 8-bit input, the real numbers that are then quantised.
  std::optional<PixelScaling> pixels;
  Source pixels_source = Source::metadata;  ///< how sure `pixels` is
  std::optional<PixelFormat> channels;      ///< their order in the input
  std::optional<Fit> fit;                   ///< how pictures were fitted in training
  /// The name of each class, with the bytes that the file has.
  std::vector<std::string> labels;
  /// Whether the first output has been through a softmax or a sigmoid.
  bool gives_probabilities = false;
  /// For non_max_suppression().
  SuppressionOptions suppression;
  /// For decode_boxes(), if the model ends in an SSD's post-processing. That also says how many classes there are.
  std::optional<BoxOutputs> box_outputs;
  std::optional<Index> classes;  ///< how many, if `box_outputs` is known
  /// ONNX's metadata_props, or the settings that Ultralytics adds to a TFLite file.
  std::map<std::string, std::string> properties;
  /// The paths that the model was read from: its own, and those of its weights.
  std::vector<std::string> files;
  /// Why some of the metadata could not be read. That does not keep the model from running.
  std::string problem;
};

}  // namespace tenon
