// Every file that a command writes goes through here.
#pragma once

#include <functional>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

namespace cli {

class OutputFiles {
 public:
  /// `others` are the paths that the command reads, besides those of its model.
  explicit OutputFiles(const tenon::Model& model, const std::vector<std::string>& others = {});

  /// Refuses a path that the command reads, or that holds a model. Writing does too, but this can come before the work.
  void check(const std::string& path) const;

  void write(const std::string& path, const std::string& contents) const;
  /// As .npy files, which appear together or not at all.
  void write(const std::vector<std::string>& paths, const tenon::Outputs& tensors) const;

 private:
  std::vector<std::string> read_;
};

/// In lower case, with its dot.
std::string suffix_of(const std::string& path);

}  // namespace cli
