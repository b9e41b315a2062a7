#pragma once

#include <algorithm>
#include <iterator>
#include <set>

namespace tenon::detail {

/// std::stable_sort, which in libstdc++ 12 draws a warning from Clang 16 and later.
template <class Iterator, class Less>
void sort_stably(Iterator first, Iterator last, const Less& less) {
  const std::multiset<typename std::iterator_traits<Iterator>::value_type, Less> sorted(first, last, less);
  std::copy(sorted.begin(), sorted.end(), first);
}

}  // namespace tenon::detail
