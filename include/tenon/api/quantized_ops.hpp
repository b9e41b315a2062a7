// Operations on 8-bit quantised values. They give the same bits on every device.
#pragma once

#include "tenon/api/operands.hpp"
#include "tenon/api/prepared_op.hpp"
#include "tenon/ops/quantized_conv.hpp"

namespace tenon {
namespace detail {

TENON_LAZY auto quantized_conv_of(DataType result, const ProductQuantization& quantization,
                                  const ConvOptions& options) {
  return [=](const auto& in) { return describe_quantized_conv(options, quantization, result, in[0], in[1], in[2]); };
}
TENON_LAZY auto quantized_product_of(DataType result, const ProductQuantization& quantization) {
  return [=](const auto& in) { return describe_quantized_matmul(quantization, result, in[0], in[1], in[2]); };
}

}  // namespace detail

/// From float to int8 or uint8: the nearest quantised value, with ties to even.
template <class Int8>
Tensor<Int8> quantize(const Context& context, const AnyView& floats, const Quantization& quantization) {
  const auto describe = [&](const auto& in) {
    return describe_quantize(in[0], detail::data_type_of<Int8>(), quantization);
  };
  return detail::compute<Tensor<Int8>>(context, describe, floats);
}
template <class Int8>
DeviceTensor<Int8> quantize(const Context& context, const DeviceTensor<float>& floats,
                            const Quantization& quantization) {
  const auto describe = [&](const auto& in) {
    return describe_quantize(in[0], detail::data_type_of<Int8>(), quantization);
  };
  return detail::compute<DeviceTensor<Int8>>(context, describe, AnyInput(floats));
}
/// The floats that int8 or uint8 values stand for.
template <class X, class Result = detail::Owning<float, false, X>>
Result dequantize(const Context& context, const X& quantized, const Quantization& quantization) {
  const auto describe = [&](const auto& in) { return describe_dequantize(in[0], quantization); };
  return detail::compute<Result>(context, describe, detail::input_of(quantized));
}

// The products take int8 or uint8 on either side, and an int32 bias or `{}`. The result is quantised values, the exact
// int32 sums, or the floats that those stand for. A prepared one takes `In`, which by default is the type of its
// result.

/// conv2d() on quantised values.
template <class Out>
Tensor<Out> quantized_conv2d(const Context& context, const AnyView& image, const AnyView& weights, const AnyView& bias,
                             const ProductQuantization& quantization, const ConvOptions& options = {}) {
  return detail::compute<Tensor<Out>>(
      context, detail::quantized_conv_of(detail::data_type_of<Out>(), quantization, options), image, weights, bias);
}
template <class X>
void quantized_conv2d_into(const Context& context, const AnyMutableView& output, const X& image, const AnyView& weights,
                           const AnyView& bias, const ProductQuantization& quantization,
                           const ConvOptions& options = {}) {
  detail::compute_into(context, output, detail::quantized_conv_of(output.type(), quantization, options), AnyView(image),
                       weights, bias);
}
template <class Out, class In = Out>
PreparedOp<Out> prepare_quantized_conv2d(const Context& context, const Shape& image, const AnyView& weights,
                                         const AnyView& bias, const ProductQuantization& quantization,
                                         const ConvOptions& options = {}) {
  return detail::make<PreparedOp<Out>>(
      detail::PreparedCall<>{context,
                             detail::quantized_conv_of(detail::data_type_of<Out>(), quantization, options),
                             detail::data_type_of<In>(),
                             {image},
                             {weights, bias}});
}

/// [M, K] by [K, N]. The columns of `b` are its output channels.
template <class Out>
Tensor<Out> quantized_matmul(const Context& context, const AnyView& a, const AnyView& b, const AnyView& bias = {},
                             const ProductQuantization& quantization = {}) {
  return detail::compute<Tensor<Out>>(context, detail::quantized_product_of(detail::data_type_of<Out>(), quantization),
                                      a, b, bias);
}
template <class A>
void quantized_matmul_into(const Context& context, const AnyMutableView& c, const A& a, const AnyView& b,
                           const AnyView& bias = {}, const ProductQuantization& quantization = {}) {
  detail::compute_into(context, c, detail::quantized_product_of(c.type(), quantization), AnyView(a), b, bias);
}
template <class Out, class In = Out>
PreparedOp<Out> prepare_quantized_matmul(const Context& context, const Shape& a, const AnyView& b,
                                         const AnyView& bias = {}, const ProductQuantization& quantization = {}) {
  return detail::make<PreparedOp<Out>>(
      detail::PreparedCall<>{context,
                             detail::quantized_product_of(detail::data_type_of<Out>(), quantization),
                             detail::data_type_of<In>(),
                             {a},
                             {b, bias}});
}

}  // namespace tenon
