// What OpenCL and Vulkan each provide. All that is above this is written once for both.
#pragma once

#include <cstring>
#include <functional>

#include "tenon/gpu/accelerator.hpp"
#include "tenon/gpu/generated/interface.hpp"
#include "tenon/gpu/hardware.hpp"

namespace tenon::detail::gpu {

/// By their numbers in the kernels. Those from 1 to 7 are each kernel's own.
using Constants = std::vector<std::int32_t>;
enum ConstantNumber : std::size_t {
  group_size_constant = 0,
  halves_constant = 8,
  images_constant = 9,
  fixed_sizes_constant = 10,
  matrix_shape_constants = 11,
  on_software_constant = 14,
  group_size_again_constant = 15,
  first_size_constant = 16,
};

struct Shader : DeviceObject {
  Index group_size = 0;
  bool reads_images = false;
};
using ShaderPtr = std::shared_ptr<const Shader>;

struct Compiled {
  ShaderPtr shader;
  std::string problem = {};  ///< if there is no shader
  bool from_binary = false;
  std::string binary = {};  ///< for the next process, if it was compiled now
};

/// One of the structs of interface.hpp.
struct Parameters {
  static constexpr Index capacity = 3 * region_alignment;

  Parameters() = default;
  template <class Struct>
  explicit Parameters(const Struct& values) : size(sizeof values) {
    static_assert(sizeof values <= capacity);
    std::memcpy(bytes, &values, sizeof values);
  }

  std::byte bytes[capacity] = {};
  std::size_t size = 0;
};

/// Three inputs and an output: all that the smallest Vulkan device can bind.
constexpr std::size_t buffer_count = 4;

struct Dispatch {
  ShaderPtr shader;
  std::array<Region, buffer_count> buffers;
  Parameters parameters;
  std::int32_t first_group = 0, groups = 0;
  Index work = 0;            ///< in multiply-adds, or their like
  std::uint32_t halves = 0;  ///< a bit for each buffer that holds them
  bool waits = true;         ///< for all before it
  bool ends_submission = false;
};

/// One open device. One thread calls it at a time, but any may destroy what it made. The same goes for each of its
/// queues, while other threads may call the driver and its other queues.
class Driver : public DeviceObject {
 public:
  virtual MemoryPtr allocate(Index bytes) = 0;
  virtual MemoryPtr borrow(std::uint64_t handle, Index bytes) = 0;
  virtual std::uint64_t handle_of(const MemoryPtr& memory) const = 0;
  /// On a device that the application lent, the first is its own queue. No transfer may be empty.
  virtual std::shared_ptr<Stream> make_queue() = 0;

  /// What a cached binary was made from, besides the constants and the hardware.
  virtual std::string source_text(Source source) const = 0;
  /// Tries `binary` first, unless it is empty. A driver that refuses a kernel is no error yet: another may do.
  virtual Compiled compile(Source source, const Constants& constants, const std::string& binary) = 0;

  virtual RecordingPtr record(std::vector<Dispatch> dispatches) = 0;
  /// Runs them on a queue of its own, and gives the seconds that each took by the device's clock.
  virtual std::vector<double> time(const std::vector<Dispatch>& dispatches) = 0;
};

struct Candidate {
  Hardware hardware;
  std::function<std::shared_ptr<Driver>(const Hardware&)> open;
};

/// The devices of one API.
struct Enumeration {
  std::vector<Candidate> devices;
  std::string library;  ///< that they were found through
  std::string problem;  ///< if there are none: what was tried, and what to do
};

}  // namespace tenon::detail::gpu
