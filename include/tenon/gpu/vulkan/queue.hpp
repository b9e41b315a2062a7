// One line of work on a Vulkan device, with its own staging memory and its own fence.
#pragma once

#include "tenon/gpu/vulkan/device.hpp"

namespace tenon::detail::gpu::vulkan {

struct VulkanRecording : DeviceObject {
  VulkanRecording(const DevicePtr& device, std::vector<Dispatch> list)
      : dispatches(std::move(list)), commands(device) {}
  std::vector<Dispatch> dispatches;
  MemoryPtr parameters;
  Owned<VkDescriptorPool> sets;
  Commands<> commands;
};

TENON_LAZY class VulkanQueue final : public Queue {
 public:
  VulkanQueue(const DevicePtr& device, std::size_t number, bool maps_memory)
      : device_(device),
        vk_(device->vk),
        number_(number),
        maps_memory_(maps_memory),
        transfer_(device),
        fence_(device, vk_.vkCreateFence, info<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO),
               vk_.vkDestroyFence, "opening the device") {}
  ~VulkanQueue() override {
    if (!in_use_.empty() && !ExitWatch::has_begun()) finish();
  }

  void write(const void* from, const Region& to) override {
    const auto* source = static_cast<const std::byte*>(from);
    if (maps_memory_) return static_cast<void>(std::copy_n(source, to.bytes, idle_memory_of(to)));
    for (Index done = 0; done < to.bytes; done += max_staged) {
      const Region staged = staging(to.bytes - done);
      std::copy_n(source + done, staged.bytes, idle_memory_of(staged));
      copy(staged, {to.memory, to.offset + done, staged.bytes});
    }
  }

  void read(const Region& from, void* to) override {
    auto* target = static_cast<std::byte*>(to);
    if (maps_memory_) return static_cast<void>(std::copy_n(idle_memory_of(from), from.bytes, target));
    for (Index done = 0; done < from.bytes; done += max_staged) {
      const Region staged = staging(from.bytes - done);
      copy({from.memory, from.offset + done, staged.bytes}, staged);
      std::copy_n(idle_memory_of(staged), staged.bytes, target + done);
    }
  }

  void submit(const RecordingPtr& recording) override {
    if (in_use_.size() >= max_in_use || std::find(in_use_.begin(), in_use_.end(), recording) != in_use_.end()) wait();
    in_use_.push_back(recording);
    static_cast<const VulkanRecording&>(*recording).commands.submit(number_);
  }

  void wait() override {
    if (in_use_.empty()) return;
    check(finish(), "waiting for its work");
    in_use_.clear();
    transfer_.reset();
  }

 private:
  static constexpr Index max_staged = 16 << 20;
  static constexpr std::size_t max_in_use = 16;

  /// Unlike waiting for the device's queue, this holds up no other stream that shares it.
  VkResult finish() const {
    VkResult status = device_->submit(number_, VK_NULL_HANDLE, fence_.get());
    if (status == VK_SUCCESS) status = vk_.vkWaitForFences(device_->handle, 1, &fence_.get(), VK_TRUE, UINT64_MAX);
    vk_.vkResetFences(device_->handle, 1, &fence_.get());
    return status;
  }

  std::byte* idle_memory_of(const Region& region) {
    wait();
    return VulkanMemory::of(region.memory).mapped() + region.offset;
  }

  Region staging(Index wanted) {
    const Index bytes = std::min(wanted, max_staged);
    if (!staging_ || staging_->bytes < bytes)
      staging_ = std::make_shared<VulkanMemory>(device_, std::min(2 * bytes, max_staged), Placement::host);
    return {staging_, 0, bytes};
  }

  void copy(const Region& from, const Region& to) {
    const VkBufferCopy range{static_cast<VkDeviceSize>(from.offset), static_cast<VkDeviceSize>(to.offset),
                             static_cast<VkDeviceSize>(to.bytes)};
    vk_.vkCmdCopyBuffer(transfer_.begin(), VulkanMemory::of(from.memory).buffer(), VulkanMemory::of(to.memory).buffer(),
                        1, &range);
    transfer_.end();
    in_use_.insert(in_use_.end(), {from.memory, to.memory});
    transfer_.submit_last(number_);
  }

  DevicePtr device_;
  const Instance& vk_;
  std::size_t number_;
  bool maps_memory_;
  MemoryPtr staging_;
  Commands<> transfer_;
  Owned<VkFence> fence_;
  std::vector<std::shared_ptr<DeviceObject>> in_use_;  ///< by work that may still be running
};

}  // namespace tenon::detail::gpu::vulkan
