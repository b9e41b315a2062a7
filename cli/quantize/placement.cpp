#include "placement.hpp"

#include <tenon/formats/refusals.hpp>

namespace cli::quantizer {
namespace {

/// Its values are among its input's, or between them.
bool keeps_range(const Node& node) {
  return node.is_among({"MaxPool", "GlobalMaxPool", "Resize", "Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze",
                        "Identity", "Dropout", "Slice", "Split", "Pad", "DepthToSpace", "SpaceToDepth"}) &&
         (node.type != "Pad" || node.input(2).empty());
}

template <class T>
tenon::Tensor<T> scalar_of(T value) {
  return tenon::Tensor<T>({}, {value});
}

}  // namespace

Placement::Placement(Document& document, const Names& kept)
    : document_(document), kept_(kept.begin(), kept.end()), readers_(document.readers()) {
  Names layers;
  for (const Node& node : document.nodes)
    if (!node.outputs.empty()) layers.push_back(node.name);
  for (const std::string& name : kept)
    if (std::count(layers.begin(), layers.end(), name) == 0)
      tenon::detail::blaming([] { return "--keep-float"; },
                             [&] { tenon::detail::refuse_unknown_tensor(name, layers); });
  choose();
  if (on_codes_.empty())
    fail("there is nothing to quantise: that takes a Conv, Gemm or MatMul with constant float weights");
}

bool Placement::has_weights(const Node& node) const {
  const tenon::AnyTensor* weights =
      node.is_among({"Conv", "Gemm", "MatMul"}) ? document_.weights(node.input(1)) : nullptr;
  if (!weights || kept_.count(node.name) > 0 || document_.constants.count(node.input(0)) > 0) return false;
  return node.type == "Conv" ||
         (weights->shape().rank() == 2 && node.real("alpha", 1) == 1 && node.real("beta", 1) == 1);
}

Names Placement::code_inputs(const Node& node) const {
  if (kept_.count(node.name) > 0) return {};
  if (node.is_among({"Add", "Sub", "Mul", "Concat"})) return node.inputs;
  const bool has_one = has_weights(node) || keeps_range(node) ||
                       node.is_among({"AveragePool", "GlobalAveragePool", "ReduceMean", "Relu", "Clip", "LeakyRelu",
                                      "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Elu", "Gelu", "Mish", "Swish"});
  return has_one ? Names{node.input(0)} : Names();
}

const Node* Placement::sole_reader(const std::string& tensor) const {
  const auto found = readers_.find(tensor);
  return found != readers_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
}

bool Placement::runs_into_next(const Node& node) const {
  const Node* next = sole_reader(node.outputs[0]);
  if (!next) return false;
  if (next->is_among({"Relu", "Clip"})) return node.is_among({"Conv", "Gemm", "MatMul", "Add", "Sub", "Mul"});
  if (next->is_among({"Add"}))
    return node.type == "MatMul" && (document_.weights(next->input(0)) || document_.weights(next->input(1)));
  const bool is_gate = node.is_among({"Sigmoid", "HardSigmoid"}) && next->is_among({"Mul"});  // x * gate(x)
  return is_gate && std::count(next->inputs.begin(), next->inputs.end(), node.input(0)) > 0;
}

std::string Placement::result_of(const Node& node) const {
  return runs_into_next(node) ? result_of(*sole_reader(node.outputs[0])) : node.outputs[0];
}

void Placement::choose() {
  const auto is_needed = [&](const Node& node) {
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [&](const std::string& name) { return readers_.count(name) > 0; });
  };
  // Rounding pays only on the way to a layer with weights. So the last such layers give floats.
  std::set<std::string> worthwhile;
  for (auto node = document_.nodes.rbegin(); node != document_.nodes.rend(); ++node) {
    const auto is_worthwhile = [&](const std::string& name) { return worthwhile.count(name) > 0; };
    if (!is_needed(*node) ||
        (!has_weights(*node) && std::none_of(node->outputs.begin(), node->outputs.end(), is_worthwhile)))
      continue;
    for (const std::string& name : code_inputs(*node)) worthwhile.insert(name);
  }

  const auto measure = [&](const std::string& name) {
    if (range_of_.emplace(name, name).second) measured_.push_back(name);
  };
  for (const Node& node : document_.nodes) {
    if (!is_needed(node)) continue;
    if (has_weights(node)) measure(node.input(0));
    const Names inputs = code_inputs(node);
    if (inputs.empty() ||
        !std::all_of(inputs.begin(), inputs.end(), [&](const std::string& name) { return range_of_.count(name) > 0; }))
      continue;
    on_codes_.insert(&node);
    for (const std::string& output : keeps_range(node) ? node.outputs : Names{result_of(node)}) {
      if (worthwhile.count(output) == 0) continue;
      keeps_range(node) ? static_cast<void>(range_of_[output] = range_of_[inputs[0]]) : measure(output);
    }
  }
  share_ranges_with_concatenations();
}

/// What is only concatenated would be rounded twice, and copied. With the whole's range it is written in its place.
void Placement::share_ranges_with_concatenations() {
  for (auto node = document_.nodes.rbegin(); node != document_.nodes.rend(); ++node) {
    if (node->type != "Concat" || on_codes_.count(&*node) == 0 || range_of_.count(node->outputs[0]) == 0) continue;
    for (const std::string& part : node->inputs)
      if (range_of_[part] == part && sole_reader(part)) range_of_[part] = range_of_[node->outputs[0]];
  }
}

std::string Placement::through_codes(const std::string& tensor, const tenon::Quantization& quantization,
                                     std::vector<Node>& nodes) {
  const std::string scale = document_.add_constant(tensor + "_scale", scalar_of(quantization.scale));
  const std::string zero =
      document_.add_constant(tensor + "_zero_point", scalar_of(static_cast<std::int8_t>(quantization.zero_point)));
  const std::string codes = document_.new_name(tensor + "_codes");
  nodes.push_back(document_.new_node("QuantizeLinear", {tensor, scale, zero}, codes));
  nodes.push_back(
      document_.new_node("DequantizeLinear", {codes, scale, zero}, document_.new_name(tensor + "_rounded")));
  return nodes.back().outputs[0];
}

/// Symmetric, with a scale for each output channel.
double Placement::quantize_weights(Node& node, float input_scale, std::vector<Node>& nodes) {
  const tenon::Tensor<float> reals = document_.weights(node.input(1))->as<float>();
  const int axis = node.type == "Conv" || node.integer("transB", 0) != 0 ? 0 : 1;
  const auto channels = static_cast<std::size_t>(reals.shape()[axis]), run = axis == 0 ? reals.size() / channels : 1;
  const tenon::AnyTensor* given_bias = document_.weights(node.input(2));
  const bool has_bias = given_bias && given_bias->shape() == tenon::Shape{channels};
  const tenon::Tensor<float> bias = has_bias ? given_bias->as<float>() : tenon::Tensor<float>({channels});

  // In a dead channel the weights are tiny, and their scale must still let the bias fit 32 bits.
  tenon::Tensor<float> scales =
      tenon::maximum(tenon::abs(bias) / (input_scale * 0x1p28F), 1e-30F / std::min(input_scale, 1.0F));
  for (std::size_t i = 0; i < reals.size(); ++i)
    scales[i / run % channels] = std::max(scales[i / run % channels], std::abs(reals[i]) / 127);
  tenon::Tensor<std::int8_t> codes(reals.shape());
  double noise = 0, power = 1e-300;
  for (std::size_t i = 0; i < reals.size(); ++i) {
    if (!std::isfinite(reals[i]))
      fail("layer '", node.name, "' has weights that are not finite: keep it with --keep-float");
    const double scale = scales[i / run % channels], steps = std::rint(reals[i] / scale);
    codes[i] = static_cast<std::int8_t>(steps);
    noise += (steps * scale - reals[i]) * (steps * scale - reals[i]);
    power += double{reals[i]} * reals[i];
  }

  const auto replace = [&](std::size_t input, tenon::AnyTensor values, const tenon::Tensor<float>& by, int along) {
    const std::string name = node.inputs[input],
                      zeros = document_.add_constant(name + "_zero_point", {values.type(), by.shape()});
    node.inputs[input] = document_.new_name(name + "_rounded");
    nodes.push_back(document_.new_node("DequantizeLinear",
                                       {document_.add_constant(name + "_codes", std::move(values)),
                                        document_.add_constant(name + "_scale", by), zeros},
                                       node.inputs[input]));
    nodes.back().set("axis", along);
  };
  replace(1, codes, scales, axis);
  if (has_bias) {
    const tenon::Tensor<float> bias_scales = scales * input_scale;
    replace(2, tenon::cast<std::int32_t>(tenon::floor(bias / bias_scales + 0.5F)), bias_scales, 0);
  }
  return noise / power;
}

std::vector<LayerLoss> Placement::rewrite(const std::map<std::string, RangeFinder::Choice>& ranges) {
  const auto range = [&](const std::string& tensor) {
    return range_of_.count(tensor) > 0 ? ranges.at(range_of_[tensor]) : RangeFinder::Choice();
  };
  std::vector<Node> nodes;
  std::map<std::string, std::string> rounded;
  std::vector<LayerLoss> losses;
  for (const Node& original : document_.nodes) {
    Node node = original;
    // If every reader takes the rounded tensor, the layer that writes it can give codes alone.
    for (std::string& input : node.inputs) {
      if (node.outputs.empty() || range_of_.count(input) == 0 || kept_.count(node.name) > 0) continue;
      if (rounded.count(input) == 0) rounded[input] = through_codes(input, range(input).quantization, nodes);
      input = rounded[input];
    }
    if (on_codes_.count(&original) > 0 && has_weights(original)) {
      const RangeFinder::Choice input = range(original.input(0));
      losses.push_back({node.name, input.noise, quantize_weights(node, input.quantization.scale, nodes),
                        range(result_of(original)).noise});
    }
    nodes.push_back(std::move(node));
  }
  document_.nodes = std::move(nodes);
  return losses;
}

}  // namespace cli::quantizer
