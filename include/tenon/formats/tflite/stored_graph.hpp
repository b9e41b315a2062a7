// The subgraphs of a TFLite file, as it has them: lists of tensors and of operators.
#pragma once

#include <set>

#include "tenon/formats/tflite/operators.hpp"
#include "tenon/formats/tflite/tensors.hpp"

namespace tenon::detail::tflite {

/// Positions among a subgraph's tensors. An optional one that is left out is no_value.
using TensorList = std::vector<std::size_t>;

struct StoredStep {
  Table table;
  std::string type;
  int version;
  TensorList inputs, outputs;
};

TENON_LAZY struct StoredGraph {
  std::vector<StoredTensor<>> tensors;
  std::vector<StoredStep> steps;  ///< in an order in which they can run
  TensorList inputs, outputs;

  const StoredTensor<>& tensor(std::size_t position) const {
    expect_sound(position < tensors.size());
    return tensors[position];
  }
};

/// Decodes each subgraph when it is first wanted.
TENON_LAZY class StoredModel {
 public:
  StoredModel(std::string_view bytes, Allowance& allowance)
      : allowance_(allowance),
        model_(Table::root_of(bytes)),
        subgraphs_(model_.tables(model_field::subgraphs)),
        buffers_(model_.tables(model_field::buffers)),
        codes_(model_.tables(model_field::operator_codes)) {
    expect_sound(!subgraphs_.empty());
    if (const auto version = model_.scalar<std::uint32_t>(model_field::version); version != schema_version)
      fail("its schema has version ", version, ", but Tenon reads version ", schema_version, ": convert it again");
  }

  std::string_view file() const { return model_.file(); }

  /// The buffer that is called TFLITE_METADATA, if there is one.
  std::string_view metadata() const {
    for (const Table& entry : model_.tables(model_field::metadata)) {
      const std::size_t buffer = entry.scalar<std::uint32_t>(entry_field::buffer);
      if (entry.bytes(entry_field::name) == "TFLITE_METADATA" && buffer < buffers_.size())
        return contents_of(buffers_[buffer]);
    }
    return {};
  }

  StoredGraph<>& subgraph(Index number) {
    expect_sound(number >= 0 && number < to_index(subgraphs_.size()));
    if (decoded_.count(number) == 0) decode(subgraphs_[to_size(number)], decoded_[number]);
    return decoded_[number];
  }

  /// The numbers of the subgraphs that an operator runs, in the order of its options.
  static std::vector<Index> called_by(const StoredStep& step) {
    const Table options = step.table.table(operator_field::options);
    if (step.type == "CALL_ONCE") return {options.scalar<std::int32_t>(0)};
    if (step.type == "IF" || step.type == "WHILE")
      return {options.scalar<std::int32_t>(0), options.scalar<std::int32_t>(1)};
    return {};
  }

  TensorList tensors_in(const Table& table, int field, const StoredGraph<>& graph) {
    TensorList found;
    for (const Index position : table.list<std::int32_t>(field)) {
      expect_sound(position >= -1 && position < to_index(graph.tensors.size()));
      found.push_back(position < 0 ? no_value : to_size(position));
    }
    allowance_.spend(to_index(found.size() * sizeof(Operand)));  // any number of operators may share one long list
    return found;
  }

  /// Keeps what the outputs need, apart from the tensors that are `given`, and all that may write a variable. Returns
  /// the tensors that those read.
  std::set<std::size_t> drop_steps_not_needed(StoredGraph<>& graph, const TensorList& given) const {
    const bool has_variables =
        std::any_of(codes_.begin(), codes_.end(), [](const Table& code) { return type_of(code) == "VAR_HANDLE"; });
    std::set<std::size_t> needed(graph.outputs.begin(), graph.outputs.end());
    const auto is_needed = [&](std::size_t output) {
      return needed.count(output) > 0 && std::count(given.begin(), given.end(), output) == 0;
    };
    std::vector<StoredStep> kept;
    for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
      const bool may_write = has_variables && has_word("ASSIGN_VARIABLE CALL_ONCE IF WHILE", step->type);
      if (!may_write && std::none_of(step->outputs.begin(), step->outputs.end(), is_needed)) continue;
      needed.insert(step->inputs.begin(), step->inputs.end());
      kept.push_back(*step);
    }
    graph.steps.assign(kept.rbegin(), kept.rend());
    return needed;
  }

 private:
  /// The first field for the code is a byte, which stops at 127. Old files have only that.
  static std::string type_of(const Table& code) {
    const std::string name = builtin_name(std::max<Index>(code.scalar<std::uint8_t>(code_field::old_builtin),
                                                          code.scalar<std::int32_t>(code_field::builtin)));
    return name == "CUSTOM" ? std::string(code.bytes(code_field::custom_name)) : name;
  }

  void decode(const Table& table, StoredGraph<>& graph) {
    for (const Table& tensor : table.tables(subgraph_field::tensors)) graph.tensors.emplace_back(tensor, buffers_);
    allowance_.spend(to_index(graph.tensors.size() * sizeof(StoredTensor<>)));
    for (const Table& op : table.tables(subgraph_field::operators)) {
      const std::size_t code = op.scalar<std::uint32_t>(operator_field::code);
      expect_sound(code < codes_.size());
      allowance_.check_layers(++steps_);
      graph.steps.push_back({op, type_of(codes_[code]), codes_[code].scalar<std::int32_t>(code_field::version, 1),
                             tensors_in(op, operator_field::inputs, graph),
                             tensors_in(op, operator_field::outputs, graph)});
    }
    graph.inputs = tensors_in(table, subgraph_field::inputs, graph);
    graph.outputs = tensors_in(table, subgraph_field::outputs, graph);
  }

  Allowance& allowance_;
  Table model_;
  std::vector<Table> subgraphs_, buffers_, codes_;
  std::map<Index, StoredGraph<>> decoded_;
  std::size_t steps_ = 0;
};

}  // namespace tenon::detail::tflite
