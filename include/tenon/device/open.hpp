// Opens a device by its name, and lists those that there are.
#pragma once

#include <functional>

#include "tenon/device/device.hpp"
#include "tenon/device/precision.hpp"

namespace tenon {

/// What a Context opens, and how it works there.
struct ContextOptions {
  std::string device = "cpu";  ///< cpu, reference, opencl, vulkan, gpu or auto; or one GPU of several, as in "vulkan:1"
  /// 0 means the fast cores that this process may use.
  int threads = 0;
  /// Caps the instruction set: scalar, sse2, avx2, avx-vnni, avx512, vnni, neon, dotprod or i8mm. If empty,
  /// TENON_ISA does.
  std::string isa = {};
  Precision precision = Precision::fp32;  ///< of networks and products

  // These are for the CPU.

  /// Keeps the work on "big", "little" or "all" cores, or on a list such as "4-7". The default number of threads is
  /// then theirs. If empty, the system places the threads.
  std::string cores = {};
  /// The most bytes that a network takes for its weights and one run, or 0 for no limit. To fit, it gives up some
  /// speed. If it cannot fit, planning it throws.
  Index memory_budget = 0;
  /// The application's thread pool, in place of Tenon's. It calls each of `task(0)` to `task(count - 1)` once, in
  /// parallel if it can, and returns when they have. `count` is at most `threads`, and no task waits for another.
  std::function<void(int count, const std::function<void(int)>& task)> parallel_for = {};

  // These are for GPUs.

  /// Where compiled kernels and tuning results are kept. If empty, TENON_CACHE_DIR or the user's cache folder.
  std::string cache_dir = {};
  /// The most time that this context spends on timing kernel variants. 0 switches tuning off.
  double tuning_seconds = 20;
  /// Lets a layer that the GPU lacks run on the CPU. Network::plan() shows which do.
  bool allow_cpu_fallback = false;
  /// Hears a few words whenever a kernel is about to be compiled or tuned.
  std::function<void(const std::string&)> on_progress = {};
  /// The program's own vkGetInstanceProcAddr, to use in place of the system's loader.
  void (*vulkan_entry)() = nullptr;
};

/// An entry of list_devices().
struct DeviceInfo {
  std::string name;         ///< as Context takes it
  bool available = false;   ///< whether a Context can open it
  std::string kind;         ///< cpu or, for a GPU, discrete, integrated or software
  std::string description;  ///< what it is, or why it cannot be used
};

/// What can run here, and why the rest cannot.
TENON_API std::vector<DeviceInfo> list_devices();

namespace detail {
TENON_API std::shared_ptr<const Device> open_device(const ContextOptions& options);
TENON_API std::shared_ptr<const Device> open_lent(const LentDevice& lent, const ContextOptions& options);
/// For "cpu" alone, which keeps the other back ends out of a program that names none.
TENON_API std::shared_ptr<const Device> open_cpu(const ContextOptions& options);
}  // namespace detail
}  // namespace tenon
