// tenon bench

#include "output_files.hpp"
#include "profile_report.hpp"
#include "single_call.hpp"
#include "single_op.hpp"

namespace cli {
namespace {

/// One model on one context.
struct Entry {
  std::string name;
  double load_ms;
  tenon::NetworkTrial trial;
};

std::vector<int> thread_counts(const SharedFlags& flags, const BenchArguments& arguments) {
  if (!arguments.threads.empty()) return arguments.threads;
  tenon::ContextOptions options;
  options.cores = flags.cores;
  const int cores = tenon::Context(options).threads();
  // Each stream works on a thread of its own, and one of them at a time has the other workers.
  if (!arguments.sweep) return {std::max(cores - arguments.streams + 1, 1)};
  std::vector<int> counts;
  for (int count = 1; count < cores; count *= 2) counts.push_back(count);
  counts.push_back(cores);
  return counts;
}

/// Threads do nothing for a GPU, so one has only the first count.
std::vector<tenon::Context> open_contexts(SharedFlags flags, const BenchArguments& arguments) {
  std::vector<tenon::Context> contexts;
  const std::vector<int> counts = thread_counts(flags, arguments);
  for (const std::string& device : arguments.devices) {
    for (const int threads : counts) {
      flags.device = device;
      flags.threads = threads;
      contexts.push_back(open_context(flags));
      if (device != "cpu" && device != "auto") break;
    }
  }
  return contexts;
}

std::vector<Entry> entries_for(const SharedFlags& flags, const BenchArguments& arguments) {
  const std::vector<tenon::Context> contexts = open_contexts(flags, arguments);
  std::vector<Entry> entries;
  const auto add = [&](const std::string& name, const tenon::Model& model, double load_ms,
                       const std::vector<std::string>& shapes) {
    for (const tenon::Context& context : contexts)
      entries.push_back({name, load_ms, {context, model, input_shapes(model.inputs(), shapes), arguments.streams}});
  };
  for (const std::string& path : arguments.models) {
    tenon::Model model;
    const auto start = std::chrono::steady_clock::now();
    model = open_model(path, flags);
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    add(path, model, 1000 * seconds, arguments.shapes);
  }
  for (const std::string& op : arguments.ops) {
    for (const OpCase& one : sweep_of(arguments.op, arguments.shapes)) {
      const auto [name, model] = single_op(op, one.arguments, one.shapes);
      add(name, model, 0, {});
    }
  }
  return entries;
}

/// With --seconds, an early end would miss what happens later, such as a chip that heats up.
tenon::BenchmarkOptions options_for(const BenchArguments& arguments) {
  tenon::BenchmarkOptions options;
  if (arguments.seconds) {
    options.min_seconds = 0.75 * *arguments.seconds;
    options.max_seconds = *arguments.seconds;
  }
  options.on_progress = [](double share) { show_bar("timing", share); };
  return options;
}

const char* name_of(tenon::Verdict verdict) {
  const char* const names[] = {"baseline", "faster", "slower", "no measurable difference"};
  return names[static_cast<int>(verdict)];
}

std::string cores_of(const tenon::Context& context) { return core_list(context.usable_cores()); }

/// As taskset takes it.
std::string mask_of(const tenon::Context& context) {
  const std::vector<int>& cores = context.usable_cores();
  std::vector<int> digits(static_cast<std::size_t>(cores.back() / 4 + 1));
  for (const int core : cores) digits[static_cast<std::size_t>(core / 4)] |= 1 << core % 4;
  std::string mask = "0x";
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) mask += "0123456789abcdef"[*digit];
  return mask;
}

double gflops_of(const tenon::NetworkTiming& timing) {
  tenon::Index macs = 0;
  for (const tenon::PlanSummary::Step& step : timing.plan.steps) macs += step.macs;
  return 2e-6 * static_cast<double>(macs) / timing.median_ms;
}

/// What a network and a single call both report.
Json timing_as_json(const std::string& name, const tenon::Context& context, const tenon::Timing& timing) {
  return {{"model", name},
          {"device", context.device()},
          {"threads", context.threads()},
          {"isa", context.isa()},
          {"cores", cores_of(context)},
          {"mask", mask_of(context)},
          {"pinned", !context.cores().empty()},
          {"median_ms", timing.median_ms},
          {"quiet_ms", timing.quiet_ms},
          {"stable", timing.stable()},
          {"doubts", timing.doubts},
          {"low_ms", timing.low_ms},
          {"high_ms", timing.high_ms},
          {"min_ms", timing.min_ms},
          {"p10_ms", timing.p10_ms},
          {"p90_ms", timing.p90_ms},
          {"p99_ms", timing.p99_ms},
          {"runs", timing.runs},
          {"warm_up_runs", timing.warm_up_runs},
          {"first_run_ms", timing.first_run_ms},
          {"verdict", name_of(timing.verdict)},
          {"speedup", timing.speedup},
          {"speedup_low", timing.speedup_low},
          {"speedup_high", timing.speedup_high},
          {"kernels_compiled", context.gpu_activity().kernels_compiled},
          {"layers_tuned", context.gpu_activity().layers_tuned}};
}

Json result_as_json(const Entry& entry, const tenon::NetworkTiming& timing) {
  Json result = timing_as_json(entry.name, entry.trial.context, timing);
  result.update({{"streams", entry.trial.streams},
                 {"fps", timing.frames_per_second()},
                 {"gflops", gflops_of(timing)},
                 {"load_ms", entry.load_ms},
                 {"compile_ms", timing.compile_ms},
                 {"peak_bytes", timing.peak_bytes},
                 {"choice", timing.plan.choice}});
  return result;
}

/// As many decimals as give three or four digits.
std::string milliseconds(double ms) {
  return with_decimals(ms, ms < 0.01 ? 5 : ms < 0.1 ? 4 : ms < 1 ? 3 : ms < 100 ? 2 : 1);
}

void print_tables(const std::vector<Entry>& entries, const std::vector<tenon::NetworkTiming>& timings) {
  const bool compares = entries.size() > 1;
  Table steady({">#", "model", "device", ">threads", ">median ms", ">95% interval", ">quiet", ">p10", ">p90", ">p99",
                ">per s", ">GFLOP/s", "stable", compares ? "beside 1" : " "});
  Table start({">#", ">load ms", ">compile ms", ">first run ms", ">warm-up runs", ">timed runs", ">peak memory",
               "cores", "on"});
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const tenon::NetworkTiming& timing = timings[i];
    const tenon::Context& context = entries[i].trial.context;
    steady.add({text(i + 1), shortened(entries[i].name), context.device(), text(context.threads()),
                milliseconds(timing.median_ms), milliseconds(timing.low_ms) + " to " + milliseconds(timing.high_ms),
                milliseconds(timing.quiet_ms), milliseconds(timing.p10_ms), milliseconds(timing.p90_ms),
                milliseconds(timing.p99_ms), with_decimals(timing.frames_per_second(), 1),
                with_decimals(gflops_of(timing), 1), timing.stable() ? "yes" : "no",
                i == 0 ? "" : text(with_decimals(timing.speedup, 2), "x the speed: ", name_of(timing.verdict))});
    start.add({text(i + 1), with_decimals(entries[i].load_ms, 1), with_decimals(timing.compile_ms, 1),
               milliseconds(timing.first_run_ms), text(timing.warm_up_runs), text(timing.runs),
               abbreviated(timing.peak_bytes, "B"),
               text(context.cores().empty() ? "any of " : "pinned to ", cores_of(context), " (", mask_of(context), ')'),
               context.gpu_name().empty() ? context.isa() : context.gpu_name()});
  }
  steady.print();
  results() << '\n';
  start.print();
  std::string remarks;
  if (const int streams = entries[0].trial.streams; streams > 1)
    remarks += text("With ", streams, " streams, the times are from one result to the next.\n");
  for (std::size_t i = 0; i < timings.size(); ++i) {
    if (!timings[i].plan.choice.empty()) remarks += text(i + 1, ": ", printable(timings[i].plan.choice), '\n');
    for (const std::string& doubt : timings[i].doubts) remarks += text(i + 1, " is not stable: ", doubt, ".\n");
  }
  if (!remarks.empty()) results() << '\n' << remarks;
}

tenon::Profile profile_of(const tenon::NetworkTiming& timing, const BenchArguments& arguments) {
  show_progress("profiling");
  const std::vector<tenon::AnyTensor> tensors = random_inputs(timing.plan);
  return tenon::profile(timing.network, {tensors.begin(), tensors.end()}, std::min(arguments.seconds.value_or(2), 2.0));
}

/// Each layer's row starts with what tells its entry from the others.
Json rows_of_all(const Json& list) {
  Json rows = Json::array();
  for (const Json& result : list) {
    for (const Json& layer : result["profile"]["layers"]) {
      rows.push_back({{"model", result["model"]}, {"context", result["device"]}, {"threads", result["threads"]}});
      rows.back().update(layer);
    }
  }
  return rows;
}

/// Operations that are not all models of one layer. Each is timed as a program would call it.
void bench_calls(const SharedFlags& flags, const BenchArguments& arguments) {
  if (arguments.profile || !arguments.trace.empty() || arguments.streams > 1)
    fail(
        "--profile, --trace and --streams are for networks, but these operations are timed as single calls: leave them "
        "out");
  const std::vector<tenon::Context> contexts = open_contexts(flags, arguments);
  std::vector<SingleCall> calls;
  std::vector<std::function<void()>> runs;
  for (const std::string& op : arguments.ops)
    for (const OpCase& one : sweep_of(arguments.op, arguments.shapes))
      for (const tenon::Context& context : contexts)
        runs.push_back(std::move(calls.emplace_back(single_call(op, one.arguments, one.shapes, context)).run));
  const std::vector<tenon::Timing> timings = tenon::benchmark(runs, options_for(arguments));

  Json list = Json::array();
  Table table({">#", "call", "device", ">threads", ">median ms", ">95% interval", ">quiet", ">GB/s", "stable",
               calls.size() > 1 ? "beside 1" : " "});
  std::string remarks;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const tenon::Timing& timing = timings[i];
    const double gb_per_s = 1e-6 * static_cast<double>(calls[i].bytes) / timing.median_ms;
    list.emplace_back(timing_as_json(calls[i].name, calls[i].context, timing))["gb_per_s"] = gb_per_s;
    table.add({text(i + 1), calls[i].name, calls[i].context.device(), text(calls[i].context.threads()),
               milliseconds(timing.median_ms), milliseconds(timing.low_ms) + " to " + milliseconds(timing.high_ms),
               milliseconds(timing.quiet_ms), with_decimals(gb_per_s, 1), timing.stable() ? "yes" : "no",
               i == 0 ? "" : text(with_decimals(timing.speedup, 2), "x the speed: ", name_of(timing.verdict))});
    for (const std::string& doubt : timing.doubts) remarks += text(i + 1, " is not stable: ", doubt, ".\n");
  }
  if (flags.json) return print({{"results", list}});
  if (arguments.csv) return print_csv(list);
  table.print();
  if (!remarks.empty()) results() << '\n' << remarks;
}

}  // namespace

void bench(const SharedFlags& flags, const BenchArguments& arguments) {
  const auto is_a_model = [&](const std::string& op) { return is_one_layer(op, arguments.op); };
  if (!std::all_of(arguments.ops.begin(), arguments.ops.end(), is_a_model)) return bench_calls(flags, arguments);
  std::vector<Entry> entries = entries_for(flags, arguments);
  if (!arguments.trace.empty() && entries.size() > 1)
    fail("a trace is of one run: give one model, one device and one thread count");
  const OutputFiles files(entries[0].trial.model);
  if (!arguments.trace.empty()) files.check(arguments.trace);
  std::vector<tenon::NetworkTrial> trials;
  trials.reserve(entries.size());
  for (Entry& entry : entries) {
    trials.push_back(entry.trial);
    entry.trial.model = {};  // so that a network can let go of the weights that it has packed
  }
  const std::vector<tenon::NetworkTiming> timings =
      tenon::benchmark_networks(std::move(trials), options_for(arguments));

  std::vector<tenon::Profile> profiles;
  Json list = Json::array();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (timings[i].plan.choice.empty()) report_fallbacks(entries[i].trial.context, timings[i].plan);
    list.push_back(result_as_json(entries[i], timings[i]));
    if (!arguments.profile && arguments.trace.empty()) continue;
    list.back()["profile"] = to_json(profiles.emplace_back(profile_of(timings[i], arguments)), timings[i]);
  }
  if (!arguments.trace.empty()) files.write(arguments.trace, tenon::chrome_trace(profiles[0]));

  if (flags.json) return print({{"results", list}});
  if (arguments.csv) return print_csv(profiles.empty() ? list : rows_of_all(list));
  print_tables(entries, timings);
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    results() << "\nProfile of " << i + 1 << ":\n";
    print_profile(profiles[i], timings[i]);
  }
}

}  // namespace cli
