// Lists of class names.
#pragma once

#include <vector>

#include "tenon/base/file.hpp"

namespace tenon {
namespace detail {

/// As any editor saves them: with a byte-order mark, any line ends, stray spaces, and blank lines at the end.
TENON_LAZY std::vector<std::string> lines_of_labels(std::string_view rest) {
  if (rest.substr(0, 3) == "\xEF\xBB\xBF") rest.remove_prefix(3);
  rest = rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);
  std::vector<std::string> labels;
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + (rest.substr(line.size(), 2) == "\r\n" ? 2 : 1), rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  return labels;
}

}  // namespace detail

/// Reads a text file with one name on each line. It may have a byte-order mark, any line ends and stray spaces.
TENON_LAZY std::vector<std::string> load_labels(const std::string& path) {
  const detail::Buffer file = detail::read_file(path);
  return detail::lines_of_labels(detail::as_bytes(file.data(), file.size()));
}

}  // namespace tenon
