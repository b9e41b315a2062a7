// An in-order OpenCL queue, and the objects that go through it.
#pragma once

#include <mutex>

#include "tenon/gpu/exit_watch.hpp"
#include "tenon/gpu/opencl/api.hpp"

namespace tenon::detail::gpu::opencl {

/// Owns one reference. OpenCL keeps a context alive for as long as any of its objects.
template <class Handle>
class Owned {
 public:
  using Release = cl_int(CL_API_CALL*)(Handle);

  Owned() = default;
  Owned(Handle handle, Release release) : handle_(handle), release_(release) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)), release_(other.release_) {}
  Owned& operator=(Owned&& other) noexcept {
    Owned taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(release_, taken.release_);
    return *this;
  }
  ~Owned() {
    if (handle_ && !ExitWatch::has_begun()) release_(handle_);
  }

  Handle get() const { return handle_; }

 private:
  Handle handle_ = nullptr;
  Release release_ = nullptr;
};

struct ClMemory : DeviceMemory {
  Owned<cl_mem> buffer;
};
struct ClShader : Shader {
  Owned<cl_kernel> kernel;
  mutable std::mutex arguments;  ///< which belong to the kernel, whichever queue it goes to
};
struct ClRecording : DeviceObject {
  std::vector<Dispatch> dispatches;
};

TENON_LAZY cl_mem buffer_of(const Region& region) { return static_cast<const ClMemory&>(*region.memory).buffer.get(); }

TENON_LAZY class ClQueue final : public Queue {
 public:
  ClQueue(const Api& api, cl_context context, cl_device_id device, bool maps_memory,
          cl_command_queue_properties properties)
      : cl_(api), maps_memory_(maps_memory) {
    cl_int status = CL_SUCCESS;
    queue_ = {cl_.create_queue(context, device, properties, &status), cl_.clReleaseCommandQueue};
    check(status, "opening the device");
  }
  ~ClQueue() override {
    if (!ExitWatch::has_begun()) cl_.clFinish(queue_.get());
  }

  void write(const void* from, const Region& to) override {
    if (maps_memory_)
      return mapped(to, CL_MAP_WRITE_INVALIDATE_REGION,
                    [&](void* memory) { std::memcpy(memory, from, to_size(to.bytes)); });
    check(cl_.clEnqueueWriteBuffer(queue_.get(), buffer_of(to), CL_TRUE, to_size(to.offset), to_size(to.bytes), from, 0,
                                   nullptr, nullptr),
          "uploading a tensor");
  }

  void read(const Region& from, void* to) override {
    if (maps_memory_) {
      mapped(from, CL_MAP_READ, [&](const void* memory) { std::memcpy(to, memory, to_size(from.bytes)); });
    } else {
      check(cl_.clEnqueueReadBuffer(queue_.get(), buffer_of(from), CL_TRUE, to_size(from.offset), to_size(from.bytes),
                                    to, 0, nullptr, nullptr),
            "downloading a tensor");
    }
    check_finished_work();
  }

  void submit(const RecordingPtr& recording) override {
    if (unchecked_.size() >= max_unchecked) wait();
    for (const Dispatch& dispatch : static_cast<const ClRecording&>(*recording).dispatches)
      enqueue(dispatch, dispatch.ends_submission);
  }

  void wait() override {
    check(cl_.clFinish(queue_.get()), "waiting for its work");
    check_finished_work();
  }

  /// For a queue that was made for profiling.
  std::vector<double> time(const std::vector<Dispatch>& dispatches) {
    unchecked_.clear();
    for (const Dispatch& dispatch : dispatches) enqueue(dispatch, true);
    check(cl_.clFinish(queue_.get()), "waiting for its work");
    std::vector<double> seconds;
    for (const Owned<cl_event>& event : unchecked_) {
      const auto nanoseconds = [&](cl_profiling_info moment) {
        cl_ulong value = 0;
        check(cl_.clGetEventProfilingInfo(event.get(), moment, sizeof value, &value, nullptr), "timing a kernel");
        return value;
      };
      seconds.push_back(
          1e-9 * static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) - nanoseconds(CL_PROFILING_COMMAND_START)));
    }
    check_finished_work();
    return seconds;
  }

 private:
  static constexpr std::size_t max_unchecked = 64;

  template <class Use>
  void mapped(const Region& region, cl_map_flags access, const Use& use) {
    cl_int status = CL_SUCCESS;
    void* memory = cl_.clEnqueueMapBuffer(queue_.get(), buffer_of(region), CL_TRUE, access, to_size(region.offset),
                                          to_size(region.bytes), 0, nullptr, nullptr, &status);
    check(status, "mapping a buffer");
    use(memory);
    check(cl_.clEnqueueUnmapMemObject(queue_.get(), buffer_of(region), memory, 0, nullptr, nullptr),
          "mapping a buffer");
  }

  void enqueue(const Dispatch& dispatch, bool keeps_event) {
    const auto& shader = static_cast<const ClShader&>(*dispatch.shader);
    const std::lock_guard<std::mutex> until_enqueued(shader.arguments);
    cl_kernel kernel = shader.kernel.get();
    cl_uint position = 0;
    const auto pass = [&](const void* value, std::size_t size) {
      check(cl_.clSetKernelArg(kernel, position++, size, value), "starting a kernel");
    };
    cl_int starts[buffer_count];
    for (std::size_t i = 0; i < buffer_count; ++i) {
      cl_mem buffer = buffer_of(dispatch.buffers[i]);
      pass(&buffer, sizeof(cl_mem));
      starts[i] = static_cast<cl_int>(dispatch.buffers[i].offset / 4);
    }
    pass(starts, sizeof starts);
    pass(&dispatch.first_group, sizeof dispatch.first_group);
    pass(dispatch.parameters.bytes, dispatch.parameters.size);

    const std::size_t local = to_size(dispatch.shader->group_size), global = local * to_size(dispatch.groups);
    cl_event event = nullptr;
    check(cl_.clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &local, 0, nullptr,
                                     keeps_event ? &event : nullptr),
          "starting a kernel");
    if (keeps_event) unchecked_.emplace_back(event, cl_.clReleaseEvent);
    if (dispatch.ends_submission) check(cl_.clFlush(queue_.get()), "starting a kernel");
  }

  /// A kernel that dies may show only in its event, while the read after it succeeds with stale memory.
  void check_finished_work() {
    for (const Owned<cl_event>& event : unchecked_) {
      cl_int status = CL_COMPLETE;
      check(cl_.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr),
            "running a kernel");
      check(std::min(status, CL_COMPLETE), "running a kernel");
    }
    unchecked_.clear();
  }

  Api cl_;
  bool maps_memory_;
  Owned<cl_command_queue> queue_;
  std::vector<Owned<cl_event>> unchecked_;
};

}  // namespace tenon::detail::gpu::opencl
