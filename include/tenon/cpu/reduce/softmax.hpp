// Softmax on the CPU.
#pragma once

#include "tenon/cpu/reduce/row_passes.hpp"
#include "tenon/cpu/simd/math.hpp"
#include "tenon/ops/softmax.hpp"

#define TENON_KERNEL_FILE "tenon/cpu/reduce/softmax.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Rows are contiguous.
TENON_LAZY class CpuSoftmax final : public Kernel {
 public:
  CpuSoftmax(const Cpu& cpu, SoftmaxOp op, const Signature& signature, const LoopNest<2>& rows)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        rows_(rows),
        length_(signature.output.shape[signature.output.rank() - 1]) {}

  std::string algorithm() const override { return "softmax by rows"; }

 private:
  void execute(const Arguments& arguments) const override {
    const Index rows = rows_.iterations(0);
    cpu_.for_ranges(rows, cpu_.threads_for(rows * (length_ + 20)), [&](Index begin, Index end, int) {
      const auto& step = rows_[0].strides;
      for_each_pass(rows_, length_, begin, end, [&](const auto& at, Index count) {
        const ElementRows<float> block{{arguments.input<float>(0) + at[1], step[1]},
                                       {},
                                       static_cast<float*>(arguments.output) + at[0],
                                       step[0],
                                       count,
                                       length_};
        TENON_FOR_ISA(cpu_.isa, softmax_rows(block, op_.logarithm));
      });
    });
  }

  const Cpu& cpu_;
  SoftmaxOp op_;
  LoopNest<2> rows_;
  Index length_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const SoftmaxOp& op, const Signature& signature) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  if (output.type != DataType::float32) return prepare_other_type(cpu, op, signature);
  const int last = output.rank() - 1;
  Staging staging;
  if (!is_contiguous_along(input, last)) staging.inputs[0] = dense(input.type, input.shape);
  if (!is_contiguous_along(output, last)) staging.output = dense(output.type, output.shape);
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  const TensorDesc output_rows = without_axis(output, last), input_rows = without_axis(input, last);
  return make_kernel<CpuSoftmax<>>(cpu, op, signature, LoopNest<2>({&output_rows, &input_rows}));
}

}  // namespace tenon::detail
