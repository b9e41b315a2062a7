// What the lowering of all TFLite operators shares.
#pragma once

#include "tenon/graph/lower/indexing.hpp"
#include "tenon/graph/lower/layer_use.hpp"
#include "tenon/graph/lower/logic.hpp"
#include "tenon/graph/lower/padding.hpp"

namespace tenon::detail::tflite {

/// With the activation that the options fuse in.
TENON_SETUP Operand activated(const LayerUse& use, const Operand& x) {
  const UnaryFunction functions[] = {
      {}, {Unary::clamp, 0, UnaryFunction::no_limit}, {Unary::clamp, -1, 1}, {Unary::clamp, 0, 6}, {Unary::tanh}};
  const std::size_t choice = to_size(use.integer("activation", 0));
  if (choice >= std::size(functions)) fail("its fused activation number ", choice, " is not supported");
  return lower::unary(use.b, functions[choice], x);
}

TENON_SETUP const Value& result_of(const LayerUse& use) { return use.graph.values[use.layer.outputs[0]]; }

/// The type that the file declares for the first output.
TENON_SETUP DataType result_type(const LayerUse& use) {
  return result_of(use).type_inside(*result_of(use).stored_type);
}

}  // namespace tenon::detail::tflite
