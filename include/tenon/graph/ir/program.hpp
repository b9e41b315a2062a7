// A model lowered for one set of input shapes: primitive steps on strided views of memory.
#pragma once

#include "tenon/graph/ir/graph.hpp"

namespace tenon::detail {

/// A piece of memory. Each of its elements is written at most once, before any step reads it.
struct Storage {
  enum class Kind { arena, input, output, constant };

  Kind kind = Kind::arena;
  Index bytes = 0;
  std::size_t port = 0;  ///< which input or output
  std::shared_ptr<const Constant> constant = {};
};

/// One operation, with any number of inputs and outputs.
struct Step {
  AnyOp op;
  PerInput<Operand> inputs;
  Operands outputs;                 ///< none once a pass has removed the step
  std::vector<std::size_t> layers;  ///< those of the model whose work it does

  bool is_removed() const { return outputs.empty(); }
  /// The first, which for most operations is the only one.
  const Operand& output() const { return outputs[0]; }
  Operand& output() { return outputs[0]; }

  template <class Op>
  bool is() const {
    return op.is<Op>();
  }
};

/// Calls `visit(operand)` for each input that is present, and then for each output.
template <class AnyStep, class Visit>
void for_each_operand(AnyStep& step, const Visit& visit) {
  for (auto& input : step.inputs)
    if (input) visit(input);
  for (auto& output : step.outputs) visit(output);
}

struct Program {
  std::vector<Storage> storages;
  std::vector<Step> steps;
  std::vector<TensorDesc> outputs;

  const Constant* constant_of(const Operand& operand) const {
    return operand ? storages[operand.storage].constant.get() : nullptr;
  }

  /// Whether it shows each element of a temporary storage.
  bool fills_its_storage(const Operand& operand) const {
    const Storage& storage = storages[operand.storage];
    return storage.kind == Storage::Kind::arena && storage.bytes == operand.desc.dense_bytes();
  }

  TENON_SETUP Signature signature_of(const Step& step) const {
    Signature signature{{}, step.output().desc};
    signature.inputs.resize(step.inputs.size());
    signature.constants.resize(step.inputs.size());
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      signature.inputs[i] = step.inputs[i].desc;
      signature.constants[i] = constant_of(step.inputs[i]);
    }
    for (std::size_t i = 1; i < step.outputs.size(); ++i) signature.further_outputs.push_back(step.outputs[i].desc);
    return signature;
  }

  /// Which steps the marked storages depend on. It also marks all that those steps read and write.
  TENON_SETUP std::vector<bool> steps_needed_for(std::vector<bool>& storage_is_needed) const {
    std::vector<bool> step_is_needed(steps.size());
    for (std::size_t position = steps.size(); position-- > 0;) {
      for (const Operand& output : steps[position].outputs)
        if (storage_is_needed[output.storage]) step_is_needed[position] = true;
      if (step_is_needed[position])
        for_each_operand(steps[position], [&](const Operand& x) { storage_is_needed[x.storage] = true; });
    }
    return step_is_needed;
  }

  TENON_SETUP void erase_removed_steps() {
    steps.erase(std::remove_if(steps.begin(), steps.end(), [](const Step& step) { return step.is_removed(); }),
                steps.end());
  }
};

/// The memory of a step's operands. It is kept from step to step, so that a run allocates nothing.
class StepArguments {
 public:
  /// `memory_of(storage)` gives null for Operand::nowhere.
  template <class MemoryOf>
  Arguments& bind(const Step& step, const MemoryOf& memory_of) {
    arguments_.inputs.resize(step.inputs.size());
    for (std::size_t i = 0; i < step.inputs.size(); ++i) arguments_.inputs[i] = memory_of(step.inputs[i].storage);
    arguments_.output = memory_of(step.output().storage);
    further_outputs_.clear();
    for (std::size_t i = 1; i < step.outputs.size(); ++i)
      further_outputs_.push_back(memory_of(step.outputs[i].storage));
    arguments_.further_outputs = further_outputs_.data();
    return arguments_;
  }

 private:
  Arguments arguments_;
  std::vector<void*> further_outputs_;
};

}  // namespace tenon::detail
