// The steps of a Program that run on the host. A stage is one kernel, or a group of them in tiles.
#pragma once

#include "tenon/executor/depth_first_runner.hpp"
#include "tenon/executor/evaluate.hpp"
#include "tenon/executor/spent_weights.hpp"
#include "tenon/graph/plan/memory_budget.hpp"

namespace tenon::detail {

TENON_LAZY class HostKernels {
 public:
  HostKernels(const Device& device, const Program& program, const MemoryBudget<>& budget, MemoryAccount& account,
              SpentWeights<>& spent)
      : device_(device),
        program_(program),
        budget_(budget),
        account_(account),
        spent_(spent),
        steps_(program.steps.size()) {}

  void add(std::size_t position) {
    const Step& step = program_.steps[position];
    steps_[position].kernel = prepare_step(device_, position, step.op, program_.signature_of(step));
    // Memory is mostly idle during the few steps before, so they can fetch the first of its weights.
    constexpr std::size_t prefetch_distance = 3;     // in steps: any earlier, and the weights would be evicted again
    constexpr Index min_prefetched_bytes = 8 << 10;  // fewer arrive soon enough on need
    const ByteRange weights = steps_[position].kernel->weights();
    for (std::size_t earlier = position;
         earlier-- > 0 && position - earlier <= prefetch_distance && weights.bytes >= min_prefetched_bytes;)
      if (!steps_[earlier].upcoming) steps_[earlier].upcoming = weights.first;
    if (is_too_large_for_groups(position)) spent_.finish(program_, step, *steps_[position].kernel);
  }

  /// Once all steps are added.
  void form_groups() {
    if (!device_.cpu) return;
    const Cpu& cpu = *device_.cpu;
    std::vector<Index> packed_bytes;
    packed_bytes.reserve(steps_.size());
    for (const Entry& entry : steps_) packed_bytes.push_back(entry.kernel->weights().bytes);
    one_thread_.kind = Device::Kind::cpu;
    one_thread_.cpu = cpu.with_one_thread();
    const auto prepare_piece = [&](std::size_t position, const AnyOp& op, const Signature& signature) {
      return prepare_step(one_thread_, position, op, signature);
    };
    const DepthFirstPlanner<>::Machine machine{cpu.l2_bytes, vector_bytes(cpu.isa) / 4, cpu.pool.threads()};
    for (const DepthFirstPlan& plan : DepthFirstPlanner<>(program_, machine, std::move(packed_bytes)).choose()) {
      account_.add_table(DepthFirstRunner<>::table_bytes(plan));
      steps_[plan.group.first()].group = std::make_shared<DepthFirstRunner<>>(cpu, program_, plan, prepare_piece);
      for (std::size_t position = plan.group.first(); position < plan.group.end(); ++position)
        steps_[position].is_in_group = true;
    }
    for (std::size_t position = 0; position < steps_.size(); ++position)
      if (!steps_[position].is_in_group && !is_too_large_for_groups(position))
        spent_.finish(program_, program_.steps[position], *steps_[position].kernel);
  }

  std::string algorithm_of(std::size_t position) const {
    const Entry& entry = steps_[position];
    return entry.kernel->algorithm() + (entry.is_in_group ? ", depth-first" : "");
  }

  bool uses_16_bits(std::size_t position) const { return steps_[position].kernel->uses_16_bits(); }
  Index packed_bytes() const {
    Index bytes = 0;
    for (const Entry& entry : steps_) bytes += entry.kernel ? entry.kernel->weights().bytes : 0;
    return bytes;
  }

  // The rest take the first step of a stage.

  std::size_t end_of_stage(std::size_t first) const {
    return steps_[first].group ? steps_[first].group->group().end() : first + 1;
  }

  Index scratch_bytes(std::size_t first) const {
    return steps_[first].group ? steps_[first].group->scratch_bytes() : steps_[first].kernel->scratch_bytes();
  }

  /// Whether a storage exists only in the stage's scratch.
  bool keeps_inside(std::size_t first, std::size_t storage) const {
    if (!steps_[first].group) return false;
    const FusionGroup& group = steps_[first].group->group();
    return group.image_of({storage, {}}) && storage != group.images().back().storage;
  }

  template <class MemoryOf>
  void run(std::size_t first, const MemoryOf& memory_of, StepArguments& spare, std::byte* scratch,
           double* step_seconds) const {
    const Entry& entry = steps_[first];
    if (entry.group) return entry.group->run(memory_of, scratch, step_seconds);
    Arguments& arguments = spare.bind(program_.steps[first], memory_of);
    arguments.scratch = scratch;
    arguments.upcoming = entry.upcoming;
    const Stopwatch watch(step_seconds ? step_seconds + first : nullptr);
    entry.kernel->run(arguments);
  }

 private:
  struct Entry {
    KernelPtr kernel;
    const void* upcoming = nullptr;
    std::shared_ptr<DepthFirstRunner<>> group;  ///< if one starts here
    bool is_in_group = false;
  };

  /// A group prepares its steps again, but takes only those whose weights fit the cache.
  bool is_too_large_for_groups(std::size_t position) const {
    return device_.cpu && steps_[position].kernel->weights().bytes > device_.cpu->l2_bytes;
  }

  KernelPtr prepare_step(const Device& device, std::size_t position, const AnyOp& any, Signature signature) const {
    signature.saves_memory = budget_.must_save(program_.steps[position]);
    signature.account = &account_;
    return prepare_any(device, any, signature);
  }

  const Device& device_;
  Device one_thread_;
  const Program& program_;
  MemoryBudget<> budget_;
  MemoryAccount& account_;
  SpentWeights<>& spent_;
  std::vector<Entry> steps_;
};

}  // namespace tenon::detail
