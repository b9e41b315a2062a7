// A kernel made of other kernels. It lets each fast kernel insist on the arrangement that suits it,
// while an operation accepts any.
#pragma once

#include <vector>

#include "tenon/cpu/pointwise/copy.hpp"
#include "tenon/ops/reference.hpp"

namespace tenon::detail {

/// A reference to any operation that the CPU can prepare, so that what follows is compiled once and not for each.
class CpuOp {
 public:
  template <class Op>
  CpuOp(const Op& op) : op_(&op), prepare_(prepare_as_its_own<Op>) {}

  KernelPtr prepare(const Cpu& cpu, const Signature& signature) const { return prepare_(cpu, op_, signature); }

 private:
  template <class Op>
  static KernelPtr prepare_as_its_own(const Cpu& cpu, const void* op, const Signature& signature) {
    if constexpr (std::is_same_v<Op, CopyOp>) {  // these seldom convert, so a program need not hold the loops for that
      return make_kernel<CpuCopy<>>(cpu, *static_cast<const Op*>(op), signature);
    } else {
      return prepare_cpu(cpu, *static_cast<const Op*>(op), signature);
    }
  }

  const void* op_;
  KernelPtr (*prepare_)(const Cpu&, const void*, const Signature&);
};

/// Its operands' storages are slots: its own inputs and output, its scratch, and two constants.
TENON_LAZY class Pipeline final : public Kernel {
 public:
  Pipeline(const Cpu& cpu, const Signature& signature) : cpu_(cpu), signature_(signature) {}

  Operand input(std::size_t position) const { return {position, signature_.inputs[position]}; }
  PerInput<Operand> inputs() const { return {input(0), input(1), input(2), input(3)}; }
  Operand output() const { return {output_slot, signature_.output}; }
  static Operand zeros(DataType type, const Shape& shape) { return {zero_slot, broadcast_to(dense(type, {}), shape)}; }
  /// All that a pipeline takes from here have the same quantised value.
  Operand zero_points(DataType type, const Shape& shape, int value) {
    zero_point_ = static_cast<std::uint8_t>(value);
    return {zero_point_slot, zeros(type, shape).desc};
  }

  /// New memory for a gapless tensor.
  Operand temporary(TensorDesc desc) {
    desc.offset = temporary_bytes_ / element_size(desc.type);
    temporary_bytes_ += round_up(desc.dense_bytes(), memory_alignment);
    return {scratch_slot, desc};
  }

  TENON_NOINLINE void add(CpuOp op, const PerInput<Operand>& inputs, const Operand& output) {
    if (!is_present(output.desc)) return;
    Signature signature{{}, output.desc};
    signature.whole_output = signature_.whole_output;
    signature.saves_memory = signature_.saves_memory;
    signature.account = signature_.account;
    signature.count_table(stage_overhead);
    Stage stage{nullptr, {}, output.storage};
    for (std::size_t i = 0; i < fixed_inputs; ++i) {
      signature.inputs[i] = inputs[i].desc;
      if (inputs[i].storage < fixed_inputs) signature.constants[i] = signature_.constants[inputs[i].storage];
      stage.inputs[i] = inputs[i] ? inputs[i].storage : zero_slot;
    }
    stage.kernel = op.prepare(cpu_, signature);
    stage_bytes_ = std::max(stage_bytes_, stage.kernel->scratch_bytes());
    stages_.push_back(std::move(stage));
  }

  /// A copy of `source`, arranged as `wanted`.
  Operand copy_of(const Operand& source, const TensorDesc& wanted) {
    Operand copy = temporary(wanted);
    add(CopyOp{}, {source}, copy);
    return copy;
  }

  Index scratch_bytes() const override { return temporary_bytes_ + stage_bytes_; }
  ByteRange weights() const override {
    for (const Stage& stage : stages_)
      if (const ByteRange found = stage.kernel->weights(); found.first) return found;
    return {};
  }
  bool has_packed(std::size_t input) const override {
    for (const Stage& stage : stages_)
      for (std::size_t i = 0; i < fixed_inputs; ++i)
        if (stage.inputs[i] == input && !stage.kernel->has_packed(i)) return false;
    return true;
  }

  bool uses_16_bits() const override {
    return std::any_of(stages_.begin(), stages_.end(), [](const Stage& stage) { return stage.kernel->uses_16_bits(); });
  }

  std::string algorithm() const override {
    std::string all;
    for (const Stage& stage : stages_)
      if (const std::string one = stage.kernel->algorithm(); all.find(one) == std::string::npos)
        all += (all.empty() ? "" : " + ") + one;
    return all;
  }

 private:
  static constexpr std::size_t output_slot = fixed_inputs, scratch_slot = fixed_inputs + 1,
                               zero_slot = fixed_inputs + 2, zero_point_slot = fixed_inputs + 3;

  /// About the size of a kernel. A transposed convolution has one for each phase, of which there can be millions.
  static constexpr Index stage_overhead = 1024;

  struct Stage {
    KernelPtr kernel;
    PerInput<std::size_t> inputs;
    std::size_t output;
  };

  void execute(const Arguments& outer) const override {
    static constexpr std::int64_t zero = 0;  // of every type
    const void* slots[] = {outer.inputs[0], outer.inputs[1], outer.inputs[2], outer.inputs[3],
                           outer.output,    outer.scratch,   &zero,           &zero_point_};
    for (const Stage& stage : stages_) {
      Arguments inner{{},
                      stage.output == output_slot ? outer.output : outer.scratch,
                      outer.scratch + temporary_bytes_,
                      outer.upcoming};
      for (std::size_t i = 0; i < fixed_inputs; ++i) inner.inputs[i] = slots[stage.inputs[i]];
      stage.kernel->run(inner);
    }
  }

  const Cpu& cpu_;
  Signature signature_;
  std::vector<Stage> stages_;
  Index temporary_bytes_ = 0, stage_bytes_ = 0;
  std::uint8_t zero_point_ = 0;
};

/// The gapless arrangements that a kernel wants, for just those tensors that do not suit it as they are.
struct Staging {
  PerInput<std::optional<TensorDesc>> inputs;
  std::optional<TensorDesc> output;

  bool is_needed() const { return output || inputs[0] || inputs[1] || inputs[2] || inputs[3]; }
};

/// Prepares `op` between copies to and from the wanted arrangements.
TENON_SETUP KernelPtr prepare_staged(const Cpu& cpu, CpuOp op, const Signature& signature, const Staging& staging) {
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  for (std::size_t i = 0; i < fixed_inputs; ++i)
    if (const auto& wanted = staging.inputs[i]) inputs[i] = pipeline->copy_of(inputs[i], *wanted);
  const Operand output = staging.output ? pipeline->temporary(*staging.output) : pipeline->output();
  pipeline->add(op, inputs, output);
  if (staging.output) pipeline->add(CopyOp{Fraction::round}, {output}, pipeline->output());
  return pipeline;
}

/// Whether the processor is to use its half arithmetic, and the tensors are halves, or a mix of those and floats.
TENON_LAZY bool has_half_tensors(const Cpu& cpu, const Signature& signature) {
  if (!TENON_ARMV82 || !cpu.extensions.half_arithmetic) return false;
  bool has_half = false, has_other = false;
  for (const TensorDesc* tensor :
       {&signature.output, &signature.inputs[0], &signature.inputs[1], &signature.inputs[2], &signature.inputs[3]}) {
    has_half |= is_present(*tensor) && tensor->type == DataType::float16;
    has_other |= is_present(*tensor) && tensor->type != DataType::float16 && tensor->type != DataType::float32;
  }
  return has_half && !has_other;
}

/// Prepares `op` with its output, and the inputs whose bits are set in `which`, converted to `type`. What an input
/// repeats is converted once. Null if they all have that type.
TENON_SETUP KernelPtr prepare_as(DataType type, const Cpu& cpu, CpuOp op, const Signature& signature,
                                 unsigned which = ~0U) {
  const auto converted = [&](const TensorDesc& desc) { return dense(type, desc.shape, memory_order(desc)); };
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  constexpr StagingCopyOp conversion{{Fraction::round}};
  auto inputs = pipeline->inputs();
  const bool converts_output = signature.output.type != type;
  bool converts = converts_output;
  for (std::size_t i = 0; i < fixed_inputs; ++i) {
    const TensorDesc& given = signature.inputs[i];
    if ((which >> i & 1U) == 0 || !is_present(given) || given.type == type) continue;
    TensorDesc distinct = given;
    for (int axis = 0; axis < given.rank(); ++axis)
      if (given.strides[axis] == 0) distinct.shape[axis] = 1;
    const Operand copy = pipeline->temporary(converted(distinct));
    pipeline->add(conversion, {inputs[i].viewed_as(distinct)}, copy);
    inputs[i] = copy.viewed_as(broadcast_to(copy.desc, given.shape));
    converts = true;
  }
  if (!converts) return nullptr;
  const Operand output = converts_output ? pipeline->temporary(converted(signature.output)) : pipeline->output();
  pipeline->add(op, inputs, output);
  if (converts_output) pipeline->add(conversion, {output}, pipeline->output());
  return pipeline;
}

/// For types without kernels of their own. Float holds values of up to 16 bits exactly, so those borrow
/// its kernels. The rest need the range of the plain loops.
template <class Op>
KernelPtr prepare_other_type(const Cpu& cpu, const Op& op, const Signature& signature) {
  const DataType type = signature.output.type;
  if (element_size(type) > 2 || (has_integer_form<Op> && !is_floating(type))) return prepare_reference(op, signature);
  return prepare_as(DataType::float32, cpu, op, signature);
}

}  // namespace tenon::detail
