// Divides a program's steps between the CPU and a GPU, given what each costs.
#pragma once

#include <string>

#include "tenon/graph/program.hpp"
#include "tenon/ops/limits.hpp"

namespace tenon::detail {

/// A letter for each step. A shorter one repeats, so "g" is everything that the GPU can run.
struct Split {
  static constexpr char cpu = 'c', gpu = 'g';

  std::string sides = "g";

  bool wants_gpu(std::size_t step) const { return sides[step % sides.size()] == gpu; }
};

/// For the moment before each step, and the one after the last: the bytes that are written and still needed.
inline std::vector<Index> live_bytes(const Program& program) {
  const std::size_t end = program.steps.size();
  std::vector<std::size_t> born(program.storages.size(), end + 1), last(program.storages.size());
  for (std::size_t position = 0; position < end; ++position) {
    const Step& step = program.steps[position];
    born[step.output.storage] = std::min(born[step.output.storage], position + 1);
    for (const Operand& input : step.inputs)
      if (input) last[input.storage] = position;
  }
  std::vector<Index> live(end + 2);  // first the changes, and then their running sum
  for (std::size_t i = 0; i < born.size(); ++i) {
    const Storage& storage = program.storages[i];
    const std::size_t from = storage.kind == Storage::Kind::input ? 0 : born[i],
                      to = storage.kind == Storage::Kind::output ? end : last[i];
    if (from > to) continue;
    live[from] += storage.bytes;
    live[to + 1] -= storage.bytes;
  }
  for (std::size_t moment = 1; moment <= end; ++moment) live[moment] += live[moment - 1];
  live.pop_back();
  return live;
}

struct StepCost {
  double cpu_ms = 0;
  std::optional<double> gpu_ms = {};  ///< absent if the GPU lacks it
};

/// The shortest path through the steps, from the CPU and back to it. Changing sides is charged for all that is live,
/// which is the most that can have to move.
inline Split cheapest_split(const std::vector<StepCost>& costs, const std::vector<Index>& live,
                            const DeviceLimits& gpu) {
  constexpr double never = 1e30;
  double total[2] = {0, never};  // of the cheapest way to be on the CPU, and on the GPU
  std::vector<std::array<bool, 2>> has_crossed;
  for (std::size_t moment = 0; moment <= costs.size(); ++moment) {
    const double crossing = gpu.round_trip_ms / 2 + gpu.transfer_ms(live[moment]);
    const double from_other[2] = {total[1] + crossing, total[0] + crossing};
    has_crossed.push_back({from_other[0] < total[0], from_other[1] < total[1]});
    if (moment == costs.size()) break;
    total[0] = std::min(total[0], from_other[0]) + costs[moment].cpu_ms;
    total[1] = std::min(total[1], from_other[1]) + costs[moment].gpu_ms.value_or(never);
  }
  Split split{std::string(costs.size(), Split::cpu)};
  bool on_gpu = false;
  for (std::size_t moment = costs.size(); moment > 0; --moment) {
    on_gpu = on_gpu != has_crossed[moment][on_gpu ? 1 : 0];
    if (on_gpu) split.sides[moment - 1] = Split::gpu;
  }
  return split;
}

}  // namespace tenon::detail
