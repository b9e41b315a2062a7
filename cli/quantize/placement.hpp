// Decides which tensors become codes, and writes the QuantizeLinear and DequantizeLinear nodes for them.
#pragma once

#include "document.hpp"
#include "ranges.hpp"

namespace cli::quantizer {

struct LayerLoss {
  std::string name;
  double from_input, from_weights, from_output;  ///< each as in RangeFinder::Choice::noise

  double total() const { return from_input + from_weights + from_output; }
};

class Placement {
 public:
  /// `kept` names the layers that stay in float.
  Placement(Document& document, const Names& kept);

  /// Those that need a range of their own.
  const Names& measured() const { return measured_; }
  /// Gives what each quantised layer with weights loses by itself.
  std::vector<LayerLoss> rewrite(const std::map<std::string, RangeFinder::Choice>& ranges);

 private:
  bool has_weights(const Node& node) const;
  /// The inputs that must be codes for it to work on codes. None if it cannot.
  Names code_inputs(const Node& node) const;
  const Node* sole_reader(const std::string& tensor) const;
  /// Whether a runtime takes the next node into this one, so that the tensor between them stays unrounded.
  bool runs_into_next(const Node& node) const;
  /// Its first output, after the nodes that it runs into.
  std::string result_of(const Node& node) const;

  void choose();
  void share_ranges_with_concatenations();
  std::string through_codes(const std::string& tensor, const tenon::Quantization& quantization,
                            std::vector<Node>& nodes);
  double quantize_weights(Node& node, float input_scale, std::vector<Node>& nodes);

  Document& document_;
  std::set<std::string> kept_;
  std::map<std::string, std::vector<const Node*>> readers_;
  std::map<std::string, std::string> range_of_;  ///< for each tensor of codes: the one whose range it has
  std::set<const Node*> on_codes_;
  Names measured_;
};

}  // namespace cli::quantizer
