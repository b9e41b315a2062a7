// The kernels as OpenCL C, and how they are built.
#pragma once

#include "tenon/gpu/driver.hpp"
#include "tenon/gpu/generated/opencl.hpp"

namespace tenon::detail::gpu::opencl {

TENON_SETUP std::string build_options(const Hardware& hardware, const Constants& constants) {
  // Adreno runs kernels slower when they declare their work-group size.
  if (hardware.family == Family::adreno) return "-w -cl-mad-enable -DOMIT_GROUP_SIZE";
  // With over 128 registers, one work-group of the largest tile has a multiprocessor to itself, which idles at its
  // barriers. But sizes that are not compiled in need registers too. A declared size of work-group would override
  // the limit.
  if (hardware.family == Family::nvidia && hardware.driver.find("CUDA") != std::string::npos)
    return text("-w -cl-mad-enable -DON_NVIDIA -DOMIT_GROUP_SIZE -cl-nv-maxrregcount=",
                constants.size() > first_size_constant ? 128 : 168);
  return "-w -cl-mad-enable";
}

TENON_SETUP std::string text_of(Source source, const Constants& constants) {
  std::string all;
  for (std::size_t i = 0; i < std::min<std::size_t>(constants.size(), fixed_sizes_constant); ++i)
    all += text("#define CONSTANT_", i, ' ', constants[i], '\n');
  if (constants.size() > first_size_constant)
    all += text("#define FIXED_SIZES ",
                comma_separated(Constants(constants.begin() + first_size_constant, constants.end())), '\n');
  for (const char* piece : opencl_sources[static_cast<int>(source)]) all += piece ? piece : "";
  return all;
}

}  // namespace tenon::detail::gpu::opencl
