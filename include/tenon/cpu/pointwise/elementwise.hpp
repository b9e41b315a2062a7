// Element-wise operations on the CPU.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/pointwise/element_rows.hpp"
#include "tenon/cpu/simd/math.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

// Plain C++ does what is rare in networks and has many special cases, such as remainders.
template <class T>
void apply_one_by_one(const UnaryFunction& function, const ElementRows<T>& block) {
  for (Index row = 0; row < block.rows; ++row)
    for (Index col = 0; col < block.cols; ++col)
      block.out[row * block.out_stride + col] =
          static_cast<T>(function(double{block.a.first[row * block.a.row_stride + col]}));
}

template <class T>
void apply_one_by_one(Binary kind, const ElementRows<T>& block) {
  for (Index row = 0; row < block.rows; ++row) {
    for (Index col = 0; col < block.cols; ++col) {
      const auto of = [&](const auto& operand) {
        return operand.first[row * operand.row_stride + (operand.repeats ? 0 : col)];
      };
      const T a = of(block.a), b = of(block.b);
      T& out = block.out[row * block.out_stride + col];
      if (kind == Binary::power || kind == Binary::fmod) {
        out = kind == Binary::power ? std::pow(a, b) : std::fmod(a, b);  // which are quicker in float
      } else {
        out = static_cast<T>(combine<double>(kind, a, b));
      }
    }
  }
}

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/pointwise/integers.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/pointwise/element_rows.inl"
#include "tenon/cpu/simd/for_each_real.inl"
#define TENON_KERNEL_FILE "tenon/cpu/pointwise/elementwise.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::halves {
#include "tenon/cpu/pointwise/halves.inl"
}
TENON_TARGET_END
#endif

namespace tenon::detail {

/// Applies an activation to rows that a kernel has just written.
template <class T>
void activate_rows(Isa isa, const UnaryFunction& function, T* first, Index stride, Index rows, Index cols) {
  if (stride == cols) cols *= std::exchange(rows, 1);
  const ElementRows<T> block{{first, stride}, {}, first, stride, rows, cols};
  TENON_FOR_REAL(T, isa, apply_unary(function, block));
}

/// One operation on one block. A binary function's results go through the unary one while they are in the cache.
template <class T>
void apply_elementwise(Isa isa, const ElementwiseOp& op, ElementRows<T> block) {
  if (op.binary != Binary::none) {
    if constexpr (std::is_integral_v<T>) {
      TENON_FOR_PLAIN_LOOPS(isa, combine_integers(op.binary, block));
    } else {
      TENON_FOR_REAL(T, isa, apply_binary(op.binary, block));
    }
    if (op.unary.is_identity()) return;
    block.a = {block.out, block.out_stride};
  }
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, half>) {
    TENON_FOR_REAL(T, isa, apply_unary(op.unary, block));
  } else if constexpr (std::is_integral_v<T>) {
    TENON_FOR_PLAIN_LOOPS(isa, map_integers(op.unary, block));
  } else {
    apply_one_by_one(op.unary, block);
  }
}

template <class T>
class CpuElementwise final : public Kernel {
 public:
  enum Tensor : std::size_t { out, a, b, addend };

  CpuElementwise(const Cpu& cpu, const ElementwiseOp& op, const Signature& signature, const LoopNest<4>& nest)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        adds_(is_present(signature.inputs[2])),
        blocks_(nest, block_elements, block_elements,
                cpu.threads_for(signature.output.elements() / (op.unary.only_clamps() ? 4 : 2))) {}

  std::string algorithm() const override { return text(prefix_for<T>, "element-wise"); }

 private:
  static constexpr Index block_elements = 2048;  // still in the level-1 cache when the unary function follows

  void execute(const Arguments& arguments) const override {
    const auto &inner = blocks_.nest()[0].strides, &outer = blocks_.nest()[1].strides;
    blocks_.for_each(cpu_, [&](const auto& at, Index rows, Index cols) {
      ElementRows<T> block{{arguments.input<T>(0) + at[a], outer[a], inner[a] == 0},
                           {},
                           static_cast<T*>(arguments.output) + at[out],
                           outer[out],
                           rows,
                           cols};
      if (op_.binary != Binary::none) block.b = {arguments.input<T>(1) + at[b], outer[b], inner[b] == 0};
      if (adds_) block.addend = {arguments.input<T>(2) + at[addend], outer[addend], inner[addend] == 0};
      apply_elementwise(cpu_.isa, op_, block);
    });
  }

  const Cpu& cpu_;
  ElementwiseOp op_;
  bool adds_;
  RowBlocks<4> blocks_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ElementwiseOp& op, const Signature& signature) {
  const bool binary = op.binary != Binary::none;
  const TensorDesc &output = signature.output, &a = signature.inputs[0], &b = signature.inputs[binary ? 1 : 0];
  const bool in_halves = has_half_tensors(cpu, signature);
  if (in_halves) {
    // A float that is no constant might not fit a half.
    bool stays = output.type == DataType::float16 && has_half_kernel(op.binary);
    for (std::size_t i = 0; i < fixed_inputs; ++i)
      if (is_present(signature.inputs[i]) && signature.inputs[i].type != DataType::float16 && !signature.constants[i])
        stays = false;
    if (KernelPtr converting = prepare_as(stays ? DataType::float16 : DataType::float32, cpu, op, signature))
      return converting;
  }
  if (a.type != b.type) return prepare_reference(op, signature);
  if (element_size(output.type) < 4 && !in_halves) return prepare_other_type(cpu, op, signature);

  const std::size_t operands = !binary ? 1 : is_present(signature.inputs[2]) ? 3 : 2;
  const LoopNest<4> nest({&output, &a, &b, &signature.inputs[operands - 1]});
  const TensorDesc like_output = dense(output.type, output.shape, memory_order(output));
  Staging staging;
  if (nest[0].strides[0] != 1) staging.output = like_output;
  for (std::size_t i = 0; i < operands; ++i)
    if (const Index step = nest[0].strides[i + 1]; step != 1 && !(binary && step == 0)) staging.inputs[i] = like_output;
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
#if TENON_ARMV82
  if (in_halves) return make_kernel<CpuElementwise<half>>(cpu, op, signature, nest);
#endif
  if (output.type == DataType::float64) return make_kernel<CpuElementwise<double>>(cpu, op, signature, nest);
  if (output.type == DataType::int32) return make_kernel<CpuElementwise<std::int32_t>>(cpu, op, signature, nest);
  if (output.type == DataType::int64) return make_kernel<CpuElementwise<std::int64_t>>(cpu, op, signature, nest);
  return make_kernel<CpuElementwise<float>>(cpu, op, signature, nest);
}

}  // namespace tenon::detail
