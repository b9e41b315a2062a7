// The int8 rewrite, or QDQ fusion: dequantise, a float step and quantise become one step on the quantised values.
//
// Each rule gives the steps that replace one float step, or none. The dequantising steps that nothing reads any more
// are left to dead-code elimination.
#pragma once

#include "tenon/graph/passes/int8_products.hpp"

namespace tenon::detail {

/// Quantising what was dequantised is a requantisation.
TENON_SETUP Int8Steps int8_quantize(const QuantizedView& view, const QuantizeOp& op) {
  const QuantizedTensor x = view.input(0);
  if (!x) return {};
  return {
      Step{QuantizeOp{x.quantization, op.to, {}, op.result, op.ties}, {x.tensor}, view.step.outputs, view.step.layers}};
}

TENON_SETUP Int8Steps int8_copy(const QuantizedView& view) {
  const QuantizedTensor x = view.input(0), y = view.output();
  if (!y) return {};
  if (x && x.tensor.type() == y.tensor.type() && lower::are_equal(x.quantization, y.quantization))
    return {view.fused(CopyOp{}, {x.tensor}, y.tensor)};
  const QuantizeOp op{x.quantization, y.quantization, {}, y.tensor.type(), y.ties};
  return {view.fused(op, {x ? x.tensor : view.step.inputs[0]}, y.tensor)};
}

TENON_SETUP Int8Steps int8_elementwise(const QuantizedView& view, const ElementwiseOp& op) {
  const QuantizedTensor a = view.input(0), b = view.input(1), y = view.output();
  if (!a || !y) return {};
  if (op.binary == Binary::none) {
    const QuantizeOp lookup{a.quantization, y.quantization, op.unary, y.tensor.type(), y.ties};
    return {view.fused(lookup, {a.tensor}, y.tensor)};
  }
  const bool has_kernel = op.binary == Binary::add || op.binary == Binary::subtract || op.binary == Binary::multiply;
  if (!b || !has_kernel || !op.unary.only_clamps() || view.step.inputs[2]) return {};
  const QuantizedRange range(y.tensor.type(), y.quantization, op.unary, y.ties);
  const QuantizedBinaryOp binary(op.binary, a.quantization, b.quantization, y.quantization.scale, range);
  return {view.fused(binary, {a.tensor, b.tensor}, y.tensor)};
}

TENON_SETUP Rescaling rescaling_between(const QuantizedTensor& x, const QuantizedTensor& y) {
  return {x.quantization.zero_point,
          ratio_of(x.quantization.scale, y.quantization.scale),
          {y.tensor.type(), y.quantization.zero_point, y.ties}};
}

// The integer kernels for pooling and resizing cannot do without tables.

TENON_SETUP Int8Steps int8_pool(const QuantizedView& view, const PoolOp& op, const Signature& signature) {
  const QuantizedTensor x = view.input(0), y = view.output();
  if (!x || !y || op.window.taps() > QuantizedPoolOp::max_taps || !runs_from_tables(op, signature)) return {};
  return {view.fused(QuantizedPoolOp{op, rescaling_between(x, y)}, {x.tensor}, y.tensor)};
}

TENON_SETUP Int8Steps int8_resize(const QuantizedView& view, const ResizeOp& op, const Signature& signature) {
  const QuantizedTensor x = view.input(0), y = view.output();
  if (!x || !y || !QuantizedResizeOp::suits(op) || !runs_from_tables(op, signature)) return {};
  return {view.fused(QuantizedResizeOp{op, rescaling_between(x, y)}, {x.tensor}, y.tensor)};
}

/// An argmax needs only the order of the values, and a mean or maximum over the pixels is a global pooling.
TENON_SETUP Int8Steps int8_reduce(const QuantizedView& view, const ReduceOp& op) {
  const QuantizedTensor x = view.input(0), y = view.output();
  if (x && op.kind >= Reduction::argmax) return {Step{op, {x.tensor}, view.step.outputs, view.step.layers}};
  if (!x || !y || x.tensor.rank() != 4 || y.tensor.rank() != 2) return {};
  const Window whole({x.tensor.shape()[row_axis], x.tensor.shape()[column_axis]}, 1, 1, {});
  if ((op.kind != Reduction::mean && op.kind != Reduction::max) || whole.taps() > QuantizedPoolOp::max_taps) return {};
  const QuantizedPoolOp pool{{op.kind == Reduction::max ? Pooling::max : Pooling::average, whole},
                             rescaling_between(x, y)};
  return {view.fused(pool, {x.tensor}, y.tensor.viewed_as(with_axis(with_axis(y.tensor.desc, 2), 3)))};
}

TENON_SETUP Int8Steps int8_steps_for(Builder& builder, const QuantizedView& view) {
  const AnyOp& any = view.step.op;
  if (view.step.is<CopyOp>()) return int8_copy(view);
  if (const auto* op = any.as<QuantizeOp>()) return int8_quantize(view, *op);
  if (const auto* op = any.as<ElementwiseOp>()) return int8_elementwise(view, *op);
  if (const auto* op = any.as<PoolOp>()) return int8_pool(view, *op, builder.program().signature_of(view.step));
  if (const auto* op = any.as<ResizeOp>()) return int8_resize(view, *op, builder.program().signature_of(view.step));
  if (const auto* op = any.as<ReduceOp>()) return int8_reduce(view, *op);
  if (any.is<ConvOp>()) return int8_product(builder, view, view.step, view.input(ConvOp::image));
  if (any.is<GemmOp>()) return int8_gemm(builder, view);
  return {};
}

TENON_SETUP void rewrite_to_int8(Builder& builder) {
  Program& program = builder.program();
  const UseDef index(program);
  std::vector<Step> rewritten;
  std::vector<bool> is_written(program.storages.size());
  for (const Step& step : program.steps) {
    // A quantiser whose result is there already was fused into the steps before it.
    if (step.is<QuantizeOp>() && is_written[step.output().storage]) continue;
    const Step* const quantizer = sole_quantizer(program, index, step.output().storage);
    Int8Steps steps = int8_steps_for(builder, {builder, step, quantizer});
    if (steps.empty()) steps.push_back(step);
    is_written[steps.back().output().storage] = true;
    for (Step& one : steps) rewritten.push_back(std::move(one));
  }
  program.steps = std::move(rewritten);
}

}  // namespace tenon::detail
