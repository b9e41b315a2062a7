// If, Loop and Scan at run time, as ONNX defines them. TFLite's reader writes IF and WHILE in the same terms.
#pragma once

#include "tenon/executor/frame.hpp"
#include "tenon/graph/ir/segment.hpp"

namespace tenon::detail {

TENON_LAZY class ControlFlow {
 public:
  /// `run_routine` leaves a subgraph's results in the frame. See Builder::spare_extent for the last.
  ControlFlow(RunFrame<>& frame, std::function<void(const Routine&)> run_routine, Index spare_extent)
      : frame_(frame), run_routine_(std::move(run_routine)), spare_extent_(spare_extent) {}

  void run(const Part& part) {
    if (part.kind == Part::Kind::branch) return branch(part);
    part.kind == Part::Kind::loop ? loop(part) : scan(part);
  }

 private:
  using Tensors = std::vector<SharedTensor>;

  /// What a loop holds between its turns.
  struct Turns {
    const Subgraph& body;
    std::size_t first_input, first_output;  ///< of the body's variables
    Tensors variables;
    std::vector<Tensors> gathered = {};  ///< for each further output of the body, its tensor from each turn
  };

  static void expect_fit(bool holds) {
    if (!holds) fail("its inputs and outputs do not match those of its subgraph: the file is damaged");
  }

  /// A single value, with as many axes as the body declares.
  static SharedTensor scalar(const Subgraph& body, std::size_t input, DataType type, Index value) {
    const bool is_list = input < body.input_ports.size() && body.input_ports[input].shape.value_or(Shape{}).rank() == 1;
    DenseStorage one(type, is_list ? Shape{1} : Shape{});
    convert_elements(dense(DataType::int64, {}), &value, dense(type, {}), one.data());
    return share(std::move(one));
  }

  Tensors tensors_of(const std::vector<ValueId>& values, std::size_t first, std::size_t end) const {
    Tensors tensors;
    for (std::size_t i = first; i < end; ++i) {
      expect_fit(values[i] != no_value);
      tensors.push_back(frame_[values[i]]);
    }
    return tensors;
  }

  void branch(const Part& part) {
    const Layer& layer = part.layer();
    expect_fit(layer.input(0) != no_value && layer.find("else_branch"));
    const bool holds = frame_.integer(layer.input(0)) != 0;
    const Subgraph& taken = layer.find(holds ? "then_branch" : "else_branch")->subgraph;
    expect_fit(taken.inputs.empty() && taken.outputs.size() == layer.outputs.size());
    run_routine_(part.routines[holds ? 0 : 1]);
    for (std::size_t i = 0; i < layer.outputs.size(); ++i) frame_.set(layer.outputs[i], frame_[taken.outputs[i]]);
  }

  void take_turn(const Part& part, Turns& turns) {
    frame_.allowance().check_turns(++turns_taken_);
    const Subgraph& body = turns.body;
    const std::size_t count = turns.variables.size();
    for (std::size_t i = 0; i < count; ++i) frame_.set(body.inputs[turns.first_input + i], turns.variables[i]);
    run_routine_(part.routines[0]);
    for (std::size_t i = 0; i < count; ++i) turns.variables[i] = frame_[body.outputs[turns.first_output + i]];
    for (std::size_t i = 0; i < turns.gathered.size(); ++i) {
      turns.gathered[i].push_back(frame_[body.outputs[turns.first_output + count + i]]);
      frame_.count(turns.gathered[i].back()->bytes());
    }
  }

  /// The turns' tensors along a new axis. With no turn, the other axes are as the body declares them.
  SharedTensor stacked(const Turns& turns, std::size_t which, Index axis, bool backwards, Index spare) {
    const Tensors& slices = turns.gathered[which];
    const std::size_t port = turns.first_output + turns.variables.size() + which;
    TensorInfo one = port < turns.body.output_ports.size() ? turns.body.output_ports[port] : TensorInfo();
    Shape shape = slices.empty() ? one.shape.value_or(Shape{}) : slices[0]->shape();
    for (int i = 0; i < shape.rank(); ++i) shape[i] = std::max<Index>(shape[i], 0);
    const int along = resolve_axis(axis, shape.rank() + 1);
    const Index count = to_index(slices.size());
    DenseStorage all(slices.empty() ? frame_.type_inside(turns.body.outputs[port], one.type) : slices[0]->type(),
                     spliced(shape, along, 0, {count + spare}));
    if (spare > 0) std::fill_n(all.data(), all.bytes(), std::byte{});
    for (Index turn = 0; turn < count; ++turn) {
      const Constant& slice = *slices[to_size(turn)];
      if (slice.shape() != shape || slice.type() != all.type())
        fail("a result that it stacks is ", all.type(), ' ', shape, " in one turn and ", slice.type(), ' ',
             slice.shape(), " in another");
      const TensorDesc place =
          without_axis(narrowed(all.raw().desc, along, backwards ? count - 1 - turn : turn, 1), along);
      if (slice.bytes() > 0) copy_elements(slice.raw().desc, slice.data(), place, all.data() + place.byte_offset());
      frame_.count(-slice.bytes());
    }
    return share(std::move(all));
  }

  /// Its inputs are the most turns, a condition and the variables. The body takes the turn's number, the condition and
  /// the variables, and gives the next condition, the next variables and what is to be stacked.
  void loop(const Part& part) {
    const Layer& layer = part.layer();
    const Subgraph& body = layer.find("body")->subgraph;
    expect_fit(layer.inputs.size() >= 2 && body.inputs.size() == layer.inputs.size() &&
               body.outputs.size() == layer.outputs.size() + 1 && layer.outputs.size() + 2 >= layer.inputs.size());
    Turns turns{body, 2, 1, tensors_of(layer.inputs, 2, layer.inputs.size())};
    const std::size_t variables = turns.variables.size();
    turns.gathered.resize(layer.outputs.size() - variables);
    const bool has_count = layer.inputs[0] != no_value, has_condition = layer.inputs[1] != no_value;
    const Index most = has_count ? frame_.integer(layer.inputs[0]) : unbounded<Index>();
    const SharedTensor always = scalar(body, 1, bool_type, 1);

    Index turn = 0;
    for (bool goes_on = !has_condition || frame_.integer(layer.inputs[1]) != 0; goes_on && turn < most; ++turn) {
      frame_.set(body.inputs[0], scalar(body, 0, DataType::int64, turn));
      frame_.set(body.inputs[1], always);
      take_turn(part, turns);
      goes_on = (has_count && !has_condition) || frame_.integer(body.outputs[0]) != 0;
    }
    const Index spare = part.has_fixed_count && turn >= most ? 0 : spare_extent_;
    for (std::size_t i = 0; i < layer.outputs.size(); ++i)
      frame_.set(layer.outputs[i], i < variables ? turns.variables[i] : stacked(turns, i - variables, 0, false, spare));
  }

  /// Its inputs are the variables and then the sequences, of which the body takes one element in each turn.
  void scan(const Part& part) {
    const Layer& layer = part.layer();
    const Subgraph& body = layer.find("body")->subgraph;
    const auto setting = [&](const char* name, std::size_t position) {
      const Attribute* list = layer.find(name);
      expect_fit(!list || position < list->integers.size());
      return list ? list->integers[position] : 0;
    };
    const Index scanned = layer.integer("num_scan_inputs");
    expect_fit(scanned > 0 && scanned <= to_index(layer.inputs.size()) && body.inputs.size() == layer.inputs.size());
    const std::size_t variables = layer.inputs.size() - to_size(scanned);
    expect_fit(body.outputs.size() == layer.outputs.size() && layer.outputs.size() >= variables);
    Turns turns{body, 0, 0, tensors_of(layer.inputs, 0, variables)};
    turns.gathered.resize(layer.outputs.size() - variables);
    const Tensors sequences = tensors_of(layer.inputs, variables, layer.inputs.size());
    const auto axis_of = [&](std::size_t i) {
      return resolve_axis(setting("scan_input_axes", i), sequences[i]->shape().rank());
    };

    const Index length = sequences[0]->shape()[axis_of(0)];
    for (Index turn = 0; turn < length; ++turn) {
      for (std::size_t i = 0; i < sequences.size(); ++i) {
        const RawView& all = sequences[i]->raw();
        const int axis = axis_of(i);
        if (all.desc.shape[axis] != length)
          fail("its sequences have ", length, " and ", all.desc.shape[axis], " elements");
        const Index position = setting("scan_input_directions", i) != 0 ? length - 1 - turn : turn;
        const RawView element{all.base, without_axis(narrowed(all.desc, axis, position, 1), axis)};
        frame_.set(body.inputs[variables + i], share(DenseStorage(element)));
      }
      take_turn(part, turns);
    }
    for (std::size_t i = 0; i < variables; ++i) frame_.set(layer.outputs[i], turns.variables[i]);
    for (std::size_t i = 0; i < turns.gathered.size(); ++i)
      frame_.set(layer.outputs[variables + i],
                 stacked(turns, i, setting("scan_output_axes", i), setting("scan_output_directions", i) != 0, 0));
  }

  RunFrame<>& frame_;
  std::function<void(const Routine&)> run_routine_;
  Index spare_extent_, turns_taken_ = 0;
};

}  // namespace tenon::detail
