// Reads a ZIP archive at the end of a file. TFLite models keep their labels in one, and MediaPipe's bundles and NumPy's
// .npz files are one.
#pragma once

#include <optional>
#include <utility>

#include "tenon/base/inflate.hpp"

namespace tenon::detail {

TENON_LAZY class AppendedZip {
 public:
  struct Entry {
    std::string_view name;
    std::size_t method, checksum, size, packed_size, header;

    bool is_deflated() const { return method == 8; }
  };

  /// It is empty if the file ends in no archive.
  explicit AppendedZip(std::string_view file) : file_(file) {
    constexpr std::size_t end_size = 22, max_comment = 0xFFFF, zip64_ends = 56 + 20;
    const std::size_t tail = file.size() - std::min(file.size(), end_size + max_comment);
    const std::size_t found = file.substr(tail).rfind("PK\5\6");
    if (found == std::string_view::npos || tail + found + end_size > file.size()) return;
    const bool is_zip64 = tail + found >= zip64_ends && file.substr(tail + found - zip64_ends, 4) == "PK\6\6";
    const std::size_t end = tail + found - (is_zip64 ? zip64_ends : 0);
    const std::size_t directory_size = is_zip64 ? number(end + 40, 8) : number(end + 12, 4);
    const std::size_t stated_start = is_zip64 ? number(end + 48, 8) : number(end + 16, 4);
    if (directory_size > end || stated_start > end - directory_size) return;  // weights that only look like that
    // Offsets count from the start of the file, or from that of the archive, depending on what appended it.
    const std::size_t start = end - directory_size, shift = start - stated_start;
    std::size_t at = start;
    while (at < end && file.substr(at, 4) == "PK\1\2") at = read_entry(at, shift);
    is_archive_ = at == end;
  }

  /// Whether it has found a whole directory.
  bool is_archive() const { return is_archive_; }
  const std::vector<Entry>& entries() const { return entries_; }

  /// Its bytes as they lie in the file: plain or deflated.
  std::string_view packed(const Entry& entry) const {
    constexpr std::size_t header_size = 30;
    if (entry.method != 0 && !entry.is_deflated())
      fail("'", entry.name, "' is compressed by method ", entry.method, ", not by deflating");
    bytes(entry.header, header_size);
    return bytes(entry.header + header_size + number(entry.header + 26, 2) + number(entry.header + 28, 2),
                 entry.packed_size);
  }

  /// Of two with one name, the later counts.
  std::optional<std::string> contents(std::string_view name, std::size_t max_size = max_labels_size) const {
    const auto entry =
        std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& one) { return one.name == name; });
    if (entry == entries_.rend()) return std::nullopt;
    if (std::max(entry->size, entry->packed_size) > max_size)
      fail("'", name, "' is larger than ", max_size >> 20, " MB");
    return entry->is_deflated() ? Inflater<>::inflate(packed(*entry), entry->size) : std::string(packed(*entry));
  }

 private:
  static constexpr std::size_t max_labels_size = 4 << 20;  ///< ten times ImageNet-21k's class names

  /// Returns where the next starts.
  std::size_t read_entry(std::size_t at, std::size_t shift) {
    constexpr std::size_t entry_size = 46, zip64_tag = 1, too_large = 0xFFFFFFFF;
    Entry entry{bytes(at + entry_size, number(at + 28, 2)),
                number(at + 10, 2),
                number(at + 16, 4),
                number(at + 24, 4),
                number(at + 20, 4),
                number(at + 42, 4)};
    const std::size_t extras = at + entry_size + entry.name.size(), end = extras + number(at + 30, 2);
    for (std::size_t extra = extras; extra + 4 <= end; extra += 4 + number(extra + 2, 2)) {
      std::size_t next = extra + 4;
      for (std::size_t* field : {&entry.size, &entry.packed_size, &entry.header})
        if (number(extra, 2) == zip64_tag && *field == too_large) *field = number(std::exchange(next, next + 8), 8);
    }
    entry.header += shift;
    entries_.push_back(entry);
    return end + number(at + 32, 2);
  }

  std::string_view bytes(std::size_t at, std::size_t count) const {
    if (at > file_.size() || count > file_.size() - at) fail("the archive in it is damaged");
    return file_.substr(at, count);
  }
  std::size_t number(std::size_t at, std::size_t size) const {
    std::size_t value = 0;
    for (const std::string_view digits = bytes(at, size); size-- > 0;)
      value = value << 8 | static_cast<unsigned char>(digits[size]);
    return value;
  }

  std::string_view file_;
  std::vector<Entry> entries_;
  bool is_archive_ = false;
};

}  // namespace tenon::detail
