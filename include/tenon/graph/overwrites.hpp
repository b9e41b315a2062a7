// Finds the steps that can write over an input which nothing reads afterwards. That memory is in cache already, or at
// least has to be fetched only once.
#pragma once

#include "tenon/graph/program.hpp"

namespace tenon::detail {

/// For each step, the storage whose memory its output may take, or Operand::nowhere.
inline std::vector<std::size_t> find_overwrites(const Program& program) {
  std::vector<std::size_t> last_reader(program.storages.size()), overwrites(program.steps.size(), Operand::nowhere);
  for (std::size_t position = 0; position < program.steps.size(); ++position)
    for (const Operand& input : program.steps[position].inputs)
      if (input) last_reader[input.storage] = position;

  const auto is_all_of_its_storage = [&](const Operand& operand) {
    const Storage& storage = program.storages[operand.storage];
    return storage.kind == Storage::Kind::arena && storage.bytes == operand.desc.dense_bytes();
  };
  for (std::size_t position = 0; position < program.steps.size(); ++position) {
    const Step& step = program.steps[position];
    for (std::size_t i = 0; i < max_inputs && is_all_of_its_storage(step.output); ++i) {
      const Operand& input = step.inputs[i];
      const auto shares_storage = [&](const Operand& other) { return other.storage == input.storage; };
      if (input && last_reader[input.storage] == position && is_all_of_its_storage(input) &&
          same_places(input.desc, step.output.desc) &&
          std::count_if(step.inputs.begin(), step.inputs.end(), shares_storage) == 1 &&
          std::visit([&](const auto& op) { return works_in_place(op, i); }, step.op))
        overwrites[position] = input.storage;
    }
  }
  return overwrites;
}

}  // namespace tenon::detail
