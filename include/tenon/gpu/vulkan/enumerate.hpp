// Finds the Vulkan devices.
#pragma once

#include "tenon/gpu/vulkan/driver.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_SETUP Hardware hardware_of(const VkPhysicalDeviceProperties& properties) {
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const std::uint32_t api = properties.apiVersion;
  Hardware hardware{properties.deviceName, text("Vulkan ", VK_VERSION_MAJOR(api), '.', VK_VERSION_MINOR(api), '.',
                                                VK_VERSION_PATCH(api), ", driver ", properties.driverVersion)};
  hardware.build = {reinterpret_cast<const char*>(properties.pipelineCacheUUID), VK_UUID_SIZE};
  hardware.kind = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU              ? Kind::software
                  : properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? Kind::integrated
                                                                                    : Kind::discrete;
  hardware.unified_memory = hardware.kind != Kind::discrete;
  hardware.max_group_size = std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  hardware.local_bytes = limits.maxComputeSharedMemorySize;
  hardware.max_buffer_bytes = limits.maxStorageBufferRange;
  return hardware;
}

/// Before 1.3, MoltenVK gives an array that is sized by a specialisation constant one element, and so wrong results.
TENON_SETUP bool is_old_moltenvk(const Instance& vk, VkPhysicalDevice physical,
                                 const VkPhysicalDeviceProperties& properties) {
  constexpr std::uint32_t first_sound_version = 10300;  // it counts in decimal pairs
  const auto extensions = [&](auto... rest) { vk.vkEnumerateDeviceExtensionProperties(physical, nullptr, rest...); };
  if (properties.driverVersion >= first_sound_version || !vk.get_more_properties) return false;
  if (!has_extension("VK_KHR_driver_properties", extensions))
    return has_extension("VK_KHR_portability_subset", extensions);
  auto driver = info<VkPhysicalDeviceDriverPropertiesKHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES_KHR);
  auto all = info<VkPhysicalDeviceProperties2KHR>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2_KHR);
  all.pNext = &driver;
  vk.get_more_properties(physical, &all);
  return driver.driverID == VK_DRIVER_ID_MOLTENVK;
}

TENON_SETUP std::vector<Candidate> devices_of(PFN_vkGetInstanceProcAddr entry) {
  const auto vk = std::make_shared<const Instance>(entry);
  std::vector<Candidate> found;
  const char* problem = "it loads, but has no device";
  for (VkPhysicalDevice physical :
       query_list<VkPhysicalDevice>([&](auto... rest) { vk->vkEnumeratePhysicalDevices(vk->handle(), rest...); })) {
    const auto families = query_list<VkQueueFamilyProperties>(
        [&](auto... rest) { vk->vkGetPhysicalDeviceQueueFamilyProperties(physical, rest...); });
    const auto computes = [](const VkQueueFamilyProperties& family) {
      return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
    };
    const auto family =
        static_cast<std::uint32_t>(std::find_if(families.begin(), families.end(), computes) - families.begin());
    if (family == families.size()) continue;
    VkPhysicalDeviceProperties properties{};
    vk->vkGetPhysicalDeviceProperties(physical, &properties);
    if (is_old_moltenvk(*vk, physical, properties)) {
      problem = "its MoltenVK is older than 1.3, and would give wrong results: install 1.3 or a later one";
      continue;
    }
    const QueueFamily queues{family, families[family].queueCount, families[family].timestampValidBits,
                             1e-9 * properties.limits.timestampPeriod};
    found.push_back({hardware_of(properties), [=](const Hardware& chosen) {
                       return std::make_shared<VulkanDriver<>>(
                           std::make_shared<const LogicalDevice<>>(vk, physical, queues), chosen);
                     }});
  }
  if (found.empty()) fail(problem);
  return found;
}

TENON_SETUP Search<> search() {
  Search<> places{"TENON_VULKAN_LIBRARY",
                  {},
                  {},
                  "Install the Vulkan loader and the GPU's driver (libvulkan1 and, for most, mesa-vulkan-drivers)",
                  [](const Library& library) {
                    void* entry = library.find("vkGetInstanceProcAddr");
                    return devices_of(reinterpret_cast<PFN_vkGetInstanceProcAddr>(
                        entry ? entry : library.find("vk_icdGetInstanceProcAddr")));
                  }};
#if defined(_WIN32)
  places.names = {"vulkan-1.dll"};
#elif defined(__APPLE__)
  for (const std::string folder : {"", "/usr/local/lib/", "/opt/homebrew/lib/", "@executable_path/Frameworks/"})
    for (const char* name :
         {"libvulkan.1.dylib", "libvulkan.dylib", "libMoltenVK.dylib", "MoltenVK.framework/MoltenVK"})
      places.names.push_back(folder + name);
  places.remedy = "Install MoltenVK";
#elif defined(__ANDROID__)
  places.names = {"libvulkan.so"};
#else
  places.names = {"libvulkan.so.1", "libvulkan.so"};
  places.vendor_prefixes = {"libvulkan.so", "libMaliVulkan.so", "libVK_IMG.so", "libGLX_nvidia.so", "libEGL_nvidia.so"};
#endif
  return places;
}

/// `entry` is the caller's own vkGetInstanceProcAddr, if any.
TENON_SETUP Enumeration enumerate(void (*entry)()) {
  if (entry) return enumerate_linked([&] { return devices_of(reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry)); });
#ifdef TENON_LINK_GPU_LOADERS
  return enumerate_linked([] { return devices_of(&::vkGetInstanceProcAddr); });
#else
  return search().run();
#endif
}

}  // namespace tenon::detail::gpu::vulkan
