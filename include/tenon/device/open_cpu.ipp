// Opens the CPU.
#pragma once

#include "tenon/base/environment.hpp"
#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/device/open.hpp"

namespace tenon::detail {

TENON_SETUP void check_thread_count(int threads) {
  if (threads < 0 || threads > ThreadPool::max_threads)
    fail("cannot run on ", threads, " threads: ask for 1 to ", ThreadPool::max_threads, ", or 0 for the default");
}

TENON_SETUP std::string describe_cpu(const Device& device) {
  std::string description = SystemFiles().processor_name();
  description += text(description.empty() ? "" : ", ", device.isa, " kernels");
  if (const char* best = name_of(best_isa(), best_extensions()); device.isa != best)
    description += text(" (TENON_ISA caps ", best, ")");
  if (best_extensions().half_arithmetic) description += ", fp16 on request";
  if (best_extensions().bf16_dots) description += ", bf16 on request";
  description += text(", ", device.threads, device.threads == 1 ? " thread" : " threads", " by default");
  const std::vector<std::vector<int>> kinds = SystemFiles().kinds_of_core(allowed_cpus());
  if (kinds.size() == 1) description += text(", cores ", core_list(kinds[0]));
  if (kinds.size() > 1)
    description += text(", big cores ", core_list(choose_cores("big", allowed_cpus(), SystemFiles())),
                        ", little cores ", core_list(kinds.back()));
#if defined(__arm__) && !TENON_NEON
  description += ". This build leaves NEON unused: compile with -mfpu=neon-vfpv4";
#endif
#if !TENON_OPTIMIZED
  description += ". This build is not optimised: compile with -O2, or link tenon::compiled";
#endif
  return description;
}

TENON_SETUP std::string cap_in(const ContextOptions& options) {
  return options.isa.empty() ? environment("TENON_ISA") : options.isa;
}

TENON_SETUP Precision choose_precision(Precision wanted, Isa isa, const Extensions& extensions) {
  // ARM has kernels for a whole network in fp16, and only for its products in bf16.
  if (wanted == Precision::any16)
    return extensions.half_arithmetic ? Precision::fp16 : extensions.bf16_dots ? Precision::bf16 : Precision::fp32;
  if ((wanted == Precision::fp16 && !extensions.half_arithmetic) ||
      (wanted == Precision::bf16 && !extensions.bf16_dots))
    fail("the CPU has no ", tenon::name_of(wanted), " arithmetic in its ", name_of(isa, extensions),
         " kernels: that needs ",
         wanted == Precision::fp16 ? "an ARMv8.2 processor or a GPU" : "AVX-512 BF16 or ARMv8.6",
         ". Use any16 or fp32");
  return wanted;
}

TENON_DEFINE std::shared_ptr<const Device> open_cpu(const ContextOptions& options) {
  check_thread_count(options.threads);
  const std::string cap = cap_in(options);
  const Isa isa = capped_isa(cap);
  Extensions extensions = capped_extensions(cap);
  const Precision precision = choose_precision(options.precision, isa, extensions);
  extensions.half_arithmetic = precision == Precision::fp16;
  extensions.bf16_dots = precision == Precision::bf16;
  if (options.memory_budget < 0) fail("the memory budget cannot be ", options.memory_budget, " bytes: give 0 for none");
  auto device = std::make_shared<Device>();
  device->memory_budget = options.memory_budget;
  device->kind = Device::Kind::cpu;
  device->name = "cpu";
  device->precision = precision;
  device->lacks_16_bits = options.precision == Precision::any16 && precision == Precision::fp32;
  if (!options.cores.empty()) {
    if (options.parallel_for)
      fail("Tenon does not pin the application's threads: give cores or parallel_for, not both");
    if (!can_pin) fail("only Linux and Android can keep threads on chosen cores: leave the cores unnamed");
    device->cores = choose_cores(options.cores, allowed_cpus(), SystemFiles());
  }
  device->usable_cores = device->cores.empty() ? allowed_cpus() : device->cores;
  device->threads = options.threads > 0 ? options.threads : default_thread_count(device->cores);
  device->isa = name_of(isa, extensions);
  device->cpu = std::make_shared<const Cpu>(isa, device->threads, device->cores, extensions, options.parallel_for);
  return device;
}

}  // namespace tenon::detail
