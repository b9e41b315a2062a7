// A Vulkan buffer with its memory.
#pragma once

#include "tenon/gpu/vulkan/device.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_LAZY class VulkanMemory final : public DeviceMemory {
 public:
  VulkanMemory(const DevicePtr& device, Index size, MemoryUse use) {
    const Instance& vk = device->vk;
    auto create = info<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
    create.size = static_cast<VkDeviceSize>(bytes = size);
    create.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    own_buffer_ = {device, vk.vkCreateBuffer, create, vk.vkDestroyBuffer, doing};
    buffer_ = own_buffer_.get();
    allocate(device, use);
    check(vk.vkBindBufferMemory(device->handle, buffer_, memory_.get(), 0), doing);
    flags_ = device->traits.memory.memoryTypes[type_].propertyFlags;
    if (use != MemoryUse::tensors && (flags_ & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0)
      check(vk.vkMapMemory(device->handle, memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_), doing);
    device_ = device;
    device_->count_memory(type_, bytes);
  }

  /// The application's.
  VulkanMemory(VkBuffer lent, Index size) : buffer_(lent) { bytes = size; }

  ~VulkanMemory() override {
    if (device_) device_->count_memory(type_, -bytes);
  }

  static const VulkanMemory& of(const MemoryPtr& memory) { return static_cast<const VulkanMemory&>(*memory); }
  VkBuffer buffer() const { return buffer_; }
  bool is_mapped() const { return mapped_ != nullptr; }
  /// Otherwise a copy by the GPU into cached memory is faster.
  bool is_best_read_in_place() const {
    return mapped_ && ((flags_ & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0 || !has_cached_memory(device_->traits));
  }

  // These are for mapped memory that the GPU is not using.

  void write(const void* from, Index offset, Index count) const {
    // A flush writes whole lines of the cache, which must not hold stale neighbours.
    synchronize(device_->vk.vkInvalidateMappedMemoryRanges, offset, count);
    std::memcpy(static_cast<std::byte*>(mapped_) + offset, from, to_size(count));
    synchronize(device_->vk.vkFlushMappedMemoryRanges, offset, count);
  }
  void read(Index offset, Index count, void* to) const {
    synchronize(device_->vk.vkInvalidateMappedMemoryRanges, offset, count);
    std::memcpy(to, static_cast<std::byte*>(mapped_) + offset, to_size(count));
  }

 private:
  static constexpr const char* doing = "allocating a buffer";

  void allocate(const DevicePtr& device, MemoryUse use) {
    VkMemoryRequirements needs{};
    device->vk.vkGetBufferMemoryRequirements(device->handle, buffer_, &needs);
    auto wanted = info<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
    wanted.allocationSize = needs.size;
    VkResult status = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    for (const std::uint32_t type :
         memory_types_for(device->traits, use, needs.memoryTypeBits, needs.size, device->heap_use())) {
      VkDeviceMemory memory = VK_NULL_HANDLE;
      wanted.memoryTypeIndex = type_ = type;
      status = device->vk.vkAllocateMemory(device->handle, &wanted, nullptr, &memory);
      if (status != VK_SUCCESS) continue;
      memory_ = {device, memory, device->vk.vkFreeMemory};
      break;
    }
    check(status, doing);
  }

  void synchronize(PFN_vkFlushMappedMemoryRanges function, Index offset, Index count) const {
    if ((flags_ & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0) return;
    const auto atom = static_cast<Index>(device_->traits.properties.limits.nonCoherentAtomSize);
    const Index first = offset / atom * atom, end = round_up(offset + count, atom);
    auto range = info<VkMappedMemoryRange>(VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE);
    range.memory = memory_.get();
    range.offset = static_cast<VkDeviceSize>(first);
    range.size = end > bytes ? VK_WHOLE_SIZE : static_cast<VkDeviceSize>(end - first);
    check(function(device_->handle, 1, &range), "mapping a buffer");
  }

  DevicePtr device_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> own_buffer_;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  std::uint32_t type_ = 0;
  VkMemoryPropertyFlags flags_ = 0;
  void* mapped_ = nullptr;
};

}  // namespace tenon::detail::gpu::vulkan
