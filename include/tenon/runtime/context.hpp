// Where operations run.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/runtime/device.hpp"

namespace tenon {

/// fp16 gives up accuracy for speed. A GPU then stores weights and large tensors as halves, and still adds in float. An
/// ARMv8.2 CPU multiplies in half precision. Any other device refuses it.
enum class Precision { fp32, fp16 };

struct ContextOptions {
  std::string device = "cpu";
  /// 0 means the fast cores that this process may use.
  int threads = 0;
  /// Caps the instruction set: scalar, sse2, avx2, avx-vnni, avx512, vnni, neon or dotprod. If empty, TENON_ISA does.
  std::string isa = {};
  Precision precision = Precision::fp32;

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

namespace detail {
TENON_SEAM std::shared_ptr<const Device> open_device(const ContextOptions& options);
/// The same for "cpu" alone, which keeps the other back ends out of a program that names none.
TENON_SEAM std::shared_ptr<const Device> open_cpu(const ContextOptions& options);
}  // namespace detail

/// A cheap, shared handle to a device and its threads. Whatever is made from it keeps the device alive,
/// and any number of threads may use it at once.
class Context {
 public:
  /// Throws if the device is not there: a request is never quietly met by another.
  explicit Context(std::string device, int threads = 0) : Context(ContextOptions{std::move(device), threads}) {}
  explicit Context(const ContextOptions& options) : device_(detail::open_device(options)) {}
  /// The CPU context that operators, and functions called without a context, share.
  Context() : Context(shared()) {}
  // No move operations, so that no handle is ever empty.
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;

  /// The device in use, such as "cpu" or "vulkan:0". For "gpu" it is the one chosen. "auto" stays that if it has a GPU
  /// to choose, and is otherwise "cpu".
  const std::string& device() const { return device_->name; }
  int threads() const { return device_->threads; }
  /// Those that the CPU's work is kept on, if any were asked for.
  const std::vector<int>& cores() const { return device_->host().cores; }
  /// The instruction set of the CPU kernels.
  const std::string& isa() const { return device_->isa; }
  Precision precision() const { return device_->uses_half ? Precision::fp16 : Precision::fp32; }
  /// For a GPU, its name and kind. Otherwise empty.
  const std::string& gpu_name() const { return device_->description; }
  GpuActivity gpu_activity() const { return device_->accelerator ? device_->accelerator->activity() : GpuActivity(); }

  /// Returns when all operations on device tensors are done.
  void wait() const {
    if (device_->accelerator) device_->accelerator->wait();
  }

  /// For the library's own use.
  explicit Context(std::shared_ptr<const detail::Device> device) : device_(std::move(device)) {}
  const detail::Device& backend() const { return *device_; }

 private:
  static const Context& shared() {
    // Never destroyed, since the destructors of a user's globals may still compute.
    // It is no static with an initialiser, whose guard a fork could leave locked.
    static std::atomic<const Context*> context{nullptr};
    if (const Context* known = context.load(std::memory_order_acquire)) return *known;
    const Context *made = new Context(detail::open_cpu({})), *earlier = nullptr;
    if (!context.compare_exchange_strong(earlier, made)) delete made;
    return *context.load();
  }

  std::shared_ptr<const detail::Device> device_;
};

namespace detail {

/// For checking a GPU: the same device, taking one of Accelerator::variants() wherever it applies.
inline Context with_variant(const Context& context, const std::string& variant) {
  auto device = std::make_shared<Device>(context.backend());
  device->accelerator = device->accelerator->forcing(variant);
  return Context(std::shared_ptr<const Device>(std::move(device)));
}

/// For checking a GPU: the same device, with the steps of its networks on these sides, as in Split.
inline Context with_split(const Context& context, const std::string& sides) {
  auto device = std::make_shared<Device>(context.backend());
  device->forced_split = sides;
  return Context(std::shared_ptr<const Device>(std::move(device)));
}

}  // namespace detail

struct DeviceInfo {
  std::string name;  ///< as Context takes it
  bool available = false;
  std::string kind;         ///< cpu or, for a GPU, discrete, integrated or software
  std::string description;  ///< what it is, or why it cannot be used
};

/// What can run here, and why the rest cannot.
TENON_SEAM std::vector<DeviceInfo> list_devices();

}  // namespace tenon
