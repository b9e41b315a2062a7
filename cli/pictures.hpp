// The photos that classify, detect and segment are given, and the report on all of them.
#pragma once

#include <filesystem>
#include <functional>
#include <set>

#include "common.hpp"

namespace cli {

/// By its name.
bool is_picture(const std::filesystem::path& path);

/// Sorted, and without the hidden ones.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

/// The same, with those of the folders below it, since collections of pictures often have a folder for each class.
std::vector<std::filesystem::path> files_below(const std::filesystem::path& folder);

/// What a command finds in one photo.
struct Answer {
  Json json;
  std::string text;
  std::string method;  ///< for standard error, once
};

class Pictures {
 public:
  using Photo = tenon::Tensor<std::uint8_t>;

  explicit Pictures(const PictureArguments& arguments);

  /// With the labels: all that the command reads, besides its model.
  std::vector<std::string> files() const;

  /// Where to write a result for this photo. For several photos `target` is a folder, which is made.
  std::string place_for(const std::string& path, const std::string& target, const std::string& suffix);

  /// Prints each answer. A photo that cannot be read is reported, and the rest go on, but the command then fails.
  void report(const SharedFlags& flags, const std::function<Answer(const std::string& path, Photo&)>& answer) const;

  bool are_several() const { return are_several_; }

 private:
  const PictureArguments& arguments_;
  std::vector<std::string> paths_;
  bool are_several_;  ///< a folder counts as several, whatever it holds, so that a script always gets one form
  std::set<std::string> places_;
};

}  // namespace cli
