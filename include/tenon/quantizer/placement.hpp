// Decides which tensors are quantised, and which of them share a range.
#pragma once

#include "tenon/formats/refusals.hpp"
#include "tenon/quantizer/editing.hpp"

namespace tenon::detail::quantizer {

TENON_LAZY class Placement {
 public:
  /// `kept` names the layers that stay in float.
  Placement(const Graph& graph, std::vector<std::string> kept)
      : graph_(graph), index_(graph), kept_(std::move(kept)), range_of_(graph.values.size(), no_value) {
    std::vector<std::string> names;
    for (const Layer& layer : graph.layers) names.push_back(layer.name);
    for (const std::string& name : kept_)
      if (std::count(names.begin(), names.end(), name) == 0)
        with_error_context([] { return "a layer to keep in float"; }, [&] { refuse_unknown_tensor(name, names); });
    choose(worthwhile_values());
    if (measured_.empty())
      fail("there is nothing to quantise: that takes a Conv, Gemm or MatMul with constant float weights");
    share_ranges_with_concatenations();
  }

  /// Those that need a range of their own.
  const std::vector<ValueId>& measured() const { return measured_; }
  /// The measured value whose range this one has, or no_value if it stays in float.
  ValueId range_of(ValueId value) const { return value < range_of_.size() ? range_of_[value] : no_value; }

  bool is_kept(const Layer& layer) const { return std::count(kept_.begin(), kept_.end(), layer.name) > 0; }

  /// Whether its weights are to be quantised.
  bool has_weights(const Layer& layer) const {
    const auto weights = layer.is_among("Conv Gemm MatMul") ? float_constant(graph_, layer.input(1)) : std::nullopt;
    if (!weights || is_kept(layer) || graph_.constant_of(layer.input(0))) return false;
    return layer.type == "Conv" || (weights->rank() == 2 && layer.real("alpha", 1) == 1 && layer.real("beta", 1) == 1);
  }

  /// Its first output, after the layers that a runtime fuses into it.
  ValueId result_of(const Layer& layer) const {
    const Layer* last = &layer;
    while (const Layer* next = fused_successor(*last)) last = next;
    return last->outputs[0];
  }

 private:
  /// Its values are among its input's, or between them.
  static bool keeps_range(const Layer& layer) {
    if (layer.type == "Pad") return layer.input(2) == no_value;
    return layer.is_among(
        "DepthToSpace Dropout Flatten GlobalMaxPool Identity MaxPool Reshape Resize Slice SpaceToDepth Split "
        "Squeeze Transpose Unsqueeze");
  }

  /// The inputs that must be quantised for it to run in integers. None if it cannot.
  std::vector<ValueId> quantized_inputs(const Layer& layer) const {
    if (is_kept(layer)) return {};
    if (layer.is_among("Add Concat Mul Sub")) return layer.inputs;
    const bool has_one =
        has_weights(layer) || keeps_range(layer) ||
        layer.is_among(
            "AveragePool Clip Elu Gelu GlobalAveragePool HardSigmoid HardSwish LeakyRelu Mish ReduceMean "
            "Relu Sigmoid Swish Tanh");
    return has_one ? std::vector{layer.input(0)} : std::vector<ValueId>();
  }

  /// The layer that a runtime takes into this one, so that the tensor between them stays unrounded. Null if there is
  /// none.
  const Layer* fused_successor(const Layer& layer) const {
    const std::optional<std::size_t> reader = index_.sole_reader(layer.outputs[0]);
    if (!reader) return nullptr;
    const Layer& next = graph_.layers[*reader];
    const bool clamps = next.is_among("Clip Relu") && layer.is_among("Add Conv Gemm MatMul Mul Sub");
    const bool adds_bias = layer.type == "MatMul" && next.type == "Add" &&
                           (float_constant(graph_, next.input(0)) || float_constant(graph_, next.input(1)));
    const bool is_silu = layer.is_among("HardSigmoid Sigmoid") && next.type == "Mul" &&
                         std::count(next.inputs.begin(), next.inputs.end(), layer.input(0)) > 0;
    return clamps || adds_bias || is_silu ? &next : nullptr;
  }

  /// Rounding pays only on the way to a layer with weights. So the last such layers give floats.
  std::vector<bool> worthwhile_values() const {
    std::vector<bool> worthwhile(graph_.values.size());
    const auto is_worthwhile = [&](ValueId value) { return value != no_value && worthwhile[value]; };
    for (auto layer = graph_.layers.rbegin(); layer != graph_.layers.rend(); ++layer) {
      if (!has_weights(*layer) && std::none_of(layer->outputs.begin(), layer->outputs.end(), is_worthwhile)) continue;
      for (const ValueId value : quantized_inputs(*layer))
        if (value != no_value) worthwhile[value] = true;
    }
    return worthwhile;
  }

  void measure(ValueId value) {
    if (range_of_[value] == no_value) measured_.push_back(range_of_[value] = value);
  }

  void choose(const std::vector<bool>& worthwhile) {
    const auto has_range = [&](ValueId value) { return range_of(value) != no_value; };
    for (const Layer& layer : graph_.layers) {
      if (has_weights(layer)) measure(layer.input(0));
      const std::vector<ValueId> inputs = quantized_inputs(layer);
      if (inputs.empty() || !std::all_of(inputs.begin(), inputs.end(), has_range)) continue;
      if (keeps_range(layer)) {
        for (const ValueId output : layer.outputs)
          if (output != no_value && worthwhile[output]) range_of_[output] = range_of_[inputs[0]];
      } else if (const ValueId result = result_of(layer); worthwhile[result]) {
        measure(result);
      }
      if (layer.type == "Concat" && has_range(layer.outputs[0])) concatenations_.push_back(&layer);
    }
  }

  /// What is only concatenated would be rounded twice, and copied. With the whole's range it is written in its place.
  void share_ranges_with_concatenations() {
    for (auto concat = concatenations_.rbegin(); concat != concatenations_.rend(); ++concat)
      for (const ValueId part : (*concat)->inputs)
        if (range_of_[part] == part && index_.sole_reader(part)) range_of_[part] = range_of_[(*concat)->outputs[0]];
  }

  const Graph& graph_;
  UseDef index_;
  std::vector<std::string> kept_;
  std::vector<ValueId> range_of_, measured_;
  std::vector<const Layer*> concatenations_;  ///< that run in integers
};

}  // namespace tenon::detail::quantizer
