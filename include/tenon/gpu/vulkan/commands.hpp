// Vulkan's command buffers, and the barriers in them.
#pragma once

#include "tenon/gpu/vulkan/device.hpp"

namespace tenon::detail::gpu::vulkan {

/// Command buffers with a pool of their own, so that any thread can destroy them.
TENON_LAZY class Commands {
 public:
  explicit Commands(const DevicePtr& device) : device_(*device) {
    auto create = info<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
    create.queueFamilyIndex = device->family;
    pool_ = {device, device->vk.vkCreateCommandPool, create, device->vk.vkDestroyCommandPool, doing};
  }

  std::size_t size() const { return used_; }
  VkCommandBuffer operator[](std::size_t position) const { return buffers_[position]; }

  /// Starts another buffer.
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
  void end() { check(device_.vk.vkEndCommandBuffer(buffers_[used_ - 1]), doing); }

  // Each piece of work, a recording or a copy, stands between these two.

  /// Tenon's own work has ended with a barrier. The application's may not have.
  void barrier_before_work() {
    if (device_.is_lent) barrier_for_all();
  }
  /// Makes all that was written visible to whatever follows, in a later buffer or on the host.
  void barrier_after_work() {
    if (device_.is_lent) return barrier_for_all();
    barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
            VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT);
  }

  void barrier_between_kernels() {
    barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT, 0, VK_ACCESS_SHADER_READ_BIT);
  }

  /// None may be running.
  void reset() {
    check(device_.vk.vkResetCommandPool(device_.handle, pool_.get(), 0), doing);
    used_ = 0;
  }

 private:
  static constexpr const char* doing = "recording commands";

  void barrier_for_all() {
    barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_HOST_READ_BIT);
  }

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
