// Where operations run.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/device/open.hpp"

namespace tenon {

/// A cheap, shared handle to a device and its threads. Whatever is made from it keeps the device alive,
/// and any number of threads may use it at once.
class Context {
 public:
  /// Throws if the device is not there: a request is never quietly met by another.
  TENON_LAZY explicit Context(std::string device, int threads = 0)
      : Context(ContextOptions{std::move(device), threads}) {}
  TENON_LAZY explicit Context(const ContextOptions& options) : device_(detail::open_device(options)) {}
  /// The CPU context that operators, and functions called without a context, share.
  TENON_LAZY Context() : Context(shared()) {}
  // No move operations, so that no handle is ever empty.
  Context(const Context&) = default;
  Context& operator=(const Context&) = default;

  /// The device in use, such as "cpu" or "vulkan:0". For "gpu" it is the one chosen. "auto" stays that if it has a GPU
  /// to choose, and is otherwise "cpu".
  const std::string& device() const { return device_->name; }
  /// How many threads the CPU's work may use.
  int threads() const { return device_->threads; }
  /// Those that the CPU's work is kept on, if any were asked for.
  const std::vector<int>& cores() const { return device_->host().cores; }
  /// The same or, if none were, all that the process could use when the context was made.
  const std::vector<int>& usable_cores() const { return device_->host().usable_cores; }
  /// The instruction set of the CPU kernels.
  const std::string& isa() const { return device_->isa; }
  /// The arithmetic in use. It is never any16.
  Precision precision() const { return device_->precision; }
  /// For a GPU, its name and kind. Otherwise empty.
  const std::string& gpu_name() const { return device_->description; }
  /// What it has asked of its GPU so far. On a CPU, all counts are 0.
  GpuActivity gpu_activity() const { return device_->accelerator ? device_->accelerator->activity() : GpuActivity(); }

  /// Returns when all operations on device tensors are done.
  void wait() const {
    if (device_->accelerator) device_->accelerator->wait();
  }

  /// The names of a GPU's kernel variants, among which tuning chooses. Any other device has none.
  TENON_LAZY std::vector<std::string> gpu_variants() const {
    return device_->accelerator ? device_->accelerator->variants() : std::vector<std::string>();
  }
  /// For checking a driver: the same GPU, taking one of those variants wherever it applies.
  TENON_LAZY Context with_gpu_variant(const std::string& variant) const {
    if (!device_->accelerator) detail::fail("the device ", device(), " has no kernel variants: use a GPU");
    auto forced = std::make_shared<detail::Device>(*device_);
    forced->accelerator = forced->accelerator->forcing(variant);
    return Context(std::shared_ptr<const detail::Device>(std::move(forced)));
  }

 private:
  friend struct detail::Access;

  explicit Context(std::shared_ptr<const detail::Device> device) : device_(std::move(device)) {}
  const std::shared_ptr<const detail::Device>& backend() const { return device_; }

  TENON_LAZY static const Context& shared() {
    // Never destroyed, since the destructors of a user's globals may still compute.
    // It is no static with an initialiser, whose guard a fork could leave locked.
    static std::atomic<const Context*> context{nullptr};
    if (const Context* known = context.load(std::memory_order_acquire)) return *known;
    struct Immortal {
      Context handle;  ///< owns nothing, so that its copies need no atomic count, which small operations would feel
      std::shared_ptr<const detail::Device> owner;
    };
    const std::shared_ptr<const detail::Device> device = detail::open_cpu({});
    const auto* const made =
        new Immortal{Context(std::shared_ptr<const detail::Device>(std::shared_ptr<void>(), device.get())), device};
    if (const Context* earlier = nullptr; !context.compare_exchange_strong(earlier, &made->handle)) delete made;
    return *context.load();
  }

  std::shared_ptr<const detail::Device> device_;
};

}  // namespace tenon
