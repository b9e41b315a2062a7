// Phones store the sensor's pixels, and note in an EXIF block how they were held.
#pragma once

#include <string_view>
#include <tenon/tensor.hpp>

namespace cli {

/// `image` is [height, width, channels], as decoded from `file`, which is a JPEG, a PNG, or a format with no EXIF.
tenon::TensorView<const std::uint8_t> turned_upright(tenon::TensorView<const std::uint8_t> image,
                                                     std::string_view file);

}  // namespace cli
