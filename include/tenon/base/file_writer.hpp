// Writes files whole or not at all, and keeps what is at each path: a link, a pipe, a device, or a file's rights.
#pragma once

#include <initializer_list>
#include <list>
#include <optional>
#include <string_view>

#include "tenon/base/draft_file.hpp"

namespace tenon::detail {

/// The regular file that writing to `path` would make or replace. None for a pipe, a device or a folder.
TENON_LAZY std::optional<std::string> file_behind(std::string path) {
#ifdef _WIN32
  if (path.rfind("\\\\.\\", 0) == 0) return std::nullopt;
  const bool exists = open_for_reading(path) != nullptr;
  return !exists ? path : is_regular_file(path) ? std::optional(real_path(path)) : std::nullopt;
#else
  // Links are followed one by one, since real_path() gives up on one whose target is yet to be made.
  constexpr int max_links = 40;  // as in Linux
  constexpr std::size_t max_path = 4096;
  for (int links = 0; links < max_links; ++links) {
    // /dev/stdout leads here. It stands for an open file, which others go on writing to.
    if (path.rfind("/proc/", 0) == 0 || path.rfind("/dev/fd/", 0) == 0) break;
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return path;
    std::string target(max_path, '\0');
    const Index length = readlink(path.c_str(), target.data(), target.size());
    if (length <= 0) break;
    path = (target[0] == '/' ? "" : folder_of(path)) + target.substr(0, to_size(length));
  }
  return std::nullopt;
#endif
}

/// Files that appear together, at commit(). Until then, and if that fails, every path stays as it was.
TENON_LAZY class FileWriter {
 public:
  void add(const std::string& path, std::initializer_list<std::string_view> pieces,
           Readers readers = Readers::by_umask) {
    const std::optional<std::string> target = file_behind(path);
    if (!target) {
      streams_.push_back({path, ""});
      for (const std::string_view piece : pieces) streams_.back().contents += piece;
      return;
    }
    DraftFile<>& draft = drafts_.emplace_back(path, *target).file;
    if (!draft.open(readers) || !write(draft.stream(), pieces)) refuse(path, last_system_error());
    if (drafts_.size() > max_open_drafts && !draft.close()) refuse(path, last_system_error());
  }

  void commit() {
    for (const Stream& stream : streams_) {  // first, since they cannot be taken back, and may wait for a reader
      const FilePtr file = open_for_writing(stream.path);
      if (!file || !write(file.get(), {stream.contents})) refuse(stream.path, last_system_error());
    }
    for (Draft& draft : drafts_)
      if (!draft.file.close()) refuse(draft.path, last_system_error());
    for (Draft& draft : drafts_) {
      if (draft.file.publish(/*keeps_backup=*/&draft != &drafts_.back())) continue;
      const std::string reason = last_system_error();
      for (auto each = drafts_.rbegin(); each != drafts_.rend(); ++each) each->file.withdraw();
      refuse(draft.path, reason);
    }
    drafts_.clear();
    streams_.clear();
  }

 private:
  /// Well below the usual limits on descriptors.
  static constexpr std::size_t max_open_drafts = 64;

  struct Draft {
    Draft(std::string given, const std::string& target) : path(std::move(given)), file(target) {}
    std::string path;
    DraftFile<> file;
  };
  struct Stream {
    std::string path, contents;
  };

  static bool write(std::FILE* file, std::initializer_list<std::string_view> pieces) {
    for (const std::string_view piece : pieces)
      if (!piece.empty() && std::fwrite(piece.data(), 1, piece.size(), file) != piece.size()) return false;
    return std::fflush(file) == 0;
  }

  [[noreturn]] static void refuse(const std::string& path, const std::string& reason) {
    fail("cannot write '", path, "': ", reason);
  }

  std::list<Draft> drafts_;
  std::list<Stream> streams_;
};

TENON_LAZY void write_file(const std::string& path, std::initializer_list<std::string_view> pieces,
                           Readers readers = Readers::by_umask) {
  FileWriter<> writer;
  writer.add(path, pieces, readers);
  writer.commit();
}

}  // namespace tenon::detail
