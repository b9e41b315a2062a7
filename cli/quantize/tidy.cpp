#include "tidy.hpp"

namespace cli::quantizer {
namespace {

using Reals = tenon::Tensor<float>;

/// Replaces `node` with what means the same in opset 13.
class Upgrade {
 public:
  Upgrade(Document& document, Node node) : document_(document), node_(std::move(node)) {}

  void append_to(std::vector<Node>& nodes) {
    const tenon::Index opset = document_.opset;
    if (node_.is_among({"Squeeze", "Unsqueeze", "ReduceSum"})) make_input("axes", 1);
    if (node_.is_among({"Split"})) make_input("split", 1);
    if (node_.is_among({"Slice"}) && opset < 10)
      for (const auto& [name, position] : {std::pair("starts", 1), {"ends", 2}, {"axes", 3}})
        make_input(name, position);
    if (node_.is_among({"Clip"}) && opset < 11)
      for (const auto& [name, position] : {std::pair("min", 1), {"max", 2}}) make_scalar_input(name, position);
    if (node_.is_among({"Pad"}) && opset < 11) {
      make_input("pads", 1);
      make_scalar_input("value", 2);
    }
    if (node_.is_among({"BatchNormalization"})) node_.erase("spatial");
    if (node_.is_among({"Dropout"})) node_.erase("ratio");
    if (node_.is_among({"Upsample", "Resize"})) upgrade_resize();
    if (node_.is_among({"Softmax", "LogSoftmax"}) && node_.integer("axis", 1) != -1) return append_flat_softmax(nodes);
    nodes.push_back(node_);
  }

 private:
  void set_input(int position, const std::string& attribute, tenon::AnyTensor values) {
    node_.inputs.resize(std::max(node_.inputs.size(), static_cast<std::size_t>(position) + 1));
    node_.inputs[static_cast<std::size_t>(position)] =
        document_.add_constant(node_.name + '_' + attribute, std::move(values));
    node_.erase(attribute);
  }
  void make_input(const std::string& attribute, int position) {
    if (node_.attributes.count(attribute) == 0) return;
    const std::vector<tenon::Index> list = node_.attributes[attribute].integers;
    set_input(position, attribute,
              tenon::Tensor<tenon::Index>(tenon::TensorView<const tenon::Index>(list.data(), {list.size()})));
  }
  void make_scalar_input(const std::string& attribute, int position) {
    if (node_.attributes.count(attribute) > 0)
      set_input(position, attribute, Reals({}, {static_cast<float>(node_.real(attribute, 0))}));
  }

  void upgrade_resize() {
    if (node_.type == "Resize" && document_.opset >= 11) {
      if (node_.encoded.count("coordinate_transformation_mode") > 0 &&
          node_.attributes["coordinate_transformation_mode"].text == "tf_half_pixel_for_nn")
        fail("layer '", node_.name,
             "' resizes in a way that opset 13 has dropped: export the model with that opset or a later one");
      return;
    }
    if (node_.attributes.count("scales") > 0) {
      const std::vector<double> scales = node_.attributes["scales"].reals;
      set_input(1, "scales", tenon::cast<float>(tenon::TensorView<const double>(scales.data(), {scales.size()})));
    }
    node_.type = "Resize";
    node_.inputs = {node_.input(0), "", node_.input(1)};
    if (node_.encoded.count("mode") > 0 && node_.attributes["mode"].text == "bilinear") node_.set("mode", "linear");
    node_.set("coordinate_transformation_mode", "asymmetric");
    node_.set("nearest_mode", old_rounding());
  }

  /// Before opset 11, an axis that shrinks rounded up, and any other down.
  const char* old_rounding() const {
    const tenon::AnyTensor* scales = document_.weights(node_.input(2));
    const bool is_nearest = node_.attributes.count("mode") == 0 || node_.attributes.at("mode").text == "nearest";
    if (!is_nearest || !scales || tenon::reduce_min(scales->view<float>()).item() >= 1) return "floor";
    if (tenon::reduce_max(scales->view<float>()).item() > 1)
      fail("layer '", node_.name,
           "' shrinks one axis and enlarges another, which opset 13 would round differently: export the model with "
           "that opset or a later one");
    return "ceil";
  }

  /// It used to take all the axes from its own on as one.
  void append_flat_softmax(std::vector<Node>& nodes) {
    const std::string x = node_.input(0), y = node_.outputs.at(0);
    const std::string shape = document_.new_name(y + "_shape"), rows = document_.new_name(y + "_rows"),
                      flat = document_.new_name(y + "_flat");
    nodes.push_back(document_.new_node("Shape", {x}, shape));
    nodes.push_back(document_.new_node("Flatten", {x}, rows));
    nodes.back().set("axis", node_.integer("axis", 1));
    node_.set("axis", 1);
    std::tie(node_.inputs, node_.outputs) = std::pair(Names{rows}, Names{flat});
    nodes.push_back(node_);
    nodes.push_back(document_.new_node("Reshape", {flat, shape}, y));
  }

  Document& document_;
  Node node_;
};

/// Weights often come through a Reshape, a Transpose or an Identity.
void compute_weights(Document& document, const std::vector<tenon::Input>& sample) {
  const auto readers = document.readers();
  std::set<std::string> computed;
  Names wanted;
  for (const Node& node : document.nodes) {
    const auto is_fixed = [&](const std::string& name) {
      return name.empty() || computed.count(name) + document.constants.count(name) > 0;
    };
    if (node.outputs.size() != 1 || readers.count(node.outputs[0]) == 0 ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_fixed))
      continue;
    computed.insert(node.outputs[0]);
    const std::vector<const Node*>& all = readers.at(node.outputs[0]);
    const auto takes_weights = [](const Node* reader) {
      return reader && reader->is_among({"Conv", "Gemm", "MatMul", "BatchNormalization", "Add"});
    };
    if (std::all_of(all.begin(), all.end(), takes_weights)) wanted.push_back(node.outputs[0]);
  }
  if (wanted.empty()) return;
  tenon::Outputs values = tenon::Network(document.model(wanted)).run(sample);
  for (Node& node : document.nodes) {
    if (node.outputs.empty() || std::count(wanted.begin(), wanted.end(), node.outputs[0]) == 0) continue;
    document.constants[node.outputs[0]] = std::move(values[node.outputs[0]]);
    node.outputs.clear();
  }
}

/// The factor and then the shift for each channel that `next` applies to the output of a convolution, if that is all
/// it does.
std::optional<std::pair<Reals, Reals>> by_channel(const Document& document, const Node& conv, const Node& next) {
  const tenon::Shape& weights = document.weights(conv.input(1))->shape();
  Reals ones({weights[0]});
  ones.fill(1);
  if (next.is_among({"BatchNormalization"}) && next.outputs.size() == 1) {
    std::vector<Reals> terms;  // the scale, the shift, the mean and the variance
    for (std::size_t position = 1; position <= 4; ++position)
      if (const auto* term = document.weights(next.input(position)); term && term->shape() == ones.shape())
        terms.push_back(term->as<float>());
    if (terms.size() != 4) return std::nullopt;
    const Reals factor = terms[0] / tenon::sqrt(terms[3] + static_cast<float>(next.real("epsilon", 1e-5)));
    if (!std::isfinite(tenon::sum(factor).item())) return std::nullopt;  // which would turn infinities into NaNs
    return std::pair(factor, terms[1] - terms[2] * factor);
  }
  const tenon::AnyTensor* addend =
      next.is_among({"Add"}) ? document.weights(next.input(next.input(0) == conv.outputs[0] ? 1 : 0)) : nullptr;
  if (!addend) return std::nullopt;
  const int channel_axis = addend->shape().rank() - weights.rank() + 1;
  if (channel_axis < 0 || channel_axis > 1 || addend->shape()[channel_axis] != weights[0] ||
      addend->size() != ones.size())
    return std::nullopt;
  return std::pair(ones, addend->as<float>().reshape({-1}));
}

bool fold_into(Document& document, Node& conv, const Node& next) {
  const tenon::AnyTensor *weights = document.weights(conv.input(1)), *bias = document.weights(conv.input(2));
  const auto terms = weights && (bias || conv.input(2).empty()) ? by_channel(document, conv, next) : std::nullopt;
  if (!terms) return false;
  const auto& [factor, shift] = *terms;
  const Reals scaled = weights->as<float>().reshape({factor.size(), -1}) * Reals(factor).reshape({-1, 1});
  conv.inputs = {conv.input(0), document.add_constant(conv.name + "_weights", Reals(scaled).reshape(weights->shape())),
                 document.add_constant(conv.name + "_bias", bias ? bias->as<float>() * factor + shift : shift)};
  conv.outputs = next.outputs;
  return true;
}

}  // namespace

void upgrade_opset(Document& document) {
  constexpr tenon::Index wanted = 13;
  if (document.opset < 7)
    fail("its opset is ", document.opset, ", which is too old to quantise: export it with opset 7 or a later one");
  if (document.opset >= wanted) return;
  for (const Node& node : std::exchange(document.nodes, {})) Upgrade(document, node).append_to(document.nodes);
  document.opset = wanted;
}

void fold_layers(Document& document, const std::vector<tenon::Input>& sample) {
  compute_weights(document, sample);
  const auto readers = document.readers();
  for (Node& node : document.nodes) {
    while (node.is_among({"Conv"}) && node.outputs.size() == 1 && readers.count(node.outputs[0]) > 0) {
      const std::vector<const Node*>& next = readers.at(node.outputs[0]);
      if (next.size() != 1 || !next[0] || !fold_into(document, node, *next[0])) break;
      document.nodes[static_cast<std::size_t>(next[0] - document.nodes.data())].outputs.clear();
    }
  }
}

}  // namespace cli::quantizer
