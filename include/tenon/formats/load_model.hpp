#pragma once

#include <string>

#include "tenon/graph/model.hpp"

namespace tenon {

/// Reads an ONNX file. Weights that it keeps in other files are looked for beside it.
/// A model with operators that Tenon lacks is refused, with all of them listed.
TENON_SEAM Model load_model(const std::string& path);

/// The same from memory, which is not needed afterwards.
TENON_SEAM Model load_model(const void* bytes, std::size_t size);

}  // namespace tenon
