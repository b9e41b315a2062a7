// The one exception type, and how the library raises it.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <sstream>  // which has std::locale too, without the cost of all of <locale>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tenon/base/config.hpp"
#include "tenon/base/link_check.hpp"

namespace tenon {

/// Every failure. The message names what was wrong and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Any printable value. Erasing the type keeps the hundreds of messages cheap to compile.
struct TextPart {
  TextPart(const char* words) : value(words), print(print_words) {}
  template <class T>
  TextPart(const T& printable) : value(&printable), print(print_as<T>) {}

  static void print_words(std::ostream& out, const void* words) { out << static_cast<const char*>(words); }
  template <class T>
  static void print_as(std::ostream& out, const void* printable) {
    out << *static_cast<const T*>(printable);
  }

  const void* value;
  void (*print)(std::ostream&, const void*);
};

TENON_LAZY TENON_NOINLINE std::string join_text(std::initializer_list<TextPart> parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.exceptions(std::ios::badbit);  // or a failed allocation would quietly cut the text short
  for (const TextPart& part : parts) part.print(out, part.value);
  return out.str();
}

/// Throws an Error or, where exceptions are off, prints it and aborts.
TENON_LAZY [[noreturn]] TENON_COLD void raise_error(std::initializer_list<TextPart> parts) {
#if TENON_HAS_EXCEPTIONS
  throw Error(join_text(parts));
#else
  std::fprintf(stderr, "tenon: %s\n", join_text(parts).c_str());
  std::abort();
#endif
}

// The parts come by value so that literals of every length share one instantiation.

/// Joins printable values, whatever the program's locale.
template <class... Parts>
std::string text(Parts... parts) {
  return join_text({parts...});
}

template <class... Parts>
[[noreturn]] TENON_COLD void fail(Parts... parts) {
  raise_error({parts...});
}

/// Runs `work`, and puts `subject()` in front of any Error that it raises.
template <class Subject, class Work>
auto with_error_context([[maybe_unused]] const Subject& subject, const Work& work) {
#if TENON_HAS_EXCEPTIONS
  try {
    return work();
  } catch (const Error& error) {
    fail(subject(), ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail(subject(), ": out of memory");
  }
#else
  return work();
#endif
}

/// Whether `word` is one of `words`, which have spaces between them.
TENON_LAZY bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    const std::string_view next = words.substr(0, words.find(' '));
    if (next == word) return true;
    words.remove_prefix(std::min(next.size() + 1, words.size()));
  }
  return false;
}

/// "1 input", "2 inputs"
TENON_LAZY std::string counted(std::size_t count, const char* noun) {
  return text(count, ' ', noun, count == 1 ? "" : "s");
}

/// "a, b, c" from a range of printable values.
template <class Range>
std::string comma_separated(const Range& items) {
  std::string joined;
  for (const auto& item : items) joined += text(joined.empty() ? "" : ", ", item);
  return joined;
}

}  // namespace detail
}  // namespace tenon
