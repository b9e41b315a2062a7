#include "profile_report.hpp"

#include "hints.hpp"

namespace cli {
namespace {

std::string limits_text(const char* name, const tenon::DeviceLimits& limits) {
  if (limits.gflops == 0) return "";
  const std::string link = text(", and ", with_decimals(limits.transfer_gb_per_s, 1), " GB/s to and from it");
  return text("The ", name, "'s measured limits: ", with_decimals(limits.gflops, 0), " GFLOP/s, ",
              with_decimals(limits.memory_gb_per_s, 1), " GB/s from memory", limits.transfer_gb_per_s > 0 ? link : "",
              ".\n");
}

std::vector<std::string> all_hints(const tenon::Profile& profile, const tenon::NetworkTiming& timing) {
  std::vector<std::string> hints = hints_for(profile, timing.network.context().threads());
  if (!timing.plan.precision.empty()) hints.insert(hints.begin(), timing.plan.precision);
  return hints;
}

Json limits_as_json(const tenon::DeviceLimits& limits) {
  if (limits.gflops == 0) return nullptr;
  return {{"gflops", limits.gflops},
          {"memory_gb_per_s", limits.memory_gb_per_s},
          {"transfer_gb_per_s", limits.transfer_gb_per_s},
          {"round_trip_ms", limits.round_trip_ms}};
}

}  // namespace

void print_profile(const tenon::Profile& profile, const tenon::NetworkTiming& timing) {
  Table table({"layer", "operations", "device", "algorithm", "ISA", ">ms", ">share", ">MACs", ">GFLOP/s", ">GB/s",
               ">of limit"});
  for (const tenon::ProfileRow& row : profile.rows)
    table.add({shortened(row.name), joined_operations(row), row.device, row.algorithm, row.isa,
               with_decimals(row.ms, 3), with_decimals(100 * row.ms / profile.rows_ms, 1) + '%',
               row.macs > 0 ? abbreviated(row.macs) : "", row.macs > 0 ? with_decimals(row.gflops(), 1) : "",
               with_decimals(row.gb_per_s(), 1), with_decimals(100 * row.share_of_limit, 0) + '%'});
  table.print();
  results() << "\nThe rows add up to " << with_decimals(profile.rows_ms, 3) << " ms, and a run without profiling takes "
            << with_decimals(profile.run_ms, 3) << ".\n"
            << limits_text("CPU", profile.cpu_limits) << limits_text("GPU", profile.gpu_limits);
  for (const std::string& hint : all_hints(profile, timing)) results() << printable(hint) << '\n';
}

Json to_json(const tenon::Profile& profile, const tenon::NetworkTiming& timing) {
  const char* const kinds[] = {"step", "upload", "download"};
  Json rows = Json::array();
  for (const tenon::ProfileRow& row : profile.rows)
    rows.push_back({{"name", row.name},
                    {"kind", kinds[static_cast<int>(row.kind)]},
                    {"operations", row.operations},
                    {"device", row.device},
                    {"algorithm", row.algorithm},
                    {"isa", row.isa},
                    {"ms", row.ms},
                    {"macs", row.macs},
                    {"bytes", row.bytes},
                    {"gflops", row.gflops()},
                    {"gb_per_s", row.gb_per_s()},
                    {"share_of_limit", row.share_of_limit},
                    {"limited_by", row.limited_by_memory ? "memory" : "arithmetic"}});
  return {{"layers", rows},
          {"layers_ms", profile.rows_ms},
          {"run_ms", profile.run_ms},
          {"cpu_limits", limits_as_json(profile.cpu_limits)},
          {"gpu_limits", limits_as_json(profile.gpu_limits)},
          {"findings", all_hints(profile, timing)}};
}

}  // namespace cli
