// The ONNX operators that Tenon knows.
#pragma once

#include "tenon/formats/onnx/einsum.hpp"
#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/formats/onnx/quantized_operators.hpp"
#include "tenon/formats/onnx/shape_operators.hpp"

namespace tenon::detail::onnx {

/// Tenon knows every definition that is in force from the first of these to the second.
constexpr Index oldest_opset = 6, newest_opset = 26;

struct Operator {
  std::string_view type;
  Index since;                  ///< the opset of its oldest definition that Tenon knows
  std::string_view attributes;  ///< of all those definitions
  Operand (*one_output)(const LayerUse&);
  Operands (*several_outputs)(const LayerUse&) = nullptr;

  Operands lower(const LayerUse& use) const { return one_output ? Operands{one_output(use)} : several_outputs(use); }
};

/// Null if there is none.
template <std::size_t Count>
const Operator* find_among(const Operator (&operators)[Count], std::string_view type) {
  for (const Operator& op : operators)
    if (op.type == type) return &op;
  return nullptr;
}

TENON_SETUP const Operator* standard_operator(std::string_view type) {
  static constexpr Operator all_operators[] = {
      {"Abs", 6, "", unary<Unary::abs>},
      {"Add", 6, "axis broadcast", arithmetic<Binary::add>},
      {"And", 1, "axis broadcast", arithmetic<Binary::minimum>},
      {"ArgMax", 1, "axis keepdims select_last_index", argmax<false>},
      {"ArgMin", 1, "axis keepdims select_last_index", argmax<true>},
      {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       pool<Pooling::average>},
      {"BatchNormalization", 6, "epsilon is_test momentum spatial training_mode", batch_normalization},
      {"Cast", 6, "round_mode saturate to", cast},
      {"CastLike", 15, "round_mode saturate", cast_like},
      {"Ceil", 6, "", unary<Unary::ceil>},
      {"Clip", 6, "max min", clip},
      {"Concat", 4, "axis", concat},
      {"Constant", 1, "sparse_value value value_float value_floats value_int value_ints value_string value_strings",
       constant},
      {"ConstantOfShape", 9, "value", constant_of_shape},
      {"Conv", 1, "auto_pad dilations group kernel_shape pads strides", conv},
      {"ConvTranspose", 1, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       conv_transpose},
      {"Cos", 7, "", unary<Unary::cos>},
      {"DepthToSpace", 1, "blocksize mode", passing_quantized<depth_to_space>},
      {"DequantizeLinear", 10, "axis block_size output_dtype", dequantize_linear},
      {"Div", 6, "axis broadcast", arithmetic<Binary::divide>},
      {"Dropout", 6, "is_test ratio seed", dropout},
      {"Einsum", 12, "equation", einsum},
      {"Elu", 6, "alpha", elu},
      {"Equal", 1, "axis broadcast", compare<lower::Relation::equal>},
      {"Erf", 9, "", unary<Unary::erf>},
      {"Exp", 6, "", unary<Unary::exp>},
      {"Expand", 8, "", expand},
      {"Flatten", 1, "axis", passing_quantized<flatten>},
      {"Floor", 6, "", unary<Unary::floor>},
      {"Gather", 1, "axis", gather},
      {"GatherND", 11, "batch_dims", gather_nd},
      {"Gelu", 20, "approximate", gelu},
      {"Gemm", 6, "alpha beta broadcast transA transB", gemm},
      {"GlobalAveragePool", 1, "", global_pool<Reduction::mean>},
      {"GlobalMaxPool", 1, "", global_pool<Reduction::max>},
      {"Greater", 1, "axis broadcast", compare<lower::Relation::greater>},
      {"GreaterOrEqual", 12, "", compare<lower::Relation::greater_or_equal>},
      {"GroupNormalization", 18, "epsilon num_groups stash_type", group_normalization},
      {"HardSigmoid", 6, "alpha beta", hard_sigmoid},
      {"HardSwish", 14, "", unary<Unary::hard_swish>},
      {"Identity", 1, "", identity},
      {"If", 1, "else_branch then_branch", nullptr, if_then_else},
      {"InstanceNormalization", 6, "epsilon", instance_normalization},
      {"LRN", 1, "alpha beta bias size", local_response_normalization},
      {"LayerNormalization", 17, "axis epsilon stash_type", layer_normalization},
      {"LeakyRelu", 6, "alpha", leaky_relu},
      {"Less", 1, "axis broadcast", compare<lower::Relation::less>},
      {"LessOrEqual", 12, "", compare<lower::Relation::less_or_equal>},
      {"Log", 6, "", unary<Unary::log>},
      {"LogSoftmax", 1, "axis", softmax<true>},
      {"MatMul", 1, "", matmul},
      {"Max", 6, "", variadic<Binary::maximum>},
      {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
       passing_quantized<pool<Pooling::max>>},
      {"Mean", 6, "", mean},
      {"Min", 6, "", variadic<Binary::minimum>},
      {"Mish", 18, "", unary<Unary::mish>},
      {"Mod", 10, "fmod", mod},
      {"Mul", 6, "axis broadcast", arithmetic<Binary::multiply>},
      {"Neg", 6, "", unary<Unary::negate>},
      {"Not", 1, "", negation},
      {"Or", 1, "axis broadcast", arithmetic<Binary::maximum>},
      {"PRelu", 6, "", prelu},
      {"Pad", 2, "mode pads value", pad},
      {"Pow", 1, "axis broadcast", arithmetic<Binary::power>},
      {"QLinearConv", 10, "auto_pad dilations group kernel_shape pads strides", qlinear_conv},
      {"QLinearMatMul", 10, "", qlinear_matmul},
      {"QuantizeLinear", 10, "axis block_size output_dtype precision saturate", quantize_linear},
      {"Range", 11, "", range},
      {"Reciprocal", 6, "", unary<Unary::reciprocal>},
      {"ReduceL2", 1, "axes keepdims noop_with_empty_axes", reduce<lower::length>},
      {"ReduceMax", 1, "axes keepdims noop_with_empty_axes", reduce<lower::reduce_by<Reduction::max>>},
      {"ReduceMean", 1, "axes keepdims noop_with_empty_axes", reduce<lower::reduce_by<Reduction::mean>>},
      {"ReduceMin", 1, "axes keepdims noop_with_empty_axes", reduce<lower::reduce_by<Reduction::min>>},
      {"ReduceProd", 1, "axes keepdims noop_with_empty_axes", reduce<lower::product>},
      {"ReduceSum", 1, "axes keepdims noop_with_empty_axes", reduce<lower::reduce_by<Reduction::sum>>},
      {"ReduceSumSquare", 1, "axes keepdims noop_with_empty_axes", reduce<lower::sum_of_squares>},
      {"Relu", 6, "", relu},
      {"Reshape", 5, "allowzero", passing_quantized<reshape>},
      {"Resize", 10,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       resize},
      {"Round", 11, "", round},
      {"ScatterND", 11, "reduction", scatter_nd},
      {"Selu", 6, "alpha gamma", selu},
      {"Shape", 1, "end start", shape},
      {"Sigmoid", 6, "", unary<Unary::sigmoid>},
      {"Sign", 9, "", sign},
      {"Sin", 7, "", unary<Unary::sin>},
      {"Size", 1, "", size},
      {"Slice", 1, "axes ends starts", slice},
      {"Softmax", 1, "axis", softmax<false>},
      {"Softplus", 1, "", unary<Unary::softplus>},
      {"Softsign", 1, "", softsign},
      {"SpaceToDepth", 1, "blocksize", space_to_depth},
      {"Split", 2, "axis num_outputs split", nullptr, split},
      {"Sqrt", 6, "", unary<Unary::sqrt>},
      {"Squeeze", 1, "axes", squeeze},
      {"Sub", 6, "axis broadcast", arithmetic<Binary::subtract>},
      {"Sum", 6, "", variadic<Binary::add>},
      {"Swish", 24, "alpha", swish},
      {"Tanh", 6, "", unary<Unary::tanh>},
      {"Tile", 6, "", tile},
      {"TopK", 1, "axis k largest sorted", nullptr, top_k},
      {"Transpose", 1, "perm", transpose},
      {"Unsqueeze", 1, "axes", unsqueeze},
      {"Upsample", 7, "mode scales", resize},
      {"Where", 9, "", where},
      {"Xor", 1, "axis broadcast", compare<lower::Relation::unequal>},
  };
  return find_among(all_operators, type);
}

/// Of the domain com.microsoft.
TENON_SETUP const Operator* runtime_operator(std::string_view type) {
  static constexpr Operator runtime_operators[] = {
      {"DequantizeLinear", 1, "axis", dequantize_linear},
      {"QGemm", 1, "alpha transA transB", qgemm},
      {"QLinearAdd", 1, "", qlinear_of_two<arithmetic<Binary::add>>},
      {"QLinearAveragePool", 1, "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
       qlinear_of_one<pool<Pooling::average>>},
      {"QLinearConcat", 1, "axis", qlinear_concat},
      {"QLinearGlobalAveragePool", 1, "channels_last", qlinear_of_one<global_pool<Reduction::mean>>},
      {"QLinearLeakyRelu", 1, "alpha", qlinear_of_one<leaky_relu>},
      {"QLinearMul", 1, "", qlinear_of_two<arithmetic<Binary::multiply>>},
      {"QLinearSigmoid", 1, "", qlinear_of_one<unary<Unary::sigmoid>>},
      {"QLinearSoftmax", 1, "axis opset", qlinear_of_one<softmax_of_its_opset>},
      {"QuantizeLinear", 1, "axis", quantize_linear},
  };
  return find_among(runtime_operators, type);
}

TENON_SETUP const Dialect* standard_dialect() {
  static const Dialect one{"onnx", [](const LayerUse& use) { return standard_operator(use.layer.type)->lower(use); }};
  return &one;
}

TENON_SETUP const Dialect* runtime_dialect() {
  static const Dialect one{"microsoft",
                           [](const LayerUse& use) { return runtime_operator(use.layer.type)->lower(use); }};
  return &one;
}

}  // namespace tenon::detail::onnx
