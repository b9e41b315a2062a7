// Reductions on the CPU. Global pooling is one of them.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/ops/reduce.hpp"

namespace tenon::detail {

/// How many neighbouring results are reduced side by side.
constexpr Index reduce_width = 256;

template <class T>
struct ReduceKernels {
  T (*along)(const T* values, Index count);
  void (*across)(const T* rows, Index stride, Index count, Index length, T* out);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/kernels/reduce.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// The reduced axes are one loop, and either that or the innermost kept loop is contiguous.
template <class T>
class CpuReduce final : public Kernel {
 public:
  CpuReduce(const Cpu& cpu, ReduceOp op, const Signature& signature, const LoopNest<2>& kept, LoopNest<1>::Loop reduced)
      : Kernel(signature),
        cpu_(cpu),
        kernels_(TENON_FOR_ISA(cpu.isa, reduce_kernels<T>(op.kind))),
        count_(reduced.extent),
        stride_(reduced.strides[0]),
        divisor_(op.kind == Reduction::mean ? static_cast<T>(count_) : 1),
        along_(stride_ == 1 && count_ > 1),
        blocks_(kept, along_ ? 8 : reduce_width, 1, cpu.threads_for(signature.inputs[0].elements() / 4)) {}

  std::string algorithm() const override { return along_ ? "reduce along rows" : "reduce across rows"; }

 private:
  static constexpr std::size_t in = 0, out = 1;

  void execute(const Arguments& arguments) const override {
    const auto& step = blocks_.nest()[0].strides;
    blocks_.for_each(cpu_, [&](const auto& at, Index, Index length) {
      const T* values = arguments.input<T>(0) + at[in];
      T totals[reduce_width];
      if (along_) {
        for (Index i = 0; i < length; ++i) totals[i] = kernels_.along(values + i * step[in], count_);
      } else {
        kernels_.across(values, stride_, count_, length, totals);
      }
      for (Index i = 0; i < length; ++i)
        static_cast<T*>(arguments.output)[at[out] + i * step[out]] = totals[i] / divisor_;
    });
  }

  const Cpu& cpu_;
  ReduceKernels<T> kernels_;
  Index count_, stride_;
  T divisor_;
  bool along_;
  RowBlocks<2> blocks_;
};

inline KernelPtr prepare_cpu(const Cpu& cpu, const ReduceOp& op, const Signature& signature) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  if (op.kind >= Reduction::argmax || !is_present(input)) return prepare_reference(op, signature);
  if (input.type != DataType::float32 && input.type != DataType::float64) return prepare_other_type(cpu, op, signature);

  const auto axes = [&](int first, int last) {
    return TensorDesc{input.type, sub_shape(input.shape, first, last), sub_shape(input.strides, first, last)};
  };
  const TensorDesc kept_axes = axes(0, output.rank()), reduced_axes = axes(output.rank(), input.rank());
  const LoopNest<2> kept({&kept_axes, &output});
  const LoopNest<1> reduced({&reduced_axes});
  const bool along = reduced[0].strides[0] == 1 && reduced[0].extent > 1;
  if (reduced.depth() > 1 || !(along || kept[0].strides[0] == 1))
    return prepare_staged(cpu, op, signature, {{dense(input.type, input.shape)}, {}});
  if (input.type == DataType::float64) return make_kernel<CpuReduce<double>>(cpu, op, signature, kept, reduced[0]);
  return make_kernel<CpuReduce<float>>(cpu, op, signature, kept, reduced[0]);
}

}  // namespace tenon::detail
