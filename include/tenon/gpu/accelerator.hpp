// The GPU back end, as the runtime sees it.
#pragma once

#include "tenon/gpu/lower/conv.hpp"
#include "tenon/gpu/lower/filter.hpp"
#include "tenon/gpu/lower/gemm.hpp"
#include "tenon/gpu/lower/reduce.hpp"

namespace tenon::detail::gpu {

class GpuAccelerator final : public Accelerator {
 public:
  explicit GpuAccelerator(std::shared_ptr<Gpu> gpu, std::string forced = "")
      : gpu_(std::move(gpu)), forced_(std::move(forced)) {}

  Index max_buffer_bytes() const override { return gpu_->hardware.max_buffer_bytes; }
  GpuActivity activity() const override {
    const Lock lock(gpu_->mutex);
    return gpu_->activity;
  }

  MemoryPtr allocate(Index bytes) override {
    const Lock lock(gpu_->mutex);
    return gpu_->allocate(bytes);
  }
  void upload(const void* from, const Region& to) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.uploads;
    if (to.bytes > 0) gpu_->driver->write(from, to);
  }
  void download(const Region& from, void* to) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.downloads;
    if (from.bytes > 0) gpu_->driver->read(from, to);
  }

  std::string why_not(const AnyOp& op, const Signature& signature) const override {
    const TensorDesc& first = signature.inputs[0];
    const bool gathers = std::holds_alternative<GatherOp>(op);
    if (gathers && !signature.constants[1])
      return "a GPU takes only constant indices, since it could not report a bad one";
    if (!is_present(first) || (std::holds_alternative<ConvOp>(op) && !is_present(signature.inputs[1])))
      return "a GPU cannot compute from an empty tensor";
    if (gathers || std::holds_alternative<CopyOp>(op)) {
      if (first.type != signature.output.type)
        return text("a GPU does not convert ", first.type, " to ", signature.output.type);
      return element_size(first.type) < 4 ? text("a GPU holds no ", first.type) : "";
    }
    for (const TensorDesc& input : signature.inputs)
      if (is_present(input) && input.type != DataType::float32)
        return text("a GPU computes only in float32, not ", input.type);
    return "";
  }

  DeviceKernelPtr prepare(const AnyOp& any, const Signature& signature) override {
    if (const std::string reason = why_not(any, signature); !reason.empty())
      fail(reason, ": use a cpu context for this");
    const Lock lock(gpu_->mutex);
    auto kernel = std::make_shared<GpuKernel>(Task(*gpu_, signature, forced_));
    std::visit([&](const auto& op) { lower(kernel->task, op); }, any);
    kernel->scratch_bytes = kernel->task.scratch_bytes();
    kernel->algorithm = kernel->task.algorithm();
    return kernel;
  }

  RecordingPtr record(const std::vector<BoundKernel>& kernels) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.recordings;
    return record_tasks(*gpu_, kernels, [](const BoundKernel& bound) -> const Task& {
      return static_cast<const GpuKernel&>(*bound.kernel).task;
    });
  }
  void submit(const RecordingPtr& recording) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.submissions;
    gpu_->driver->submit(recording);
  }
  void wait() override {
    const Lock lock(gpu_->mutex);
    gpu_->driver->wait();
  }

  std::vector<std::string> variants() const override {
    std::vector<std::string> names{winograd_name(2), winograd_name(4)};
    for (const Index pixels : depthwise_widths) names.push_back(depthwise_name(pixels));
    for (const Tile& tile : all_tiles)
      if (tile.fits(gpu_->hardware)) names.insert(names.end(), {Tiling{tile, 1}.name(), Tiling{tile, 4}.name()});
    return names;
  }
  std::shared_ptr<Accelerator> forcing(const std::string& variant) const override {
    return std::make_shared<GpuAccelerator>(gpu_, variant);
  }

 private:
  using Lock = std::lock_guard<std::recursive_mutex>;

  struct GpuKernel : DeviceKernel {
    explicit GpuKernel(Task empty) : task(std::move(empty)) {}
    Task task;
  };

  std::shared_ptr<Gpu> gpu_;
  std::string forced_;
};

}  // namespace tenon::detail::gpu
