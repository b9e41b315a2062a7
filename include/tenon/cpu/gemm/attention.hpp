// Attention on the CPU, a few queries at a time, so that their scores never leave the cache.
//
// Keys and values are packed once for each head, which also absorbs any transposition of them. The softmax's division
// is left until after the second product, where there are fewer numbers to divide, as in FlashAttention.
#pragma once

#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/cpu/reduce/softmax.hpp"
#include "tenon/ops/attention.hpp"

namespace tenon::detail {

/// The rows of the queries, the bias and the output are contiguous.
TENON_LAZY class CpuAttention final : public Kernel {
 public:
  CpuAttention(const Cpu& cpu, const AttentionOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        kernels_(gemm_kernels<float>(cpu.isa)),
        scale_(static_cast<float>(op.scale)),
        has_bias_(is_present(signature.inputs[AttentionOp::bias])),
        threads_(cpu.threads_for(macs(op, signature) / kernels_.lanes)) {
    const int batch_axes = signature.output.rank() - 2;
    std::array<TensorDesc, 5> batches;
    for (std::size_t i = 0; i < batches.size(); ++i) {
      const TensorDesc& desc =
          i == result || (i == AttentionOp::bias && !has_bias_) ? signature.output : signature.inputs[i];
      batches[i] = {desc.type, sub_shape(desc.shape, 0, batch_axes), sub_shape(desc.strides, 0, batch_axes)};
      matrices_[i] = {desc.type, sub_shape(desc.shape, batch_axes, desc.rank()),
                      sub_shape(desc.strides, batch_axes, desc.rank())};
    }
    heads_ = LoopNest<5>({batches.data(), &batches[1], &batches[2], &batches[3], &batches[result]});
    const Shape &keys = matrices_[AttentionOp::keys].shape, &values = matrices_[AttentionOp::values].shape;
    key_panels_ = kernels_.panels(keys[1], keys[0]);
    value_panels_ = kernels_.panels(values[1], values[0]);
    width_ = round_up(keys[1], kernels_.lanes);
    stride_ = width_ + kernels_.lanes;  // so that rows whose width is a power of two use different cache sets
    const Index wanted = threads_ == 1 ? 1 : threads_ * Cpu::pieces_per_thread;
    parts_ = std::min(ceil_div(wanted, heads_.iterations(0)), ceil_div(matrices_[result].shape[0], rows_at_once()));
    packed_keys_ = scratch_.add<float>(key_panels_.matrix_elements(), threads_);
    packed_values_ = scratch_.add<float>(value_panels_.matrix_elements(), threads_);
    scores_ = scratch_.add<float>(2 * rows_at_once() * stride_, threads_);
    held_heads_ = scratch_.add<Index>(1, threads_);
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "attention"; }

 private:
  static constexpr std::size_t result = 4;  ///< its place after the inputs
  static constexpr Index max_rows = 24;

  /// Two tiles of scores and their exponentials stay in the level-1 cache. With more keys, it matters more that those
  /// are fetched less often.
  Index rows_at_once() const { return std::min((width_ <= 256 && width_ > 64 ? 2 : 4) * kernels_.mr, max_rows); }

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    for (int worker = 0; worker < threads_; ++worker) *held_heads_.in(arguments.scratch, worker) = -1;
    const Index rows = matrices_[result].shape[0], blocks = ceil_div(rows, rows_at_once());
    cpu_.pool.run(heads_.iterations(0) * parts_, threads_, [&](Index task, int worker) {
      const Index head = task / parts_, part = task % parts_;
      const auto at = heads_.offsets(0, head);
      if (std::exchange(*held_heads_.in(arguments.scratch, worker), head) != head) {
        pack(arguments, at, AttentionOp::keys, key_panels_, packed_keys_.in(arguments.scratch, worker));
        pack(arguments, at, AttentionOp::values, value_panels_, packed_values_.in(arguments.scratch, worker));
      }
      for (Index block = blocks * part / parts_; block < blocks * (part + 1) / parts_; ++block) {
        auto first = at;
        const Index row = block * rows_at_once();
        for (std::size_t i = 0; i < first.size(); ++i) first[i] += row * matrices_[i].strides[0];
        attend(arguments, first, std::min(rows_at_once(), rows - row), worker);
      }
    });
  }

  void pack(const Arguments& arguments, const std::array<Index, 5>& at, std::size_t input, const Panels& panels,
            float* target) const {
    const Strides& strides = matrices_[input].strides;
    for (Index panel = 0; panel < panels.count(); ++panel, target += panels.panel_elements()) {
      if (panels.cols_in(panel) < panels.width) std::fill_n(target, panels.panel_elements(), 0.0F);
      const float* const source = arguments.input<float>(input) + at[input] + panel * panels.width * strides[1];
      copy_block<float>(cpu_.isa,
                        {source, strides[0], strides[1], target, panels.width, 1, panels.depth, panels.cols_in(panel)});
    }
  }

  /// `args` has all but a and b. Those of its c and addend are for the first column.
  void multiply(MicrokernelArgs<float> args, const float* a, Index a_stride, const Panels& panels, const float* b,
                Index cols) const {
    const float* table[max_rows];
    for (Index row = 0; row < args.rows; ++row) table[row] = a + row * a_stride;
    args.a = table;
    args.depth = panels.depth;
    args.b_stride = panels.width;
    args.upcoming.address = reinterpret_cast<std::uintptr_t>(table);  // already near
    float* const c = args.c;
    const float* const addend = args.addend;
    for (Index col = 0; col < cols; col += panels.width) {
      args.cols = std::min(panels.width, cols - col);
      args.b = b + col * panels.depth;
      args.c = c + col;
      if (addend) args.addend = addend + col;
      kernels_.multiply(args);
    }
  }

  void attend(const Arguments& arguments, const std::array<Index, 5>& at, Index rows, int worker) const {
    float* const scores = scores_.in(arguments.scratch, worker);
    float* const weights = scores + rows_at_once() * stride_;
    MicrokernelArgs<float> scoring{rows};
    scoring.c = scores;
    scoring.c_stride = stride_;
    scoring.alpha = scale_;
    // Whole vectors are quicker than exact ends. What fills them changes no peak, and adds nothing to a total.
    const auto fill_ends = [&] {
      for (Index row = 0; row < rows; ++row)
        std::fill(scores + row * stride_ + key_panels_.cols, scores + row * stride_ + width_, -unbounded<float>());
    };
    if (has_bias_) {
      for (Index row = 0; row < rows; ++row)
        std::copy_n(arguments.input<float>(AttentionOp::bias) + at[AttentionOp::bias] +
                        row * matrices_[AttentionOp::bias].strides[0],
                    key_panels_.cols, scores + row * stride_);
      fill_ends();
      scoring.addend = scores;
      scoring.addend_stride = stride_;
    }
    multiply(scoring, arguments.input<float>(AttentionOp::queries) + at[AttentionOp::queries],
             matrices_[AttentionOp::queries].strides[0], key_panels_, packed_keys_.in(arguments.scratch, worker),
             width_);
    if (!has_bias_) fill_ends();

    float peaks[max_rows], totals[max_rows];
    TENON_FOR_ISA(cpu_.isa, exponentiate_rows({{scores, stride_}, {}, weights, stride_, rows, width_}, peaks, totals));

    MicrokernelArgs<float> mixing{rows};
    mixing.c = static_cast<float*>(arguments.output) + at[result];
    mixing.c_stride = matrices_[result].strides[0];
    multiply(mixing, weights, stride_, value_panels_, packed_values_.in(arguments.scratch, worker), value_panels_.cols);
    const ElementRows<float> mixed{{mixing.c, mixing.c_stride}, {totals, 1, true}, mixing.c, mixing.c_stride, rows,
                                   value_panels_.cols};
    TENON_FOR_ISA(cpu_.isa, apply_binary(Binary::divide, mixed));
  }

  const Cpu& cpu_;
  GemmKernels<float> kernels_;
  float scale_;
  bool has_bias_;
  int threads_;
  std::array<TensorDesc, 5> matrices_;
  LoopNest<5> heads_;
  Panels key_panels_, value_panels_;
  Index width_ = 0, stride_ = 0;  ///< of a row of scores
  Index parts_ = 1;               ///< tasks for each head
  ScratchLayout scratch_;
  ScratchLayout::Place<float> packed_keys_, packed_values_, scores_;
  ScratchLayout::Place<Index> held_heads_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const AttentionOp& op, const Signature& signature) {
  const auto by_rows = [](const TensorDesc& desc) {
    const bool suits = !is_present(desc) || is_contiguous_along(desc, desc.rank() - 1);
    return suits ? std::nullopt : std::optional(dense(desc.type, desc.shape));
  };
  Staging staging{{}, by_rows(signature.output)};
  for (const std::size_t i : {AttentionOp::queries, AttentionOp::bias})
    staging.inputs[i] = by_rows(signature.inputs[i]);
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return make_kernel<CpuAttention<>>(cpu, op, signature);
}

}  // namespace tenon::detail
