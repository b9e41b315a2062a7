#include "text.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <sstream>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include "plumbing.hpp"

namespace cli {
namespace {

/// In characters rather than bytes of UTF-8.
std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

/// Overwrites the line of progress, and leaves the cursor at its start.
void replace_progress(const std::string& line) {
  static std::size_t shown = 0;
  if (shown + line.size() == 0) return;
  std::cerr << line << std::string(shown - std::min(shown, line.size()), ' ') << '\r' << std::flush;
  shown = line.size();
}

}  // namespace

void show_progress(const std::string& doing) {
  if (doing.rfind("not using", 0) == 0) return note(doing);
  if (isatty(2)) return replace_progress(printable(doing).substr(0, 79));
  if (doing.rfind("tuning", 0) == 0) note(doing);
}

void show_bar(const std::string& doing, double share) {
  const auto done = static_cast<std::size_t>(30 * std::clamp(share, 0.0, 1.0));
  show_progress(doing + " [" + std::string(done, '#') + std::string(30 - done, ' ') + ']');
}

void show_count(std::size_t done, std::size_t total, const std::string& next) {
  const std::string count = text(done + 1, " of ", total);
  isatty(2) ? show_bar(count, static_cast<double>(done) / static_cast<double>(total)) : note(count + ": " + next);
}

void note(const std::string& line) { errors() << printable(line) << '\n'; }

std::ostream& errors() {
  replace_progress("");
  return std::cerr;
}

std::ostream& results() {
  replace_progress("");
  return std::cout;
}

std::string printable(const std::string& text) { return plain_text(text); }

std::string shortened(const std::string& name) {
  constexpr std::size_t longest = 44;
  if (name.size() <= longest) return name;
  std::size_t start = name.size() - longest + 3;
  while ((name[start] & 0xC0) == 0x80) ++start;  // not within a character
  return "..." + name.substr(start);
}

std::string with_decimals(double value, int decimals) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(decimals) << value;
  return out.str();
}

std::string abbreviated(std::int64_t count, const char* unit) {
  if (count < 1000) return std::to_string(count) + (*unit ? " " : "") + unit;
  const char* prefix = "kMGTPE";
  double value = static_cast<double>(count) / 1000;
  while (value >= 999.5) {
    value /= 1000;
    ++prefix;
  }
  return with_decimals(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + ' ' + *prefix + unit;
}

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const std::string& heading : headings) {
    to_right_.push_back(heading[0] == '>');
    rows_[0].push_back(heading.substr(to_right_.back() ? 1 : 0));
  }
}

void Table::add(const std::vector<std::string>& cells) {
  rows_.emplace_back();
  for (const std::string& cell : cells) rows_.back().push_back(printable(cell));
}

void Table::print(std::ostream& out) const {
  std::vector<std::size_t> widths(to_right_.size());
  for (const auto& row : rows_)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - width_of(row[i]), ' ');
      line += (to_right_[i] ? gap + row[i] : row[i] + gap) + "  ";
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

std::string Table::printed() const {
  std::ostringstream lines;
  print(lines);
  return lines.str();
}

}  // namespace cli
