// From the bytes of a TFLite file to a Graph.
#pragma once

#include "tenon/formats/load_model.hpp"
#include "tenon/formats/refusals.hpp"
#include "tenon/formats/tflite/metadata.hpp"
#include "tenon/formats/tflite/operators.hpp"
#include "tenon/formats/tflite/tensors.hpp"

namespace tenon::detail::tflite {

class GraphReader {
 public:
  GraphReader(std::string_view bytes, const ModelLimits& limits) : allowance_(limits) {
    const Table model = Table::root_of(bytes);
    const std::vector<Table> subgraphs = model.tables(2), buffers = model.tables(4), codes = model.tables(1);
    expect_sound(!subgraphs.empty());
    if (const auto version = model.scalar<std::uint32_t>(0); version != schema_version)
      fail("its schema has version ", version, ", but Tenon reads version ", schema_version, ": convert it again");
    for (const Table& entry : model.tables(6))
      if (const std::size_t buffer = entry.scalar<std::uint32_t>(1);
          entry.bytes(0) == "TFLITE_METADATA" && buffer < buffers.size())
        metadata_ = contents_of(buffers[buffer]);
    main_ = subgraphs[0];
    for (const Table& tensor : main_.tables(0)) tensors_.emplace_back(tensor, buffers);
    values_.assign(tensors_.size(), Graph::no_value);
    for (const Table& op : main_.tables(3)) {
      const std::size_t code = op.scalar<std::uint32_t>(0);
      expect_sound(code < codes.size());
      allowance_.check_layers(steps_.size() + 1);
      steps_.push_back(
          {op, type_of(codes[code]), codes[code].scalar<std::int32_t>(2, 1), tensors_in(op, 1), tensors_in(op, 2)});
    }
  }

  Graph read(const std::vector<std::string>& wanted) && {
    std::vector<std::size_t> results = wanted.empty() ? tensors_in(main_, 2) : std::vector<std::size_t>();
    for (const std::string& name : wanted) results.push_back(tensor_called(name));
    drop_steps_not_needed_for(results);
    refuse_unsupported();

    graph_.format = ModelFormat::tflite;
    for (const std::size_t input : tensors_in(main_, 1)) add_input(input);
    for (const StoredStep& step : steps_) add_layer(step);
    for (const std::size_t result : results) {
      const StoredTensor& output = tensor(result);
      const std::size_t value = value_of(result);
      graph_.outputs.push_back(output.as_port(std::nullopt));  // stored shapes are often stale
      graph_.output_values.push_back(output.holds_truths() ? add_cast(graph_, output.name(), value, output.type())
                                                           : value);
    }
    read_all_metadata(main_.file(), metadata_, graph_);
    return std::move(graph_);
  }

 private:
  static constexpr std::uint32_t schema_version = 3;

  struct StoredStep {
    Table table;
    std::string type;
    int version;
    std::vector<std::size_t> inputs, outputs;  ///< tensors, or no_value for an optional one that is left out
  };

  /// The first field for the code is a byte, which stops at 127. Old files have only that.
  static std::string type_of(const Table& code) {
    const std::string name = builtin_name(std::max<Index>(code.scalar<std::uint8_t>(0), code.scalar<std::int32_t>(3)));
    return name == "CUSTOM" ? std::string(code.bytes(1)) : name;
  }

  std::vector<std::size_t> tensors_in(const Table& table, int field) {
    std::vector<std::size_t> found;
    for (const Index position : table.list<std::int32_t>(field)) {
      expect_sound(position >= -1 && position < to_index(tensors_.size()));
      found.push_back(position < 0 ? Graph::no_value : to_size(position));
    }
    allowance_.spend(to_index(found.size() * sizeof(Operand)));  // any number of operators may share one long list
    return found;
  }

  const StoredTensor& tensor(std::size_t position) const {
    expect_sound(position != Graph::no_value);
    return tensors_[position];
  }

  std::size_t tensor_called(const std::string& name) const {
    std::vector<std::string> names;
    for (const StoredTensor& stored : tensors_) names.push_back(stored.name());
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) refuse_unknown_tensor(name, names);
    return to_size(found - names.begin());
  }

  /// The file lists its operators in an order in which they can run.
  void drop_steps_not_needed_for(const std::vector<std::size_t>& results) {
    std::set<std::size_t> needed(results.begin(), results.end());
    std::vector<StoredStep> kept;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      if (std::none_of(step->outputs.begin(), step->outputs.end(),
                       [&](std::size_t output) { return needed.count(output) > 0; }))
        continue;
      needed.insert(step->inputs.begin(), step->inputs.end());
      kept.push_back(*step);
    }
    steps_.assign(kept.rbegin(), kept.rend());
  }

  void refuse_unsupported() const {
    MissingOperators missing;
    for (const StoredStep& step : steps_) {
      if (find_operator(step.type)) continue;
      std::vector<std::string> computed;
      for (const std::size_t input : step.inputs)
        if (input != Graph::no_value && !tensor(input).has_values() && !tensor(input).keeps_state())
          computed.push_back(tensor(input).name());
      missing.add(step.type, computed);
    }
    missing.refuse_any();
  }

  /// Whatever Tenon does not know could change the result.
  static void refuse_unknown_definition(const StoredStep& step, const Operator& op) {
    if (step.version > op.newest_version)
      fail("its version ", step.version, " is newer than Tenon knows: convert the model with an earlier converter");
    if (const int field = step.table.table(4).first_field_from(op.option_fields); field >= 0)
      fail("its option number ", field, " is unknown: convert the model with an earlier converter");
  }

  void add_input(std::size_t position) {
    const StoredTensor& input = tensor(position);
    const std::size_t value = graph_.add_value();
    graph_.inputs.push_back(input.as_input());
    graph_.input_values.push_back(value);
    values_[position] = input.holds_truths() ? add_cast(graph_, input.name(), value, lower::truth_type) : value;
  }

  std::size_t value_of(std::size_t position) {
    if (position == Graph::no_value) return position;
    if (values_[position] != Graph::no_value) return values_[position];
    const StoredTensor& stored = tensor(position);
    if (!stored.has_values() && stored.shape().elements() > 0)
      fail("it reads '", stored.name(),
           "', which nothing writes: the file is damaged, or keeps its weights or state elsewhere");
    allowance_.spend(dense(stored.type_inside(), stored.shape()).dense_bytes());
    return values_[position] = graph_.add_value(stored.values());
  }

  void add_layer(const StoredStep& step) {
    const StoredTensor& result = tensor(step.outputs[0]);
    Graph::Layer layer{result.name(), step.type, {}, {}, {}, result.name()};
    if (step.type == "DENSIFY" && step.inputs.size() == 1) {  // constants are made dense as they are read
      values_[step.outputs[0]] = value_of(step.inputs[0]);
      return;
    }
    const auto coded = [&](std::size_t position) {
      if (position == Graph::no_value) return CodedTensor();
      CodedTensor made{tensor(position).type(), tensor(position).quantizations()};
      allowance_.spend(to_index(2 * made.scales.each.size() * sizeof(Quantization)));
      return made;
    };
    std::vector<CodedTensor> given, wanted;
    for (const std::size_t input : step.inputs) {
      layer.inputs.push_back(value_of(input));
      given.push_back(coded(input));
    }
    for (const std::size_t output : step.outputs) {
      expect_sound(output != Graph::no_value);
      wanted.push_back(coded(output));
      layer.outputs.push_back(values_[output] = graph_.add_value());
    }
    allowance_.spend(to_index(2 * layer.name.size()));
    const Operator* const op = find_operator(step.type);
    const OperatorCodes codes =
        blaming([&] { return text("layer '", layer.name, "' (", step.type, ')'); },
                [&] {
                  refuse_unknown_definition(step, *op);
                  return OperatorCodes(op->on_codes, given, wanted, step.type == "TRANSPOSE_CONV" ? 2 : 0);
                });
    const std::string_view custom = step.table.bytes(5);
    const Options options = custom.empty()
                                ? Options(step.table.table(4), step.type == "RESHAPE" || step.type == "SQUEEZE")
                                : Options(custom);
    const Node node{options, step.outputs.size(), codes.quantizes_result() ? DataType::float32 : result.type_inside(),
                    result.holds_truths()};
    layer.lower = [op, codes, node](Builder& b, const Operands& stored) {
      const Operands inputs = codes.dequantized(b, stored);
      const Use use{b, node, node.options, inputs};
      return codes.quantized(b, op->one_output ? Operands{op->one_output(use)} : op->several_outputs(use));
    };
    graph_.layers.push_back(std::move(layer));
  }

  Allowance allowance_;
  Table main_;
  std::string_view metadata_;
  std::vector<StoredTensor> tensors_;
  std::vector<StoredStep> steps_;
  std::vector<std::size_t> values_;  ///< by tensor
  Graph graph_;
};

inline Graph read(std::string_view bytes, const LoadOptions& options) {
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 == 0)
    return GraphReader(bytes, options.limits).read(options.outputs);
  const Buffer aligned(to_index(bytes.size()));
  std::copy(bytes.begin(), bytes.end(), aligned.as<char>());
  return GraphReader({aligned.as<char>(), bytes.size()}, options.limits).read(options.outputs);
}

}  // namespace tenon::detail::tflite
