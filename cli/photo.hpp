// Image files.
#pragma once

#include <cstdint>
#include <string>
#include <tenon/tensor.hpp>

namespace cli {

struct PhotoOptions {
  tenon::Index max_pixels = tenon::Index{1} << 27;  ///< which lets in a phone's 108 million, in about 1 GB
  std::string background;  ///< "white" or "black". If empty it is white, as on a page, unless that hides the picture.
};

/// RGB as [height, width, 3], the right way up. Whatever is clear in it shows the background.
tenon::Tensor<std::uint8_t> load_photo(const std::string& path, const PhotoOptions& options);

/// The bytes of a JPEG, PNG or BMP file, by the end of its path. The photo may also be gray, with one channel.
std::string encode_photo(const std::string& path, const tenon::Tensor<std::uint8_t>& photo);

}  // namespace cli
