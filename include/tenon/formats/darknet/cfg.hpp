// The text of a Darknet cfg: sections of `key=value` lines.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/graph/ir/model_limits.hpp"

namespace tenon::detail::darknet {

/// Every binary model has a control character among its first bytes.
TENON_SETUP bool is_text(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 256);
  return std::none_of(start.begin(), start.end(), [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); });
}

TENON_SETUP bool is_utf16(std::string_view bytes) {
  return bytes.substr(0, 2) == "\xFF\xFE" || bytes.substr(0, 2) == "\xFE\xFF";
}

TENON_SETUP bool looks_like_cfg(std::string_view bytes) { return is_text(bytes) || is_utf16(bytes); }

/// Its getters name the line of a bad value.
struct Section {
  struct Entry {
    std::string value;
    Index line;
  };

  std::string type;
  Index line = 0;
  std::map<std::string, Entry> entries = {};

  bool has(const char* key) const { return entries.count(key) > 0; }
  TENON_SETUP std::string word(const char* key, const char* otherwise) const {
    return has(key) ? entries.at(key).value : otherwise;
  }

  [[noreturn]] void refuse(const char* key, const std::string& reason) const {
    if (!has(key)) fail("line ", line, ": [", type, "] has no '", key, "', which ", reason);
    fail("line ", entries.at(key).line, ": '", key, '=', entries.at(key).value.substr(0, 80), "' ", reason);
  }

  TENON_SETUP std::vector<double> reals(const char* key) const {
    std::vector<double> values;
    std::istringstream list(word(key, ""));
    for (std::string item; std::getline(list, item, ',');) {
      std::istringstream digits(item);
      digits.imbue(std::locale::classic());
      double value = 0;
      if (!(digits >> value) || !digits.eof() || std::abs(value) > largest)
        refuse(key, "is not a number of a usable size");
      values.push_back(value);
    }
    return values;
  }
  TENON_SETUP double real(const char* key, double otherwise) const {
    const std::vector<double> values = reals(key);
    if (values.size() > 1) refuse(key, "must be one number, with a point for any decimals");
    return values.empty() ? otherwise : values[0];
  }

  TENON_SETUP std::vector<Index> integers(const char* key) const {
    std::vector<Index> values;
    for (const double value : reals(key)) {
      if (value != std::floor(value)) refuse(key, "must be whole");
      values.push_back(static_cast<Index>(value));
    }
    return values;
  }
  TENON_SETUP Index integer(const char* key, Index otherwise, Index least = 0) const {
    const std::vector<Index> values = integers(key);
    const Index value = values.empty() ? otherwise : values[0];
    if (values.size() > 1 || value < least) refuse(key, text("must be one whole number, at least ", least));
    return value;
  }
  TENON_LAZY bool flag(const char* key) const { return real(key, 0) != 0; }

 private:
  static constexpr double largest = 1 << 24;
};

TENON_SETUP std::string without(std::string_view line, std::string_view part) {
  std::string kept;
  for (std::size_t at = 0; (at = line.find(part)) != std::string_view::npos; line.remove_prefix(at + part.size()))
    kept += line.substr(0, at);
  return kept += line;
}

/// Darknet ignores all white space, and takes the first of two equal keys. Unlike it, this allows a comment anywhere.
TENON_SETUP std::vector<Section> read_cfg(std::string_view rest, const Allowance& allowance) {
  if (is_utf16(rest)) fail("it is UTF-16 text: save it as UTF-8");
  if (rest.substr(0, 3) == "\xEF\xBB\xBF") rest.remove_prefix(3);
  std::vector<Section> sections;
  for (Index number = 1; !rest.empty(); ++number) {
    const std::string_view whole = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(std::min(whole.size() + (rest.substr(whole.size(), 2) == "\r\n" ? 2 : 1), rest.size()));
    std::string line(whole.substr(0, whole.find_first_of("#;")));
    for (const std::string_view space : {" ", "\t", "\xC2\xA0"})  // the last comes with text copied from a browser
      line = without(line, space);
    if (line.empty()) continue;
    const std::size_t equals = line.find('=');
    if (line.front() == '[' && line.back() == ']') {
      allowance.check_layers(sections.size());
      sections.push_back({line.substr(1, line.size() - 2), number});
    } else if (sections.empty()) {
      fail("it is text, but line ", number, " ('", whole.substr(0, 40),
           "') does not start a Darknet cfg: give an ONNX or TFLite file, or a cfg that starts with [net]");
    } else if (equals == std::string::npos || line.front() == '[') {
      fail("line ", number, ": '", whole.substr(0, 40), "' is neither [section] nor key=value");
    } else if (equals + 1 < line.size()) {
      sections.back().entries.emplace(line.substr(0, equals), Section::Entry{line.substr(equals + 1), number});
    }
  }
  if (sections.size() < 2 || (sections[0].type != "net" && sections[0].type != "network"))
    fail("it is text, but no Darknet cfg: that has a [net] section, and then layers");
  return sections;
}

}  // namespace tenon::detail::darknet
