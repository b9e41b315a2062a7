#include "photo.hpp"

#include <cctype>
#include <climits>
#include <memory>
#include <string_view>

#include "exif.hpp"
#include "output_files.hpp"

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

#include "plumbing.hpp"

namespace cli {
namespace {

using tenon::Index;

[[noreturn]] void refuse_cut_off(const std::string& path) {
  fail("the picture '", path, "' is cut off: copy or save it again");
}

/// Feeds a file to stb_image, which takes bytes past the end as zeros, and so would pass off half a picture as a whole
/// one.
class PictureSource {
 public:
  explicit PictureSource(std::string_view file) : rest_(file) {}

  bool ran_out() const { return ran_out_; }

  static constexpr stbi_io_callbacks callbacks() {
    return {[](void* self, char* to, int count) { return static_cast<PictureSource*>(self)->read(to, count); },
            [](void* self, int count) { static_cast<PictureSource*>(self)->take(count); },
            [](void* self) { return static_cast<PictureSource*>(self)->rest_.empty() ? 1 : 0; }};
  }

 private:
  std::string_view take(int count) {
    const std::string_view taken = rest_.substr(0, static_cast<std::size_t>(count));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// The first read fills stb's own buffer. That asks for more than it needs, and any other for just what it needs.
  int read(char* to, int count) {
    if (!buffer_) buffer_ = to;
    const auto given = static_cast<int>(take(count).copy(to, static_cast<std::size_t>(count)));
    ran_out_ = ran_out_ || (to == buffer_ ? given == 0 : given < count);
    return given;
  }

  std::string_view rest_;
  const char* buffer_ = nullptr;
  bool ran_out_ = false;
};

/// Before any memory is taken for the pixels. A header that does not parse is left for the decoder to refuse.
void check_header(const std::string& path, std::string_view file, Index max_pixels) {
  int width = 0, height = 0, channels = 0;
  const auto* const bytes = reinterpret_cast<const stbi_uc*>(file.data());
  if (stbi_info_from_memory(bytes, static_cast<int>(file.size()), &width, &height, &channels) == 0) return;
  const Index pixels = std::abs(Index{width} * height);  // a BMP's height is negative if it runs downwards
  if (pixels > max_pixels)
    fail("'", path, "' has ", width, 'x', std::abs(height), " pixels, which is past the limit of ", max_pixels,
         ": scale it down, or raise --max-pixels");
  // A JPEG takes at least a bit for each block of 64 pixels, a PNG for each 1032, and the others for each one.
  const Index max_per_bit = file[0] == '\xFF' ? 64 : file[0] == '\x89' ? 1032 : 1;
  if (pixels / max_per_bit / 8 > static_cast<Index>(file.size())) refuse_cut_off(path);
}

/// Puts RGBA on a background, so that the colour of a clear pixel counts for nothing.
tenon::Tensor<std::uint8_t> flattened(const std::string& path, const tenon::TensorView<const std::uint8_t>& image,
                                      const std::string& given) {
  constexpr int white = 255, min_contrast = 16;
  const int background = given == "black" ? 0 : white;
  int darkest = white, min_alpha = white, max_alpha = 0;
  tenon::Tensor<std::uint8_t> flat({image.shape()[0], image.shape()[1], 3});
  for (Index y = 0; y < image.shape()[0]; ++y) {
    for (Index x = 0; x < image.shape()[1]; ++x) {
      const int alpha = image(y, x, 3);
      min_alpha = std::min(min_alpha, alpha);
      max_alpha = std::max(max_alpha, alpha);
      for (int c = 0; c < 3; ++c) {
        const int level = (image(y, x, c) * alpha + background * (white - alpha) + white / 2) / white;
        darkest = std::min(darkest, level);
        flat(y, x, c) = static_cast<std::uint8_t>(level);
      }
    }
  }
  if (given.empty() && max_alpha - min_alpha > min_contrast && white - darkest < min_contrast)
    fail("'", path, "' is drawn in white on nothing, and would be blank on white: give --background black");
  return flat;
}

/// stb_image does not scale the levels of a PGM or PPM, whose header is its kind, width, height and largest level.
void check_netpbm_levels(const std::string& path, std::string_view file) {
  std::istringstream header{std::string(file.substr(0, 4096))};
  std::string word;
  for (int words = 0; words < 4 && header >> word;) word[0] == '#' ? void(std::getline(header, word)) : void(++words);
  if (word != "255") fail("'", path, "' has levels up to ", word, ", not 255: save it as JPEG, PNG or BMP");
}

}  // namespace

tenon::Tensor<std::uint8_t> load_photo(const std::string& path, const PhotoOptions& options) {
  const Buffer bytes = read_file(path);
  const std::string_view file = as_bytes(bytes.data(), std::min<Index>(bytes.size(), INT_MAX));
  check_header(path, file, options.max_pixels);
  // A PNG can also name one colour as clear, which its header does not tell.
  const int channels = file.substr(0, 1) == "\x89" || file.substr(0, 2) == "BM" ? 4 : 3;
  int width = 0, height = 0, stored_channels = 0;
  PictureSource source(file);
  constexpr stbi_io_callbacks callbacks = PictureSource::callbacks();
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&callbacks, &source, &width, &height, &stored_channels, channels), stbi_image_free);
  if (pixels && source.ran_out()) refuse_cut_off(path);
  if (!pixels || width <= 0 || height <= 0)
    fail("cannot read '", path, "' as a picture (",
         pixels             ? "it is empty"
         : source.ran_out() ? "it is cut off"
                            : stbi_failure_reason(),
         "): save it as JPEG, PNG or BMP");
  if (file[0] == 'P') check_netpbm_levels(path, file);
  const auto image = turned_upright({pixels.get(), {height, width, channels}}, file);
  return channels == 4 ? flattened(path, image, options.background) : tenon::Tensor<std::uint8_t>(image);
}

std::string encode_photo(const std::string& path, const tenon::Tensor<std::uint8_t>& photo) {
  const std::string kind = suffix_of(path);
  std::string file;
  const auto append = [](void* to, void* bytes, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(bytes), static_cast<std::size_t>(size));
  };
  const auto height = static_cast<int>(photo.shape()[0]), width = static_cast<int>(photo.shape()[1]);
  const auto channels = static_cast<int>(photo.shape()[2]);
  if (kind == ".png") stbi_write_png_to_func(append, &file, width, height, channels, photo.data(), channels * width);
  if (kind == ".bmp") stbi_write_bmp_to_func(append, &file, width, height, channels, photo.data());
  if (kind == ".jpg" || kind == ".jpeg")
    stbi_write_jpg_to_func(append, &file, width, height, channels, photo.data(), 92);
  if (file.empty()) fail("cannot write '", path, "' as a picture: end its name with .jpg, .png or .bmp");
  return file;
}

}  // namespace cli
