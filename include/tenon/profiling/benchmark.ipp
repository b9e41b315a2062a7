// Runs benchmarks.
#pragma once

#include "tenon/cpu/platform/cpu.hpp"
#include "tenon/profiling/core_probe.hpp"
#include "tenon/profiling/probe_record.hpp"
#include "tenon/profiling/verdicts.hpp"
#include "tenon/profiling/workload.hpp"
#include "tenon/tensor/random.hpp"

namespace tenon {
namespace detail {

TENON_LAZY class Contestant {
 public:
  /// Each call of `work` does `frames` runs, on the threads of `cpu` if there is one.
  explicit Contestant(std::function<void()> work, Index frames = 1, std::shared_ptr<const Cpu> cpu = {})
      : work_(std::move(work)), cpu_(cpu ? std::move(cpu) : std::make_shared<Cpu>(Isa::scalar, 1)), frames_(frames) {}

  /// Until two turns in a row are no faster than the best before them.
  void warm_up(double turn_seconds, double max_seconds) {
    spent_ = seconds_for(work_);
    double best = timing_.first_run_ms = 1000 * spent_ / static_cast<double>(frames_);
    for (int settled = 0; settled < 2 && spent_ < max_seconds;) {
      take_turn(turn_seconds, false);
      settled = turns_.back() < 0.97 * best ? 0 : settled + 1;
      best = std::min(best, turns_.back());
      // Reading the clock takes tens of nanoseconds, so very short runs are timed in groups.
      group_ = static_cast<Index>(std::clamp(0.01 / best, 1.0, 1e4));
    }
    timing_.warm_up_runs = frames_ + std::exchange(timing_.runs, 0);
    samples_.clear();
    probed_.clear();
    turns_.clear();
    spent_ = 0;
  }

  void take_turn(double seconds, bool follows_another) {
    const Stopwatch watch(&spent_);
    const auto run_group = [&] {
      for (Index run = 0; run < group_; ++run) work_();
    };
    std::vector<double> times;
    time_turn(run_group, seconds, follows_another, times);
    for (double& time : times) time = std::max(1000 * time / static_cast<double>(group_ * frames_), 1e-9);
    for (int probe = 0; probe < probes_for_each_turn; ++probe) probes_.push_back(probe_cores(cpu_->pool));
    timing_.runs += group_ * frames_ * to_index(times.size());
    samples_.insert(samples_.end(), times.begin(), times.end());
    turns_.push_back(median(times));
    probed_.push_back({median({probes_.end() - probes_for_each_turn, probes_.end()}), std::move(times)});
  }

  const std::vector<double>& turns() const { return turns_; }
  double spent() const { return spent_; }

  Timing result(const std::vector<std::string>& doubts_about_machine) const {
    Timing timing = timing_;
    const auto [low, high] = median_interval(turns_);
    timing.median_ms = median(samples_);
    timing.low_ms = std::min(low, timing.median_ms);
    timing.high_ms = std::max(high, timing.median_ms);
    timing.min_ms = percentile(samples_, 0);
    timing.quiet_ms = quiet_time(probed_);
    timing.p10_ms = percentile(samples_, 0.1);
    timing.p90_ms = percentile(samples_, 0.9);
    timing.p99_ms = percentile(samples_, 0.99);
    timing.doubts = doubts_about_machine;
    for (const auto& more :
         {doubts_about_cores(probes_, recent_best_probe(cpu_->pool, best_probe(probes_))), doubts_about(turns_)})
      timing.doubts.insert(timing.doubts.end(), more.begin(), more.end());
    return timing;
  }

 private:
  static constexpr int probes_for_each_turn = 12;

  std::function<void()> work_;
  std::shared_ptr<const Cpu> cpu_;
  Timing timing_;
  Index frames_, group_ = 1;
  double spent_ = 0;
  std::vector<double> samples_, turns_, probes_;
  std::vector<ProbedTurn> probed_;
};

/// Several requests at once on one network. Each call has them share out a few frames each.
TENON_LAZY class Streams {
 public:
  Streams(const Network& network, const PlanSummary& plan, int count) : pool_(count) {
    for (int stream = 0; stream < count; ++stream) workloads_.push_back(std::make_shared<Workload<>>(network, plan));
  }

  Index frames() const { return workloads_.size() == 1 ? 1 : 4 * to_index(workloads_.size()); }

  void run_alone() const { workloads_[0]->run(); }

  void run() const {
    if (frames() == 1) return run_alone();
    std::vector<std::exception_ptr> errors(workloads_.size());
    pool_.run(frames(), pool_.threads(), [&](Index, int stream) {
#if TENON_HAS_EXCEPTIONS
      try {
        workloads_[to_size(stream)]->run();
      } catch (...) {
        errors[to_size(stream)] = std::current_exception();
      }
#else
      workloads_[to_size(stream)]->run();
#endif
    });
    for (const std::exception_ptr& error : errors)
      if (error) std::rethrow_exception(error);
  }

 private:
  ThreadPool pool_;
  std::vector<std::shared_ptr<Workload<>>> workloads_;
};

/// Threads that outnumber the cores wait for each other, for as long as the scheduler likes.
TENON_LAZY void doubt_crowding(const NetworkTrial& trial, Timing& timing) {
  const Context& context = trial.context;
  const Index allowed = to_index(context.usable_cores().size());
  const Index cores = std::min(allowed, SystemFiles().core_quota()), threads = context.threads() + trial.streams - 1;
  if (context.gpu_name().empty() && threads > cores)
    timing.doubts.push_back(text("too many threads: ", threads, " share ", counted(to_size(cores), "core")));
}

TENON_LAZY std::vector<Timing> time_in_turns(std::vector<Contestant<>> all, const BenchmarkOptions& options) {
  if (!(options.max_seconds > 0 && options.min_seconds >= 0 && options.tolerance >= 0))
    fail("a benchmark needs some time: give max_seconds above 0, and no negative option");
  const double turn_seconds = std::min(options.max_seconds / 60, 0.04);
  std::vector<Contestant<>*> order;
  order.reserve(all.size());
  for (Contestant<>& one : all) order.emplace_back(&one)->warm_up(turn_seconds, options.max_seconds / 4);

  // One whose time is up sits out the later rounds, so that a slow one does not starve the rest of turns.
  const auto is_out = [&](const Contestant<>* one) {
    return one->turns().size() >= 3 && one->spent() >= options.max_seconds;
  };
  const auto is_known = [&](const Contestant<>* one) {
    return one->spent() >= options.min_seconds && one->turns().size() >= 2 * fewest_for_interval &&
           uncertainty(one->turns()) <= options.tolerance;
  };
  MachineWatch<> watch;
  Index draws = 0;
  const Contestant<>* latest = order.empty() ? nullptr : order.back();
  while (!std::all_of(order.begin(), order.end(), is_known)) {
    for (std::size_t left = order.size(); left > 1; --left)  // a shuffle
      std::swap(order[left - 1], order[static_cast<std::size_t>(random_bits(0, draws++) % left)]);
    for (Contestant<>* one : order) {
      watch.look();
      one->take_turn(turn_seconds, std::exchange(latest, one) != one);
    }
    order.erase(std::remove_if(order.begin(), order.end(), is_out), order.end());
    double done = 0;
    for (const Contestant<>& one : all) done += std::min(one.spent() / options.max_seconds, 1.0);
    if (options.on_progress) options.on_progress(done / static_cast<double>(all.size()));
  }
  watch.look();

  const std::vector<std::string> doubts = watch.doubts();
  std::vector<Timing> timings;
  for (const Contestant<>& one : all) {
    timings.push_back(one.result(doubts));
    if (timings.size() > 1) compare_rounds(all[0].turns(), one.turns(), timings.back());
  }
  return timings;
}

}  // namespace detail

TENON_DEFINE std::vector<Timing> benchmark(const std::vector<std::function<void()>>& contestants,
                                           const BenchmarkOptions& options) {
  if (std::any_of(contestants.begin(), contestants.end(), [](const auto& work) { return !work; }))
    detail::fail("one of the contestants is an empty function");
  return detail::time_in_turns(std::vector<detail::Contestant<>>(contestants.begin(), contestants.end()), options);
}

TENON_DEFINE std::vector<NetworkTiming> benchmark_networks(std::vector<NetworkTrial> trials,
                                                           const BenchmarkOptions& options) {
  std::vector<NetworkTiming> results;
  std::vector<detail::Contestant<>> contestants;
  for (NetworkTrial& trial : trials) {
    if (trial.streams < 1 || trial.streams > detail::ThreadPool::max_threads)
      detail::fail("cannot run ", trial.streams, " streams: ask for 1 to ", detail::ThreadPool::max_threads);
    const double start = detail::seconds_now();
    const Network network(trial.context, std::move(trial.model));
    const PlanSummary plan = network.plan(trial.input_shapes);
    results.push_back({{}, network, plan, 1000 * (detail::seconds_now() - start), plan.peak_bytes(trial.streams)});
    const auto streams = std::make_shared<detail::Streams<>>(network, plan, trial.streams);
    results.back().first_run_ms = 1000 * detail::seconds_for([&] { streams->run_alone(); });
    contestants.emplace_back([streams] { streams->run(); }, streams->frames(), detail::backend_of(trial.context).cpu);
  }
  std::vector<Timing> timings = detail::time_in_turns(std::move(contestants), options);
  for (std::size_t i = 0; i < results.size(); ++i) {
    timings[i].first_run_ms = results[i].first_run_ms;
    timings[i].warm_up_runs += 1;
    detail::doubt_crowding(trials[i], timings[i]);
    static_cast<Timing&>(results[i]) = timings[i];
  }
  return results;
}

}  // namespace tenon
