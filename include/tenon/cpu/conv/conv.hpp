// Convolution on the CPU: arranges the tensors channels-last, and picks the kernel.
#pragma once

#include "tenon/cpu/conv/bf16.hpp"
#include "tenon/cpu/conv/depthwise.hpp"
#include "tenon/cpu/conv/direct.hpp"
#include "tenon/cpu/conv/few_outputs.hpp"
#include "tenon/cpu/conv/fp16.hpp"
#include "tenon/cpu/conv/indirect.hpp"
#include "tenon/cpu/conv/sparse.hpp"
#include "tenon/cpu/conv/winograd.hpp"

namespace tenon::detail {

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ConvOp& op, const Signature& signature);

TENON_LAZY bool has_shallow_taps(const Window& window, const TensorDesc& weights) {
  return weights.shape[group_axis] == 1 && weights.shape[input_axis] * element_size(weights.type) < min_tap_bytes &&
         window.columns.size > 1 && window.columns.dilation == 1;
}
TENON_LAZY bool has_side_padding(const Window& window) {
  return window.columns.before >= 0 && window.columns.after >= 0 && window.columns.before + window.columns.after > 0;
}

/// With few channels, a tap is too shallow for the microkernel. Padding the image in memory lets a whole row of
/// the window act as one tap. This is for the layers that DirectConv does not take.
template <class Op>
KernelPtr prepare_on_padded_copy(const Cpu& cpu, Op op, const Signature& signature, int zero_point = 0) {
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  const TensorDesc& image = signature.inputs[ConvOp::image];
  const Index width = image.shape[column_axis];
  const Index before = std::exchange(op.window.columns.before, 0), after = std::exchange(op.window.columns.after, 0);
  const auto padded =
      pipeline->temporary(channels_last(image.type, spliced(image.shape, column_axis, 1, {before + width + after})));
  const auto columns = [&](Index first, Index count) {
    return padded.viewed_as(narrowed(padded.desc, column_axis, first, count));
  };
  pipeline->add(CopyOp{}, {inputs[ConvOp::image]}, columns(before, width));
  for (const auto& border : {columns(0, before), columns(before + width, after)})
    pipeline->add(CopyOp{},
                  {zero_point == 0 ? Pipeline<>::zeros(image.type, border.desc.shape)
                                   : pipeline->zero_points(image.type, border.desc.shape, zero_point)},
                  border);
  inputs[ConvOp::image] = padded;
  pipeline->add(op, inputs, pipeline->output());
  return pipeline;
}

/// A depthwise convolution with several outputs for each channel is a plain one of repeated channels.
template <class Op>
KernelPtr prepare_on_repeated_channels(const Cpu& cpu, const Op& op, const Signature& signature) {
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  Operand &image = inputs[ConvOp::image], &weights = inputs[ConvOp::weights];
  const Index channels = signature.output.shape[channel_axis];
  const TensorDesc source = with_axis(image.desc, channel_axis + 1, weights.desc.shape[output_axis]);
  const auto repeated =
      pipeline->temporary(channels_last(image.desc.type, spliced(image.desc.shape, channel_axis, 1, {channels})));
  pipeline->add(CopyOp{}, {image.viewed_as(source)}, repeated.viewed_as(*reshaped(repeated.desc, source.shape)));
  image = repeated;
  const Shape one_per_group = spliced(weights.desc.shape, group_axis, 2, {channels, 1});
  if (!reshaped(weights.desc, one_per_group))
    weights = pipeline->copy_of(weights, dense(weights.desc.type, weights.desc.shape));
  weights.desc = *reshaped(weights.desc, one_per_group);
  pipeline->add(op, inputs, pipeline->output());
  return pipeline;
}

TENON_LAZY KernelPtr prepare_with_separate_residual(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  const auto residual = std::exchange(inputs[ConvOp::residual], {});
  const auto sums = pipeline->temporary(channels_last(signature.output.type, signature.output.shape));
  pipeline->add(ConvOp{op.window, {}}, inputs, sums);
  pipeline->add(ElementwiseOp{Binary::add, op.activation}, {sums, residual}, pipeline->output());
  return pipeline;
}

TENON_LAZY Staging conv_staging(const Signature& signature, bool takes_any_image) {
  const auto unless = [](bool suits, const TensorDesc& image) {
    return suits && is_contiguous_along(image, channel_axis) ? std::nullopt
                                                             : std::optional(channels_last(image.type, image.shape));
  };
  const TensorDesc &bias = signature.inputs[ConvOp::bias], &residual = signature.inputs[ConvOp::residual];
  Staging staging{{takes_any_image ? std::nullopt : unless(true, signature.inputs[ConvOp::image])},
                  unless(PixelGrid(signature.output).is_matrix(), signature.output)};
  if (is_present(bias) && !is_contiguous_along(bias, 0)) staging.inputs[ConvOp::bias] = dense(bias.type, bias.shape);
  if (is_present(residual)) staging.inputs[ConvOp::residual] = unless(PixelGrid(residual).is_matrix(), residual);
  return staging;
}

/// The tensors are T, which is float or half, except for the image of a DirectConv. The weights and the bias are float.
template <class T>
KernelPtr prepare_conv(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
  const TensorDesc& weights = signature.inputs[ConvOp::weights];
  const Index groups = weights.shape[group_axis], inputs = weights.shape[input_axis], lanes = lanes_of<T>(cpu.isa);
  const bool single_inputs = groups > 1 && inputs == 1 && weights.shape[output_axis] <= lanes / 2 + 1;
  if (single_inputs && weights.shape[output_axis] > 1) return prepare_on_repeated_channels(cpu, op, signature);
  const bool depthwise = single_inputs || DepthwiseConv<T>::suits_groups(cpu, op, weights);
  if (depthwise && is_present(signature.inputs[ConvOp::residual]))
    return prepare_with_separate_residual(cpu, op, signature);

  const bool direct = DirectConv<T>::suits(op, signature) && signature.inputs[ConvOp::image].type == DataType::float32;
  const bool shallow = has_shallow_taps(op.window, weights);
  if (shallow && !direct && has_side_padding(op.window)) return prepare_on_padded_copy(cpu, op, signature);

  if (const Staging staging = conv_staging(signature, direct); staging.is_needed())
    return prepare_staged(cpu, op, signature, staging);
  if (direct) return make_kernel<DirectConv<T>>(cpu, op, signature);
  if (depthwise) return make_kernel<DepthwiseConv<T>>(cpu, op, signature);
  if constexpr (std::is_same_v<T, float>) {
    if (FewOutputsConv<>::suits(cpu, op, signature)) return make_kernel<FewOutputsConv<>>(cpu, op, signature);
    if (SparseConv<>::suits(cpu, op, signature)) return make_kernel<SparseConv<>>(cpu, op, signature);
  }
  if (const auto form = shallow ? std::nullopt : best_winograd_form<T>(cpu, op, signature))
    return make_kernel<WinogradConv<T>>(cpu, op, signature, *form);
  if constexpr (std::is_same_v<T, float>) {
#if TENON_BF16
    if (suits_bf16(cpu, inputs)) return make_kernel<Bf16Conv<>>(cpu, op, signature, &activate_rows<T>);
#endif
#if TENON_ARMV82
    if (cpu.extensions.half_arithmetic) return make_kernel<HalfConv<>>(cpu, op, signature, &activate_rows<T>);
#endif
  }
  return make_kernel<IndirectConv<T>>(cpu, op, signature);
}

template <int>
KernelPtr prepare_cpu(const Cpu& cpu, const ConvOp& op, const Signature& signature) {
  const TensorDesc &image = signature.inputs[ConvOp::image], &weights = signature.inputs[ConvOp::weights];
  if (!is_present(image)) return prepare_reference(op, signature);
  if (weights.type != DataType::float32) return prepare_other_type(cpu, op, signature);
#if TENON_BF16
  if (has_bf16_tensors(signature)) {
    if (const Staging staging = conv_staging(signature, false); staging.is_needed())
      return prepare_staged(cpu, op, signature, staging);
    if (image.type == ConvOp::bf16_bits)
      return make_kernel<Bf16Conv<Bf16Bits>>(cpu, op, signature, &activate_rows<float>);
    return make_kernel<Bf16Conv<>>(cpu, op, signature, &activate_rows<float>);
  }
#endif
#if TENON_ARMV82
  if (has_half_tensors(cpu, signature)) {
    // It works in the type of its output, which for a float keeps all the range.
    const bool rounds_image_itself = image.type == DataType::float32 && DirectConv<half>::suits(op, signature);
    const unsigned tensors = (rounds_image_itself ? 0 : 1U << ConvOp::image) | 1U << ConvOp::residual;
    if (KernelPtr converting = prepare_as(signature.output.type, cpu, op, signature, tensors)) return converting;
    return prepare_conv<half>(cpu, op, signature);
  }
#endif
  return prepare_conv<float>(cpu, op, signature);
}

}  // namespace tenon::detail
