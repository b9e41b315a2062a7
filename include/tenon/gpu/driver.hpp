// What OpenCL and Vulkan each provide. All that is above this is written once for both.
#pragma once

#include <cstring>
#include <functional>

#include "tenon/gpu/accelerator.hpp"
#include "tenon/gpu/generated/interface.hpp"

namespace tenon::detail::gpu {

/// From the most to the least wanted.
enum class Kind { discrete, integrated, software };

TENON_LAZY const char* name_of(Kind kind) {
  return kind == Kind::discrete ? "discrete" : kind == Kind::integrated ? "integrated" : "software";
}

struct Hardware {
  std::string name, driver;
  Kind kind = Kind::software;
  Index compute_units = 0;  ///< 0 if the API does not say
  Index max_group_size = 0, local_bytes = 0, max_buffer_bytes = 0;
  bool unified_memory = false;
  std::string build = {};  ///< whatever else tells one build of the driver from another
};

/// Number 0 is the size of the work-group.
using Constants = std::vector<std::int32_t>;

struct Shader : DeviceObject {
  Index group_size = 0;
  bool fits = true;  ///< false if this kernel cannot have a work-group that large
};
using ShaderPtr = std::shared_ptr<const Shader>;

struct Compiled {
  ShaderPtr shader;
  bool from_binary = false;
  std::string binary = {};  ///< for the next process, if it was compiled now
};

/// One of the structs of interface.hpp.
struct Parameters {
  static constexpr Index capacity = region_alignment;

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

/// Each waits for the one before.
struct Dispatch {
  ShaderPtr shader;
  std::array<Region, buffer_count> buffers;
  Parameters parameters;
  std::int32_t first_group = 0, groups = 0;
  bool ends_submission = false;
};

/// Work runs in the order of the calls. One thread calls a queue at a time, while others may call the driver and its
/// other queues. Memory passes from one queue to another only after a wait.
class Queue : public DeviceObject {
 public:
  virtual void write(const void* from, const Region& to) = 0;
  virtual void read(const Region& from, void* to) = 0;
  virtual void submit(const RecordingPtr& recording) = 0;
  virtual void wait() = 0;
};

/// One open device. One thread calls it at a time, but any may destroy what it made.
class Driver : public DeviceObject {
 public:
  virtual MemoryPtr allocate(Index bytes) = 0;
  virtual std::shared_ptr<Queue> make_queue() = 0;

  /// What a cached binary was made from, besides the constants and the hardware.
  virtual std::string source_text(Source source) const = 0;
  /// Tries `binary` first, unless it is empty.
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
