// Whole files in and out, with errors that name the path.
#pragma once

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "tenon/core/buffer.hpp"
#include "tenon/core/windows.hpp"

namespace tenon::detail {

inline std::string last_system_error() { return std::generic_category().message(errno); }

inline std::string_view as_bytes(const void* data, Index size) {
  return {static_cast<const char*>(data), to_size(size)};
}

/// `length` bytes from `offset` on. A negative length means all the rest.
inline Buffer read_file(const std::string& path, Index offset = 0, Index length = -1) {
  std::ifstream file(path, std::ios::binary);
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

/// Writes beside the target and then renames, so that a failure never leaves a damaged file.
inline void write_file(const std::string& path, std::initializer_list<std::string_view> pieces) {
  const std::string draft = text(path, '.', std::random_device()(), ".tmp");
  std::ofstream file(draft, std::ios::binary);
  for (const std::string_view piece : pieces) file.write(piece.data(), static_cast<std::streamsize>(piece.size()));
  file.close();
#ifdef _WIN32
  constexpr unsigned long replace_existing = 1;  // which rename() does not do there
  if (file && MoveFileExA(draft.c_str(), path.c_str(), replace_existing)) return;
#endif
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string reason = last_system_error();
  std::remove(draft.c_str());
  fail("cannot write '", path, "': ", reason);
}

}  // namespace tenon::detail
