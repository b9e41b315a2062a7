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
    for (const ChainOp::Link& link : op_.links) {
      conversions_.push_back(TENON_FOR_PLAIN_LOOPS(cpu.isa, direct_conversion(link.from, link.to, Fraction::truncate)));
      slot_bytes_ = std::max(slot_bytes_, block_elements * element_size(link.to) + memory_alignment);
    }
    results_ = scratch_.add<std::byte>(assign_slots() * slot_bytes_, threads_);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "element-wise chain"; }

 private:
  using Kind = ChainOp::Source::Kind;
  static constexpr Index block_elements = 1024;
  /// Its strides count elements of the link's types.
  using Block = ElementRows<void>;

  /// Linear-scan allocation: a link takes the first slot that no later link reads. Returns how many there are.
  /// A conversion cannot write over its own source.
  Index assign_slots() {
    std::vector<std::size_t> last_reader(op_.links.size()), busy_until;
    for (std::size_t link = 0; link < op_.links.size(); ++link)
      for (const ChainOp::Source& source : op_.links[link].sources)
        if (source.kind == Kind::link) last_reader[source.position] = link;
    for (std::size_t link = 0; link + 1 < op_.links.size(); ++link) {
      std::size_t slot = 0;
      const std::size_t free_before = op_.links[link].from == op_.links[link].to ? link + 1 : link;
      while (slot < busy_until.size() && busy_until[slot] >= free_before) ++slot;
      busy_until.resize(std::max(busy_until.size(), slot + 1));
      busy_until[slot] = last_reader[link];
      slots_.push_back(to_index(slot) * slot_bytes_);
    }
    return to_index(busy_until.size());
  }

  /// A link whose operands all go on from one row to the next runs as one long row, even if another link's do not.
  static void join_rows(Block& block) {
    for (const auto* operand : {&block.a, &block.b, &block.addend})
      if (operand->first && operand->row_stride != (operand->repeats ? 0 : block.cols)) return;
    if (block.out_stride == block.cols) block.cols *= std::exchange(block.rows, 1);
  }

  template <class T>
  void compute(const ElementwiseOp& op, const Block& block) const {
    const auto typed = [](const Block::Operand& x) {
      return typename ElementRows<T>::Operand{static_cast<const T*>(x.first), x.row_stride, x.repeats};
    };
    apply_elementwise<T>(cpu_.isa, op,
                         {typed(block.a), typed(block.b), static_cast<T*>(block.out), block.out_stride, block.rows,
                          block.cols, typed(block.addend)});
  }

  void run_link(std::size_t number, const Block& block) const {
    const ChainOp::Link& link = op_.links[number];
    if (link.from == link.to) {
      if (link.to == DataType::float32) return compute<float>(link.op, block);
      return link.to == DataType::int32 ? compute<std::int32_t>(link.op, block) : compute<Index>(link.op, block);
    }
    const Index step = block.a.repeats ? 0 : 1;
    if (!conversions_[number])
      return convert_elements({link.from, {block.rows, block.cols}, {block.a.row_stride, step}}, block.a.first,
                              {link.to, {block.rows, block.cols}, {block.out_stride, 1}}, block.out);
    for (Index row = 0; row < block.rows; ++row)
      conversions_[number](
          static_cast<const std::byte*>(block.a.first) + row * block.a.row_stride * element_size(link.from), step,
          static_cast<std::byte*>(block.out) + row * block.out_stride * element_size(link.to), 1, block.cols);
  }

  void execute(const Arguments& arguments) const override {
    const auto &inner = blocks_.nest()[0].strides, &outer = blocks_.nest()[1].strides;
    blocks_.for_each_on_worker(cpu_, [&](const auto& at, Index rows, Index cols, int worker) {
      std::byte* const results = results_.in(arguments.scratch, worker);
      for (std::size_t number = 0; number < op_.links.size(); ++number) {
        const ChainOp::Link& link = op_.links[number];
        const auto operand = [&](const ChainOp::Source& source) -> Block::Operand {
          const std::size_t i = source.position;
          if (source.kind == Kind::link) return {results + slots_[i], cols};
          if (source.kind != Kind::input) return {source.kind == Kind::scalar ? &source.value : nullptr, 0, true};
          return {arguments.input<std::byte>(i) + at[i + 1] * element_size(link.from), outer[i + 1], inner[i + 1] == 0};
        };
        const bool is_last = number == slots_.size();
        Block block{operand(link.sources[0]),
                    operand(link.sources[1]),
                    is_last ? static_cast<std::byte*>(arguments.output) + at[0] * element_size(link.to)
                            : results + slots_[number],
                    is_last ? outer[0] : cols,
                    rows,
                    cols,
                    operand(link.sources[2])};
        join_rows(block);
        run_link(number, block);
      }
    });
  }

  const Cpu& cpu_;
  ChainOp op_;
  int threads_;
  RowBlocks<5> blocks_;
  std::vector<Index> slots_;  ///< for each link but the last: where its results lie
  Index slot_bytes_ = 0;      ///< with a line to spare, since at a multiple of 4 KB loads would alias with stores
  std::vector<ConvertRun> conversions_;
  ScratchLayout scratch_;
  ScratchLayout::Place<std::byte> results_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ChainOp& op, const Signature& signature) {
  const TensorDesc& output = signature.output;
  const auto input = [&](std::size_t i) { return is_present(signature.inputs[i]) ? &signature.inputs[i] : &output; };
  const LoopNest<5> nest({&output, input(0), input(1), input(2), input(3)});
  const auto like_output = [&](DataType type) { return dense(type, output.shape, memory_order(output)); };
  Staging staging;
  if (nest[0].strides[0] != 1) staging.output = like_output(output.type);
  for (const ChainOp::Link& link : op.links) {
    for (const ChainOp::Source& source : link.sources) {
      if (source.kind != ChainOp::Source::Kind::input) continue;
      const Index step = nest[0].strides[source.position + 1];
      const bool takes_repeats = link.op.binary != Binary::none || link.from != link.to;
      if (step != 1 && (step != 0 || !takes_repeats)) staging.inputs[source.position] = like_output(link.from);
    }
  }
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return make_kernel<CpuChain<>>(cpu, op, signature, nest);
}

}  // namespace tenon::detail
