// tenon bench
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include "common.hpp"

namespace cli {
namespace {

template <class Work>
double milliseconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double percentile(std::vector<double> values, double share) {
  const auto position = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), position, values.end());
  return *position;
}

class Contestant {
 public:
  Contestant(const tenon::Context& context, const SharedFlags& flags, std::string model,
             const std::vector<std::string>& given_shapes)
      : model_(std::move(model)) {
    tenon::PlanSummary plan;
    load_ms_ = milliseconds_for([&] {
      network_.emplace(context, open_model(model_, flags));
      plan = network_->plan(input_shapes(network_->inputs(), given_shapes));
    });
    report_fallbacks(context, plan);
    for (const auto& step : plan.steps) macs_ += step.macs;
    for (const tenon::TensorInfo& input : plan.inputs) inputs_.push_back(random_tensor(input.type, *input.shape));
    for (const tenon::TensorInfo& output : plan.outputs) outputs_.emplace_back(output.type, *output.shape);
  }

  /// The first run of a turn is not counted, since another model has had the caches.
  void take_turn(double milliseconds, bool counts) {
    const std::vector<tenon::Input> inputs(inputs_.begin(), inputs_.end());
    const std::vector<tenon::AnyMutableView> outputs(outputs_.begin(), outputs_.end());
    const auto run = [&] { network_->run_into(outputs, inputs); };
    double spent = milliseconds_for(run);
    do {
      const double time = milliseconds_for(run);
      if (counts) times_.push_back(time);
      spent += time;
    } while (spent < milliseconds);
    spent_ms_ += spent;
  }

  double spent_ms() const { return spent_ms_; }
  bool has_times() const { return !times_.empty(); }

  void report(Table& table, Json& list) const {
    const tenon::Context& context = network_->context();
    const double median = percentile(times_, 0.5), low = percentile(times_, 0.1), high = percentile(times_, 0.9);
    const double gflops = 2e-6 * static_cast<double>(macs_) / median;
    const std::string doubt = instability(median);
    table.add({model_, with_decimals(median, 3), with_decimals(low, 3), with_decimals(high, 3),
               with_decimals(gflops, 1), text(times_.size()), with_decimals(load_ms_, 1),
               doubt.empty() ? "yes" : "no: " + doubt});
    list.push_back({{"model", model_},
                    {"device", context.device()},
                    {"threads", context.threads()},
                    {"isa", context.isa()},
                    {"median_ms", median},
                    {"stable", doubt.empty()},
                    {"p10_ms", low},
                    {"p90_ms", high},
                    {"runs", times_.size()},
                    {"load_ms", load_ms_},
                    {"gflops", gflops},
                    {"kernels_compiled", context.gpu_activity().kernels_compiled},
                    {"layers_tuned", context.gpu_activity().layers_tuned}});
  }

 private:
  /// Why the median should not be trusted, or nothing.
  std::string instability(double median) const {
    if (times_.size() < 10) return "too few runs; raise --seconds";
    const auto middle = times_.begin() + static_cast<std::ptrdiff_t>(times_.size() / 2);
    const double drift = percentile({middle, times_.end()}, 0.5) - percentile({times_.begin(), middle}, 0.5);
    if (std::abs(drift) > 0.05 * median) return "the two halves differ by over 5%";
    if (percentile(times_, 0.75) - percentile(times_, 0.25) > 0.1 * median) return "the middle runs spread over 10%";
    return "";
  }

  std::string model_;
  std::optional<tenon::Network> network_;
  std::vector<tenon::AnyTensor> inputs_, outputs_;
  tenon::Index macs_ = 0;
  double load_ms_ = 0, spent_ms_ = 0;
  std::vector<double> times_;
};

}  // namespace

void bench(const SharedFlags& flags, const BenchArguments& arguments) {
  const tenon::Context context = open_context(flags);
  std::vector<Contestant> contestants;
  contestants.reserve(arguments.models.size());
  for (const std::string& model : arguments.models) contestants.emplace_back(context, flags, model, arguments.shapes);

  // Short turns give each model the same share of whatever else the machine is doing.
  const double budget_ms = arguments.seconds * 1000, turn_ms = std::min(budget_ms / 10, 250.0);
  for (Contestant& contestant : contestants) contestant.take_turn(turn_ms, /*counts=*/false);
  const auto wants_more = [&](const Contestant& one) { return !one.has_times() || one.spent_ms() < budget_ms; };
  while (std::any_of(contestants.begin(), contestants.end(), wants_more))
    for (Contestant& contestant : contestants)
      if (wants_more(contestant)) contestant.take_turn(turn_ms, /*counts=*/true);

  Table table({"model", ">median ms", ">p10", ">p90", ">GFLOP/s", ">runs", ">load ms", "stable"});
  Json list = Json::array();
  for (const Contestant& contestant : contestants) contestant.report(table, list);
  if (flags.json) return print({{"results", list}});
  results() << "On " << describe(context) << ":\n";
  table.print();
}

}  // namespace cli
