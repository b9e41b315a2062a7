// Image files.
#pragma once

#include <cstdint>
#include <string>
#include <tenon/tensor.hpp>

namespace cli {

/// [height, width, channels], the right way up. One channel is grey, and three are RGB.
tenon::Tensor<std::uint8_t> load_photo(const std::string& path, int channels);

}  // namespace cli
