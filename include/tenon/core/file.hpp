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

#ifdef _WIN32
/// A path is UTF-8 if it can be, and otherwise in the process's code page, as main()'s arguments are.
inline std::wstring native_path(const std::string& path) {
  constexpr unsigned utf8 = 65001, code_page = 0, refuse_invalid = 8;
  const int size = static_cast<int>(path.size());
  std::wstring wide(path.size(), L'\0');
  int length = MultiByteToWideChar(utf8, refuse_invalid, path.data(), size, wide.data(), size);
  if (length == 0) length = MultiByteToWideChar(code_page, 0, path.data(), size, wide.data(), size);
  return wide.substr(0, to_size(length));
}
/// Unlike rename() there, this replaces the target.
inline bool move_file(const std::string& from, const std::string& to) {
  constexpr unsigned long replace_existing = 1;
  errno = EACCES;  // the likely reason, if it fails
  return MoveFileExW(native_path(from).c_str(), native_path(to).c_str(), replace_existing) != 0;
}
inline void remove_file(const std::string& path) { _wremove(native_path(path).c_str()); }
#else
inline const std::string& native_path(const std::string& path) { return path; }
inline bool move_file(const std::string& from, const std::string& to) {
  return std::rename(from.c_str(), to.c_str()) == 0;
}
inline void remove_file(const std::string& path) { std::remove(path.c_str()); }
#endif

inline std::ifstream open_file(const std::string& path) {
  return std::ifstream(native_path(path).c_str(), std::ios::binary);
}

/// `length` bytes from `offset` on. A negative length means all the rest.
inline Buffer read_file(const std::string& path, Index offset = 0, Index length = -1) {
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

/// Writes beside the target and then renames, so that a failure never leaves a damaged file.
inline void write_file(const std::string& path, std::initializer_list<std::string_view> pieces) {
  const std::string draft = text(path, '.', std::random_device()(), ".tmp");
  std::ofstream file(native_path(draft).c_str(), std::ios::binary);
  for (const std::string_view piece : pieces) file.write(piece.data(), static_cast<std::streamsize>(piece.size()));
  file.close();
  if (file && move_file(draft, path)) return;
  const std::string reason = last_system_error();
  remove_file(draft);
  fail("cannot write '", path, "': ", reason);
}

}  // namespace tenon::detail
