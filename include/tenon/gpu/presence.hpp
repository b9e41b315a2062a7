// Whether it is worth looking for a hardware GPU.
#pragma once

#include <fstream>

#include "tenon/base/environment.hpp"
#include "tenon/gpu/library.hpp"

namespace tenon::detail::gpu {

/// Loading a software driver, only to find that it is one, costs time and memory. Linux can tell without that, since a
/// GPU has a device file or is a PCI display controller. Someone who names a driver is taken at their word.
TENON_SETUP bool may_have_hardware([[maybe_unused]] const std::string& root = "") {
#if defined(__linux__) && !defined(__ANDROID__)
  for (const char* variable : {"TENON_OPENCL_LIBRARY", "TENON_VULKAN_LIBRARY", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES",
                               "VK_ICD_FILENAMES", "VK_DRIVER_FILES"})
    if (root.empty() && !environment(variable).empty()) return true;
  for (const std::string& name : list_folder(root + "/dev"))
    for (const char* part : {"dri", "gpu", "nvidia", "mali", "kgsl", "galcore", "pvr", "kfd", "dxg"})
      if (name.find(part) != std::string::npos) return true;
  for (const std::string& name : list_folder(root + "/sys/bus/pci/devices")) {
    std::string kind;
    std::ifstream(text(root, "/sys/bus/pci/devices/", name, "/class")) >> kind;
    if (kind.rfind("0x03", 0) == 0) return true;
  }
  return false;
#else
  return true;
#endif
}

}  // namespace tenon::detail::gpu
