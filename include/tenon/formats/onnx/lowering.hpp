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

}  // namespace tenon::detail::onnx
