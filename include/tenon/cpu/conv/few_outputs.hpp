// Convolution with so few outputs that the GEMM microkernel would leave most lanes idle, as for a mask or a waveform.
// Here vectors run along the window instead, so each output is a dot product.
#pragma once

#include "tenon/cpu/conv/indirect.hpp"

#define TENON_KERNEL_FILE "tenon/cpu/conv/few_outputs.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// The output and the residual are matrices of pixels.
TENON_LAZY class FewOutputsConv final : public Kernel {
 public:
  /// It needs a load for each multiplication, and so reaches half the rate that a full tile does.
  static bool suits(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
    const Index lanes = lanes_of<float>(cpu.isa), outputs = signature.output.shape[channel_axis];
    if (signature.inputs[ConvOp::weights].shape[group_axis] != 1 || 4 * outputs > lanes) return false;
    const IndirectionBuffer<float> windows(op.window, signature);
    return windows.run() >= lanes && windows.taps() * windows.run() >= 4 * lanes;
  }

  FewOutputsConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        activation_(op.activation),
        windows_(op.window, signature),
        output_(signature.output),
        has_bias_(is_present(signature.inputs[ConvOp::bias])),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[ConvOp::residual]).pixel_stride : 0),
        threads_(cpu.threads_for(macs(op, signature) / lanes_of<float>(cpu.isa))),
        tables_(scratch_.add<const float*>(windows_.taps() * pixels_at_once, threads_)) {
    const Panels one_for_each{output_.channels, windows_.taps() * windows_.run(), 1};
    weights_ = {cpu, signature, ConvOp::weights,
                panel_recipe<float>(cpu.isa, weights_by_tap(signature.inputs[ConvOp::weights]), one_for_each, 1, 0),
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override { return "dot products"; }

 private:
  static constexpr Index pixels_at_once = 32;

  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const float* const weights = weights_.get(arguments);
    cpu_.for_ranges(output_.pixels(), threads_, [&](Index begin, Index end, int worker) {
      const float** const table = tables_.in(arguments.scratch, worker);
      for (Index first = begin; first < end; first += pixels_at_once) {
        const Index count = std::min(pixels_at_once, end - first);
        windows_.fill(arguments.input<float>(ConvOp::image), first, count, table);
        for (Index channel = 0; channel < output_.channels; ++channel) {
          float sums[pixels_at_once];
          const Index taps = windows_.taps(), run = windows_.run();
          TENON_FOR_ISA(cpu_.isa, dot_windows(table, count, taps, run, weights + channel * taps * run, sums));
          write(arguments, sums, first, count, channel);
        }
      }
    });
  }

  void write(const Arguments& arguments, float* sums, Index first, Index count, Index channel) const {
    const float bias = has_bias_ ? arguments.input<float>(ConvOp::bias)[channel] : 0;
    for (Index i = 0; i < count; ++i) sums[i] += bias;
    for (Index i = 0; i < count && has_residual_; ++i)
      sums[i] += arguments.input<float>(ConvOp::residual)[(first + i) * residual_stride_ + channel];
    if (!activation_.is_identity()) activate_rows(cpu_.isa, activation_, sums, 0, 1, count);
    for (Index i = 0; i < count; ++i)
      static_cast<float*>(arguments.output)[(first + i) * output_.pixel_stride + channel] = sums[i];
  }

  const Cpu& cpu_;
  UnaryFunction activation_;
  IndirectionBuffer<float> windows_;
  PixelGrid output_;
  bool has_bias_, has_residual_;
  Index residual_stride_;
  int threads_;
  ScratchLayout scratch_;
  ScratchLayout::Place<const float*> tables_;
  PackedInput<float> weights_;
};

}  // namespace tenon::detail
