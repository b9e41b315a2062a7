// What a Network points to: the weights, the plans made so far, and requests that wait to be used again.
#pragma once

#include <list>
#include <mutex>

#include "tenon/base/float_mode.hpp"
#include "tenon/executor/auto_plan.hpp"

namespace tenon::detail {

TENON_LAZY class Engine {
 public:
  /// One run: a request bound to the caller's inputs, and the plan for them.
  class Run {
   public:
    Run(Engine& engine, const Input* inputs, std::size_t count) : borrowed_(engine) {
      bind(engine.graph_.inputs, inputs, count);
      if (engine.device_->accelerator) request().close_gaps();
      plan_ = engine.plan_for(request().inputs);
      request().outputs.resize(plan_->outputs().size());
    }

    const Plan<>& plan() const { return *plan_; }
    Request& request() { return borrowed_.request.front(); }

    DenseStorage allocate_output(std::size_t port) {
      DenseStorage output(plan_->outputs()[port].type, plan_->outputs()[port].shape);
      request().outputs[port] = output.data();
      return output;
    }

    void execute(std::vector<TimedEvent>* events = nullptr) { plan_->schedule().run(request(), events); }

   private:
    /// Moving a node between lists allocates nothing, and cannot fail.
    struct BorrowedRequest {
      explicit BorrowedRequest(Engine& owner) : engine(owner) {
        const BriefLock lock(&engine);
        if (engine.idle_.empty()) engine.idle_.emplace_front();
        request.splice(request.begin(), engine.idle_, engine.idle_.begin());
      }
      ~BorrowedRequest() {
        const BriefLock lock(&engine);
        engine.idle_.splice(engine.idle_.begin(), request);
      }
      BorrowedRequest(const BorrowedRequest&) = delete;
      BorrowedRequest& operator=(const BorrowedRequest&) = delete;

      Engine& engine;
      std::list<Request> request;
    };

    void bind(const std::vector<TensorInfo>& ports, const Input* inputs, std::size_t count) {
      const auto is_named = [&](std::size_t port, std::size_t among) {
        return std::any_of(inputs, inputs + among, [&](const Input& input) { return input.name == ports[port].name; });
      };
      request().inputs.resize(ports.size());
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
        request().inputs[port] = inputs[i].view.raw();
        check_input(ports[port], request().inputs[port].desc);
      }
      if (const std::size_t port = next_unnamed(); port < ports.size())
        fail("input '", ports[port].name, "' (", ports[port].type_and_shape(), ") was not given");
    }

    FloatMode mode_;
    BorrowedRequest borrowed_;
    std::shared_ptr<const Plan<>> plan_;
  };

  Engine(std::shared_ptr<const Device> device, Graph graph) : device_(std::move(device)), graph_(std::move(graph)) {
    if (graph_.outputs.empty()) fail("the model has no outputs: name one with Model::output");
    const auto is_fixed = [](const TensorInfo& input) { return input.has_fixed_shape(); };
    if (!TENON_HAS_EXCEPTIONS || !std::all_of(graph_.inputs.begin(), graph_.inputs.end(), is_fixed)) return;
    std::size_t needs_values = 0;
    if (const auto plan = plan_for_shapes({}, needs_values)) graph_.outputs = plan->summary().outputs;
  }

  const Graph& graph() const { return graph_; }

  Outputs run(const Input* inputs, std::size_t count) {
    Run run(*this, inputs, count);
    Outputs outputs;
    outputs.ports_ = output_ports_;
    outputs.tensors_.reserve(graph_.outputs.size());
    for (std::size_t port = 0; port < graph_.outputs.size(); ++port)
      outputs.tensors_.emplace_back(run.allocate_output(port));
    run.execute();
    return outputs;
  }

  /// Null if the values of an input, which `needs_values` then names, are needed too.
  std::shared_ptr<const Plan<>> plan_for_shapes(const std::vector<Shape>& shapes,
                                                [[maybe_unused]] std::size_t& needs_values) {
    const FloatMode mode;
    const std::vector<TensorInfo>& ports = graph_.inputs;
    if (!shapes.empty() && shapes.size() != ports.size())
      fail("the model takes ", counted(ports.size(), "input"), ", but was given ", counted(shapes.size(), "shape"));
    std::vector<RawView> inputs;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (shapes.empty() && !ports[i].has_fixed_shape())
        fail("input '", ports[i].name, "' is ", ports[i].type_and_shape(), ": give the shape to plan for");
      inputs.push_back({nullptr, dense(ports[i].type, shapes.empty() ? *ports[i].shape : shapes[i])});
      check_input(ports[i], inputs.back().desc);
    }
#if TENON_HAS_EXCEPTIONS
    try {
      return plan_for(inputs);
    } catch (const InputValuesNeeded& needed) {
      needs_values = needed.port;
      return nullptr;
    }
#else
    return plan_for(inputs);
#endif
  }

 private:
  /// Enough for an image pyramid. Plans share their packed weights, so each costs little.
  static constexpr std::size_t max_plans = 16;

  static void check_input(const TensorInfo& port, const TensorDesc& given) {
    const bool converts = is_floating(given.type) && is_floating(port.type);
    if (port.accepts(given.shape) && (given.type == port.type || converts)) return;
    fail("input '", port.name, "' must be ", port.type_and_shape(), ", but was given ", given.type, ' ', given.shape,
         port.accepts(given.shape) ? ": convert it to that type" : "");
  }

  std::shared_ptr<const Plan<>> known_plan(const std::vector<RawView>& inputs) {
    const BriefLock lock(this);
    const auto found =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& plan) { return plan->suits(inputs); });
    if (found == plans_.end()) return nullptr;
    plans_.splice(plans_.begin(), plans_, found);
    return plans_.front();
  }

  std::shared_ptr<const Plan<>> plan_for(const std::vector<RawView>& inputs) {
    if (auto plan = known_plan(inputs)) return plan;
    const auto one_planner = planning_.lock();  // runs of known plans go on meanwhile
    if (auto plan = known_plan(inputs)) return plan;
    folded_.forget_unused();
    const Device& device = *device_;
    const std::shared_ptr<const Plan<>> plan =
        device.kind == Device::Kind::automatic ? PlanChooser<>(device, graph_, inputs, folded_).choose()
                                               : std::make_shared<Plan<>>(device, graph_, inputs, folded_, Partition());
    std::list<std::shared_ptr<const Plan<>>> evicted;  // destroyed after the lock, since that can call a driver
    const BriefLock lock(this);
    plans_.push_front(plan);
    if (plans_.size() > max_plans) evicted.splice(evicted.end(), plans_, std::prev(plans_.end()));
    return plans_.front();
  }

  std::shared_ptr<const Device> device_;
  Graph graph_;
  /// A copy, so that results which outlive the network do not keep its weights.
  std::shared_ptr<const std::vector<TensorInfo>> output_ports_ =
      std::make_shared<std::vector<TensorInfo>>(graph_.outputs);
  LongMutex planning_;
  FoldedConstants<> folded_;
  std::list<std::shared_ptr<const Plan<>>> plans_;  ///< the most recently used first
  std::list<Request> idle_;
};

}  // namespace tenon::detail
