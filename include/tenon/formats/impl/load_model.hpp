// Tells what a model file is from its contents, and hands it to the reader for that.
#pragma once

#include "tenon/core/file.hpp"
#include "tenon/formats/conventions.hpp"
#include "tenon/formats/darknet/reader.hpp"
#include "tenon/formats/load_model.hpp"

#if TENON_HAS_EXCEPTIONS && __has_include(<protozero/pbf_reader.hpp>)
#include "tenon/formats/onnx/reader.hpp"
#define TENON_HAS_ONNX 1
#else
#define TENON_HAS_ONNX 0
#endif

#if __has_include(<flatbuffers/verifier.h>)
#include "tenon/formats/tflite/reader.hpp"
#define TENON_HAS_TFLITE 1
#else
#define TENON_HAS_TFLITE 0
#endif

namespace tenon {
namespace detail {

/// Names the files that people most often give in place of a model.
inline void refuse_lookalikes(std::string_view bytes) {
  const auto starts_with = [&](std::string_view prefix) { return bytes.substr(0, prefix.size()) == prefix; };
  const auto mentions = [&](std::string_view part) { return bytes.substr(0, 1024).find(part) != std::string::npos; };
  if (bytes.empty()) fail("it is empty");
  if (starts_with("version https://git-lfs")) fail("it is a Git LFS pointer, not the file itself: run 'git lfs pull'");
  const bool is_zip = starts_with("PK\3\4"),
             is_pickle = starts_with("\x80") && bytes.size() > 1 && bytes[1] >= 2 && bytes[1] <= 5;
  const bool is_safetensors = bytes.size() > 10 && bytes.substr(5, 5) == std::string_view("\0\0\0{\"", 5);
  if (starts_with("\x89HDF") || (is_zip && mentions("keras_version")))
    fail("it is a Keras checkpoint: export it with the TFLite converter, or to ONNX with tf2onnx");
  if (is_pickle || (is_zip && mentions("data.pkl")) || is_safetensors)
    fail("it is a PyTorch checkpoint: load it in PyTorch, and export it with torch.onnx.export");
  if (is_zip || starts_with("\x1F\x8B"))
    fail("it is an archive, or a checkpoint: unpack it, or export it to ONNX from PyTorch or Keras");
  if (starts_with("\x93NUMPY")) fail("it is a .npy tensor, not a model");
  if (starts_with("\xFF\xD8\xFF") || starts_with("\x89PNG")) fail("it is a picture: the model goes first");
  const std::size_t first = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && bytes[first] == '<' && darknet::is_text(bytes))
    fail("it is a web page from line ", 1 + std::count(bytes.begin(), bytes.begin() + first, '\n'),
         " on: download the raw file");
}

struct ModelFiles {
  std::string_view main;
  std::optional<std::string> path = {};
  std::optional<std::string_view> weights = {};
};

inline Graph read_darknet(const ModelFiles& files, const LoadOptions& options) {
  const std::vector<darknet::Section> sections = darknet::read_cfg(files.main, Allowance(options.limits));
  const auto with = [&](std::optional<std::string_view> weights) {
    return darknet::read(sections, darknet::Weights(weights, options.limits), options);
  };
  if (options.random_weights) return with(std::nullopt);
  if (files.weights) return with(files.weights);
  if (!files.path && options.weights.empty()) fail("it is a Darknet cfg: give its weights too");
  const std::string path = options.weights.empty() ? darknet::weights_beside(*files.path) : options.weights;
  if (options.weights.empty() && !open_file(path)) {
    with(std::nullopt);  // a fault in the cfg comes first
    fail("its weights are not at '", path,
         "': name them with LoadOptions::weights or --weights, or ask for random ones ",
         "with LoadOptions::random_weights or --random-weights");
  }
  const Buffer file = read_file(path);
  const std::string_view weights = as_bytes(file.data(), file.size());
  blaming([&] { return "'" + path + "'"; }, [&] { refuse_lookalikes(weights); });
  Graph graph = with(weights);
  graph.metadata.files.push_back(path);
  return graph;
}

inline Graph read_graph(const ModelFiles& files, const LoadOptions& options) {
  const std::string_view bytes = files.main;
  const bool is_tflite = bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3";
  if (!is_tflite) refuse_lookalikes(bytes);
  if (darknet::looks_like_cfg(bytes)) return read_darknet(files, options);
  if (darknet::looks_like_weights(bytes)) fail("it holds Darknet weights: give the .cfg file as the model");
  if (files.weights || !options.weights.empty())
    fail("only a Darknet cfg takes a file of weights, and this is none: leave that out");
  if (is_tflite) {
#if TENON_HAS_TFLITE
    return tflite::read(bytes, options);
#else
    fail("this build cannot read TFLite: install the headers of FlatBuffers 2 (libflatbuffers-dev), and compile again");
#endif
  }
#if TENON_HAS_ONNX
  return onnx::read(bytes, files.path, options);
#else
  fail(
      "this build cannot read ONNX: install protozero's headers (libprotozero-dev), and compile again with exceptions "
      "on");
#endif
}

inline Model read_model(const ModelFiles& files, const LoadOptions& options) {
  const FloatMode mode;
  return blaming([&] { return files.path ? "cannot load '" + *files.path + "'" : "cannot load the model in memory"; },
                 [&] {
                   Graph graph = read_graph(files, options);
                   graph.limits = options.limits;
                   complete_metadata(graph);
                   if (files.path) graph.metadata.files.insert(graph.metadata.files.begin(), *files.path);
                   return Model(std::move(graph));
                 });
}

inline std::string_view bytes_in_memory(const void* bytes, std::size_t size) {
  if (size > PTRDIFF_MAX) fail("cannot load a model of ", static_cast<std::ptrdiff_t>(size), " bytes: check its size");
  if (!bytes && size > 0) fail("cannot load a model from a null pointer");
  return {static_cast<const char*>(bytes), size};
}

}  // namespace detail

TENON_SEAM Model load_model(const std::string& path, const LoadOptions& options) {
  const detail::Buffer file = detail::read_file(path);
  return detail::read_model({detail::as_bytes(file.data(), file.size()), path}, options);
}

TENON_SEAM Model detail::load_from_memory(const void* bytes, std::size_t size, const LoadOptions& options) {
  return detail::read_model({detail::bytes_in_memory(bytes, size)}, options);
}

TENON_SEAM Model load_model(const void* cfg, std::size_t cfg_size, const void* weights, std::size_t weights_size,
                            const LoadOptions& options) {
  return detail::read_model(
      {detail::bytes_in_memory(cfg, cfg_size), {}, detail::bytes_in_memory(weights, weights_size)}, options);
}

}  // namespace tenon
