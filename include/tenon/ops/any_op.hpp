#pragma once

#include <variant>

#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/gather.hpp"
#include "tenon/ops/gemm.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/quantized_conv.hpp"
#include "tenon/ops/quantized_layers.hpp"
#include "tenon/ops/resize.hpp"
#include "tenon/ops/softmax.hpp"

namespace tenon::detail {

using AnyOp =
    std::variant<CopyOp, ElementwiseOp, GemmOp, ConvOp, ConvTransposeOp, PoolOp, ResizeOp, ReduceOp, SoftmaxOp,
                 GatherOp, QuantizeOp, QuantizedConvOp, QuantizedBinaryOp, QuantizedPoolOp, QuantizedResizeOp>;

/// Whether it reads or writes 8-bit codes as such.
template <class Op>
constexpr bool is_quantized_op =
    std::is_same_v<Op, QuantizeOp> || std::is_same_v<Op, QuantizedConvOp> || std::is_same_v<Op, QuantizedBinaryOp> ||
    std::is_same_v<Op, QuantizedPoolOp> || std::is_same_v<Op, QuantizedResizeOp>;

inline bool is_quantized(const AnyOp& any) {
  return std::visit([](const auto& op) { return is_quantized_op<std::decay_t<decltype(op)>>; }, any);
}

}  // namespace tenon::detail
