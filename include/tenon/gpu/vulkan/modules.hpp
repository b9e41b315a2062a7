// The kernels as SPIR-V, and their specialisation constants.
#pragma once

#include "tenon/gpu/driver.hpp"
#include "tenon/gpu/generated/spirv.hpp"

namespace tenon::detail::gpu::vulkan {

/// Nearly all its words are small numbers, or a short length above an opcode. Either is embedded as 16 bits.
TENON_SETUP std::vector<std::uint32_t> spirv_of(Source source) {
  const std::u16string_view units = packed_modules[static_cast<int>(source)];
  std::vector<std::uint32_t> words;
  for (std::size_t next = 0; next < units.size();) {
    const std::uint32_t unit = units[next++];
    if (unit == 0xFFFF) {
      words.push_back(std::uint32_t{units[next]} << 16 | units[next + 1]);
      next += 2;
    } else {
      words.push_back(unit < 0x8000 ? unit : (unit >> 9 & 63) << 16 | (unit & 511));
    }
  }
  return words;
}

/// With those that only kernels/prelude/vulkan.h has.
TENON_SETUP Constants all_constants(Constants constants, const Hardware& hardware) {
  constants[on_software_constant] = hardware.kind == Kind::software;
  constants[group_size_again_constant] = constants[group_size_constant];
  return constants;
}

}  // namespace tenon::detail::gpu::vulkan
