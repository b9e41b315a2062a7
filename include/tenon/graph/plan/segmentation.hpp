// Cuts a graph into as few static segments as its data-dependent shapes allow.
//
// A binding-time analysis, as in partial evaluation, finds when each value is known. Each layer then goes into the
// earliest part that has all it needs. So a detector's backbone and heads stay one segment, in whatever order the file
// lists them, and only what follows the suppression is planned again when the number of boxes changes.
#pragma once

#include <map>

#include "tenon/graph/ir/segment.hpp"

namespace tenon::detail {

/// When the elements of a value are known.
enum class BindingTime {
  load,  ///< they follow from the weights
  plan,  ///< from those and from shapes
  run,
};

TENON_LAZY class Segmenter {
 public:
  explicit Segmenter(const Graph& graph) : graph_(graph), facts_(graph.values.size()) {
    for (ValueId value = 0; value < facts_.size(); ++value)
      if (graph.constant_of(value)) facts_[value].time = BindingTime::load;
  }

  /// Its last part is a segment that gives the outputs, and then the state. If that is the only part, it takes the
  /// inputs, and then the state.
  Routine main_routine() {
    const auto with_state = [](std::vector<ValueId> ports, const std::vector<ValueId>& state) {
      ports.insert(ports.end(), state.begin(), state.end());
      return ports;
    };
    analyze(graph_.layers);
    const std::vector<ValueId> inputs = with_state(graph_.input_values, graph_.state.before);
    return cut(graph_.layers, with_state(graph_.output_values, graph_.state.after), &inputs);
  }

  Routine routine_of(const Subgraph& subgraph) {
    analyze(subgraph.layers);
    return cut(subgraph.layers, subgraph.outputs);
  }

 private:
  /// Segments have the even levels, and the layers between them the odd ones.
  using Level = int;
  static constexpr Level outside = -1;

  struct Facts {
    BindingTime time = BindingTime::run;
    const Layer* producer = nullptr;
  };
  struct LayerFacts {
    Part::Kind kind = Part::Kind::segment;
    std::size_t order = 0;
    bool is_constant = false;
  };
  /// A value that comes from outside a layer and its subgraphs.
  struct Read {
    ValueId value;
    InputRole role;
  };
  /// The layers of one part.
  struct Group {
    Level level = 0;
    std::vector<const Layer*> layers = {};
  };

  BindingTime time_of(ValueId value) const { return value == no_value ? BindingTime::load : facts_[value].time; }
  bool is_data(ValueId value) const { return time_of(value) == BindingTime::run; }
  const LayerFacts& facts_of(const Layer& layer) const { return layer_facts_.find(&layer)->second; }

  std::vector<Read> reads_of(const Layer& layer) const {
    std::vector<Read> reads;
    for (std::size_t i = 0; i < layer.inputs.size(); ++i)
      if (layer.inputs[i] != no_value) reads.push_back({layer.inputs[i], layer.role_of(i)});
    if (!layer.find("body") && !layer.find("then_branch")) return reads;
    std::map<ValueId, bool> seen;
    for_each_definition(layer, [&](ValueId value) { seen[value] = true; });
    for_each_read(layer, [&](ValueId value) {
      if (!std::exchange(seen[value], true)) reads.push_back({value, InputRole::data});
    });
    return reads;
  }

  /// Whether these layers can be planned from shapes alone.
  bool are_static(const std::vector<Layer>& layers) const {
    for (const Layer& layer : layers) {
      if (facts_of(layer).kind != Part::Kind::segment) return false;
      for (const Read& read : reads_of(layer))
        if (read.role == InputRole::parameter && is_data(read.value)) return false;
    }
    return true;
  }

  Part::Kind kind_of(const Layer& layer) const {
    if (layer.custom) return Part::Kind::segment;
    if (layer.find("body")) return layer.find("num_scan_inputs") ? Part::Kind::scan : Part::Kind::loop;
    if (layer.find("then_branch")) {
      bool can_inline = !is_data(layer.input(0));
      for (const Attribute& branch : layer.attributes) can_inline = can_inline && are_static(branch.subgraph.layers);
      return can_inline ? Part::Kind::segment : Part::Kind::branch;
    }
    for (const Read& read : reads_of(layer))
      if (read.role >= InputRole::bound && is_data(read.value))
        return read.role == InputRole::bound ? Part::Kind::slice : Part::Kind::selection;
    return Part::Kind::segment;
  }

  /// Of the result at `output`, for a layer that is planned.
  BindingTime time_after(const Layer& layer, std::size_t output) const {
    if (layer.custom) return BindingTime::run;  // it may not be a pure function
    BindingTime time = BindingTime::load;
    for (const Attribute& branch : layer.attributes)
      if (output < branch.subgraph.outputs.size())
        time = std::max({time, BindingTime::plan, time_of(branch.subgraph.outputs[output])});
    for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
      const BindingTime input = time_of(layer.inputs[i]);
      time = std::max(time, layer.role_of(i) == InputRole::shape_only ? std::min(input, BindingTime::plan) : input);
    }
    return time;
  }

  void analyze(const std::vector<Layer>& layers) {
    for (const Layer& layer : layers) {
      for (const Attribute& attribute : layer.attributes) analyze(attribute.subgraph.layers);
      const Part::Kind kind = kind_of(layer);
      bool is_constant = true;
      for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
        const BindingTime time = kind == Part::Kind::segment ? time_after(layer, i) : BindingTime::run;
        if (layer.outputs[i] != no_value) facts_[layer.outputs[i]] = {time, &layer};
        is_constant = is_constant && time == BindingTime::load;
      }
      const std::size_t order = layer_facts_.size();
      layer_facts_[&layer] = {kind, order, is_constant};
    }
  }

  /// Constant layers belong to no group. Each segment gets its own copy of those that it needs, and so sees where its
  /// weights came from. The first and the last group are segments, but may be empty.
  std::vector<Group> group(const std::vector<Layer>& layers) const {
    std::map<ValueId, Level> levels;
    std::map<std::pair<Level, std::size_t>, Group> groups{{{0, 0}, Group()}};
    for (const Layer& layer : layers) {
      const LayerFacts& facts = facts_of(layer);
      if (facts.is_constant) continue;
      const bool is_planned = facts.kind == Part::Kind::segment;
      Level level = is_planned ? 0 : 1;
      for (const Read& read : reads_of(layer)) {
        const Level source = levels.count(read.value) > 0 ? levels[read.value] : outside;
        const bool must_have_run = read.role == InputRole::parameter && is_data(read.value);
        level = std::max(level, source + (is_planned && must_have_run ? 1 : 0));
      }
      if ((level % 2 == 0) != is_planned) ++level;
      for (const ValueId value : layer.outputs) levels[value] = level;
      Group& joined = groups[{level, is_planned ? 0 : facts.order}];
      joined.level = level;
      joined.layers.push_back(&layer);
    }
    std::vector<Group> in_order;
    in_order.reserve(groups.size() + 1);
    for (auto& entry : groups) in_order.push_back(std::move(entry.second));
    if (in_order.back().level % 2 != 0) in_order.emplace_back();
    return in_order;
  }

  /// With the constant layers that these, and the `outputs`, need.
  Segment segment_of(std::vector<const Layer*> layers, const std::vector<Segment::Output>& outputs) const {
    std::map<std::size_t, const Layer*> by_order;
    for (const Layer* layer : layers) by_order[facts_of(*layer).order] = layer;
    std::vector<Read> reads;
    const auto need = [&](const Read& read) {
      const Layer* producer = facts_[read.value].producer;
      if (time_of(read.value) != BindingTime::load) reads.push_back(read);
      if (producer && facts_of(*producer).is_constant && by_order.emplace(facts_of(*producer).order, producer).second)
        layers.push_back(producer);
    };
    for (const Segment::Output& output : outputs) need({output.value, InputRole::data});
    for (std::size_t visited = 0; visited < layers.size(); ++visited)  // the list grows meanwhile
      for (const Read& read : reads_of(*layers[visited])) need(read);

    Segment segment{{}, {}, outputs};
    for (const auto& entry : by_order) segment.layers.push_back(*entry.second);
    std::map<ValueId, bool> is_fixed;
    for (const Read& read : reads) {
      const Layer* producer = facts_[read.value].producer;
      if (!producer || by_order.count(facts_of(*producer).order) == 0)
        is_fixed[read.value] |= read.role == InputRole::parameter || !is_data(read.value);
    }
    for (const auto& input : is_fixed) segment.inputs.push_back({input.first, input.second});
    return segment;
  }

  /// A layer that runs by itself, with its subgraphs.
  Part part_of(const Layer& layer) {
    Part part{facts_of(layer).kind, {{layer}}};
    for (const char* name : {"body", "then_branch", "else_branch"})
      if (const Attribute* inner = layer.find(name))
        part.routines.push_back(cut(inner->subgraph.layers, inner->subgraph.outputs));
    part.has_fixed_count = layer.input(0) != no_value && !is_data(layer.input(0));
    return part;
  }

  /// For each value that is still needed, whether it steers.
  using Demand = std::map<ValueId, bool>;

  /// Takes what a segment can give out of the demand. The first also gives the constants that lone layers read.
  std::vector<Segment::Output> supply(const Group& group, bool is_first, Demand& demand) const {
    std::vector<Segment::Output> outputs;
    const auto give = [&](ValueId value) {
      if (demand.count(value) > 0) outputs.push_back({value, demand[value]});
      demand.erase(value);
    };
    for (const Layer* layer : group.layers)
      for (const ValueId value : layer->outputs) give(value);
    if (!is_first) return outputs;
    for (const auto& wanted : Demand(demand))
      if (time_of(wanted.first) == BindingTime::load && !graph_.constant_of(wanted.first)) give(wanted.first);
    return outputs;
  }

  /// Goes from the last part to the first, so that each knows what the later ones read. Only the main graph has
  /// `ports`.
  Routine cut(const std::vector<Layer>& layers, const std::vector<ValueId>& results,
              const std::vector<ValueId>* ports = nullptr) {
    const std::vector<Group> groups = group(layers);
    Demand demand;
    for (const ValueId value : results)
      if (!ports) demand[value] = false;
    Routine routine;
    for (std::size_t position = groups.size(); position-- > 0;) {
      const Group& group = groups[position];
      const bool gives_results = ports && position + 1 == groups.size();
      std::vector<Read> reads;
      if (group.level % 2 != 0) {
        routine.parts.push_back(part_of(*group.layers[0]));
        reads = reads_of(*group.layers[0]);
      } else {
        std::vector<Segment::Output> outputs = supply(group, position == 0, demand);
        for (std::size_t i = 0; gives_results && i < results.size(); ++i) outputs.push_back({results[i]});
        if (outputs.empty()) continue;
        routine.parts.push_back({Part::Kind::segment, segment_of(group.layers, outputs), segments_++});
        Segment& segment = routine.parts.back().segment;
        segment.gives_results = gives_results;
        if (gives_results && groups.size() == 1) take_all_ports(segment, *ports);
        for (const Segment::Input& input : segment.inputs)
          reads.push_back({input.value, input.is_fixed ? InputRole::parameter : InputRole::data});
      }
      for (const Read& read : reads) {
        // A subgraph's inputs and captures may be read again, in its next turn or after it.
        if (ports && demand.count(read.value) == 0) routine.parts.back().expired.push_back(read.value);
        demand[read.value] |= read.role == InputRole::parameter || read.role == InputRole::bound;
      }
    }
    std::reverse(routine.parts.begin(), routine.parts.end());
    return routine;
  }

  static void take_all_ports(Segment& segment, const std::vector<ValueId>& ports) {
    std::map<ValueId, bool> is_fixed;
    for (const Segment::Input& input : std::exchange(segment.inputs, {})) is_fixed[input.value] = input.is_fixed;
    for (const ValueId value : ports) segment.inputs.push_back({value, is_fixed[value]});
  }

  const Graph& graph_;
  std::vector<Facts> facts_;
  std::map<const Layer*, LayerFacts> layer_facts_;
  std::size_t segments_ = 0;
};

}  // namespace tenon::detail
