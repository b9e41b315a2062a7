// A library that passes for an OpenCL or Vulkan driver. It hands each call on to the real loader, except
// for the one kind that the test has asked to fail, and counts some.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <vector>

namespace {

// The environment can set the first, for a program that knows nothing of this library.
const char* fault = std::getenv("TENON_FAKE_FAULT");  // NOLINT(concurrency-mt-unsafe)

bool fails(std::string_view kind) { return fault && kind == fault; }

template <class Function>
Function real_opencl(const char* name) {
  return reinterpret_cast<Function>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name));
}

// The loader's own entry points serve any device, so these need no instance.
template <class Function>
Function real_vulkan(const char* name) {
  return reinterpret_cast<Function>(dlsym(dlopen("libvulkan.so.1", RTLD_NOW), name));
}

template <class... Arguments>
VkResult create_pipelines(Arguments... arguments) {
  return fails("compile") ? VK_ERROR_UNKNOWN
                          : real_vulkan<PFN_vkCreateComputePipelines>("vkCreateComputePipelines")(arguments...);
}

std::map<std::string_view, long> calls;

VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  ++calls["vkQueueSubmit"];
  return real_vulkan<PFN_vkQueueSubmit>("vkQueueSubmit")(queue, count, batches, fence);
}

template <class... Arguments>
void copy_buffer(Arguments... arguments) {
  ++calls["vkCmdCopyBuffer"];
  real_vulkan<PFN_vkCmdCopyBuffer>("vkCmdCopyBuffer")(arguments...);
}

template <class... Rest>
void barrier(VkCommandBuffer commands, VkPipelineStageFlags before, Rest... rest) {
  if (before == VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) ++calls["barrier between kernels"];
  real_vulkan<PFN_vkCmdPipelineBarrier>("vkCmdPipelineBarrier")(commands, before, rest...);
}

// Three faults give the device two types of memory in place of its one. The second is cached and not coherent: the host
// sees a copy of it, which only a flush or an invalidation brings into line. The first is uncached, or is like the
// second, or has no room.

bool has_two_types() { return fails("uncached") || fails("incoherent") || fails("full"); }

struct HostCopy {
  std::vector<std::byte> bytes;
  void* real = nullptr;
};
std::map<VkDeviceMemory, HostCopy> host_copies;

void get_memory_properties(VkPhysicalDevice device, VkPhysicalDeviceMemoryProperties* properties) {
  real_vulkan<PFN_vkGetPhysicalDeviceMemoryProperties>("vkGetPhysicalDeviceMemoryProperties")(device, properties);
  if (!has_two_types()) return;
  constexpr VkMemoryPropertyFlags both = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  properties->memoryTypeCount = 2;
  properties->memoryTypes[1] = {both | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0};
  properties->memoryTypes[0] =
      fails("incoherent") ? properties->memoryTypes[1] : VkMemoryType{both | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
}

void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  real_vulkan<PFN_vkGetBufferMemoryRequirements>("vkGetBufferMemoryRequirements")(device, buffer, needs);
  if (has_two_types()) needs->memoryTypeBits = 3;
}

VkResult allocate_memory(VkDevice device, const VkMemoryAllocateInfo* wanted, const VkAllocationCallbacks* callbacks,
                         VkDeviceMemory* memory) {
  if (fails("allocate") || (fails("full") && wanted->memoryTypeIndex == 0)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  VkMemoryAllocateInfo real = *wanted;
  if (has_two_types()) real.memoryTypeIndex = 0;
  const VkResult status = real_vulkan<PFN_vkAllocateMemory>("vkAllocateMemory")(device, &real, callbacks, memory);
  host_copies.erase(*memory);
  if (has_two_types() && (fails("incoherent") || wanted->memoryTypeIndex == 1))
    host_copies[*memory].bytes.resize(real.allocationSize);
  return status;
}

VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                    VkMemoryMapFlags flags, void** mapped) {
  const VkResult status = real_vulkan<PFN_vkMapMemory>("vkMapMemory")(device, memory, offset, size, flags, mapped);
  if (const auto copy = host_copies.find(memory); copy != host_copies.end()) {
    copy->second.real = *mapped;
    *mapped = copy->second.bytes.data();
  }
  return status;
}

template <bool Flushes>
VkResult synchronize(VkDevice, std::uint32_t, const VkMappedMemoryRange* range) {
  HostCopy& copy = host_copies.at(range->memory);
  std::byte *const seen = copy.bytes.data() + range->offset, *const real =
                                                                 static_cast<std::byte*>(copy.real) + range->offset;
  std::memcpy(Flushes ? real : seen, Flushes ? seen : real,
              std::min<VkDeviceSize>(range->size, copy.bytes.size() - range->offset));
  return VK_SUCCESS;
}

bool is_mobile() { return fails("Mali") || fails("Adreno"); }
std::uint32_t mobile_vendor() { return fails("Mali") ? 0x13B5 : 0x5143; }

template <class... Arguments>
VkResult wait_for_fences(Arguments... arguments) {
  const VkResult status = real_vulkan<PFN_vkWaitForFences>("vkWaitForFences")(arguments...);
  return fails("lose") ? VK_ERROR_DEVICE_LOST : status;
}

/// Small buffers make a network's arena span several.
void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  real_vulkan<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(device, properties);
  if (fails("shrink")) properties->limits.maxStorageBufferRange = 1 << 20;
  if (fails("pose")) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (is_mobile()) properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  if (is_mobile()) properties->vendorID = mobile_vendor();
  if (fails("old MoltenVK")) properties->driverVersion = 10211;
  if (fails("new MoltenVK")) properties->driverVersion = 10300;
}

void get_more_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  real_vulkan<PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(device, properties);
  auto* const driver = static_cast<VkPhysicalDeviceDriverProperties*>(properties->pNext);
  if ((fails("old MoltenVK") || fails("new MoltenVK")) &&
      driver->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
    driver->driverID = VK_DRIVER_ID_MOLTENVK;
}

template <class Function>
PFN_vkVoidFunction erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// "compile", "allocate", "lose", "shrink", "pose" as a discrete GPU, be a "Mali", an "Adreno", an "old MoltenVK" or a
/// "new MoltenVK", have memory that is "uncached", "incoherent" or "full", or "".
void set_fault(const char* kind) { fault = kind; }

long calls_of(const char* function) {
  const auto found = calls.find(function);
  return found == calls.end() ? 0 : found->second;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkCreateComputePipelines") return erased<PFN_vkCreateComputePipelines>(create_pipelines);
  if (wanted == "vkAllocateMemory") return erased(allocate_memory);
  if (wanted == "vkQueueSubmit") return erased(submit);
  if (wanted == "vkCmdCopyBuffer") return erased<PFN_vkCmdCopyBuffer>(copy_buffer);
  if (wanted == "vkCmdPipelineBarrier") return erased<PFN_vkCmdPipelineBarrier>(barrier);
  if (wanted == "vkGetPhysicalDeviceMemoryProperties") return erased(get_memory_properties);
  if (wanted == "vkGetBufferMemoryRequirements") return erased(get_requirements);
  if (wanted == "vkMapMemory") return erased(map_memory);
  if (wanted == "vkFlushMappedMemoryRanges") return erased(synchronize<true>);
  if (wanted == "vkInvalidateMappedMemoryRanges") return erased(synchronize<false>);
  if (wanted == "vkWaitForFences") return erased<PFN_vkWaitForFences>(wait_for_fences);
  if (wanted == "vkGetPhysicalDeviceProperties") return erased(get_properties);
  if (wanted == "vkGetPhysicalDeviceProperties2KHR") return erased(get_more_properties);
  return real_vulkan<PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr")(instance, name);
}

// The other OpenCL functions are found in the loader, which this library links.

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
  if (fails("compile")) return CL_BUILD_PROGRAM_FAILURE;
  return real_opencl<decltype(&clBuildProgram)>("clBuildProgram")(program, count, devices, options, notify, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  if (!fails("allocate"))
    return real_opencl<decltype(&clCreateBuffer)>("clCreateBuffer")(context, flags, size, host, status);
  *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int clFlush(cl_command_queue queue) {
  ++calls["clFlush"];
  return real_opencl<decltype(&clFlush)>("clFlush")(queue);
}

/// The worst way to lose a device: every call succeeds, and only the kernel's event tells.
cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void* value, size_t* written) {
  const cl_int status = real_opencl<decltype(&clGetEventInfo)>("clGetEventInfo")(event, what, size, value, written);
  if (fails("lose")) *static_cast<cl_int*>(value) = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* written) {
  const cl_int status = real_opencl<decltype(&clGetDeviceInfo)>("clGetDeviceInfo")(device, what, size, value, written);
  if (fails("shrink") && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *static_cast<cl_ulong*>(value) = 1 << 20;
  if (is_mobile() && what == CL_DEVICE_VENDOR_ID) *static_cast<cl_uint*>(value) = mobile_vendor();
  if ((fails("pose") || is_mobile()) && what == CL_DEVICE_TYPE)
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (fails("pose") && what == CL_DEVICE_HOST_UNIFIED_MEMORY) *static_cast<cl_bool*>(value) = CL_FALSE;
  return status;
}
}
// NOLINTEND(readability-identifier-naming)
