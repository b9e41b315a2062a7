// The GPU back end, as the runtime sees it.
#pragma once

#include "tenon/gpu/lower/conv.hpp"
#include "tenon/gpu/lower/filter.hpp"
#include "tenon/gpu/lower/gemm.hpp"
#include "tenon/gpu/lower/reduce.hpp"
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
  void upload(const void* from, const Region& to) override { shared_.upload(from, to); }
  void download(const Region& from, void* to) override { shared_.download(from, to); }
  void submit(const RecordingPtr& recording) override { shared_.submit(recording); }
  void wait() override { shared_.wait(); }

  std::shared_ptr<Stream> make_stream() override {
    const Lock lock(gpu_->mutex);
    return std::make_shared<GpuStream<>>(gpu_, gpu_->driver->make_queue());
  }

  std::string why_not(const AnyOp& op, const Signature& signature) const override {
    if (op.is<TopKOp>()) return "a GPU has no kernel for top-k";
    if (const auto* loop = op.as<HostLoopOp>()) return text("a GPU has no kernel for ", loop->algorithm);
    if (const auto* each = op.as<ElementwiseOp>(); each && each->unary.kind == Unary::rational_sigmoid)
      return "a GPU cannot round as a dynamically quantised model needs";
    if (op.is<RecurrentOp>()) return "a GPU has no kernel for this recurrence";
    if (op.is<ScatterOp>()) return "a GPU takes only constant indices, since it could not report a bad one";
    if (is_quantized(op)) return "a GPU has no kernels for 8-bit quantised values";
    const auto is_real = [](DataType type) { return type == DataType::float32 || type == DataType::float16; };
    const TensorDesc& first = signature.inputs[0];
    const bool gathers = op.is<GatherOp>();
    if (gathers && !signature.constants[1])
      return "a GPU takes only constant indices, since it could not report a bad one";
    if (!is_present(first) || (op.is<ConvOp>() && !is_present(signature.inputs[1])))
      return "a GPU cannot compute from an empty tensor";
    // Its kernels have 8 loops, and take one of them for the two words of a wide element.
    if (const int most = element_size(first.type) > 4 ? 7 : 8; std::max(first.rank(), signature.output.rank()) > most)
      return text("a GPU takes at most ", most, " axes of ", first.type);
    if (gathers || op.is<CopyOp>()) {
      if (is_real(first.type) && is_real(signature.output.type)) return "";
      if (first.type != signature.output.type)
        return text("a GPU does not convert ", first.type, " to ", signature.output.type);
      return element_size(first.type) < 4 ? text("a GPU holds no ", first.type) : "";
    }
    for (const TensorDesc& input : signature.inputs)
      if (is_present(input) && !is_real(input.type))
        return text("a GPU computes only on float32 and float16, not ", input.type);
    return "";
  }

  DeviceKernelPtr prepare(const AnyOp& any, const Signature& signature) override {
    if (const std::string reason = why_not(any, signature); !reason.empty())
      fail(reason, ": use a cpu context for this");
    const Lock lock(gpu_->mutex);
    auto kernel = std::make_shared<GpuKernel>(Task(*gpu_, signature, forced_));
    any.visit<bool>([&](const auto& op) {
      if constexpr (!is_host_op<std::decay_t<decltype(op)>>) lower(kernel->task, op);
      return true;
    });
    kernel->scratch_bytes = kernel->task.scratch_bytes();
    kernel->uses_half = kernel->task.touches_halves();
    kernel->algorithm = kernel->task.algorithm();
    return kernel;
  }

  RecordingPtr record(const std::vector<BoundKernel>& kernels) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.recordings;
    return gpu_->driver->record(dispatches_of(kernels, task_of));
  }

  std::vector<double> time(const std::vector<BoundKernel>& kernels) override {
    const Lock lock(gpu_->mutex);
    ++gpu_->activity.submissions;
    std::vector<std::size_t> ends;
    const std::vector<double> by_dispatch = gpu_->driver->time(dispatches_of(kernels, task_of, &ends));
    std::vector<double> seconds(kernels.size());
    for (std::size_t kernel = 0, next = 0; kernel < kernels.size(); ++kernel)
      while (next < ends[kernel]) seconds[kernel] += by_dispatch[next++];
    return seconds;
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

  static const Task& task_of(const BoundKernel& bound) { return static_cast<const GpuKernel&>(*bound.kernel).task; }

  std::shared_ptr<Gpu> gpu_;
  std::string forced_;
  GpuStream<> shared_{gpu_, nullptr};
};

}  // namespace tenon::detail::gpu
