// Quantised depthwise convolution. The rows of a window are stacked into one word for each channel, so that one
// instruction multiplies several taps.
#pragma once

#include "tenon/cpu/conv/depthwise_tiling.hpp"
#include "tenon/cpu/int8/weights.hpp"

namespace tenon::detail {

/// The contract of the kernel: a span that has all the rows of its windows. The arrays start at channel 0.
struct QuantizedDepthwiseRow : DepthwiseSpan<std::uint8_t> {
  int flip = 0;
  /// For each ByteVec of channels: a Stack for each tap column, for each stack of tap rows.
  const std::int32_t* weights = nullptr;
  const std::int32_t* starts = nullptr;
  const float* multipliers = nullptr;
  const Requantization* target = nullptr;
};

struct StackKernel {
  // These are those of ByteVec and Stack.
  Index lanes, rows, slots, value_bytes;
  bool signed_bytes;
  void (*convolve)(const QuantizedDepthwiseRow&);
  Index span_pixels = depthwise_pixels;  ///< that it needs to repay the start of a span
  bool takes_modest_sums = false;        ///< in whole ByteVec
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/int8/depthwise.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/int8/depthwise.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

namespace tenon::detail {

/// Each channel has one output, of quantised values.
template <class Group = std::int32_t>
class QuantizedDepthwise final : public Kernel {
 public:
  QuantizedDepthwise(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature)
      : Kernel(signature),
        reader_(op, signature.inputs[ConvOp::weights]),
        channels_(signature.output.shape[channel_axis]),
        tap_columns_(op.window.columns.size),
        kernel_(TENON_FOR_DOTS(cpu.isa, cpu.extensions.byte_dots && suits_bytes(), stack_kernel<Group>(op.window))),
        source_(kernel_input(signature.inputs[ConvOp::image].type, op.image_zero, kernel_.signed_bytes)),
        target_(op.result, op.range),
        walk_(cpu, op.window, signature, scratch_, kernel_.span_pixels, static_cast<std::uint8_t>(op.image_zero)),
        terms_(cpu, op, signature, source_.zero_point, scratch_),
        piece_groups_(ceil_div(op.window.rows.size, kernel_.rows) * tap_columns_ * kernel_.lanes * kernel_.slots *
                      kernel_.value_bytes / 4) {
    if (kernel_.takes_modest_sums && channels_ % kernel_.lanes == 0) terms_.try_modest(op, signature, target_);
    weights_ = {
        cpu,
        signature,
        ConvOp::weights,
        {reader_.key({1, kernel_.lanes, kernel_.slots, kernel_.value_bytes}), ceil_div(channels_, kernel_.lanes),
         piece_groups_, 0,
         [this](const std::uint8_t* weights, Index piece, Group* target, Group*) { pack(weights, piece, target); }},
        scratch_};
  }

  Index scratch_bytes() const override { return scratch_.bytes(); }
  std::string algorithm() const override {
    return kernel_.value_bytes == 1 ? "int8 depthwise, by dot products" : "int8 depthwise";
  }

 private:
  bool suits_bytes() const {
    for (Index channel = 0; channel < channels_; ++channel)
      if (reader_.byte_zero(channel) != 0) return false;
    return true;
  }

  void pack(const std::uint8_t* weights, Index piece, Group* target) const {
    std::fill_n(target, piece_groups_, 0);
    for (Index lane = 0; lane < std::min(kernel_.lanes, channels_ - piece * kernel_.lanes); ++lane) {
      reader_.for_each(weights, piece * kernel_.lanes + lane, [&](Index tap, int value) {
        const Index y = tap / tap_columns_, stack = y / kernel_.rows * tap_columns_ + tap % tap_columns_;
        put_value(target, (stack * kernel_.lanes + lane) * kernel_.slots + y % kernel_.rows, kernel_.value_bytes,
                  value);
      });
    }
  }

  void execute(const Arguments& arguments) const override {
    const QuantizedDepthwiseRow settings{
        {}, source_.flip, weights_.get(arguments), terms_.starts(arguments), terms_.multipliers(), &target_};
    walk_.run(arguments, settings, kernel_.convolve);
  }

  WeightReader<> reader_;
  Index channels_, tap_columns_;
  StackKernel kernel_;
  QuantizedInput source_;
  Requantization target_;
  ScratchLayout scratch_;
  DepthwiseTiling<std::uint8_t> walk_;
  ChannelTerms<> terms_;
  Index piece_groups_;
  PackedInput<Group, std::uint8_t> weights_;
};

}  // namespace tenon::detail
