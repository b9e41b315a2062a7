// The steps of a Program that run on the host. A stage is one kernel, or a chain of them in bands.
#pragma once

#include "tenon/graph/memory_budget.hpp"
#include "tenon/runtime/impl/banded_chain.hpp"

namespace tenon::detail {

class HostKernels {
 public:
  HostKernels(const Device& device, const Program& program, const MemoryBudget& budget, MemoryAccount& account)
      : device_(device), program_(program), budget_(budget), account_(account), steps_(program.steps.size()) {}

  void add(std::size_t position) {
    const Step& step = program_.steps[position];
    steps_[position].kernel = prepare_step(device_, position, step.op, program_.signature_of(step));
    // Memory is mostly idle during the few steps before, so they can fetch the first of its weights.
    const ByteRange weights = steps_[position].kernel->weights();
    for (std::size_t earlier = position; earlier-- > 0 && position - earlier <= 3 && weights.bytes >= 8 << 10;)
      if (!steps_[earlier].upcoming) steps_[earlier].upcoming = weights.first;
  }

  /// Once all steps are added.
  void form_chains() {
    if (!device_.cpu) return;
    const Cpu& cpu = *device_.cpu;
    std::vector<Index> packed_bytes;
    packed_bytes.reserve(steps_.size());
    for (const Entry& entry : steps_) packed_bytes.push_back(entry.kernel->weights().bytes);
    one_thread_.cpu = cpu.with_one_thread();
    const auto prepare_piece = [&](std::size_t position, const AnyOp& op, const Signature& signature) {
      return prepare_step(one_thread_, position, op, signature);
    };
    const ChainChooser::Machine machine{cpu.l2_bytes, vector_bytes(cpu.isa) / 4, cpu.pool.threads()};
    for (const BandPlan& plan : ChainChooser(program_, machine, std::move(packed_bytes)).choose()) {
      account_.add_table(BandedChain::table_bytes(plan));
      steps_[plan.chain.first()].chain = std::make_unique<BandedChain>(cpu, program_, plan, prepare_piece);
      for (std::size_t position = plan.chain.first(); position < plan.chain.end(); ++position)
        steps_[position].is_in_chain = true;
    }
  }

  std::string algorithm_of(std::size_t position) const {
    const Entry& entry = steps_[position];
    return entry.kernel->algorithm() + (entry.is_in_chain ? ", in bands" : "");
  }

  Index packed_bytes() const {
    Index bytes = 0;
    for (const Entry& entry : steps_) bytes += entry.kernel ? entry.kernel->weights().bytes : 0;
    return bytes;
  }

  // The rest take the first step of a stage.

  std::size_t end_of_stage(std::size_t first) const {
    return steps_[first].chain ? steps_[first].chain->chain().end() : first + 1;
  }

  Index scratch_bytes(std::size_t first) const {
    return steps_[first].chain ? steps_[first].chain->scratch_bytes() : steps_[first].kernel->scratch_bytes();
  }

  /// Whether a storage exists only in the stage's scratch.
  bool keeps_inside(std::size_t first, std::size_t storage) const {
    if (!steps_[first].chain) return false;
    const Chain& chain = steps_[first].chain->chain();
    return chain.link_of({storage, {}}) && storage != chain.links().back().storage;
  }

  template <class MemoryOf>
  void run(std::size_t first, const MemoryOf& memory_of, std::byte* scratch, double* step_seconds) const {
    const Entry& entry = steps_[first];
    if (entry.chain) return entry.chain->run(memory_of, scratch, step_seconds);
    const Step& step = program_.steps[first];
    Arguments arguments{{}, memory_of(step.output.storage), scratch, entry.upcoming};
    for (std::size_t i = 0; i < max_inputs; ++i) arguments.inputs[i] = memory_of(step.inputs[i].storage);
    const Stopwatch watch(step_seconds ? step_seconds + first : nullptr);
    entry.kernel->run(arguments);
  }

 private:
  struct Entry {
    KernelPtr kernel;
    const void* upcoming = nullptr;
    std::unique_ptr<BandedChain> chain;  ///< if one starts here
    bool is_in_chain = false;
  };

  KernelPtr prepare_step(const Device& device, std::size_t position, const AnyOp& any, Signature signature) const {
    signature.saves_memory = budget_.must_save(program_.steps[position]);
    signature.account = &account_;
    return std::visit([&](const auto& op) { return prepare(device, op, signature); }, any);
  }

  const Device& device_;
  Device one_thread_;
  const Program& program_;
  MemoryBudget budget_;
  MemoryAccount& account_;
  std::vector<Entry> steps_;
};

}  // namespace tenon::detail
