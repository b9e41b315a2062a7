// The functions of Vulkan 1.0 that Tenon calls, and the instance that they come from.
#pragma once

#include <vulkan/vulkan_core.h>

#include "tenon/gpu/exit_watch.hpp"
#include "tenon/gpu/library.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_LAZY void check(VkResult status, const char* doing) {
  if (status >= VK_SUCCESS) return;
  if (status == VK_ERROR_OUT_OF_DEVICE_MEMORY || status == VK_ERROR_OUT_OF_HOST_MEMORY ||
      status == VK_ERROR_TOO_MANY_OBJECTS)
    fail("Vulkan ran out of memory while ", doing, ": free some, or use smaller tensors");
  fail("Vulkan failed with error ", static_cast<int>(status), " while ", doing,
       ": the device may be lost, so make a new Context");
}

/// A zeroed struct that knows its type.
template <class Info>
Info info(VkStructureType type) {
  Info value{};
  value.sType = type;
  return value;
}

/// Makes the two calls that fetch a list: one for its size, and one for itself.
template <class Item, class Query>
std::vector<Item> query_list(const Query& query) {
  std::uint32_t count = 0;
  query(&count, nullptr);
  std::vector<Item> items(count);
  query(&count, items.data());
  items.resize(count);
  return items;
}

template <class Query>
bool has_extension(std::string_view name, const Query& query) {
  const auto all = query_list<VkExtensionProperties>(query);
  return std::any_of(all.begin(), all.end(),
                     [&](const VkExtensionProperties& one) { return one.extensionName == name; });
}

// clang-format off
#define TENON_VULKAN_FUNCTIONS(X)                                                                                    \
  X(vkDestroyInstance) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties)                                \
  X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceQueueFamilyProperties)                                 \
  X(vkEnumerateDeviceExtensionProperties) X(vkCreateDevice) X(vkDestroyDevice) X(vkGetDeviceQueue)                   \
  X(vkCreateBuffer) X(vkDestroyBuffer) X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory)          \
  X(vkBindBufferMemory) X(vkMapMemory) X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout)                \
  X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) X(vkCreateShaderModule) X(vkDestroyShaderModule)              \
  X(vkCreatePipelineCache) X(vkDestroyPipelineCache) X(vkGetPipelineCacheData) X(vkCreateComputePipelines)           \
  X(vkDestroyPipeline) X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets)              \
  X(vkUpdateDescriptorSets) X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkResetCommandPool)                     \
  X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) X(vkEndCommandBuffer) X(vkCmdBindPipeline)                     \
  X(vkCmdBindDescriptorSets) X(vkCmdPushConstants) X(vkCmdDispatch) X(vkCmdCopyBuffer) X(vkCmdPipelineBarrier)       \
  X(vkQueueSubmit) X(vkCreateFence) X(vkDestroyFence) X(vkWaitForFences) X(vkResetFences) X(vkCreateQueryPool)       \
  X(vkDestroyQueryPool) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkGetQueryPoolResults)
// clang-format on

class Instance {
 public:
#define TENON_DECLARE(name) PFN_##name name = nullptr;
  TENON_VULKAN_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
  PFN_vkGetPhysicalDeviceProperties2KHR get_more_properties = nullptr;  ///< if it has that extension

  TENON_LAZY explicit Instance(PFN_vkGetInstanceProcAddr entry) {
    const auto find = [&](const char* name) {
      const PFN_vkVoidFunction function = entry ? entry(handle_, name) : nullptr;
      if (!function) fail("it has no ", entry ? name : "vkGetInstanceProcAddr");
      return function;
    };
    auto application = info<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.pEngineName = "Tenon";
    application.apiVersion = VK_API_VERSION_1_0;
    auto create = info<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    create.pApplicationInfo = &application;

    // MoltenVK's devices are listed only to a program that accepts a subset of Vulkan.
    const auto extensions =
        reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(find("vkEnumerateInstanceExtensionProperties"));
    std::vector<const char*> enabled;
    for (const char* name : {"VK_KHR_get_physical_device_properties2", "VK_KHR_portability_enumeration"})
      if (has_extension(name, [&](auto... rest) { extensions(nullptr, rest...); })) enabled.push_back(name);
    constexpr VkInstanceCreateFlags enumerate_portability = 1;
    if (!enabled.empty() && enabled.back() == std::string_view("VK_KHR_portability_enumeration"))
      create.flags = enumerate_portability;
    create.enabledExtensionCount = static_cast<std::uint32_t>(enabled.size());
    create.ppEnabledExtensionNames = enabled.data();

    const VkResult status =
        reinterpret_cast<PFN_vkCreateInstance>(find("vkCreateInstance"))(&create, nullptr, &handle_);
    if (status == VK_ERROR_INCOMPATIBLE_DRIVER) fail("it loads, but has no driver");
    if (status != VK_SUCCESS) fail("it loads, but cannot start: error ", static_cast<int>(status));
#define TENON_FIND(name) name = reinterpret_cast<PFN_##name>(find(#name));
    TENON_VULKAN_FUNCTIONS(TENON_FIND)
#undef TENON_FIND
    if (!enabled.empty() && enabled[0] == std::string_view("VK_KHR_get_physical_device_properties2"))
      get_more_properties =
          reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2KHR>(find("vkGetPhysicalDeviceProperties2KHR"));
  }
  ~Instance() {
    if (!ExitWatch::has_begun()) vkDestroyInstance(handle_, nullptr);
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  VkInstance handle() const { return handle_; }

 private:
  VkInstance handle_ = VK_NULL_HANDLE;
};
#undef TENON_VULKAN_FUNCTIONS

}  // namespace tenon::detail::gpu::vulkan
