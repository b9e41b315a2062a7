#pragma once

#include <stb_image.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <tenon/tenon.hpp>

/// [height, width, channels]
inline tenon::Tensor<std::uint8_t> load_picture(const std::string& path, int channels) {
  int width = 0, height = 0, stored_channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, &stored_channels, channels), stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read '" + path + "': " + stbi_failure_reason());
  return tenon::TensorView<const std::uint8_t>(pixels.get(), {height, width, channels});
}
