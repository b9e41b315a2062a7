// Where operations run.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/runtime/device.hpp"

namespace tenon {

struct ContextOptions {
  std::string device = "cpu";
  /// 0 means the fast cores that this process may use.
  int threads = 0;
  /// Caps the instruction set: scalar, sse2, avx2, avx512, vnni, neon or dotprod. If empty, TENON_ISA does.
  std::string isa = {};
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

  /// The device in use, which for "auto" is the one chosen.
  const std::string& device() const { return device_->name; }
  int threads() const { return device_->threads; }
  /// The instruction set of the CPU kernels.
  const std::string& isa() const { return device_->isa; }

  /// For the library's own use.
  const detail::Device& backend() const { return *device_; }

 private:
  explicit Context(std::shared_ptr<const detail::Device> device) : device_(std::move(device)) {}

  static const Context& shared() {
    // Never destroyed, since the destructors of a user's globals may still compute.
    static const Context* const context = new Context(detail::open_cpu({}));
    return *context;
  }

  std::shared_ptr<const detail::Device> device_;
};

struct DeviceInfo {
  std::string name;  ///< as Context takes it
  bool available = false;
  std::string description;  ///< what it is, or why it cannot be used
};

/// What can run here, and why the rest cannot.
TENON_SEAM std::vector<DeviceInfo> list_devices();

}  // namespace tenon
