// Any quantised convolution, as a GEMM on 32-bit groups of packed int8 values, with a requantising epilogue.
#pragma once

#include "tenon/cpu/conv/im2col.hpp"
#include "tenon/cpu/int8/weights.hpp"

namespace tenon::detail {

struct Int8GemmKernels {
  GemmKernels<std::int32_t> tiles;
  // These three are those of Int8Groups.
  Index depth;
  bool signed_bytes, splits_groups;
  /// Flips these bits of each quantised value on the way.
  void (*gather)(const Im2colRows<std::uint8_t>&, int flip);
  /// For words of bytes: totals[i] = the sum of the quantised values in the `depth` words at rows[i].
  void (*sum_rows)(const std::int32_t* const* rows, Index count, Index depth, std::int32_t* totals);
  /// Adds totals[i] * factor to row i of c.
  void (*add_row_terms)(const MicrokernelArgs<std::int32_t>&, const std::int32_t* totals, std::int32_t factor);
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/gemm.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/int8/gemm.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

#if TENON_NEON == 64
namespace tenon::detail::neon_bytes {
#include "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/int8/gemm.inl"
}  // namespace tenon::detail::neon_bytes
#endif

namespace tenon::detail {

/// The epilogue: from sums to the result's type.
TENON_LAZY class SumWriter {
 public:
  SumWriter(Isa isa, const QuantizedConvOp& op) : isa_(isa), result_(op.result), target_(op.result, op.range) {}

  /// `at` counts elements of the output.
  void operator()(const SumBlock& block, void* output, Index at) const {
    if (is_quantized_type(result_))
      return TENON_FOR_ISA(isa_, requantize(block, target_, static_cast<std::uint8_t*>(output) + at));
    if (result_ == DataType::float32)
      return TENON_FOR_ISA(isa_, dequantize_sums(block, static_cast<float*>(output) + at));
    copy_one_by_one<std::int32_t>({block.sums, block.stride, 1, static_cast<std::int32_t*>(output) + at,
                                   block.out_stride, 1, block.rows, block.cols});
  }

 private:
  Isa isa_;
  DataType result_;
  Requantization target_;
};

/// The output is a matrix of pixels.
///
/// Pairs of 16 bits take any weights, less their zero point. Bytes have no room for that, so a zero point of the
/// weights costs them a sum of each window, and they need all channels to share it.
template <class Group = std::int32_t>
class QuantizedGemm final : public Kernel {
 public:
  QuantizedGemm(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        reader_(op, signature.inputs[ConvOp::weights]),
        kernels_(choose_kernels(op, signature)),
        weight_zero_(kernels_.depth == 4 ? reader_.byte_zero(0) : 0),
        source_(kernel_input(signature.inputs[ConvOp::image].type, op.image_zero, kernels_.signed_bytes)),
        writer_(cpu.isa, op),
        out_stride_(PixelGrid(signature.output).pixel_stride),
        product_(cpu, kernels_.tiles, kernels_.depth, op.window, signature, static_cast<std::uint8_t>(op.image_zero),
                 scratch_),
        terms_(cpu, op, signature, source_.zero_point, scratch_),
        row_totals_(scratch_.add<Group>(product_.blocks().max_rows(), product_.blocks().threads())) {
    const Panels& panels = product_.blocks().panels();
    const Index groups = signature.inputs[ConvOp::weights].shape[group_axis];
    weights_ = {
        cpu,
        signature,
        ConvOp::weights,
        {reader_.key({panels.width, kernels_.depth, kernels_.splits_groups}), groups * panels.count(),
         panels.panel_elements(), 0,
         [this](const std::uint8_t* weights, Index piece, Group* panel, Group*) { pack(weights, piece, panel); }},
        scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  std::string algorithm() const override {
    return text("int8 ", product_.algorithm(),
                kernels_.depth < 4       ? ""
                : kernels_.splits_groups ? ", by bytes"
                                         : ", by dot products");
  }

 private:
  bool suits_bytes(const QuantizedConvOp& op, const Signature& signature) const {
    return std::count(op.weight_zeros.begin(), op.weight_zeros.end(), op.weight_zeros[0]) ==
               to_index(op.weight_zeros.size()) &&
           (reader_.byte_zero(0) == 0 || signature.inputs[ConvOp::weights].shape[group_axis] == 1);
  }

  Int8GemmKernels choose_kernels(const QuantizedConvOp& op, const Signature& signature) const {
    const bool dots = cpu_.extensions.byte_dots && suits_bytes(op, signature);
#if TENON_NEON == 64
    const Constant* weights = signature.constants[ConvOp::weights];
    if (!dots && cpu_.isa == Isa::neon && has_out_of_order_core() && weights && suits_bytes(op, signature)) {
      if (!std::memchr(weights->data(), quantized_min(weights->type()), to_size(weights->bytes())))
        return neon_bytes::int8_gemm_kernels<Group>();
    }
#endif
    return TENON_FOR_DOTS(cpu_.isa, dots, int8_gemm_kernels<Group>());
  }

  void pack(const std::uint8_t* weights, Index piece, Group* target) const {
    const Panels& panels = product_.blocks().panels();
    const Index panel = piece % panels.count(), first = piece / panels.count() * panels.cols + panel * panels.width;
    const Index depth = kernels_.depth, lanes = kernels_.tiles.lanes, shift = depth / 2,
                row_values = panels.width * depth;
    const Index part = kernels_.splits_groups ? depth / 2 : depth;  // the values of a word that stay together
    const int zero = weight_zero_;
    std::fill_n(target, panels.panel_elements(), 0);
    for (Index col = 0; col < panels.cols_in(panel); ++col) {
      const Index start = col / lanes * lanes * depth + col % lanes * part;
      reader_.for_each(weights, first + col, [=](Index k, int value) {
        const Index in_group = k & (depth - 1);
        put_value(target,
                  (k >> shift) * row_values + start + (in_group < part ? in_group : in_group + (lanes - 1) * part),
                  4 >> shift, value + zero);
      });
    }
  }

  void execute(const Arguments& arguments) const override {
    const auto copy = [&](const Im2colRows<std::uint8_t>& windows, const Group* const* rows, Index count, int worker) {
      kernels_.gather(windows, source_.flip);
      if (weight_zero_ == 0) return;
      for (Index at = reader_.depth(); at < windows.group_bytes; ++at)  // what has spilt into the last word
        for (Index row = 0; row < count; ++row) windows.out[row * windows.group_bytes + at] = 0;
      kernels_.sum_rows(rows, count, windows.group_bytes / 4, row_totals_.in(arguments.scratch, worker));
    };
    const auto epilogue = [&](const MicrokernelArgs<Group>& args, const auto& corner, int worker) {
      if (!corner.last) return;
      if (weight_zero_ != 0) kernels_.add_row_terms(args, row_totals_.in(arguments.scratch, worker), -weight_zero_);
      writer_({args.c, args.c_stride, args.rows, args.cols, terms_.multipliers() + corner.col, out_stride_},
              arguments.output, corner.row * out_stride_ + corner.col);
    };
    product_.run(arguments, weights_.get(arguments), terms_.starts(arguments), copy, epilogue);
  }

  const Cpu& cpu_;
  WeightReader<> reader_;
  Int8GemmKernels kernels_;
  int weight_zero_;  ///< that is still in the packed weights
  QuantizedInput source_;
  SumWriter<> writer_;
  Index out_stride_;
  ScratchLayout scratch_;
  Im2colGemm<Group, std::uint8_t> product_;
  ChannelTerms<> terms_;
  ScratchLayout::Place<Group> row_totals_;
  PackedInput<Group, std::uint8_t> weights_;
};

}  // namespace tenon::detail
