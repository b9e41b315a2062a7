// Quantised convolution on the CPU: arranges the tensors as conv.hpp does, and picks the kernel.
#pragma once

#include "tenon/cpu/conv/conv.hpp"
#include "tenon/cpu/int8/depthwise.hpp"
#include "tenon/cpu/int8/elementwise.hpp"
#include "tenon/cpu/int8/first_layer.hpp"
#include "tenon/cpu/int8/gemm.hpp"
#include "tenon/cpu/int8/winograd.hpp"

namespace tenon::detail {

/// VNNI takes unsigned pixels, and ARM's dot product signed ones. Converting an image once lets its windows be read in
/// place, where im2col would convert each pixel for every window that it is in.
constexpr DataType dot_product_pixels = TENON_X86 ? DataType::uint8 : DataType::int8;

template <class Op>
KernelPtr prepare_on_flipped_copy(const Cpu& cpu, Op op, const Signature& signature) {
  constexpr int shift = dot_product_pixels == DataType::uint8 ? 128 : -128;
  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  const auto image = pipeline->temporary(channels_last(dot_product_pixels, inputs[ConvOp::image].desc.shape));
  pipeline->add(QuantizeOp{{1, 0}, {1, shift}, {}, dot_product_pixels}, {inputs[ConvOp::image]}, image);
  inputs[ConvOp::image] = image;
  op.image_zero += shift;
  pipeline->add(op, inputs, pipeline->output());
  return pipeline;
}

// The kernels of quantised operations are templates, so that a program which runs none does not compile them.
template <class Group = std::int32_t>
KernelPtr prepare_cpu(const Cpu& cpu, const QuantizedConvOp& op, const Signature& signature) {
  const TensorDesc& weights = signature.inputs[ConvOp::weights];
  if (!is_present(signature.inputs[ConvOp::image])) return prepare_reference(op, signature);
  const bool depthwise = weights.shape[group_axis] > 1 && weights.shape[input_axis] == 1 &&
                         is_quantized_type(op.result) && weights.shape[output_axis] <= 8;
  if (depthwise && weights.shape[output_axis] > 1) return prepare_on_repeated_channels(cpu, op, signature);
  // Winograd's method needs 16 bits. A GEMM on bytes is at least twice as fast as on those, and with dot products more.
  const double gain = cpu.isa == Isa::neon && TENON_NEON == 64 ? 2 : 1;
  const bool winograd =
      !depthwise && !cpu.extensions.byte_dots && QuantizedWinograd<Group>::suits(cpu, op, signature, gain);
  const bool shallow = !winograd && has_shallow_taps(op.window, weights);
  const bool first_layer = shallow && QuantizedFirstLayer<Group>::suits(cpu, op, signature);
  if (shallow && !first_layer && has_side_padding(op.window))
    return prepare_on_padded_copy(cpu, op, signature, op.image_zero);

  const TensorDesc& image = signature.inputs[ConvOp::image];
  Staging staging = conv_staging(signature, false);
  if (first_layer && PixelGrid(image).pixel_stride != image.shape[channel_axis])
    staging.inputs[ConvOp::image] = channels_last(image.type, image.shape);
  if (staging.is_needed()) return prepare_staged(cpu, op, signature, staging);
  if (depthwise) return make_kernel<QuantizedDepthwise<Group>>(cpu, op, signature);
  if (winograd) return make_kernel<QuantizedWinograd<Group>>(cpu, op, signature);
  if (first_layer) return make_kernel<QuantizedFirstLayer<Group>>(cpu, op, signature);
  const bool windows_overlap = op.window.taps() > 2 * op.window.rows.stride * op.window.columns.stride;
  if (cpu.extensions.byte_dots && image.type != dot_product_pixels && windows_overlap && !shallow)
    return prepare_on_flipped_copy(cpu, op, signature);
  return make_kernel<QuantizedGemm<Group>>(cpu, op, signature);
}

}  // namespace tenon::detail
