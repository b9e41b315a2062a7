// Partitions a program's steps between the CPU and a GPU: a shortest path, by dynamic programming over their costs.
#pragma once

#include <string>

#include "tenon/device/roofline.hpp"
#include "tenon/graph/ir/use_def.hpp"

namespace tenon::detail {

/// Which steps are for the GPU, as far as it can run them.
struct Partition {
  std::vector<bool> on_gpu = {true};  ///< for each step. A shorter list repeats.

  std::vector<bool> steers = {};  ///< for each step: it only works out a shape, which the host may always do

  bool wants_gpu(std::size_t step) const { return on_gpu[step % on_gpu.size()]; }
};

/// For the moment before each step, and the one after the last: the bytes that are written and still needed.
TENON_LAZY std::vector<Index> live_bytes(const Program& program) {
  const UseDef index(program);
  const std::size_t end = program.steps.size();
  std::vector<Index> live(end + 2);  // first the changes, and then their running sum
  for (std::size_t i = 0; i < program.storages.size(); ++i) {
    const Storage& storage = program.storages[i];
    const UseDef::Nodes &writers = index.writers(i), &readers = index.readers(i);
    if (writers.empty() && storage.kind != Storage::Kind::input) continue;
    const std::size_t from = writers.empty() ? 0 : writers.front() + 1;
    const std::size_t to = storage.kind == Storage::Kind::output ? end : readers.empty() ? 0 : readers.back();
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
TENON_LAZY Partition cheapest_partition(const std::vector<StepCost>& costs, const std::vector<Index>& live,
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
  Partition partition{std::vector<bool>(costs.size())};
  bool on_gpu = false;
  for (std::size_t moment = costs.size(); moment > 0; --moment) {
    on_gpu = on_gpu != has_crossed[moment][on_gpu ? 1 : 0];
    partition.on_gpu[moment - 1] = on_gpu;
  }
  return partition;
}

}  // namespace tenon::detail
