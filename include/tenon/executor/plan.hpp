// A segment made ready for one set of inputs: its kernels, and the place of every tensor.
#pragma once

#include <cstring>
#include <map>

#include "tenon/executor/evaluate.hpp"
#include "tenon/executor/plan_summary.hpp"
#include "tenon/executor/schedule.hpp"
#include "tenon/graph/lower/lower_graph.hpp"
#include "tenon/graph/passes/bf16_storage.hpp"
#include "tenon/graph/passes/half_tensors.hpp"
#include "tenon/graph/passes/optimize.hpp"

namespace tenon::detail {

/// Each plan folds constants anew. This lets plans share equal ones, and with them their packed forms.
TENON_LAZY class FoldedConstants {
 public:
  std::shared_ptr<const Constant> shared(const std::shared_ptr<const Constant>& constant) {
    const std::string_view bytes = bytes_of(*constant);
    const std::size_t hash = std::hash<std::string_view>()(bytes);
    auto known = by_hash_.count(hash) > 0 ? by_hash_.at(hash).lock() : nullptr;
    if (known && known->type() == constant->type() && bytes_of(*known) == bytes) return known;
    const BriefLock lock(this);
    by_hash_[hash] = constant;
    return constant;
  }

  void forget_unused() {
    const BriefLock lock(this);
    for (auto entry = by_hash_.begin(); entry != by_hash_.end();)
      entry = entry->second.expired() ? by_hash_.erase(entry) : std::next(entry);
  }

 private:
  static std::string_view bytes_of(const Constant& constant) {
    return {reinterpret_cast<const char*>(constant.data()), to_size(constant.bytes())};
  }

  std::map<std::size_t, std::weak_ptr<const Constant>> by_hash_;
};

/// Of the first output that anything reads. Empty if that cannot be asked for.
TENON_SETUP std::string result_name(const Graph& graph, const Layer& layer) {
  for (const ValueId value : layer.outputs)
    if (value != no_value) return graph.values[value].is_hidden ? "" : graph.values[value].name;
  return "";
}

TENON_SETUP Builder::Target target_of(const Device& device) {
  if (device.kind == Device::Kind::gpu) return Builder::Target::gpu;
  return device.kind == Device::Kind::reference ? Builder::Target::reference : Builder::Target::cpu;
}

/// What all the plans of a network share.
TENON_LAZY struct Planner {
  const Device& device;
  const Graph& graph;
  LongMutex one_at_a_time = {};
  FoldedConstants<> folded = {};
  std::optional<SpentWeights<>> spent = {};  ///< only if the next plan is the only one
  Sizes sizes = Sizes::unknown;              ///< of the next plan
};

/// Immutable, so that any number of requests can run it at once.
TENON_LAZY class Plan {
 public:
  /// It reads the memory of only those inputs that are fixed.
  Plan(Planner<>& planner, const Device& device, const Segment& segment, const std::vector<RawView>& inputs,
       const Partition& wanted)
      : graph_(planner.graph), segment_(segment) {
    Builder builder(evaluator_on(device.host()), target_of(device), graph_.limits);
    builder.has_cpu_fallback = device.allows_cpu_fallback;
    ValueOperands values = lower_constants(builder, graph_, segment);
    const std::size_t own_constants = builder.program().storages.size();
    for (const Storage& storage : builder.program().storages) constant_bytes_ += storage.bytes;
    for (std::size_t port = 0; port < inputs.size(); ++port) {
      inputs_.push_back(inputs[port].desc);
      fixed_.push_back(segment.inputs[port].is_fixed ? make_constant(inputs[port], inputs[port].desc.type) : nullptr);
      values[segment.inputs[port].value] =
          fixed_[port] ? builder.constant(fixed_[port]) : builder.input(inputs_[port], port);
    }
    lower_segment(builder, graph_, segment, std::move(values));
    bool has_quantized = builder.is_quantized();
    optimize(builder);
    program_ = std::move(builder.program());
    for (const Step& step : program_.steps) has_quantized |= step.op.is<QuantizedConvOp>();
    if (device.precision == Precision::bf16) store_in_bf16(program_, bf16_depth_unit);
#if TENON_ARMV82
    if (device.kind == Device::Kind::cpu && device.precision == Precision::fp16) keep_tensors_in_halves(program_);
#endif
    if (planner.spent) spent_ = *planner.spent;

    for (std::size_t i = own_constants; i < program_.storages.size(); ++i) {
      Storage& storage = program_.storages[i];
      if (!storage.constant) continue;
      storage.constant = planner.folded.shared(storage.constant);
      folded_bytes_ += storage.bytes;
      if (planner.spent) spent_.add(*storage.constant);
    }
    spent_.begin(program_);
    constant_bytes_ += folded_bytes_;
    const Partition partition{wanted.on_gpu, steps_that_only_steer()};
    if (device.accelerator && device.precision == Precision::fp16)
      store_in_half(program_, [&](std::size_t position) {
        const Step& step = program_.steps[position];
        return partition.wants_gpu(position) &&
               device.accelerator->why_not(step.op, program_.signature_of(step)).empty();
      });
    const MemoryBudget<> budget(device.memory_budget, constant_bytes_, program_);
    account_.emplace([allowance = builder.allowance(), budget](Index bytes) {
      allowance.check_bytes(static_cast<double>(bytes));
      budget.check(bytes);
    });
    schedule_.emplace(device, program_, budget, *account_, spent_, partition, planner.sizes,
                      [this](const Step& step) { return subject(step); });
    check_memory(builder.allowance());
    if (has_quantized) precision_ = say_how_quantized(device);
    if (device.precision != Precision::fp32 || device.lacks_16_bits)
      precision_ += (precision_.empty() ? "" : " ") + say_how_halved(device);
  }

  const std::vector<TensorDesc>& outputs() const { return program_.outputs; }
  const Program& program() const { return program_; }
  const Schedule<>& schedule() const { return *schedule_; }
  /// Before it is shared.
  void explain(std::string choice) { choice_ = std::move(choice); }

  bool suits(const std::vector<RawView>& inputs) const {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      if (!same_places(inputs[i].desc, inputs_[i]) || (fixed_[i] && !same_values(inputs[i], *fixed_[i]))) return false;
    return true;
  }

  /// Of its weights and tables, and of one run.
  Index bytes() const {
    return constant_bytes_ + schedule_->packed_bytes() + account_->table_bytes() + schedule_->working_bytes();
  }

  /// About the most that it keeps beyond what other plans of its segment do.
  Index own_bytes() const {
    constexpr Index bytes_per_step = 4 * sizeof(Step);  // with its kernel
    Index total = folded_bytes_ + account_->table_bytes() + to_index(program_.steps.size() + 1) * bytes_per_step;
    for (const auto& constant : fixed_) total += constant ? constant->bytes() : 0;
    return total;
  }

  /// Without the inputs and outputs.
  PlanSummary summary() const {
    const FloatMode mode;
    PlanSummary summary;
    summary.arena_bytes = schedule_->working_bytes();
    summary.weight_bytes = constant_bytes_ + schedule_->packed_bytes() - spent_.discarded_bytes();
    summary.table_bytes = account_->table_bytes();
    summary.choice = choice_;
    summary.precision = precision_;
    for (std::size_t position = 0; position < program_.steps.size(); ++position) {
      const Step& step = program_.steps[position];
      PlanSummary::Step row{name_of(step),
                            {},
                            step.layers.empty() ? "" : segment_.layers[step.layers.back()].name,
                            step.layers.empty() ? "" : result_name(graph_, segment_.layers[step.layers.back()]),
                            schedule_->device_of(position),
                            schedule_->algorithm_of(position),
                            step.inputs[0].shape(),
                            step.output().shape()};
      for (std::size_t i = 0; i < step.layers.size(); ++i)
        if (i == 0 || step.layers[i] != step.layers[i - 1])
          row.operations.push_back(segment_.layers[step.layers[i]].type);
      row.macs = macs_of(step);
      for (const Operand& output : step.outputs) row.bytes += output.desc.dense_bytes();
      for (const Operand& input : step.inputs) {
        if (input) row.bytes += distinct_elements(input.desc) * element_size(input.type());
        if (program_.constant_of(input)) row.parameters += distinct_elements(input.desc);
      }
      summary.steps.push_back(std::move(row));
    }
    return summary;
  }

 private:
  /// The constants are counted already, and the rest is allocated only by a run.
  void check_memory(const Allowance& allowance) const {
    auto bytes = static_cast<double>(schedule_->packed_bytes() + account_->table_bytes() + schedule_->working_bytes());
    for (const auto* ports : {&inputs_, &program_.outputs})
      for (const TensorDesc& port : *ports) bytes += static_cast<double>(port.dense_bytes());
    allowance.check_bytes(bytes);
  }

  static Index distinct_elements(const TensorDesc& desc) {
    Index count = 1;
    for (int axis = 0; axis < desc.rank(); ++axis) count *= desc.strides[axis] == 0 ? 1 : desc.shape[axis];
    return count;
  }

  /// Those whose results do nothing but set the shapes of later parts.
  std::vector<bool> steps_that_only_steer() const {
    std::vector<bool> is_data;
    for (const Storage& storage : program_.storages)
      is_data.push_back(storage.kind == Storage::Kind::output && !segment_.outputs[storage.port].steers);
    std::vector<bool> steps = program_.steps_needed_for(is_data);
    steps.flip();
    return steps;
  }

  /// Of the steps whose positions pass the test.
  template <class Test>
  Index percent_of_macs(const Test& test) const {
    double all = 0, some = 0;
    for (std::size_t position = 0; position < program_.steps.size(); ++position) {
      const auto count = static_cast<double>(macs_of(program_.steps[position]));
      all += count;
      some += test(position) ? count : 0;
    }
    return all > 0 ? static_cast<Index>(100 * (some / all)) : 0;
  }
  Index macs_of(const Step& step) const {
    const Signature signature = program_.signature_of(step);
    return step.op.visit<Index>([&](const auto& op) { return macs(op, signature); });
  }

  std::string say_how_quantized(const Device& device) const {
    if (device.kind == Device::Kind::reference) return "The model is quantised.";
    const auto is_int8 = [&](std::size_t step) { return is_quantized(program_.steps[step].op); };
    return text("The model is quantised, and ", percent_of_macs(is_int8), "% of its MACs are on 8-bit integers.");
  }
  std::string say_how_halved(const Device& device) const {
    if (device.lacks_16_bits) return text("This ", device.name, " has no 16-bit arithmetic, so it multiplies in fp32.");
    return text(percent_of_macs([&](std::size_t step) { return schedule_->uses_16_bits(step); }), "% of the MACs are ",
                device.accelerator ? "on fp16 storage, with all long sums in fp32."
                                   : text("in ", tenon::name_of(device.precision), ", and the rest in fp32."));
  }

  static bool same_values(const RawView& given, const Constant& known) {
    if (known.bytes() == 0) return true;
    if (is_dense(given.desc)) return std::memcmp(given.base, known.data(), to_size(known.bytes())) == 0;
    const TensorDesc& known_desc = known.raw().desc;
    const Index size = element_size(known.type());
    bool same = true;
    LoopNest<2>({&known_desc, &given.desc}).for_each_run(1, [&](const auto& at, Index) {
      same = same && std::memcmp(known.data() + at[0] * size, static_cast<std::byte*>(given.base) + at[1] * size,
                                 to_size(size)) == 0;
    });
    return same;
  }

  /// A step that belongs to no layer converts an input, or rearranges an output.
  std::string name_of(const Step& step) const {
    if (!step.layers.empty()) return segment_.layers[step.layers[0]].name;
    const Storage& source = program_.storages[step.inputs[0].storage];
    const Storage& target = program_.storages[step.output().storage];
    if (target.kind != Storage::Kind::output) return graph_.values[segment_.inputs[source.port].value].name;
    if (segment_.gives_results && target.port < graph_.outputs.size()) return graph_.outputs[target.port].name;
    return graph_.values[segment_.outputs[target.port].value].name;
  }
  std::string subject(const Step& step) const {
    return text("layer '", name_of(step), '\'',
                step.layers.empty() ? "" : " (" + segment_.layers[step.layers[0]].type + ')');
  }

  const Graph& graph_;
  const Segment& segment_;
  std::vector<TensorDesc> inputs_;
  std::vector<std::shared_ptr<const Constant>> fixed_;  ///< for each input: its values, or null
  std::string choice_, precision_;
  Index constant_bytes_ = 0, folded_bytes_ = 0;
  Program program_;
  SpentWeights<> spent_;
  std::optional<MemoryAccount> account_;
  std::optional<Schedule<>> schedule_;
};

}  // namespace tenon::detail
