// Has an int8 product give floats at once, where its int32 sums are only ever converted. Dynamic quantisation follows
// each product with such a cast.
#pragma once

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail {

TENON_SETUP void fuse_sum_conversions(Program& program) {
  const UseDef index(program);
  for (Step& cast : program.steps) {
    if (!cast.is<CopyOp>() || cast.inputs[0].type() != DataType::int32 || cast.output().type() != DataType::float32)
      continue;
    const Operand &sums = cast.inputs[0], &floats = cast.output();
    const std::optional<std::size_t> position = index.private_producer(sums.storage);
    if (!position || !program.fills_its_storage(sums) || !program.fills_its_storage(floats) ||
        !same_places(lower::carried_to(floats, sums).desc, floats.desc))
      continue;
    Step& product = program.steps[*position];
    auto* const op = product.op.as<QuantizedConvOp>();
    if (!op) continue;
    op->result = DataType::float32;  // its multipliers are all 1
    product.output() = lower::carried_to(floats, product.output());
    product.layers.insert(product.layers.end(), cast.layers.begin(), cast.layers.end());
    cast = {};
  }
  program.erase_removed_steps();
}

}  // namespace tenon::detail
