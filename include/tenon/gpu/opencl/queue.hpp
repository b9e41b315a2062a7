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
  bool is_mapped = false;
};
struct ClShader : Shader {
  Owned<cl_kernel> kernel;
  mutable std::mutex arguments;  ///< which belong to the kernel, whichever queue it goes to
};
/// What a dispatch that reads images is given. Only sub-buffers may be read as images while other parts of their buffer
/// are written.
struct ImageArguments {
  std::array<Owned<cl_mem>, buffer_count> parts;
  std::array<Owned<cl_mem>, 2> images;  ///< of the first two
  std::array<cl_int, 2> first_quads{};
};
struct ClRecording : Recording {
  std::vector<Dispatch> dispatches;
  std::vector<ImageArguments> images;  ///< for each dispatch
};

TENON_LAZY cl_mem buffer_of(const Region& region) { return static_cast<const ClMemory&>(*region.memory).buffer.get(); }

TENON_LAZY bool is_mapped(const Region& region) { return static_cast<const ClMemory&>(*region.memory).is_mapped; }

TENON_LAZY class ClQueue final : public Stream {
 public:
  ClQueue(const Api& api, Owned<cl_command_queue> queue) : cl_(api), queue_(std::move(queue)) {}
  ~ClQueue() override {
    if (!ExitWatch::has_begun()) cl_.clFinish(queue_.get());
  }

  void upload(const void* from, const Region& to) override {
    if (is_mapped(to))
      return mapped(to, CL_MAP_WRITE_INVALIDATE_REGION,
                    [&](void* memory) { std::memcpy(memory, from, to_size(to.bytes)); });
    check(cl_.clEnqueueWriteBuffer(queue_.get(), buffer_of(to), CL_TRUE, to_size(to.offset), to_size(to.bytes), from, 0,
                                   nullptr, nullptr),
          "uploading a tensor");
  }

  void copy(const Region& from, const Region& to) override {
    check(cl_.clEnqueueCopyBuffer(queue_.get(), buffer_of(from), buffer_of(to), to_size(from.offset),
                                  to_size(to.offset), to_size(to.bytes), 0, nullptr, nullptr),
          "copying a tensor");
  }

  void submit(const RecordingPtr& recording) override {
    if (unchecked_.size() >= max_unchecked) wait();
    const auto& list = static_cast<const ClRecording&>(*recording);
    for (std::size_t i = 0; i < list.dispatches.size(); ++i) {
      enqueue(list.dispatches[i], list.images[i], list.dispatches[i].ends_submission);
      if (list.dispatches[i].ends_submission && i + 1 < list.dispatches.size()) flush();
    }
    if (unchecked_.size() % max_batch == 0) flush();
  }

  void flush() override { check(cl_.clFlush(queue_.get()), "starting a kernel"); }

  void download(const std::vector<Download>& all) override {
    cl_int status = CL_SUCCESS;
    for (const Download& one : all)
      if (one.from.bytes > 0 && !is_mapped(one.from) && status == CL_SUCCESS)
        status = cl_.clEnqueueReadBuffer(queue_.get(), buffer_of(one.from), CL_FALSE, to_size(one.from.offset),
                                         to_size(one.from.bytes), one.to, 0, nullptr, nullptr);
    wait();  // even after a failure, since the earlier reads may still write to the caller's memory
    check(status, "downloading a tensor");
    for (const Download& one : all)
      if (one.from.bytes > 0 && is_mapped(one.from))
        mapped(one.from, CL_MAP_READ,
               [&](const void* memory) { std::memcpy(one.to, memory, to_size(one.from.bytes)); });
  }

  void wait() override {
    check(cl_.clFinish(queue_.get()), "waiting for its work");
    check_finished_work();
  }

  /// For a queue that was made for profiling.
  std::vector<double> time(const ClRecording& list) {
    unchecked_.clear();
    for (std::size_t i = 0; i < list.dispatches.size(); ++i) {
      enqueue(list.dispatches[i], list.images[i], true);
      if (list.dispatches[i].ends_submission) flush();
    }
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
  static constexpr std::size_t max_batch = 16, max_unchecked = 64;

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

  void enqueue(const Dispatch& dispatch, const ImageArguments& images, bool keeps_event) {
    const auto& shader = static_cast<const ClShader&>(*dispatch.shader);
    const std::lock_guard<std::mutex> until_enqueued(shader.arguments);
    cl_kernel kernel = shader.kernel.get();
    cl_uint position = 0;
    const auto pass = [&](const void* value, std::size_t size) {
      check(cl_.clSetKernelArg(kernel, position++, size, value), "starting a kernel");
    };
    const auto pass_memory = [&](cl_mem memory) { pass(&memory, sizeof(cl_mem)); };
    cl_int starts[buffer_count] = {};
    if (shader.reads_images) {
      for (const Owned<cl_mem>& part : images.parts) pass_memory(part.get());
      for (const Owned<cl_mem>& image : images.images) pass_memory(image.get());
      pass(images.first_quads.data(), sizeof images.first_quads);
    } else {
      for (std::size_t i = 0; i < buffer_count; ++i) {
        pass_memory(buffer_of(dispatch.buffers[i]));
        starts[i] = static_cast<cl_int>(dispatch.buffers[i].offset / 4);
      }
    }
    pass(dispatch.parameters.bytes, dispatch.parameters.size);
    pass(starts, sizeof starts);
    pass(&dispatch.first_group, sizeof dispatch.first_group);

    const std::size_t local = to_size(dispatch.shader->group_size), global = local * to_size(dispatch.groups);
    cl_event event = nullptr;
    check(cl_.clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &local, 0, nullptr,
                                     keeps_event ? &event : nullptr),
          "starting a kernel");
    if (keeps_event) unchecked_.emplace_back(event, cl_.clReleaseEvent);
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
  Owned<cl_command_queue> queue_;
  std::vector<Owned<cl_event>> unchecked_;
};

}  // namespace tenon::detail::gpu::opencl
