// Follows which tensors ONNX would hold as booleans or halves. Inside a network both are floats, so an operand cannot
// tell.
#pragma once

#include <unordered_map>

#include "tenon/formats/onnx/node.hpp"
#include "tenon/formats/onnx/tensors.hpp"

namespace tenon::detail::onnx {

class DeclaredTypes {
 public:
  void declare(const std::string& tensor, Index code) {
    if (code == bool_code || code == half_code) codes_[tensor] = code;
  }
  /// 0 for any other type.
  Index of(const std::string& tensor) const { return codes_.count(tensor) > 0 ? codes_.at(tensor) : 0; }

  /// For each node in turn. A CastLike to one of the two types gets the attribute of a Cast.
  void follow(Node& node) {
    const Index code = result_of(node);
    for (const std::string& output : node.outputs) declare(output, code);
    if (node.type == "CastLike" && code != 0) node.attributes["to"].integers = {code};
  }

 private:
  Index result_of(const Node& node) const {
    const auto is_among = [&](std::string_view types) {
      return types.find(' ' + node.type + ' ') != std::string_view::npos;
    };
    const auto like_input = [&](std::size_t position) {
      return position < node.inputs.size() ? of(node.inputs[position]) : 0;
    };
    const auto attribute = [&](const char* name) {
      return node.attributes.count(name) > 0 ? node.attributes.at(name) : Attribute();
    };
    if (is_among(" And Equal Greater GreaterOrEqual Less LessOrEqual Not Or Xor ")) return bool_code;
    if (is_among(" ArgMax ArgMin QuantizeLinear Shape Size ")) return 0;
    if (is_among(" CastLike DequantizeLinear Where ")) return like_input(1);
    if (is_among(" Constant ConstantOfShape ")) return attribute("value").tensor_type;
    if (node.type == "Cast") return attribute("to").integers.empty() ? 0 : attribute("to").integers[0];
    return like_input(0);
  }

  std::unordered_map<std::string, Index> codes_;
};

}  // namespace tenon::detail::onnx
