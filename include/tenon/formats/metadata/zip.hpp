// Reads a ZIP archive at the end of a file. TFLite models keep their labels in one, and MediaPipe's bundles are one.
#pragma once

#include <optional>

#include "tenon/formats/metadata/inflate.hpp"

namespace tenon::detail {

TENON_LAZY class AppendedZip {
 public:
  /// It is empty if the file ends in no archive.
  explicit AppendedZip(std::string_view file) : file_(file) {
    constexpr std::size_t end_size = 22, max_comment = 0xFFFF, entry_size = 46;
    const std::size_t tail = file.size() - std::min(file.size(), end_size + max_comment);
    const std::size_t found = file.substr(tail).rfind("PK\5\6"), end = tail + found;
    if (found == std::string_view::npos || end + end_size > file.size()) return;
    const std::size_t directory_size = number(end + 12, 4), stated_start = number(end + 16, 4);
    if (directory_size > end || stated_start > end - directory_size) return;  // weights that only look like that
    // Offsets count from the start of the file, or from that of the archive, depending on what appended it.
    const std::size_t start = end - directory_size, shift = start - stated_start;
    for (std::size_t at = start; at < end && file.substr(at, 4) == "PK\1\2";) {
      const std::size_t name_size = number(at + 28, 2);
      entries_.push_back({bytes(at + entry_size, name_size), number(at + 10, 2), number(at + 20, 4), number(at + 24, 4),
                          shift + number(at + 42, 4)});
      at += entry_size + name_size + number(at + 30, 2) + number(at + 32, 2);
    }
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(entries_.size());
    for (const Entry& entry : entries_) all.push_back(entry.name);
    return all;
  }

  /// Of two with one name, the later counts.
  std::optional<std::string> contents(std::string_view name, std::size_t max_size = max_labels_size) const {
    constexpr std::size_t stored = 0, deflated = 8, header_size = 30;
    const auto entry =
        std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& one) { return one.name == name; });
    if (entry == entries_.rend()) return std::nullopt;
    if (std::max(entry->size, entry->packed_size) > max_size)
      fail("'", name, "' is larger than ", max_size >> 20, " MB");
    const std::size_t first =
        entry->header + header_size + number(entry->header + 26, 2) + number(entry->header + 28, 2);
    const std::string_view packed = bytes(first, entry->packed_size);
    if (entry->method == stored) return std::string(packed);
    if (entry->method != deflated) fail("'", name, "' is compressed by method ", entry->method, ", not by deflating");
    return Inflater<>::inflate(packed, entry->size);
  }

 private:
  static constexpr std::size_t max_labels_size = 4 << 20;  ///< ten times ImageNet-21k's class names

  struct Entry {
    std::string_view name;
    std::size_t method, packed_size, size, header;
  };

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
};

}  // namespace tenon::detail
