// The kernels as SPIR-V, and their specialisation constants.
#pragma once

#include "tenon/gpu/driver.hpp"
#include "tenon/gpu/generated/spirv.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_SETUP std::vector<std::uint32_t> spirv_of(Source source) {
  return unpacked(*packed_modules[static_cast<int>(source)]);
}

/// With those that only kernels/prelude/vulkan.h has.
TENON_SETUP Constants all_constants(Constants constants, const Hardware& hardware) {
  constants[on_software_constant] = hardware.kind == Kind::software;
  constants[group_size_again_constant] = constants[group_size_constant];
  return constants;
}

}  // namespace tenon::detail::gpu::vulkan
