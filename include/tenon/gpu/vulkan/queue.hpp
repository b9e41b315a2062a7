// One line of work on a Vulkan device, with its own staging memory and its own fence.
//
// Copies and recordings gather in a batch, so a network's uploads, kernels and downloads are one submission.
#pragma once

#include "tenon/gpu/vulkan/commands.hpp"
#include "tenon/gpu/vulkan/memory.hpp"

namespace tenon::detail::gpu::vulkan {

TENON_LAZY struct VulkanRecording : Recording {
  VulkanRecording(const DevicePtr& device, std::vector<Dispatch> list)
      : dispatches(std::move(list)), commands(device) {}
  std::vector<Dispatch> dispatches;
  MemoryPtr parameters;
  Owned<VkDescriptorPool> sets;
  Commands<> commands;  ///< a buffer for each submission
};

TENON_LAZY class VulkanQueue final : public Stream {
 public:
  VulkanQueue(const DevicePtr& device, std::size_t number)
      : device_(device),
        vk_(device->vk),
        number_(number),
        copies_(device),
        fence_(device, vk_.vkCreateFence, info<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO),
               vk_.vkDestroyFence, "opening the device") {}
  ~VulkanQueue() override {
    if (!in_use_.empty() && !ExitWatch::has_begun()) finish();
  }

  void upload(const void* from, const Region& to) override {
    const VulkanMemory<>& target = VulkanMemory<>::of(to.memory);
    if (target.is_mapped() && in_use_.empty()) return target.write(from, to.offset, to.bytes);
    for (Index done = 0; done < to.bytes; done += max_staged) {
      const Index bytes = std::min(to.bytes - done, max_staged);
      if (!uploads_.has_room_for(bytes) || in_use_.size() >= max_in_use) make_room(uploads_, bytes);
      const Region staged = uploads_.take(bytes);
      VulkanMemory<>::of(staged.memory).write(static_cast<const std::byte*>(from) + done, staged.offset, bytes);
      add_copy(staged, {to.memory, to.offset + done, bytes});
    }
    flush_if_lent();
  }

  void copy(const Region& from, const Region& to) override {
    if (in_use_.size() >= max_in_use) wait();
    add_copy(from, to);
    flush_if_lent();
  }

  void submit(const RecordingPtr& recording) override {
    if (in_use_.size() >= max_in_use || std::find(in_use_.begin(), in_use_.end(), recording) != in_use_.end()) wait();
    in_use_.push_back(recording);
    const Commands<>& commands = static_cast<const VulkanRecording<>&>(*recording).commands;
    for (std::size_t i = 0; i < commands.size(); ++i) {
      if (i > 0) flush();
      batch_.push_back(commands[i]);
    }
    if (batch_.size() >= max_batch) flush();
    flush_if_lent();
  }

  void flush() override {
    if (!batch_.empty()) check(send(VK_NULL_HANDLE), "starting its work");
  }

  void download(const std::vector<Download>& all) override {
    arrivals_.clear();
    for (const Download& one : all) {
      if (one.from.bytes == 0) continue;
      if (VulkanMemory<>::of(one.from.memory).is_best_read_in_place()) {
        arrivals_.push_back(one);
        continue;
      }
      for (Index done = 0; done < one.from.bytes; done += max_staged) {
        const Index bytes = std::min(one.from.bytes - done, max_staged);
        if (!downloads_.has_room_for(bytes)) {
          make_room(downloads_, bytes);
          deliver();
        }
        arrivals_.push_back({downloads_.take(bytes), static_cast<std::byte*>(one.to) + done});
        add_copy({one.from.memory, one.from.offset + done, bytes}, arrivals_.back().from);
      }
    }
    wait();
    deliver();
  }

  void wait() override {
    if (in_use_.empty()) return;
    check(finish(), "waiting for its work");
    in_use_.clear();
    copies_.reset();
    uploads_.used = downloads_.used = 0;
  }

 private:
  static constexpr Index max_staged = 16 << 20;
  static constexpr std::size_t max_batch = 64, max_in_use = 128;

  /// Handed out from its start, until the queue is next idle.
  struct Staging {
    MemoryUse use;
    MemoryPtr memory = nullptr;
    Index used = 0;

    bool has_room_for(Index bytes) const { return memory && used + bytes <= memory->bytes; }
    Region take(Index bytes) { return {memory, std::exchange(used, used + round_up(bytes, region_alignment)), bytes}; }
  };

  /// It grows to what the work since the last wait has asked for, so that the next run of that needs no wait.
  void make_room(Staging& staging, Index bytes) {
    const Index wanted = staging.used + bytes;
    wait();
    if (!staging.memory || staging.memory->bytes < std::min(wanted, max_staged))
      staging.memory = std::make_shared<VulkanMemory<>>(device_, std::min(2 * wanted, max_staged), staging.use);
  }

  void deliver() {
    for (const Download& one : arrivals_)
      VulkanMemory<>::of(one.from.memory).read(one.from.offset, one.from.bytes, one.to);
    arrivals_.clear();
  }

  void add_copy(const Region& from, const Region& to) {
    const VkBufferCopy range{static_cast<VkDeviceSize>(from.offset), static_cast<VkDeviceSize>(to.offset),
                             static_cast<VkDeviceSize>(to.bytes)};
    in_use_.insert(in_use_.end(), {from.memory, to.memory});
    VkCommandBuffer commands = copies_.begin();
    copies_.barrier_before_work();
    vk_.vkCmdCopyBuffer(commands, VulkanMemory<>::of(from.memory).buffer(), VulkanMemory<>::of(to.memory).buffer(), 1,
                        &range);
    copies_.barrier_after_work();
    copies_.end();
    batch_.push_back(commands);
  }

  /// The application orders its work and Tenon's by the order of its calls, so nothing may be held back.
  void flush_if_lent() {
    if (device_->is_lent) flush();
  }

  VkResult send(VkFence fence) {
    const VkResult status = device_->submit(number_, batch_, fence);
    batch_.clear();
    return status;
  }

  /// Unlike waiting for the device's queue, this holds up no other stream that shares it.
  VkResult finish() {
    VkResult status = send(fence_.get());
    if (status == VK_SUCCESS) status = vk_.vkWaitForFences(device_->handle, 1, &fence_.get(), VK_TRUE, UINT64_MAX);
    vk_.vkResetFences(device_->handle, 1, &fence_.get());
    return status;
  }

  DevicePtr device_;
  const Instance& vk_;
  std::size_t number_;
  Staging uploads_{MemoryUse::uploads}, downloads_{MemoryUse::downloads};
  Commands<> copies_;
  Owned<VkFence> fence_;
  std::vector<VkCommandBuffer> batch_;                 ///< not yet submitted
  std::vector<std::shared_ptr<DeviceObject>> in_use_;  ///< by work that may still be running
  std::vector<Download> arrivals_;                     ///< from mapped memory, once that work is done
};

}  // namespace tenon::detail::gpu::vulkan
