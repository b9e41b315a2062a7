// Boxes and their labels, on a photo.
#pragma once

#include <string>
#include <tenon/image.hpp>

namespace cli {

/// `photo` is [height, width, 3]. Each class has a colour of its own.
void draw_detection(tenon::Tensor<std::uint8_t>& photo, const tenon::Detection& detection, std::string caption);

}  // namespace cli
