// What a run of several parts did, as one summary and one list of times.
#pragma once

#include "tenon/executor/plan.hpp"

namespace tenon::detail {

/// A part that runs many times, in a loop, has the rows of its first turn and the time and work of all its turns.
TENON_LAZY class RunRecord {
 public:
  /// See Builder::spare_extent.
  Index spare_extent = 0;

  /// `describe()` gives the part's summary, and `events` count its steps from 0.
  void add(const Part& part, const std::function<PlanSummary()>& describe, const std::vector<TimedEvent>& events) {
    if (entries_.count(&part) == 0) start_entry(part, describe(), events);
    Entry& entry = entries_[&part];
    ++entry.turns;
    for (std::size_t i = 0; i < events.size() && entry.events > 0; ++i)  // a later turn may have another plan
      events_[entry.first_event + std::min(i, entry.events - 1)].seconds += events[i].seconds;
  }

  const std::vector<TimedEvent>& events() const { return events_; }

  PlanSummary summary() const {
    PlanSummary all = summary_;
    all.depends_on_data = true;
    for (const auto& part : entries_) {
      const Entry& entry = part.second;
      for (std::size_t i = entry.first_step; i < entry.first_step + entry.steps; ++i) {
        all.steps[i].macs *= entry.turns;
        all.steps[i].bytes *= entry.turns;
      }
    }
    return all;
  }

 private:
  struct Entry {
    std::size_t first_step, steps, first_event, events;
    Index turns;
  };

  void start_entry(const Part& part, const PlanSummary& own, const std::vector<TimedEvent>& events) {
    const std::size_t first = summary_.steps.size();
    entries_[&part] = {first, own.steps.size(), events_.size(), events.size(), 0};
    for (const TimedEvent& event : events) events_.push_back({event.kind, first + event.step, event.bytes, 0});
    summary_.steps.insert(summary_.steps.end(), own.steps.begin(), own.steps.end());
    summary_.arena_bytes += own.arena_bytes;
    summary_.weight_bytes += own.weight_bytes;
    summary_.table_bytes += own.table_bytes;

    // The sentences are those of the part that does the most work.
    Index macs = 0;
    for (const PlanSummary::Step& step : own.steps) macs += step.macs;
    if (macs <= most_macs_) return;
    most_macs_ = macs;
    summary_.choice = own.choice;
    summary_.precision = own.precision;
  }

  std::map<const Part*, Entry> entries_;
  PlanSummary summary_;
  std::vector<TimedEvent> events_;
  Index most_macs_ = -1;
};

}  // namespace tenon::detail
