// A model lowered for one set of input shapes: primitive steps on strided views of memory.
#pragma once

#include <memory>
#include <vector>

#include "tenon/graph/graph.hpp"

namespace tenon::detail {

/// A piece of memory. Each of its elements is written at most once, before any step reads it.
struct Storage {
  enum class Kind { arena, input, output, constant };

  Kind kind = Kind::arena;
  Index bytes = 0;
  std::size_t port = 0;  ///< which input or output
  std::shared_ptr<const Constant> constant = {};
};

/// A tensor in a program. The default is an optional input that was left out.
struct Operand {
  static constexpr std::size_t nowhere = ~std::size_t{0};

  std::size_t storage = nowhere;
  TensorDesc desc;

  explicit operator bool() const { return storage != nowhere; }
  const Shape& shape() const { return desc.shape; }
  int rank() const { return desc.rank(); }
  DataType type() const { return desc.type; }
  Operand viewed_as(const TensorDesc& view) const { return {storage, view}; }
};

struct Step {
  AnyOp op;
  PerInput<Operand> inputs;
  Operand output;                   ///< absent once a pass has removed the step
  std::vector<std::size_t> layers;  ///< those of the model whose work it does
};

struct Program {
  std::vector<Storage> storages;
  std::vector<Step> steps;
  std::vector<TensorDesc> outputs;

  const Constant* constant_of(const Operand& operand) const {
    return operand ? storages[operand.storage].constant.get() : nullptr;
  }

  Signature signature_of(const Step& step) const {
    Signature signature{{}, step.output.desc};
    for (std::size_t i = 0; i < max_inputs; ++i) {
      signature.inputs[i] = step.inputs[i].desc;
      signature.constants[i] = constant_of(step.inputs[i]);
    }
    return signature;
  }

  /// Keeps, in order, just the steps that the marked storages depend on, and marks what those read.
  std::vector<Step> steps_for(std::vector<bool>& needed) const {
    std::vector<Step> kept;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      if (!step->output || !needed[step->output.storage]) continue;
      kept.push_back(*step);
      for (const Operand& input : step->inputs)
        if (input) needed[input.storage] = true;
    }
    std::reverse(kept.begin(), kept.end());
    return kept;
  }
};

}  // namespace tenon::detail
