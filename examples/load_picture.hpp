#pragma once

#include <stb_image.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <tenon/tenon.hpp>

/// [height, width, channels], on white wherever it is clear. There is one channel, or three.
inline tenon::Tensor<std::uint8_t> load_picture(const std::string& path, int channels) {
  int width = 0, height = 0, stored_channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, &stored_channels, channels + 1), stbi_image_free);
  if (!pixels) throw std::runtime_error("cannot read '" + path + "': " + stbi_failure_reason());
  const auto levels =
      tenon::cast<float>(tenon::TensorView<const std::uint8_t>(pixels.get(), {height, width, channels + 1}));
  const auto opacity = levels.slice(2, channels, channels + 1) / 255;
  return tenon::cast<std::uint8_t>(levels.slice(2, 0, channels) * opacity + 255 * (1 - opacity) + 0.5F);
}
