// What the int8 rewrite sees of one float step: the quantised tensors behind its inputs, and after its output.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail {

/// Absent where a float tensor has no quantised counterpart.
struct QuantizedTensor {
  Operand tensor;
  Quantization quantization;
  Ties ties = Ties::to_even;  ///< of an output

  explicit operator bool() const { return bool(tensor); }
};

/// The step that quantises all of a storage, if nothing else reads it, and if what writes it can be replaced as a
/// whole.
TENON_SETUP const Step* sole_quantizer(const Program& program, const UseDef& index, std::size_t storage) {
  const std::optional<std::size_t> reader = index.sole_reader(storage);
  if (!reader || !program.steps[*reader].is<QuantizeOp>()) return nullptr;
  const Operand& x = program.steps[*reader].inputs[0];
  if (!is_floating(x.type()) || !program.fills_its_storage(x) || x.desc.offset != 0 || !lower::is_gapless(x.desc))
    return nullptr;
  for (const std::size_t writer : index.writers(storage)) {  // only copies ever share a storage
    const Step& step = program.steps[writer];
    if (step.is<CopyOp>() && step.inputs[0].type() != DataType::float32) return nullptr;
  }
  return &program.steps[*reader];
}

struct QuantizedView {
  const Builder& builder;
  const Step& step;
  const Step* quantizer;  ///< of its output, or null

  /// What an input was dequantised from, if it was, with one scale.
  TENON_SETUP QuantizedTensor input(std::size_t position) const {
    const Operand& floats = step.inputs[position];
    const Builder::Dequantized* origin = builder.dequantized_from(floats);
    if (!origin || !origin->has_one_scale()) return {};
    return {lower::carried_to(origin->quantized, floats), origin->each[0]};
  }

  /// What the output is quantised to, if that is its only use.
  TENON_SETUP QuantizedTensor output() const {
    if (!quantizer) return {};
    const auto& op = *quantizer->op.as<QuantizeOp>();
    return {lower::carried_to(quantizer->output(), step.output()), op.to, op.ties};
  }

  /// A step that does the work of both this one and its quantiser.
  TENON_SETUP Step fused(AnyOp op, const PerInput<Operand>& inputs, const Operand& result) const {
    Step both{std::move(op), inputs, {result}, step.layers};
    both.layers.insert(both.layers.end(), quantizer->layers.begin(), quantizer->layers.end());
    return both;
  }
};

/// The steps that take the place of a float step. With none, it stays.
using Int8Steps = std::vector<Step>;

}  // namespace tenon::detail
