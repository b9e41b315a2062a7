// Several element-wise operations as one.
#pragma once

#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

/// A straight-line program on floats, whose last link gives the output. Each link rounds as it would by itself.
/// All inputs have the output's shape.
struct ChainOp {
  struct Source {
    enum class Kind { none, input, scalar, link } kind = Kind::none;
    std::size_t position = 0;  ///< of the input, or of an earlier link
    float value = 0;
  };
  struct Link {
    ElementwiseOp op;
    std::array<Source, 3> sources;
  };

  static constexpr std::size_t max_links = 32;
  std::vector<Link> links;
};

TENON_LAZY bool works_in_place(const ChainOp&, std::size_t) { return true; }

TENON_LAZY void reference(const ChainOp& op, const WideTensors<double>& tensors) {
  using Kind = ChainOp::Source::Kind;
  for (std::size_t i = 0; i < tensors.output.size(); ++i) {
    float results[ChainOp::max_links] = {};
    const auto value_of = [&](const ChainOp::Source& source) -> double {
      if (source.kind == Kind::input) return tensors.inputs[source.position].data()[i];
      return source.kind == Kind::link ? results[source.position] : source.value;
    };
    for (std::size_t number = 0; number < op.links.size(); ++number) {
      const auto& [step, sources] = op.links[number];
      const double result = combine(step.binary, value_of(sources[0]), value_of(sources[1]));
      results[number] =
          static_cast<float>(step.unary(sources[2].kind == Kind::none ? result : result + value_of(sources[2])));
    }
    tensors.output.data()[i] = results[op.links.size() - 1];
  }
}

}  // namespace tenon::detail
