// The definitions of load_model.hpp.
#pragma once

#include "tenon/api/load_model.hpp"
#include "tenon/formats/borrowing.hpp"
#include "tenon/formats/bundle.hpp"
#include "tenon/formats/metadata/conventions.hpp"
#include "tenon/formats/readers.hpp"

namespace tenon {
namespace detail {

using Reader = Graph (*)(const ModelFiles&, const LoadOptions&);

/// Null for a format that the caller does not take.
struct FormatReaders {
  Reader onnx, tflite, darknet;
  std::optional<std::string> (*unbundle)(std::string_view, const LoadOptions&) = nullptr;
};

/// Only a program that reads TFLite opens bundles. For any other file, this gives nothing.
TENON_LAZY std::optional<std::string> bundled_model(std::string_view bytes, const LoadOptions& options) {
  const Bundle<> bundle(bytes, options.limits);
  return bundle.names().empty() ? std::nullopt : std::optional(bundle.model(options.bundled_model));
}

TENON_LAZY FormatReaders all_readers() { return {read_onnx, read_tflite, read_darknet, bundled_model}; }

TENON_LAZY Graph read_graph(const ModelFiles& files, const LoadOptions& options, const FormatReaders& readers) {
  const ModelFormat format = identify_format(files.main);
  const bool is_onnx = format == ModelFormat::onnx, is_tflite = format == ModelFormat::tflite;
  if ((is_onnx || is_tflite) && (files.weights || !options.weights.empty()))
    fail("only a Darknet cfg takes a file of weights, and this is none: leave that out");
  const Reader reader = is_onnx ? readers.onnx : is_tflite ? readers.tflite : readers.darknet;
  if (!reader)
    fail("it seems to be ",
         is_onnx     ? "an ONNX file"
         : is_tflite ? "a TFLite file"
                     : "a Darknet cfg",
         ": open it with load_model");
  return reader(files, options);
}

TENON_LAZY Model read_model(ModelFiles files, const LoadOptions& options, const FormatReaders& readers) {
  const FloatMode mode;
  const auto subject = [&] {
    return files.path ? "cannot load '" + *files.path + "'" : "cannot load the model in memory";
  };
  return with_error_context(subject, [&] {
    if (auto inner = readers.unbundle ? readers.unbundle(files.main, options) : std::nullopt) {
      const auto bytes = std::make_shared<const std::string>(std::move(*inner));
      files.main = *bytes;
      files.owner = bytes;
    } else if (!options.bundled_model.empty()) {
      fail("it is no MediaPipe bundle, so it has no model called '", options.bundled_model, "': leave that out");
    }
    Graph graph = read_graph(files, options, readers);
    graph.limits = options.limits;
    graph.float_activations = options.float_activations;
    release_if_mostly_unused(graph, files);
    complete_metadata(graph);
    if (files.path) graph.metadata.files.insert(graph.metadata.files.begin(), *files.path);
    return make<Model>(std::move(graph));
  });
}

TENON_LAZY Model read_model_file(const std::string& path, const LoadOptions& options, const FormatReaders& readers) {
  const auto file = std::make_shared<Buffer>(read_file(path));
  return read_model({as_bytes(file->data(), file->size()), path, std::nullopt, file}, options, readers);
}

TENON_LAZY std::string_view bytes_in_memory(const void* bytes, std::size_t size) {
  if (size > PTRDIFF_MAX) fail("cannot load a model of ", static_cast<std::ptrdiff_t>(size), " bytes: check its size");
  if (!bytes && size > 0) fail("cannot load a model from a null pointer");
  return {static_cast<const char*>(bytes), size};
}

}  // namespace detail

TENON_DEFINE Model load_model(const std::string& path, const LoadOptions& options) {
  return detail::read_model_file(path, options, detail::all_readers());
}

TENON_DEFINE Model load_onnx(const std::string& path, const LoadOptions& options) {
  return detail::read_model_file(path, options, {detail::read_onnx, nullptr, nullptr});
}

TENON_DEFINE Model load_tflite(const std::string& path, const LoadOptions& options) {
  return detail::read_model_file(path, options, {nullptr, detail::read_tflite, nullptr, detail::bundled_model});
}

TENON_DEFINE Model load_darknet(const std::string& path, const LoadOptions& options) {
  return detail::read_model_file(path, options, {nullptr, nullptr, detail::read_darknet});
}

TENON_DEFINE std::vector<std::string> list_bundle(const std::string& path, const ModelLimits& limits) {
  const detail::Buffer file = detail::read_file(path);
  return detail::with_error_context(
      [&] { return "cannot load '" + path + "'"; },
      [&] { return detail::Bundle<>(detail::as_bytes(file.data(), file.size()), limits).names(); });
}

TENON_DEFINE Model detail::load_from_memory(const void* bytes, std::size_t size, const LoadOptions& options) {
  return detail::read_model({detail::bytes_in_memory(bytes, size)}, options, detail::all_readers());
}

TENON_DEFINE Model load_model(const void* cfg, std::size_t cfg_size, const void* weights, std::size_t weights_size,
                              const LoadOptions& options) {
  return detail::read_model(
      {detail::bytes_in_memory(cfg, cfg_size), {}, detail::bytes_in_memory(weights, weights_size)}, options,
      detail::all_readers());
}

}  // namespace tenon
