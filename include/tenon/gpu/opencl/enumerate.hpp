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

TENON_SETUP Hardware hardware_of(const Api& cl, cl_device_id device) {
  Hardware hardware{device_text(cl, device, CL_DEVICE_NAME), device_text(cl, device, CL_DEVICE_VERSION) + ", driver " +
                                                                 device_text(cl, device, CL_DRIVER_VERSION)};
  constexpr cl_device_info host_unified_memory = 0x1035;
  hardware.unified_memory = device_value<cl_bool>(cl, device, host_unified_memory) != 0;
  const bool is_cpu = (device_value<cl_device_type>(cl, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  hardware.kind = is_cpu ? Kind::software : hardware.unified_memory ? Kind::integrated : Kind::discrete;
  hardware.compute_units = device_value<cl_uint>(cl, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  const auto by_dimension = device_value<std::array<std::size_t, 8>>(cl, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  hardware.max_group_size =
      to_index(std::min(device_value<std::size_t>(cl, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), by_dimension[0]));
  hardware.local_bytes = static_cast<Index>(device_value<cl_ulong>(cl, device, CL_DEVICE_LOCAL_MEM_SIZE));
  hardware.max_buffer_bytes = static_cast<Index>(device_value<cl_ulong>(cl, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
  return hardware;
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
      if (hardware.driver < "OpenCL 1.2" || device_value<cl_bool>(cl, devices[j], CL_DEVICE_COMPILER_AVAILABLE) == 0) {
        unusable = text(hardware.name, " lacks OpenCL 1.2 or a compiler");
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

TENON_SETUP Search<> search() {
  Search<> places{"TENON_OPENCL_LIBRARY",
                  {},
                  {},
                  "Install the GPU's OpenCL driver (for a software one, pocl-opencl-icd)",
                  [](const Library& library) { return devices_of(Api(library)); }};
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

TENON_SETUP Enumeration enumerate() {
#ifdef TENON_LINK_GPU_LOADERS
  return enumerate_linked([] { return devices_of(Api()); });
#else
  return search().run();
#endif
}

}  // namespace tenon::detail::gpu::opencl
