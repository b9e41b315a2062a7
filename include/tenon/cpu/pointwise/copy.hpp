// Copies, transposes and conversions on the CPU.
#pragma once

#include <cstring>

#include "tenon/cpu/pointwise/row_blocks.hpp"
#include "tenon/cpu/simd/halves.hpp"
#include "tenon/ops/copy.hpp"
#include "tenon/ops/gather.hpp"
#include "tenon/ops/host_loop.hpp"
#include "tenon/ops/scatter.hpp"
#include "tenon/ops/top_k.hpp"

namespace tenon::detail {

/// to(row, col) = from(row, col), bit for bit. Any strides will do.
template <class T>
struct Block {
  const T* from;
  Index from_row_stride, from_col_stride;
  T* to;
  Index to_row_stride, to_col_stride;
  Index rows, cols;
};

/// The count of a loop that is left to the compiler to vectorise.
constexpr Index plain_run = 32;

/// Steps are in elements. The target is the source itself, or apart from it.
using ConvertRun = void (*)(const void* source, Index source_step, void* target, Index target_step, Index count);

template <class T>
void copy_one_by_one(Block<T> block) {
  if (block.cols < 8 && block.rows > block.cols) {  // the inner loop should be the long one
    std::swap(block.rows, block.cols);
    std::swap(block.from_row_stride, block.from_col_stride);
    std::swap(block.to_row_stride, block.to_col_stride);
  }
  for (Index row = 0; row < block.rows; ++row) {
    const T* from = block.from + row * block.from_row_stride;
    T* to = block.to + row * block.to_row_stride;
    if (block.from_col_stride == 1 && block.to_col_stride == 1) {
      std::copy_n(from, block.cols, to);
    } else {
      for (Index col = 0; col < block.cols; ++col)
        std::memcpy(to + col * block.to_col_stride, from + col * block.from_col_stride, sizeof(T));
    }
  }
}

/// The rows are contiguous and apart, and too short to repay a call for each. Their last piece overlaps the one before.
template <class T>
void copy_short_rows(const Block<T>& block) {
  const std::size_t bytes = to_size(block.cols) * sizeof(T);
  const auto in_pieces = [&, rows = block.rows, from_stride = block.from_row_stride,
                          to_stride = block.to_row_stride](auto piece) {
    for (std::size_t next = 0; next < bytes; next += piece) {
      const std::size_t at = std::min(next, bytes - piece);
      for (Index row = 0; row < rows; ++row)
        std::memcpy(reinterpret_cast<char*>(block.to + row * to_stride) + at,
                    reinterpret_cast<const char*>(block.from + row * from_stride) + at, piece);
    }
  };
  if (bytes >= 16) return in_pieces(std::integral_constant<std::size_t, 16>());
  if (bytes >= 8) return in_pieces(std::integral_constant<std::size_t, 8>());
  in_pieces(std::integral_constant<std::size_t, sizeof(T)>());
}

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/pointwise/conversion.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/pointwise/copy.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

template <class T>
void copy_block(Isa isa, const Block<T>& block) {
  if constexpr (std::is_same_v<T, float>) {
    TENON_FOR_ISA(isa, copy_floats(block));
#if TENON_ARMV82
  } else if constexpr (std::is_same_v<T, half>) {  // this only moves bits, which any AArch64 can
    isa == Isa::neon ? halves::copy_floats(block) : copy_one_by_one(block);
#endif
  } else {
    copy_one_by_one(block);
  }
}

/// Null unless it is between float and half, and the processor is to use its half arithmetic.
TENON_LAZY ConvertRun half_conversion([[maybe_unused]] const Cpu& cpu, [[maybe_unused]] DataType from,
                                      [[maybe_unused]] DataType to) {
#if TENON_ARMV82
  if (!cpu.extensions.half_arithmetic) return nullptr;
  if (from == DataType::float32 && to == DataType::float16) return halves::convert_run<half, float>;
  if (from == DataType::float16 && to == DataType::float32) return halves::convert_run<float, half>;
#endif
  return nullptr;
}

TENON_LAZY class CpuCopy final : public Kernel {
 public:
  /// Without `convert`, any conversion goes through convert_elements().
  CpuCopy(const Cpu& cpu, CopyOp op, const Signature& signature, ConvertRun convert = nullptr)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        from_type_(signature.inputs[0].type),
        to_type_(signature.output.type),
        convert_(half_conversion(cpu, from_type_, to_type_)),
        blocks_(plan_blocks(cpu, signature)) {
    if (!convert_) convert_ = convert;
  }

  std::string algorithm() const override {
    return from_type_ != to_type_ ? "convert" : transposes(blocks_.nest()) ? "transpose" : "copy";
  }

 private:
  static constexpr std::size_t to = 0, from = 1;

  static bool transposes(const LoopNest<2>& nest) {
    return nest.depth() > 1 && nest[0].strides[from] > 1 && nest[1].strides[from] == 1;
  }

  /// Blocks span the fastest axis of each side, so that both use whole cache lines.
  static RowBlocks<2> plan_blocks(const Cpu& cpu, const Signature& signature) {
    LoopNest<2> nest({&signature.output, &signature.inputs[0]});
    for (std::size_t level = 2; level < nest.depth(); ++level)
      if (nest[level].strides[from] == 1) nest.swap_levels(1, level);
    // Finding a block costs as much as moving a few dozen elements, so a tiny one takes a longer axis for its rows.
    constexpr Index few_elements = 16, block_elements = 4096;
    for (std::size_t level = 2; level < nest.depth() && nest[0].extent * nest[1].extent < few_elements; ++level)
      if (nest[level].extent > nest[1].extent) nest.swap_levels(1, level);
    const Index max_cols =
        transposes(nest) ? std::max<Index>(64, block_elements / nest[1].extent / 64 * 64) : block_elements;
    return {nest, max_cols, block_elements, cpu.threads_for(signature.output.elements() / 2)};
  }

  void convert_block(const std::byte* source, std::byte* target, Index rows, Index cols) const {
    const bool runs_down = cols < 8 && rows > cols;  // the inner loop should be the long one
    const auto &inner = blocks_.nest()[runs_down ? 1 : 0].strides, &outer = blocks_.nest()[runs_down ? 0 : 1].strides;
    if (runs_down) std::swap(rows, cols);
    for (Index row = 0; row < rows; ++row)
      convert_(source + row * outer[from] * element_size(from_type_), inner[from],
               target + row * outer[to] * element_size(to_type_), inner[to], cols);
  }

  void execute(const Arguments& arguments) const override {
    const auto &inner = blocks_.nest()[0].strides, &outer = blocks_.nest()[1].strides;
    blocks_.for_each(cpu_, [&](const auto& at, Index rows, Index cols) {
      const void* source = arguments.input<std::byte>(0) + at[from] * element_size(from_type_);
      void* target = static_cast<std::byte*>(arguments.output) + at[to] * element_size(to_type_);
      if (convert_)
        return convert_block(static_cast<const std::byte*>(source), static_cast<std::byte*>(target), rows, cols);
      if (from_type_ != to_type_)
        return convert_elements({from_type_, {rows, cols}, {outer[from], inner[from]}}, source,
                                {to_type_, {rows, cols}, {outer[to], inner[to]}}, target, op_.fraction);
      visit_type(to_type_, [&](auto zero) {
        using T = decltype(zero);
        copy_block<T>(cpu_.isa, {static_cast<const T*>(source), outer[from], inner[from], static_cast<T*>(target),
                                 outer[to], inner[to], rows, cols});
      });
    });
  }

  const Cpu& cpu_;
  CopyOp op_;
  DataType from_type_, to_type_;
  ConvertRun convert_;
  RowBlocks<2> blocks_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const CopyOp& op, const Signature& signature) {
  const DataType from = signature.inputs[0].type, to = signature.output.type;
  return make_kernel<CpuCopy<>>(cpu, op, signature,
                                TENON_FOR_PLAIN_LOOPS(cpu.isa, direct_conversion(from, to, op.fraction)));
}

/// A copy to or from the floats that stand in for a narrower type.
struct StagingCopyOp : CopyOp {};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const StagingCopyOp& op, const Signature& signature) {
  const DataType from = signature.inputs[0].type, to = signature.output.type;
  return make_kernel<CpuCopy<>>(cpu, op, signature, TENON_FOR_PLAIN_LOOPS(cpu.isa, staging_conversion(from, to)));
}

// These have only their plain loops.

TENON_LAZY KernelPtr prepare_cpu(const Cpu&, const HostLoopOp& op, const Signature& signature) {
  return prepare_reference(op, signature);
}
TENON_LAZY KernelPtr prepare_cpu(const Cpu&, const ScatterOp& op, const Signature& signature) {
  return prepare_reference(op, signature);
}
TENON_LAZY KernelPtr prepare_cpu(const Cpu&, const TopKOp& op, const Signature& signature) {
  return prepare_reference(op, signature);
}
TENON_LAZY KernelPtr prepare_cpu(const Cpu&, const GatherOp& op, const Signature& signature) {
  return prepare_reference(op, signature);
}

}  // namespace tenon::detail
