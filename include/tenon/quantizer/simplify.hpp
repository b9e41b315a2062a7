// Brings a float graph into the form that quantises best: float throughout, constant weights, and batch norms folded.
//
// It computes nothing itself. It lowers layers as planning would, and takes the constants that the planner arrives at.
#pragma once

#include "tenon/graph/passes/weight_folding.hpp"
#include "tenon/quantizer/editing.hpp"

namespace tenon::detail::quantizer {

TENON_SETUP void widen_halves(Graph& graph) {
  for_each_list(graph.layers, [](std::vector<Layer>& layers) {
    for (Layer& layer : layers) {
      if (!layer.is_among("Cast CastLike") || !layer.find("to")) continue;
      layer.type = "Cast";
      layer.inputs.resize(1);
      if (layer.integer("to") == onnx::half_code) layer.set_integer("to", onnx::float_code);
    }
  });
}

/// The elements of a constant operand, in a shape of the same size.
TENON_SETUP std::shared_ptr<const Constant> constant_from(Builder& builder, const Operand& x, const Shape& shape) {
  return make_constant(erase_type(TensorView<const float>(builder.values_of<float>(x).data(), shape)));
}

/// Weights often come through a Reshape, a Transpose or an Identity.
TENON_SETUP void fold_constant_weights(Graph& graph, const Builder::Evaluate& evaluate) {
  const UseDef index(graph);
  const auto takes_weights = [&](std::size_t reader) {
    return reader != UseDef::caller && graph.layers[reader].is_among("Add BatchNormalization Conv Gemm MatMul");
  };
  Builder builder(evaluate, Builder::Target::reference, graph.limits);
  ValueOperands values = lower_constants(builder, graph, {graph.layers});
  for (Layer& layer : graph.layers) {
    bool is_constant = layer.outputs.size() == 1 && !layer.find("body");
    for_each_read(layer, [&](ValueId value) { is_constant = is_constant && values[value]; });
    if (!is_constant) continue;
    with_error_context([&] { return layer.label(); }, [&] { lower_layer(builder, graph, values, layer); });
    const Operand& result = values[layer.outputs[0]];
    const UseDef::Nodes& readers = index.readers(layer.outputs[0]);
    if (result.type() == DataType::float32 && std::all_of(readers.begin(), readers.end(), takes_weights))
      graph.values[std::exchange(layer.outputs[0], no_value)].constant = constant_from(builder, result, result.shape());
  }
}

/// Makes `conv` do the work of `next` too, if all the steps of that fold into its weights and bias.
TENON_SETUP bool fold_into_conv(Graph& graph, const Builder::Evaluate& evaluate, Layer& conv, const Layer& next) {
  const auto plain = float_constant(graph, conv.input(1));
  const bool has_bias = conv.input(2) != no_value;
  if (!plain || plain->rank() < 3 || (has_bias && !float_constant(graph, conv.input(2)))) return false;
  if (!next.is_among("Add BatchNormalization Div Mul Sub")) return false;

  // On a result of one pixel, a constant that is not per channel shows by enlarging it.
  const Shape shape = plain->shape(), pixel = spliced(repeated(1, shape.rank()), channel_axis, 1, {shape[0]});
  Builder builder(evaluate, Builder::Target::reference, graph.limits);
  Operand result = builder.input(dense(DataType::float32, pixel));
  Operands inputs;
  ValueOperands no_values;
  for (const ValueId value : next.inputs) {
    if (value != conv.outputs[0] && !float_constant(graph, value)) return false;
    inputs.push_back(value == conv.outputs[0] ? result : builder.constant(graph.values[value].constant));
  }
  if (next.dialect->lower({builder, graph, no_values, next, inputs, next.version})[0].shape() != pixel) return false;

  Operand weights =
      lower::reshape(builder, builder.constant(graph.values[conv.input(1)].constant), {1, shape[0], shape[1], 1, -1});
  Operand bias = has_bias ? builder.constant(graph.values[conv.input(2)].constant) : Operand();
  for (const Step& step : builder.program().steps) {
    const auto* op = step.op.as<ElementwiseOp>();
    const bool result_is_first = step.inputs[0].storage == result.storage;
    if (!op || !(result_is_first || commutes(op->binary))) return false;
    if (!fold_into_weights(builder, weights, bias, op->binary, step.inputs[result_is_first ? 1 : 0])) return false;
    result = step.output();
  }

  conv.inputs = {conv.input(0), graph.add_value(conv.name + "_weights", constant_from(builder, weights, shape))};
  if (bias) conv.inputs.push_back(graph.add_value(conv.name + "_bias", constant_from(builder, bias, {shape[0]})));
  conv.outputs = {next.outputs[0]};
  return true;
}

TENON_SETUP void fold_into_convs(Graph& graph, const Builder::Evaluate& evaluate) {
  const UseDef index(graph);
  for (Layer& layer : graph.layers) {
    while (layer.type == "Conv") {
      const std::optional<std::size_t> next = index.sole_reader(layer.outputs[0]);
      if (!next || !fold_into_conv(graph, evaluate, layer, graph.layers[*next])) break;
      graph.layers[*next].outputs.clear();
    }
  }
}

TENON_SETUP void simplify(Graph& graph, const Builder::Evaluate& evaluate) {
  widen_halves(graph);
  fold_constant_weights(graph, evaluate);
  remove_dead_layers(graph);
  fold_into_convs(graph, evaluate);
  remove_dead_layers(graph);
}

}  // namespace tenon::detail::quantizer
