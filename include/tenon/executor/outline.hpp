// The summary of a network whose extents are not all known: those of open inputs, and those that depend on data.
//
// Tenon has no symbolic shapes. It plans twice instead, with other sizes and other data, and calls open whatever
// differs.
#pragma once

#include "tenon/executor/engine.hpp"
#include "tenon/tensor/random.hpp"

namespace tenon::detail {

TENON_SETUP bool has_open_extent(const Shape& shape) {
  return std::find(shape.begin(), shape.end(), TensorInfo::open) != shape.end();
}

TENON_SETUP Shape open_where_different(Shape shape, const Shape& other) {
  for (int axis = 0; axis < shape.rank(); ++axis)
    if (shape.rank() != other.rank() || shape[axis] != other[axis]) shape[axis] = TensorInfo::open;
  return shape;
}

TENON_SETUP PlanSummary open_where_different(PlanSummary plan, const PlanSummary& other) {
  for (std::size_t i = 0; i < plan.outputs.size(); ++i)
    plan.outputs[i].shape = open_where_different(*plan.outputs[i].shape, *other.outputs[i].shape);
  // The plans need not have the same steps, so each is matched with the next of its name.
  auto next = other.steps.begin();
  for (PlanSummary::Step& step : plan.steps) {
    const auto twin =
        std::find_if(next, other.steps.end(), [&](const PlanSummary::Step& one) { return one.name == step.name; });
    const bool has_twin = twin != other.steps.end();
    step.input_shape = open_where_different(step.input_shape, has_twin ? twin->input_shape : Shape{});
    step.output_shape = open_where_different(step.output_shape, has_twin ? twin->output_shape : Shape{});
    if (has_open_extent(step.input_shape) || has_open_extent(step.output_shape)) step.macs = step.bytes = 0;
    if (has_twin) next = twin + 1;
  }
  return plan;
}

TENON_LAZY class Outliner {
 public:
  /// With no shapes, it takes the model's own.
  Outliner(Engine<>& engine, const std::vector<Shape>& shapes) : engine_(engine), ports_(engine.graph().inputs) {
    if (!shapes.empty() && shapes.size() != ports_.size())
      fail("the model takes ", counted(ports_.size(), "input"), ", but was given ", counted(shapes.size(), "shape"));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      check_input(ports_[i], dense(ports_[i].type, shapes[i]));
      ports_[i].shape = shapes[i];
    }
  }

  TENON_COLD PlanSummary summary() const {
    const auto is_fixed = [](const TensorInfo& port) { return port.has_fixed_shape(); };
    const bool has_shapes = std::all_of(ports_.begin(), ports_.end(), is_fixed);
    if (has_shapes && engine_.is_static()) return trial({}, 0);
    std::string problem;
    for (const Guess& guess : guesses(has_shapes)) {
#if TENON_HAS_EXCEPTIONS
      try {
        return compare_trials(guess, has_shapes);
      } catch (const Error& error) {
        if (has_shapes && !guess.adds_spares && !takes_integers()) throw;
        if (problem.empty()) problem = error.what();
      }
#else
      return compare_trials(guess, has_shapes);
#endif
    }
    return list_of_layers(problem);
  }

 private:
  /// Stand-ins for open extents, in the first and the second trial.
  struct Guess {
    Index batch[2], size[2];
    bool has_later_batches;  ///< an input's open axes are all batches, except for its last
    bool adds_spares;        ///< to the extents that depend on data, which later layers may not accept
  };

  /// Multiples of 32 suit image pyramids, and the smaller ones volumes and short sequences.
  static std::vector<Guess> guesses(bool has_shapes) {
    if (has_shapes) return {{{}, {}, false, true}, {}};
    return {{{1, 2}, {256, 320}, false, true},
            {{1, 1}, {256, 320}, false, true},
            {{1, 2}, {256, 320}, true, true},
            {{1, 1}, {32, 64}, false, false}};
  }

  /// Made-up ones are 0, which may be no valid size or setting.
  bool takes_integers() const {
    return std::any_of(ports_.begin(), ports_.end(),
                       [](const TensorInfo& port) { return element_size(port.type) >= 4 && !is_floating(port.type); });
  }

  PlanSummary trial(const Guess& guess, int number) const {
    std::vector<Shape> shapes;
    for (const TensorInfo& port : ports_) {
      if (!port.shape) fail("input '", port.name, "' has no stated rank");
      Shape& shape = shapes.emplace_back(*port.shape);
      for (int axis = 0; axis < shape.rank(); ++axis) {
        const bool is_batch = axis + 1 < shape.rank() && (axis == 0 || guess.has_later_batches);
        if (shape[axis] == TensorInfo::open) shape[axis] = is_batch ? guess.batch[number] : guess.size[number];
      }
    }
    if (engine_.is_static()) return engine_.summary_for(shapes);
    std::vector<Input> inputs;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      Allowance(engine_.graph().limits).check(dense(ports_[i].type, shapes[i]));
      inputs.emplace_back(random_tensor(ports_[i].type, shapes[i],
                                        static_cast<std::uint32_t>(2 * i) + 1U + static_cast<std::uint32_t>(number)));
    }
    // Both trials have something past each selection, and the counts differ even if the data selects the same.
    const Index spare_extent = !guess.adds_spares ? 0 : number == 0 ? 2 : 5;
    return
        typename Engine<>::Run(engine_, inputs.data(), inputs.size(), {}, /*describes=*/true, spare_extent).summary();
  }

  PlanSummary compare_trials(const Guess& guess, bool has_shapes) const {
    const PlanSummary first = trial(guess, 0);
    PlanSummary plan = open_where_different(first, trial(guess, 1));
    plan.inputs = ports_;
    plan.depends_on_data = !engine_.is_static();
    if (plan.depends_on_data) plan.caveat = "Its steps depend on data, and these are the ones for made-up inputs.";
    if (!has_shapes) plan.arena_bytes = plan.table_bytes = 0;
    return plan;
  }

  /// The file's own layers, with no shapes.
  PlanSummary list_of_layers(const std::string& problem) const {
    const Graph& graph = engine_.graph();
    PlanSummary plan{ports_, graph.outputs, {}};
    for (const Layer& layer : graph.layers)
      plan.steps.push_back({layer.name, {layer.type}, layer.name, result_name(graph, layer), "", "", {}, {}});
    plan.depends_on_data = !engine_.is_static();
    plan.caveat = "These are its layers before planning, which failed on made-up inputs: " + problem + '.';
    return plan;
  }

  Engine<>& engine_;
  std::vector<TensorInfo> ports_;
};

}  // namespace tenon::detail
