// What a Network points to: the weights, the parts that the graph is cut into, and the plans made so far.
#pragma once

#include "tenon/base/float_mode.hpp"
#include "tenon/executor/interpreter.hpp"
#include "tenon/graph/plan/segmentation.hpp"

namespace tenon::detail {

TENON_LAZY void check_input(const TensorInfo& port, const TensorDesc& given) {
  const bool converts = is_floating(given.type) && is_floating(port.type);
  if (port.accepts(given.shape) && (given.type == port.type || converts)) return;
  fail("input '", port.name, "' must be ", port.type_and_shape(), ", but was given ", given.type, ' ', given.shape,
       port.accepts(given.shape) ? ": convert it to that type" : "");
}

/// Checks the caller's inputs, and calls `bind(port, position)` for each.
template <class Bind>
void bind_inputs(const std::vector<TensorInfo>& ports, const Input* inputs, std::size_t count, const Bind& bind) {
  const auto is_named = [&](std::size_t port, std::size_t among) {
    return std::any_of(inputs, inputs + among, [&](const Input& input) { return input.name == ports[port].name; });
  };
  std::size_t unnamed = 0;
  const auto next_unnamed = [&] {
    while (unnamed < ports.size() && !ports[unnamed].name.empty() && is_named(unnamed, count)) ++unnamed;
    return unnamed++;
  };
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& name = inputs[i].name;
    const std::size_t port = name.empty() ? next_unnamed() : find_port("input", ports, name);
    if (port >= ports.size()) fail("the model takes ", counted(ports.size(), "input"), ", but was given ", count);
    if (!name.empty() && is_named(port, i)) fail("input '", name, "' was given twice");
    check_input(ports[port], raw_of(inputs[i].view).desc);
    bind(port, i);
  }
  if (const std::size_t port = next_unnamed(); port < ports.size())
    fail("input '", ports[port].name, "' (", ports[port].type_and_shape(), ") was not given");
}

TENON_LAZY class Engine {
 public:
  /// One run, up to its last segment. The shapes of the outputs are then known, so the caller can give their memory.
  class Run {
   public:
    /// With `describes`, it can give a summary. See Builder::spare_extent for the last.
    Run(Engine& engine, const Input* inputs, std::size_t count, const RunControl& control, bool describes = false,
        Index spare_extent = 0)
        : engine_(engine), control_(control), lease_(*engine.caches_[engine.last_part().number]) {
      std::vector<RawView>& bound = request().inputs;
      bound.resize(engine.graph_.inputs.size());
      bind_inputs(engine.graph_.inputs, inputs, count,
                  [&](std::size_t port, std::size_t i) { bound[port] = raw_of(inputs[i].view); });
      for (const DenseStorage& variable : control.state ? *control.state : engine.initial_state_)
        bound.push_back(variable.raw());
      if (describes) given_ = bound;
      for (std::size_t i = 0; engine.planner_.spent && i < engine.graph_.inputs.size(); ++i)
        request().gather_input(i, dense(engine.graph_.inputs[i].type, bound[i].desc.shape));
      if (engine.main_.parts.size() == 1) {
        plan_ = lease_.plan();
        return;
      }
      if (describes || control.events) record_.emplace().spare_extent = spare_extent;
      run_earlier_parts();
    }

    const TensorDesc& output_desc(std::size_t port) const { return plan_->outputs()[port]; }
    Request& request() { return lease_.request(); }
    bool is_all_on_gpu() const { return !interpreter_ && plan_->schedule().is_all_on_gpu(); }

    DenseStorage allocate_output(std::size_t port) {
      DenseStorage output(output_desc(port).type, output_desc(port).shape);
      request().outputs[port] = output.data();
      return output;
    }

    /// The state moves on only if all of it succeeds.
    void execute() {
      bind_next_state();
      if (interpreter_) {
        interpreter_->execute(engine_.last_part(), *plan_, request());
        if (control_.events) *control_.events = record_->events();
      } else {
        plan_->schedule().run(request(), control_.events, control_.token);
      }
      if (control_.state) control_.state->swap(request().next_state);
    }

    /// In place of execute().
    TENON_COLD PlanSummary summary() {
      if (record_) record_->add(engine_.last_part(), [&] { return plan_->summary(); }, {});
      return engine_.with_ports(record_ ? record_->summary() : plan_->summary(), given_, *plan_);
    }

   private:
    void run_earlier_parts() {
      const Graph& graph = engine_.graph_;
      interpreter_ =
          std::make_unique<Interpreter<>>(engine_.planner_, engine_.caches_, control_, record_ ? &*record_ : nullptr);
      const RawView* next = request().inputs.data();
      for (const ValueId value : graph.input_values) interpreter_->set_input(value, *next++);
      for (const ValueId value : graph.state.before) interpreter_->set_input(value, *next++);
      for (const Part& part : engine_.main_.parts)
        if (&part != &engine_.last_part()) interpreter_->run(part);
      plan_ = interpreter_->bind(engine_.last_part(), lease_);
    }

    void bind_next_state() {
      std::vector<DenseStorage>& next = request().next_state;
      for (std::size_t i = 0, port = engine_.graph_.outputs.size(); port < plan_->outputs().size(); ++i, ++port) {
        const TensorDesc& desc = output_desc(port);
        if (i == next.size()) next.emplace_back(desc.type, desc.shape);
        if (next[i].shape() != desc.shape || next[i].type() != desc.type) next[i] = {desc.type, desc.shape};
        request().outputs[port] = next[i].data();
      }
    }

    FloatMode mode_;
    Engine& engine_;
    RunControl control_;
    typename PlanCache<>::Lease lease_;
    std::vector<RawView> given_;
    std::optional<RunRecord<>> record_;
    std::unique_ptr<Interpreter<>> interpreter_;  ///< only if there are several parts
    std::shared_ptr<const Plan<>> plan_;
  };

  TENON_COLD Engine(std::shared_ptr<const Device> device, Graph graph)
      : device_(std::move(device)), graph_(std::move(graph)), planner_{*device_, graph_} {
    if (graph_.outputs.empty()) fail("the model has no outputs: name one with Model::output");
    const FloatMode mode;
    Segmenter<> segmenter(graph_);
    compute_initial_state(segmenter.routine_of(graph_.state.initial));
    main_ = segmenter.main_routine();
    add_plan_caches(planner_, main_, caches_);
    plan_ahead();
  }

  const Graph& graph() const { return graph_; }
  const std::vector<DenseStorage>& initial_state() const { return initial_state_; }

  /// Whether the shapes of the inputs are all that planning needs.
  bool is_static() const { return main_.parts.size() == 1 && !has_fixed_input(last_part().segment); }

  Outputs run(const Input* inputs, std::size_t count, const RunControl& control) {
    Run run(*this, inputs, count, control);
    Outputs outputs;
    outputs.ports_ = output_ports_;
    outputs.tensors_.reserve(graph_.outputs.size());
    for (std::size_t port = 0; port < graph_.outputs.size(); ++port)
      outputs.tensors_.push_back(make<AnyTensor>(run.allocate_output(port)));
    run.execute();
    return outputs;
  }

  /// Plans a static network for dense inputs.
  TENON_COLD PlanSummary summary_for(const std::vector<Shape>& shapes) {
    const FloatMode mode;
    std::vector<RawView> inputs;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      inputs.push_back({nullptr, dense(graph_.inputs[i].type, shapes[i])});
      check_input(graph_.inputs[i], inputs.back().desc);
    }
    for (const DenseStorage& variable : initial_state_) inputs.push_back(variable.raw());
    const std::shared_ptr<const Plan<>> plan = caches_[last_part().number]->plan_for(inputs);
    return with_ports(plan->summary(), inputs, *plan);
  }

 private:
  static bool has_fixed_input(const Segment& segment) {
    return std::any_of(segment.inputs.begin(), segment.inputs.end(),
                       [](const Segment::Input& input) { return input.is_fixed; });
  }

  const Part& last_part() const { return main_.parts.back(); }

  TENON_COLD void compute_initial_state(const Routine& routine) {
    if (graph_.state.before.empty()) return;
    Planner<> on_host{device_->host(), graph_};
    PlanCaches caches;
    add_plan_caches(on_host, routine, caches);
    Interpreter<> interpreter(on_host, caches, {}, nullptr);
    interpreter.run(routine);
    for (const ValueId value : graph_.state.initial.outputs) initial_state_.emplace_back(interpreter[value].raw());
  }

  /// The plain weights can then go. The price is that an input with other strides, or of another type, is copied.
  TENON_COLD void keep_to_one_plan_if_that_pays() {
    constexpr Index min_bytes = 8 << 20;
    const auto is_rounded = [](const TensorInfo& port) { return port.type == DataType::float16; };
    if (device_->kind != Device::Kind::cpu || !initial_state_.empty() ||
        std::any_of(graph_.inputs.begin(), graph_.inputs.end(), is_rounded))
      return;
    if (SpentWeights<> spent(graph_); spent.held_bytes() >= min_bytes) planner_.spent = std::move(spent);
  }

  /// Plans the first segment if its shapes are known, so that what a device lacks is refused at once.
  TENON_COLD void plan_ahead() {
    std::map<ValueId, RawView> known;
    std::vector<Shape> shapes;
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i) {
      if (!graph_.inputs[i].has_fixed_shape()) return;
      shapes.push_back(*graph_.inputs[i].shape);
      const DataType type = type_inside(graph_, graph_.input_values[i], graph_.inputs[i].type);
      known[graph_.input_values[i]] = {nullptr, dense(type, shapes.back())};
    }
    const Part& first = main_.parts[0];
    if (first.kind != Part::Kind::segment || has_fixed_input(first.segment)) return;
    caches_[first.number]->expect_fixed_sizes();
    if (is_static()) {
      keep_to_one_plan_if_that_pays();
      graph_.outputs = summary_for(shapes).outputs;
      return;
    }
    for (std::size_t i = 0; i < initial_state_.size(); ++i) known[graph_.state.before[i]] = initial_state_[i].raw();
    std::vector<RawView> inputs;
    for (const Segment::Input& input : first.segment.inputs) inputs.push_back(known[input.value]);
    caches_[first.number]->plan_for(inputs);
  }

  TENON_COLD PlanSummary with_ports(PlanSummary summary, const std::vector<RawView>& inputs, const Plan<>& last) const {
    const auto settled = [](const TensorInfo& port, const TensorDesc& desc) {
      return TensorInfo{port.name, desc.type, desc.shape, port.quantization};
    };
    for (std::size_t i = 0; i < graph_.inputs.size(); ++i)
      summary.inputs.push_back(settled(graph_.inputs[i], inputs[i].desc));
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i)
      summary.outputs.push_back(settled(graph_.outputs[i], last.outputs()[i]));
    return summary;
  }

  std::shared_ptr<const Device> device_;
  Graph graph_;
  /// A copy, so that results which outlive the network do not keep its weights.
  std::shared_ptr<const std::vector<TensorInfo>> output_ports_ =
      std::make_shared<std::vector<TensorInfo>>(graph_.outputs);
  Planner<> planner_;
  Routine main_;
  PlanCaches caches_;
  std::vector<DenseStorage> initial_state_;
};

}  // namespace tenon::detail
