// The operation of the long tail: any plain loop on the host, over dense tensors.
//
// An operator that is rare, or cheap beside the layers around it, gives its loop where it is lowered. It then needs no
// Op, no kernel and no entry in any back end. The user's own operators are such loops too.
#pragma once

#include <functional>

#include "tenon/ops/operation.hpp"

namespace tenon::detail {

/// The memory of one run of a loop. Every tensor is dense and row-major, in the type that the lowering gave it.
class HostTensors {
 public:
  HostTensors(const Signature& signature, const Arguments& arguments) : signature_(signature), arguments_(arguments) {}

  const TensorDesc& input_desc(std::size_t position) const { return signature_.inputs[position]; }
  const TensorDesc& output_desc(std::size_t position) const {
    return position == 0 ? signature_.output : signature_.further_outputs[position - 1];
  }
  const Shape& shape(std::size_t input) const { return input_desc(input).shape; }
  const Shape& output_shape() const { return signature_.output.shape; }

  template <class T>
  const T* input(std::size_t position) const {
    return arguments_.input<T>(position);
  }
  template <class T>
  T* output(std::size_t position = 0) const {
    if (position == 0) return static_cast<T*>(arguments_.output);
    std::byte* const memory = static_cast<std::byte*>(arguments_.further_outputs[position - 1]);
    return reinterpret_cast<T*>(memory + output_desc(position).byte_offset());
  }
  template <class T>
  T* scratch() const {
    return reinterpret_cast<T*>(arguments_.scratch);
  }

 private:
  const Signature& signature_;
  const Arguments& arguments_;
};

struct HostLoopOp {
  const char* algorithm;
  /// Writes every element of every output. Tenon's own allocate nothing, and raise an Error on a bad index.
  std::function<void(const HostTensors&)> loop;
  Index scratch_bytes = 0;
  bool is_custom = false;  ///< the user's, which is never folded and needs no leave to run beside a GPU
};

TENON_LAZY class HostLoop final : public Kernel {
 public:
  HostLoop(HostLoopOp op, const Signature& signature) : Kernel(signature), op_(std::move(op)), signature_(signature) {}

  Index scratch_bytes() const override { return op_.scratch_bytes; }
  std::string algorithm() const override { return op_.algorithm; }

 private:
  void execute(const Arguments& arguments) const override { op_.loop({signature_, arguments}); }

  HostLoopOp op_;
  Signature signature_;
};

TENON_LAZY KernelPtr prepare_reference(const HostLoopOp& op, const Signature& signature) {
  return make_kernel<HostLoop<>>(op, signature);
}

}  // namespace tenon::detail
