// An ONNX model that can be edited and written again.
#pragma once

#include <map>
#include <set>
#include <tenon/formats/onnx/messages.hpp>

#include "../common.hpp"

namespace cli::quantizer {

using Names = std::vector<std::string>;

struct Node : tenon::detail::onnx::Node {
  std::map<std::string, std::string> encoded;  ///< each attribute, as the file has it

  bool is_among(std::initializer_list<std::string_view> types) const;
  /// Empty if it is left out.
  std::string input(std::size_t position) const { return position < inputs.size() ? inputs[position] : ""; }
  tenon::Index integer(const std::string& attribute, tenon::Index otherwise) const;
  double real(const std::string& attribute, double otherwise) const;
  void set(const std::string& attribute, tenon::Index value);
  void set(const std::string& attribute, const std::string& value);
  void erase(const std::string& attribute);
};

/// What the model computes in half precision, this computes in float.
class Document {
 public:
  Document(const std::string& path, const tenon::ModelLimits& limits);

  /// Without the nodes and constants that no output needs.
  std::string bytes() const;
  /// In Tenon. Gives these tensors in place of the outputs, if there are any.
  tenon::Model model(const Names& wanted = {}) const;

  /// A name like this one that nothing has yet.
  std::string new_name(const std::string& like);
  std::string add_constant(const std::string& like, tenon::AnyTensor values);
  /// Named after its one output.
  Node new_node(const std::string& type, const Names& inputs, const std::string& output);
  /// Null unless it is a constant of float.
  const tenon::AnyTensor* weights(const std::string& name) const;

  /// The nodes that the outputs need, for each tensor that they read. An output counts as a null reader.
  std::map<std::string, std::vector<const Node*>> readers() const;

  tenon::Index opset = 0;
  std::vector<Node> nodes;
  std::map<std::string, tenon::AnyTensor> constants;
  Names outputs;
  std::map<std::string, std::string> properties;

 private:
  tenon::ModelLimits limits_;
  void add_port(const tenon::detail::onnx::Message& port, bool is_input);

  std::set<std::string> names_, truths_;  ///< the latter are the constants that are booleans
  std::string ports_;                     ///< encoded
  tenon::Index ir_version_ = 0;
};

}  // namespace cli::quantizer
