// Boxes with their labels, and masks, on a photo.
#pragma once

#include <string>
#include <tenon/image.hpp>

namespace cli {

/// `photo` is [height, width, 3]. Each class has a colour of its own.
void draw_detection(tenon::Tensor<std::uint8_t>& photo, const tenon::Detection& detection, std::string caption);

/// Tints each pixel with the colour of its class, unless that is 0.
void draw_classes(tenon::Tensor<std::uint8_t>& photo, const tenon::Tensor<std::int32_t>& classes);

}  // namespace cli
