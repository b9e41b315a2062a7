// Reads whole files, with errors that name the path.
#pragma once

#include <fstream>
#include <string>
#include <string_view>

#include "tenon/base/buffer.hpp"
#include "tenon/base/path.hpp"

namespace tenon::detail {

TENON_LAZY std::string_view as_bytes(const void* data, Index size) {
  return {static_cast<const char*>(data), to_size(size)};
}

TENON_LAZY std::ifstream open_file(const std::string& path) {
  return std::ifstream(native_path(path).c_str(), std::ios::binary);
}

/// `length` bytes from `offset` on. A negative length means all the rest.
TENON_LAZY Buffer read_file(const std::string& path, Index offset = 0, Index length = -1) {
  std::ifstream file = open_file(path);
  file.peek();  // a folder opens without complaint, but cannot be read
  if (!file.is_open() || file.bad()) fail("cannot read '", path, "': ", last_system_error());
  file.clear();
  const Index size = file.seekg(0, std::ios::end).tellg();
  if (size < 0) fail("cannot read '", path, "': it is not a regular file");
  if (offset < 0 || offset > size || length > size - offset)
    fail("'", path, "' has only ", size, " bytes: it seems to be cut off");
  Buffer bytes(length < 0 ? size - offset : length);
  if (!file.seekg(offset).read(bytes.as<char>(), static_cast<std::streamsize>(bytes.size())))
    fail("cannot read '", path, "': ", last_system_error());
  return bytes;
}

}  // namespace tenon::detail
