// The traits of a Vulkan device as text, which is how those of real drivers are kept beside this file.
#pragma once

#include <fstream>
#include <sstream>
#include <tenon/gpu/vulkan/traits.hpp>

namespace recorded {

using tenon::detail::gpu::vulkan::Traits;

/// Calls `line(key, fields...)` for each line that a file has once.
template <class AnyTraits, class Line>
void for_each_line(AnyTraits& traits, const Line& line) {
  auto& limits = traits.properties.limits;
  auto& matrices = traits.extras.matrices;
  line("vendor", traits.properties.vendorID);
  line("group", limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  line("local-memory", limits.maxComputeSharedMemorySize);
  line("buffer", limits.maxStorageBufferRange, traits.max_allocation);
  line("extras", traits.extras.half_arithmetic, traits.extras.dot_products);
  line("matrices", matrices.rows, matrices.columns, matrices.depth, matrices.subgroup_size);
}

inline void write_traits(std::ostream& out, const Traits& traits) {
  const auto line = [&](const char* key, const auto&... fields) {
    ((out << key) << ... << tenon::detail::text(' ', fields)) << '\n';
  };
  line("name", traits.properties.deviceName);
  line("kind", static_cast<int>(traits.properties.deviceType));
  for_each_line(traits, line);
  for (const VkQueueFamilyProperties& family : traits.families)
    line("family", family.queueFlags, family.queueCount, family.timestampValidBits);
  for (std::uint32_t i = 0; i < traits.memory.memoryHeapCount; ++i) line("heap", traits.memory.memoryHeaps[i].size);
  for (std::uint32_t i = 0; i < traits.memory.memoryTypeCount; ++i)
    line("type", traits.memory.memoryTypes[i].propertyFlags, traits.memory.memoryTypes[i].heapIndex);
}

inline Traits read_traits(const std::string& path) {
  std::ifstream file(path);
  if (!file) tenon::detail::fail("cannot open ", path);
  Traits traits;
  for (std::string text, key; std::getline(file, text);) {
    std::istringstream words(text);
    words >> key;
    const auto line = [&](const char* wanted, auto&... fields) { return key == wanted && (words >> ... >> fields); };
    for_each_line(traits, line);
    if (key == "name") (words >> std::ws).getline(traits.properties.deviceName, VK_MAX_PHYSICAL_DEVICE_NAME_SIZE);
    if (int kind = 0; line("kind", kind)) traits.properties.deviceType = static_cast<VkPhysicalDeviceType>(kind);
    if (VkQueueFamilyProperties family{};
        line("family", family.queueFlags, family.queueCount, family.timestampValidBits))
      traits.families.push_back(family);
    if (VkMemoryHeap heap{}; line("heap", heap.size)) traits.memory.memoryHeaps[traits.memory.memoryHeapCount++] = heap;
    if (VkMemoryType type{}; line("type", type.propertyFlags, type.heapIndex))
      traits.memory.memoryTypes[traits.memory.memoryTypeCount++] = type;
  }
  return traits;
}

}  // namespace recorded
