// Paths, and what the system has at them. The library does without <filesystem>, which GCC 7 lacks.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <system_error>

#include "tenon/base/numeric.hpp"
#include "tenon/base/windows.hpp"

#ifdef _WIN32
#include <io.h>
#endif

namespace tenon::detail {

TENON_LAZY std::string last_system_error() { return std::generic_category().message(errno); }

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FilePtr = std::unique_ptr<std::FILE, FileCloser>;

#ifdef _WIN32

constexpr const char* path_separators = "/\\";
constexpr char native_separator = '\\';

/// A path is UTF-8 if it can be, and otherwise in the process's code page, as main()'s arguments are.
TENON_LAZY std::wstring native_path(const std::string& path) {
  constexpr unsigned utf8 = 65001, code_page = 0, refuse_invalid = 8;
  const int size = static_cast<int>(path.size());
  std::wstring wide(path.size(), L'\0');
  int length = MultiByteToWideChar(utf8, refuse_invalid, path.data(), size, wide.data(), size);
  if (length == 0) length = MultiByteToWideChar(code_page, 0, path.data(), size, wide.data(), size);
  return wide.substr(0, to_size(length));
}

/// Absolute, and with every link resolved. Empty if nothing is there.
TENON_LAZY std::string real_path(const std::string& path) {
  using Open =
      void*(__stdcall*)(const wchar_t*, unsigned long, unsigned long, void*, unsigned long, unsigned long, void*);
  using FinalName = unsigned long(__stdcall*)(void*, wchar_t*, unsigned long, unsigned long);
  using Narrow = int(__stdcall*)(unsigned, unsigned long, const wchar_t*, int, char*, int, const char*, int*);
  constexpr unsigned long share_all = 7, open_existing = 3, folders_too = 0x02000000, longest = 32768;
  constexpr unsigned utf8 = 65001;
  errno = ENOENT;  // the likely reason, if it fails
  void* const handle = kernel32_function<Open>("CreateFileW")(native_path(path).c_str(), 0, share_all, nullptr,
                                                              open_existing, folders_too, nullptr);
  if (reinterpret_cast<std::intptr_t>(handle) == -1) return "";
  std::wstring wide(longest, L'\0');
  const auto length = kernel32_function<FinalName>("GetFinalPathNameByHandleW")(handle, wide.data(), longest, 0);
  kernel32_function<int(__stdcall*)(void*)>("CloseHandle")(handle);
  std::string real(3 * length, '\0');
  real.resize(to_size(kernel32_function<Narrow>("WideCharToMultiByte")(
      utf8, 0, wide.data(), static_cast<int>(length), real.data(), static_cast<int>(real.size()), nullptr, nullptr)));
  return real;
}

TENON_LAZY FilePtr open_for_reading(const std::string& path) {
  return FilePtr(_wfopen(native_path(path).c_str(), L"rb"));
}
TENON_LAZY FilePtr open_for_writing(const std::string& path) {
  return FilePtr(_wfopen(native_path(path).c_str(), L"wb"));
}

TENON_LAZY bool is_regular_file(const std::string& path) {
  const FilePtr file = open_for_reading(path);
  struct _stat64 status {};
  return file && _fstat64(_fileno(file.get()), &status) == 0 && (status.st_mode & _S_IFMT) == _S_IFREG;
}

#else

constexpr const char* path_separators = "/";
constexpr char native_separator = '/';

TENON_LAZY const std::string& native_path(const std::string& path) { return path; }

/// Absolute, and with every link resolved. Empty if nothing is there.
TENON_LAZY std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : "";
}

TENON_LAZY FilePtr open_for_writing(const std::string& path) { return FilePtr(std::fopen(path.c_str(), "wb")); }

TENON_LAZY bool is_regular_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

#endif

/// With its last separator, so that a name can follow. Empty for a bare name.
TENON_LAZY std::string folder_of(const std::string& path) {
  return path.substr(0, path.find_last_of(path_separators) + 1);
}

}  // namespace tenon::detail
