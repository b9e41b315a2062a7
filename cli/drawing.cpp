#include "drawing.hpp"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace cli {
namespace {

using Color = std::array<std::uint8_t, 3>;

void fill(tenon::Tensor<std::uint8_t>& photo, const tenon::Box& box, const Color& color) {
  const auto pixel = [&](float at, int axis) {
    return std::clamp<tenon::Index>(std::lround(at), 0, photo.shape()[axis]);
  };
  for (tenon::Index y = pixel(box.y0, 0); y < pixel(box.y1, 0); ++y)
    for (tenon::Index x = pixel(box.x0, 1); x < pixel(box.x1, 1); ++x)
      std::copy(color.begin(), color.end(), &photo(y, x, 0));
}

/// Steps of the golden angle keep the hues of neighbouring classes apart. All are light enough for black text.
Color color_of(tenon::Index class_index) {
  const auto level = [&](double phase) {
    return static_cast<std::uint8_t>(175 + 80 * std::cos(2.39996 * static_cast<double>(class_index) + phase));
  };
  return {level(0), level(2.0944), level(4.1888)};
}

/// The font draws with rectangles, each as four of these.
struct Vertex {
  float x, y, z;
  std::uint32_t color;
};

}  // namespace

void draw_classes(tenon::Tensor<std::uint8_t>& photo, const tenon::Tensor<std::int32_t>& classes) {
  Color color{};
  std::int32_t latest = 0;
  std::uint8_t* pixel = photo.data();
  for (const std::int32_t one : classes) {
    if (std::exchange(latest, one) != one) color = color_of(one);
    for (std::size_t c = 0; c < 3; ++c, ++pixel)
      if (one != 0) *pixel = static_cast<std::uint8_t>((*pixel + color[c]) / 2);
  }
}

void draw_detection(tenon::Tensor<std::uint8_t>& photo, const tenon::Detection& detection, std::string caption) {
  const auto [x0, y0, x1, y1] = detection.box;
  const auto width = static_cast<float>(photo.shape()[1]);
  const float unit = std::max(std::round(std::max(width, static_cast<float>(photo.shape()[0])) / 400), 1.0F);
  const Color color = color_of(detection.class_index);
  for (const tenon::Box& edge : {tenon::Box{x0, y0, x1, y0 + unit}, tenon::Box{x0, y1 - unit, x1, y1},
                                 tenon::Box{x0, y0, x0 + unit, y1}, tenon::Box{x1 - unit, y0, x1, y1}})
    fill(photo, edge, color);

  caption.resize(std::min<std::size_t>(caption.size(), 100));
  std::replace_if(
      caption.begin(), caption.end(), [](unsigned char c) { return c < ' ' || c > '~'; },
      '?');  // all that the font has
  const float length = unit * static_cast<float>(stb_easy_font_width(caption.data()) + 3), height = 12 * unit;
  const float left = std::round(std::max(std::min(x0, width - length), 0.0F)),
              top = std::round(y0 >= height ? y0 - height : y0);
  fill(photo, {left, top, left + length, top + height}, color);
  std::vector<Vertex> corners(64 * caption.size());
  const int strokes = stb_easy_font_print(2, 2, caption.data(), nullptr, corners.data(),
                                          static_cast<int>(corners.size() * sizeof(Vertex)));
  for (std::size_t i = 0; i < static_cast<std::size_t>(strokes); ++i) {
    const Vertex &from = corners[4 * i], &to = corners[4 * i + 2];
    fill(photo, {left + unit * from.x, top + unit * from.y, left + unit * to.x, top + unit * to.y}, {0, 0, 0});
  }
}

}  // namespace cli
