// Transposed convolution on the CPU: one ordinary convolution for each phase.
#pragma once

#include "tenon/cpu/conv/conv.hpp"
#include "tenon/ops/conv_transpose.hpp"

namespace tenon::detail {

TENON_LAZY KernelPtr prepare_cpu(const Cpu& cpu, const ConvTransposeOp& op, const Signature& signature) {
  const TensorDesc &image = signature.inputs[ConvOp::image], &output = signature.output;
  if (!is_present(image)) return prepare_reference(op, signature);
  if (image.type != DataType::float32) return prepare_other_type(cpu, op, signature);

  auto pipeline = std::make_unique<Pipeline<>>(cpu, signature);
  auto inputs = pipeline->inputs();
  if (!is_contiguous_along(image, channel_axis))
    inputs[ConvOp::image] = pipeline->copy_of(inputs[ConvOp::image], channels_last(image.type, image.shape));
  const bool direct = is_contiguous_along(output, channel_axis);
  const auto result = direct ? pipeline->output() : pipeline->temporary(channels_last(output.type, output.shape));

  const auto bias = is_present(inputs[ConvOp::bias].desc) ? inputs[ConvOp::bias] : Pipeline<>::zeros(image.type, {1});
  for_each_phase(
      op, image, signature.inputs[ConvOp::weights], bias.desc, result.desc,
      [&](const ConvOp& phase, const TensorDesc& taps, const TensorDesc& pixels) {
        inputs[ConvOp::weights].desc = taps;
        pipeline->add(phase, inputs, result.viewed_as(pixels));
      },
      [&](const ElementwiseOp& fill, const TensorDesc& values, const TensorDesc& pixels) {
        pipeline->add(fill, {bias.viewed_as(values)}, result.viewed_as(pixels));
      });
  if (!direct) pipeline->add(CopyOp{}, {result}, pipeline->output());
  return pipeline;
}

}  // namespace tenon::detail
