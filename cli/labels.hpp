// Lists of class names.
#pragma once

#include <string>
#include <vector>

namespace cli {

/// One for each class. With no path they are empty.
std::vector<std::string> read_labels(const std::string& path, std::size_t classes);

}  // namespace cli
