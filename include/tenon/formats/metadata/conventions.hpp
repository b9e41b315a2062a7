// Works out a model's metadata from what exporters write, whatever the format.
#pragma once

#include <cmath>
#include <initializer_list>

#include "tenon/base/literals.hpp"
#include "tenon/graph/ir/graph.hpp"
#include "tenon/vision/labels.hpp"

namespace tenon::detail {

/// Damaged metadata does not stop a model from running, so a failure is noted rather than raised.
template <class Read>
void read_metadata([[maybe_unused]] const char* part, [[maybe_unused]] ModelMetadata& metadata, const Read& read) {
#if TENON_HAS_EXCEPTIONS
  try {
    read();
  } catch (const Error& error) {
    metadata.problem += text(metadata.problem.empty() ? "" : "; ", "cannot read ", part, ": ", error.what());
  }
#else
  read();
#endif
}

/// From one value, or one for each of red, green and blue, in levels of 0 to 255.
TENON_SETUP PixelScaling standardized_pixels(const std::vector<float>& mean, const std::vector<float>& deviation) {
  PixelScaling pixels;
  for (const std::size_t count : {mean.size(), deviation.size()})
    if (count != 1 && count != 3) fail("a mean or deviation needs one value or three, not ", count);
  for (std::size_t c = 0; c < 3; ++c) {
    pixels.mean[c] = mean[c % mean.size()];
    pixels.scale[c] = 1 / deviation[c % deviation.size()];
    if (!is_finite(pixels.mean[c]) || !is_finite(pixels.scale[c]) || pixels.scale[c] == 0)
      fail("a mean must be finite, and a deviation neither 0 nor infinite");
  }
  return pixels;
}

/// Gives each level of a pixel a quantised value of its own, in order.
TENON_SETUP PixelScaling pixels_as_quantized(const TensorInfo& input) {
  const Quantization quantized = input.quantization.value_or(Quantization());
  const auto black = static_cast<float>(quantized.zero_point - quantized_min(input.type));
  return {{black, black, black}, {quantized.scale, quantized.scale, quantized.scale}};
}

/// ONNX's keys and values for images are not case-sensitive.
TENON_LAZY class Properties {
 public:
  explicit Properties(const std::map<std::string, std::string>& given) {
    for (const auto& [key, value] : given) values_[lowered(key)] = value;
  }

  /// Empty if it is not there. `key` is in lower case.
  std::string operator[](const char* key) const { return values_.count(key) > 0 ? values_.at(key) : ""; }
  std::string word(const char* key) const { return lowered((*this)[key]); }

  std::vector<float> numbers(const char* key) const {
    std::vector<float> all;
    for (const auto& entry : LiteralReader<>::entries_of((*this)[key])) {
      std::istringstream digits(entry.second);
      digits.imbue(std::locale::classic());
      if (!(digits >> all.emplace_back()) || !digits.eof()) fail("'", entry.second, "' is not a number");
    }
    return all;
  }

 private:
  static std::string lowered(std::string word) {
    for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return word;
  }

  std::map<std::string, std::string> values_;
};

/// The keys of ONNX's "Image" category. It cannot state a mean and deviation, so Tenon's own exports add two keys.
TENON_SETUP void read_image_properties(const Properties<>& properties, ModelMetadata& metadata) {
  const std::string format = properties.word("image.bitmappixelformat"),
                    range = properties.word("image.nominalpixelrange");
  if (format == "rgb8" || format == "rgba8") metadata.channels = PixelFormat::rgb;
  if (format == "bgr8" || format == "bgra8") metadata.channels = PixelFormat::bgr;
  if (format == "gray8") metadata.channels = PixelFormat::gray;
  if (!format.empty() && !metadata.channels) fail("the pixel format '", format, "' is unknown");
  if (!properties["pixel_mean"].empty() || !properties["pixel_std"].empty()) {
    metadata.pixels = standardized_pixels(properties.numbers("pixel_mean"), properties.numbers("pixel_std"));
    return;
  }
  if (range == "nominalrange_0_255") metadata.pixels = PixelScaling::between(0, 255);
  if (range == "nominalrange_16_235") metadata.pixels = PixelScaling::between(16, 235);
  if (range == "normalized_0_1") metadata.pixels = PixelScaling::between(0, 1);
  if (range == "normalized_1_1") metadata.pixels = PixelScaling::between(-1, 1);
  if (!range.empty() && !metadata.pixels) fail("the pixel range '", range, "' is unknown");
}

/// `{0: 'person', 1: 'bicycle'}`, or a list.
TENON_SETUP std::vector<std::string> labels_from_names(const std::string& names) {
  const LiteralReader<>::Entries entries = LiteralReader<>::entries_of(names);
  std::map<std::string, std::string> by_key;
  for (const auto& [key, name] : entries) by_key[key.empty() ? text(by_key.size()) : key] = name;
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (by_key.count(text(i)) == 0) fail("class ", i, " has no name");
    labels.push_back(by_key[text(i)]);
  }
  return labels;
}

TENON_SETUP void read_properties(ModelMetadata& metadata) {
  const Properties<> properties(metadata.properties);
  read_metadata("its image properties", metadata, [&] { read_image_properties(properties, metadata); });
  if (metadata.labels.empty() && !properties["names"].empty())
    read_metadata("its class names", metadata, [&] { metadata.labels = labels_from_names(properties["names"]); });
  const bool is_by_ultralytics =
      (properties.word("author") + properties.word("description")).find("ultralytics") != std::string::npos ||
      (!properties["task"].empty() && !properties["names"].empty() && !properties["imgsz"].empty());
  if (!is_by_ultralytics) return;
  if (!metadata.pixels) metadata.pixels = PixelScaling::between(0, 1);
  if (!metadata.channels) metadata.channels = PixelFormat::rgb;
  metadata.fit = properties.word("task") == "classify" ? Fit::crop : Fit::letterbox;
}

/// A converter spreads the quantised values over the values that it saw, which tells their convention if it is a common
/// one.
TENON_SETUP std::optional<PixelScaling> pixels_from_quantization(const TensorInfo& input) {
  const PixelScaling as_quantized = pixels_as_quantized(input);
  if (!input.quantization) return as_quantized;
  const float low = -as_quantized.mean[0] * as_quantized.scale[0], high = low + 255 * as_quantized.scale[0];
  const auto spans = [&](float least, float most) {
    constexpr float tolerance = 0.02F;  // a few quantised values, as between a zero point of 127 and one of 128
    return std::max(std::abs(low - least), std::abs(high - most)) <= tolerance * (most - least);
  };
  if (spans(0, 1) || spans(-1, 1) || spans(0, 255) || spans(-128, 127)) return as_quantized;
  const PixelScaling imagenet = PixelScaling::imagenet();  // its lowest value is of red, and its highest of blue
  if (spans(-imagenet.mean[0] * imagenet.scale[0], (255 - imagenet.mean[2]) * imagenet.scale[2])) return imagenet;
  return std::nullopt;
}

/// Looks past the layers that only rearrange, convert or average.
TENON_SETUP bool ends_in_probabilities(const Graph& graph) {
  constexpr std::string_view squashing =
      "Softmax Sigmoid HardSigmoid QLinearSoftmax QLinearSigmoid SOFTMAX LOGISTIC softmax";
  constexpr std::string_view passing =
      "Cast CastLike DequantizeLinear QuantizeLinear Dropout Flatten Identity Reshape Squeeze Unsqueeze Transpose "
      "Slice Gather ReduceMean ReduceMax GlobalAveragePool GlobalMaxPool "
      "CAST DEQUANTIZE QUANTIZE RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE SLICE STRIDED_SLICE GATHER MEAN REDUCE_MAX "
      "cost dropout avgpool";
  std::size_t value = graph.output_values.empty() ? no_value : graph.output_values[0];
  for (auto layer = graph.layers.rbegin(); layer != graph.layers.rend() && value != no_value; ++layer) {
    if (layer->outputs.empty() || layer->outputs[0] != value) continue;
    if (!layer->is_among(passing) || layer->inputs.empty()) return layer->is_among(squashing);
    value = layer->inputs[0];
  }
  return false;
}

TENON_SETUP void find_box_outputs(Graph& graph) {
  for (const Layer& layer : graph.layers) {
    if (layer.type != "TFLite_Detection_PostProcess" || layer.outputs.size() != 4) continue;
    const std::vector<ValueId>& all = graph.output_values;
    const auto port = [&](std::size_t output) {
      return to_size(std::find(all.begin(), all.end(), layer.outputs[output]) - all.begin());
    };
    if (const Attribute* classes = layer.find("num_classes"); classes && !classes->integers.empty())
      graph.metadata.classes = classes->integers[0];
    if (std::max({port(0), port(1), port(2), port(3)}) < all.size())
      graph.metadata.box_outputs = {port(0), port(1), port(2), port(3)};
  }
}

/// Adds what follows from the properties, the input and the last layer, once a reader has filled in what it found.
TENON_SETUP void complete_metadata(Graph& graph) {
  ModelMetadata& metadata = graph.metadata;
  read_properties(metadata);
  metadata.gives_probabilities = ends_in_probabilities(graph);
  find_box_outputs(graph);
  if (metadata.pixels || graph.inputs.size() != 1 || !is_quantized_type(graph.inputs[0].type)) return;
  metadata.pixels = pixels_from_quantization(graph.inputs[0]);
  metadata.pixels_source = ModelMetadata::Source::quantization;
}

}  // namespace tenon::detail
