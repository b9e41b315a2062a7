// The plans of one segment, by the shapes of its inputs, and the requests that wait to run them again.
#pragma once

#include <list>

#include "tenon/executor/auto_plan.hpp"

namespace tenon::detail {

TENON_LAZY class PlanCache {
 public:
  /// A request, for as long as one run lasts. Moving a node between lists allocates nothing, and cannot fail.
  class Lease {
   public:
    explicit Lease(PlanCache& cache) : cache_(cache) {
      const BriefLock lock(&cache_);
      if (cache_.idle_.empty()) cache_.idle_.emplace_front();
      request_.splice(request_.begin(), cache_.idle_, cache_.idle_.begin());
    }
    ~Lease() {
      request().device_inputs.clear();
      request().device_outputs.clear();
      const BriefLock lock(&cache_);
      cache_.idle_.splice(cache_.idle_.begin(), request_);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Request& request() { return request_.front(); }

    /// For the request's inputs. It then has a place for each output.
    std::shared_ptr<const Plan<>> plan() {
      if (cache_.planner_.device.accelerator) request().close_gaps();
      request().outputs.resize(cache_.segment_.outputs.size());
      return cache_.plan_for(request().inputs);
    }

   private:
    PlanCache& cache_;
    std::list<Request> request_;
  };

  PlanCache(Planner<>& planner, const Segment& segment) : planner_(planner), segment_(segment) {}

  /// Before the first plan.
  void expect_fixed_sizes() { sizes_ = Sizes::fixed; }

  std::shared_ptr<const Plan<>> plan_for(const std::vector<RawView>& inputs) {
    if (auto plan = known_plan(inputs)) return plan;
    const auto one_planner = planner_.one_at_a_time.lock();  // runs of known plans go on meanwhile
    if (auto plan = known_plan(inputs)) return plan;
    planner_.folded.forget_unused();
    planner_.sizes = sizes_;
    std::shared_ptr<const Plan<>> plan =
        planner_.device.kind == Device::Kind::automatic
            ? PlanChooser<>(planner_, segment_, inputs).choose()
            : std::make_shared<Plan<>>(planner_, planner_.device, segment_, inputs, Partition());
    std::list<std::shared_ptr<const Plan<>>> evicted;  // destroyed after the lock, since that can call a driver
    const BriefLock lock(this);
    plans_.push_front(plan);
    if (sizes_ == Sizes::open) sizes_ = Sizes::changed;
    bytes_ += plan->own_bytes();
    while (plans_.size() > min_plans && (bytes_ > spare_bytes || planner_.device.accelerator)) {
      bytes_ -= plans_.back()->own_bytes();
      evicted.splice(evicted.end(), plans_, std::prev(plans_.end()));
    }
    return plan;
  }

 private:
  /// Enough for an image pyramid. Plans share their packed weights, so each costs little.
  static constexpr std::size_t min_plans = 16;
  /// On the CPU, tiny plans stay beyond that: what follows a suppression has one for each number of boxes.
  static constexpr Index spare_bytes = 8 << 20;

  std::shared_ptr<const Plan<>> known_plan(const std::vector<RawView>& inputs) {
    const BriefLock lock(this);
    const auto found =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& plan) { return plan->suits(inputs); });
    if (found == plans_.end()) return nullptr;
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }

  Planner<>& planner_;
  const Segment& segment_;
  std::list<std::shared_ptr<const Plan<>>> plans_;  ///< the most recently used first
  Index bytes_ = 0;
  Sizes sizes_ = Sizes::open;
  std::list<Request> idle_;
};

/// One for each segment of a graph, by Part::number.
using PlanCaches = std::vector<std::unique_ptr<PlanCache<>>>;

TENON_SETUP void add_plan_caches(Planner<>& planner, const Routine& routine, PlanCaches& caches) {
  for (const Part& part : routine.parts) {
    for (const Routine& inner : part.routines) add_plan_caches(planner, inner, caches);
    if (part.kind != Part::Kind::segment) continue;
    caches.resize(std::max(caches.size(), part.number + 1));
    caches[part.number] = std::make_unique<PlanCache<>>(planner, part.segment);
  }
}

}  // namespace tenon::detail
