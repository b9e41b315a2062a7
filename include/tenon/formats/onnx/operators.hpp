// The ONNX operators that Tenon knows.
#pragma once

#include "tenon/formats/onnx/attention.hpp"
#include "tenon/formats/onnx/einsum.hpp"
#include "tenon/formats/onnx/image_operators.hpp"
#include "tenon/formats/onnx/math_operators.hpp"
#include "tenon/formats/onnx/quantized_operators.hpp"
#include "tenon/formats/onnx/rare_math_operators.hpp"
#include "tenon/formats/onnx/recurrent_operators.hpp"
#include "tenon/formats/onnx/shape_operators.hpp"
#include "tenon/formats/onnx/signal_operators.hpp"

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
      {"Acos", 7, "", trigonometric},
      {"Acosh", 9, "", trigonometric},
      {"Add", 6, "axis broadcast", arithmetic<Binary::add>},
      {"Affine", 1, "alpha beta", affine},
      {"AffineGrid", 20, "align_corners", affine_grid},
      {"And", 1, "axis broadcast", arithmetic<Binary::minimum>},
      {"ArgMax", 1, "axis keepdims select_last_index", argmax<false>},
      {"ArgMin", 1, "axis keepdims select_last_index", argmax<true>},
      {"Asin", 7, "", trigonometric},
      {"Asinh", 9, "", trigonometric},
      {"Atan", 7, "", trigonometric},
      {"Atanh", 9, "", trigonometric},
      {"Attention", 23, "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision",
       nullptr, attention},
      {"AveragePool", 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       pool<Pooling::average>},
      {"BatchNormalization", 6, "epsilon is_test momentum spatial training_mode", batch_normalization},
      {"BitShift", 11, "direction", bitwise},
      {"BitwiseAnd", 18, "", bitwise},
      {"BitwiseNot", 18, "", bitwise},
      {"BitwiseOr", 18, "", bitwise},
      {"BitwiseXor", 18, "", bitwise},
      {"BlackmanWindow", 17, "output_datatype periodic", cosine_window},
      {"Cast", 6, "round_mode saturate to", cast},
      {"CastLike", 15, "round_mode saturate", cast_like},
      {"Ceil", 6, "", unary<Unary::ceil>},
      {"Celu", 12, "alpha", celu},
      {"CenterCropPad", 18, "axes", center_crop_pad},
      {"Clip", 6, "max min", clip},
      {"Col2Im", 18, "dilations pads strides", col2im},
      {"Compress", 9, "axis", compress},
      {"Concat", 4, "axis", concat},
      {"Constant", 1, "sparse_value value value_float value_floats value_int value_ints value_string value_strings",
       constant},
      {"ConstantOfShape", 9, "value", constant_of_shape},
      {"Conv", 1, "auto_pad dilations group kernel_shape pads strides", conv},
      {"ConvInteger", 10, "auto_pad dilations group kernel_shape pads strides", conv_integer},
      {"ConvTranspose", 1, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       conv_transpose},
      {"Cos", 7, "", unary<Unary::cos>},
      {"Cosh", 9, "", trigonometric},
      {"Crop", 1, "border scale", crop},
      {"CumProd", 26, "exclusive reverse", cumulative<Binary::multiply>},
      {"CumSum", 11, "exclusive reverse", cumulative<Binary::add>},
      {"DFT", 17, "axis inverse onesided", dft},
      {"DeformConv", 19, "dilations group kernel_shape offset_group pads strides", deform_conv},
      {"DepthToSpace", 1, "blocksize mode", any_depth_to_space},
      {"DequantizeLinear", 10, "axis block_size output_dtype", dequantize_linear},
      {"Div", 6, "axis broadcast", arithmetic<Binary::divide>},
      {"Dropout", 6, "is_test ratio seed", nullptr, dropout},
      {"DynamicQuantizeLinear", 11, "", nullptr, dynamic_quantize_linear},
      {"Einsum", 12, "equation", einsum},
      {"Elu", 6, "alpha", elu},
      {"Equal", 1, "axis broadcast", compare<lower::Relation::equal>},
      {"Erf", 9, "", unary<Unary::erf>},
      {"Exp", 6, "", unary<Unary::exp>},
      {"Expand", 8, "", expand},
      {"EyeLike", 9, "dtype k", eye_like},
      {"Flatten", 1, "axis", any_flatten},
      {"Floor", 6, "", unary<Unary::floor>},
      {"GRU", 3,
       "activation_alpha activation_beta activations clip direction hidden_size layout linear_before_reset "
       "output_sequence",
       nullptr, recurrent<Cell::gru>},
      {"Gather", 1, "axis", gather},
      {"GatherElements", 11, "axis", gather_elements},
      {"GatherND", 11, "batch_dims", gather_nd},
      {"Gelu", 20, "approximate", gelu},
      {"Gemm", 6, "alpha beta broadcast transA transB", gemm},
      {"GlobalAveragePool", 1, "", global_pool<Reduction::mean>},
      {"GlobalLpPool", 2, "p", lp_pool},
      {"GlobalMaxPool", 1, "", global_pool<Reduction::max>},
      {"Greater", 1, "axis broadcast", compare<lower::Relation::greater>},
      {"GreaterOrEqual", 12, "", compare<lower::Relation::greater_or_equal>},
      {"GridSample", 16, "align_corners mode padding_mode", grid_sample},
      {"GroupNormalization", 18, "epsilon num_groups stash_type", group_normalization},
      {"HammingWindow", 17, "output_datatype periodic", cosine_window},
      {"HannWindow", 17, "output_datatype periodic", cosine_window},
      {"HardSigmoid", 6, "alpha beta", hard_sigmoid},
      {"HardSwish", 14, "", unary<Unary::hard_swish>},
      {"Hardmax", 1, "axis", hardmax},
      {"Identity", 1, "", identity},
      {"If", 1, "else_branch then_branch", nullptr, inline_branch},
      {"ImageScaler", 1, "bias scale", image_scaler},
      {"InstanceNormalization", 6, "epsilon", instance_normalization},
      {"IsInf", 10, "detect_negative detect_positive", is_infinite},
      {"IsNaN", 9, "", is_not_a_number},
      {"LRN", 1, "alpha beta bias size", local_response_normalization},
      {"LSTM", 1,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget layout output_sequence",
       nullptr, recurrent<Cell::lstm>},
      {"LayerNormalization", 17, "axis epsilon stash_type", nullptr, layer_normalization},
      {"LeakyRelu", 6, "alpha", leaky_relu},
      {"Less", 1, "axis broadcast", compare<lower::Relation::less>},
      {"LessOrEqual", 12, "", compare<lower::Relation::less_or_equal>},
      {"Log", 6, "", unary<Unary::log>},
      {"LogSoftmax", 1, "axis", softmax<true>},
      {"Loop", 1, "body", nullptr, loop_without_body},
      {"LpNormalization", 1, "axis p", lp_normalization},
      {"LpPool", 2, "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool},
      {"MatMul", 1, "", matmul},
      {"MatMulInteger", 10, "", matmul_integer},
      {"Max", 6, "", variadic<Binary::maximum>},
      {"MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", nullptr, max_pool},
      {"MaxUnpool", 9, "kernel_shape pads strides", max_unpool},
      {"Mean", 6, "", mean},
      {"MeanVarianceNormalization", 9, "axes", mean_variance_normalization},
      {"MelWeightMatrix", 17, "output_datatype", mel_weight_matrix},
      {"Min", 6, "", variadic<Binary::minimum>},
      {"Mish", 18, "", unary<Unary::mish>},
      {"Mod", 10, "fmod", mod},
      {"Mul", 6, "axis broadcast", arithmetic<Binary::multiply>},
      {"Neg", 6, "", unary<Unary::negate>},
      {"NonMaxSuppression", 10, "center_point_box", non_max_suppression},
      {"NonZero", 9, "", non_zero},
      {"Not", 1, "", negation},
      {"OneHot", 9, "axis", one_hot},
      {"Or", 1, "axis broadcast", arithmetic<Binary::maximum>},
      {"PRelu", 6, "", prelu},
      {"Pad", 2, "mode pads value", pad},
      {"Pow", 1, "axis broadcast", arithmetic<Binary::power>},
      {"QLinearConv", 10, "auto_pad dilations group kernel_shape pads strides", qlinear_conv},
      {"QLinearMatMul", 10, "", qlinear_matmul},
      {"QuantizeLinear", 10, "axis block_size output_dtype precision saturate", quantize_linear},
      {"RMSNormalization", 23, "axis epsilon stash_type", rms_normalization},
      {"RNN", 1, "activation_alpha activation_beta activations clip direction hidden_size layout output_sequence",
       nullptr, recurrent<Cell::rnn>},
      {"Range", 11, "", range},
      {"Reciprocal", 6, "", unary<Unary::reciprocal>},
      {"ReduceL1", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceL2", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceLogSum", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceLogSumExp", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceMax", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceMean", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceMin", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceProd", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceSum", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"ReduceSumSquare", 1, "axes keepdims noop_with_empty_axes", reduce},
      {"Relu", 6, "", relu},
      {"Reshape", 5, "allowzero", any_reshape},
      {"Resize", 10,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       resize},
      {"ReverseSequence", 10, "batch_axis time_axis", reverse_sequence},
      {"RoiAlign", 10, "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
       roi_align},
      {"RotaryEmbedding", 23, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
      {"Round", 11, "", round},
      {"STFT", 17, "onesided", stft},
      {"Scan", 9, "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       nullptr, loop_without_body},
      {"Scatter", 9, "axis", scatter_elements},
      {"ScatterElements", 11, "axis reduction", scatter_elements},
      {"ScatterND", 11, "reduction", scatter_nd},
      {"Selu", 6, "alpha gamma", selu},
      {"Shape", 1, "end start", shape},
      {"Shrink", 9, "bias lambd", shrink},
      {"Sigmoid", 6, "", sigmoid},
      {"Sign", 9, "", sign},
      {"Sin", 7, "", unary<Unary::sin>},
      {"Sinh", 9, "", trigonometric},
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
      {"Tan", 7, "", trigonometric},
      {"Tanh", 6, "", unary<Unary::tanh>},
      {"TensorScatter", 24, "axis mode", tensor_scatter},
      {"ThresholdedRelu", 1, "alpha", thresholded_relu},
      {"Tile", 6, "", tile},
      {"TopK", 1, "axis k largest sorted", nullptr, top_k},
      {"Transpose", 1, "perm", transpose},
      {"Trilu", 14, "upper", trilu},
      {"Unique", 11, "axis sorted", nullptr, unique},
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
      {"DynamicQuantizeLSTM", 1, "activation_alpha activation_beta activations clip direction hidden_size input_forget",
       nullptr, recurrent<Cell::lstm, true>},
      {"DynamicQuantizeMatMul", 1, "", dynamic_quantize_matmul},
      {"MatMulIntegerToFloat", 1, "", matmul_integer_to_float},
      {"QGemm", 1, "alpha transA transB", qgemm},
      {"QLinearAdd", 1, "", qlinear_of_two},
      {"QLinearAveragePool", 1, "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
       qlinear_of_one},
      {"QLinearConcat", 1, "axis", qlinear_concat},
      {"QLinearGlobalAveragePool", 1, "channels_last", qlinear_of_one},
      {"QLinearLeakyRelu", 1, "alpha", qlinear_of_one},
      {"QLinearMul", 1, "", qlinear_of_two},
      {"QLinearSigmoid", 1, "", qlinear_of_one},
      {"QLinearSoftmax", 1, "axis opset", qlinear_of_one},
      {"QuantizeLinear", 1, "axis", quantize_linear},
  };
  return find_among(runtime_operators, type);
}

TENON_SETUP const Dialect* standard_dialect() {
  static constexpr InputRule rules[] = {
      {"CastLike", InputRole::shape_only, "1"},
      {"EyeLike Shape Size", InputRole::shape_only, "0"},
      {"BlackmanWindow ConstantOfShape HammingWindow HannWindow If", InputRole::parameter, "0"},
      {"AffineGrid CenterCropPad CumProd CumSum Expand OneHot ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax "
       "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape Split Squeeze Tile TopK Unsqueeze Upsample",
       InputRole::parameter, "1"},
      {"Dropout MaxUnpool", InputRole::parameter, "2"},
      {"Loop", InputRole::parameter, "0 1"},
      {"Col2Im DFT", InputRole::parameter, "1 2"},
      {"Pad STFT", InputRole::parameter, "1 3"},
      {"Resize", InputRole::parameter, "1 2 3"},
      {"MelWeightMatrix", InputRole::parameter, "0 1 2 3 4"},
      {"Range", InputRole::bound, "0 1 2"},
      {"Slice", InputRole::bound, "1 2 3 4"},
      {"NonZero Unique", InputRole::selector, "0"},
      {"Compress", InputRole::selector, "1"},
      {"NonMaxSuppression", InputRole::selector, "0 1 2 3 4"},
  };
  static const Dialect one{"onnx", [](const LayerUse& use) { return standard_operator(use.layer.type)->lower(use); },
                           std::begin(rules), std::end(rules)};
  return &one;
}

TENON_SETUP const Dialect* runtime_dialect() {
  static constexpr InputRule rules[] = {{"DynamicQuantizeLSTM", InputRole::parameter, "2 10 11"}};
  static const Dialect one{"microsoft",
                           [](const LayerUse& use) { return runtime_operator(use.layer.type)->lower(use); },
                           std::begin(rules), std::end(rules)};
  return &one;
}

}  // namespace tenon::detail::onnx
