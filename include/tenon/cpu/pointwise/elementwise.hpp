// Element-wise operations on the CPU.
#pragma once

#include "tenon/cpu/pipeline.hpp"
#include "tenon/cpu/pointwise/element_rows.hpp"
#include "tenon/cpu/simd/math.hpp"
#include "tenon/ops/elementwise.hpp"

namespace tenon::detail {

// Plain C++ does what is rare in networks and has many special cases, such as remainders.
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

#define TENON_KERNEL_FILE "tenon/cpu/pointwise/plain_loops.inl"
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

template <class T>
void apply_function(Isa isa, Binary kind, const ElementRows<T>& block) {
  if (kind == Binary::power && block.b.repeats && block.b.row_stride == 0 && +*block.b.first == 2)
    return apply_function<T>(isa, Binary::multiply,
                             {block.a, block.a, block.out, block.out_stride, block.rows, block.cols});
  if constexpr (std::is_integral_v<T>) {
    TENON_FOR_PLAIN_LOOPS(isa, combine_integers(kind, block));
  } else {
    TENON_FOR_REAL(T, isa, apply_binary(kind, block));
  }
}

template <class T>
void apply_function(Isa isa, const UnaryFunction& function, const ElementRows<T>& block) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, half>) {
    TENON_FOR_REAL(T, isa, apply_unary(function, block));
  } else {
    TENON_FOR_PLAIN_LOOPS(isa, map_plainly(function, block));
  }
}

/// One operation on one block. A binary function's results go through the unary one while they are in the cache.
template <class T>
void apply_elementwise(Isa isa, const ElementwiseOp& op, const ElementRows<T>& block) {
  if (op.binary == Binary::none) return apply_function(isa, op.unary, block);
  apply_function(isa, op.binary, block);
  if (!op.unary.is_identity())
    apply_function<T>(isa, op.unary,
                      {{block.out, block.out_stride}, {}, block.out, block.out_stride, block.rows, block.cols});
}

/// A comparison that gives a mask.
template <class T, std::enable_if_t<!std::is_same_v<T, Mask>, int> = 0>
void apply_elementwise(Isa isa, const ElementwiseOp& op, const ElementRows<T, Mask>& block) {
  TENON_FOR_PLAIN_LOOPS(isa, compare_rows(op.binary, block));
}

template <class T, class Out = T>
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
      ElementRows<T, Out> block{{arguments.input<T>(0) + at[a], outer[a], inner[a] == 0},
                                {},
                                static_cast<Out*>(arguments.output) + at[out],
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

/// The inputs are all of T. The kernel wants each to be contiguous along the output's rows, or to repeat there.
template <class T, class Out>
KernelPtr prepare_elementwise(const Cpu& cpu, const ElementwiseOf<T, Out>& op, const Signature& signature) {
  const bool binary = op.binary != Binary::none;
  const TensorDesc& output = signature.output;
  const std::size_t operands = !binary ? 1 : is_present(signature.inputs[2]) ? 3 : 2;
  const LoopNest<4> nest(
      {&output, &signature.inputs[0], &signature.inputs[binary ? 1 : 0], &signature.inputs[operands - 1]});
  const auto like_output = [&](DataType type) { return dense(type, output.shape, memory_order(output)); };
  Staging staging;
  if (nest[0].strides[0] != 1) staging.output = like_output(output.type);
  for (std::size_t i = 0; i < operands; ++i)
    if (const Index step = nest[0].strides[i + 1]; step != 1 && !(binary && step == 0))
      staging.inputs[i] = like_output(data_type_of<T>());
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return make_kernel<CpuElementwise<T, Out>>(cpu, op, signature, nest);
}

/// Halves are computed as such where the processor can, and otherwise as floats.
template <class Out>
KernelPtr prepare_on_halves(const Cpu& cpu, const ElementwiseOp& op, const Signature& signature) {
#if TENON_ARMV82
  if constexpr (std::is_same_v<Out, half>) {
    // A float that is no constant might not fit a half.
    bool stays =
        has_half_tensors(cpu, signature) && signature.output.type == DataType::float16 && has_half_kernel(op.binary);
    for (std::size_t i = 0; i < fixed_inputs; ++i)
      if (is_present(signature.inputs[i]) && signature.inputs[i].type != DataType::float16 && !signature.constants[i])
        stays = false;
    const ElementwiseOf<half> in_halves{op};
    if (KernelPtr converting = stays ? prepare_as(DataType::float16, cpu, in_halves, signature) : nullptr)
      return converting;
    if (stays) return prepare_elementwise(cpu, in_halves, signature);
  }
#endif
  return prepare_as(DataType::float32, cpu, ElementwiseOf<float>{op}, signature);
}

template <class T, class Out>
KernelPtr prepare_cpu(const Cpu& cpu, const ElementwiseOf<T, Out>& op, const Signature& signature) {
  const DataType type = signature.inputs[0].type;
  if constexpr (std::is_same_v<T, AnyElement>) {
    return visit_type(type, [&](auto zero) {
      using Known = decltype(zero);
      return prepare_cpu(cpu, ElementwiseOf<Known, std::conditional_t<std::is_same_v<Out, T>, Known, Out>>{op},
                         signature);
    });
  } else {
    if (op.binary != Binary::none && signature.inputs[1].type != type) return prepare_reference(op, signature);
    if constexpr (std::is_same_v<T, half>) {
      return prepare_on_halves<Out>(cpu, op, signature);
    } else {
      return prepare_elementwise(cpu, op, signature);
    }
  }
}

/// In a network, where arithmetic on narrow integers is rare.
TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ElementwiseOp& op, const Signature& signature) {
  if (has_half_tensors(cpu, signature)) return prepare_on_halves<half>(cpu, op, signature);
  switch (signature.inputs[0].type) {
    case DataType::float32: return prepare_cpu(cpu, ElementwiseOf<float>{op}, signature);
    case DataType::float64: return prepare_cpu(cpu, ElementwiseOf<double>{op}, signature);
    case DataType::float16: return prepare_cpu(cpu, ElementwiseOf<half>{op}, signature);
    case DataType::int32: return prepare_cpu(cpu, ElementwiseOf<std::int32_t>{op}, signature);
    case DataType::int64: return prepare_cpu(cpu, ElementwiseOf<std::int64_t>{op}, signature);
    default: return prepare_reference(op, signature);
  }
}

}  // namespace tenon::detail
