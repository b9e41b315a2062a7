// The epilogue of the int8 products: from a block of sums, while it is in the level-1 cache, to the result's type.
#pragma once

#include "tenon/cpu/gemm/microkernel.hpp"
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

  /// For a caller that sends all its sums through multiply_and_write().
  template <class Kernels>
  void try_modest(const Kernels& kernels, const QuantizedConvOp& op, const Signature& signature) {
    if (is_for_tiles(kernels, signature.inputs[ConvOp::weights].shape[output_axis]))
      terms_.try_modest(op, signature, target_);
  }

  /// For each channel, what its sums must start from.
  const std::int32_t* starts(const Arguments& arguments) const { return terms_.starts(arguments); }

  /// The microkernel's last call for a block that starts at this pixel and channel of the output, and the epilogue.
  template <class Kernels>
  void multiply_and_write(const Kernels& kernels, MicrokernelArgs<std::int32_t>& args, Index pixel, Index channel,
                          const Arguments& arguments) const {
    if (is_for_tiles(kernels, args.cols)) {
      const QuantizedTiles tiles{terms_.multipliers() + channel, &target_,
                                 static_cast<std::uint8_t*>(arguments.output) + pixel * out_stride_ + channel,
                                 out_stride_};
      args.quantized = &tiles;
      kernels.tiles.multiply(args);
      args.quantized = nullptr;
      return;
    }
    kernels.tiles.multiply(args);
    (*this)({args.c, args.c_stride, args.rows, args.cols}, pixel, channel, arguments);
  }

  /// The epilogue alone.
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
  template <class Kernels>
  bool is_for_tiles(const Kernels& kernels, Index cols) const {
    return TENON_NEON && kernels.requantizes && is_quantized_type(result_) && !addition_ && cols % 8 == 0;
  }

  Isa isa_;
  DataType result_;
  Requantization target_;
  ChannelTerms<> terms_;
  std::optional<BinaryRequantization> addition_;
  Index out_stride_, residual_stride_ = 0;
};

}  // namespace tenon::detail
