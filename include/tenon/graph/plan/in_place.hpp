// In-place reuse: finds the steps that can write over an input which nothing reads afterwards. That memory is in cache
// already, or at least has to be fetched only once.
#pragma once

#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

/// For each step, the storage whose memory its output may take, or Operand::nowhere.
TENON_SETUP std::vector<std::size_t> find_in_place_reuse(const Program& program) {
  const UseDef index(program);
  std::vector<std::size_t> reused(program.steps.size(), Operand::nowhere);
  for (std::size_t position = 0; position < program.steps.size(); ++position) {
    const Step& step = program.steps[position];
    for (std::size_t i = 0; i < step.inputs.size() && program.fills_its_storage(step.output()); ++i) {
      const Operand& input = step.inputs[i];
      if (!input || !program.fills_its_storage(input) || !same_places(input.desc, step.output().desc)) continue;
      const UseDef::Nodes& readers = index.readers(input.storage);
      const bool is_last_use = readers.back() == position && (readers.size() == 1 || readers.end()[-2] != position);
      if (is_last_use && step.op.visit<bool>([&](const auto& op) { return works_in_place(op, i); }))
        reused[position] = input.storage;
    }
  }
  return reused;
}

}  // namespace tenon::detail
