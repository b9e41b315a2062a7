// Tells what a model file is from its contents, and hands it to the reader for that.
#pragma once

#include "tenon/core/file.hpp"
#include "tenon/formats/load_model.hpp"

#if TENON_HAS_EXCEPTIONS && __has_include(<protozero/pbf_reader.hpp>)
#include "tenon/formats/onnx/reader.hpp"
#define TENON_HAS_ONNX 1
#else
#define TENON_HAS_ONNX 0
#endif

namespace tenon {
namespace detail {

/// Names the files that people most often give in place of a model.
inline void refuse_lookalikes(std::string_view bytes) {
  const auto starts_with = [&](std::string_view prefix) { return bytes.substr(0, prefix.size()) == prefix; };
  if (bytes.empty()) fail("it is empty");
  if (starts_with("version https://git-lfs")) fail("it is a Git LFS pointer, not the model: run 'git lfs pull'");
  if (starts_with("PK\3\4") || starts_with("\x80\2"))
    fail("it is a zip archive or a PyTorch checkpoint: unpack it, or export it with torch.onnx.export");
  if (starts_with("\x89HDF")) fail("it is a Keras checkpoint: export it to ONNX with tf2onnx");
  if (starts_with("\x93NUMPY")) fail("it is a .npy tensor, not a model");
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3") fail("it is a TFLite model, and this version reads only ONNX");
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && bytes[first] == '<' &&
      bytes.substr(0, 64).find('\0') == std::string_view::npos)
    fail("it is a web page, not the model: download the raw file");
}

/// `folder` is where a model's other files lie, if it came from one.
inline Model read_model(std::string_view bytes, [[maybe_unused]] const std::optional<std::string>& folder) {
  refuse_lookalikes(bytes);
#if TENON_HAS_ONNX
  return Model(onnx::read(bytes, folder));
#else
  fail(
      "this build cannot read ONNX: install protozero's headers (libprotozero-dev), and compile again with exceptions "
      "on");
#endif
}

}  // namespace detail

TENON_SEAM Model load_model(const std::string& path) {
  const detail::Buffer file = detail::read_file(path);
  const std::string folder = path.substr(0, path.find_last_of("/\\") + 1);
  return detail::blaming([&] { return "cannot load '" + path + "'"; },
                         [&] { return detail::read_model(detail::as_bytes(file.data(), file.size()), folder); });
}

TENON_SEAM Model load_model(const void* bytes, std::size_t size) {
  if (!bytes && size > 0) detail::fail("cannot load a model from a null pointer");
  return detail::blaming([] { return "cannot load the model in memory"; },
                         [&] {
                           return detail::read_model({static_cast<const char*>(bytes), size}, std::nullopt);
                         });
}

}  // namespace tenon
