// Runs the parts of a network whose shapes depend on data, one after the other.
//
// A segment runs the plan for the shapes that its inputs turn out to have. A layer between segments is lowered with its
// inputs as constants, so that constant folding computes it: it needs no second implementation for run time.
#pragma once

#include "tenon/executor/control_flow.hpp"
#include "tenon/executor/plan_cache.hpp"
#include "tenon/executor/run_record.hpp"

namespace tenon::detail {

/// The state of one run.
TENON_LAZY class Interpreter {
 public:
  /// The token and the record may be null.
  Interpreter(const Planner<>& planner, const PlanCaches& caches, const RunControl& control, RunRecord<>* record)
      : device_(planner.device),
        graph_(planner.graph),
        caches_(caches),
        control_(control),
        record_(record),
        frame_(graph_, device_.memory_budget),
        control_flow_(
            frame_, [this](const Routine& routine) { run(routine); }, record ? record->spare_extent : 0),
        is_counted_(caches.size()) {}
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// It reads the caller's memory in place, unless that has gaps or another type.
  void set_input(ValueId value, const RawView& given) {
    const DataType type = type_inside(graph_, value, given.desc.type);
    frame_.allowance().check(given.desc);
    const bool fits = type == given.desc.type && is_dense(given.desc);
    frame_.set(value, fits ? std::make_shared<const Constant>(type, given.desc.shape, given.base, nullptr)
                           : make_constant(given, type));
  }

  const Constant& operator[](ValueId value) const { return *frame_[value]; }

  void run(const Routine& routine) {
    stop_if_cancelled(control_.token);  // even a body with no parts can loop
    for (const Part& part : routine.parts) run(part);
  }

  void run(const Part& part) {
    if (part.kind == Part::Kind::segment) {
      run_segment(part);
    } else {
      with_error_context([&] { return part.layer().label(); }, [&] { run_layer(part); });
    }
    for (const ValueId value : part.expired) frame_.set(value, nullptr);
  }

  /// Gives the request a segment's inputs, and returns the plan for them.
  std::shared_ptr<const Plan<>> bind(const Part& part, typename PlanCache<>::Lease& lease) {
    std::vector<RawView>& inputs = lease.request().inputs;
    inputs.clear();
    for (const Segment::Input& input : part.segment.inputs) inputs.push_back(frame_[input.value]->raw());
    std::shared_ptr<const Plan<>> plan = lease.plan();
    if (!is_counted_[part.number]) frame_.count(plan->bytes());
    is_counted_[part.number] = true;
    return plan;
  }

  /// Once the request has memory for the outputs too.
  void execute(const Part& part, const Plan<>& plan, Request& request) {
    std::vector<TimedEvent> events;
    plan.schedule().run(request, control_.events ? &events : nullptr, control_.token);
    if (record_)
      record_->add(
          part, [&] { return plan.summary(); }, events);
  }

 private:
  void run_segment(const Part& part) {
    typename PlanCache<>::Lease lease(*caches_[part.number]);
    const std::shared_ptr<const Plan<>> plan = bind(part, lease);
    for (std::size_t port = 0; port < plan->outputs().size(); ++port) {
      const SharedTensor output = share({plan->outputs()[port].type, plan->outputs()[port].shape});
      lease.request().outputs[port] = output->data();
      frame_.set(part.segment.outputs[port].value, output);
    }
    execute(part, *plan, lease.request());
  }

  void run_layer(const Part& part) {
    const bool has_routines = !part.routines.empty();
    double seconds = 0;
    if (has_routines) {
      control_flow_.run(part);  // whose parts have their own times
    } else {
      const Stopwatch watch(control_.events ? &seconds : nullptr);
      evaluate(part);
    }
    if (record_) record_->add(part, [&] { return summary_of(part); }, {{EventKind::step, 0, 0, seconds}});
  }

  void evaluate(const Part& part) {
    if (part.kind == Part::Kind::selection)
      expect_cpu_fallback(device_, "a GPU has no layers whose shapes depend on data");
    const Layer& layer = part.layer();
    Builder builder(evaluator_on(device_.host()), Builder::Target::reference, graph_.limits);
    builder.spare_extent = record_ ? record_->spare_extent : 0;
    ValueOperands values;
    for_each_read(layer, [&](ValueId value) { values[value] = builder.constant(frame_[value]); });
    lower_layer(builder, graph_, values, layer);
    for (const ValueId value : layer.outputs)
      if (value != no_value)
        frame_.set(value, share(DenseStorage({builder.constant_for(values[value])->data(), values[value].desc})));
  }

  TENON_COLD PlanSummary summary_of(const Part& part) const {
    const Layer& layer = part.layer();
    const char* const algorithm = part.routines.empty() ? "shape from data" : "control flow";
    PlanSummary::Step row{layer.name,          {layer.type}, layer.name, result_name(graph_, layer),
                          device_.host().name, algorithm,    {},         {}};
    if (layer.input(0) != no_value) row.input_shape = frame_[layer.input(0)]->shape();
    for (auto value = layer.outputs.rbegin(); value != layer.outputs.rend(); ++value)
      if (*value != no_value) row.output_shape = frame_[*value]->shape();
    PlanSummary summary;
    summary.steps.push_back(std::move(row));
    return summary;
  }

  const Device& device_;
  const Graph& graph_;
  const PlanCaches& caches_;
  RunControl control_;
  RunRecord<>* record_;
  RunFrame<> frame_;
  ControlFlow<> control_flow_;
  std::vector<bool> is_counted_;  ///< for each segment, whether the frame knows of its plan's memory
};

}  // namespace tenon::detail
