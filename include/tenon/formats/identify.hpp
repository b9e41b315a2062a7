// Tells what a model file is from its first bytes.
#pragma once

#include "tenon/formats/darknet/cfg.hpp"
#include "tenon/formats/darknet/weights.hpp"
#include "tenon/formats/load_options.hpp"

namespace tenon::detail {

/// Names the files that people most often give in place of a model.
TENON_SETUP void refuse_lookalikes(std::string_view bytes) {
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

/// ONNX has no signature, so it is whatever is nothing else.
TENON_SETUP ModelFormat identify_format(std::string_view bytes) {
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3") return ModelFormat::tflite;
  refuse_lookalikes(bytes);
  if (darknet::looks_like_cfg(bytes)) return ModelFormat::darknet;
  if (darknet::looks_like_weights(bytes)) fail("it holds Darknet weights: give the .cfg file as the model");
  return ModelFormat::onnx;
}

}  // namespace tenon::detail
