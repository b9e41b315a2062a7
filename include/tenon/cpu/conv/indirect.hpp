// Any convolution, as an indirect GEMM of output pixels by output channels.
#pragma once

#include "tenon/cpu/conv/indirection.hpp"
#include "tenon/cpu/gemm/macrokernel.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"

namespace tenon::detail {

/// The output and the residual are matrices of pixels.
template <class T>
class IndirectConv final : public Kernel {
 public:
  IndirectConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        indirection_(op.window, signature),
        output_(signature.output),
        has_residual_(is_present(signature.inputs[ConvOp::residual])),
        residual_stride_(has_residual_ ? PixelGrid(signature.inputs[ConvOp::residual]).pixel_stride : 0),
        product_(cpu,
                 {1, output_.pixels(), output_.channels / indirection_.groups(), indirection_.taps(),
                  indirection_.run(), indirection_.groups(), op.activation, activate_rows<T>},
                 scratch_),
        bias_(cpu, signature, scratch_) {
    const TensorDesc& weights = signature.inputs[ConvOp::weights];
    weights_ = {cpu, signature, ConvOp::weights,
                rounded_to<T>(panel_recipe<float>(cpu.isa, weights_by_tap(weights), product_.panels(),
                                                  indirection_.groups(), weights.strides[group_axis])),
                scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  ByteRange weights() const override { return weights_.constant_bytes(); }
  bool has_packed(std::size_t input) const override { return input == ConvOp::weights; }
  std::string algorithm() const override { return text(prefix_for<T>, indirection_.algorithm()); }
  bool uses_16_bits() const override { return sizeof(T) == 2; }

 private:
  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    MicrokernelArgs<T> whole;
    whole.b = weights_.get(arguments);
    whole.c = static_cast<T*>(arguments.output);
    whole.c_stride = output_.pixel_stride;
    whole.bias = bias_.get(arguments);
    whole.addend = optional_input<T>(arguments, ConvOp::residual, has_residual_);
    whole.addend_stride = residual_stride_;
    product_.run(
        arguments, [&](Index) { return whole; },
        [&](Index pixel, Index count, const T** table) {
          indirection_.fill(arguments.input<T>(ConvOp::image), pixel, count, table);
        });
  }

  IndirectionBuffer<T> indirection_;
  PixelGrid output_;
  bool has_residual_;
  Index residual_stride_;
  ScratchLayout scratch_;
  Macrokernel<T> product_;
  Bias<T> bias_;
  PackedInput<T, float> weights_;
};

}  // namespace tenon::detail
