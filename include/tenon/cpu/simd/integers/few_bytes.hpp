// The ends of runs, for the instruction sets that cannot mask bytes.
#pragma once

#include "tenon/cpu/simd/vec.hpp"

namespace tenon::detail {

/// 1 to 8 bytes. Out of line, since a kernel would otherwise hold a copy for each of its loads.
TENON_NOINLINE inline void copy_few(const std::uint8_t* from, int count, std::uint8_t* to) {
  if (count >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + count - 4, from + count - 4, 4);
  } else {
    for (const int at : {0, count / 2, count - 1}) to[at] = from[at];
  }
}

TENON_INLINE std::array<std::uint8_t, 8> first_few(const std::uint8_t* from, int count) {
  std::array<std::uint8_t, 8> bytes{};
  copy_few(from, count, bytes.data());
  return bytes;
}

}  // namespace tenon::detail
