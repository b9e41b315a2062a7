// Convolutions and matrix products of float tensors, in the half-precision arithmetic of ARMv8.2. They are for single
// operations and the ends of a network. In between, half_tensors.hpp keeps the tensors themselves in halves.
//
// The microkernel sums a block of the depth at a time, and the blocks are added up in float. Each channel's weights are
// scaled by a power of two, so that the magnitudes in a block add up to at most 1. No sum can then overflow, unless an
// input does.
#pragma once

#include "tenon/cpu/platform/extensions.hpp"

#if TENON_ARMV82
#include "tenon/cpu/conv/im2col.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"

namespace tenon::detail {

/// out = clamp(sums * scales + addend + bias), for one call. The last two are optional.
struct HalfSums {
  const MicrokernelArgs<half>& args;
  Index cols;
  const float *scales, *bias, *addend;
  Index addend_stride;
  float* out;
  Index out_stride;
  float low, high;
};

}  // namespace tenon::detail

TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::halves {

#include "tenon/cpu/conv/im2col.inl"

TENON_LAZY void gather_halves(const Im2colRows<float>& windows) {
  im2col<Floats::lanes, sizeof(half)>(windows, [&](const float* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    Floats::load(from).store(reinterpret_cast<half*>(to));
  });
}

}  // namespace tenon::detail::halves
TENON_TARGET_END

namespace tenon::detail::neon {

TENON_LAZY void add_half_sums(const HalfSums& given) {
  const HalfSums block = given;  // a copy, which the compiler knows that no store changes
  const Floats low = Floats::broadcast(block.low), high = Floats::broadcast(block.high);
  for (Index row = 0; row < block.args.rows; ++row) {
    const auto* const sums = reinterpret_cast<const std::uint8_t*>(block.args.c + row * block.args.c_stride);
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      Floats total = Floats{vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(sums + 2 * at)))} * access.load(block.scales + at);
      if (block.bias) total = total + access.load(block.bias + at);
      if (block.addend) total = total + access.load(block.addend + row * block.addend_stride + at);
      access.store(at_most(at_least(total, low), high), block.out + row * block.out_stride + at);
    });
  }
}

}  // namespace tenon::detail::neon

namespace tenon::detail {

/// The output and the residual are matrices of pixels.
template <class Half = half>
class HalfConv final : public Kernel {
 public:
  /// A matrix product has its addend in the place of the bias, so that it names its `residual_input`.
  HalfConv(const Cpu& cpu, const ConvOp& op, const Signature& signature, ActivationEpilogue<float> activate,
           std::size_t residual_input = ConvOp::residual)
      : Kernel(signature),
        cpu_(cpu),
        activation_(op.activation),
        activate_(activate),
        plain_(signature.inputs[ConvOp::weights]),
        residual_input_(residual_input),
        has_bias_(residual_input != ConvOp::bias && is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[residual_input])),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[residual_input]).pixel_stride : 0),
        out_stride_(PixelGrid(signature.output).pixel_stride),
        product_(cpu, gemm_kernels<Half>(cpu.isa), {1, false}, op.window, signature, 0.0F, scratch_) {
    const Panels& panels = product_.blocks().panels();
    const Index groups = plain_.shape[group_axis];
    scales_ = {
        cpu,
        signature,
        ConvOp::weights,
        {{0, sizeof(Half)},
         groups * panels.cols,
         1,
         0,
         [this](const float* weights, Index channel, float* scale, float*) { *scale = scale_of(weights, channel); }},
        scratch_};
    weights_ = {cpu,
                signature,
                ConvOp::weights,
                {{panels.width, sizeof(Half)},
                 groups * panels.count(),
                 panels.panel_elements(),
                 0,
                 [this](const float* weights, Index piece, Half* panel, Half*) { pack(weights, piece, panel); }},
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool uses_16_bits() const override { return true; }
  std::string algorithm() const override { return text("fp16 ", product_.algorithm()); }

 private:
  float scale_of(const float* weights, Index channel) const {
    float largest = 0, total = 0;
    for_each_weight(plain_, weights, channel, [&](Index, float weight) {
      largest = std::max(largest, std::abs(weight));
      total += std::abs(weight);
    });
    int exponent = 0;
    std::frexp(std::min(total, largest * max_half_depth), &exponent);
    return std::ldexp(1.0F, std::clamp(exponent, -100, 100));
  }

  void pack(const float* weights, Index piece, Half* target) const {
    const Panels& panels = product_.blocks().panels();
    const Index panel = piece % panels.count(), first = piece / panels.count() * panels.cols + panel * panels.width;
    std::fill_n(target, panels.panel_elements(), Half{});
    for (Index col = 0; col < panels.cols_in(panel); ++col) {
      const float factor = 1 / scale_of(weights, first + col);
      for_each_weight(plain_, weights, first + col, [&](Index k, float weight) {
        target[k * panels.width + col] = Half::from_bits(bit_cast<std::uint16_t>(static_cast<__fp16>(weight * factor)));
      });
    }
  }

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const float* const scales = scales_.get(arguments);
    const auto copy = [](const Im2colRows<float>& windows, const Half* const*, Index, int) {
      halves::gather_halves(windows);
    };
    const auto call = [&](MicrokernelArgs<Half>& args, const auto& corner, int) {
      const Index cols = std::exchange(args.cols, round_up(args.cols, halves::Floats::lanes));
      args.addend = nullptr;
      product_.blocks().kernels().multiply(args);
      float* const out = static_cast<float*>(arguments.output) + corner.row * out_stride_ + corner.col;
      const UnaryFunction clamp = corner.last ? activation_ : UnaryFunction();
      HalfSums sums{args,
                    cols,
                    scales + corner.col,
                    nullptr,
                    corner.first ? nullptr : out,
                    out_stride_,
                    out,
                    out_stride_,
                    clamp.lowest<float>(),
                    clamp.highest<float>()};
      if (corner.first && has_bias_) sums.bias = arguments.input<float>(ConvOp::bias) + corner.col;
      if (corner.first && has_residual_) {
        sums.addend = arguments.input<float>(residual_input_) + corner.row * residual_stride_ + corner.col;
        sums.addend_stride = residual_stride_;
      }
      neon::add_half_sums(sums);
      if (!clamp.only_clamps()) activate_(cpu_.isa, activation_, out, out_stride_, args.rows, cols);
    };
    product_.run(arguments, weights_.get(arguments), nullptr, copy, call);
  }

  const Cpu& cpu_;
  UnaryFunction activation_;
  ActivationEpilogue<float> activate_;
  TensorDesc plain_;
  std::size_t residual_input_;
  bool has_bias_, has_residual_;
  Index residual_stride_, out_stride_;
  ScratchLayout scratch_;
  Im2colGemm<Half, float> product_;
  PackedInput<float> scales_;
  PackedInput<Half, float> weights_;
};

}  // namespace tenon::detail
#endif
