// Profiles a network.
#pragma once

#include "tenon/base/plain_text.hpp"
#include "tenon/base/statistics.hpp"
#include "tenon/device/cpu_roofline.hpp"
#include "tenon/device/gpu_roofline.hpp"
#include "tenon/profiling/profile.hpp"
#include "tenon/profiling/workload.hpp"

namespace tenon {
namespace detail {

/// The reference has no kernels, so it is held against one core's.
TENON_LAZY DeviceLimits host_limits(const Device& device) {
  return device.host().cpu ? measure_limits(*device.host().cpu) : measure_limits(Cpu(best_isa(), 1));
}

TENON_LAZY ProfileRow row_for(const TimedEvent& event, const PlanSummary& plan, const Device& device) {
  ProfileRow row;
  row.kind = event.kind;
  if (event.kind == EventKind::step) {
    static_cast<PlanSummary::Step&>(row) = plan.steps[event.step];
    if (row.device == device.host().name) row.isa = device.isa;
  } else {
    row.name = event.kind == EventKind::upload ? "upload" : "download";
    row.device = (device.gpu ? *device.gpu : device).name;
    row.bytes = event.bytes;
  }
  return row;
}

TENON_LAZY void hold_against_limits(Profile& profile, const Device& device) {
  for (ProfileRow& row : profile.rows) {
    DeviceLimits& limits = row.isa.empty() ? profile.gpu_limits : profile.cpu_limits;
    if (limits.gflops == 0) limits = row.isa.empty() ? measure_limits(*device.accelerator) : host_limits(device);
    const double moving = row.kind == EventKind::step ? limits.memory_ms(row.bytes) : limits.transfer_ms(row.bytes);
    row.limited_by_memory = moving > limits.arithmetic_ms(row.macs);
    row.share_of_limit = row.ms > 0 ? std::max(moving, limits.arithmetic_ms(row.macs)) / row.ms : 0;
  }
}

TENON_LAZY std::string json_string(const std::string& raw) {
  std::string quoted = "\"";
  for (const char c : plain_text(raw)) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return quoted + '"';
}

}  // namespace detail

TENON_DEFINE Profile profile(const Network& network, const std::vector<Input>& inputs, double seconds) {
  const PlanSummary plan = network.plan_for(inputs);
  const detail::Workload<> workload(network, plan, inputs);
  workload.run();
  struct Round {
    double plain_seconds, total_seconds;
    std::vector<detail::TimedEvent> events;
  };
  std::vector<Round> rounds;
  for (const double end = detail::seconds_now() + seconds;
       rounds.size() < 3 || (detail::seconds_now() < end && rounds.size() < 2000);) {
    Round& round = rounds.emplace_back(Round{detail::seconds_for([&] { workload.run(); }), 0, {}});
    workload.run(&round.events);
    const auto is_unplanned = [&](const detail::TimedEvent& event) {
      return event.kind == EventKind::step && event.step >= plan.steps.size();
    };
    if (round.events.size() != rounds[0].events.size() ||
        std::any_of(round.events.begin(), round.events.end(), is_unplanned))
      detail::fail("the network takes other steps from run to run on the same inputs, so it has no profile");
    for (const detail::TimedEvent& event : round.events) round.total_seconds += event.seconds;
  }
  const auto median_ms = [&](const auto& seconds_of) {
    std::vector<double> values;
    values.reserve(rounds.size());
    for (const Round& round : rounds) values.push_back(1000 * seconds_of(round));
    return detail::median(values);
  };

  // The medians of the rows add up to less than the median of their sums, since few runs are lucky in every step. So
  // each row gets its median share of the median run.
  Profile result;
  const detail::Device& device = detail::backend_of(network.context());
  double sum_of_medians = 0;
  for (std::size_t i = 0; i < rounds[0].events.size(); ++i) {
    result.rows.push_back(detail::row_for(rounds[0].events[i], plan, device));
    sum_of_medians += result.rows.back().ms = median_ms([&](const Round& round) { return round.events[i].seconds; });
  }
  result.run_ms = median_ms([](const Round& round) { return round.plain_seconds; });
  // Neighbouring runs meet the same noise, so their ratio is far steadier than either time.
  result.rows_ms = median_ms([&](const Round& round) {
    return 1e-3 * result.run_ms * round.total_seconds / std::max(round.plain_seconds, 1e-9);
  });
  for (ProfileRow& row : result.rows) row.ms *= result.rows_ms / std::max(sum_of_medians, 1e-12);
  detail::hold_against_limits(result, device);
  return result;
}

TENON_DEFINE std::string chrome_trace(const Profile& profile) {
  using detail::json_string;
  std::vector<std::string> tracks, events;
  Index nanoseconds = 0;
  const auto microseconds = [](Index value) {
    return detail::text(value / 1000, '.', detail::text(1000 + value % 1000).substr(1));
  };
  for (const ProfileRow& row : profile.rows) {
    const std::string track = row.kind == ProfileRow::Kind::step ? row.device : "transfers";
    const auto number = std::find(tracks.begin(), tracks.end(), track) - tracks.begin() + 1;
    if (number > detail::to_index(tracks.size())) {
      tracks.push_back(track);
      events.push_back(detail::text(R"({"ph": "M", "name": "thread_name", "pid": 1, "tid": )", number,
                                    R"(, "args": {"name": )", json_string(track), "}}"));
    }
    const Index duration = std::llround(1e6 * row.ms);
    events.push_back(detail::text(
        "\n", R"({"ph": "X", "name": )", json_string(row.name), R"(, "pid": 1, "tid": )", number, R"(, "ts": )",
        microseconds(std::exchange(nanoseconds, nanoseconds + duration)), R"(, "dur": )", microseconds(duration),
        R"(, "args": {"operations": )", json_string(detail::comma_separated(row.operations)), R"(, "algorithm": )",
        json_string(row.algorithm), R"(, "macs": )", row.macs, R"(, "bytes": )", row.bytes, "}}"));
  }
  return R"({"traceEvents": [)" + detail::comma_separated(events) + "]}\n";
}

TENON_DEFINE DeviceLimits measure_limits(const Context& context) {
  const detail::Device& device = detail::backend_of(context);
  return device.accelerator ? detail::measure_limits(*device.accelerator) : detail::host_limits(device);
}

}  // namespace tenon
