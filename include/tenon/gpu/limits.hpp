// What a GPU has no kernel for.
#pragma once

#include "tenon/gpu/lower/elementwise.hpp"
#include "tenon/gpu/lower/indexing.hpp"

namespace tenon::detail::gpu {

TENON_SETUP bool is_real(DataType type) { return type == DataType::float32 || type == DataType::float16; }

TENON_SETUP std::string why_no_elementwise(const ElementwiseOp& op, const Signature& signature) {
  if (op.unary.kind == Unary::rational_sigmoid) return "a GPU cannot round as a dynamically quantised model needs";
  if (is_real(signature.inputs[0].type)) return "";
  const bool has_real_operand = is_present(signature.inputs[1]) && is_real(signature.inputs[1].type);
  if (has_real_operand || !has_integer_kernel(op.unary))
    return text("a GPU has no exact ", has_real_operand ? name_of(op.binary) : name_of(op.unary.kind), " of ",
                signature.output.type);
  return "";
}

/// Empty if it can run the operation.
TENON_SETUP std::string why_not(const AnyOp& op, const Signature& signature) {
  if (const auto* loop = op.as<HostLoopOp>()) return text("a GPU has no kernel for ", loop->algorithm);
  if (op.is<RecurrentOp>() || op.is<QuantizedLstmOp>()) return "a GPU has no kernel for this recurrence";
  if (op.is<ScatterOp>()) return "a GPU scatters only by constant indices";
  if (op.is<QuantizeRowsOp>()) return "a GPU has no kernel for dynamic quantisation";

  const TensorDesc& first = signature.inputs[0];
  if (!is_present(first) || ((op.is<ConvOp>() || op.is<QuantizedConvOp>()) && !is_present(signature.inputs[1])))
    return "a GPU cannot compute from an empty tensor";
  // Its kernels have 8 loops, and a copy takes one of them for the two words of a wide element.
  if (const int most = element_size(first.type) > 4 ? 7 : 8; std::max(first.rank(), signature.output.rank()) > most)
    return text("a GPU takes at most ", most, " axes of ", first.type);
  if ((op.is<GatherOp>() || op.is<CopyOp>()) && first.type == signature.output.type) return "";

  const auto is_double = [](const TensorDesc& desc) { return is_present(desc) && desc.type == DataType::float64; };
  if (is_double(signature.output) || std::any_of(signature.inputs.begin(), signature.inputs.end(), is_double))
    return "a GPU does not compute on float64";
  if (const auto* each = op.as<ElementwiseOp>()) return why_no_elementwise(*each, signature);
  if (const auto* chain = op.as<ChainOp>())
    for (const ChainOp::Link& link : chain->links)
      if (std::string reason = why_no_elementwise(link.op, signature); !reason.empty()) return reason;
  if ((op.is<GemmOp>() || op.is<TopKOp>()) && !is_real(first.type))
    return text("a GPU has no ", op.is<GemmOp>() ? "matrix product" : "top-k", " of ", first.type);
  if (op.is<TopKOp>() && first.shape[1] > longest_top_k)
    return text("a GPU takes the top k of at most ", longest_top_k, " values");
  if ((op.is<PoolOp>() || op.is<ResizeOp>() || op.is<WarpOp>()) && !is_real(first.type) && element_size(first.type) > 2)
    return text("a GPU pools and resizes in float, which does not hold every ", first.type);
  return "";
}

}  // namespace tenon::detail::gpu
