// Finds the Vulkan devices.
#pragma once

#include "tenon/gpu/vulkan/driver.hpp"

namespace tenon::detail::gpu::vulkan {

inline constexpr char old_moltenvk[] =
    "its MoltenVK is older than 1.3, and would give wrong results: install 1.3 or a later one";

/// The loader unloads its drivers with the last instance. One that is loaded again registers its exit handlers again,
/// 35 KB of them with lavapipe, and glibc never reuses the old slots once ExitWatch's handler follows them. So the
/// first instance to open a device is never destroyed.
TENON_SETUP void keep_drivers_loaded(const std::shared_ptr<const Instance>& instance) {
  // Volatile, or the compiler drops the pointer and leak checkers report the instance.
  [[maybe_unused]] static const auto* const volatile kept = new std::shared_ptr<const Instance>(instance);
}

TENON_SETUP std::vector<Candidate> devices_of(PFN_vkGetInstanceProcAddr entry) {
  const auto vk = std::make_shared<const Instance>(entry);
  std::vector<Candidate> found;
  const char* problem = "it loads, but has no device";
  for (VkPhysicalDevice physical :
       query_list<VkPhysicalDevice>([&](auto... rest) { vk->vkEnumeratePhysicalDevices(vk->handle(), rest...); })) {
    const Traits traits = traits_of(*vk, physical);
    if (is_old_moltenvk(traits)) problem = old_moltenvk;
    if (is_old_moltenvk(traits) || queue_family_of(traits) == traits.families.size()) continue;
    found.push_back({hardware_of(traits), [=](const Hardware& chosen) {
                       keep_drivers_loaded(vk);
                       return std::make_shared<VulkanDriver<>>(
                           std::make_shared<const LogicalDevice<>>(vk, physical, traits, chosen.extras), chosen);
                     }});
  }
  if (found.empty()) fail(problem);
  return found;
}

/// Only the application knows which features it has enabled, so it is taken at its word.
TENON_SETUP Candidate candidate_for(const LentDevice& lent) {
  if (!lent.entry || !lent.instance || !lent.physical_device || !lent.device || !lent.queue)
    fail("a VulkanDevice needs its vkGetInstanceProcAddr, instance, physical device, device and queue: one is null");
  const auto vk = std::make_shared<const Instance>(reinterpret_cast<PFN_vkGetInstanceProcAddr>(lent.entry),
                                                   static_cast<VkInstance>(lent.instance), lent.cooperative_matrices);
  Traits traits = traits_of(*vk, static_cast<VkPhysicalDevice>(lent.physical_device));
  if (is_old_moltenvk(traits)) fail("this Vulkan device cannot be used: ", old_moltenvk);
  if (lent.queue_family >= traits.families.size() ||
      (traits.families[lent.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
    fail("queue family ", lent.queue_family, " of this device cannot compute: give a queue of one that can");
  traits.extras.half_arithmetic = lent.half_arithmetic;
  traits.extras.dot_products = lent.dot_products;
  return {hardware_of(traits), [=](const Hardware& chosen) {
            return std::make_shared<VulkanDriver<>>(std::make_shared<const LogicalDevice<>>(vk, traits, lent), chosen);
          }};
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
