#include "hints.hpp"

#include <map>

#include "plumbing.hpp"

namespace cli {
namespace {

using tenon::ProfileRow;

std::string as_percent(double share) { return text(std::lround(100 * share), '%'); }

}  // namespace

std::vector<std::string> hints_for(const tenon::Profile& profile, int threads) {
  if (profile.rows.empty()) return {"The network has nothing to compute."};
  const double total = std::max(profile.rows_ms, 1e-9);
  const auto share_where = [&](const auto& holds) {
    double ms = 0;
    for (const ProfileRow& row : profile.rows) ms += holds(row) ? row.ms : 0;
    return ms / total;
  };
  const auto is_step = [](const ProfileRow& row) { return row.kind == ProfileRow::Kind::step; };
  const auto is_on_cpu = [&](const ProfileRow& row) { return is_step(row) && !row.isa.empty(); };
  const double transfers = 1 - share_where(is_step), on_cpu = share_where(is_on_cpu);
  std::vector<std::string> found;

  if (profile.gpu_limits.gflops > 0) {
    found.push_back(text("The GPU computes for ", as_percent(1 - transfers - on_cpu), " of the time, transfers take ",
                         as_percent(transfers), ", and steps on the CPU ", as_percent(on_cpu), '.'));
    if (transfers > 0.5)
      found.emplace_back(
          "Most of the time is transfer, so a faster kernel cannot help: keep the data on the GPU, or use the CPU.");
    if (profile.run_ms > 1.3 * total)
      found.push_back(text(
          as_percent(1 - total / profile.run_ms),
          " of a run lies between the rows, in starting kernels and waiting for them. Several streams can hide that."));
  }

  std::map<std::string, double> by_type;
  for (const ProfileRow& row : profile.rows)
    if (is_step(row)) by_type[row.operations.empty() ? "copying" : row.operations[0]] += row.ms;
  const auto top = std::max_element(by_type.begin(), by_type.end(),
                                    [](const auto& a, const auto& b) { return a.second < b.second; });
  const ProfileRow& slowest = *std::max_element(profile.rows.begin(), profile.rows.end(),
                                                [](const auto& a, const auto& b) { return a.ms < b.ms; });
  if (by_type.size() > 1)
    found.push_back(text(top->first, " takes ", as_percent(top->second / total), " of the time."));
  if (profile.rows.size() > 1 && is_step(slowest))
    found.push_back(text("The slowest step, '", slowest.name, "', takes ", as_percent(slowest.ms / total),
                         " of the time, at ", as_percent(slowest.share_of_limit), " of the limit that ",
                         slowest.limited_by_memory ? "memory" : "arithmetic", " sets."));

  const double by_memory = share_where([&](const ProfileRow& row) { return is_on_cpu(row) && row.limited_by_memory; });
  const double too_short = share_where([&](const ProfileRow& row) { return is_on_cpu(row) && row.ms < 0.02; });
  if (by_memory > 0.3)
    found.push_back(text(as_percent(by_memory),
                         " of the time is in steps that memory limits rather than arithmetic. Cores share that memory, "
                         "so more threads may gain little there."));
  if (too_short > 0.3)
    found.push_back(text(as_percent(too_short),
                         " of the time is in steps of under 20 microseconds, which are too short to share well among ",
                         threads > 1 ? text(threads) : "more", " threads."));
  if (on_cpu > 0.5 && by_memory <= 0.3 && too_short <= 0.3)
    found.emplace_back(
        "Most of the time is in steps that arithmetic limits, so more cores should help, and so would a model with "
        "fewer MACs.");
  return found;
}

}  // namespace cli
