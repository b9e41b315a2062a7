#include "labels.hpp"

#include <tenon/core/file.hpp>

namespace cli {

using tenon::detail::fail;

std::vector<std::string> read_labels(const std::string& path, std::size_t classes) {
  if (path.empty()) return std::vector<std::string>(classes);
  const tenon::detail::Buffer file = tenon::detail::read_file(path);
  std::string_view rest = tenon::detail::as_bytes(file.data(), file.size());
  if (rest.find('\0') != std::string_view::npos)
    fail("'", path, "' is not UTF-8 text: save the labels as that, one on each line");
  if (rest.substr(0, 3) == "\xEF\xBB\xBF") rest.remove_prefix(3);
  std::vector<std::string> labels;
  while (rest.find_first_not_of(" \t\r\n") != std::string_view::npos) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(line.size() + (rest.substr(line.size(), 2) == "\r\n" ? 2 : 1), rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  // Lists come with and without a first class for the background, which ImageNet's may call anything.
  const auto is_background = [](const std::string& label) {
    return label.find("ackground") != std::string::npos || label.find("BACKGROUND") != std::string::npos ||
           label == "???";
  };
  if (labels.size() == classes + 1 && (classes == 1000 || is_background(labels[0]))) labels.erase(labels.begin());
  if (labels.size() == 1000 && classes == 1001) labels.insert(labels.begin(), "background");
  if (labels.size() != classes)
    fail("'", path, "' has ", labels.size(), " labels, but the model has ", classes,
         " classes: give the list that it was trained with");
  return labels;
}

}  // namespace cli
