// A device with memory of its own, as the runtime sees it. Describe and prepare are as on the CPU. Then kernels
// are bound to memory and recorded, and the recording is submitted any number of times.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tenon/ops/any_op.hpp"

namespace tenon {

/// What a context has asked of its GPU so far.
struct GpuActivity {
  Index kernels_compiled = 0;    ///< by the driver, from their source
  Index kernels_from_cache = 0;  ///< loaded from the disk's cache instead
  Index layers_tuned = 0;        ///< whose variants were timed
  Index uploads = 0;             ///< of tensors, not counting weights
  Index downloads = 0;           ///< of tensors
  Index recordings = 0;          ///< lists of kernels that were bound to their memory
  Index submissions = 0;         ///< of those lists, several of which may reach the driver together
  Index dispatches = 0;          ///< the launches of kernels in all submissions
};

namespace detail {

struct FrameOp;

/// Things that only their own back end can look into.
struct DeviceObject {
  DeviceObject() = default;
  DeviceObject(const DeviceObject&) = delete;
  DeviceObject& operator=(const DeviceObject&) = delete;
  virtual ~DeviceObject() = default;
};

struct DeviceMemory : DeviceObject {
  Index bytes = 0;
};
using MemoryPtr = std::shared_ptr<DeviceMemory>;

/// The most that any driver asks of the start of a Region.
constexpr Index region_alignment = 256;

struct Region {
  MemoryPtr memory;
  Index offset = 0, bytes = 0;
};

TENON_LAZY Region all_of(const MemoryPtr& memory) { return {memory, 0, memory ? memory->bytes : 0}; }

struct DeviceKernel : DeviceObject {
  Index scratch_bytes = 0;
  std::string algorithm;
  bool uses_half = false;  ///< for some of its tensors
  /// A GPU cannot raise an error. A kernel that may meet a bad index leaves a report at the start of its scratch, and
  /// this raises the error, if there is one, from a copy of that.
  std::function<void(const std::byte* report)> check_report;
  Index report_bytes = 0;
};
using DeviceKernelPtr = std::shared_ptr<const DeviceKernel>;

/// A kernel with its memory. It has its own copy of each constant input, so those need none.
struct BoundKernel {
  DeviceKernelPtr kernel;
  PerInput<Region> inputs;
  Region output, scratch;
  Region second_output = {};
};

/// It keeps all that it refers to alive.
struct Recording : DeviceObject {
  Index dispatch_count = 0;
  Index work = 0;  ///< in multiply-adds, or their like
};
using RecordingPtr = std::shared_ptr<Recording>;

struct Download {
  Region from;
  void* to;
  bool is_tensor = true;
};

/// Work runs in the order of the calls. A driver takes microseconds for each submission, so a stream may hold work back
/// until a flush, a download or a wait, and then submit all of it at once.
class Stream : public DeviceObject {
 public:
  /// `from` is free again when this returns.
  virtual void upload(const void* from, const Region& to) = 0;
  virtual void copy(const Region& from, const Region& to) = 0;
  virtual void submit(const RecordingPtr& recording) = 0;
  virtual void flush() = 0;
  /// Both return when all work is done.
  virtual void download(const std::vector<Download>& all) = 0;
  virtual void wait() = 0;
};

/// The application's own device. For OpenCL, the queue says it all.
struct LentDevice {
  const char* api;
  void* queue;
  void *instance = nullptr, *physical_device = nullptr, *device = nullptr;
  std::uint32_t queue_family = 0;
  void (*entry)() = nullptr;
  bool half_arithmetic = false, dot_products = false, cooperative_matrices = false;  ///< whether it has enabled them
};

/// A VkBuffer or a cl_mem.
struct NativeBuffer {
  const char* api;
  std::uint64_t handle;
};

/// Any threads may call it, and they share its own stream.
class Accelerator : public Stream {
 public:
  /// Differs between any two devices or drivers.
  virtual std::string identity() const = 0;
  virtual Index max_buffer_bytes() const = 0;
  virtual GpuActivity activity() const = 0;

  /// With any contents.
  virtual MemoryPtr allocate(Index bytes) = 0;
  /// These two are only for a device that the application lent, and raise an error on any other.
  virtual MemoryPtr borrow(const NativeBuffer& buffer, Index bytes) = 0;
  virtual std::uint64_t handle_of(const char* api, const MemoryPtr& memory) = 0;
  /// For one thread at a time. Its work overlaps that of other streams, so memory passes between them only after a
  /// wait.
  virtual std::shared_ptr<Stream> make_stream() = 0;

  /// Why it cannot run this, or nothing if it can.
  virtual std::string why_not(const AnyOp& op, const Signature& signature) const = 0;
  virtual DeviceKernelPtr prepare(const AnyOp& op, const Signature& signature) = 0;
  /// The one input is the frame's planes, one after the other, and the output has the axes of ImageAxis.
  virtual DeviceKernelPtr prepare_frame(const FrameOp& op, const std::array<Index, 3>& row_bytes,
                                        const Signature& signature) = 0;
  virtual RecordingPtr record(const std::vector<BoundKernel>& kernels) = 0;
  /// Runs them, as a stream of their own, and gives the seconds that each took by the device's clock.
  virtual std::vector<double> time(const std::vector<BoundKernel>& kernels) = 0;

  /// For checking a device: the names of its kernel variants, and the same device taking one wherever it applies.
  virtual std::vector<std::string> variants() const = 0;
  virtual std::shared_ptr<Accelerator> forcing(const std::string& variant) const = 0;
};

/// How the elements of a view travel to a device: each once, with no gaps, in the order in which they lie.
struct StagingLayout {
  explicit StagingLayout(const TensorDesc& view) : distinct(view) {
    for (int axis = 0; axis < view.rank(); ++axis)
      if (view.strides[axis] == 0) distinct.shape[axis] = std::min<Index>(view.shape[axis], 1);
    packed = dense(view.type, distinct.shape, memory_order(view));
  }

  /// Whether the view's own memory already is the staging.
  bool is_in_place() const { return same_places({distinct.type, distinct.shape, distinct.strides}, packed); }
  /// The staging's bytes, for a view whose first element is at `first`. `spare` is used unless it is in place.
  const void* pack(const void* first, void* spare) const {
    if (is_in_place()) return first;
    copy_elements(distinct, first, packed, spare);
    return spare;
  }

  TensorDesc distinct, packed;
};

}  // namespace detail
}  // namespace tenon
