// A chain of element-wise operations in one pass over memory.
//
// It is interpreted a block at a time, as in numexpr. Each link runs its usual kernel, and the results between links
// stay in the level-1 cache.
#pragma once

#include "tenon/cpu/pointwise/elementwise.hpp"
#include "tenon/ops/chain.hpp"

namespace tenon::detail {

/// The nest has the output, and then the inputs.
TENON_LAZY class CpuChain final : public Kernel {
 public:
  CpuChain(const Cpu& cpu, ChainOp op, const Signature& signature, const LoopNest<5>& nest)
      : Kernel(signature),
        cpu_(cpu),
        op_(std::move(op)),
        threads_(cpu.threads_for(signature.output.elements() * to_index(op_.links.size()) / 4)),
        blocks_(nest, block_elements, block_elements, threads_) {
    const Index slots = assign_slots();
    results_ = scratch_.add<float>(slots * slot_stride, threads_);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "element-wise chain"; }

 private:
  using Kind = ChainOp::Source::Kind;
  static constexpr Index block_elements = 1024;
  static constexpr Index slot_stride = block_elements + 16;  ///< a multiple of 4 KB would alias loads with stores

  /// Linear-scan allocation: a link takes the first slot that no later link reads. Returns how many there are.
  Index assign_slots() {
    std::vector<std::size_t> last_reader(op_.links.size()), busy_until;
    for (std::size_t link = 0; link < op_.links.size(); ++link)
      for (const ChainOp::Source& source : op_.links[link].sources)
        if (source.kind == Kind::link) last_reader[source.position] = link;
    for (std::size_t link = 0; link + 1 < op_.links.size(); ++link) {
      std::size_t slot = 0;
      while (slot < busy_until.size() && busy_until[slot] > link) ++slot;
      busy_until.resize(std::max(busy_until.size(), slot + 1));
      busy_until[slot] = last_reader[link];
      slots_.push_back(to_index(slot) * slot_stride);
    }
    return to_index(busy_until.size());
  }

  /// A link whose operands all go on from one row to the next runs as one long row, even if another link's do not.
  static void join_rows(ElementRows<float>& block) {
    for (const auto* operand : {&block.a, &block.b, &block.addend})
      if (operand->first && operand->row_stride != (operand->repeats ? 0 : block.cols)) return;
    if (block.out_stride == block.cols) block.cols *= std::exchange(block.rows, 1);
  }

  void execute(const Arguments& arguments) const override {
    const auto &inner = blocks_.nest()[0].strides, &outer = blocks_.nest()[1].strides;
    blocks_.for_each_on_worker(cpu_, [&](const auto& at, Index rows, Index cols, int worker) {
      float* const results = results_.in(arguments.scratch, worker);
      const auto operand = [&](const ChainOp::Source& source) -> ElementRows<float>::Operand {
        const std::size_t i = source.position;
        if (source.kind == Kind::input) return {arguments.input<float>(i) + at[i + 1], outer[i + 1], inner[i + 1] == 0};
        if (source.kind == Kind::link) return {results + slots_[i], cols};
        return {source.kind == Kind::scalar ? &source.value : nullptr, 0, true};
      };
      for (std::size_t number = 0; number < op_.links.size(); ++number) {
        const ChainOp::Link& link = op_.links[number];
        const bool is_last = number == slots_.size();
        ElementRows<float> block{operand(link.sources[0]),
                                 operand(link.sources[1]),
                                 is_last ? static_cast<float*>(arguments.output) + at[0] : results + slots_[number],
                                 is_last ? outer[0] : cols,
                                 rows,
                                 cols,
                                 operand(link.sources[2])};
        join_rows(block);
        apply_elementwise(cpu_.isa, link.op, block);
      }
    });
  }

  const Cpu& cpu_;
  ChainOp op_;
  int threads_;
  RowBlocks<5> blocks_;
  std::vector<Index> slots_;  ///< for each link but the last: where its results lie
  ScratchLayout scratch_;
  ScratchLayout::Place<float> results_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ChainOp& op, const Signature& signature) {
  const TensorDesc& output = signature.output;
  const auto input = [&](std::size_t i) { return is_present(signature.inputs[i]) ? &signature.inputs[i] : &output; };
  const LoopNest<5> nest({&output, input(0), input(1), input(2), input(3)});
  const TensorDesc like_output = dense(output.type, output.shape, memory_order(output));
  Staging staging;
  if (nest[0].strides[0] != 1) staging.output = like_output;
  for (const ChainOp::Link& link : op.links) {
    for (const ChainOp::Source& source : link.sources) {
      if (source.kind != ChainOp::Source::Kind::input) continue;
      const Index step = nest[0].strides[source.position + 1];
      if (step != 1 && (step != 0 || link.op.binary == Binary::none)) staging.inputs[source.position] = like_output;
    }
  }
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return make_kernel<CpuChain<>>(cpu, op, signature, nest);
}

}  // namespace tenon::detail
