// Opens model files.
#pragma once

#include <string>
#include <vector>

#include "tenon/api/model.hpp"
#include "tenon/formats/load_options.hpp"

namespace tenon {

/// Reads an ONNX file, a TFLite file or a Darknet cfg, and tells them apart by their contents. Weights that are kept in
/// other files are looked for beside it. A model with operators that Tenon lacks is refused, with all of them listed.
TENON_API Model load_model(const std::string& path, const LoadOptions& options = {});

/// The same for one format, so that a program holds no other reader. A file of another format is refused.
TENON_API Model load_onnx(const std::string& path, const LoadOptions& options = {});
/// The same for TFLite.
TENON_API Model load_tflite(const std::string& path, const LoadOptions& options = {});
/// The same for Darknet.
TENON_API Model load_darknet(const std::string& path, const LoadOptions& options = {});

/// The names of the models in a MediaPipe .task bundle, for LoadOptions::bundled_model. Any other file has none.
TENON_API std::vector<std::string> list_bundle(const std::string& path, const ModelLimits& limits = {});

namespace detail {
TENON_API Model load_from_memory(const void* bytes, std::size_t size, const LoadOptions& options);
}

/// The same from memory, which is not needed afterwards. It is a template so that `load_model("path", {})` is no match.
template <class Size, detail::IfIntegers<Size> = 0>
Model load_model(const void* bytes, Size size, const LoadOptions& options = {}) {
  return detail::load_from_memory(bytes, static_cast<std::size_t>(size), options);
}
/// A Darknet cfg and its weights, from memory.
TENON_API Model load_model(const void* cfg, std::size_t cfg_size, const void* weights, std::size_t weights_size,
                           const LoadOptions& options = {});

}  // namespace tenon
