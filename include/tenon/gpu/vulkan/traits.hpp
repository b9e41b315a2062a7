// What a Vulkan driver says of a device, and what Tenon chooses from that. The choices call no driver, so the tests
// make them for the recorded traits of real ones.
#pragma once

#include "tenon/gpu/vulkan/features.hpp"

namespace tenon::detail::gpu::vulkan {

struct Traits {
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFamilyProperties> families;
  VkDeviceSize max_allocation = VkDeviceSize{1} << 30;  ///< what every device allows
  Extras extras;
  bool is_moltenvk = false;
};

TENON_SETUP Traits traits_of(const Instance& vk, VkPhysicalDevice physical) {
  Traits traits;
  vk.vkGetPhysicalDeviceProperties(physical, &traits.properties);
  vk.vkGetPhysicalDeviceMemoryProperties(physical, &traits.memory);
  traits.families = query_list<VkQueueFamilyProperties>(
      [&](auto... rest) { vk.vkGetPhysicalDeviceQueueFamilyProperties(physical, rest...); });
  traits.extras = extras_of(vk, physical, traits.properties.apiVersion);
  traits.is_moltenvk = has_extension(vk, physical, "VK_KHR_portability_subset");

  const auto asks = [&](const char* extension, void* answer) {
    if (!vk.get_more_properties || !has_extension(vk, physical, extension)) return false;
    auto all = info<VkPhysicalDeviceProperties2KHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2_KHR);
    all.pNext = answer;
    vk.get_more_properties(physical, &all);
    return true;
  };
  auto driver = info<VkPhysicalDeviceDriverPropertiesKHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR);
  if (asks("VK_KHR_driver_properties", &driver)) traits.is_moltenvk = driver.driverID == VK_DRIVER_ID_MOLTENVK;
  auto limits =
      info<VkPhysicalDeviceMaintenance3PropertiesKHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES_KHR);
  if (asks("VK_KHR_maintenance3", &limits)) traits.max_allocation = limits.maxMemoryAllocationSize;
  return traits;
}

/// Before 1.3, MoltenVK gives an array that is sized by a specialisation constant one element, and so wrong results.
TENON_SETUP bool is_old_moltenvk(const Traits& traits) {
  constexpr std::uint32_t first_sound_version = 10300;  // it counts in decimal pairs
  return traits.is_moltenvk && traits.properties.driverVersion < first_sound_version;
}

TENON_SETUP Hardware hardware_of(const Traits& traits) {
  const VkPhysicalDeviceProperties& properties = traits.properties;
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const std::uint32_t api = properties.apiVersion;
  Hardware hardware{properties.deviceName, text("Vulkan ", VK_VERSION_MAJOR(api), '.', VK_VERSION_MINOR(api), '.',
                                                VK_VERSION_PATCH(api), ", driver ", properties.driverVersion)};
  hardware.build = {reinterpret_cast<const char*>(properties.pipelineCacheUUID), VK_UUID_SIZE};
  // A virtual device may stand for anything, so it gets the short submissions of a weak one.
  hardware.kind = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU            ? Kind::software
                  : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? Kind::discrete
                                                                                  : Kind::integrated;
  if (hardware.kind != Kind::software) hardware.family = family_of(properties.vendorID, hardware.name);
  hardware.unified_memory =
      hardware.kind == Kind::software || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  hardware.max_group_size = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  hardware.local_bytes = limits.maxComputeSharedMemorySize;
  hardware.max_buffer_bytes =
      static_cast<Index>(std::min<VkDeviceSize>(limits.maxStorageBufferRange, traits.max_allocation));
  hardware.extras = traits.extras;
  return hardware;
}

constexpr std::uint32_t max_queues = 4;

/// The one with the most queues, so that streams overlap, and then one that the display does not use. Past the last if
/// none can compute.
TENON_SETUP std::uint32_t queue_family_of(const Traits& traits) {
  auto best = static_cast<std::uint32_t>(traits.families.size());
  std::uint32_t best_merit = 0;
  for (std::uint32_t i = 0; i < traits.families.size(); ++i) {
    const VkQueueFamilyProperties& family = traits.families[i];
    const std::uint32_t merit = (family.timestampValidBits > 0 ? 16 : 0) + 2 * std::min(family.queueCount, max_queues) +
                                ((family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 ? 1 : 0);
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0 || merit <= best_merit) continue;
    best = i;
    best_merit = merit;
  }
  return best;
}

enum class MemoryUse {
  tensors,         ///< of a device that has memory of its own
  mapped_tensors,  ///< of one that shares the host's
  parameters,
  uploads,
  downloads,
};

/// The higher the better, and negative if the type will not do.
TENON_SETUP int merit_of(VkMemoryPropertyFlags flags, MemoryUse use) {
  const int local = (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
  const int visible = (flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
  const int coherent = (flags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0;
  const int cached = (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
  if (flags >= VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT) return -1;  // this and all later bits mark special types
  switch (use) {
    // The window through which the host sees a GPU's memory may be small, so they stay out of it.
    case MemoryUse::tensors: return local != 0 ? 1 - visible : -1;
    case MemoryUse::mapped_tensors: return 2 * local + visible;
    // Every thread reads them, so they should not lie across the bus.
    case MemoryUse::parameters: return visible != 0 ? 2 * local + coherent : -1;
    case MemoryUse::uploads: return visible != 0 ? 2 * (1 - local) + coherent : -1;
    case MemoryUse::downloads: break;
  }
  // The host reads uncached memory a hundred times more slowly. Coherence saves only one call.
  return visible != 0 ? 4 * cached + 2 * (1 - local) + coherent : -1;
}

using HeapUse = std::array<VkDeviceSize, VK_MAX_MEMORY_HEAPS>;

/// The types to try, from the best on. Those whose heap is nearly full come last: an AMD APU sets aside as little as
/// 256 MB, and has the rest of the host's memory in another heap. Among equals, drivers list the faster type first.
TENON_SETUP std::vector<std::uint32_t> memory_types_for(const Traits& traits, MemoryUse use, std::uint32_t allowed,
                                                        VkDeviceSize bytes, const HeapUse& used) {
  std::vector<std::uint32_t> types;
  for (const bool wants_room : {true, false}) {
    for (int merit = 7; merit >= 0; --merit) {
      for (std::uint32_t i = 0; i < traits.memory.memoryTypeCount; ++i) {
        const VkMemoryType& type = traits.memory.memoryTypes[i];
        const bool has_room = used[type.heapIndex] + bytes <= traits.memory.memoryHeaps[type.heapIndex].size / 4 * 3;
        if ((allowed >> i & 1) != 0 && has_room == wants_room && merit_of(type.propertyFlags, use) == merit)
          types.push_back(i);
      }
    }
  }
  return types;
}

TENON_SETUP bool has_cached_memory(const Traits& traits) {
  const VkMemoryType* const types = traits.memory.memoryTypes;
  return std::any_of(types, types + traits.memory.memoryTypeCount,
                     [](const VkMemoryType& type) { return merit_of(type.propertyFlags, MemoryUse::downloads) >= 4; });
}

}  // namespace tenon::detail::gpu::vulkan
