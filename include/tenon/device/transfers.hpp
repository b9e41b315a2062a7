// An operation on a GPU whose tensors are on the host: upload, run, download.
#pragma once

#include <mutex>
#include <optional>

#include "tenon/device/device.hpp"

namespace tenon::detail {

TENON_LAZY class KernelWithTransfers final : public Kernel {
 public:
  KernelWithTransfers(Accelerator& accelerator, const AnyOp& op, const Signature& on_host)
      : Kernel(on_host), accelerator_(accelerator), output_(on_host.output) {
    Signature signature = on_host;
    signature.output = output_.packed;
    for (std::size_t i = 0; i < fixed_inputs; ++i) {
      if (on_host.constants[i] || !is_present(on_host.inputs[i])) continue;
      signature.inputs[i] = broadcast_to(inputs_[i].emplace(on_host.inputs[i]).packed, on_host.inputs[i].shape);
    }
    bound_.kernel = accelerator.prepare(op, signature);
    for (std::size_t i = 0; i < fixed_inputs; ++i)
      if (inputs_[i]) bound_.inputs[i] = make_room(*inputs_[i]);
    bound_.output = make_room(output_);
    if (bound_.kernel->scratch_bytes > 0) bound_.scratch = all_of(accelerator.allocate(bound_.kernel->scratch_bytes));
    recording_ = accelerator.record({bound_});
  }

  Index scratch_bytes() const override { return spare_bytes_; }
  std::string algorithm() const override { return bound_.kernel->algorithm; }

 private:
  Region make_room(const StagingLayout& staging) {
    const Index bytes = staging.packed.dense_bytes();
    if (!staging.is_in_place()) spare_bytes_ = std::max(spare_bytes_, bytes);
    return {accelerator_.allocate(bytes), 0, bytes};
  }

  void execute(const Arguments& arguments) const override {
    const std::lock_guard<std::mutex> one_set_of_buffers(mutex_);
    for (std::size_t i = 0; i < fixed_inputs; ++i)
      if (inputs_[i]) accelerator_.upload(inputs_[i]->pack(arguments.inputs[i], arguments.scratch), bound_.inputs[i]);
    accelerator_.submit(recording_);
    accelerator_.download({{bound_.output, output_.is_in_place() ? arguments.output : arguments.scratch}});
    if (!output_.is_in_place()) copy_elements(output_.packed, arguments.scratch, output_.distinct, arguments.output);
  }

  Accelerator& accelerator_;
  PerInput<std::optional<StagingLayout>> inputs_;
  StagingLayout output_;
  Index spare_bytes_ = 0;
  BoundKernel bound_;
  RecordingPtr recording_;
  mutable std::mutex mutex_;
};

TENON_LAZY KernelPtr prepare_with_transfers(Accelerator& accelerator, const AnyOp& op, const Signature& signature) {
  return make_kernel<KernelWithTransfers<>>(accelerator, op, signature);
}

}  // namespace tenon::detail
