// Turns the name of a device into the device.
#pragma once

#include "tenon/device/open_cpu.ipp"

#if TENON_HAS_EXCEPTIONS && !defined(TENON_NO_GPU) && __has_include(<CL/cl.h>)
#define TENON_HAS_OPENCL 1
#else
#define TENON_HAS_OPENCL 0
#endif
#if TENON_HAS_EXCEPTIONS && !defined(TENON_NO_GPU) && __has_include(<vulkan/vulkan_core.h>)
#define TENON_HAS_VULKAN 1
#else
#define TENON_HAS_VULKAN 0
#endif

namespace tenon::detail {

TENON_MUST_AGREE(having_opencl_headers, TENON_HAS_OPENCL)
TENON_MUST_AGREE(having_vulkan_headers, TENON_HAS_VULKAN)

TENON_SETUP std::string missing_back_end(const std::string& api) {
  return text("this build leaves it out. Compile again with exceptions on, and with the headers of ",
              api == "opencl" ? "OpenCL (opencl-c-headers)" : "Vulkan (libvulkan-dev)");
}

}  // namespace tenon::detail

#if TENON_HAS_OPENCL || TENON_HAS_VULKAN
#include "tenon/device/open_auto.hpp"
#else
namespace tenon::detail {

TENON_SETUP void list_gpus(std::vector<DeviceInfo>& devices) {
  for (const char* api : {"opencl", "vulkan"}) devices.push_back({api, false, "", missing_back_end(api)});
}

TENON_SETUP std::shared_ptr<const Device> open_gpu(const ContextOptions& options, const LentDevice* lent = nullptr) {
  const std::string name = lent ? lent->api : options.device;
  fail("the device '", name, "' is not available: ", missing_back_end(name.substr(0, 6)));
}

TENON_SETUP std::shared_ptr<const Device> open_auto(const ContextOptions& options) { return open_cpu(options); }

}  // namespace tenon::detail
#endif

namespace tenon {

TENON_DEFINE std::shared_ptr<const detail::Device> detail::open_device(const ContextOptions& options) {
  const FloatMode mode;  // which the threads of a driver inherit
  const std::string& name = options.device;
  if (name == "cpu") return open_cpu(options);
  if (name == "auto") return open_auto(options);
  if (name == "reference") {
    check_thread_count(options.threads);
    if (options.precision == Precision::fp16 || options.precision == Precision::bf16)
      fail("the reference has no ", tenon::name_of(options.precision),
           " arithmetic, since it is there to be exact: use fp32");
    auto device = std::make_shared<Device>();
    device->lacks_16_bits = options.precision == Precision::any16;
    device->name = name;
    device->usable_cores = allowed_cpus();
    device->isa = name_of(Isa::scalar);
    return device;
  }
  const std::string api = name.substr(0, name.find(':'));
  if (api == "opencl" || api == "vulkan" || name == "gpu") return open_gpu(options);
  fail("unknown device '", name, "': use cpu, reference, opencl, vulkan, gpu or auto");
}

TENON_DEFINE std::shared_ptr<const detail::Device> detail::open_lent(const LentDevice& lent,
                                                                     const ContextOptions& options) {
  const FloatMode mode;
  return open_gpu(options, &lent);
}

TENON_DEFINE std::vector<DeviceInfo> list_devices() {
  const detail::FloatMode mode;
  std::vector<DeviceInfo> devices{{"cpu", true, "cpu", detail::describe_cpu(*detail::open_cpu({}))},
                                  {"reference", true, "cpu", "plain loops in double precision, for checking results"}};
  detail::list_gpus(devices);
  return devices;
}

}  // namespace tenon
