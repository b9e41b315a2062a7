// From a TFLite file's operators to layers in SSA form.
//
// A subgraph is read anew wherever it is called, with its inputs standing for the caller's values. IF and WHILE take
// the form of ONNX's If and Loop. A variable is a name for whichever value was last assigned to it, so control flow
// hands on the variables as further results.
#pragma once

#include "tenon/formats/load_options.hpp"
#include "tenon/formats/tflite/keras_loops.hpp"
#include "tenon/formats/tflite/options.hpp"
#include "tenon/formats/tflite/stored_graph.hpp"
#include "tenon/graph/lower/custom_dialect.hpp"

namespace tenon::detail::tflite {

TENON_LAZY class LayerReader {
 public:
  /// What a tensor stands for: a value, or the name of a variable.
  struct Binding {
    ValueId value = no_value;
    std::string variable = {};
  };

  /// One call of a subgraph.
  struct Call {
    Index number;
    const StoredGraph<>& stored;
    std::vector<Layer>& layers;
    Index depth = 0;
    std::map<std::size_t, Binding> bindings = {};
  };

  LayerReader(StoredModel<>& model, const LoadOptions& options, std::shared_ptr<const void> owner, Allowance& allowance,
              Graph& graph)
      : model_(model), options_(options), owner_(std::move(owner)), allowance_(allowance), graph_(graph) {}

  /// Makes `id` the value of a tensor, with what the file declares about it. A tensor keeps the first that it is given.
  ValueId define(Call& call, std::size_t position, ValueId id) {
    declare(call.stored.tensor(position), id);
    graph_.values[id].is_hidden = call.depth > 0 || call.stored.tensor(position).holds_complex();
    call.bindings.insert({position, {id}});
    return id;
  }

  ValueId value_of(Call& call, std::size_t position) {
    if (position == no_value) return no_value;
    const StoredTensor<>& stored = call.stored.tensor(position);
    if (const auto found = call.bindings.find(position); found != call.bindings.end()) {
      expect_sound(found->second.value != no_value);
      return found->second.value;
    }
    if (stored.keeps_state()) return variable(name_of_variable(call.number, position));
    if (constants_.count(&stored) > 0) return constants_[&stored];
    if (!stored.has_values() && stored.shape().elements() > 0)
      fail("it reads '", stored.name(), "', which nothing writes: the file is damaged, or keeps its weights elsewhere");
    allowance_.spend(dense(stored.type_inside(), stored.shape()).dense_bytes());
    return constants_[&stored] = declare(stored, graph_.add_value(stored.name(), stored.values(owner_)));
  }

  /// Before the main graph is read. `reached` has the numbers of all the subgraphs that can run.
  void begin_state(const std::set<Index>& reached) {
    for (const Index number : reached) {
      const StoredGraph<>& stored = model_.subgraph(number);
      for (const StoredStep& step : stored.steps)
        for (const std::size_t input : step.inputs)
          if (input != no_value && stored.tensor(input).keeps_state())
            add_variable_tensor(stored.tensor(input), name_of_variable(number, input));
    }
    for (const StoredStep& step : model_.subgraph(0).steps)
      if (step.type == "CALL_ONCE") read_call(StoredModel<>::called_by(step)[0], {}, graph_.state.initial.layers, 1);
    for (auto& entry : variables_) {
      state_names_.push_back(entry.first);
      graph_.state.initial.outputs.push_back(entry.second);
      graph_.state.before.push_back(entry.second = value_like(entry.second));
    }
  }

  void end_state() {
    for (const std::string& name : state_names_) graph_.state.after.push_back(variables_[name]);
  }

  void read_steps(Call& call) {
    for (const StoredStep& step : call.stored.steps) {
      allowance_.check_layers(++layer_count_);
      read_step(call, step);
    }
  }

 private:
  using Bindings = std::vector<Binding>;
  using Variables = std::map<std::string, ValueId>;

  static std::string name_of_variable(Index subgraph, std::size_t tensor) {
    return text("tensor ", tensor, " of subgraph ", subgraph);
  }

  ValueId declare(const StoredTensor<>& stored, ValueId id) {
    Value& value = graph_.values[id];
    value.stored_type = stored.type();
    value.stored_rank = stored.shape().rank();
    value.is_bool = stored.holds_bools();
    value.quantization = stored.quantizations();
    allowance_.spend(
        to_index(sizeof value + 2 * value.name.size() + value.quantization.each.size() * sizeof(Quantization)));
    return id;
  }

  /// A new one, with the same name and type.
  ValueId value_like(ValueId other) {
    Value value = graph_.values[other];
    value.constant = nullptr;
    value.is_hidden = true;
    allowance_.spend(
        to_index(sizeof value + value.name.size() + value.quantization.each.size() * sizeof(Quantization)));
    graph_.values.push_back(std::move(value));
    return graph_.values.size() - 1;
  }

  void add_variable_tensor(const StoredTensor<>& stored, const std::string& name) {
    if (variables_.count(name) > 0) return;
    allowance_.check(dense(stored.type_inside(), stored.shape()));
    allowance_.spend(dense(stored.type_inside(), stored.shape()).dense_bytes());
    variables_[name] = declare(stored, graph_.add_value(stored.name(), stored.zeros()));
  }

  ValueId variable(const std::string& name) {
    if (variables_.count(name) == 0) fail("it reads the variable '", name, "' before anything writes it");
    return variables_[name];
  }

  Binding binding_of(Call& call, std::size_t position) {
    if (!call.stored.tensor(position).is_handle()) return {value_of(call, position)};
    expect_sound(call.bindings.count(position) > 0 && call.bindings[position].value == no_value);
    return call.bindings[position];
  }

  Bindings bindings_of(Call& call, const TensorList& tensors) {
    Bindings all;
    for (const std::size_t position : tensors) all.push_back(binding_of(call, position));
    return all;
  }

  /// Appends a subgraph's layers, and gives its results.
  Bindings read_call(Index number, const Bindings& arguments, std::vector<Layer>& layers, Index depth) {
    allowance_.check_nesting(depth);
    Call call{number, model_.subgraph(number), layers, depth};
    expect_sound(arguments.size() == call.stored.inputs.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) call.bindings[call.stored.inputs[i]] = arguments[i];
    read_steps(call);
    return bindings_of(call, call.stored.outputs);
  }

  void read_step(Call& call, const StoredStep& step) {
    Layer layer{dialect(), step.type, step.outputs.empty() ? step.type : call.stored.tensor(step.outputs[0]).name()};
    layer.version = step.version;
    if (const auto custom = options_.operators.find(step.type); custom != options_.operators.end()) {
      read_any_options(step, layer);
      make_custom(layer, custom->second);
      return add_layer(call, step, std::move(layer));
    }
    const Operator& op = *find_operator(step.type);
    with_error_context([&] { return layer.label(); },
                       [&] {
                         // Whatever Tenon does not know could change the result.
                         if (step.version > op.newest_version)
                           fail("its version ", step.version,
                                " is newer than Tenon knows: convert the model with an earlier converter");
                         read_options(step.table, op.options, allowance_, layer);
                         check_complex_tensors(call, step, op);
                       });
    if (step.type == "IF") return read_if(call, step, std::move(layer));
    if (step.type == "WHILE") return read_while(call, step, std::move(layer));
    if (!op.one_output && !op.several_outputs) return read_declaration(call, step, layer);
    if (op.scale_rule == ScaleRule::recurs) note_state(call, step, layer);
    add_layer(call, step, std::move(layer));
    const Layer& added = call.layers.back();
    with_error_context([&] { return added.label(); },
                       [&] { OperatorScales<>(op.scale_rule, graph_, added); });  // which refuses some scales
  }

  /// A builtin operator that the user replaces has its options by name only if Tenon knows them.
  void read_any_options(const StoredStep& step, Layer& layer) {
    const Operator* const known = find_operator(step.type);
    if (known || !step.table.table(operator_field::options))
      read_options(step.table, known ? known->options : "", allowance_, layer);
    allowance_.spend(to_index(step.table.bytes(operator_field::custom_options).size()));
    layer.set_word("custom_options", step.table.bytes(operator_field::custom_options));
  }

  void check_complex_tensors(const Call& call, const StoredStep& step, const Operator& op) const {
    const auto is_complex = [&](std::size_t position) {
      return position != no_value && call.stored.tensor(position).holds_complex();
    };
    const bool has_any = std::any_of(step.inputs.begin(), step.inputs.end(), is_complex) ||
                         std::any_of(step.outputs.begin(), step.outputs.end(), is_complex);
    const bool only_moves =
        op.scale_rule == ScaleRule::moves && !has_word("MAXIMUM MINIMUM SELECT SELECT_V2", step.type);
    if (has_any && !only_moves && !has_word("COMPLEX_ABS IF IMAG REAL RFFT2D SHAPE WHILE", step.type))
      fail("it computes with complex numbers, which is not supported: convert it with their parts apart");
  }

  void add_layer(Call& call, const StoredStep& step, Layer layer) {
    expect_sound(!step.outputs.empty());
    for (const std::size_t input : step.inputs) {
      const bool reads_variable = step.type == "READ_VARIABLE" && !layer.custom;
      layer.inputs.push_back(reads_variable ? variable(binding_of(call, input).variable) : value_of(call, input));
    }
    for (const std::size_t output : step.outputs)
      layer.outputs.push_back(define(call, output, graph_.add_value(call.stored.tensor(output).name())));
    const Attribute* const state = layer.custom ? nullptr : layer.find("state_inputs");
    for (const Index input : state ? state->integers : std::vector<Index>()) {
      layer.outputs.push_back(value_like(layer.inputs[to_size(input)]));
      variables_[name_of_variable(call.number, step.inputs[to_size(input)])] = layer.outputs.back();
    }
    call.layers.push_back(std::move(layer));
  }

  /// An integer LSTM has the scale of its result in the last of five tensors that are otherwise unused.
  void note_state(const Call& call, const StoredStep& step, Layer& layer) {
    std::vector<Index> inputs;
    for (std::size_t i = 0; i < step.inputs.size(); ++i)
      if (step.inputs[i] != no_value && call.stored.tensor(step.inputs[i]).keeps_state()) inputs.push_back(to_index(i));
    layer.add("state_inputs", Attribute::Kind::integers).integers = inputs;
    const TensorList inner = model_.tensors_in(step.table, operator_field::intermediates, call.stored);
    if (inner.size() != 5 || !call.stored.tensor(inner[4]).is_quantized()) return;
    const Quantization hidden = call.stored.tensor(inner[4]).quantizations().each[0];
    layer.set_real("hidden_scale", hidden.scale);
    layer.set_integer("hidden_zero_point", hidden.zero_point);
  }

  /// For the operators that only give names to values. CALL_ONCE has run in begin_state().
  void read_declaration(Call& call, const StoredStep& step, const Layer& layer) {
    if (step.type == "CALL_ONCE") return expect_sound(call.depth == 0);
    expect_sound(step.type == "ASSIGN_VARIABLE" ? step.inputs.size() == 2 : step.outputs.size() == 1);
    if (step.type == "VAR_HANDLE") {
      call.bindings[step.outputs[0]] = {no_value, layer.word("container") + '/' + layer.word("shared_name")};
    } else if (step.type == "ASSIGN_VARIABLE") {
      expect_sound(step.inputs[1] != no_value);
      const ValueId value = value_of(call, step.inputs[1]);
      variables_[binding_of(call, step.inputs[0]).variable] = value;
    } else {  // DENSIFY: constants are made dense as they are read
      expect_sound(step.inputs.size() == 1 && step.inputs[0] != no_value);
      const ValueId dense = value_of(call, step.inputs[0]);
      call.bindings.insert({step.outputs[0], {dense}});
      const StoredTensor<>& result = call.stored.tensor(step.outputs[0]);
      if (result.is_quantized()) graph_.values[dense].quantization = result.quantizations();
    }
  }

  /// Gives a layer of control flow a result for a tensor.
  void add_result(Call& call, std::size_t tensor, Layer& layer) {
    layer.outputs.push_back(define(call, tensor, graph_.add_value(call.stored.tensor(tensor).name())));
  }

  void read_if(Call& call, const StoredStep& step, Layer layer) {
    Bindings arguments = bindings_of(call, step.inputs);
    expect_sound(!arguments.empty() && arguments[0].value != no_value);
    layer.inputs = {arguments[0].value};
    arguments.erase(arguments.begin());

    Subgraph branches[2];
    Variables after[2];
    for (std::size_t side = 0; side < 2; ++side) {
      const Variables before = variables_;
      for (const Binding& result :
           read_call(StoredModel<>::called_by(step)[side], arguments, branches[side].layers, call.depth + 1)) {
        expect_sound(result.value != no_value);
        branches[side].outputs.push_back(result.value);
      }
      expect_sound(branches[side].outputs.size() == step.outputs.size());
      after[side] = std::exchange(variables_, before);
    }
    for (const std::size_t output : step.outputs) add_result(call, output, layer);
    for (auto& entry : variables_) {
      if (after[0][entry.first] == entry.second && after[1][entry.first] == entry.second) continue;
      for (std::size_t side = 0; side < 2; ++side) branches[side].outputs.push_back(after[side][entry.first]);
      layer.outputs.push_back(entry.second = value_like(entry.second));
    }
    layer.add("then_branch", Attribute::Kind::subgraph).subgraph = std::move(branches[0]);
    layer.add("else_branch", Attribute::Kind::subgraph).subgraph = std::move(branches[1]);
    call.layers.push_back(std::move(layer));
  }

  ValueId read_condition(Index number, const Bindings& arguments, std::vector<Layer>& layers, Index depth) {
    const Bindings results = read_call(number, arguments, layers, depth);
    expect_sound(results.size() == 1 && results[0].value != no_value);
    return results[0].value;
  }

  /// The condition is read before the loop, and again at the end of its body. What the body hands on unchanged, such as
  /// weights, is no variable of the loop, and so can stay a constant.
  void read_while(Call& call, const StoredStep& step, Layer layer) {
    const Index condition = StoredModel<>::called_by(step)[0], number = StoredModel<>::called_by(step)[1],
                depth = call.depth + 1;
    const StoredGraph<>& stored = model_.subgraph(number);
    Bindings arguments = bindings_of(call, step.inputs);
    const std::size_t count = arguments.size();
    expect_sound(step.outputs.size() == count && stored.inputs.size() == count && stored.outputs.size() == count);
    layer.inputs = {no_value, read_condition(condition, arguments, call.layers, depth)};

    Subgraph body{{}, {graph_.add_value(""), graph_.add_value("")}, {}};
    const auto carry = [&](ValueId& value) {
      layer.inputs.push_back(value);
      body.inputs.push_back(value = value_like(value));
    };
    std::vector<std::size_t> carried;
    for (std::size_t i = 0; i < count; ++i) {
      if (stored.inputs[i] == stored.outputs[i] || arguments[i].value == no_value) {
        call.bindings.insert({step.outputs[i], arguments[i]});
      } else {
        carry(arguments[carried.emplace_back(i)].value);
      }
    }
    for (auto& entry : variables_) carry(entry.second);
    Variables outside = variables_;

    const Bindings next = read_call(number, arguments, body.layers, depth);
    body.outputs = {read_condition(condition, next, body.layers, depth)};
    for (const std::size_t i : carried) {
      expect_sound(next[i].value != no_value);
      body.outputs.push_back(next[i].value);
      add_result(call, step.outputs[i], layer);
    }
    for (auto& entry : outside) {
      body.outputs.push_back(variables_[entry.first]);
      layer.outputs.push_back(entry.second = value_like(entry.second));
    }
    variables_ = std::move(outside);
    KerasLoop<>(graph_, call.layers, body).rewrite();
    layer.add("body", Attribute::Kind::subgraph).subgraph = std::move(body);
    call.layers.push_back(std::move(layer));
  }

  StoredModel<>& model_;
  const LoadOptions& options_;
  std::shared_ptr<const void> owner_;
  Allowance& allowance_;
  Graph& graph_;
  std::map<const void*, ValueId> constants_;  ///< by their tensors, so that all calls of a subgraph share them
  Variables variables_;
  std::vector<std::string> state_names_;
  std::size_t layer_count_ = 0;
};

}  // namespace tenon::detail::tflite
