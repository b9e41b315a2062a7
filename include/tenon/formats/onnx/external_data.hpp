// Weights that an ONNX model keeps in other files. A model may not reach outside its own folder, by a path or by a
// link.
#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "tenon/base/file.hpp"

namespace tenon::detail::onnx {

/// A tensor's `external_data`, as the file has it.
struct ExternalPlace {
  std::string location, offset, length;
};

TENON_LAZY class ExternalData {
 public:
  /// A model in memory has no path.
  explicit ExternalData(std::optional<std::string> model_path) : model_path_(std::move(model_path)) {}

  /// All that were read or noted.
  const std::vector<std::string>& paths() const { return paths_; }
  void note(const std::string& location) {
    if (model_path_ && !location.empty() && noted_.insert({location, 0}).second)
      paths_.push_back(folder_of(*model_path_) + location);
  }

  Buffer read(const ExternalPlace& place, Index bytes) {
    const std::string path = checked_path(place.location);
    if (const Index length = number("length", place.length, bytes); length != bytes)
      fail("it needs ", bytes, " bytes, but its length in '", place.location, "' is ", length, ": the file is damaged");
    note(place.location);
    return read_file(path, number("offset", place.offset, 0), bytes);
  }

 private:
  static Index number(const char* key, const std::string& digits, Index otherwise) {
    constexpr std::size_t max_digits = 18;
    if (digits.size() > max_digits || digits.find_first_not_of("0123456789") != std::string::npos)
      fail("its ", key, " '", digits, "' is not a number of bytes: the file is damaged");
    return digits.empty() ? otherwise : std::strtoll(digits.c_str(), nullptr, 10);
  }

  std::string checked_path(const std::string& location) const {
    if (!model_path_)
      fail("its values are in the file '", location, "': load the model from its path, not from memory");
    const auto refuse_outside = [&] {
      fail("its values are in '", location, "', which is outside the model's folder: save them beside the model");
    };
    std::string parts = '/' + location + '/';
    std::replace(parts.begin(), parts.end(), '\\', '/');
    if (parts[1] == '/' || parts.find("/../") != std::string::npos ||
        parts.find_first_of(":\0", 0, 2) != std::string::npos)
      refuse_outside();

    const std::string path = folder_of(*model_path_) + location;
    std::string real = real_path(path), folder = real_path(folder_of(*model_path_) + '.');
    if (real.empty()) fail("cannot read '", path, "': ", last_system_error());
    if (folder_of(folder) != folder) folder += native_separator;
    const bool is_below = !folder.empty() && real.compare(0, folder.size(), folder) == 0;
    // In a Hugging Face snapshot, the model and its data are both links into one folder of blobs.
    const bool is_beside_real_model = folder_of(real) == folder_of(real_path(*model_path_));
    if (!is_below && !is_beside_real_model) refuse_outside();
    if (!is_regular_file(real)) fail("cannot read '", path, "': it is not a regular file");
    return real;
  }

  std::optional<std::string> model_path_;
  std::map<std::string, std::size_t> noted_;
  std::vector<std::string> paths_;
};

}  // namespace tenon::detail::onnx
