// Quantising, dequantising and element-wise operations on quantised values, on the CPU.
#pragma once

#include "tenon/cpu/int8/requantize.hpp"
#include "tenon/cpu/pipeline.hpp"
#include "tenon/ops/quantize_rows.hpp"
#include "tenon/ops/quantized_layers.hpp"

namespace tenon::detail {

/// Contiguous rows of the two inputs and the output, with their strides in bytes.
template <class Byte = std::uint8_t>
struct QuantizedBlock {
  const Byte *a, *b;
  Byte* out;
  Index a_stride, b_stride, out_stride, rows, cols;
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/elementwise.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

using QuantizedRun = std::function<void(const QuantizedBlock<>&)>;

/// For an operation of one input: `run(input, length, out)`.
template <class Run>
QuantizedRun row_by_row(Run run) {
  return [run](const QuantizedBlock<>& block) {
    for (Index row = 0; row < block.rows; ++row)
      run(block.a + row * block.a_stride, block.cols, block.out + row * block.out_stride);
  };
}

TENON_LAZY class QuantizedRuns final : public Kernel {
 public:
  QuantizedRuns(const Cpu& cpu, const Signature& signature, const LoopNest<3>& nest, const char* algorithm,
                QuantizedRun run)
      : Kernel(signature),
        cpu_(cpu),
        algorithm_(algorithm),
        run_(std::move(run)),
        in_size_(element_size(signature.inputs[0].type)),
        out_size_(element_size(signature.output.type)),
        second_(is_present(signature.inputs[1]) ? 1 : 0),
        blocks_(nest, 8192, 8192, cpu.threads_for(signature.output.elements() / 3)) {}

  std::string algorithm() const override { return algorithm_; }

 private:
  void execute(const Arguments& arguments) const override {
    const auto& step = blocks_.nest()[1].strides;
    blocks_.for_each(cpu_, [&](const auto& at, Index rows, Index cols) {
      run_({arguments.input<std::uint8_t>(0) + at[1] * in_size_,
            arguments.input<std::uint8_t>(second_) + at[2] * in_size_,
            static_cast<std::uint8_t*>(arguments.output) + at[0] * out_size_, step[1] * in_size_, step[2] * in_size_,
            step[0] * out_size_, rows, cols});
    });
  }

  const Cpu& cpu_;
  const char* algorithm_;
  QuantizedRun run_;
  Index in_size_, out_size_;
  std::size_t second_;
  RowBlocks<3> blocks_;
};

template <class Op>
KernelPtr prepare_quantized_runs(const Cpu& cpu, const Op& op, const Signature& signature, const char* algorithm,
                                 QuantizedRun run) {
  const TensorDesc& output = signature.output;
  const std::size_t operands = is_present(signature.inputs[1]) ? 2 : 1;
  const LoopNest<3> nest({&output, &signature.inputs[0], &signature.inputs[operands - 1]});
  const auto like_output = [&](DataType type) { return dense(type, output.shape, memory_order(output)); };
  Staging staging;
  if (nest[0].strides[0] != 1) staging.output = like_output(output.type);
  for (std::size_t i = 0; i < operands; ++i)
    if (nest[0].strides[i + 1] != 1) staging.inputs[i] = like_output(signature.inputs[i].type);
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  return make_kernel<QuantizedRuns<>>(cpu, signature, nest, algorithm, std::move(run));
}

/// There are so few quantised values that any function of one is a table.
template <class Byte>
QuantizedRun table_of(Isa isa, const QuantizeOp& op, DataType input) {
  std::array<Byte, 256> table{};
  for (int value = quantized_min(input); value < quantized_min(input) + 256; ++value)
    table[static_cast<std::uint8_t>(value)] = static_cast<std::uint8_t>(static_cast<int>(op(value)));
  return row_by_row([isa, table](const Byte* quantized, Index length, Byte* out) {
    TENON_FOR_ISA(isa, look_up(table, quantized, length, out));
  });
}

template <class Byte = std::uint8_t>
KernelPtr prepare_cpu(const Cpu& cpu, const QuantizeOp& op, const Signature& signature) {
  const DataType input = signature.inputs[0].type;
  if (is_quantized_type(input) && is_quantized_type(op.result))
    return prepare_quantized_runs(cpu, op, signature, "int8 table", table_of<Byte>(cpu.isa, op, input));
  if (is_quantized_type(input)) {
    const auto run = [isa = cpu.isa, scale = op.from.scale, source = QuantizedInput(input, op.from.zero_point)](
                         const Byte* quantized, Index length, Byte* out) {
      TENON_FOR_ISA(isa, dequantize_run(quantized, length, scale, source, reinterpret_cast<float*>(out)));
    };
    return prepare_quantized_runs(cpu, op, signature, "dequantise", row_by_row(run));
  }
  const auto run = [isa = cpu.isa, scale = op.to.scale,
                    target = Requantization(op.result, {op.result, op.to.zero_point, op.ties})](
                       const Byte* floats, Index length, Byte* out) {
    TENON_FOR_ISA(isa, quantize_run(reinterpret_cast<const float*>(floats), length, scale, target, out));
  };
  return prepare_quantized_runs(cpu, op, signature, "quantise", row_by_row(run));
}

TENON_LAZY class RowQuantizer final : public Kernel {
 public:
  RowQuantizer(const Cpu& cpu, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        elements_(signature.output.elements()),
        length_(signature.output.shape[1]),
        threads_(cpu.threads_for(elements_ / 3)) {}

  std::string algorithm() const override { return "quantise"; }

 private:
  void execute(const Arguments& arguments) const override {
    cpu_.for_ranges(elements_, threads_, [&](Index at, Index end, int) {
      for (Index run = 0; at < end; at += run) {
        const Index row = at / length_;
        run = std::min(end, (row + 1) * length_) - at;
        const int zero_point = arguments.input<std::uint8_t>(QuantizeRowsOp::zero_points)[row];
        const Requantization target(DataType::uint8, {DataType::uint8, zero_point, Ties::to_even});
        TENON_FOR_ISA(cpu_.isa, quantize_run(arguments.input<float>(QuantizeRowsOp::floats) + at, run,
                                             arguments.input<float>(QuantizeRowsOp::scales)[row], target,
                                             static_cast<std::uint8_t*>(arguments.output) + at));
      }
    });
  }

  const Cpu& cpu_;
  Index elements_, length_;
  int threads_;
};

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const QuantizeRowsOp&, const Signature& signature) {
  return make_kernel<RowQuantizer<>>(cpu, signature);
}

/// Calls `run(block)`. Short rows would mostly be partial vectors, as where a photo's three means are taken off. So if
/// one operand repeats such a row and the others have no gaps, it joins rows, with as many copies of that one.
template <class Byte, class Run>
void in_long_rows(const QuantizedBlock<Byte>& block, const Run& run) {
  constexpr Index max_cols = 63, joined = 16;
  const bool a_repeats = block.a_stride == 0;
  if (block.cols > max_cols || block.cols % 16 == 0 || block.rows < 2 * joined || block.out_stride != block.cols ||
      block.a_stride + block.b_stride != block.cols || block.a_stride * block.b_stride != 0)
    return run(block);
  Byte copies[joined * max_cols];
  for (Index i = 0; i < joined; ++i) std::copy_n(a_repeats ? block.a : block.b, block.cols, copies + i * block.cols);
  const auto some = [&](Index first_row, Index rows, Index rows_in_each) {
    const Index at = first_row * block.cols, cols = rows_in_each * block.cols;
    if (rows * cols > 0)
      run({a_repeats ? copies : block.a + at, a_repeats ? block.b + at : copies, block.out + at, a_repeats ? 0 : cols,
           a_repeats ? cols : 0, cols, rows, cols});
  };
  some(0, block.rows / joined, joined);
  some(block.rows / joined * joined, 1, block.rows % joined);
}

template <class Byte = std::uint8_t>
KernelPtr prepare_cpu(const Cpu& cpu, const QuantizedBinaryOp& op, const Signature& signature) {
  const BinaryRequantization pair(op, signature.inputs[0].type, signature.inputs[1].type, signature.output.type);
  const auto combine = [=, isa = cpu.isa](const QuantizedBlock<Byte>& given) {
    in_long_rows(given, [&](const QuantizedBlock<Byte>& block) {
      op.multiplies ? TENON_FOR_ISA(isa, combine_quantized<true>(pair, block))
                    : TENON_FOR_ISA(isa, combine_quantized<false>(pair, block));
    });
  };
  return prepare_quantized_runs(cpu, op, signature, "int8 element-wise", combine);
}

}  // namespace tenon::detail
