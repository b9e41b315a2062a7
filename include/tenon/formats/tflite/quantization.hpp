// How LiteRT's operators treat quantised tensors. Tenon runs each as its float form, between dequantising and
// quantising, so these rules decide the scales and the rounding of those two steps.
#pragma once

#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail::tflite {

enum class ScaleRule {
  computes,        ///< on the real numbers
  multiplies,      ///< the same, with ties to even
  weighs,          ///< the same, with weights and a bias
  recurs,          ///< on the real numbers, unless it has an integer form of its own; and it keeps state
  joins,           ///< rescales each part
  moves,           ///< takes the quantised values as they are, whatever the scales of its inputs
  averages,        ///< the same, and rounds their mean
  blends,          ///< the same, and rounds their weighted sum
  ignores_scales,  ///< sees plain integers
};

/// The rules of LiteRT as it comes, with XNNPACK. Its other kernels round a few operators differently.
TENON_SETUP Ties ties_of(ScaleRule kind, bool from_floats) {
  switch (kind) {
    case ScaleRule::multiplies:
    case ScaleRule::weighs: return Ties::to_even;
    case ScaleRule::joins: return Ties::away_from_real_zero;
    case ScaleRule::averages: return Ties::away_from_integer_zero;
    default: return from_floats ? Ties::to_even : Ties::up;
  }
}

/// One of an operator's tensors. With no scales, it is not quantised.
struct TensorScales {
  DataType type = DataType::float32;
  Quantizations scales = {};
  bool is_signed_despite_type = false;

  bool is_quantized() const { return !scales.each.empty(); }
};

/// Replaces the scales that the file states by those that LiteRT goes by.
TENON_LAZY class OperatorScales {
 public:
  OperatorScales(ScaleRule kind, const Graph& graph, const Layer& layer)
      : kind_(kind), inputs_(as_stated(graph, layer.inputs)), outputs_(as_stated(graph, layer.outputs)) {
    // The position of the input that weights are applied to. The weights are input 1, and the bias is last.
    const std::size_t data = layer.type == "TRANSPOSE_CONV" ? 2 : 0;
    for (const TensorScales& output : outputs_)
      if (output.scales.each.size() > 1)
        fail("it has a scale for each channel of a computed tensor, which is not supported");
    if (kind == ScaleRule::ignores_scales) {
      for (auto* side : {&inputs_, &outputs_})
        for (TensorScales& tensor : *side) tensor.scales = {};
    }
    if (kind == ScaleRule::moves || kind == ScaleRule::averages || kind == ScaleRule::blends) share_the_output_scale();
    if (kind == ScaleRule::recurs && !inputs_.empty() && is_floating(inputs_[0].type))
      for (TensorScales& tensor : inputs_) make_symmetric(tensor);
    if (kind == ScaleRule::weighs && inputs_.size() > std::max<std::size_t>(data, 1)) settle_weights(data);
  }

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
      if (outputs_[i].is_quantized() && (kind_ != ScaleRule::recurs || is_floating(results[i].type())))
        results[i] = lower::quantize(b, results[i], outputs_[i].type, outputs_[i].scales.each[0], ties);
    return results;
  }

 private:
  static std::vector<TensorScales> as_stated(const Graph& graph, const std::vector<ValueId>& values) {
    std::vector<TensorScales> tensors(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      if (values[i] != no_value)
        tensors[i] = {*graph.values[values[i]].stored_type, graph.values[values[i]].quantization};
    return tensors;
  }

  /// Beside floats, weights are always signed, and symmetric.
  static void make_symmetric(TensorScales& weights) {
    weights.is_signed_despite_type = weights.type == DataType::uint8 && weights.is_quantized();
    for (Quantization& one : weights.scales.each) one.zero_point = 0;
  }

  void share_the_output_scale() {
    const TensorScales result = outputs_[0];
    for (auto* side : {&inputs_, &outputs_})
      for (TensorScales& tensor : *side)
        if (tensor.type == result.type && (is_quantized_type(tensor.type) || tensor.type == DataType::int16))
          tensor.scales = result.scales;
  }

  void settle_weights(std::size_t data) {
    const TensorScales& image = inputs_[data];
    TensorScales &weights = inputs_[1], &bias = inputs_.back();
    const bool has_bias = &bias != &image && &bias != &weights;
    if (is_floating(image.type)) {
      make_symmetric(weights);
    } else if (has_bias && (bias.type == DataType::int32 || bias.type == DataType::int64) && image.is_quantized() &&
               weights.is_quantized()) {
      bias.scales = {};  // it is added to the sums of products, and so has their scale
      for (const Quantization& one : weights.scales.each)
        bias.scales.each.push_back({image.scales.each[0].scale * one.scale, 0});
    }
  }

  ScaleRule kind_;
  std::vector<TensorScales> inputs_, outputs_;
};

}  // namespace tenon::detail::tflite
