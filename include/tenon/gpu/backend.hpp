// The GPU back end, as the runtime sees it.
#pragma once

#include "tenon/gpu/limits.hpp"
#include "tenon/gpu/lower/attention.hpp"
#include "tenon/gpu/lower/conv.hpp"
#include "tenon/gpu/lower/frame.hpp"
#include "tenon/gpu/lower/int8_conv.hpp"
#include "tenon/gpu/lower/int8_layers.hpp"
#include "tenon/gpu/lower/normalize.hpp"
#include "tenon/gpu/stream.hpp"

namespace tenon::detail::gpu {

TENON_LAZY class GpuAccelerator final : public Accelerator {
 public:
  explicit GpuAccelerator(std::shared_ptr<Gpu> gpu, std::string forced = "")
      : gpu_(std::move(gpu)), forced_(std::move(forced)) {}

  std::string identity() const override { return gpu_->identity(); }
  Index max_buffer_bytes() const override { return gpu_->hardware.max_buffer_bytes; }
  GpuActivity activity() const override {
    const Lock lock(gpu_->mutex);
    return gpu_->activity;
  }

  MemoryPtr allocate(Index bytes) override {
    const Lock lock(gpu_->mutex);
    return gpu_->allocate(bytes);
  }
  MemoryPtr borrow(const NativeBuffer& buffer, Index bytes) override {
    expect_lent_by(buffer.api);
    if (bytes > max_buffer_bytes())
      fail("this tensor ends ", bytes, " bytes into its buffer, but the GPU reaches only ", max_buffer_bytes());
    const Lock lock(gpu_->mutex);
    return gpu_->driver->borrow(buffer.handle, bytes);
  }
  std::uint64_t handle_of(const char* api, const MemoryPtr& memory) override {
    expect_lent_by(api);
    return gpu_->driver->handle_of(memory);
  }

  void upload(const void* from, const Region& to) override { shared_.upload(from, to); }
  void copy(const Region& from, const Region& to) override { shared_.copy(from, to); }
  void submit(const RecordingPtr& recording) override { shared_.submit(recording); }
  void flush() override { shared_.flush(); }
  void download(const std::vector<Download>& all) override { shared_.download(all); }
  void wait() override { shared_.wait(); }

  std::shared_ptr<Stream> make_stream() override {
    const Lock lock(gpu_->mutex);
    return std::make_shared<GpuStream<>>(gpu_, gpu_->driver->make_queue());
  }

  std::string why_not(const AnyOp& op, const Signature& signature) const override {
    return gpu::why_not(op, signature);
  }

  DeviceKernelPtr prepare(const AnyOp& any, const Signature& signature) override {
    if (const std::string reason = why_not(any, signature); !reason.empty())
      fail(reason, ": use a cpu context for this");
    return prepare_with(signature, [&](Task& task) {
      any.visit<bool>([&](const auto& op) {
        if constexpr (!is_host_op<std::decay_t<decltype(op)>>) lower(task, op);
        return true;
      });
    });
  }

  DeviceKernelPtr prepare_frame(const FrameOp& op, const std::array<Index, 3>& row_bytes,
                                const Signature& signature) override {
    return prepare_with(signature, [&](Task& task) { lower(task, op, row_bytes); });
  }

  RecordingPtr record(const std::vector<BoundKernel>& kernels) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.recordings;
    std::vector<Dispatch> dispatches;
    for (const BoundKernel& kernel : kernels) task_of(kernel).bind(kernel, dispatches);
    return gpu::record(*gpu_->driver, gpu_->hardware, dispatches);
  }

  /// Each waits for the one before, so that its time is its own.
  std::vector<double> time(const std::vector<BoundKernel>& kernels) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.submissions;
    std::vector<Dispatch> dispatches;
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      task_of(kernels[i]).bind(kernels[i], dispatches);
      owners.resize(dispatches.size(), i);
    }
    std::vector<Dispatch> slices = in_submissions(gpu_->hardware, dispatches);
    for (Dispatch& slice : slices) slice.waits = true;
    const std::vector<double> by_slice = gpu_->driver->time(slices);
    std::vector<double> seconds(kernels.size());
    for (std::size_t i = 0, begun = 0; i < slices.size(); ++i) {
      if (slices[i].first_group == 0) ++begun;
      seconds[owners[begun - 1]] += by_slice[i];
    }
    return seconds;
  }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names = tiling_names(gpu_->hardware, gpu_->settings.uses_half);
    names.insert(names.end(),
                 {winograd_name(2), winograd_name(4), attention_in_one, attention_in_three, fixed_sizes_variant});
    for (const DepthwiseForm& form : depthwise_forms(gpu_->hardware)) names.push_back(form.name());
    return names;
  }
  std::shared_ptr<Accelerator> forcing(const std::string& variant) const override {
    return std::make_shared<GpuAccelerator>(gpu_, variant);
  }

 private:
  using Lock = std::lock_guard<std::recursive_mutex>;

  struct GpuKernel : DeviceKernel {
    explicit GpuKernel(const Task& lowered) : task(lowered) {
      scratch_bytes = task.scratch_bytes();
      uses_half = task.touches_halves();
      algorithm = task.algorithm();
      check_report = task.check_report;
      report_bytes = task.report_bytes;
    }
    Task task;
  };

  static const Task& task_of(const BoundKernel& bound) { return static_cast<const GpuKernel&>(*bound.kernel).task; }

  DeviceKernelPtr prepare_with(const Signature& signature, const std::function<void(Task&)>& add_launches) {
    const Lock lock(gpu_->mutex);
    for (bool may_compile = signature.sizes != Sizes::changed;; may_compile = true) {
      Task task(*gpu_, signature, forced_);
      task.may_compile = may_compile;
      add_launches(task);
      if (!task.is_refused()) return std::make_shared<GpuKernel>(task);
      if (may_compile) fail(task.problem());
    }
  }

  void expect_lent_by(const char* api) const {
    if (gpu_->settings.lent_by != api)
      fail("this context is not on the application's own ", api,
           " device, so they cannot share buffers: ", "make it with tenon::context_on");
  }

  std::shared_ptr<Gpu> gpu_;
  std::string forced_;
  GpuStream<> shared_{gpu_, nullptr};
};

}  // namespace tenon::detail::gpu
