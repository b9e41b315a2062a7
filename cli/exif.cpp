#include "exif.hpp"

namespace cli {
namespace {

/// Reads past the end give zeros.
std::size_t read_number(std::string_view bytes, std::size_t at, std::size_t size, bool big_endian = true) {
  std::size_t value = 0;
  for (std::size_t i = 0; i < size && at < bytes.size() && size <= bytes.size() - at; ++i)
    value = value << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : size - 1 - i)]);
  return value;
}

/// A segment is 0xFF, a marker, and a length that counts itself. Any bytes may pad the gap before one.
std::string_view exif_of_jpeg(std::string_view file) {
  constexpr std::size_t start_of_scan = 0xDA, exif_marker = 0xE1;
  for (std::size_t at = 2; (at = file.find_first_not_of('\xFF', file.find('\xFF', at))) < file.size() - 3;) {
    const std::size_t marker = read_number(file, at, 1), length = read_number(file, at + 1, 2);
    if (marker == start_of_scan) break;
    if (marker == exif_marker && file.substr(at + 3, 4) == "Exif") return file.substr(at + 3, length);
    at += 1 + length;
  }
  return {};
}

/// A chunk is a length, a type, its data and a checksum.
std::string_view exif_of_png(std::string_view file) {
  constexpr std::size_t signature_size = 8, frame_size = 12;
  for (file.remove_prefix(signature_size); file.size() >= frame_size;) {
    const std::size_t length = std::min(read_number(file, 0, 4), file.size() - frame_size);
    if (file.substr(4, 4) == "eXIf") return file.substr(8, length);
    file.remove_prefix(frame_size + length);
  }
  return {};
}

/// From 1 to 8.
std::size_t orientation_of(std::string_view file) {
  constexpr std::size_t orientation_tag = 0x112, entry_size = 12, shortest_file = 8;
  if (file.size() < shortest_file) return 1;
  std::string_view tiff = file.substr(0, 2) == "\xFF\xD8"  ? exif_of_jpeg(file)
                          : file.substr(0, 4) == "\x89PNG" ? exif_of_png(file)
                                                           : "";
  if (tiff.size() >= 6 && tiff.substr(0, 4) == "Exif") tiff.remove_prefix(6);  // with two zeros; some PNGs have it too
  const auto number = [&](std::size_t from, std::size_t size) {
    return read_number(tiff, from, size, tiff.substr(0, 1) == "M");
  };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    constexpr std::size_t long_type = 4;  // it should be a short, but some cameras write this
    if (const std::size_t entry = directory + 2 + i * entry_size; number(entry, 2) == orientation_tag)
      return number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
  }
  return 1;
}

tenon::TensorView<const std::uint8_t> mirrored(const tenon::TensorView<const std::uint8_t>& image, int axis) {
  tenon::Strides strides = image.strides();
  strides[axis] = -strides[axis];
  return {image.data() - (image.shape()[axis] - 1) * strides[axis], image.shape(), strides};
}

}  // namespace

tenon::TensorView<const std::uint8_t> turned_upright(tenon::TensorView<const std::uint8_t> image,
                                                     std::string_view file) {
  const std::size_t orientation = orientation_of(file);
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) image = mirrored(image, 1);
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) image = mirrored(image, 0);
  return orientation >= 5 && orientation <= 8 ? image.permute({1, 0, 2}) : image;
}

}  // namespace cli
