// The weights of a quantised convolution, as its kernels want them.
//
// A kernel multiplies the image's quantised values as they are. Their zero point then adds the same amount to every sum
// of a channel, which is taken off its bias beforehand.
#pragma once

#include "tenon/cpu/conv/pixel_grid.hpp"
#include "tenon/cpu/int8/requantize.hpp"
#include "tenon/ops/quantized_conv.hpp"

namespace tenon::detail {

/// Reads the weights of one output channel at a time.
TENON_LAZY class WeightReader {
 public:
  WeightReader(const QuantizedConvOp& op, const TensorDesc& weights) : desc_(weights), zeros_(op.weight_zeros) {}

  Index depth() const { return desc_.shape[input_axis] * desc_.shape[tap_row_axis] * desc_.shape[tap_column_axis]; }
  /// What is left of a channel's zero point if its weights are stored as signed bytes.
  int byte_zero(Index channel) const { return zeros_[to_size(channel)] - quantized_min(desc_.type) - 128; }

  /// Calls `visit(position, value)` in the order of [tap row, tap column, input]. The value is the weight's distance
  /// from its zero point.
  template <class Visit>
  void for_each(const std::uint8_t* weights, Index channel, const Visit& visit) const {
    const QuantizedInput source(desc_.type, zeros_[to_size(channel)]);
    for_each_weight(desc_, weights, channel,
                    [=](Index position, int value) { visit(position, (value ^ source.flip) - source.zero_point); });
  }

  /// Tells this packed form from others, given the numbers of its layout.
  Constant::FormKey key(Constant::FormKey layout) const {
    layout.insert(layout.end(), zeros_.begin(), zeros_.end());
    return layout;
  }

 private:
  TensorDesc desc_;
  std::vector<int> zeros_;
};

/// Element `position` of an array of signed integers of `bytes` each.
TENON_LAZY void put_value(std::int32_t* array, Index position, Index bytes, int value) {
  std::byte* const place = reinterpret_cast<std::byte*>(array) + position * bytes;
  const auto put = [&](auto narrow) { std::memcpy(place, &narrow, sizeof narrow); };
  bytes == 1 ? put(static_cast<std::int8_t>(value)) : bytes == 2 ? put(static_cast<std::int16_t>(value)) : put(value);
}

/// The image's quantised values as a kernel multiplies them.
TENON_LAZY QuantizedInput kernel_input(DataType type, int zero_point, bool signed_bytes) {
  QuantizedInput source(type, zero_point);
  if (signed_bytes) {
    source.flip = source.flip ^ 0x80;
    source.zero_point = source.zero_point - 128;
  }
  return source;
}

/// For each channel, the number that its sums start from, and the multiplier that ends them.
TENON_LAZY class ChannelTerms {
 public:
  ChannelTerms(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature, int image_zero,
               ScratchLayout& scratch)
      : multipliers_(op.multipliers),
        channels_(to_index(op.multipliers.size())),
        image_zero_(static_cast<std::uint32_t>(image_zero)),
        bias_(signature.inputs[ConvOp::bias]) {
    multipliers_.resize(to_size(channels_ + spare_lanes));
    const WeightReader<> reader(op, signature.inputs[ConvOp::weights]);
    const auto add_up = [reader](const std::uint8_t* weights, Index channel, std::int32_t* total, std::int32_t*) {
      std::int32_t sum = 0;
      reader.for_each(weights, channel, [&](Index, int value) { sum += value; });
      *total = sum;
    };
    weight_sums_ = {cpu, signature, ConvOp::weights, {reader.key({0}), channels_, 1, 0, add_up}, scratch};

    const Constant* const bias = signature.constants[ConvOp::bias];
    if (signature.constants[ConvOp::weights] && (bias || !is_present(bias_))) {
      fixed_starts_.resize(multipliers_.size());
      work_out({{nullptr, nullptr, bias ? bias->data() + bias_.byte_offset() : nullptr}}, fixed_starts_.data());
    } else {
      starts_ = scratch.add<std::int32_t>(channels_ + spare_lanes);
    }
  }

  /// Makes the target modest, and offsets the starts for that, if no image can take any sum past its bounds.
  void try_modest(const QuantizedConvOp& op, const Signature& signature, Requantization& target) {
    constexpr Index max_depth = 1024;  // beyond which few layers qualify, and the requantisation hardly counts
    const TensorDesc& desc = signature.inputs[ConvOp::weights];
    const WeightReader<> reader(op, desc);
    if (fixed_starts_.empty() || target.low != 0 || target.high != 255 || reader.depth() > max_depth) return;
    const auto* const weights =
        reinterpret_cast<const std::uint8_t*>(signature.constants[ConvOp::weights]->data()) + desc.offset;
    const Index below = op.image_zero - quantized_min(signature.inputs[ConvOp::image].type), above = 255 - below;
    for (Index c = 0; c < channels_; ++c) {
      Index positive = 0, negative = 0;
      reader.for_each(weights, c,
                      [&](Index, int value) { positive += std::max(value, 0), negative += std::max(-value, 0); });
      const auto bias = static_cast<std::int32_t>(static_cast<std::uint32_t>(fixed_starts_[to_size(c)]) +
                                                  image_zero_ * static_cast<std::uint32_t>(positive - negative));
      const Index largest =
          std::max(positive * above + negative * below + bias, positive * below + negative * above - bias);
      if (largest >= 1 << 22 || !(static_cast<double>(largest) * multipliers_[to_size(c)] < 32000)) return;
    }
    target.is_modest = true;
    for (std::int32_t& start : fixed_starts_)
      start = static_cast<std::int32_t>(static_cast<std::uint32_t>(start) + modest_offset);
  }

  const float* multipliers() const { return multipliers_.data(); }
  const std::int32_t* starts(const Arguments& arguments) const {
    return fixed_starts_.empty() ? work_out(arguments, starts_.in(arguments.scratch)) : fixed_starts_.data();
  }

 private:
  const std::int32_t* work_out(const Arguments& arguments, std::int32_t* starts) const {
    const std::int32_t* const sums = weight_sums_.get(arguments);
    const auto* const bias = is_present(bias_) ? arguments.input<std::uint32_t>(ConvOp::bias) : nullptr;
    for (Index c = 0; c < channels_; ++c)
      starts[c] = static_cast<std::int32_t>((bias ? bias[c * bias_.strides[0]] : 0) -
                                            image_zero_ * static_cast<std::uint32_t>(sums[c]));
    return starts;
  }

  std::vector<float> multipliers_;
  Index channels_;
  std::uint32_t image_zero_;
  TensorDesc bias_;
  PackedInput<std::int32_t, std::uint8_t> weight_sums_;
  std::vector<std::int32_t> fixed_starts_;
  ScratchLayout::Place<std::int32_t> starts_;
};

}  // namespace tenon::detail
