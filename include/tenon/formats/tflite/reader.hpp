// From the bytes of a TFLite file to a Graph.
#pragma once

#include "tenon/formats/load_options.hpp"
#include "tenon/formats/refusals.hpp"
#include "tenon/formats/tflite/metadata.hpp"
#include "tenon/formats/tflite/operators.hpp"
#include "tenon/formats/tflite/options.hpp"
#include "tenon/formats/tflite/tensors.hpp"

namespace tenon::detail::tflite {

TENON_LAZY class GraphReader {
 public:
  GraphReader(std::string_view bytes, std::shared_ptr<const void> owner, const ModelLimits& limits)
      : owner_(std::move(owner)), allowance_(limits) {
    const Table model = Table::root_of(bytes);
    const std::vector<Table> subgraphs = model.tables(model_field::subgraphs),
                             buffers = model.tables(model_field::buffers);
    expect_sound(!subgraphs.empty());
    if (const auto version = model.scalar<std::uint32_t>(model_field::version); version != schema_version)
      fail("its schema has version ", version, ", but Tenon reads version ", schema_version, ": convert it again");
    for (const Table& entry : model.tables(model_field::metadata)) {
      const std::size_t buffer = entry.scalar<std::uint32_t>(entry_field::buffer);
      if (entry.bytes(entry_field::name) == "TFLITE_METADATA" && buffer < buffers.size())
        metadata_ = contents_of(buffers[buffer]);
    }
    main_ = subgraphs[0];
    for (const Table& tensor : main_.tables(subgraph_field::tensors)) tensors_.emplace_back(tensor, buffers);
    values_.assign(tensors_.size(), no_value);
    const std::vector<Table> codes = model.tables(model_field::operator_codes);
    for (const Table& op : main_.tables(subgraph_field::operators)) {
      const std::size_t code = op.scalar<std::uint32_t>(operator_field::code);
      expect_sound(code < codes.size());
      allowance_.check_layers(steps_.size() + 1);
      steps_.push_back({op, type_of(codes[code]), codes[code].scalar<std::int32_t>(code_field::version, 1),
                        tensors_in(op, operator_field::inputs), tensors_in(op, operator_field::outputs)});
    }
  }

  Graph read(const std::vector<std::string>& wanted) && {
    std::vector<std::size_t> results =
        wanted.empty() ? tensors_in(main_, subgraph_field::outputs) : std::vector<std::size_t>();
    for (const std::string& name : wanted) results.push_back(tensor_called(name));
    drop_steps_not_needed_for(results);
    refuse_unsupported();

    graph_.format = ModelFormat::tflite;
    for (const std::size_t input : tensors_in(main_, subgraph_field::inputs))
      describe(input, graph_.add_input(tensor(input).as_input()));
    for (const StoredStep& step : steps_) add_layer(step);
    for (const std::size_t result : results)  // stored shapes are often stale
      graph_.add_output(tensor(result).as_port(std::nullopt), value_of(result));
    read_all_metadata(main_.file(), metadata_, graph_);
    return std::move(graph_);
  }

 private:
  struct StoredStep {
    Table table;
    std::string type;
    int version;
    std::vector<std::size_t> inputs, outputs;  ///< tensors, or no_value for an optional one that is left out
  };

  /// The first field for the code is a byte, which stops at 127. Old files have only that.
  static std::string type_of(const Table& code) {
    const std::string name = builtin_name(std::max<Index>(code.scalar<std::uint8_t>(code_field::old_builtin),
                                                          code.scalar<std::int32_t>(code_field::builtin)));
    return name == "CUSTOM" ? std::string(code.bytes(code_field::custom_name)) : name;
  }

  std::vector<std::size_t> tensors_in(const Table& table, int field) {
    std::vector<std::size_t> found;
    for (const Index position : table.list<std::int32_t>(field)) {
      expect_sound(position >= -1 && position < to_index(tensors_.size()));
      found.push_back(position < 0 ? no_value : to_size(position));
    }
    allowance_.spend(to_index(found.size() * sizeof(Operand)));  // any number of operators may share one long list
    return found;
  }

  const StoredTensor<>& tensor(std::size_t position) const {
    expect_sound(position != no_value);
    return tensors_[position];
  }

  std::size_t tensor_called(const std::string& name) const {
    std::vector<std::string> names;
    for (const StoredTensor<>& stored : tensors_) names.push_back(stored.name());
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
        if (input != no_value && !tensor(input).has_values() && !tensor(input).keeps_state())
          computed.push_back(tensor(input).name());
      missing.add(step.type, computed);
    }
    missing.refuse_any();
  }

  /// Makes `id` the value of a tensor, with what the file declares about it.
  ValueId describe(std::size_t position, ValueId id) {
    const StoredTensor<>& stored = tensor(position);
    Value& value = graph_.values[id];
    value.stored_type = stored.type();
    value.is_bool = stored.holds_bools();
    value.quantization = stored.quantizations();
    allowance_.spend(to_index(2 * value.name.size() + value.quantization.each.size() * sizeof(Quantization)));
    return values_[position] = id;
  }

  ValueId value_of(std::size_t position) {
    if (position == no_value) return no_value;
    if (values_[position] != no_value) return values_[position];
    const StoredTensor<>& stored = tensor(position);
    if (!stored.has_values() && stored.shape().elements() > 0)
      fail("it reads '", stored.name(),
           "', which nothing writes: the file is damaged, or keeps its weights or state elsewhere");
    allowance_.spend(dense(stored.type_inside(), stored.shape()).dense_bytes());
    return describe(position, graph_.add_value(stored.name(), stored.values(owner_)));
  }

  void add_layer(const StoredStep& step) {
    const StoredTensor<>& result = tensor(step.outputs[0]);
    if (step.type == "DENSIFY" && step.inputs.size() == 1) {  // constants are made dense as they are read
      const ValueId dense = values_[step.outputs[0]] = value_of(step.inputs[0]);
      if (dense != no_value && result.is_quantized()) graph_.values[dense].quantization = result.quantizations();
      return;
    }
    Layer layer{dialect(), step.type, result.name()};
    layer.version = step.version;
    for (const std::size_t input : step.inputs) layer.inputs.push_back(value_of(input));
    for (const std::size_t output : step.outputs)
      layer.outputs.push_back(describe(output, graph_.add_value(tensor(output).name())));

    const Operator& op = *find_operator(step.type);
    with_error_context([&] { return layer.label(); },
                       [&] {
                         // Whatever Tenon does not know could change the result.
                         if (step.version > op.newest_version)
                           fail("its version ", step.version,
                                " is newer than Tenon knows: convert the model with an earlier converter");
                         read_options(step.table, op.options, allowance_, layer);
                         OperatorScales<>(op.scale_rule, graph_, layer);  // which refuses some scales
                       });
    graph_.layers.push_back(std::move(layer));
  }

  std::shared_ptr<const void> owner_;
  Allowance allowance_;
  Table main_;
  std::string_view metadata_;
  std::vector<StoredTensor<>> tensors_;
  std::vector<StoredStep> steps_;
  std::vector<std::size_t> values_;  ///< by tensor
  Graph graph_;
};

TENON_SETUP Graph read(const ModelFiles& files, const LoadOptions& options) {
  const std::string_view bytes = files.main;
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 == 0)
    return GraphReader<>(bytes, files.owner, options.limits).read(options.outputs);
  const Buffer aligned(to_index(bytes.size()));
  std::copy(bytes.begin(), bytes.end(), aligned.as<char>());
  return GraphReader<>({aligned.as<char>(), bytes.size()}, nullptr, options.limits).read(options.outputs);
}

}  // namespace tenon::detail::tflite
