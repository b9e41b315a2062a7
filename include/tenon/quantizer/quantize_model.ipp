// The definition of quantize_model.hpp: simplify, place, calibrate, and write.
#pragma once

#include "tenon/formats/readers.hpp"
#include "tenon/quantizer/quantize_model.hpp"

#if TENON_HAS_ONNX
#include "tenon/executor/evaluate.hpp"
#include "tenon/formats/onnx/writer.hpp"
#include "tenon/quantizer/opset_upgrade.hpp"
#include "tenon/quantizer/qdq.hpp"
#include "tenon/quantizer/simplify.hpp"

namespace tenon::detail::quantizer {

/// Gives a range for each value, of which only the `measured` count. A file need not declare the types of the graph's
/// outputs, so this also notes what they turn out to be.
TENON_SETUP std::vector<Range> calibrate(const Context& context, Graph& graph, const std::vector<ValueId>& measured,
                                         const CalibrationSamples& samples) {
  Graph probe = graph;
  for (const ValueId value : measured)
    probe.add_output({graph.values[value].name, DataType::float32, std::nullopt}, value);
  const Network network(context, make<Model>(std::move(probe)));
  const std::size_t first = graph.outputs.size();

  std::vector<RangeFinder<>> finders(measured.size());
  bool has_samples = false;
  samples([&](const std::vector<Input>& inputs) {
    const Outputs values = network.run(inputs);
    for (std::size_t i = 0; i < first; ++i) graph.outputs[i].type = values[i].type();
    for (std::size_t i = 0; i < measured.size(); ++i)
      if (!finders[i].widen(values[first + i].view<float>()))
        fail("it makes '", graph.values[measured[i]].name, "' infinite or NaN: check how the samples are scaled");
    has_samples = true;
  });
  if (!has_samples) fail("there are no samples to calibrate on: give some typical inputs");
  samples([&](const std::vector<Input>& inputs) {
    const Outputs values = network.run(inputs);
    for (std::size_t i = 0; i < measured.size(); ++i) finders[i].count(values[first + i].view<float>());
  });

  std::vector<Range> ranges(graph.values.size());
  for (std::size_t i = 0; i < measured.size(); ++i) ranges[measured[i]] = finders[i].choose();
  return ranges;
}

/// Returns the opset of its layers.
TENON_SETUP Index check_quantizable(Graph& graph) {
  Index opset = per_channel_opset;
  for_each_list(graph.layers, [&](const std::vector<Layer>& layers) {
    for (const Layer& layer : layers) {
      if (layer.is_among("DequantizeLinear DynamicQuantizeLinear QGemm") || layer.type.rfind("QLinear", 0) == 0)
        fail("the model is quantised already: start from the float model");
      if (layer.dialect != onnx::standard_dialect())
        fail(layer.label(), " is no standard ONNX layer, and so cannot be written");
      opset = layer.version;
    }
  });
  return opset;
}

TENON_SETUP QuantizedModel quantize_graph(const Context& context, Graph graph, const CalibrationSamples& samples,
                                          const QuantizeOptions& options) {
  const Index opset = upgrade_opset(graph, check_quantizable(graph));
  simplify(graph, evaluator_on(backend_of(context).host()));
  const Placement<> placement(graph, options.keep_float);
  std::vector<LayerNoise> noises =
      insert_qdq(graph, placement, calibrate(context, graph, placement.measured(), samples));
  if (options.properties) graph.metadata.properties = *options.properties;
  return {onnx::GraphWriter<>(graph).model(opset), std::move(noises)};
}

}  // namespace tenon::detail::quantizer
#endif

namespace tenon {

TENON_DEFINE QuantizedModel quantize_model([[maybe_unused]] const Context& context, [[maybe_unused]] const Model& model,
                                           [[maybe_unused]] const CalibrationSamples& samples,
                                           [[maybe_unused]] const QuantizeOptions& options) {
#if TENON_HAS_ONNX
  const detail::FloatMode mode;
  if (model.format() == ModelFormat::onnx)
    return detail::quantizer::quantize_graph(context, detail::graph_of(model), samples, options);
#endif
  detail::fail(
      "only a model from an ONNX file can be quantised: export it to ONNX, or let the TFLite converter quantise it");
}

}  // namespace tenon
