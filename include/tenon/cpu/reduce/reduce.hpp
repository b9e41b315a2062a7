// Reductions on the CPU. Global pooling is one of them.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/reduce/half_mean.hpp"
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

#define TENON_KERNEL_FILE "tenon/cpu/reduce/reduce.inl"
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

/// Over one axis, as a segmentation model ends.
template <class T>
class CpuArgmax final : public Kernel {
 public:
  CpuArgmax(const Cpu& cpu, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        count_(signature.inputs[0].shape[signature.output.rank()]),
        stride_(signature.inputs[0].strides[signature.output.rank()]),
        kept_(without_axis(signature.inputs[0], signature.output.rank())),
        blocks_(LoopNest<2>({&kept_, &signature.output}), 1024, 1, cpu.threads_for(signature.inputs[0].elements())) {}

  std::string algorithm() const override { return "argmax"; }

 private:
  void execute(const Arguments& arguments) const override {
    const auto step = blocks_.nest()[0].strides;
    blocks_.for_each(cpu_, [&](const auto& at, Index, Index length) {
      for (Index i = 0; i < length; ++i)
        static_cast<Index*>(arguments.output)[at[1] + i * step[1]] =
            position_of_largest(arguments.input<T>(0) + at[0] + i * step[0]);
    });
  }

  /// Each value becomes an integer in the same order, with its position below it, so that the loop needs no branch.
  Index position_of_largest(const T* values) const {
    if constexpr (std::is_same_v<T, float>) {
      constexpr Index min_count = 32, max_count = 1 << 24;  // with fewer, folding the lanes takes longer than this loop
      if (stride_ == 1 && count_ >= min_count && count_ <= max_count)
        if (const Index found = TENON_FOR_ISA(cpu_.isa, first_largest(values, count_)); found >= 0) return found;
    }
    std::int64_t best = INT64_MIN;
    for (Index left = count_, stride = stride_; left > 0; --left, values += stride)
      best = std::max(best, rank_of(*values) * (Index{1} << 32) + left);
    return count_ - (best & UINT32_MAX);
  }
  static std::int64_t rank_of(T value) {
    if constexpr (std::is_integral_v<T>) {
      return value;
    } else {
      const auto bits = bit_cast<std::int32_t>(value), magnitude = bits & INT32_MAX;
      return is_nan(value) ? INT32_MAX : bits < 0 ? -magnitude : magnitude;
    }
  }

  const Cpu& cpu_;
  Index count_, stride_;
  TensorDesc kept_;
  RowBlocks<2> blocks_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ReduceOp& op, const Signature& signature) {
  const TensorDesc &input = signature.inputs[0], &output = signature.output;
  if (op.kind == Reduction::argmax && input.rank() == output.rank() + 1 && input.shape[output.rank()] <= INT32_MAX) {
    if (input.type == DataType::float32) return make_kernel<CpuArgmax<float>>(cpu, signature);
    if (input.type == DataType::int8) return make_kernel<CpuArgmax<std::int8_t>>(cpu, signature);
    if (input.type == DataType::uint8) return make_kernel<CpuArgmax<std::uint8_t>>(cpu, signature);
  }
  if (op.kind >= Reduction::argmax || !is_present(input)) return prepare_reference(op, signature);
  const bool in_halves = has_half_tensors(cpu, signature);
  if (input.type != DataType::float32 && input.type != DataType::float64 && !in_halves)
    return prepare_other_type(cpu, op, signature);

  const auto axes = [&](int first, int last) {
    return TensorDesc{input.type, sub_shape(input.shape, first, last), sub_shape(input.strides, first, last)};
  };
  const TensorDesc kept_axes = axes(0, output.rank()), reduced_axes = axes(output.rank(), input.rank());
  const LoopNest<2> kept({&kept_axes, &output});
  const LoopNest<1> reduced({&reduced_axes});
  const bool along = reduced[0].strides[0] == 1 && reduced[0].extent > 1;
#if TENON_ARMV82
  if (in_halves && input.type == DataType::float16 && op.kind == Reduction::mean && reduced.depth() == 1 &&
      kept[0].strides[0] == 1)
    return make_kernel<HalfMean<>>(cpu, signature, kept, reduced[0]);
#endif
  if (in_halves) return prepare_as(DataType::float32, cpu, op, signature);
  if (reduced.depth() > 1 || !(along || kept[0].strides[0] == 1))
    return prepare_staged(cpu, op, signature, {{dense(input.type, input.shape)}, {}});
  if (input.type == DataType::float64) return make_kernel<CpuReduce<double>>(cpu, op, signature, kept, reduced[0]);
  return make_kernel<CpuReduce<float>>(cpu, op, signature, kept, reduced[0]);
}

}  // namespace tenon::detail
