// Picks positions along an axis.
#pragma once

#include "tenon/ops/operation.hpp"
#include "tenon/tensor/loop_nest.hpp"

namespace tenon::detail {

/// Inputs: the data, and a list of int64 positions. Negative ones count from the end. With a `depth` above 1, the list
/// is a matrix, whose rows each give a position along that many axes.
struct GatherOp {
  int axis = 0, depth = 1;

  /// The position counted from the front.
  Index checked(Index position, const Shape& data) const {
    if (position < -data[axis] || position >= data[axis])
      fail("index ", position, " is outside axis ", axis, " of ", data);
    return position < 0 ? position + data[axis] : position;
  }
};

TENON_LAZY Call<GatherOp> describe_gather(const TensorDesc& x, const TensorDesc& positions, Index axis) {
  const int resolved = resolve_axis(axis, x.rank());
  return {{resolved}, {x, positions}, {x.type, spliced(x.shape, resolved, 1, positions.shape)}};
}

/// `positions` is [count, depth], for the first axes of x.
TENON_LAZY Call<GatherOp> describe_gather_nd(const TensorDesc& x, const TensorDesc& positions) {
  const auto depth = static_cast<int>(positions.shape[1]);
  return {{0, depth}, {x, positions}, {x.type, spliced(x.shape, 0, depth, {positions.shape[0]})}};
}

/// Copies slices that are all arranged alike. Most are single runs, and many are single elements.
TENON_LAZY class SliceCopier {
 public:
  SliceCopier(const TensorDesc& from, const TensorDesc& to)
      : from_(from), to_(to), run_bytes_(is_dense(from) && is_dense(to) ? to.dense_bytes() : 0) {}

  void operator()(const std::byte* source, std::byte* target) const {
    if (run_bytes_ == sizeof(float)) {
      std::memcpy(target, source, sizeof(float));
    } else if (run_bytes_ > 0) {
      std::memcpy(target, source, to_size(run_bytes_));
    } else {
      copy_elements(from_, source, to_, target);
    }
  }

 private:
  TensorDesc from_, to_;
  Index run_bytes_;
};

/// What is left of a tensor once `depth` axes, from `axis` on, each have a position.
TENON_LAZY TensorDesc slice_of(const TensorDesc& desc, int axis, int depth) {
  return {desc.type, spliced(desc.shape, axis, depth, {}), spliced(desc.strides, axis, depth, {})};
}

/// In elements, of the slice that one row of positions addresses.
TENON_LAZY Index offset_of_slice(const TensorDesc& data, GatherOp op, const Index* row, Index stride) {
  Index offset = 0;
  for (int axis = op.axis; axis < op.axis + op.depth; ++axis, row += stride)
    offset += GatherOp{axis}.checked(*row, data.shape) * data.strides[axis];
  return offset;
}

TENON_LAZY class PlainGather final : public Kernel {
 public:
  PlainGather(GatherOp op, const Signature& signature)
      : Kernel(signature),
        op_(op),
        signature_(signature),
        copy_(slice_of(signature.inputs[0], op.axis, op.depth), slice_of(signature.output, op.axis, 1)) {}

  std::string algorithm() const override { return "copy"; }

 private:
  /// Single elements, as GatherElements has.
  void gather_words(const Arguments& arguments) const {
    const TensorDesc& data = signature_.inputs[0];
    const Index extent = data.shape[op_.axis], from_step = data.strides[op_.axis],
                to_step = signature_.output.strides[op_.axis];
    const Index* position = arguments.input<Index>(1);
    const auto* const source = arguments.input<std::byte>(0);
    auto* const target = static_cast<std::byte*>(arguments.output);
    for (Index i = 0, count = signature_.inputs[1].shape[0], step = signature_.inputs[1].strides[0]; i < count;
         ++i, position += step) {
      const Index at = *position >= 0 && *position < extent ? *position : op_.checked(*position, data.shape);
      std::memcpy(target + 4 * i * to_step, source + 4 * at * from_step, 4);
    }
  }

  void execute(const Arguments& arguments) const override {
    const TensorDesc &data = signature_.inputs[0], &positions = signature_.inputs[1];
    const Index size = element_size(data.type), step = signature_.output.strides[op_.axis] * size;
    if (op_.depth == 1 && size == sizeof(float) && signature_.output.elements() == positions.shape[0])
      return gather_words(arguments);
    for (Index i = 0; i < positions.shape[0]; ++i) {
      const Index source =
          offset_of_slice(data, op_, arguments.input<Index>(1) + i * positions.strides[0], positions.strides[1]);
      copy_(arguments.input<std::byte>(0) + source * size, static_cast<std::byte*>(arguments.output) + i * step);
    }
  }

  GatherOp op_;
  Signature signature_;
  SliceCopier<> copy_;
};

TENON_LAZY KernelPtr prepare_reference(const GatherOp& op, const Signature& signature) {
  return make_kernel<PlainGather<>>(op, signature);
}

}  // namespace tenon::detail
