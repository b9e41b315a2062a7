// The passes over a Program, in their order.
#pragma once

#include "tenon/graph/passes/activation_fusion.hpp"
#include "tenon/graph/passes/attention_fusion.hpp"
#include "tenon/graph/passes/chain_fusion.hpp"
#include "tenon/graph/passes/copy_elision.hpp"
#include "tenon/graph/passes/epilogue_fusion.hpp"
#include "tenon/graph/passes/gate_folding.hpp"
#include "tenon/graph/passes/int8_rewrite.hpp"
#include "tenon/graph/passes/norm_fusion.hpp"
#include "tenon/graph/passes/residual_fusion.hpp"
#include "tenon/graph/passes/sum_conversion.hpp"
#include "tenon/graph/passes/table_fusion.hpp"

namespace tenon::detail {

/// Dead-code elimination. Returns which storages are still in use.
TENON_SETUP std::vector<bool> remove_dead_steps(Program& program) {
  std::vector<bool> in_use;
  for (const Storage& storage : program.storages) in_use.push_back(storage.kind == Storage::Kind::output);
  const std::vector<bool> is_needed = program.steps_needed_for(in_use);
  for (std::size_t position = 0; position < is_needed.size(); ++position)
    if (!is_needed[position]) program.steps[position].outputs.clear();
  program.erase_removed_steps();
  return in_use;
}

/// The same, and lets go of the constants that no step reads.
TENON_SETUP void remove_dead_code(Program& program) {
  const std::vector<bool> in_use = remove_dead_steps(program);
  for (std::size_t i = 0; i < in_use.size(); ++i)
    if (!in_use[i]) program.storages[i] = {};
}

TENON_SETUP void optimize(Builder& builder) {
  Program& program = builder.program();
  // Until the int8 rewrite, no step reads the quantised weights that it will need.
  const bool rewrites_to_int8 = builder.is_quantized();
  if (rewrites_to_int8) {
    remove_dead_steps(program);
  } else {
    remove_dead_code(program);
  }

  fuse_sum_conversions(program);
  fuse_activations(builder);  // before the epilogues, since that leaves their input with a single reader
  const bool fuses_floats = !builder.rounds_like_onnx_runtime;
  if (fuses_floats) {
    fuse_norms(builder);
    AttentionFusion<>(builder).run();
  }
  EpilogueFusion<>(builder).run();
  if (rewrites_to_int8) {
    remove_dead_steps(program);
    rewrite_to_int8(builder);
    TableFusion<>(builder).run();
  }
  remove_dead_code(program);
  if (rewrites_to_int8) fuse_int8_residuals(program);
  if (fuses_floats && builder.is_for_host()) fold_gates(builder);
  if (!builder.is_for_reference()) ChainFusion<>(builder).run();
  for (const Step& step : program.steps)
    for (const Operand& input : step.inputs) builder.constant_for(input);  // those that were deferred
  elide_copies(program);
}

}  // namespace tenon::detail
