// Puts dispatches in the order in which a GPU gets them: which must wait for others, and where submissions end.
#pragma once

#include <algorithm>
#include <numeric>

#include "tenon/gpu/driver.hpp"

namespace tenon::detail::gpu {

TENON_SETUP bool overlap(const Region& a, const Region& b) {
  return a.memory == b.memory && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

/// Whether one writes what the other reads or writes.
TENON_SETUP bool conflict(const Dispatch& a, const Dispatch& b) {
  for (std::size_t i = 0; i < buffer_count; ++i)
    if (overlap(a.buffers.back(), b.buffers[i]) || overlap(b.buffers.back(), a.buffers[i])) return true;
  return false;
}

/// Moves each dispatch up to the earliest wave that has none of those it depends on, and leaves a barrier only between
/// waves. At batch 1 few layers fill a large GPU, so branches then run side by side.
TENON_SETUP std::vector<Dispatch> in_waves(const std::vector<Dispatch>& dispatches) {
  constexpr std::size_t horizon = 64;  // all that is further back counts as a dependency, which keeps this linear
  std::vector<std::size_t> waves(dispatches.size()), order(dispatches.size());
  for (std::size_t i = 0, earliest = 0; i < waves.size(); ++i) {
    if (i > horizon) earliest = std::max(earliest, waves[i - horizon - 1] + 1);
    waves[i] = earliest;
    for (std::size_t before = i - std::min(i, horizon); before < i; ++before)
      if (waves[before] >= waves[i] && conflict(dispatches[before], dispatches[i])) waves[i] = waves[before] + 1;
  }
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(),
            [&](auto a, auto b) { return std::pair(waves[a], a) < std::pair(waves[b], b); });
  std::vector<Dispatch> ordered;
  for (std::size_t i = 0; i < order.size(); ++i) {
    ordered.push_back(dispatches[order[i]]);
    ordered.back().waits = i > 0 && waves[order[i]] != waves[order[i - 1]];
  }
  return ordered;
}

/// Drivers reset a GPU that is busy with one submission for a second or two. So this ends a submission after a fraction
/// of that on the slowest of each kind, and cuts a longer dispatch into slices. Each fills the GPU, so it loses nothing
/// by waiting for the last. Validation layers want that, since they cannot tell that each has its own part of the
/// output.
TENON_SETUP std::vector<Dispatch> in_submissions(const Hardware& hardware, const std::vector<Dispatch>& dispatches) {
  const bool is_discrete = hardware.kind == Kind::discrete;
  const Index max_work = is_discrete ? Index{1} << 34 : Index{1} << 30;
  const Index min_groups = is_discrete ? 256 : 1;  // to fill the largest
  constexpr Index max_groups = 65535;
  std::vector<Dispatch> slices;
  Index pending_work = 0, pending_count = 0;
  for (const Dispatch& whole : dispatches) {
    const Index group_work = ceil_div(std::max<Index>(whole.work, 1), whole.groups);
    const Index length = even_part(whole.groups, std::clamp(max_work / group_work, min_groups, max_groups));
    for (Index first = 0; first < whole.groups; first += length) {
      Dispatch& slice = slices.emplace_back(whole);
      slice.first_group = static_cast<std::int32_t>(first);
      slice.groups = static_cast<std::int32_t>(std::min(length, whole.groups - first));
      slice.work = slice.groups * group_work;
      slice.waits = whole.waits || first > 0;
      pending_work += slice.work;
      slice.ends_submission = pending_work >= max_work / 2 || ++pending_count >= hardware.max_dispatches_per_submission;
      if (slice.ends_submission) pending_work = pending_count = 0;
    }
  }
  slices.back().ends_submission = true;
  return slices;
}

TENON_SETUP RecordingPtr record(Driver& driver, const Hardware& hardware, const std::vector<Dispatch>& dispatches) {
  RecordingPtr recording = driver.record(in_submissions(hardware, in_waves(dispatches)));
  recording->dispatch_count = to_index(dispatches.size());
  for (const Dispatch& dispatch : dispatches) recording->work += dispatch.work;
  return recording;
}

}  // namespace tenon::detail::gpu
