#pragma once

#include <cstdint>
#include <string>

namespace tenon::detail {

/// A name from a file, with a question mark for each control character, change of direction and byte that is no UTF-8.
/// It then cannot steer a terminal, or break the line or the file that it is in.
inline std::string plain_text(const std::string& raw) {
  std::string plain;
  for (std::size_t at = 0; at < raw.size();) {
    const auto byte = [&](std::size_t offset) -> std::uint32_t {
      return at + offset < raw.size() ? static_cast<unsigned char>(raw[at + offset]) : 0U;
    };
    const std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : byte(0) >= 0xC0 ? 2 : 1;
    std::uint32_t code = length == 1 ? byte(0) : byte(0) & (0xFFU >> length);
    std::size_t read = 1;
    for (; read < length && byte(read) >> 6 == 2; ++read) code = code << 6 | (byte(read) & 63);
    constexpr std::uint32_t least[] = {0, 0x20, 0xA0, 0x800, 0x10000}, most[] = {0, 0x7E, 0x7FF, 0xFFFF, 0x10FFFF};
    const bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    const bool is_plain =
        read == length && code >= least[length] && code <= most[length] && code >> 11 != 0xD800 >> 11 && !steers;
    plain += is_plain ? raw.substr(at, length) : "?";
    at += read;
  }
  return plain;
}

}  // namespace tenon::detail
