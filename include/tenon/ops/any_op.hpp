// The closed set of operations that a network's steps are made of, and that a GPU is asked for.
#pragma once

#include <any>

#include "tenon/ops/attention.hpp"
#include "tenon/ops/chain.hpp"
#include "tenon/ops/conv_transpose.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/gather.hpp"
#include "tenon/ops/gemm.hpp"
#include "tenon/ops/host_loop.hpp"
#include "tenon/ops/normalize.hpp"
#include "tenon/ops/pool.hpp"
#include "tenon/ops/quantize_rows.hpp"
#include "tenon/ops/quantized_conv.hpp"
#include "tenon/ops/quantized_layers.hpp"
#include "tenon/ops/quantized_lstm.hpp"
#include "tenon/ops/recurrent.hpp"
#include "tenon/ops/resize.hpp"
#include "tenon/ops/scatter.hpp"
#include "tenon/ops/softmax.hpp"
#include "tenon/ops/top_k.hpp"
#include "tenon/ops/warp.hpp"

namespace tenon::detail {

/// Holds one of the `Ops`. It does the job of std::variant, which with so many alternatives takes seconds to compile.
template <class... Ops>
class OneOf {
 public:
  /// Holds none.
  OneOf() = default;
  template <class Op, std::enable_if_t<(std::is_same_v<Op, Ops> || ...), int> = 0>
  OneOf(Op op) : op_(std::move(op)), tag_(tag_of<Op>()) {}
  // Only the CPU tells these from the Ops that they derive from.
  template <class T>
  OneOf(const GemmOf<T>& op) : OneOf(GemmOp(op)) {}
  template <class T, class Out>
  OneOf(const ElementwiseOf<T, Out>& op) : OneOf(ElementwiseOp(op)) {}
  template <class T>
  OneOf(const ResizeOf<T>& op) : OneOf(ResizeOp(op)) {}
  template <class T>
  OneOf(const WarpOf<T>& op) : OneOf(WarpOp(op)) {}
  OneOf(const CastOp& op) : OneOf(CopyOp(op)) {}

  template <class Op>
  bool is() const {
    return tag_ == tag_of<Op>();
  }
  /// Null if it holds another.
  template <class Op>
  const Op* as() const {
    return is<Op>() ? std::any_cast<Op>(&op_) : nullptr;
  }
  template <class Op>
  Op* as() {
    return is<Op>() ? std::any_cast<Op>(&op_) : nullptr;
  }

  /// Returns `visitor(op)`.
  template <class Result, class Visitor>
  Result visit(const Visitor& visitor) const {
    Result result{};
    static_cast<void>(((is<Ops>() && (result = visitor(*as<Ops>()), true)) || ...));
    return result;
  }

 private:
  /// Its position in the list, from 1.
  template <class Op>
  static constexpr int tag_of() {
    int position = 0;
    static_cast<void>(((++position, std::is_same_v<Op, Ops>) || ...));
    return position;
  }

  std::any op_;
  int tag_ = 0;
};

using AnyOp =
    OneOf<CopyOp, ElementwiseOp, GemmOp, ConvOp, ConvTransposeOp, PoolOp, ResizeOp, ReduceOp, SoftmaxOp, NormalizeOp,
          AttentionOp, ChainOp, GatherOp, ScatterOp, TopKOp, HostLoopOp, RecurrentOp, QuantizedLstmOp, QuantizeOp,
          QuantizeRowsOp, QuantizedConvOp, QuantizedBinaryOp, QuantizedPoolOp, QuantizedResizeOp, WarpOp>;

/// Whether it reads or writes 8-bit quantised values as such.
template <class Op>
constexpr bool is_quantized_op =
    std::is_same_v<Op, QuantizeOp> || std::is_same_v<Op, QuantizeRowsOp> || std::is_same_v<Op, QuantizedConvOp> ||
    std::is_same_v<Op, QuantizedBinaryOp> || std::is_same_v<Op, QuantizedPoolOp> ||
    std::is_same_v<Op, QuantizedResizeOp> || std::is_same_v<Op, QuantizedLstmOp>;

/// Whether a GPU has no kernel for it.
template <class Op>
constexpr bool is_host_op =
    std::is_same_v<Op, QuantizeRowsOp> || std::is_same_v<Op, QuantizedLstmOp> || std::is_same_v<Op, ScatterOp> ||
    std::is_same_v<Op, HostLoopOp> || std::is_same_v<Op, RecurrentOp>;

TENON_LAZY bool is_quantized(const AnyOp& any) {
  return any.visit<bool>([](const auto& op) { return is_quantized_op<std::decay_t<decltype(op)>>; });
}

/// Whether it is an operator of the user's.
TENON_LAZY bool is_custom(const AnyOp& any) { return any.is<HostLoopOp>() && any.as<HostLoopOp>()->is_custom; }

}  // namespace tenon::detail
