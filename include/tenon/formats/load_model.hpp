#pragma once

#include <string>
#include <vector>

#include "tenon/graph/model.hpp"

namespace tenon {

struct LoadOptions {
  /// Tensors or layers, by their names in the file, to give in place of the model's own outputs. Layers that these do
  /// not need are left out, even those that Tenon lacks.
  std::vector<std::string> outputs = {};
  /// The path of a Darknet cfg's weights. If empty, they are the .weights file of the same name beside it.
  std::string weights = {};
  /// Gives a Darknet cfg made-up weights, to inspect or time it.
  bool random_weights = false;
  ModelLimits limits = {};
};

/// Reads an ONNX file, a TFLite file or a Darknet cfg, and tells them apart by their contents. Weights that are kept in
/// other files are looked for beside it. A model with operators that Tenon lacks is refused, with all of them listed.
TENON_SEAM Model load_model(const std::string& path, const LoadOptions& options = {});

namespace detail {
TENON_SEAM Model load_from_memory(const void* bytes, std::size_t size, const LoadOptions& options);
}

/// The same from memory, which is not needed afterwards. It is a template so that `load_model("path", {})` is no match.
template <class Size, detail::IfIntegers<Size> = 0>
Model load_model(const void* bytes, Size size, const LoadOptions& options = {}) {
  return detail::load_from_memory(bytes, static_cast<std::size_t>(size), options);
}
/// A Darknet cfg and its weights, from memory.
TENON_SEAM Model load_model(const void* cfg, std::size_t cfg_size, const void* weights, std::size_t weights_size,
                            const LoadOptions& options = {});

}  // namespace tenon
