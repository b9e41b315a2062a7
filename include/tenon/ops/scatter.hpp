// Replaces slices of a tensor, at positions that are read in each run.
#pragma once

#include "tenon/ops/elementwise.hpp"
#include "tenon/ops/gather.hpp"

namespace tenon::detail {

/// output = data, with the slice at positions[i] replaced by updates[i]. Each row of the int64 positions addresses the
/// first axes of the data. Of two updates for one slice, the later stays.
struct ScatterOp {
  enum Input : std::size_t { data, positions, updates };
  /// Combines each update with what is there, in place of replacing it. The tensors are then float64 or int64.
  Binary reduction = Binary::none;
};

TENON_LAZY class PlainScatter final : public Kernel {
 public:
  PlainScatter(ScatterOp op, const Signature& signature)
      : Kernel(signature),
        op_(op),
        signature_(signature),
        depth_(static_cast<int>(signature.inputs[ScatterOp::positions].shape[1])),
        update_(slice_of(signature.inputs[ScatterOp::updates], 0, 1)),
        slice_(slice_of(signature.output, 0, depth_)),
        copy_(update_, slice_),
        nest_({&slice_, &update_}) {}

  std::string algorithm() const override { return "copy"; }

 private:
  template <class Wide>
  void reduce(const std::byte* update, std::byte* slice) const {
    nest_.for_each_run(1, [&](const auto& at, Index) {
      Wide& target = reinterpret_cast<Wide*>(slice)[at[0]];
      target = combine(op_.reduction, target, reinterpret_cast<const Wide*>(update)[at[1]]);
    });
  }

  void execute(const Arguments& arguments) const override {
    const TensorDesc &positions = signature_.inputs[ScatterOp::positions], &output = signature_.output;
    copy_elements(signature_.inputs[ScatterOp::data], arguments.inputs[ScatterOp::data], output, arguments.output);
    const Index size = element_size(output.type), step = signature_.inputs[ScatterOp::updates].strides[0] * size;
    for (Index i = 0; i < positions.shape[0]; ++i) {
      const Index* const address = arguments.input<Index>(ScatterOp::positions) + i * positions.strides[0];
      const std::byte* const update = arguments.input<std::byte>(ScatterOp::updates) + i * step;
      std::byte* const slice = static_cast<std::byte*>(arguments.output) +
                               offset_of_slice(output, {0, depth_}, address, positions.strides[1]) * size;
      if (op_.reduction == Binary::none) {
        copy_(update, slice);
      } else {
        is_floating(output.type) ? reduce<double>(update, slice) : reduce<Index>(update, slice);
      }
    }
  }

  ScatterOp op_;
  Signature signature_;
  int depth_;
  TensorDesc update_, slice_;
  SliceCopier<> copy_;
  LoopNest<2> nest_;
};

TENON_LAZY KernelPtr prepare_reference(const ScatterOp& op, const Signature& signature) {
  return make_kernel<PlainScatter<>>(op, signature);
}

}  // namespace tenon::detail
