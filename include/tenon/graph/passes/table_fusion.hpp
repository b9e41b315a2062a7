// Makes one lookup table of any chain of element-wise steps that starts from one quantised tensor, and ends in another.
//
// It is partial evaluation: each step is run on the 256 values that the start can have. The steps that nothing reads
// any more are left to dead-code elimination.
#pragma once

#include <set>

#include "tenon/graph/ir/use_def.hpp"
#include "tenon/graph/lower/builder.hpp"

namespace tenon::detail {

TENON_LAZY class TableFusion {
 public:
  explicit TableFusion(Builder& builder) : builder_(builder), index_(builder.program()) {}

  void run() {
    for (Step& step : builder_.program().steps) {
      std::optional<Function> result = evaluate(step);
      if (!result) continue;
      if (is_quantized_type(step.output().type()) && (result->steps > 1 || step.is<QuantizedBinaryOp>())) {
        QuantizeOp lookup{{}, {}, {}, step.output().type()};
        lookup.table = {quantized_min(result->start.type()), {result->values.begin(), result->values.end()}};
        step = {lookup, {result->start}, step.outputs, {result->layers.begin(), result->layers.end()}};
      }
      if (index_.writers(step.output().storage).size() == 1) known_[step.output().storage] = {step.output(), *result};
    }
  }

 private:
  /// What a tensor holds for each value of the start, from the lowest. A scalar has no start.
  struct Function {
    Operand start;
    std::array<float, 256> values = {};
    std::set<std::size_t> layers = {};
    int steps = 0;
  };

  std::optional<Function> function_of(const Operand& x) const {
    if (const auto found = known_.find(x.storage); found != known_.end() && are_same(found->second.first, x))
      return found->second.second;
    Function function;
    if (const std::optional<double> scalar = builder_.scalar_value(x)) {
      function.values.fill(static_cast<float>(*scalar));
      return function;
    }
    if (!is_quantized_type(x.type())) return std::nullopt;
    function.start = x;
    std::iota(function.values.begin(), function.values.end(), static_cast<float>(quantized_min(x.type())));
    return function;
  }

  static double apply(const Step& step, const std::vector<Function>& inputs, std::size_t i) {
    const auto input = [&](std::size_t position) {
      return position < inputs.size() ? inputs[position].values[i] : 0.0;
    };
    if (const auto* op = step.op.as<QuantizeOp>()) return (*op)(input(0));
    if (const auto* op = step.op.as<QuantizedBinaryOp>()) return (*op)(input(0), input(1));
    const ElementwiseOp& op = *step.op.as<ElementwiseOp>();
    const double result = combine(op.binary, input(0), input(1));
    return op.unary(double{static_cast<float>(inputs.size() > 2 ? result + input(2) : result)});
  }

  std::optional<Function> evaluate(const Step& step) const {
    const bool is_in_float = step.is<ElementwiseOp>() && step.output().type() == DataType::float32;
    if (!is_in_float && !step.is<QuantizeOp>() && !step.is<QuantizedBinaryOp>()) return std::nullopt;
    Function result{{}, {}, {step.layers.begin(), step.layers.end()}, 1};
    std::vector<Function> inputs;
    for (const Operand& x : step.inputs) {
      if (!x) break;
      const std::optional<Function> input = function_of(x);
      if (!input || (input->start && result.start && !are_same(input->start, result.start))) return std::nullopt;
      if (input->start) result.start = input->start;
      result.layers.insert(input->layers.begin(), input->layers.end());
      result.steps = std::max(result.steps, input->steps + 1);
      inputs.push_back(*input);
    }
    if (!result.start) return std::nullopt;
    for (std::size_t i = 0; i < result.values.size(); ++i)
      result.values[i] = static_cast<float>(apply(step, inputs, i));
    return result;
  }

  Builder& builder_;
  UseDef index_;
  std::map<std::size_t, std::pair<Operand, Function>> known_;  ///< by storage, with the view that was written
};

}  // namespace tenon::detail
