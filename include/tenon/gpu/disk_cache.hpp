// Keeps compiled kernels and tuning results between processes. It is only ever a shortcut: an entry that
// cannot be read or written, or that does not match, is made again.
#pragma once

#include <sys/stat.h>

#include "tenon/base/environment.hpp"
#include "tenon/base/file.hpp"
#include "tenon/base/file_writer.hpp"

#ifdef _WIN32
#include <direct.h>
#endif

namespace tenon::detail::gpu {

/// FNV-1a, which is the same in every process and with every compiler.
TENON_LAZY std::string fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
  std::string digits(16, '0');
  for (char& digit : digits) digit = "0123456789abcdef"[std::exchange(hash, hash >> 4) & 15];
  return digits;
}

/// Empty where there is no usual place, as in a phone app.
TENON_LAZY std::string default_cache_folder() {
  const std::pair<const char*, const char*> places[] = {
    {"TENON_CACHE_DIR", ""},
    {"XDG_CACHE_HOME", "/tenon"},
#if defined(_WIN32)
    {"LOCALAPPDATA", "/tenon"}
#elif defined(__APPLE__)
    {"HOME", "/Library/Caches/tenon"}
#else
    {"HOME", "/.cache/tenon"}
#endif
  };
  for (const auto& [variable, below] : places)
    if (const std::string base = environment(variable); !base.empty()) return base + below;
  return "";
}

/// Whether another user could change this file or folder. A cache's entries are code that will run, and its checksums
/// stop accidents only. Windows keeps each user's folders private by access lists, which this does not read.
TENON_LAZY bool is_open_to_others([[maybe_unused]] const std::string& path) {
#ifdef _WIN32
  return false;
#else
#ifdef __ANDROID__
  constexpr mode_t others_write = S_IWOTH;  // an app's folders can be written by a group of its own
#else
  constexpr mode_t others_write = S_IWOTH | S_IWGRP;
#endif
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  return (status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & others_write) != 0;
#endif
}

/// A file holds its key, a line break, the value's fingerprint, and the value.
TENON_LAZY class DiskCache {
 public:
  explicit DiskCache(std::string folder) : folder_(std::move(folder)) {}

  /// Empty if there is none.
  std::string load(const std::string& key) const try {
    if (folder_.empty() || is_open_to_others(folder_) || is_open_to_others(path_of(key))) return "";
    const Buffer file = read_file(path_of(key));
    const std::string_view bytes = as_bytes(file.data(), file.size());
    const std::size_t header_size = header_of(key, "").size();
    const std::string_view value = bytes.substr(std::min(header_size, bytes.size()));
    return std::string(bytes.substr(0, header_size) == header_of(key, value) ? value : "");
  } catch (const Error&) {
    return "";
  }

  void store(const std::string& key, const std::string& value) const try {
    if (folder_.empty() || value.empty()) return;
    for (std::size_t end = 0; end != std::string::npos;)
      make_folder(folder_.substr(0, end = folder_.find_first_of("/\\", end + 1)));
    if (is_open_to_others(folder_)) return;
    if (is_open_to_others(path_of(key))) std::remove(path_of(key).c_str());
    write_file(path_of(key), {header_of(key, value), value}, Readers::only_owner);
  } catch (const Error&) {
    return;
  }

 private:
  static std::string header_of(const std::string& key, std::string_view value) {
    return key + '\n' + fingerprint(value);
  }
  std::string path_of(const std::string& key) const { return folder_ + '/' + fingerprint(key) + ".tenon"; }

  static void make_folder(const std::string& path) {
#ifdef _WIN32
    _wmkdir(native_path(path).c_str());
#else
    mkdir(path.c_str(), 0700);
#endif
  }

  std::string folder_;
};

}  // namespace tenon::detail::gpu
