// The functions of Vulkan that Tenon calls, and the instance that they come from.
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
  X(vkDestroyQueryPool) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) X(vkGetQueryPoolResults)                       \
  X(vkFlushMappedMemoryRanges) X(vkInvalidateMappedMemoryRanges)
// clang-format on

class Instance {
 public:
#define TENON_DECLARE(name) PFN_##name name = nullptr;
  TENON_VULKAN_FUNCTIONS(TENON_DECLARE)
#undef TENON_DECLARE
  // These are null if it has no way to ask for more than Vulkan 1.0.
  PFN_vkGetPhysicalDeviceProperties2KHR get_more_properties = nullptr;
  PFN_vkGetPhysicalDeviceFeatures2KHR get_more_features = nullptr;
  std::uint32_t version = VK_API_VERSION_1_0;

  static constexpr std::uint32_t version_1_3 = VK_MAKE_VERSION(1, 3, 0);

  /// Of its own.
  TENON_SETUP explicit Instance(PFN_vkGetInstanceProcAddr entry) : entry_(entry), is_own_(true) {
    // A loader of version 1.0 refuses any other, and each later one takes them all.
    if (entry && entry(nullptr, "vkEnumerateInstanceVersion")) {
      reinterpret_cast<PFN_vkEnumerateInstanceVersion>(find("vkEnumerateInstanceVersion"))(&version);
      version = std::min(version, version_1_3);
    }
    auto application = info<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
    application.pEngineName = "Tenon";
    application.apiVersion = version;
    auto create = info<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
    create.pApplicationInfo = &application;

    const auto extensions =
        reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(find("vkEnumerateInstanceExtensionProperties"));
    std::vector<const char*> enabled;
    const auto enables = [&](const char* name) {
      if (has_extension(name, [&](auto... rest) { extensions(nullptr, rest...); })) enabled.push_back(name);
      return !enabled.empty() && enabled.back() == name;
    };
    const bool tells_more = enables("VK_KHR_get_physical_device_properties2");
    // MoltenVK's devices are listed only to a program that accepts a subset of Vulkan.
    constexpr VkInstanceCreateFlags enumerate_portability = 1;
    if (enables("VK_KHR_portability_enumeration")) create.flags = enumerate_portability;
    create.enabledExtensionCount = static_cast<std::uint32_t>(enabled.size());
    create.ppEnabledExtensionNames = enabled.data();

    const VkResult status =
        reinterpret_cast<PFN_vkCreateInstance>(find("vkCreateInstance"))(&create, nullptr, &handle_);
    if (status == VK_ERROR_INCOMPATIBLE_DRIVER) fail("it loads, but has no driver");
    if (status != VK_SUCCESS) fail("it loads, but cannot start: error ", static_cast<int>(status));
    find_functions(tells_more ? "KHR" : nullptr);
  }

  /// The application's.
  TENON_SETUP Instance(PFN_vkGetInstanceProcAddr entry, VkInstance lent, bool is_of_1_3)
      : entry_(entry), handle_(lent) {
    if (is_of_1_3) version = version_1_3;
    find_functions(is_of_1_3 ? "" : nullptr);
  }

  ~Instance() {
    if (is_own_ && !ExitWatch::has_begun()) vkDestroyInstance(handle_, nullptr);
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  VkInstance handle() const { return handle_; }

  TENON_SETUP PFN_vkVoidFunction find(const char* name) const {
    const PFN_vkVoidFunction function = entry_ ? entry_(handle_, name) : nullptr;
    if (!function) fail("it has no ", entry_ ? name : "vkGetInstanceProcAddr");
    return function;
  }

 private:
  /// The suffix is that of the functions that tell more, if there are any.
  TENON_SETUP void find_functions(const char* suffix) {
#define TENON_FIND(name) name = reinterpret_cast<PFN_##name>(find(#name));
    TENON_VULKAN_FUNCTIONS(TENON_FIND)
#undef TENON_FIND
    if (!suffix) return;
    get_more_properties = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2KHR>(
        find(text("vkGetPhysicalDeviceProperties2", suffix).c_str()));
    get_more_features = reinterpret_cast<PFN_vkGetPhysicalDeviceFeatures2KHR>(
        find(text("vkGetPhysicalDeviceFeatures2", suffix).c_str()));
  }

  PFN_vkGetInstanceProcAddr entry_;
  VkInstance handle_ = VK_NULL_HANDLE;
  bool is_own_ = false;
};
#undef TENON_VULKAN_FUNCTIONS

}  // namespace tenon::detail::gpu::vulkan
