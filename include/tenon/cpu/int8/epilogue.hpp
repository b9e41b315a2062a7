// The epilogue of the int8 products: from a block of sums, while it is in the level-1 cache, to the result's type.
#pragma once

#include "tenon/cpu/int8/weights.hpp"

namespace tenon::detail {

/// The output and the residual are matrices of pixels.
TENON_LAZY class SumWriter {
 public:
  struct Sums {
    const std::int32_t* first;
    Index stride, rows, cols;
  };

  /// `image_zero` is the zero point as the microkernel sees it.
  SumWriter(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature, int image_zero,
            ScratchLayout& scratch)
      : isa_(cpu.isa),
        result_(op.result),
        target_(op.result, op.range),
        terms_(cpu, op, signature, image_zero, scratch),
        out_stride_(PixelGrid(signature.output).pixel_stride) {
    if (!op.addition) return;
    addition_.emplace(*op.addition, op.result, op.result, op.result);
    residual_stride_ = PixelGrid(signature.inputs[ConvOp::residual]).pixel_stride;
  }

  /// For each channel, what its sums must start from.
  const std::int32_t* starts(const Arguments& arguments) const { return terms_.starts(arguments); }

  /// The block starts at this pixel and channel of the output.
  void operator()(const Sums& sums, Index pixel, Index channel, const Arguments& arguments) const {
    const SumBlock block{sums.first, sums.stride, sums.rows, sums.cols, terms_.multipliers() + channel, out_stride_};
    const Index at = pixel * out_stride_ + channel;
    if (result_ == DataType::float32)
      return TENON_FOR_ISA(isa_, dequantize_sums(block, static_cast<float*>(arguments.output) + at));
    if (result_ == DataType::int32)
      return copy_one_by_one<std::int32_t>({sums.first, sums.stride, 1,
                                            static_cast<std::int32_t*>(arguments.output) + at, out_stride_, 1,
                                            sums.rows, sums.cols});
    std::uint8_t* const out = static_cast<std::uint8_t*>(arguments.output) + at;
    if (!addition_) return TENON_FOR_ISA(isa_, requantize(block, target_, out));
    const std::uint8_t* const residual =
        arguments.input<std::uint8_t>(ConvOp::residual) + pixel * residual_stride_ + channel;
    TENON_FOR_ISA(isa_, requantize_and_add(block, target_, *addition_, residual, residual_stride_, out));
  }

 private:
  Isa isa_;
  DataType result_;
  Requantization target_;
  ChannelTerms<> terms_;
  std::optional<BinaryRequantization> addition_;
  Index out_stride_, residual_stride_ = 0;
};

}  // namespace tenon::detail
