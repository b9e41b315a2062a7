// A Vulkan device, and how the objects that must go before it does are owned.
#pragma once

#include <mutex>

#include "tenon/gpu/vulkan/traits.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_LAZY class LogicalDevice {
 public:
  /// Of its own.
  LogicalDevice(std::shared_ptr<const Instance> instance, VkPhysicalDevice physical, Traits given, const Extras& extras)
      : vk(*instance),
        traits(std::move(given)),
        family(queue_family_of(traits)),
        instance_(std::move(instance)),
        queue_count_(std::min(traits.families[family].queueCount, max_queues)) {
    const float priorities[max_queues] = {1, 1, 1, 1};
    auto queues = info<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queues.queueFamilyIndex = family;
    queues.queueCount = queue_count_;
    queues.pQueuePriorities = priorities;
    FeatureChain features(extras.half_arithmetic, extras.dot_products, bool(extras.matrices));
    const char* const subset = "VK_KHR_portability_subset";  // must be enabled wherever it exists
    if (has_extension(vk, physical, subset)) features.extensions.push_back(subset);
    auto create = info<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    create.pNext = features.first;
    create.queueCreateInfoCount = 1;
    create.pQueueCreateInfos = &queues;
    create.enabledExtensionCount = static_cast<std::uint32_t>(features.extensions.size());
    create.ppEnabledExtensionNames = features.extensions.data();
    check(vk.vkCreateDevice(physical, &create, nullptr, &handle), "opening the device");
    for (std::uint32_t i = 0; i < queue_count_; ++i) vk.vkGetDeviceQueue(handle, family, i, &queues_[i].handle);
  }

  LogicalDevice(std::shared_ptr<const Instance> instance, Traits given, const LentDevice& lent)
      : vk(*instance),
        traits(std::move(given)),
        family(lent.queue_family),
        handle(static_cast<VkDevice>(lent.device)),
        is_lent(true),
        instance_(std::move(instance)) {
    queues_[0].handle = static_cast<VkQueue>(lent.queue);
  }

  ~LogicalDevice() {
    if (!is_lent && !ExitWatch::has_begun()) vk.vkDestroyDevice(handle, nullptr);
  }
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;

  /// Several streams may have to share one of the device's queues.
  VkResult submit(std::size_t stream, const std::vector<VkCommandBuffer>& buffers, VkFence fence) const {
    auto batch = info<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    batch.commandBufferCount = static_cast<std::uint32_t>(buffers.size());
    batch.pCommandBuffers = buffers.data();
    const SharedQueue& queue = queues_[stream % queue_count_];
    const std::lock_guard<std::mutex> lock(queue.mutex);
    return vk.vkQueueSubmit(queue.handle, 1, &batch, fence);
  }

  /// Notes that memory of a type was allocated or, if `bytes` is negative, freed.
  void count_memory(std::uint32_t type, Index bytes) const {
    const std::lock_guard<std::mutex> lock(heaps_mutex_);
    heap_use_[traits.memory.memoryTypes[type].heapIndex] += static_cast<VkDeviceSize>(bytes);
  }
  HeapUse heap_use() const {
    const std::lock_guard<std::mutex> lock(heaps_mutex_);
    return heap_use_;
  }

  const Instance& vk;
  Traits traits;
  std::uint32_t family;
  VkDevice handle = VK_NULL_HANDLE;
  bool is_lent = false;

 private:
  struct SharedQueue {
    VkQueue handle = VK_NULL_HANDLE;
    mutable std::mutex mutex;
  };

  std::shared_ptr<const Instance> instance_;
  std::uint32_t queue_count_ = 1;
  std::array<SharedQueue, max_queues> queues_;
  mutable std::mutex heaps_mutex_;
  mutable HeapUse heap_use_{};
};
using DevicePtr = std::shared_ptr<const LogicalDevice<>>;

/// Owns one object, and keeps its device alive.
template <class Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(DevicePtr device, Handle handle, Destroy destroy)
      : device_(std::move(device)), handle_(handle), destroy_(destroy) {}
  template <class Create, class Info>
  Owned(const DevicePtr& device, Create create, const Info& settings, Destroy destroy, const char* doing)
      : destroy_(destroy) {
    check(create(device->handle, &settings, nullptr, &handle_), doing);
    device_ = device;
  }
  Owned(Owned&&) noexcept = default;
  Owned& operator=(Owned&& other) noexcept {
    Owned taken(std::move(other));
    std::swap(device_, taken.device_);
    std::swap(handle_, taken.handle_);
    std::swap(destroy_, taken.destroy_);
    return *this;
  }
  ~Owned() {
    if (device_ && !ExitWatch::has_begun()) destroy_(device_->handle, handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  DevicePtr device_;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace tenon::detail::gpu::vulkan
