#pragma once

#include <variant>

#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/gather.hpp"
#include "tenon/ops/gemm.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/resize.hpp"
#include "tenon/ops/softmax.hpp"

namespace tenon::detail {

using AnyOp = std::variant<CopyOp, ElementwiseOp, GemmOp, ConvOp, ConvTransposeOp, PoolOp, ResizeOp, ReduceOp,
                           SoftmaxOp, GatherOp>;

}  // namespace tenon::detail
