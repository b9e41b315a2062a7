// Checks UTF-8, and makes text from files safe to print.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tenon/base/error.hpp"

namespace tenon::detail {

/// One character of UTF-8.
struct CodePoint {
  std::uint32_t value = 0;
  std::size_t bytes = 1;  ///< that were read, even if they are not valid
  bool is_valid = false;

  CodePoint(const std::string& text, std::size_t at) {
    const auto byte = [&](std::size_t offset) -> std::uint32_t {
      return at + offset < text.size() ? static_cast<unsigned char>(text[at + offset]) : 0U;
    };
    const std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : byte(0) >= 0xC0 ? 2 : 1;
    value = length == 1 ? byte(0) : byte(0) & (0xFFU >> length);
    for (; bytes < length && byte(bytes) >> 6 == 2; ++bytes) value = value << 6 | (byte(bytes) & 63);
    constexpr std::uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000}, most[] = {0, 0x7F, 0x7FF, 0xFFFF, 0x10FFFF};
    is_valid = bytes == length && value >= least[length] && value <= most[length] && value >> 11 != 0xD800 >> 11;
  }
};

TENON_LAZY bool is_utf8(const std::string& text) {
  for (std::size_t at = 0; at < text.size(); at += CodePoint(text, at).bytes)
    if (!CodePoint(text, at).is_valid) return false;
  return true;
}

/// A name from a file, with a question mark for each control character, change of direction and byte that is no UTF-8.
/// It then cannot steer a terminal, or break the line or the file that it is in.
TENON_LAZY std::string plain_text(const std::string& raw) {
  std::string plain;
  for (std::size_t at = 0; at < raw.size();) {
    const CodePoint next(raw, at);
    const std::uint32_t code = next.value;
    const bool controls = code < 0x20 || (code >= 0x7F && code < 0xA0);
    const bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    plain += next.is_valid && !controls && !steers ? raw.substr(at, next.bytes) : "?";
    at += next.bytes;
  }
  return plain;
}

/// Sorted numbers as Linux lists cores: "0-3,6".
TENON_LAZY std::string core_list(const std::vector<int>& cpus) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    list += text(list.empty() ? "" : ",", cpus[first], last > first ? text('-', cpus[last]) : "");
  }
  return list;
}

}  // namespace tenon::detail
