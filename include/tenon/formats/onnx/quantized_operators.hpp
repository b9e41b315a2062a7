// ONNX's quantised operators. Each QLinear one is its float form between a DequantizeLinear and a QuantizeLinear.
#pragma once

#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/formats/onnx/shape_operators.hpp"
#include "tenon/formats/onnx/window_operators.hpp"
#include "tenon/graph/lower/integer_products.hpp"
#include "tenon/graph/lower/quantization.hpp"

namespace tenon::detail::onnx {

/// A scale and an optional zero point, which are neighbouring inputs.
TENON_LAZY class Scaling {
 public:
  /// `type` is that of the quantised values if there is no zero point.
  Scaling(const LayerUse& use, std::size_t position, DataType type, Index axis)
      : b_(use.b),
        scales_(use.input(position)),
        zeros_(use.optional(position + 1)),
        axis_(axis),
        block_(use.integer("block_size", 0)) {
    expect_at_least(0, "block_size", block_);
    expect_floating("a scale", scales_.desc);
    if (!zeros_) zeros_ = lower::broadcast(b_.scalar(type, 0), scales_.shape());
    if (!is_present(scales_.desc) || scales_.desc.elements() != zeros_.desc.elements())
      fail("its scale is ", scales_.shape(), ", but its zero point is ", zeros_.shape());
  }

  Operand dequantize(const Operand& quantized) const {
    if (is_fixed() &&
        (b_.is_constant(quantized) || (is_quantized_type(quantized.type()) && scales_.desc.elements() == 1)))
      return lower::dequantize(b_, quantized, values());
    return lower::dequantize_in_float(b_, quantized, against(quantized, scales_), against(quantized, zeros_));
  }

  Operand quantize(const Operand& given) const {
    const Operand x = b_.cast(given, DataType::float32);
    if (is_fixed() && scales_.desc.elements() == 1) return lower::quantize(b_, x, zeros_.type(), values().each[0]);
    return lower::quantize_in_float(b_, x, against(x, scales_), against(x, zeros_));
  }

  Operand scales() const { return lower::reshape(b_, scales_, {-1}); }

 private:
  bool is_fixed() const { return b_.is_constant(scales_) && b_.is_constant(zeros_) && block_ == 0; }

  Quantizations values() const {
    Quantizations all{{}, axis_};
    const std::vector<std::int32_t> zeros = b_.values_of<std::int32_t>(zeros_);
    for (const float scale : b_.values_of<float>(scales_)) all.each.push_back({scale, zeros[all.each.size()]});
    return all;
  }

  Operand against(const Operand& x, const Operand& values) const {
    if (values.desc.elements() == 1) return lower::reshape(b_, values, {});
    if (block_ > 0) {
      const int axis = resolve_axis(axis_, std::min(x.rank(), values.rank()));
      const Shape whole_blocks = spliced(values.shape(), axis, 1, {values.shape()[axis] * block_});
      const Operand repeated =
          lower::reshape(b_, values.viewed_as(with_axis(values.desc, axis + 1, block_)), whole_blocks);
      return lower::slice(repeated, axis, 0, x.shape()[axis]);
    }
    return values.rank() == 1 ? lower::along_axis("scale", values, x, resolve_axis(axis_, x.rank())) : values;
  }

  Builder& b_;
  Operand scales_, zeros_;
  Index axis_, block_;
};

/// The input at `position`, whose scale and zero point follow it.
TENON_SETUP Operand dequantized_input(const LayerUse& use, std::size_t position, Index axis = 1) {
  return Scaling<>(use, position + 1, use.input(position).type(), axis).dequantize(use.input(position));
}

TENON_SETUP Operand dequantize_linear(const LayerUse& use) {
  const Operand floats = dequantized_input(use, 0, use.integer("axis", 1));
  return use.integer("output_dtype", 0) == 0
             ? floats
             : use.b.cast(floats, working_type(element_type(use.integer("output_dtype"))));
}

TENON_SETUP Operand quantize_linear(const LayerUse& use) {
  if (const Index precision = use.integer("precision", 0); precision != 0 && precision != float_code)
    fail("its precision is element type ", precision,
         ", but Tenon divides in float32: export it without that attribute");
  const DataType type =
      use.integer("output_dtype", 0) == 0 ? DataType::uint8 : element_type(use.integer("output_dtype"));
  return Scaling<>(use, 1, type, use.integer("axis", 1)).quantize(use.input());
}

/// Runs a float operator on `floats`, and quantises its result by the scale at `position`.
TENON_SETUP Operand in_float(const LayerUse& use, Operand (*op)(const LayerUse&), const Operands& floats,
                             std::size_t position, DataType type) {
  return Scaling<>(use, position, type, 1).quantize(op(use.with_inputs(floats)));
}

TENON_SETUP Operand dequantized_bias(const LayerUse& use, std::size_t position) {
  if (!use.optional(position)) return {};
  const auto scales = [&](std::size_t at) { return Scaling<>(use, at, DataType::uint8, 0).scales(); };
  return lower::binary(use.b, Binary::multiply, use.b.cast(use.input(position), DataType::float32),
                       lower::binary(use.b, Binary::multiply, scales(1), scales(4)));
}

TENON_SETUP Operand qlinear_conv(const LayerUse& use) {
  return in_float(use, conv, {dequantized_input(use, 0), dequantized_input(use, 3, 0), dequantized_bias(use, 8)}, 6,
                  use.input().type());
}
TENON_SETUP Operand qlinear_matmul(const LayerUse& use) {
  return in_float(use, matmul, {dequantized_input(use, 0, -2), dequantized_input(use, 3, -1)}, 6, use.input().type());
}

TENON_SETUP Operands dynamic_quantize_linear(const LayerUse& use) {
  return lower::quantize_dynamically(use.b, use.input());
}

TENON_SETUP Operand matmul_integer(const LayerUse& use) {
  return lower::integer_matmul(use.b, {use.input(), use.optional(2)}, {use.input(1), use.optional(3)});
}

TENON_SETUP Operand conv_integer(const LayerUse& use) {
  const WindowAttributes<> window(use);
  return window.result(lower::integer_convolution(use.b, window.conv_options(),
                                                  {window.image(use.input()), use.optional(2)},
                                                  {window.image(use.input(1)), use.optional(3)}));
}

// ONNX Runtime's quantiser adds the rest, in its own domain.

/// In float. Both factors are quantised values, a scale, and a zero point that may be absent.
TENON_SETUP Operand scaled_product(Builder& b, const Operands& x, const Operands& y, const Operand& bias) {
  const Operand sums = b.cast(lower::integer_matmul(b, {x[0], x[2]}, {y[0], y[2]}), DataType::float32);
  return scale_and_shift(b, sums, multiply(b, x[1], y[1]), bias);
}

TENON_SETUP Operand dynamic_quantize_matmul(const LayerUse& use) {
  return scaled_product(use.b, lower::quantize_dynamically(use.b, use.input()),
                        {use.input(1), use.input(2), use.optional(3)}, use.optional(4));
}

TENON_SETUP Operand matmul_integer_to_float(const LayerUse& use) {
  return scaled_product(use.b, {use.input(), use.input(2), use.optional(4)},
                        {use.input(1), use.input(3), use.optional(5)}, use.optional(6));
}

TENON_SETUP Operand qgemm(const LayerUse& use) {
  const Operand alpha_bias =
      use.optional(6) ? lower::binary(use.b, Binary::multiply, dequantized_bias(use, 6), use.real("alpha", 1))
                      : Operand();
  const Operands floats{dequantized_input(use, 0), dequantized_input(use, 3, use.flag("transB") ? 0 : 1), alpha_bias};
  return use.optional(7) ? in_float(use, gemm, floats, 7, use.input().type()) : gemm(use.with_inputs(floats));
}

// An operator is passed as an argument, since GCC fails to instantiate a lazy function that is a template's parameter.
using FloatOperator = Operand (*)(const LayerUse&);

TENON_SETUP Operand softmax_of_its_opset(const LayerUse& use) {
  LayerUse as_float = use;
  as_float.version = use.integer("opset", use.version);
  return softmax<false>(as_float);
}

TENON_SETUP FloatOperator float_form_of(std::string_view type) {
  if (type == "QLinearAdd") return arithmetic<Binary::add>;
  if (type == "QLinearMul") return arithmetic<Binary::multiply>;
  if (type == "QLinearAveragePool") return pool<Pooling::average>;
  if (type == "QLinearGlobalAveragePool") return global_pool<Reduction::mean>;
  if (type == "QLinearLeakyRelu") return leaky_relu;
  if (type == "QLinearSigmoid") return unary<Unary::sigmoid>;
  return softmax_of_its_opset;
}

TENON_SETUP Operand qlinear_of_one(const LayerUse& use) {
  const bool channels_last = use.flag("channels_last");
  Operand x = dequantized_input(use, 0);
  if (channels_last) x = lower::permute(x, {0, 3, 1, 2});
  const Operand y = in_float(use, float_form_of(use.layer.type), {x}, 3, use.input().type());
  return channels_last ? lower::permute(y, {0, 2, 3, 1}) : y;
}

TENON_SETUP Operand qlinear_of_two(const LayerUse& use) {
  return in_float(use, float_form_of(use.layer.type), {dequantized_input(use, 0), dequantized_input(use, 3)}, 6,
                  use.input().type());
}

TENON_SETUP Operand qlinear_concat(const LayerUse& use) {
  Operands parts;
  for (std::size_t position = 2; position < use.inputs.size(); position += 3)
    parts.push_back(dequantized_input(use, position));
  return Scaling<>(use, 0, use.input(2).type(), 1).quantize(lower::concat(use.b, parts, use.integer("axis")));
}

/// Between QLinear operators, some others are given the quantised values themselves. As floats, those can stay on a GPU
/// too.
TENON_SETUP Operand passing_quantized(const LayerUse& use, FloatOperator op) {
  const auto found = use.b.quantized().find(use.input().storage);
  if (found == use.b.quantized().end()) return op(use);
  const Quantization quantization = found->second.quantization;
  Operands inputs = use.inputs;
  inputs[0] = lower::dequantize(use.b, inputs[0], {{quantization}});
  return lower::quantize(use.b, op(use.with_inputs(inputs)), use.input().type(), quantization);
}

TENON_SETUP Operand any_depth_to_space(const LayerUse& use) { return passing_quantized(use, depth_to_space); }
TENON_SETUP Operand any_flatten(const LayerUse& use) { return passing_quantized(use, flatten); }
TENON_SETUP Operand any_reshape(const LayerUse& use) { return passing_quantized(use, reshape); }

TENON_SETUP Operands max_pool(const LayerUse& use) {
  if (use.wants(1)) return max_pool_with_indices(use);
  return {passing_quantized(use, pool<Pooling::max>)};
}

}  // namespace tenon::detail::onnx
