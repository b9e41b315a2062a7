// The next contents of a path, written beside it and then renamed over it, so that a failure damages nothing.
#pragma once

#include <fcntl.h>

#include <chrono>
#include <string>

#include "tenon/base/error.hpp"
#include "tenon/base/path.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

namespace tenon::detail {

/// Who may read a file that is new. One that is replaced keeps its owner and mode.
enum class Readers { by_umask, only_owner };

/// Functions that give a bool leave the reason for a failure in errno.
TENON_LAZY class DraftFile {
 public:
  /// `target` is no link, and is a regular file if it exists.
  explicit DraftFile(std::string target) : target_(std::move(target)), replaces_(is_regular_file(target_)) {}
  ~DraftFile() {
    file_.reset();
    for (const std::string* leftover : {&name_, &backup_})
      if (!leftover->empty()) remove(*leftover);
  }
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;

  std::FILE* stream() const { return file_.get(); }

#ifdef _WIN32
  bool open(Readers) {
    name_ = temporary_name();
    file_ = open_for_writing(name_);
    return file_ != nullptr;
  }

  bool close() { return !file_ || std::fclose(file_.release()) == 0; }

  /// Unlike a move, ReplaceFile keeps the target's access rights.
  bool publish(bool keeps_backup) {
    using Replace = int(__stdcall*)(const wchar_t*, const wchar_t*, const wchar_t*, unsigned long, void*, void*);
    if (!replaces_) return took_place(rename(name_, target_));
    if (keeps_backup) backup_ = temporary_name();
    errno = EACCES;
    return took_place(kernel32_function<Replace>("ReplaceFileW")(
                          native_path(target_).c_str(), native_path(name_).c_str(),
                          keeps_backup ? native_path(backup_).c_str() : nullptr, 0, nullptr, nullptr) != 0);
  }
#else
  bool open(Readers readers) {
    struct stat old {};
    if (replaces_ && (access(target_.c_str(), W_OK) != 0 || stat(target_.c_str(), &old) != 0)) return false;
    const int descriptor = create(replaces_ || readers == Readers::only_owner ? 0600 : 0666);
    if (descriptor < 0) return false;
    file_.reset(fdopen(descriptor, "wb"));
    if (!file_) ::close(descriptor);
    if (file_ && replaces_) inherit_rights(descriptor, old);
    return file_ != nullptr;
  }

  /// From here on it has a name, and needs no descriptor.
  bool close() {
    if (!file_) return true;
    if (name_.empty()) {
      const std::string name = temporary_name(), unnamed = text("/proc/self/fd/", fileno(stream()));
      if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) return false;
      name_ = name;
    }
    return std::fclose(file_.release()) == 0;
  }

  bool publish(bool keeps_backup) {
    if (replaces_ && keeps_backup) {
      const std::string backup = temporary_name();
      if (!rename(target_, backup)) return false;
      backup_ = backup;
    }
    return took_place(rename(name_, target_));
  }
#endif

  /// Undoes as much of `publish(true)` as was done.
  void withdraw() {
    if (!backup_.empty()) rename(std::exchange(backup_, ""), target_);
    if (!replaces_ && is_published_) remove(target_);
  }

 private:
  /// Not made from the target's, which may already be as long as a name can be. The time and this draft's address set
  /// it apart, since <random> would cost every program a hundredth of its compile time.
  std::string temporary_name() const {
    const std::string seed = text(std::chrono::system_clock::now().time_since_epoch().count(), this, name_);
    return text(folder_of(target_), ".tenon-", std::hash<std::string>()(seed), ".tmp");
  }

  bool took_place(bool has_moved) {
    if (has_moved) name_.clear();
    return is_published_ = has_moved;
  }

#ifdef _WIN32
  static bool rename(const std::string& from, const std::string& to) {
    constexpr unsigned long replace_existing = 1;
    errno = EACCES;  // the likely reason, if it fails
    return MoveFileExW(native_path(from).c_str(), native_path(to).c_str(), replace_existing) != 0;
  }
  static void remove(const std::string& path) { _wremove(native_path(path).c_str()); }
#else
  static bool rename(const std::string& from, const std::string& to) {
    return std::rename(from.c_str(), to.c_str()) == 0;
  }
  static void remove(const std::string& path) { std::remove(path.c_str()); }

  /// Most of Linux's file systems can make a file with no name, which not even SIGKILL can leave behind.
  int create(mode_t mode) {
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0) {
      const int unnamed = ::open((folder_of(target_) + '.').c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
      if (unnamed >= 0) return unnamed;
    }
#endif
    const std::string name = temporary_name();
    const int descriptor = ::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor >= 0) name_ = name;
    return descriptor;
  }

  /// Only root can keep another's ownership. If the group cannot stay either, its rights must not pass to the new one.
  static void inherit_rights(int descriptor, const struct stat& old) {
    const bool keeps_group =
        fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(descriptor, old.st_mode & (keeps_group ? 0777 : 0707));
  }
#endif

  std::string target_, name_, backup_;
  bool replaces_, is_published_ = false;
  FilePtr file_;
};

}  // namespace tenon::detail
