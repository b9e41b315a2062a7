// What a Context points to, and the door to its kernels.
#pragma once

#include <memory>
#include <string>

#include "tenon/base/try_lock.hpp"
#include "tenon/device/calibration.hpp"
#include "tenon/device/precision.hpp"
#include "tenon/gpu/accelerator.hpp"

namespace tenon::detail {

struct Cpu;

/// Scratch that outlives a one-call operation, because fresh pages can cost more than the work on them.
class SpareScratch {
 public:
  SpareScratch() = default;
  /// A copy starts empty.
  SpareScratch(const SpareScratch&) {}
  SpareScratch& operator=(const SpareScratch&) = delete;

  /// The spare memory or, while another thread has that, memory of its own.
  class Borrowed {
   public:
    Borrowed(SpareScratch& spare, Index bytes)
        : lock_(spare.guard_, bytes > 0 && bytes <= max_kept), memory_(lock_ ? spare.memory_ : own_) {
      memory_.reserve(bytes);
    }
    std::byte* data() const { return memory_.data(); }

   private:
    TryLock::Guard lock_;
    Buffer own_;
    Buffer& memory_;
  };

 private:
  static constexpr Index max_kept = 64 << 20;

  TryLock guard_;
  Buffer memory_;
};

struct Device {
  enum class Kind {
    reference,  ///< plain loops on one thread
    cpu,
    gpu,
    automatic,  ///< has the fields of both, and chooses by measuring
  };

  Kind kind = Kind::reference;
  std::string name;
  int threads = 1;
  std::string isa;
  std::string description;
  std::shared_ptr<const Cpu> cpu;        ///< null on the reference device, and on a GPU
  std::vector<int> cores, usable_cores;  ///< that its work is kept on, if any, and that it may run on
  Index memory_budget = 0;
  Precision precision = Precision::fp32;  ///< never any16
  bool lacks_16_bits = false;             ///< though any16 was asked for
  mutable SpareScratch spare_scratch;

  // Only on a GPU. The function is a pointer, so that a program which opens none holds no part of this.
  std::shared_ptr<Accelerator> accelerator;
  KernelPtr (*prepare_with_transfers)(Accelerator&, const AnyOp&, const Signature&) = nullptr;
  std::shared_ptr<const Device> helper;  ///< the CPU, which folds constants and converts inputs
  bool allows_cpu_fallback = false;

  // Only on "auto", which is otherwise like its GPU, so that device tensors go there.
  std::shared_ptr<const Device> gpu;
  std::shared_ptr<const Calibration> calibration;

  const Device& host() const { return helper ? *helper : *this; }
};

/// Chooses the algorithm, packs the constants and sizes the scratch. The output has elements, and the
/// device outlives the kernel. It is a template so that a program holds only the operations that it calls.
template <class Op>
KernelPtr prepare(const Device& device, const Op& op, const Signature& signature);

TENON_LAZY void run_with_spare_scratch(const Device& device, const Kernel& kernel, Arguments& arguments) {
  const SpareScratch::Borrowed scratch(device.spare_scratch, kernel.scratch_bytes());
  arguments.scratch = scratch.data();
  kernel.run(arguments);
}

template <class Op>
void run_once(const Device& device, const Op& op, Signature signature, Arguments arguments) {
  signature.runs_once = true;
  if (is_present(signature.output)) run_with_spare_scratch(device, *prepare(device, op, signature), arguments);
}

}  // namespace tenon::detail
