// Image files.
#pragma once

#include <cstdint>
#include <string>
#include <tenon/tensor.hpp>

namespace cli {

/// RGB as [height, width, 3], the right way up.
tenon::Tensor<std::uint8_t> load_photo(const std::string& path);

/// As JPEG, PNG or BMP, by the end of the path.
void save_photo(const std::string& path, const tenon::Tensor<std::uint8_t>& photo);

}  // namespace cli
