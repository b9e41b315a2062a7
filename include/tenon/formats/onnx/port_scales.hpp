// Finds what the codes of an input or output stand for. ONNX keeps that in the node that reads or writes them.
#pragma once

#include <functional>

#include "tenon/formats/onnx/node.hpp"

namespace tenon::detail::onnx {

struct PortScales {
  const std::vector<Node>& nodes;
  const std::vector<std::size_t>& order;  ///< of those that run
  std::function<std::optional<double>(const std::string&)> scalar_named;

  std::optional<Quantization> of_input(const TensorInfo& port) const {
    std::string tensor = port.name;
    for (auto position = order.begin(); position != order.end() && is_code(port.type); ++position) {
      const Node& node = nodes[*position];
      if (node.inputs.empty() || node.inputs[0] != tensor) continue;
      if (node.type == "DequantizeLinear" || node.type == "QLinearConv" || node.type == "QLinearMatMul")
        return from_inputs(node, 1, port.type);
      if (only_rearranges(node)) tensor = node.outputs[0];
    }
    return std::nullopt;
  }

  std::optional<Quantization> of_output(DataType type, std::string tensor) const {
    for (auto position = order.rbegin(); position != order.rend() && is_code(type); ++position) {
      const Node& node = nodes[*position];
      if (node.inputs.empty() || node.outputs[0] != tensor) continue;
      if (node.type == "QuantizeLinear") return from_inputs(node, 1, type);
      if (node.type == "QLinearConcat") return from_inputs(node, 0, type);
      if (node.type == "QGemm") return from_inputs(node, 7, type);
      // The other quantised operators have one or two operands first, each of three inputs.
      if (node.type.rfind("QLinear", 0) == 0) return from_inputs(node, node.inputs.size() > 6 ? 6 : 3, type);
      if (only_rearranges(node)) tensor = node.inputs[0];
    }
    return std::nullopt;
  }

 private:
  static bool only_rearranges(const Node& node) {
    constexpr std::string_view types = " Flatten Identity Reshape Squeeze Transpose Unsqueeze ";
    return types.find(' ' + node.type + ' ') != std::string_view::npos;
  }

  /// The scale is at `position`, and any zero point follows it.
  std::optional<Quantization> from_inputs(const Node& node, std::size_t position, DataType type) const {
    const bool has_zero_point = position + 1 < node.inputs.size() && !node.inputs[position + 1].empty();
    const auto scale = position < node.inputs.size() ? scalar_named(node.inputs[position]) : std::nullopt;
    const auto zero_point = has_zero_point ? scalar_named(node.inputs[position + 1]) : 0.0;
    if (!scale || !zero_point) return std::nullopt;
    const Quantization found{narrow<float>(*scale), narrow<std::int32_t>(*zero_point)};
    return is_usable(type, found) ? std::optional(found) : std::nullopt;
  }
};

}  // namespace tenon::detail::onnx
