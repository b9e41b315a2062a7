// Depthwise convolution: one filter for each channel, so vectors run along the channels.
// Groups so small that several fit a vector work the same way, with each input shuffled to its group's lanes.
#pragma once

#include "tenon/cpu/conv/depthwise_tiling.hpp"
#include "tenon/cpu/gemm/microkernel.hpp"
#include "tenon/cpu/pointwise/elementwise.hpp"

namespace tenon::detail {

/// The contract of the depthwise kernel: a span, clamped.
template <class T>
struct DepthwiseRow : DepthwiseSpan<T> {
  Index group_size = 1;
  const std::int32_t* shuffles = nullptr;  ///< for each input of a group: the lane that each lane finds it in
  /// Panels one vector wide and `depth` deep, as [tap row, input, tap column], from the first tap row on.
  const T* weights = nullptr;
  Index depth = 0;
  const T* bias = nullptr;  ///< optional
  float low = 0, high = 0;
};

template <class T>
using DepthwiseKernel = void (*)(const DepthwiseRow<T>&);

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/conv/depthwise.inl"
#include "tenon/cpu/simd/for_each_real.inl"

namespace tenon::detail {

/// Each group has as many outputs as inputs. There is no residual.
template <class T>
class DepthwiseConv final : public Kernel {
 public:
  /// Whether it also takes these groups of several channels.
  static bool suits_groups(const Cpu& cpu, const ConvOp& op, const TensorDesc& weights) {
    const Index size = weights.shape[input_axis], lanes = lanes_of<T>(cpu.isa);
    return weights.shape[group_axis] > 1 && weights.shape[output_axis] == size && size < lanes && lanes % size == 0 &&
           weights.strides[group_axis] == size * weights.strides[output_axis] &&
           TENON_FOR_REAL(T, cpu.isa, depthwise_kernel(op.window.columns, size)) != nullptr;
  }

  DepthwiseConv(const Cpu& cpu, const ConvOp& op, const Signature& signature)
      : Kernel(signature),
        cpu_(cpu),
        op_(op),
        group_size_(signature.inputs[ConvOp::weights].shape[input_axis]),
        kernel_(TENON_FOR_REAL(T, cpu.isa, depthwise_kernel(op.window.columns, group_size_))),
        lanes_(lanes_of<T>(cpu.isa)),
        walk_(cpu, op.window, signature, scratch_),
        bias_(cpu, signature, scratch_) {
    const Index channels = signature.output.shape[channel_axis];
    for (Index i = 0; i < group_size_ * lanes_; ++i)
      shuffles_.push_back(static_cast<std::int32_t>(i % lanes_ / group_size_ * group_size_ + i / lanes_));

    TensorDesc by_tap = permuted(signature.inputs[ConvOp::weights],
                                 {output_axis, tap_row_axis, input_axis, tap_column_axis, group_axis});
    by_tap.shape[4] = channels;
    if (group_size_ > 1) by_tap.strides[4] = by_tap.strides[0];
    const Panels panels{channels, op.window.taps() * group_size_, lanes_};
    auto recipe = panel_recipe<float>(cpu.isa, without_axis(by_tap, 0), panels, 1, 0);
    recipe.key.push_back(0);  // unlike the panels of a product
    weights_ = {cpu, signature, ConvOp::weights, rounded_to<T>(std::move(recipe)), scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override {
    return text(prefix_for<T>, group_size_ == 1 ? "depthwise" : "small groups");
  }
  bool uses_16_bits() const override { return sizeof(T) == 2; }

 private:
  void execute(const Arguments& arguments) const override {
    const FloatMode mode(Denormals::flush);
    const T *weights = weights_.get(arguments), *bias = bias_.get(arguments);
    DepthwiseRow<T> settings;
    settings.group_size = group_size_;
    settings.shuffles = shuffles_.data();
    settings.depth = op_.window.taps() * group_size_;
    settings.low = op_.activation.lowest<float>();
    settings.high = op_.activation.highest<float>();
    walk_.run(arguments, settings, [&](DepthwiseRow<T>& row) {
      row.weights =
          weights + row.first_channel * row.depth + row.first_tap_row * group_size_ * row.columns.size * lanes_;
      if (bias) row.bias = bias + row.first_channel;
      kernel_(row);
      if (!op_.activation.only_clamps())
        activate_rows(cpu_.isa, op_.activation, row.out, row.out_stride, row.width, row.channels);
    });
  }

  const Cpu& cpu_;
  ConvOp op_;
  Index group_size_;
  DepthwiseKernel<T> kernel_;
  Index lanes_;
  std::vector<std::int32_t> shuffles_;
  ScratchLayout scratch_;
  DepthwiseTiling<T> walk_;
  Bias<T> bias_;
  PackedInput<T, float> weights_;
};

}  // namespace tenon::detail
