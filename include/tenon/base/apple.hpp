// What Apple's systems say about the machine.
#pragma once

#include "tenon/base/config.hpp"

#ifdef __APPLE__
#include <sys/sysctl.h>

#include <cstdint>

namespace tenon::detail {

/// 0 if this system has no number of that name.
TENON_LAZY std::int64_t system_number(const char* name) {
  std::int64_t value = 0;  // a shorter one fills its low bytes
  std::size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace tenon::detail
#endif
