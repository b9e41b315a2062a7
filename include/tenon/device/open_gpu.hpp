// Finds and opens GPUs, through whichever APIs this build has the headers of.
#pragma once

#include "tenon/device/open.hpp"
#include "tenon/device/open_cpu.ipp"
#include "tenon/device/transfers.hpp"
#include "tenon/gpu/backend.hpp"
#include "tenon/gpu/exit_watch.hpp"

#if TENON_HAS_OPENCL
#include "tenon/gpu/opencl/enumerate.hpp"
#endif
#if TENON_HAS_VULKAN
#include "tenon/gpu/vulkan/enumerate.hpp"
#endif

namespace tenon::detail {

TENON_SETUP gpu::Enumeration enumerate_api(const std::string& api, [[maybe_unused]] const ContextOptions& options) {
#if TENON_HAS_OPENCL
  if (api == "opencl") return gpu::opencl::enumerate(gpu::opencl::devices_of<>);
#endif
#if TENON_HAS_VULKAN
  if (api == "vulkan") return gpu::vulkan::enumerate(options.vulkan_entry);
#endif
  return {{}, "", missing_back_end(api)};
}

TENON_SETUP std::string describe_gpu(const gpu::Hardware& hardware, const std::string& library) {
  return text(hardware.name, "; ", hardware.driver, ", through ", library, "; work-groups of ", hardware.max_group_size,
              ", ", hardware.local_bytes >> 10, " KB of local memory, buffers of ", hardware.max_buffer_bytes >> 20,
              " MB", hardware.unified_memory ? ", unified memory" : "", describe(hardware.extras));
}

TENON_SETUP void list_gpus(std::vector<DeviceInfo>& devices) {
  for (const char* api : {"opencl", "vulkan"}) {
    const gpu::Enumeration found = enumerate_api(api, {});
    if (found.devices.empty()) devices.push_back({api, false, "", found.problem});
    for (std::size_t i = 0; i < found.devices.size(); ++i) {
      const gpu::Hardware& hardware = found.devices[i].hardware;
      devices.push_back({text(api, ':', i), true, name_of(hardware.kind), describe_gpu(hardware, found.library)});
    }
  }
}

/// Lower is better. Between equals Vulkan wins, as it replays its commands. On Adreno OpenCL does, whose kernels can
/// read through the texture cache: most of those GPUs have no first-level cache for buffers.
TENON_SETUP int rank_of(const std::string& api, const gpu::Hardware& hardware) {
  const bool is_preferred = (api == "opencl") == (hardware.family == gpu::Family::adreno);
  return 2 * static_cast<int>(hardware.kind) + (is_preferred ? 0 : 1);
}

/// For "gpu", or an API with an optional index. Returns the full name of the device too.
TENON_SETUP std::pair<std::string, gpu::Candidate> choose_gpu(const ContextOptions& options) {
  const std::string& request = options.device;
  std::optional<std::pair<std::string, gpu::Candidate>> best;
  int best_rank = INT32_MAX;
  std::vector<std::string> others, problems;
  for (const std::string api : {"vulkan", "opencl"}) {
    if (request != "gpu" && request.rfind(api, 0) != 0) continue;
    const gpu::Enumeration found = enumerate_api(api, options);
    if (found.devices.empty()) problems.push_back(request == "gpu" ? api + ": " + found.problem : found.problem);
    for (std::size_t i = 0; i < found.devices.size(); ++i) {
      const std::string name = text(api, ':', i);
      const gpu::Hardware& hardware = found.devices[i].hardware;
      const bool is_meant = request == "gpu" ? hardware.kind != gpu::Kind::software : request == api || request == name;
      if (!is_meant) others.push_back(text(name, " (", hardware.name, ", ", name_of(hardware.kind), ')'));
      if (!is_meant || rank_of(api, hardware) >= best_rank) continue;
      best.emplace(name, found.devices[i]);
      best_rank = rank_of(api, hardware);
    }
  }
  if (best) return *best;
  std::string reasons = others.empty() ? ""
                                       : text(request == "gpu" ? "it never means a software driver, and " : "",
                                              "there is only ", comma_separated(others));
  for (const std::string& problem : problems) reasons += (reasons.empty() ? "" : ". ") + problem;
  fail("the device '", request, "' is not available: ", reasons);
}

TENON_SETUP std::string cache_folder(const ContextOptions& options) {
  return options.cache_dir.empty() ? gpu::default_cache_folder() : options.cache_dir;
}

TENON_SETUP std::pair<std::string, gpu::Candidate> lent_gpu(const LentDevice& lent) {
  const std::string api = lent.api;
#if TENON_HAS_OPENCL
  if (api == "opencl") return {api, gpu::opencl::candidate_for(lent)};
#endif
#if TENON_HAS_VULKAN
  if (api == "vulkan") return {api, gpu::vulkan::candidate_for(lent)};
#endif
  fail("the device '", api, "' is not available: ", missing_back_end(api));
}

/// The one that the options name, unless the application lends its own.
TENON_SETUP std::shared_ptr<const Device> open_gpu(const ContextOptions& options, const LentDevice* lent = nullptr) {
  if (!(options.tuning_seconds >= 0))
    fail("the time for tuning cannot be ", options.tuning_seconds, " seconds: give 0 or more");
  if (options.precision == Precision::bf16) fail("the GPU kernels have no bf16 form: use any16, fp16 or fp32");
  ContextOptions for_helper = options;
  if (!capped_extensions(cap_in(options)).half_arithmetic) for_helper.precision = Precision::fp32;
  const std::shared_ptr<const Device> cpu = open_cpu(for_helper);
  auto [name, candidate] = lent ? lent_gpu(*lent) : choose_gpu(options);
  // For drivers whose mapped memory, or whose extras, are faulty or slow.
  if (environment("TENON_GPU_MAPPING") == "off") candidate.hardware.unified_memory = false;
  if (environment("TENON_GPU_EXTRAS") == "off") candidate.hardware.extras = {};
  const gpu::Hardware& hardware = candidate.hardware;
  const gpu::Settings settings{cache_folder(options), options.tuning_seconds, options.on_progress,
                               options.precision != Precision::fp32, lent ? lent->api : ""};
  const auto accelerator =
      std::make_shared<gpu::GpuAccelerator<>>(std::make_shared<gpu::Gpu>(hardware, candidate.open(hardware), settings));
  gpu::ExitWatch::add(accelerator);

  auto device = std::make_shared<Device>();
  device->kind = Device::Kind::gpu;
  device->name = name;
  device->threads = cpu->threads;
  device->isa = cpu->isa;
  device->description = text(hardware.name, ", ", name_of(hardware.kind));
  device->accelerator = accelerator;
  device->prepare_with_transfers = prepare_with_transfers;
  device->precision = settings.uses_half ? Precision::fp16 : Precision::fp32;
  device->helper = cpu;
  device->allows_cpu_fallback = options.allow_cpu_fallback;
  return device;
}

}  // namespace tenon::detail
