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

TENON_LAZY class PlainGather final : public Kernel {
 public:
  PlainGather(GatherOp op, const Signature& signature)
      : Kernel(signature), axis_(op.axis), depth_(op.depth), signature_(signature) {}
  std::string algorithm() const override { return "copy"; }

 private:
  void execute(const Arguments& arguments) const override {
    const TensorDesc &data = signature_.inputs[0], &positions = signature_.inputs[1], &output = signature_.output;
    const TensorDesc from{data.type, spliced(data.shape, axis_, depth_, {}), spliced(data.strides, axis_, depth_, {})};
    const TensorDesc to = without_axis(output, axis_);
    const Index size = element_size(data.type);
    for (Index i = 0; i < positions.shape[0]; ++i) {
      Index source = 0;
      for (int j = 0; j < depth_; ++j) {
        const Index position = arguments.input<std::int64_t>(1)[i * positions.strides[0] + j * positions.strides[1]];
        source += GatherOp{axis_ + j}.checked(position, data.shape) * data.strides[axis_ + j];
      }
      copy_elements(from, arguments.input<std::byte>(0) + source * size, to,
                    static_cast<std::byte*>(arguments.output) + i * output.strides[axis_] * size);
    }
  }

  int axis_, depth_;
  Signature signature_;
};

TENON_LAZY KernelPtr prepare_reference(const GatherOp& op, const Signature& signature) {
  return make_kernel<PlainGather<>>(op, signature);
}

}  // namespace tenon::detail
