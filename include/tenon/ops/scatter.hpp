// Replaces slices of a tensor, at positions that are read in each run.
#pragma once

#include "tenon/ops/gather.hpp"

namespace tenon::detail {

/// output = data, with the slice at positions[i] replaced by updates[i]. Each row of the int64 positions addresses the
/// first axes of the data. Of two updates for one slice, the later stays.
struct ScatterOp {
  enum Input : std::size_t { data, positions, updates };
};

TENON_LAZY class PlainScatter final : public Kernel {
 public:
  explicit PlainScatter(const Signature& signature) : Kernel(signature), signature_(signature) {}

  std::string algorithm() const override { return "copy"; }

 private:
  void execute(const Arguments& arguments) const override {
    const TensorDesc &positions = signature_.inputs[ScatterOp::positions], &output = signature_.output;
    const TensorDesc& updates = signature_.inputs[ScatterOp::updates];
    copy_elements(signature_.inputs[ScatterOp::data], arguments.inputs[ScatterOp::data], output, arguments.output);

    const int depth = static_cast<int>(positions.shape[1]);
    const TensorDesc slice{output.type, spliced(output.shape, 0, depth, {}), spliced(output.strides, 0, depth, {})};
    const Index size = element_size(output.type);
    for (Index i = 0; i < positions.shape[0]; ++i) {
      const Index* const address = arguments.input<Index>(ScatterOp::positions) + i * positions.strides[0];
      Index target = 0;
      for (int axis = 0; axis < depth; ++axis)
        target += GatherOp{axis}.checked(address[axis * positions.strides[1]], output.shape) * output.strides[axis];
      copy_elements(without_axis(updates, 0),
                    arguments.input<std::byte>(ScatterOp::updates) + i * updates.strides[0] * size, slice,
                    static_cast<std::byte*>(arguments.output) + target * size);
    }
  }

  Signature signature_;
};

TENON_LAZY KernelPtr prepare_reference(const ScatterOp&, const Signature& signature) {
  return make_kernel<PlainScatter<>>(signature);
}

}  // namespace tenon::detail
