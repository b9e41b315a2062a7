// Reads environment variables.
#pragma once

#include <cstdlib>
#include <string>

#include "tenon/base/config.hpp"

namespace tenon::detail {

/// Empty if it is not set.
TENON_LAZY std::string environment(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the library never sets one
  return value ? value : "";
}

}  // namespace tenon::detail
