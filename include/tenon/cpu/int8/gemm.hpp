// Any quantised convolution, as a GEMM with a requantising epilogue.
#pragma once

#include "tenon/cpu/int8/epilogue.hpp"
#include "tenon/cpu/int8/microkernel.hpp"

namespace tenon::detail {

template <class Group = std::int32_t>
class QuantizedGemm final : public Kernel {
 public:
  QuantizedGemm(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        multiplier_(cpu, op, signature),
        product_(cpu, multiplier_.kernels.tiles, {multiplier_.kernels.depth, multiplier_.reads_plain_bytes()},
                 op.window, signature, static_cast<std::uint8_t>(op.image_zero), scratch_),
        writer_(cpu, op, signature, multiplier_.source.zero_point, scratch_),
        terms_stride_(multiplier_.kernels.tiles.nr_vectors * multiplier_.kernels.tiles.lanes),
        row_terms_(scratch_.add<Group>(multiplier_.weight_zero == 0 ? 0 : product_.blocks().max_rows() * terms_stride_,
                                       product_.blocks().threads())) {
    writer_.try_modest(multiplier_.kernels, op, signature);
    const Index groups = signature.inputs[ConvOp::weights].shape[group_axis];
    weights_ = {cpu, signature, ConvOp::weights,
                multiplier_.recipe(product_.blocks().panels(), groups, multiplier_.reader.depth()), scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  std::string algorithm() const override { return text("int8 ", product_.algorithm(), multiplier_.method()); }

 private:
  void execute(const Arguments& arguments) const override {
    const Int8GemmKernels& kernels = multiplier_.kernels;
    const int weight_zero = multiplier_.weight_zero;
    const auto copy = [&](const Im2colRows<std::uint8_t>& windows, const Group* const* rows, Index count, int worker) {
      kernels.gather(windows, multiplier_.source.flip);
      if (weight_zero == 0) return;
      for (Index at = multiplier_.reader.depth(); at < windows.group_bytes; ++at)  // what has spilt into the last word
        for (Index row = 0; row < count; ++row) windows.out[row * windows.group_bytes + at] = 0;
      kernels.row_terms(rows, count, windows.group_bytes / 4, -weight_zero, row_terms_.in(arguments.scratch, worker));
    };
    const auto call = [&](MicrokernelArgs<Group>& args, const auto& corner, int worker) {
      if (corner.first && weight_zero != 0) {
        args.addend = row_terms_.in(arguments.scratch, worker);
        args.addend_stride = terms_stride_;
      }
      if (!corner.last) return kernels.tiles.multiply(args);
      writer_.multiply_and_write(kernels, args, corner.row, corner.col, arguments);
    };
    product_.run(arguments, weights_.get(arguments), writer_.starts(arguments), copy, call);
  }

  Int8Multiplier<Group> multiplier_;
  ScratchLayout scratch_;
  Im2colGemm<Group, std::uint8_t> product_;
  SumWriter<> writer_;
  Index terms_stride_;
  ScratchLayout::Place<Group> row_terms_;  ///< what a zero point of the weights adds to each sum of a row
  PackedInput<Group, std::uint8_t> weights_;
};

}  // namespace tenon::detail
