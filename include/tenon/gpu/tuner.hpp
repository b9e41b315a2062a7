// Picks among the ways to run a layer by timing them on the user's device, and remembers the winner.
#pragma once

#include "tenon/base/stopwatch.hpp"
#include "tenon/gpu/order.hpp"
#include "tenon/gpu/task.hpp"

namespace tenon::detail::gpu {

struct Variant {
  std::string name;
  std::function<void(Task&)> add_to;
};

TENON_LAZY class Tuner {
 public:
  /// `layer` holds all that the choice depends on. The variants come with the likeliest winners first.
  Tuner(Task& task, std::string layer, const std::vector<Variant>& variants)
      : task_(task),
        gpu_(task.gpu()),
        layer_(std::move(layer) + (gpu_.settings.uses_half ? " in fp16" : "")),
        variants_(variants) {}

  static constexpr std::size_t max_timed = 7;

  /// Adds the best variant that works to the task. `work` is the layer's multiply-adds.
  void choose(Index work) {
    if (task_.is_refused()) return;
    const bool pays = work >= min_work && gpu_.settings.tuning_seconds > 0;
    const std::string wanted = !task_.forced().empty() ? task_.forced() : pays ? best_known() : "";
    std::string first_problem;
    for (const bool any : {false, true}) {
      for (const Variant& variant : variants_) {
        if (!any && variant.name != wanted) continue;
        Task trial = task_;
        variant.add_to(trial);
        if (!trial.is_refused()) return static_cast<void>(task_ = trial);
        if (first_problem.empty()) first_problem = trial.problem();
      }
    }
    task_.refuse(first_problem);
  }

 private:
  static constexpr Index min_work = 4'000'000;  // below this, starting a kernel takes longer than running it

  std::string best_known() {
    const std::string key = text(gpu_.identity(), "tuning ", layer_);
    std::string& choice = gpu_.choices[layer_];
    if (choice.empty()) choice = gpu_.cache.load(key);
    // A layer that the time did not reach is noted as such, so that the next process does not tune in its turn.
    const std::string untuned = text("untuned in ", gpu_.settings.tuning_seconds, " s");
    const bool is_settled = choice == untuned || (!choice.empty() && choice.rfind("untuned", 0) != 0);
    if (is_settled || task_.signature().runs_once || task_.signature().sizes == Sizes::changed) return choice;
    choice = gpu_.seconds_tuned < gpu_.settings.tuning_seconds ? fastest() : untuned;
    gpu_.cache.store(key, choice);
    return choice;
  }

  std::string fastest() {
    gpu_.report(text("tuning ", layer_, " (", std::lround(gpu_.seconds_tuned), " of at most ",
                     gpu_.settings.tuning_seconds, " s)"));
    ++gpu_.activity.layers_tuned;
    const BoundKernel memory = trial_memory();
    const double start = seconds_now();
    const double spent_before = gpu_.seconds_tuned;  // a variant may tune its own parts, which is part of this time
    std::string best;
    double best_seconds = 0;
    std::size_t timed = 0;
    for (const Variant& variant : variants_) {
      if (timed == max_timed || gpu_.seconds_tuned >= gpu_.settings.tuning_seconds) break;
      Task trial = task_;
      trial.is_trial = true;
      variant.add_to(trial);
      if (!trial.is_refused()) {
        ++timed;
        const double seconds = time(trial, memory);
        if (best.empty() || seconds < 0.97 * best_seconds) {
          best = variant.name;
          best_seconds = seconds;
        }
      }
      gpu_.seconds_tuned = spent_before + seconds_now() - start;
    }
    return best;
  }

  BoundKernel trial_memory() const {
    BoundKernel memory;
    for (std::size_t i = 0; i < fixed_inputs; ++i) {
      const Index bytes = span_bytes(task_.signature().inputs[i]);
      if (bytes == 0 || task_.signature().constants[i]) continue;
      memory.inputs[i] = {gpu_.allocate(bytes), 0, bytes};
      gpu_.queue->upload(std::vector<float>(to_size(ceil_div(bytes, 4)), 0.37F).data(), memory.inputs[i]);
    }
    memory.output = all_of(gpu_.allocate(span_bytes(task_.signature().output)));
    return memory;
  }

  double time(const Task& trial, BoundKernel memory) const {
    memory.scratch = all_of(gpu_.allocate(trial.scratch_bytes()));
    const auto min_time = [&](std::size_t repeats, int turns) {
      std::vector<Dispatch> dispatches;
      for (std::size_t i = 0; i < repeats; ++i) trial.bind(memory, dispatches);
      const RecordingPtr recording = record(*gpu_.driver, gpu_.hardware, dispatches);
      const auto run = [&] {
        gpu_.queue->submit(recording);
        gpu_.queue->wait();
      };
      return min_seconds_for(turns, run) / static_cast<double>(repeats);
    };
    const double rough = min_time(1, 2);  // the first run may compile
    // A short kernel is repeated, or the wait for it would be most of what is measured.
    return rough > 0.02 ? rough : min_time(rough < 0.001 ? 8 : 1, 3);
  }

  Task& task_;
  Gpu& gpu_;
  std::string layer_;
  const std::vector<Variant>& variants_;
};

}  // namespace tenon::detail::gpu
