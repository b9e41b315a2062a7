// The one exception type, and how the library raises it.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

#include "tenon/core/config.hpp"

namespace tenon {

/// Every failure. The message names what was wrong and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Joins printable values, whatever the program's locale.
template <class... Parts>
std::string text(Parts... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// Throws an Error or, where exceptions are off, prints it and aborts.
/// The parts come by value so that literals of every length share one instantiation.
template <class... Parts>
[[noreturn]] TENON_COLD void fail(Parts... parts) {
#if TENON_HAS_EXCEPTIONS
  throw Error(text(parts...));
#else
  std::fprintf(stderr, "tenon: %s\n", text(parts...).c_str());
  std::abort();
#endif
}

/// Runs `work`, and puts `subject()` in front of any Error that it raises.
template <class Subject, class Work>
auto blaming([[maybe_unused]] const Subject& subject, const Work& work) {
#if TENON_HAS_EXCEPTIONS
  try {
    return work();
  } catch (const Error& error) {
    fail(subject(), ": ", error.what());
  }
#else
  return work();
#endif
}

/// "1 input", "2 inputs"
inline std::string counted(std::size_t count, const char* noun) { return text(count, ' ', noun, count == 1 ? "" : "s"); }

/// "a, b, c" from a range of printable values.
template <class Range>
std::string comma_separated(const Range& items) {
  std::string joined;
  for (const auto& item : items) joined += text(joined.empty() ? "" : ", ", item);
  return joined;
}

}  // namespace detail
}  // namespace tenon
