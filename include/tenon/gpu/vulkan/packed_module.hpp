// How a SPIR-V module is embedded, in about a fifth of its size.
//
// Its ids count up, so no two instructions are alike. But in unrolled code, each operand differs from that of the last
// instruction of its kind by the same few amounts. Those differences are written as varints, and then deflated.
#pragma once

#include <cstdint>

#include "tenon/base/inflate.hpp"

namespace tenon::detail::gpu {

struct PackedModule {
  std::size_t plain_size, deflated_size;
  const char* deflated;
};

TENON_SETUP std::vector<std::uint32_t> unpacked(const PackedModule& packed) {
  constexpr std::size_t header_words = 5, kinds = 256, positions = 8;
  const std::string bytes = Inflater<>::inflate({packed.deflated, packed.deflated_size}, packed.plain_size);
  std::size_t at = 0;
  const auto next = [&] {
    std::uint32_t number = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes[at++]);
      number |= (byte & 127U) << shift;
      if (byte < 128) return number;
    }
  };
  std::vector<std::uint32_t> words, latest(kinds * positions);
  while (words.size() < header_words) words.push_back(next());
  while (at < bytes.size()) {
    const std::uint32_t opcode = next(), length = next();
    words.push_back(length << 16 | opcode);
    for (std::size_t position = 0; position + 1 < length; ++position) {
      const std::uint32_t zigzag = next();
      words.push_back(latest[opcode % kinds * positions + std::min(position, positions - 1)] +=
                      zigzag >> 1 ^ (0 - (zigzag & 1)));
    }
  }
  return words;
}

}  // namespace tenon::detail::gpu
