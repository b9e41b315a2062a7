// The ONNX operators that Tenon knows.
#pragma once

#include "tenon/formats/onnx/einsum.hpp"
#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/formats/onnx/quantized_operators.hpp"
#include "tenon/formats/onnx/shape_operators.hpp"

namespace tenon::detail::onnx {

struct Operator {
  std::string_view type;
  Operand (*one_output)(const Use&);
  Operands (*several_outputs)(const Use&) = nullptr;

  Operands lower(const Use& use) const { return one_output ? Operands{one_output(use)} : several_outputs(use); }
};

inline constexpr Operator all_operators[] = {
    {"Abs", unary<Unary::abs>},
    {"Add", arithmetic<Binary::add>},
    {"And", arithmetic<Binary::minimum>},
    {"ArgMax", argmax<false>},
    {"ArgMin", argmax<true>},
    {"AveragePool", pool<Pooling::average>},
    {"BatchNormalization", batch_normalization},
    {"Cast", cast},
    {"CastLike", cast_like},
    {"Ceil", unary<Unary::ceil>},
    {"Clip", clip},
    {"Concat", concat},
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"Conv", conv},
    {"ConvTranspose", conv_transpose},
    {"Cos", unary<Unary::cos>},
    {"DepthToSpace", passing_codes<depth_to_space>},
    {"DequantizeLinear", dequantize_linear},
    {"Div", arithmetic<Binary::divide>},
    {"Dropout", dropout},
    {"Einsum", einsum},
    {"Elu", elu},
    {"Equal", compare<lower::Relation::equal>},
    {"Erf", unary<Unary::erf>},
    {"Exp", unary<Unary::exp>},
    {"Expand", expand},
    {"Flatten", passing_codes<flatten>},
    {"Floor", unary<Unary::floor>},
    {"Gather", gather},
    {"GatherND", gather_nd},
    {"Gelu", gelu},
    {"Gemm", gemm},
    {"GlobalAveragePool", global_pool<Reduction::mean>},
    {"GlobalMaxPool", global_pool<Reduction::max>},
    {"Greater", compare<lower::Relation::greater>},
    {"GreaterOrEqual", compare<lower::Relation::greater_or_equal>},
    {"GroupNormalization", group_normalization},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", unary<Unary::hard_swish>},
    {"Identity", identity},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization},
    {"LayerNormalization", layer_normalization},
    {"LeakyRelu", leaky_relu},
    {"Less", compare<lower::Relation::less>},
    {"LessOrEqual", compare<lower::Relation::less_or_equal>},
    {"Log", unary<Unary::log>},
    {"LogSoftmax", softmax<true>},
    {"MatMul", matmul},
    {"Max", variadic<Binary::maximum>},
    {"MaxPool", passing_codes<pool<Pooling::max>>},
    {"Mean", mean},
    {"Min", variadic<Binary::minimum>},
    {"Mish", unary<Unary::mish>},
    {"Mod", mod},
    {"Mul", arithmetic<Binary::multiply>},
    {"Neg", unary<Unary::negate>},
    {"Not", negation},
    {"Or", arithmetic<Binary::maximum>},
    {"PRelu", prelu},
    {"Pad", pad},
    {"Pow", arithmetic<Binary::power>},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_matmul},
    {"QuantizeLinear", quantize_linear},
    {"Range", range},
    {"Reciprocal", unary<Unary::reciprocal>},
    {"ReduceL2", reduce<lower::length>},
    {"ReduceMax", reduce<lower::reduce_by<Reduction::max>>},
    {"ReduceMean", reduce<lower::reduce_by<Reduction::mean>>},
    {"ReduceMin", reduce<lower::reduce_by<Reduction::min>>},
    {"ReduceProd", reduce<lower::product>},
    {"ReduceSum", reduce<lower::reduce_by<Reduction::sum>>},
    {"ReduceSumSquare", reduce<lower::sum_of_squares>},
    {"Relu", relu},
    {"Reshape", passing_codes<reshape>},
    {"Resize", resize},
    {"Round", round},
    {"ScatterND", scatter_nd},
    {"Selu", selu},
    {"Shape", shape},
    {"Sigmoid", unary<Unary::sigmoid>},
    {"Sign", sign},
    {"Sin", unary<Unary::sin>},
    {"Size", size},
    {"Slice", slice},
    {"Softmax", softmax<false>},
    {"Softplus", unary<Unary::softplus>},
    {"Softsign", softsign},
    {"SpaceToDepth", space_to_depth},
    {"Split", nullptr, split},
    {"Sqrt", unary<Unary::sqrt>},
    {"Squeeze", squeeze},
    {"Sub", arithmetic<Binary::subtract>},
    {"Sum", variadic<Binary::add>},
    {"Swish", swish},
    {"Tanh", unary<Unary::tanh>},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
    {"Upsample", resize},
    {"Where", where},
    {"Xor", compare<lower::Relation::unequal>},
};

/// Of the domain com.microsoft.
inline constexpr Operator runtime_operators[] = {
    {"DequantizeLinear", dequantize_linear},
    {"QGemm", qgemm},
    {"QLinearAdd", qlinear_of_two<arithmetic<Binary::add>>},
    {"QLinearAveragePool", qlinear_of_one<pool<Pooling::average>>},
    {"QLinearConcat", qlinear_concat},
    {"QLinearGlobalAveragePool", qlinear_of_one<global_pool<Reduction::mean>>},
    {"QLinearLeakyRelu", qlinear_of_one<leaky_relu>},
    {"QLinearMul", qlinear_of_two<arithmetic<Binary::multiply>>},
    {"QLinearSigmoid", qlinear_of_one<unary<Unary::sigmoid>>},
    {"QLinearSoftmax", qlinear_of_one<softmax_of_its_opset>},
    {"QuantizeLinear", quantize_linear},
};

/// Null if there is none.
inline const Operator* find_operator(const Node& node) {
  const auto among = [&](const auto& operators) {
    const Operator* found = std::find_if(std::begin(operators), std::end(operators),
                                         [&](const Operator& op) { return op.type == node.type; });
    return found == std::end(operators) ? nullptr : found;
  };
  return is_standard_domain(node.domain)  ? among(all_operators)
         : node.domain == "com.microsoft" ? among(runtime_operators)
                                          : nullptr;
}

}  // namespace tenon::detail::onnx
