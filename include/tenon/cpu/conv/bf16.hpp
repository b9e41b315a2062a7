// Convolutions and matrix products on bf16 dot products, with sums in float.
//
// The image, the residual and the output are each float or bf16. An image in bf16 is read where it lies, and one in
// float is converted a few windows at a time.
#pragma once

#include "tenon/cpu/gemm/bf16_microkernel.hpp"

#if TENON_BF16
namespace tenon::detail {

TENON_LAZY bool has_bf16_tensors(const Signature& signature) {
  return signature.inputs[ConvOp::image].type == ConvOp::bf16_bits ||
         signature.inputs[ConvOp::residual].type == ConvOp::bf16_bits || signature.output.type == ConvOp::bf16_bits;
}

/// `Source` is the image's type. The output and the residual are matrices of pixels.
template <class Source = float>
class Bf16Conv final : public Kernel {
 public:
  /// A matrix product has its addend in the place of the bias, so that it names its `residual_input`.
  Bf16Conv(const Cpu& cpu, const ConvOp& op, const Signature& signature, ActivationEpilogue<float> activate,
           std::size_t residual_input = ConvOp::residual)
      : Kernel(signature),
        cpu_(cpu),
        activation_(op.activation),
        activate_(activate),
        residual_input_(residual_input),
        has_bias_(residual_input != ConvOp::bias && is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[residual_input])),
        residual_is_narrow_(signature.inputs[residual_input].type == ConvOp::bf16_bits),
        out_is_narrow_(signature.output.type == ConvOp::bf16_bits),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[residual_input]).pixel_stride : 0),
        out_stride_(PixelGrid(signature.output).pixel_stride),
        product_(cpu, bf16::pair_kernels().tiles, {2, std::is_same_v<Source, Bf16Bits>}, op.window, signature, Source{},
                 scratch_) {
    const TensorDesc& weights = signature.inputs[ConvOp::weights];
    const Panels &pairs = product_.blocks().panels(), plain{pairs.cols, 2 * pairs.depth, pairs.width};
    auto recipe = panel_recipe<float>(cpu.isa, weights_by_tap(weights), plain, weights.shape[group_axis],
                                      weights.strides[group_axis]);
    recipe.key.push_back(sizeof(Bf16Bits));
    recipe.workspace_elements = std::exchange(recipe.piece_elements, pairs.panel_elements());
    recipe.pack = [plain, pack_floats = recipe.pack](const float* source, Index piece, float* panel, float* floats) {
      pack_floats(source, piece, floats, nullptr);
      bf16::pack_pairs(floats, plain.depth, plain.width, panel);
    };
    weights_ = {cpu, signature, ConvOp::weights, std::move(recipe), scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  bool uses_16_bits() const override { return true; }
  std::string algorithm() const override { return text("bf16 ", product_.algorithm()); }

 private:
  using Corner = typename Im2colGemm<float, Source>::Corner;

  template <class Addend, class Out>
  void finish(const MicrokernelArgs<float>& args, const Corner& corner, const Arguments& arguments) const {
    const Addend* addend = nullptr;
    if (has_residual_) addend = arguments.input<Addend>(residual_input_) + corner.row * residual_stride_ + corner.col;
    const auto write = [&](auto* out, Index stride, const UnaryFunction& clamp) {
      bf16::finish_sums<Addend, std::remove_pointer_t<decltype(out)>>(
          {args.c, args.c_stride, args.rows, args.cols, std::exchange(addend, nullptr), residual_stride_, out, stride,
           clamp.lowest<float>(), clamp.highest<float>()});
    };
    if (!activation_.only_clamps()) {
      if (addend) write(args.c, args.c_stride, {});
      activate_(cpu_.isa, activation_, args.c, args.c_stride, args.rows, args.cols);
    }
    write(static_cast<Out*>(arguments.output) + corner.row * out_stride_ + corner.col, out_stride_, activation_);
  }

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const auto copy = []([[maybe_unused]] const Im2colRows<Source>& windows, const float* const*, Index, int) {
      if constexpr (std::is_same_v<Source, float>) bf16::gather_pairs(windows);
    };
    const auto call = [&](const MicrokernelArgs<float>& args, const Corner& corner, int) {
      product_.blocks().kernels().multiply(args);
      if (!corner.last) return;
      if (residual_is_narrow_)
        return out_is_narrow_ ? finish<Bf16Bits, Bf16Bits>(args, corner, arguments)
                              : finish<Bf16Bits, float>(args, corner, arguments);
      out_is_narrow_ ? finish<float, Bf16Bits>(args, corner, arguments) : finish<float, float>(args, corner, arguments);
    };
    product_.run(arguments, weights_.get(arguments), optional_input(arguments, ConvOp::bias, has_bias_), copy, call);
  }

  const Cpu& cpu_;
  UnaryFunction activation_;
  ActivationEpilogue<float> activate_;
  std::size_t residual_input_;
  bool has_bias_, has_residual_, residual_is_narrow_, out_is_narrow_;
  Index residual_stride_, out_stride_;
  ScratchLayout scratch_;
  Im2colGemm<float, Source> product_;
  PackedInput<float> weights_;
};

}  // namespace tenon::detail
#endif
