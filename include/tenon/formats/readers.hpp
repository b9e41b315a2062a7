// The reader of each format, or a refusal where this build lacks its headers.
#pragma once

#include "tenon/base/file.hpp"
#include "tenon/formats/darknet/reader.hpp"
#include "tenon/formats/identify.hpp"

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

namespace tenon::detail {

TENON_MUST_AGREE(having_protozero, TENON_HAS_ONNX)
TENON_MUST_AGREE(having_flatbuffers, TENON_HAS_TFLITE)

TENON_SETUP Graph read_darknet(const ModelFiles& files, const LoadOptions& options) {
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
  with_error_context([&] { return "'" + path + "'"; }, [&] { refuse_lookalikes(weights); });
  Graph graph = with(weights);
  graph.metadata.files.push_back(path);
  return graph;
}

TENON_SETUP Graph read_tflite([[maybe_unused]] const ModelFiles& files, [[maybe_unused]] const LoadOptions& options) {
#if TENON_HAS_TFLITE
  return tflite::read(files, options);
#else
  fail("this build cannot read TFLite: install the headers of FlatBuffers 2 (libflatbuffers-dev), and compile again");
#endif
}

TENON_SETUP Graph read_onnx([[maybe_unused]] const ModelFiles& files, [[maybe_unused]] const LoadOptions& options) {
#if TENON_HAS_ONNX
  return onnx::read(files, options);
#else
  fail(
      "this build cannot read ONNX: install protozero's headers (libprotozero-dev), and compile again with exceptions "
      "on");
#endif
}

}  // namespace tenon::detail
