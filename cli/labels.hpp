// Lists of class names.
#pragma once

#include <string>
#include <vector>

#include "common.hpp"

namespace cli {

/// From the file that --labels names, or else from the model's own.
class Labels {
 public:
  Labels(const std::string& path, const tenon::Model& model);

  bool empty() const { return names_.empty(); }
  /// The file that they came from, or null.
  Json source() const;
  /// Without any for the background.
  std::optional<tenon::Index> classes() const;
  /// Makes them one for each class, or refuses them.
  void fit(std::size_t classes);
  /// Empty if there are no labels.
  std::string operator[](tenon::Index class_index) const;

 private:
  std::string path_;
  bool are_the_models_;
  std::vector<std::string> names_;
};

}  // namespace cli
