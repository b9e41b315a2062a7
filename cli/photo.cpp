#include "photo.hpp"

#include <cctype>
#include <climits>
#include <memory>
#include <string_view>

#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_PNM
#define STBI_NO_STDIO
#define STBI_WRITE_NO_STDIO
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb_image.h>
#include <stb_image_write.h>

namespace cli {
namespace {

using tenon::Index;
using tenon::detail::fail;

/// Reads past the end give zeros.
std::size_t read_number(std::string_view bytes, std::size_t at, std::size_t size, bool big_endian) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < size && at < bytes.size() && size <= bytes.size() - at; ++i)
    value = value << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : size - 1 - i)]);
  return value;
}

/// Phones store the sensor's pixels, and note in a JPEG's EXIF block how they were held: 1 to 8.
std::size_t exif_orientation(std::string_view file) {
  constexpr std::size_t start_of_image = 0xFFD8, first_segment = 0xFFC0, start_of_scan = 0xFFDA, exif_segment = 0xFFE1;
  constexpr std::size_t orientation_tag = 0x112, entry_size = 12;
  if (read_number(file, 0, 2, true) != start_of_image) return 1;
  for (std::size_t at = 2; at + 10 < file.size(); at += 2 + read_number(file, at + 2, 2, true)) {
    const std::size_t marker = read_number(file, at, 2, true);
    if (marker < first_segment || marker == start_of_scan) break;
    if (marker != exif_segment || file.substr(at + 4, 4) != "Exif") continue;
    const std::string_view tiff = file.substr(at + 10);
    const auto number = [&](std::size_t from, std::size_t size) {
      return read_number(tiff, from, size, tiff[0] == 'M');
    };
    const std::size_t directory = number(4, 4);
    for (std::size_t i = 0; i < number(directory, 2); ++i)
      if (const std::size_t entry = directory + 2 + i * entry_size; number(entry, 2) == orientation_tag)
        return number(entry + 8, 2);
  }
  return 1;
}

tenon::TensorView<const std::uint8_t> mirrored(const tenon::TensorView<const std::uint8_t>& image, int axis) {
  tenon::Strides strides = image.strides();
  strides[axis] = -strides[axis];
  return {image.data() - (image.shape()[axis] - 1) * strides[axis], image.shape(), strides};
}

}  // namespace

tenon::Tensor<std::uint8_t> load_photo(const std::string& path) {
  constexpr int channels = 3;
  const tenon::detail::Buffer file = tenon::detail::read_file(path);
  int width = 0, height = 0, stored_channels = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(file.as<stbi_uc>(), static_cast<int>(std::min<Index>(file.size(), INT_MAX)), &width,
                            &height, &stored_channels, channels),
      stbi_image_free);
  if (!pixels || width <= 0 || height <= 0)
    fail("cannot read '", path, "' as a picture (", pixels ? "it is empty" : stbi_failure_reason(),
         "): save it as JPEG, PNG or BMP");

  tenon::TensorView<const std::uint8_t> image(pixels.get(), {height, width, channels});
  const std::size_t orientation = exif_orientation(tenon::detail::as_bytes(file.data(), file.size()));
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) image = mirrored(image, 1);
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) image = mirrored(image, 0);
  return orientation >= 5 && orientation <= 8 ? image.permute({1, 0, 2}) : image;
}

void save_photo(const std::string& path, const tenon::Tensor<std::uint8_t>& photo) {
  std::string kind = path.substr(path.find_last_of('.') + 1), file;
  for (char& letter : kind) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto append = [](void* to, void* bytes, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), static_cast<std::size_t>(size));
  };
  const auto height = static_cast<int>(photo.shape()[0]), width = static_cast<int>(photo.shape()[1]);
  if (kind == "png") stbi_write_png_to_func(append, &file, width, height, 3, photo.data(), 3 * width);
  if (kind == "bmp") stbi_write_bmp_to_func(append, &file, width, height, 3, photo.data());
  if (kind == "jpg" || kind == "jpeg") stbi_write_jpg_to_func(append, &file, width, height, 3, photo.data(), 92);
  if (file.empty()) fail("cannot write '", path, "' as a picture: end its name with .jpg, .png or .bmp");
  tenon::detail::write_file(path, {file});
}

}  // namespace cli
