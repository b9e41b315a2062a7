// Tenon on the application's own Vulkan device: its buffers as tensors, and results as its buffers.
//
// All work on device tensors goes to the application's queue before the call returns, between barriers for all
// commands. So it sees what was submitted there earlier, and what is submitted later sees its results. No other thread
// may use the queue during a call of Tenon's, and all that was made from the Context must go before the device does.
#pragma once

#include <vulkan/vulkan_core.h>

#include "tenon/base/hide_macros.inl"

#include "tenon/api/sharing.hpp"
#include "tenon/ops.hpp"

namespace tenon {

/// The application's own device, for context_on(). All of it must outlive that Context.
struct VulkanDevice {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;  ///< that of the application's loader
  VkInstance instance = VK_NULL_HANDLE;                        ///< which the device belongs to
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;           ///< which the device was made from
  VkDevice device = VK_NULL_HANDLE;                            ///< the logical device
  std::uint32_t queue_family = 0;                              ///< one that can compute
  VkQueue queue = VK_NULL_HANDLE;                              ///< of that family

  // Set those that the device was created with. Each opens faster kernels.
  bool has_shader_float16 = false;       ///< shaderFloat16
  bool has_integer_dot_product = false;  ///< shaderIntegerDotProduct
  /// Vulkan 1.3 with cooperativeMatrix, shaderFloat16, vulkanMemoryModel, vulkanMemoryModelDeviceScope,
  /// subgroupSizeControl and computeFullSubgroups.
  bool has_cooperative_matrix = false;
};

/// The options' `device` is not used.
TENON_LAZY Context context_on(const VulkanDevice& own, const ContextOptions& options = {}) {
  return detail::make<Context>(
      detail::open_lent({"vulkan", own.queue, own.instance, own.physical_device, own.device, own.queue_family,
                         reinterpret_cast<void (*)()>(own.get_instance_proc_addr), own.has_shader_float16,
                         own.has_integer_dot_product, own.has_cooperative_matrix},
                        options));
}

/// A dense tensor over a buffer, from `offset` bytes on, with no copy. Work reads the elements that are there when it
/// runs. The buffer needs the usages STORAGE_BUFFER and TRANSFER_SRC, must reach to a multiple of 4 bytes past the last
/// element, and must last until that work is done.
template <class T>
DeviceTensor<T> wrap_vulkan_buffer(const Context& context, VkBuffer buffer, const Shape& shape, Index offset = 0) {
  const detail::NativeBuffer native{"vulkan", detail::bit_cast<std::uint64_t>(buffer)};
  return detail::make<DeviceTensor<T>>(detail::wrap_buffer(context, native, detail::data_type_of<T>(), shape, offset));
}

/// Where a tensor's elements lie, in row-major order, for the application to read. Keep it until that is done.
struct VulkanBuffer {
  VkBuffer buffer;        ///< for storage, uniforms and transfers, on the context's queue family
  VkDeviceSize offset;    ///< in bytes
  VkDeviceSize size;      ///< in bytes
  AnyDeviceTensor owner;  ///< keeps the buffer alive
};

/// A tensor that is arranged otherwise is first copied, on the device.
TENON_LAZY VulkanBuffer vulkan_buffer_of(const AnyDeviceTensor& tensor) {
  const detail::SharedBuffer shared("vulkan", detail::storage_of(tensor));
  const detail::Region region = shared.storage.region();
  return {detail::bit_cast<VkBuffer>(shared.handle), static_cast<VkDeviceSize>(region.offset),
          static_cast<VkDeviceSize>(region.bytes), detail::make<AnyDeviceTensor>(shared.storage)};
}

}  // namespace tenon

#include "tenon/base/restore_macros.inl"
