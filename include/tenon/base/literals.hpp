// Reads one level of a dictionary or list that Python has printed, by str() or as JSON. Exporters store class names so,
// and a safetensors file its header.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/base/error.hpp"

namespace tenon::detail {

TENON_LAZY class LiteralReader {
 public:
  /// A list's keys are empty. Strings are decoded, and any other value keeps its text.
  using Entries = std::vector<std::pair<std::string, std::string>>;

  static bool opens_collection(std::string_view literal) { return literal.find_first_of("{[") == 0; }

  static Entries entries_of(std::string_view literal) {
    if (!opens_collection(literal)) fail("it is no dictionary or list");
    LiteralReader reader(literal.substr(1));
    Entries entries;
    while (reader.next() != '}' && reader.next() != ']') {
      std::string key, value = reader.value();
      if (reader.skip(':')) key = std::exchange(value, reader.value());
      entries.emplace_back(std::move(key), std::move(value));
      if (!reader.skip(',') && reader.next() != '}' && reader.next() != ']') fail("it lacks a comma");
    }
    return entries;
  }

 private:
  explicit LiteralReader(std::string_view rest) : rest_(rest) {}

  char take() {
    if (rest_.empty()) fail("it is cut off");
    const char taken = rest_[0];
    rest_.remove_prefix(1);
    return taken;
  }
  /// After any white space.
  char next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.empty()) fail("it is cut off");
    return rest_[0];
  }
  bool skip(char mark) { return next() == mark && take() == mark; }
  static bool is_quote(char c) { return c == '\'' || c == '"'; }

  std::string value() {
    if (is_quote(next())) return quoted();
    const std::string_view start = rest_;
    for (int depth = 0; depth > 0 || std::string_view(",:]}").find(next()) == std::string_view::npos;) {
      if (is_quote(next())) {
        quoted();
        continue;
      }
      const char c = take();
      if (c == '{' || c == '[' || c == '(') ++depth;
      if (c == '}' || c == ']' || c == ')') --depth;
    }
    const std::string_view whole = start.substr(0, start.size() - rest_.size());
    return std::string(whole.substr(0, whole.find_last_not_of(" \t\r\n") + 1));
  }

  std::string quoted() {
    std::string decoded;
    for (char quote = take(), c = take(); c != quote; c = take())
      c == '\\' ? append_utf8(decoded, escaped()) : decoded.push_back(c);
    return decoded;
  }

  std::uint32_t escaped() {
    constexpr std::string_view letters = "bfnrt", controls = "\b\f\n\r\t";
    const char kind = take();
    if (letters.find(kind) != std::string_view::npos) return static_cast<std::uint32_t>(controls[letters.find(kind)]);
    if (kind != 'x' && kind != 'u' && kind != 'U') return static_cast<unsigned char>(kind);
    const std::uint32_t code = hexadecimal(kind == 'x' ? 2 : kind == 'u' ? 4 : 8);
    const bool is_first_of_pair = code >> 10 == 0xD800 >> 10 && rest_.substr(0, 2) == "\\u";
    if (!is_first_of_pair) return code;
    rest_.remove_prefix(2);
    return 0x10000 + ((code & 0x3FF) << 10) + (hexadecimal(4) & 0x3FF);
  }

  std::uint32_t hexadecimal(int count) {
    std::string digits;
    while (count-- > 0) digits += take();
    return static_cast<std::uint32_t>(std::strtoul(digits.c_str(), nullptr, 16));
  }

  static void append_utf8(std::string& to, std::uint32_t code) {
    constexpr std::uint32_t first_byte[] = {0, 0xC0, 0xE0, 0xF0};
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    to += static_cast<char>(first_byte[more] | code >> 6 * more);
    for (int i = more; i-- > 0;) to += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
  }

  std::string_view rest_;
};

}  // namespace tenon::detail
