// One OpenCL device.
#pragma once

#include "tenon/gpu/generated/opencl.hpp"
#include "tenon/gpu/opencl/queue.hpp"

namespace tenon::detail::gpu::opencl {

TENON_LAZY class OpenClDriver final : public Driver {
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

  std::shared_ptr<Queue> make_queue() override {
    return std::make_shared<ClQueue<>>(cl_, context_.get(), device_, maps_memory_, 0);
  }

  /// Profiling slows a queue down, and hangs some old drivers, so it has one of its own.
  std::vector<double> time(const std::vector<Dispatch>& dispatches) override {
    if (!profiling_) profiling_.emplace(cl_, context_.get(), device_, maps_memory_, CL_QUEUE_PROFILING_ENABLE);
    return profiling_->time(dispatches);
  }

 private:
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

  Api cl_;
  cl_device_id device_;
  bool maps_memory_;
  std::string options_;
  Owned<cl_context> context_;
  std::optional<ClQueue<>> profiling_;
};

}  // namespace tenon::detail::gpu::opencl
