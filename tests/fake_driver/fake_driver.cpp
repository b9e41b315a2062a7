// A library that passes for an OpenCL or Vulkan driver. It hands each call on to the real loader, except
// for the one kind that the test has asked to fail.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <cstdlib>
#include <string_view>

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

template <class... Arguments>
VkResult allocate_memory(Arguments... arguments) {
  return fails("allocate") ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                           : real_vulkan<PFN_vkAllocateMemory>("vkAllocateMemory")(arguments...);
}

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
  if (fails("old MoltenVK")) properties->driverVersion = 10211;
  if (fails("new MoltenVK")) properties->driverVersion = 10300;
}

void get_more_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2* properties) {
  real_vulkan<PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(device, properties);
  if (fails("old MoltenVK") || fails("new MoltenVK"))
    static_cast<VkPhysicalDeviceDriverProperties*>(properties->pNext)->driverID = VK_DRIVER_ID_MOLTENVK;
}

template <class Function>
PFN_vkVoidFunction erased(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// "compile", "allocate", "lose", "shrink", "pose" as a discrete GPU, be an "old MoltenVK" or a "new MoltenVK", or "".
void set_fault(const char* kind) { fault = kind; }

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkCreateComputePipelines") return erased<PFN_vkCreateComputePipelines>(create_pipelines);
  if (wanted == "vkAllocateMemory") return erased<PFN_vkAllocateMemory>(allocate_memory);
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

/// The worst way to lose a device: every call succeeds, and only the kernel's event tells.
cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t size, void* value, size_t* written) {
  const cl_int status = real_opencl<decltype(&clGetEventInfo)>("clGetEventInfo")(event, what, size, value, written);
  if (fails("lose")) *static_cast<cl_int*>(value) = CL_OUT_OF_RESOURCES;
  return status;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void* value, size_t* written) {
  const cl_int status = real_opencl<decltype(&clGetDeviceInfo)>("clGetDeviceInfo")(device, what, size, value, written);
  if (fails("shrink") && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *static_cast<cl_ulong*>(value) = 1 << 20;
  if (fails("pose") && what == CL_DEVICE_TYPE) *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  if (fails("pose") && what == CL_DEVICE_HOST_UNIFIED_MEMORY) *static_cast<cl_bool*>(value) = CL_FALSE;
  return status;
}
}
// NOLINTEND(readability-identifier-naming)
