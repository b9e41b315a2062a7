// One OpenCL device, with one in-order queue.
#pragma once

#include "tenon/gpu/exit_watch.hpp"
#include "tenon/gpu/generated/opencl.hpp"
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
  Owned& operator=(Owned other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(release_, other.release_);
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

class OpenClDriver final : public Driver {
 public:
  OpenClDriver(const Api& api, cl_platform_id platform, cl_device_id device, const Hardware& hardware)
      : cl_(api),
        device_(device),
        maps_memory_(hardware.unified_memory),
        // Adreno runs kernels slower when they declare their work-group size.
        options_(hardware.name.find("Adreno") == std::string::npos ? "-w -cl-mad-enable"
                                                                   : "-w -cl-mad-enable -DOMIT_GROUP_SIZE") {
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                                0};
    cl_int status = CL_SUCCESS;
    context_ = {cl_.clCreateContext(properties, 1, &device, nullptr, nullptr, &status), cl_.clReleaseContext};
    check(status, "opening the device");
    queue_ = {cl_.create_queue(context_.get(), device, 0, &status), cl_.clReleaseCommandQueue};
    check(status, "opening the device");
  }
  ~OpenClDriver() override {
    if (queue_.get() && !ExitWatch::has_begun()) cl_.clFinish(queue_.get());
  }

  MemoryPtr allocate(Index bytes) override {
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (maps_memory_ ? CL_MEM_ALLOC_HOST_PTR : 0);
    auto memory = std::make_shared<ClMemory>();
    cl_int status = CL_SUCCESS;
    memory->buffer = {cl_.clCreateBuffer(context_.get(), flags, to_size(bytes), nullptr, &status),
                      cl_.clReleaseMemObject};
    check(status, "allocating a buffer");
    memory->bytes = bytes;
    return memory;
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

  std::string source_text(Source source) const override {
    std::string all = "// " + options_;
    for (const char* piece : opencl_sources[static_cast<int>(source)]) all += piece ? piece : "";
    return all;
  }

  Compiled compile(Source source, const Constants& constants, const std::string& binary) override {
    std::string options = options_;
    for (std::size_t i = 0; i < constants.size(); ++i) options += text(" -DCONSTANT_", i, '=', constants[i]);
    const auto builds = [&](const Owned<cl_program>& program) {
      return program.get() &&
             cl_.clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
    };
    if (!binary.empty()) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
      const std::size_t size = binary.size();
      const Owned<cl_program> program(
          cl_.clCreateProgramWithBinary(context_.get(), 1, &device_, &size, &bytes, nullptr, nullptr),
          cl_.clReleaseProgram);
      if (builds(program)) return {shader_of(program, constants[0]), true};
    }
    const std::string code = source_text(source);
    const char* start = code.c_str();
    cl_int status = CL_SUCCESS;
    const Owned<cl_program> program(cl_.clCreateProgramWithSource(context_.get(), 1, &start, nullptr, &status),
                                    cl_.clReleaseProgram);
    check(status, "compiling a kernel");
    if (!builds(program))
      fail("the OpenCL driver could not compile the kernel '", source_names[static_cast<int>(source)],
           "': update the driver, or use another device. It said: ", query_text([&](auto... rest) {
             return cl_.clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, rest...);
           }));
    return {shader_of(program, constants[0]), false, binary_of(program)};
  }

  /// OpenCL 1.2 cannot record, so this only keeps the list.
  RecordingPtr record(std::vector<Dispatch> dispatches) override {
    auto recording = std::make_shared<ClRecording>();
    recording->dispatches = std::move(dispatches);
    return recording;
  }

  void submit(const RecordingPtr& recording) override {
    if (unchecked_.size() >= most_unchecked) wait();
    for (const Dispatch& dispatch : static_cast<const ClRecording&>(*recording).dispatches) enqueue(dispatch);
  }

  void wait() override {
    check(cl_.clFinish(queue_.get()), "waiting for its work");
    check_finished_work();
  }

 private:
  static constexpr std::size_t most_unchecked = 64;

  struct ClMemory : DeviceMemory {
    Owned<cl_mem> buffer;
  };
  struct ClShader : Shader {
    Owned<cl_kernel> kernel;
  };
  struct ClRecording : DeviceObject {
    std::vector<Dispatch> dispatches;
  };

  static cl_mem buffer_of(const Region& region) { return static_cast<const ClMemory&>(*region.memory).buffer.get(); }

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

  ShaderPtr shader_of(const Owned<cl_program>& program, Index group_size) const {
    auto shader = std::make_shared<ClShader>();
    cl_int status = CL_SUCCESS;
    shader->kernel = {cl_.clCreateKernel(program.get(), "run", &status), cl_.clReleaseKernel};
    check(status, "loading a kernel");
    std::size_t limit = 0;
    check(cl_.clGetKernelWorkGroupInfo(shader->kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                                       nullptr),
          "loading a kernel");
    shader->group_size = group_size;
    shader->fits = group_size <= to_index(limit);
    return shader;
  }

  std::string binary_of(const Owned<cl_program>& program) const {
    std::size_t size = 0;
    if (cl_.clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
      return "";
    std::string binary(size, '\0');
    char* target = binary.data();
    return cl_.clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof target, &target, nullptr) == CL_SUCCESS
               ? binary
               : "";
  }

  void enqueue(const Dispatch& dispatch) {
    cl_kernel kernel = static_cast<const ClShader&>(*dispatch.shader).kernel.get();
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
                                     dispatch.ends_submission ? &event : nullptr),
          "starting a kernel");
    if (!dispatch.ends_submission) return;
    unchecked_.emplace_back(event, cl_.clReleaseEvent);
    check(cl_.clFlush(queue_.get()), "starting a kernel");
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
  cl_device_id device_;
  bool maps_memory_;
  std::string options_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::vector<Owned<cl_event>> unchecked_;
};

}  // namespace tenon::detail::gpu::opencl
