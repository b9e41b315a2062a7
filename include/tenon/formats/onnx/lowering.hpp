// What the lowering of all ONNX operators shares.
#pragma once

#include "tenon/formats/onnx/schema.hpp"
#include "tenon/graph/lower/indexing.hpp"
#include "tenon/graph/lower/logic.hpp"
#include "tenon/graph/lower/lower_graph.hpp"
#include "tenon/graph/lower/padding.hpp"

namespace tenon::detail::onnx {

TENON_LAZY [[noreturn]] void refuse_training() {
  fail("it is in training mode: export the model after calling eval()");
}

TENON_SETUP Operand add(Builder& b, const Operand& x, const Operand& y) { return lower::binary(b, Binary::add, x, y); }

TENON_SETUP Operand multiply(Builder& b, const Operand& x, const Operand& y) {
  return lower::binary(b, Binary::multiply, x, y);
}

TENON_SETUP Operand multiply(Builder& b, const Operand& x, double y) {
  return lower::binary(b, Binary::multiply, x, y);
}

/// Values that were worked out in double, as the type that an attribute names, or as float.
TENON_SETUP Operand as_stated_type(const LayerUse& use, const char* attribute, const Shape& shape,
                                   const std::vector<double>& values) {
  return use.b.cast(use.b.constant(shape, values.data()),
                    working_type(element_type(use.integer(attribute, float_code))));
}

}  // namespace tenon::detail::onnx
