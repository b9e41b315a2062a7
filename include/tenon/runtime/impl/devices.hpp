// Finds and opens devices.
#pragma once

#include <cstdlib>

#include "tenon/cpu/cpu.hpp"
#include "tenon/runtime/context.hpp"

namespace tenon {
namespace detail {

inline std::string environment(const char* variable) {
  const char* value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): the library never sets one
  return value ? value : "";
}

inline void check_thread_count(int threads) {
  if (threads < 0 || threads > ThreadPool::max_threads)
    fail("cannot run on ", threads, " threads: ask for 1 to ", ThreadPool::max_threads, ", or 0 for the default");
}

inline std::string describe_cpu(const Device& device) {
  std::string description = SystemFiles().processor_name();
  description += text(description.empty() ? "" : ", ", device.isa, " kernels");
  if (device.cpu->isa != best_isa()) description += text(" (TENON_ISA caps ", name_of(best_isa()), ")");
  description += text(", ", device.threads, device.threads == 1 ? " thread" : " threads", " by default");
#if defined(__arm__) && !TENON_NEON
  description += ". This build leaves NEON unused: compile with -mfpu=neon-vfpv4";
#endif
#if !TENON_OPTIMIZED
  description += ". This build is not optimised: compile with -O2, or link tenon::compiled";
#endif
  return description;
}

constexpr const char* no_gpu_back_end = "this version of Tenon has no GPU back end";

TENON_SEAM std::shared_ptr<const Device> open_cpu(const ContextOptions& options) {
  check_thread_count(options.threads);
  const Isa isa = capped_isa(options.isa.empty() ? environment("TENON_ISA") : options.isa);
  auto device = std::make_shared<Device>();
  device->name = "cpu";
  device->threads = options.threads > 0 ? options.threads : default_thread_count();
  device->isa = name_of(isa);
  device->cpu = std::make_shared<const Cpu>(isa, device->threads);
  return device;
}

TENON_SEAM std::shared_ptr<const Device> open_device(const ContextOptions& options) {
  const std::string& name = options.device;
  if (name == "cpu" || name == "auto") return open_cpu(options);
  if (name == "reference") {
    check_thread_count(options.threads);
    auto device = std::make_shared<Device>();
    device->name = name;
    device->isa = name_of(Isa::scalar);
    return device;
  }
  const std::string api = name.substr(0, name.find(':'));
  if (api == "opencl" || api == "vulkan" || name == "gpu")
    fail("the device '", name, "' is not available: ", no_gpu_back_end, ". Use 'cpu'");
  fail("unknown device '", name, "': use cpu, reference, opencl, vulkan, gpu or auto");
}

}  // namespace detail

TENON_SEAM std::vector<DeviceInfo> list_devices() {
  return {{"cpu", true, detail::describe_cpu(*detail::open_cpu({}))},
          {"reference", true, "plain loops in double precision, for checking results"},
          {"opencl", false, detail::no_gpu_back_end},
          {"vulkan", false, detail::no_gpu_back_end}};
}

}  // namespace tenon
