// A Vulkan device, and the objects that must go before it does.
#pragma once

#include <mutex>

#include "tenon/gpu/vulkan/instance.hpp"

namespace tenon::detail::gpu::vulkan {

/// The queues that can compute.
struct QueueFamily {
  std::uint32_t index, queues, timestamp_bits;
  double seconds_per_tick;
};

TENON_LAZY class LogicalDevice {
 public:
  LogicalDevice(std::shared_ptr<const Instance> instance, VkPhysicalDevice physical, const QueueFamily& queue_family)
      : vk(*instance),
        family(queue_family),
        instance_(std::move(instance)),
        queue_count_(std::min(family.queues, max_queues)) {
    const float priorities[max_queues] = {1, 1, 1, 1};
    auto queues = info<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
    queues.queueFamilyIndex = family.index;
    queues.queueCount = queue_count_;
    queues.pQueuePriorities = priorities;
    auto create = info<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
    create.queueCreateInfoCount = 1;
    create.pQueueCreateInfos = &queues;
    const char* const subset = "VK_KHR_portability_subset";  // must be enabled wherever it exists
    create.ppEnabledExtensionNames = &subset;
    create.enabledExtensionCount =
        has_extension(subset,
                      [&](auto... rest) { vk.vkEnumerateDeviceExtensionProperties(physical, nullptr, rest...); })
            ? 1
            : 0;
    check(vk.vkCreateDevice(physical, &create, nullptr, &handle), "opening the device");
    for (std::uint32_t i = 0; i < queue_count_; ++i) vk.vkGetDeviceQueue(handle, family.index, i, &queues_[i].handle);
    vk.vkGetPhysicalDeviceMemoryProperties(physical, &memory_types);
  }
  ~LogicalDevice() {
    if (!ExitWatch::has_begun()) vk.vkDestroyDevice(handle, nullptr);
  }
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;

  /// Several streams may have to share one of the device's queues. Without a buffer, this only sets the fence.
  VkResult submit(std::size_t stream, VkCommandBuffer buffer, VkFence fence) const {
    auto batch = info<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
    batch.commandBufferCount = buffer ? 1 : 0;
    batch.pCommandBuffers = &buffer;
    const SharedQueue& queue = queues_[stream % queue_count_];
    const std::lock_guard<std::mutex> lock(queue.mutex);
    return vk.vkQueueSubmit(queue.handle, 1, &batch, fence);
  }

  const Instance& vk;
  QueueFamily family;
  VkDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceMemoryProperties memory_types{};

 private:
  static constexpr std::uint32_t max_queues = 4;
  struct SharedQueue {
    VkQueue handle = VK_NULL_HANDLE;
    mutable std::mutex mutex;
  };

  std::shared_ptr<const Instance> instance_;
  std::uint32_t queue_count_;
  std::array<SharedQueue, max_queues> queues_;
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

enum class Placement {
  device,  ///< where kernels are fastest
  host,    ///< mapped, for staging and parameters
  shared,  ///< both, on a device with unified memory
};

class VulkanMemory final : public DeviceMemory {
 public:
  TENON_LAZY VulkanMemory(const DevicePtr& device, Index size, Placement placement) {
    constexpr const char* doing = "allocating a buffer";
    const Instance& vk = device->vk;
    auto create = info<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = static_cast<VkDeviceSize>(bytes = size);
    create.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    buffer_ = {device, vk.vkCreateBuffer, create, vk.vkDestroyBuffer, doing};
    VkMemoryRequirements needs{};
    vk.vkGetBufferMemoryRequirements(device->handle, buffer_.get(), &needs);
    auto allocate = info<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    allocate.allocationSize = needs.size;
    allocate.memoryTypeIndex = best_type(device->memory_types, needs.memoryTypeBits, placement);
    memory_ = {device, vk.vkAllocateMemory, allocate, vk.vkFreeMemory, doing};
    check(vk.vkBindBufferMemory(device->handle, buffer_.get(), memory_.get(), 0), doing);
    if (placement != Placement::device)
      check(vk.vkMapMemory(device->handle, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_), doing);
  }

  static const VulkanMemory& of(const MemoryPtr& memory) { return static_cast<const VulkanMemory&>(*memory); }
  VkBuffer buffer() const { return buffer_.get(); }
  /// Null if it is placed on the device alone.
  std::byte* mapped() const { return static_cast<std::byte*>(mapped_); }

 private:
  /// Among equals, drivers list the faster type first.
  TENON_LAZY static std::uint32_t best_type(const VkPhysicalDeviceMemoryProperties& types, std::uint32_t allowed,
                                            Placement placement) {
    constexpr VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int best_score = -1;
    std::uint32_t best = 0;
    for (std::uint32_t i = 0; i < types.memoryTypeCount; ++i) {
      const VkMemoryPropertyFlags flags = types.memoryTypes[i].propertyFlags;
      if ((allowed >> i & 1) == 0 || (placement != Placement::device && (flags & mappable) != mappable)) continue;
      const bool local = placement != Placement::host && (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
      const bool cached = placement != Placement::device && (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
      if (const int score = 2 * local + cached; score > best_score) {
        best_score = score;
        best = i;
      }
    }
    if (best_score < 0) fail("the Vulkan driver offers no memory for buffers: update it, or use another device");
    return best;
  }

  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  void* mapped_ = nullptr;
};

/// Command buffers with a pool of their own, so that any thread can destroy them.
TENON_LAZY class Commands {
 public:
  explicit Commands(const DevicePtr& device) : device_(*device) {
    auto create = info<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    create.queueFamilyIndex = device->family.index;
    pool_ = {device, device->vk.vkCreateCommandPool, create, device->vk.vkDestroyCommandPool, doing};
  }

  /// Starts another buffer, which will be a submission of its own.
  VkCommandBuffer begin() {
    if (used_ == buffers_.size()) {
      auto allocate = info<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
      allocate.commandPool = pool_.get();
      allocate.commandBufferCount = 1;
      VkCommandBuffer added = VK_NULL_HANDLE;
      check(device_.vk.vkAllocateCommandBuffers(device_.handle, &allocate, &added), doing);
      buffers_.push_back(added);
    }
    const auto start = info<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
    check(device_.vk.vkBeginCommandBuffer(buffers_[used_], &start), doing);
    return buffers_[used_++];
  }

  /// Makes all that was written so far visible to whatever follows, in this buffer or a later one, or on the host.
  void end() {
    barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
            VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT);
    check(device_.vk.vkEndCommandBuffer(buffers_[used_ - 1]), doing);
  }

  void barrier_between_kernels() {
    barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT, 0, VK_ACCESS_SHADER_READ_BIT);
  }

  void submit(std::size_t stream, std::size_t first = 0) const {
    for (std::size_t i = first; i < used_; ++i)
      check(device_.submit(stream, buffers_[i], VK_NULL_HANDLE), "starting its work");
  }
  void submit_last(std::size_t stream) const { submit(stream, used_ - 1); }

  /// None may be running.
  void reset() {
    check(device_.vk.vkResetCommandPool(device_.handle, pool_.get(), 0), doing);
    used_ = 0;
  }

 private:
  static constexpr const char* doing = "recording commands";

  void barrier(VkPipelineStageFlags stages, VkAccessFlags writes, VkPipelineStageFlags later_stages,
               VkAccessFlags reads) {
    auto memory = info<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
    memory.srcAccessMask = writes;
    memory.dstAccessMask = writes | reads;
    device_.vk.vkCmdPipelineBarrier(buffers_[used_ - 1], stages, stages | later_stages, 0, 1, &memory, 0, nullptr, 0,
                                    nullptr);
  }

  const LogicalDevice<>& device_;
  Owned<VkCommandPool> pool_;
  std::vector<VkCommandBuffer> buffers_;
  std::size_t used_ = 0;
};

}  // namespace tenon::detail::gpu::vulkan
