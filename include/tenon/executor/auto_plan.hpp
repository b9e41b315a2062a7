// Plans a network on the device "auto": on the CPU, on the GPU and split between them, and keeps what runs fastest.
#pragma once

#include "tenon/base/statistics.hpp"
#include "tenon/executor/plan.hpp"
#include "tenon/graph/ir/print.hpp"
#include "tenon/tensor/random.hpp"

namespace tenon::detail {

/// A plan, with the memory to try it.
TENON_LAZY class PlanTrial {
 public:
  PlanTrial(std::shared_ptr<Plan<>> made, std::string given_name, const std::vector<RawView>& inputs)
      : plan(std::move(made)), name(std::move(given_name)) {
    request_.inputs = inputs;
    tensors_.reserve(inputs.size() + plan->outputs().size());
    for (RawView& input : request_.inputs)
      if (!input.base) input.base = tensors_.emplace_back(random_tensor(input.desc.type, input.desc.shape)).data();
    for (const TensorDesc& output : plan->outputs())
      request_.outputs.push_back(tensors_.emplace_back(output.type, output.shape).data());
    run();
  }

  void take_turn() {
    time_turn([&] { run(); }, /*seconds=*/0.01, /*drops_first=*/true, seconds_);
  }
  double ms() const { return 1000 * median(seconds_); }

  /// The least of a few runs, for each step.
  std::vector<double> step_ms() {
    std::vector<double> least(plan->schedule().steps(), unbounded<double>());
    for (int round = 0; round < 3; ++round) {
      std::vector<TimedEvent> events;
      plan->schedule().run(request_, &events);
      for (const TimedEvent& event : events)
        if (event.kind == EventKind::step) least[event.step] = std::min(least[event.step], 1000 * event.seconds);
    }
    return least;
  }

  std::shared_ptr<Plan<>> plan;
  std::string name;
  std::optional<Partition> partition;  ///< absent for the CPU's own plan

 private:
  void run() { plan->schedule().run(request_); }

  std::vector<AnyTensor> tensors_;
  Request request_;
  std::vector<double> seconds_;
};

TENON_LAZY class PlanChooser {
 public:
  PlanChooser(Planner<>& planner, const Segment& segment, const std::vector<RawView>& inputs)
      : planner_(planner), device_(planner.device), segment_(segment), inputs_(inputs) {}

  /// What is remembered is the partition, and then the reason.
  std::shared_ptr<Plan<>> choose() {
    const std::string subject = outline(), known = device_.calibration->recall(subject);
    if (const std::size_t gap = known.find(' '); gap != std::string::npos) {
      std::shared_ptr<Plan<>> plan = make(from_letters(known.substr(0, gap)));
      plan->explain(known.substr(gap + 1) + " That was measured earlier, and is in the cache.");
      return plan;
    }
    trials_.reserve(3);
    add_trial(std::nullopt, device_.host().name);
#if TENON_HAS_EXCEPTIONS
    try {
      add_gpu_trials();
    } catch (const Error& error) {  // not remembered, since it may be out of memory only for now
      trials_[0].plan->explain(text("Chose the CPU, since the GPU cannot run this: ", error.what(), '.'));
      return trials_[0].plan;
    }
#endif
    const PlanTrial<>& winner = race();
    std::vector<std::string> times;
    for (const PlanTrial<>& trial : trials_)
      times.push_back(text(std::round(1000 * trial.ms()) / 1000, " ms for ", trial.name));
    const std::string reason =
        text("Chose ", winner.name, ". A whole run takes ", comma_separated(times), '.',
             trials_.size() == 2 ? " By the times of the steps and transfers, no split would pay." : "");
    device_.calibration->remember(subject, to_letters(winner.partition) + ' ' + reason);
    winner.plan->explain(reason);
    return winner.plan;
  }

 private:
  /// The layers and the shapes of their weights stand for the model. Its values do not change the times.
  std::string outline() const {
    std::string all;
    for (const RawView& input : inputs_) all += text(input.desc.type, input.desc.shape, input.desc.strides);
    std::vector<ValueId> outputs;
    for (const Segment::Output& output : segment_.outputs) outputs.push_back(output.value);
    return all + listing(planner_.graph, segment_.layers, outputs);
  }

  // In the cache, each step is a 'c' or a 'g'.
  static std::string to_letters(const std::optional<Partition>& partition) {
    std::string letters;
    for (std::size_t step = 0; partition && step < partition->on_gpu.size(); ++step)
      letters += partition->on_gpu[step] ? 'g' : 'c';
    return letters;
  }
  static std::optional<Partition> from_letters(const std::string& letters) {
    Partition partition{{}};
    for (const char letter : letters) partition.on_gpu.push_back(letter == 'g');
    return letters.empty() ? std::nullopt : std::optional(partition);
  }

  std::shared_ptr<Plan<>> make(const std::optional<Partition>& partition) const {
    return std::make_shared<Plan<>>(planner_, partition ? *device_.gpu : device_.host(), segment_, inputs_,
                                    partition.value_or(Partition()));
  }

  PlanTrial<>& add_trial(const std::optional<Partition>& partition, const std::string& name) {
    trials_.emplace_back(make(partition), name, inputs_).partition = partition;
    return trials_.back();
  }

  void add_gpu_trials() {
    PlanTrial<>& whole = add_trial(Partition(), device_.gpu->name);
    const Schedule<>& schedule = whole.plan->schedule();
    // The CPU's own plan fuses differently, so it is timed on the GPU's steps.
    const std::vector<double> on_gpu = whole.step_ms(),
                              on_cpu = PlanTrial<>(make(Partition{{false}}), "", inputs_).step_ms();
    std::vector<StepCost> costs;
    for (std::size_t step = 0; step < schedule.steps(); ++step)
      costs.push_back({on_cpu[step], schedule.is_on_gpu(step) ? std::optional(on_gpu[step]) : std::nullopt});
    const Partition partition =
        cheapest_partition(costs, live_bytes(whole.plan->program()), device_.calibration->rates().gpu);
    const auto chosen = std::count(partition.on_gpu.begin(), partition.on_gpu.end(), true);
    const auto possible = std::count_if(costs.begin(), costs.end(), [](const StepCost& cost) { return cost.gpu_ms; });
    if (chosen > 0 && chosen < possible)
      add_trial(partition, text("a split with ", chosen, " of ", costs.size(), " steps on ", device_.gpu->name));
  }

  /// Short of a clear win, the simpler plan is kept.
  const PlanTrial<>& race() {
    constexpr int min_rounds = 3, max_rounds = 15;
    constexpr double max_seconds = 2, clear_win = 0.98;
    const double start = seconds_now();
    for (int round = 0; round < min_rounds || (round < max_rounds && seconds_now() - start < max_seconds); ++round)
      for (PlanTrial<>& trial : trials_) trial.take_turn();
    const PlanTrial<>* best = trials_.data();
    for (const PlanTrial<>& trial : trials_)
      if (trial.ms() < clear_win * best->ms()) best = &trial;
    return *best;
  }

  Planner<>& planner_;
  const Device& device_;
  const Segment& segment_;
  const std::vector<RawView>& inputs_;
  std::vector<PlanTrial<>> trials_;
};

}  // namespace tenon::detail
