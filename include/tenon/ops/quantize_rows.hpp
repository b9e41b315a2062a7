// Dynamic quantisation, whose scales are data.
#pragma once

#include "tenon/ops/quantize.hpp"

namespace tenon::detail {

/// A dense float matrix to uint8, with a float scale and a uint8 zero point for each row. Ties go to even.
struct QuantizeRowsOp {
  enum Input : std::size_t { floats, scales, zero_points };
};

TENON_LAZY void reference(const QuantizeRowsOp&, const WideTensors<double>& tensors) {
  const Index length = tensors.output.shape()[1];
  for (Index row = 0; row < tensors.output.shape()[0]; ++row) {
    const Quantization quantization{static_cast<float>(tensors.inputs[QuantizeRowsOp::scales](row)),
                                    static_cast<int>(tensors.inputs[QuantizeRowsOp::zero_points](row))};
    const double* const x = tensors.inputs[QuantizeRowsOp::floats].data() + row * length;
    std::transform(x, x + length, tensors.output.data() + row * length,
                   QuantizeOp{{}, quantization, {}, DataType::uint8});
  }
}

}  // namespace tenon::detail
