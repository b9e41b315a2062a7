// From a Graph and its inputs to an optimised Program.
#pragma once

#include "tenon/graph/copy_elision.hpp"
#include "tenon/graph/fusion.hpp"
#include "tenon/graph/graph.hpp"
#include "tenon/graph/integer_steps.hpp"

namespace tenon::detail {

inline void lower_graph(Builder& builder, const Graph& graph, const std::vector<RawView>& inputs) {
  Operands values(graph.values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    if (graph.values[i]) values[i] = builder.constant(graph.values[i]);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    values[graph.input_values[i]] = builder.cast(builder.input(inputs[i]), working_type(graph.inputs[i].type));

  for (std::size_t position = 0; position < graph.layers.size(); ++position) {
    const Graph::Layer& layer = graph.layers[position];
    Operands given;
    for (const std::size_t value : layer.inputs) given.push_back(value == Graph::no_value ? Operand() : values[value]);
    builder.begin_layer({position});
    blaming([&] { return text("layer '", layer.name, "' (", layer.type, ')'); },
            [&] {
              const Operands results = layer.lower(builder, given);
              for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
                if (layer.outputs[i] == Graph::no_value) continue;
                if (i >= results.size())
                  fail("Tenon does not compute its output number ", i + 1, ": export the model without it");
                builder.allowance().check(results[i].desc);
                values[layer.outputs[i]] = results[i];
              }
            });
  }

  builder.begin_layer({});
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const Operand& value = values[graph.output_values[i]];
    const DataType declared = graph.outputs[i].type;
    builder.output(value, working_type(declared) == value.type() ? declared : value.type());
  }
}

/// Drops the steps that no output needs, and lets go of the constants that no step reads, unless a later pass may.
inline void remove_dead_code(Program& program, bool keeps_constants = false) {
  std::vector<bool> needed;
  for (const Storage& storage : program.storages) needed.push_back(storage.kind == Storage::Kind::output);
  program.steps = program.steps_for(needed);
  for (std::size_t i = 0; i < needed.size() && !keeps_constants; ++i)
    if (!needed[i]) program.storages[i] = {};
}

inline void optimize(Builder& builder) {
  const bool works_on_codes = builder.is_for_host() && builder.is_quantized();
  remove_dead_code(builder.program(), works_on_codes);
  Fusion(builder).run();
  remove_dead_code(builder.program(), works_on_codes);
  if (works_on_codes) {
    IntegerSteps(builder).run();
    remove_dead_code(builder.program());
  }
  for (const Step& step : builder.program().steps)
    for (const Operand& input : step.inputs) builder.constant_for(input);  // those that were deferred
  elide_copies(builder.program());
}

}  // namespace tenon::detail
