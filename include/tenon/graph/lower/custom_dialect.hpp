// The layers whose meaning the user has given.
#pragma once

#include "tenon/graph/ir/custom_operator.hpp"
#include "tenon/graph/lower/host_loops.hpp"
#include "tenon/graph/lower/layer_use.hpp"

namespace tenon::detail {

TENON_SETUP Operands lower_custom(const LayerUse& use) {
  std::vector<TensorInfo> inputs;
  for (std::size_t i = 0; i < use.inputs.size(); ++i) {
    inputs.push_back({"", use.inputs[i].type(), use.inputs[i].shape()});
    if (!use.inputs[i]) continue;
    const Value& value = use.graph.values[use.layer.inputs[i]];
    inputs.back().name = value.name;
    if (value.quantization.each.size() == 1) inputs.back().quantization = value.quantization.each[0];
  }
  std::vector<TensorDesc> outputs;
  for (const TensorInfo& output : use.layer.custom->outputs(inputs, make<OperatorAttributes>(use.layer))) {
    if (!output.has_fixed_shape())
      fail("CustomOperator::outputs gave ", output.type_and_shape(), ": give every extent");
    outputs.push_back(dense(working_type(output.type), *output.shape));
  }
  if (outputs.size() != use.layer.outputs.size())
    fail("CustomOperator::outputs gave ", counted(outputs.size(), "output"), ", but the layer has ",
         use.layer.outputs.size());
  const auto loop = [layer = std::make_shared<const Layer>(use.layer)](const HostTensors& tensors) {
    layer->custom->run(make<OperatorCall>(*layer, tensors));
  };
  return lower::emit_on_dense(use.b, HostLoopOp{"custom", loop, 0, /*is_custom=*/true}, use.inputs, outputs);
}

/// Gives a layer that a reader has made the user's meaning.
TENON_SETUP void make_custom(Layer& layer, const CustomOperator& op) {
  static const Dialect dialect{"custom", lower_custom};
  if (!op.outputs || !op.run) fail("the operator given for ", layer.type, " needs both of its functions");
  for (const Attribute& attribute : layer.attributes)
    if (attribute.kind == Attribute::Kind::subgraph)
      fail(layer.label(), " has a subgraph, which no operator of one's own can take");
  layer.dialect = &dialect;
  layer.custom = std::make_shared<const CustomOperator>(op);
}

}  // namespace tenon::detail
