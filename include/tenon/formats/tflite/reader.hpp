// From the bytes of a TFLite file to a Graph.
#pragma once

#include "tenon/formats/refusals.hpp"
#include "tenon/formats/tflite/layer_reader.hpp"
#include "tenon/formats/tflite/metadata.hpp"

namespace tenon::detail::tflite {

TENON_LAZY class GraphReader {
 public:
  GraphReader(std::string_view bytes, std::shared_ptr<const void> owner, const LoadOptions& options)
      : options_(options),
        allowance_(options.limits),
        model_(bytes, allowance_),
        main_(model_.subgraph(0)),
        layers_(model_, options, std::move(owner), allowance_, graph_) {}

  Graph read() && {
    choose_ports();
    MissingOperators missing;
    note_missing_operators(0, missing, 0);
    missing.refuse_any();

    graph_.format = ModelFormat::tflite;
    typename LayerReader<>::Call call{0, main_, graph_.layers};
    for (const std::size_t input : main_.inputs)
      layers_.define(call, input, graph_.add_input(main_.tensor(input).as_input()));
    layers_.begin_state(reached_);
    layers_.read_steps(call);
    layers_.end_state();
    for (const std::size_t result : main_.outputs)  // stored shapes are often stale
      graph_.add_output(main_.tensor(result).as_port(std::nullopt), layers_.value_of(call, result));
    read_all_metadata(model_.file(), model_.metadata(), graph_);
    return std::move(graph_);
  }

 private:
  TensorList tensors_called(const std::vector<std::string>& wanted) const {
    std::vector<std::string> names;
    for (const StoredTensor<>& stored : main_.tensors) names.push_back(stored.name());
    TensorList positions;
    for (const std::string& name : wanted) {
      const auto found = std::find(names.begin(), names.end(), name);
      if (found == names.end()) refuse_unknown_tensor(name, names);
      positions.push_back(to_size(found - names.begin()));
    }
    return positions;
  }

  void choose_ports() {
    if (!options_.outputs.empty()) main_.outputs = tensors_called(options_.outputs);
    const TensorList starts = options_.inputs.empty() ? TensorList() : tensors_called(options_.inputs);
    const std::set<std::size_t> read = model_.drop_steps_not_needed(main_, starts);
    if (starts.empty()) return;
    if (std::set<std::size_t>(starts.begin(), starts.end()).size() < starts.size())
      fail("it cannot start from one tensor twice");
    for (const std::size_t input : std::exchange(main_.inputs, starts))
      if (read.count(input) > 0 && std::count(starts.begin(), starts.end(), input) == 0) main_.inputs.push_back(input);
  }

  /// A model cannot be cut inside a subgraph, so only the main graph has tensors to suggest.
  void note_missing_operators(Index number, MissingOperators& missing, Index depth) {
    allowance_.check_nesting(depth);
    if (!reached_.insert(number).second) return;
    const StoredGraph<>& graph = model_.subgraph(number);
    std::set<std::size_t> computed;
    const auto computed_among = [&](const TensorList& tensors) {
      std::vector<std::string> names;
      for (const std::size_t position : tensors)
        if (computed.count(position) > 0) names.push_back(graph.tensor(position).name());
      return names;
    };
    for (const StoredStep& step : graph.steps) {
      const auto is_data = [&](std::size_t input) {
        return computed.count(input) > 0 || std::count(graph.inputs.begin(), graph.inputs.end(), input) > 0;
      };
      const bool takes_data = depth == 0 && std::any_of(step.inputs.begin(), step.inputs.end(), is_data);
      if (takes_data) computed.insert(step.outputs.begin(), step.outputs.end());
      if (!find_operator(step.type) && options_.operators.count(step.type) == 0) {
        missing.add(step.type, computed_among(step.inputs), computed_among(step.outputs));
      } else if (takes_data) {
        missing.pass();
      }
      for (const Index inner : StoredModel<>::called_by(step)) note_missing_operators(inner, missing, depth + 1);
    }
  }

  const LoadOptions& options_;
  Allowance allowance_;
  StoredModel<> model_;
  StoredGraph<>& main_;
  Graph graph_;
  LayerReader<> layers_;
  std::set<Index> reached_;  ///< the subgraphs that can run
};

TENON_SETUP Graph read(const ModelFiles& files, const LoadOptions& options) {
  const std::string_view bytes = files.main;
  if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 4 == 0) return GraphReader<>(bytes, files.owner, options).read();
  const Buffer aligned(to_index(bytes.size()));
  std::copy(bytes.begin(), bytes.end(), aligned.as<char>());
  return GraphReader<>({aligned.as<char>(), bytes.size()}, nullptr, options).read();
}

}  // namespace tenon::detail::tflite
