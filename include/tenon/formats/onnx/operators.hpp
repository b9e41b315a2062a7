// The ONNX operators that Tenon knows.
#pragma once

#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/formats/onnx/shape_operators.hpp"

namespace tenon::detail::onnx {

struct Operator {
  std::string_view type;
  Operand (*one_output)(const Use&);
  Operands (*several_outputs)(const Use&) = nullptr;

  Operands lower(const Use& use) const { return one_output ? Operands{one_output(use)} : several_outputs(use); }
};

/// Null if there is none.
inline const Operator* find_operator(std::string_view type) {
  static constexpr Operator all[] = {
      {"Abs", unary<Unary::abs>},
      {"Add", arithmetic<Binary::add>},
      {"ArgMax", argmax},
      {"AveragePool", pool<Pooling::average>},
      {"BatchNormalization", batch_normalization},
      {"Cast", cast},
      {"Ceil", unary<Unary::ceil>},
      {"Clip", clip},
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"Conv", conv},
      {"ConvTranspose", conv_transpose},
      {"DepthToSpace", depth_to_space},
      {"Div", arithmetic<Binary::divide>},
      {"Dropout", dropout},
      {"Elu", elu},
      {"Erf", unary<Unary::erf>},
      {"Exp", unary<Unary::exp>},
      {"Expand", expand},
      {"Flatten", flatten},
      {"Floor", unary<Unary::floor>},
      {"Gather", gather},
      {"Gelu", gelu},
      {"Gemm", gemm},
      {"GlobalAveragePool", global_pool<Reduction::mean>},
      {"GlobalMaxPool", global_pool<Reduction::max>},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary<Unary::hard_swish>},
      {"Identity", identity},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LeakyRelu", leaky_relu},
      {"Log", unary<Unary::log>},
      {"LogSoftmax", softmax<true>},
      {"MatMul", matmul},
      {"Max", variadic<Binary::maximum>},
      {"MaxPool", pool<Pooling::max>},
      {"Min", variadic<Binary::minimum>},
      {"Mish", unary<Unary::mish>},
      {"Mul", arithmetic<Binary::multiply>},
      {"Neg", unary<Unary::negate>},
      {"PRelu", prelu},
      {"Pad", pad},
      {"Pow", arithmetic<Binary::power>},
      {"Range", range},
      {"Reciprocal", unary<Unary::reciprocal>},
      {"ReduceMax", reduce<Reduction::max>},
      {"ReduceMean", reduce<Reduction::mean>},
      {"ReduceMin", reduce<Reduction::min>},
      {"ReduceSum", reduce<Reduction::sum>},
      {"Relu", relu},
      {"Reshape", reshape},
      {"Resize", resize},
      {"Shape", shape},
      {"Sigmoid", unary<Unary::sigmoid>},
      {"Slice", slice},
      {"Softmax", softmax<false>},
      {"Softplus", unary<Unary::softplus>},
      {"SpaceToDepth", space_to_depth},
      {"Split", nullptr, split},
      {"Sqrt", unary<Unary::sqrt>},
      {"Squeeze", squeeze},
      {"Sub", arithmetic<Binary::subtract>},
      {"Sum", variadic<Binary::add>},
      {"Tanh", unary<Unary::tanh>},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
      {"Upsample", resize},
  };
  const auto* found = std::find_if(std::begin(all), std::end(all), [&](const Operator& op) { return op.type == type; });
  return found == std::end(all) ? nullptr : found;
}

}  // namespace tenon::detail::onnx
