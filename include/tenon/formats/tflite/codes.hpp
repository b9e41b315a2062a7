// How LiteRT's operators treat quantised tensors. Tenon runs each as its float form, between dequantising and
// quantising, so these rules decide the scales and the rounding of those two steps.
#pragma once

#include "tenon/graph/quantization.hpp"

namespace tenon::detail::tflite {

enum class OnCodes {
  computes,        ///< on the real numbers
  multiplies,      ///< the same, with ties to even
  weighs,          ///< the same, with weights and a bias
  joins,           ///< rescales each part
  moves,           ///< takes the codes as they are, whatever the scales of its inputs
  averages,        ///< the same, and rounds their mean
  blends,          ///< the same, and rounds their weighted sum
  ignores_scales,  ///< sees plain integers
};

/// The rules of LiteRT as it comes, with XNNPACK. Its other kernels round a few operators differently.
inline Ties ties_of(OnCodes kind, bool from_floats) {
  switch (kind) {
    case OnCodes::multiplies:
    case OnCodes::weighs: return Ties::to_even;
    case OnCodes::joins: return Ties::away_from_real_zero;
    case OnCodes::averages: return Ties::away_from_code_zero;
    default: return from_floats ? Ties::to_even : Ties::up;
  }
}

/// One of an operator's tensors. With no scales, it is not quantised.
struct CodedTensor {
  DataType type = DataType::float32;
  lower::Quantizations scales = {};
  bool is_signed_despite_type = false;

  bool is_quantized() const { return !scales.each.empty(); }
};

/// Replaces the scales that the file states by those that LiteRT goes by.
class OperatorCodes {
 public:
  /// `data` is the position of the input that weights are applied to. The weights are input 1, and the bias is last.
  OperatorCodes(OnCodes kind, std::vector<CodedTensor> inputs, std::vector<CodedTensor> outputs, std::size_t data)
      : kind_(kind), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
    for (const CodedTensor& output : outputs_)
      if (output.scales.each.size() > 1)
        fail("it has a scale for each channel of a computed tensor, which is not supported");
    if (kind == OnCodes::ignores_scales) {
      for (auto* side : {&inputs_, &outputs_})
        for (CodedTensor& tensor : *side) tensor.scales = {};
    }
    if (kind == OnCodes::moves || kind == OnCodes::averages || kind == OnCodes::blends) share_the_output_scale();
    if (kind == OnCodes::weighs && inputs_.size() > std::max<std::size_t>(data, 1)) settle_weights(data);
  }

  bool quantizes_result() const { return outputs_[0].is_quantized(); }

  Operands dequantized(Builder& b, Operands inputs) const {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs_[i].is_signed_despite_type) inputs[i] = b.cast(inputs[i], DataType::int8);  // which keeps the bits
      if (inputs_[i].is_quantized()) inputs[i] = lower::dequantize(b, inputs[i], inputs_[i].scales);
    }
    return inputs;
  }

  Operands quantized(Builder& b, Operands results) const {
    const Ties ties = ties_of(kind_, !inputs_.empty() && is_floating(inputs_[0].type));
    for (std::size_t i = 0; i < std::min(results.size(), outputs_.size()); ++i)
      if (outputs_[i].is_quantized())
        results[i] = lower::quantize(b, results[i], outputs_[i].type, outputs_[i].scales.each[0], ties);
    return results;
  }

 private:
  void share_the_output_scale() {
    const CodedTensor result = outputs_[0];
    for (auto* side : {&inputs_, &outputs_})
      for (CodedTensor& tensor : *side)
        if (tensor.type == result.type && is_code(tensor.type)) tensor.scales = result.scales;
  }

  void settle_weights(std::size_t data) {
    const CodedTensor& image = inputs_[data];
    CodedTensor &weights = inputs_[1], &bias = inputs_.back();
    if (is_floating(image.type)) {  // beside floats, weights are always signed, and symmetric
      weights.is_signed_despite_type = weights.type == DataType::uint8 && weights.is_quantized();
      for (Quantization& one : weights.scales.each) one.zero_point = 0;
    } else if (bias.type == DataType::int32 && image.is_quantized() && weights.is_quantized()) {
      bias.scales = {};  // it is added to the sums of products, and so has their scale
      for (const Quantization& one : weights.scales.each)
        bias.scales.each.push_back({image.scales.each[0].scale * one.scale, 0});
    }
  }

  OnCodes kind_;
  std::vector<CodedTensor> inputs_, outputs_;
};

}  // namespace tenon::detail::tflite
