// What the lowering of all TFLite operators shares.
#pragma once

#include "tenon/graph/lower/hybrid.hpp"
#include "tenon/graph/lower/indexing.hpp"
#include "tenon/graph/lower/logic.hpp"
#include "tenon/graph/lower/lower_graph.hpp"
#include "tenon/graph/lower/padding.hpp"

namespace tenon::detail::tflite {

/// The one that the options fuse in.
TENON_SETUP UnaryFunction activation_of(const LayerUse& use) {
  const UnaryFunction functions[] = {
      {}, {Unary::clamp, 0, UnaryFunction::no_limit}, {Unary::clamp, -1, 1}, {Unary::clamp, 0, 6}, {Unary::tanh}};
  const std::size_t choice = to_size(use.integer("activation", 0));
  if (choice >= std::size(functions)) fail("its fused activation number ", choice, " is not supported");
  return functions[choice];
}

TENON_SETUP Operand activated(const LayerUse& use, const Operand& x) {
  return lower::unary(use.b, activation_of(use), x);
}

/// Present for a layer that LiteRT runs on integers though its input is float.
TENON_SETUP std::optional<lower::HybridWeights> hybrid_weights(const LayerUse& use, const Operand& weights) {
  const Operand x = use.input();
  const bool takes_floats =
      use.graph.values[use.layer.inputs[0]].stored_type == DataType::float32 && is_present(x.desc);
  if (!takes_floats || use.b.dequantized_from(x) || use.graph.float_activations || !use.b.is_for_host())
    return std::nullopt;
  const std::optional<DataType> stored = use.graph.values[use.layer.inputs[1]].stored_type;
  return stored && is_quantized_type(*stored) ? lower::hybrid_weights(use.b, weights) : std::nullopt;
}

TENON_SETUP const Value& result_of(const LayerUse& use) { return use.graph.values[use.layer.outputs[0]]; }

/// The type that the file declares for the first output.
TENON_SETUP DataType result_type(const LayerUse& use) {
  return result_of(use).type_inside(*result_of(use).stored_type);
}

/// In the type that the file declares for the output at `position`, if there is one.
TENON_SETUP Operand as_result(const LayerUse& use, std::size_t position, const Operand& x) {
  return use.wants(position) ? use.b.cast(x, *use.graph.values[use.layer.outputs[position]].stored_type) : x;
}

}  // namespace tenon::detail::tflite
