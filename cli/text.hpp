// Text for the terminal.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace cli {

/// Replaces control characters, so that a name from a file cannot steer the terminal.
std::string printable(const std::string& text);
/// The end of a long name is what tells layers apart.
std::string shortened(const std::string& name);

/// Tells standard error of slow work. A terminal gets one line, which the next replaces.
void show_progress(const std::string& doing);
/// The same, with a bar that is full at a `share` of 1.
void show_bar(const std::string& doing, double share);
/// The same for the next of several files. Anything but a terminal gets a line for each.
void show_count(std::size_t done, std::size_t total, const std::string& next);

/// A line on standard error.
void note(const std::string& line);
/// Standard output, with any line of progress out of the way.
std::ostream& results();
/// The same for standard error.
std::ostream& errors();

std::string with_decimals(double value, int decimals);
/// As in "4.09 G", in powers of 1000.
std::string abbreviated(std::int64_t count, const char* unit = "");

class Table {
 public:
  /// A heading that starts with '>' aligns its column to the right.
  explicit Table(const std::vector<std::string>& headings);
  void add(const std::vector<std::string>& cells);
  void print(std::ostream& out = results()) const;
  std::string printed() const;

 private:
  std::vector<bool> to_right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace cli
