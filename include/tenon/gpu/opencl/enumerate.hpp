// Finds the OpenCL devices.
#pragma once

#include "tenon/gpu/opencl/driver.hpp"

namespace tenon::detail::gpu::opencl {

template <class T>
T device_value(const Api& cl, cl_device_id device, cl_device_info what) {
  T value{};
  cl.clGetDeviceInfo(device, what, sizeof value, &value, nullptr);
  return value;
}

TENON_SETUP std::string device_text(const Api& cl, cl_device_id device, cl_device_info what) {
  return query_text([&](auto... rest) { return cl.clGetDeviceInfo(device, what, rest...); });
}

TENON_SETUP Extras extras_of(const Api& cl, cl_device_id device) {
  const std::string extensions = device_text(cl, device, CL_DEVICE_EXTENSIONS) + ' ';
  const auto has = [&](const std::string& name) { return extensions.find(name + ' ') != std::string::npos; };
  constexpr cl_device_info nvidia_generation = 0x4000;
  Extras extras{has("cl_khr_fp16"), has("cl_khr_integer_dot_product") || has("cl_arm_integer_dot_product_int8")};
  if (has("cl_nv_device_attribute_query"))
    extras.dot_products = device_value<cl_uint>(cl, device, nvidia_generation) >= 6;
  const bool aligns_regions = device_value<cl_uint>(cl, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) <= 8 * region_alignment;
  if (device_value<cl_bool>(cl, device, CL_DEVICE_IMAGE_SUPPORT) != 0 && aligns_regions)
    extras.max_image_quads = to_index(device_value<std::size_t>(cl, device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE));
  return extras;
}

/// These drivers start on a queue only when it is flushed, so the GPU would idle while the host enqueues a network. The
/// figures are LiteRT's.
TENON_SETUP Index dispatches_per_flush(Family family) {
  if (family == Family::mali) return 24;
  return family == Family::adreno || family == Family::powervr ? 16 : unbounded<Index>();
}

TENON_SETUP Hardware hardware_of(const Api& cl, cl_device_id device) {
  Hardware hardware{device_text(cl, device, CL_DEVICE_NAME), device_text(cl, device, CL_DEVICE_VERSION) + ", driver " +
                                                                 device_text(cl, device, CL_DRIVER_VERSION)};
  constexpr cl_device_info host_unified_memory = 0x1035;
  hardware.unified_memory = device_value<cl_bool>(cl, device, host_unified_memory) != 0;
  const bool is_cpu = (device_value<cl_device_type>(cl, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  hardware.kind = is_cpu ? Kind::software : hardware.unified_memory ? Kind::integrated : Kind::discrete;
  if (!is_cpu) hardware.family = family_of(device_value<cl_uint>(cl, device, CL_DEVICE_VENDOR_ID), hardware.name);
  hardware.extras = extras_of(cl, device);
  hardware.max_dispatches_per_submission = dispatches_per_flush(hardware.family);
  hardware.compute_units = device_value<cl_uint>(cl, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  const auto by_dimension = device_value<std::array<std::size_t, 8>>(cl, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  hardware.max_group_size =
      to_index(std::min(device_value<std::size_t>(cl, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), by_dimension[0]));
  hardware.local_bytes = static_cast<Index>(device_value<cl_ulong>(cl, device, CL_DEVICE_LOCAL_MEM_SIZE));
  hardware.max_buffer_bytes = static_cast<Index>(device_value<cl_ulong>(cl, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  return hardware;
}

TENON_SETUP std::string why_unusable(const Api& cl, cl_device_id device, const Hardware& hardware) {
  const bool has_compiler = device_value<cl_bool>(cl, device, CL_DEVICE_COMPILER_AVAILABLE) != 0;
  return hardware.driver >= "OpenCL 1.2" && has_compiler ? "" : text(hardware.name, " lacks OpenCL 1.2 or a compiler");
}

TENON_SETUP std::vector<Candidate> devices_of(const Api& cl) {
  constexpr cl_uint most = 64;
  cl_platform_id platforms[most];
  cl_uint platform_count = 0;
  if (cl.clGetPlatformIDs(most, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
  std::vector<Candidate> found;
  std::string unusable;
  for (cl_uint i = 0; i < std::min(platform_count, most); ++i) {
    cl_device_id devices[most];
    cl_uint count = 0;
    if (cl.clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, most, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint j = 0; j < std::min(count, most); ++j) {
      const Hardware hardware = hardware_of(cl, devices[j]);
      if (std::string reason = why_unusable(cl, devices[j], hardware); !reason.empty()) {
        unusable = std::move(reason);
        continue;
      }
      found.push_back({hardware, [cl, platform = platforms[i], device = devices[j]](const Hardware& chosen) {
                         return std::make_shared<OpenClDriver<>>(cl, platform, device, chosen);
                       }});
    }
  }
  if (found.empty()) fail(unusable.empty() ? "it loads, but has no device" : unusable);
  return found;
}

TENON_SETUP Candidate candidate_for(const Api& cl, cl_command_queue lent) {
  if ((queue_value<cl_command_queue_properties>(cl, lent, CL_QUEUE_PROPERTIES) &
       CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    fail("this OpenCL queue runs its work out of order: give one that does not");
  auto* const device = queue_value<cl_device_id>(cl, lent, CL_QUEUE_DEVICE);
  const Hardware hardware = hardware_of(cl, device);
  if (const std::string reason = why_unusable(cl, device, hardware); !reason.empty())
    fail(reason, ": use another device");
  return {hardware, [cl, lent](const Hardware& chosen) { return std::make_shared<OpenClDriver<>>(cl, lent, chosen); }};
}

using DevicesOf = std::function<std::vector<Candidate>(const Api&)>;

TENON_SETUP Search<> search(const DevicesOf& devices) {
  Search<> places{"TENON_OPENCL_LIBRARY",
                  {},
                  {},
                  "Install the GPU's OpenCL driver (for a software one, pocl-opencl-icd)",
                  [devices](const Library& library) { return devices(Api(library)); }};
#if defined(_WIN32)
  places.names = {"OpenCL.dll"};
#elif defined(__APPLE__)
  places.names = {"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
#elif defined(__ANDROID__)
  const std::string lib = sizeof(void*) == 8 ? "/lib64/" : "/lib/";
  for (const std::string& folder : {std::string(), "/vendor" + lib, "/system/vendor" + lib, "/system" + lib})
    for (const char* name : {"libOpenCL.so", "libOpenCL-pixel.so", "libOpenCL-car.so", "libGLES_mali.so",
                             "egl/libGLES_mali.so", "libPVROCL.so"})
      places.names.push_back(folder + name);
#else
  places.names = {"libOpenCL.so.1", "libOpenCL.so"};
  places.vendor_prefixes = {"libOpenCL.so", "libmali", "libMali", "libPVROCL.so"};
#endif
  return places;
}

TENON_SETUP Enumeration enumerate(const DevicesOf& devices) {
#ifdef TENON_LINK_GPU_LOADERS
  return enumerate_linked([&] { return devices(Api()); });
#else
  return search(devices).run();
#endif
}

/// The library is the one that the application has loaded, or another that passes its calls on to the same driver.
TENON_SETUP Candidate candidate_for(const LentDevice& lent) {
  std::optional<Api> cl;
  const Enumeration found = enumerate([&](const Api& api) { return devices_of(cl.emplace(api)); });
  if (found.devices.empty()) fail("OpenCL is not available: ", found.problem);
  return candidate_for(*cl, static_cast<cl_command_queue>(lent.queue));
}

}  // namespace tenon::detail::gpu::opencl
