// One OpenCL device.
#pragma once

#include "tenon/gpu/opencl/queue.hpp"
#include "tenon/gpu/opencl/sources.hpp"

namespace tenon::detail::gpu::opencl {

template <class Handle>
Handle queue_value(const Api& cl, cl_command_queue queue, cl_command_queue_info what) {
  Handle value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the value is a handle
  if (cl.clGetCommandQueueInfo(queue, what, sizeof value, &value, nullptr) != CL_SUCCESS)
    fail("this is not an OpenCL command queue: give one that clCreateCommandQueue made");
  return value;
}

TENON_LAZY class OpenClDriver final : public Driver {
 public:
  /// With a context of its own.
  OpenClDriver(const Api& api, cl_platform_id platform, cl_device_id device, const Hardware& hardware)
      : cl_(api), device_(device), hardware_(hardware) {
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform),
                                                0};
    cl_int status = CL_SUCCESS;
    context_ = {cl_.clCreateContext(properties, 1, &device, nullptr, nullptr, &status), cl_.clReleaseContext};
    check(status, "opening the device");
  }

  /// In the context of the application's queue.
  OpenClDriver(const Api& api, cl_command_queue lent, const Hardware& hardware)
      : cl_(api), device_(queue_value<cl_device_id>(api, lent, CL_QUEUE_DEVICE)), hardware_(hardware) {
    auto* const context = queue_value<cl_context>(api, lent, CL_QUEUE_CONTEXT);
    check(cl_.clRetainContext(context), "opening the device");
    context_ = {context, cl_.clReleaseContext};
    check(cl_.clRetainCommandQueue(lent), "opening the device");
    lent_queue_ = {lent, cl_.clReleaseCommandQueue};
  }

  MemoryPtr allocate(Index bytes) override {
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (hardware_.unified_memory ? CL_MEM_ALLOC_HOST_PTR : 0);
    auto memory = std::make_shared<ClMemory>();
    cl_int status = CL_SUCCESS;
    memory->buffer = {cl_.clCreateBuffer(context_.get(), flags, to_size(bytes), nullptr, &status),
                      cl_.clReleaseMemObject};
    check(status, "allocating a buffer");
    memory->bytes = bytes;
    memory->is_mapped = hardware_.unified_memory;
    return memory;
  }

  MemoryPtr borrow(std::uint64_t handle, Index bytes) override {
    auto* const buffer = bit_cast<cl_mem>(static_cast<std::uintptr_t>(handle));
    if (memory_value<cl_context>(buffer, CL_MEM_CONTEXT) != context_.get() ||
        memory_value<cl_mem_object_type>(buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
      fail("this cl_mem is not a buffer of the context that Tenon was given");
    if (const auto size = memory_value<std::size_t>(buffer, CL_MEM_SIZE); to_index(size) < bytes)
      fail("this tensor needs ", bytes, " bytes, in whole words, but its cl_mem has ", size);
    auto memory = std::make_shared<ClMemory>();
    check(cl_.clRetainMemObject(buffer), "wrapping a buffer");
    memory->buffer = {buffer, cl_.clReleaseMemObject};
    memory->bytes = bytes;
    return memory;
  }
  std::uint64_t handle_of(const MemoryPtr& memory) const override {
    return bit_cast<std::uintptr_t>(buffer_of(all_of(memory)));
  }

  std::string source_text(Source source) const override { return build_options(hardware_, {}) + text_of(source, {}); }

  Compiled compile(Source source, const Constants& constants, const std::string& binary) override {
    const std::string options = build_options(hardware_, constants);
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
      if (builds(program)) return loaded(program, constants, true);
    }
    const std::string code = text_of(source, constants);
    const char* start = code.c_str();
    cl_int status = CL_SUCCESS;
    const Owned<cl_program> program(cl_.clCreateProgramWithSource(context_.get(), 1, &start, nullptr, &status),
                                    cl_.clReleaseProgram);
    check(status, "compiling a kernel");
    if (!builds(program))
      return {nullptr, text("the OpenCL driver could not compile the kernel '", source_names[static_cast<int>(source)],
                            "': update the driver, or use another device. It said: ", query_text([&](auto... rest) {
                              return cl_.clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, rest...);
                            }))};
    return loaded(program, constants, false);
  }

  /// OpenCL 1.2 cannot record, so this only keeps the list.
  RecordingPtr record(std::vector<Dispatch> dispatches) override {
    auto recording = std::make_shared<ClRecording>();
    for (const Dispatch& dispatch : dispatches)
      recording->images.push_back(dispatch.shader->reads_images ? images_for(dispatch) : ImageArguments());
    recording->dispatches = std::move(dispatches);
    return recording;
  }

  std::shared_ptr<Stream> make_queue() override {
    return std::make_shared<ClQueue<>>(cl_, lent_queue_.get() ? std::move(lent_queue_) : new_queue(0));
  }

  /// Profiling slows a queue down, and hangs some old drivers, so it has one of its own.
  std::vector<double> time(const std::vector<Dispatch>& dispatches) override {
    if (!profiling_) profiling_.emplace(cl_, new_queue(CL_QUEUE_PROFILING_ENABLE));
    return profiling_->time(static_cast<const ClRecording&>(*record(dispatches)));
  }

 private:
  Owned<cl_command_queue> new_queue(cl_command_queue_properties properties) const {
    cl_int status = CL_SUCCESS;
    Owned<cl_command_queue> queue(cl_.create_queue(context_.get(), device_, properties, &status),
                                  cl_.clReleaseCommandQueue);
    check(status, "opening the device");
    return queue;
  }

  template <class T>
  T memory_value(cl_mem memory, cl_mem_info what) const {
    T value{};
    cl_.clGetMemObjectInfo(memory, what, sizeof value, &value, nullptr);  // NOLINT(bugprone-sizeof-expression)
    return value;
  }

  /// The application's buffer may be a sub-buffer already, and those do not nest.
  Owned<cl_mem> sub_buffer_of(const Region& region) const {
    cl_mem buffer = buffer_of(region), parent = memory_value<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    const cl_buffer_region range{to_size(region.offset) + memory_value<std::size_t>(buffer, CL_MEM_OFFSET),
                                 to_size(region.bytes)};
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> part(
        cl_.clCreateSubBuffer(parent ? parent : buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &range, &status),
        cl_.clReleaseMemObject);
    check(status, "making an image");
    return part;
  }

  /// Of as much of a buffer as an image can show. Null if the driver refuses.
  Owned<cl_mem> image_of(cl_mem buffer, bool has_halves) const {
    const cl_image_format format{CL_RGBA, static_cast<cl_channel_type>(has_halves ? CL_HALF_FLOAT : CL_FLOAT)};
    cl_image_desc shape{};
    shape.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
    shape.image_width = std::min(memory_value<std::size_t>(buffer, CL_MEM_SIZE) / (has_halves ? 8 : 16),
                                 to_size(hardware_.extras.max_image_quads));
    shape.buffer = buffer;
    return {cl_.clCreateImage(context_.get(), CL_MEM_READ_ONLY, &format, &shape, nullptr, nullptr),
            cl_.clReleaseMemObject};
  }

  ImageArguments images_for(const Dispatch& dispatch) const {
    ImageArguments arguments;
    for (std::size_t i = 0; i < buffer_count; ++i) arguments.parts[i] = sub_buffer_of(dispatch.buffers[i]);
    for (std::size_t i = 0; i < arguments.images.size(); ++i) {
      const Region& region = dispatch.buffers[i];
      const bool has_halves = (dispatch.halves >> i & 1) != 0;
      arguments.images[i] = image_of(arguments.parts[i].get(), has_halves);
      if (arguments.images[i].get()) continue;
      // PoCL makes images only of whole buffers.
      const Index quad_bytes = has_halves ? 8 : 16;
      arguments.images[i] = image_of(buffer_of(region), has_halves);
      arguments.first_quads[i] = static_cast<cl_int>(region.offset / quad_bytes);
      if (!arguments.images[i].get() || region.offset + region.bytes > hardware_.extras.max_image_quads * quad_bytes)
        fail("the OpenCL driver cannot show this buffer as an image: set TENON_GPU_EXTRAS=off");
    }
    return arguments;
  }

  Compiled loaded(const Owned<cl_program>& program, const Constants& constants, bool from_binary) const {
    auto shader = std::make_shared<ClShader>();
    shader->group_size = constants[group_size_constant];
    shader->reads_images = constants[images_constant] != 0;
    cl_int status = CL_SUCCESS;
    shader->kernel = {cl_.clCreateKernel(program.get(), "run", &status), cl_.clReleaseKernel};
    check(status, "loading a kernel");
    std::size_t limit = 0;
    check(cl_.clGetKernelWorkGroupInfo(shader->kernel.get(), device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                                       nullptr),
          "loading a kernel");
    Compiled compiled{shader, "", from_binary, from_binary ? "" : binary_of(program)};
    if (shader->group_size <= to_index(limit)) return compiled;
    compiled.shader = nullptr;
    compiled.problem = "no kernel for this operation fits the GPU's work-groups: use another device";
    return compiled;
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
  Hardware hardware_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> lent_queue_;  ///< until the first stream takes it
  std::optional<ClQueue<>> profiling_;
};

}  // namespace tenon::detail::gpu::opencl
