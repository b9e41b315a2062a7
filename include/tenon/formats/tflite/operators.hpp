// The TFLite operators that Tenon knows.
#pragma once

#include "tenon/formats/tflite/image_operators.hpp"
#include "tenon/formats/tflite/math_operators.hpp"
#include "tenon/formats/tflite/shape_operators.hpp"

namespace tenon::detail::tflite {

struct Operator {
  std::string_view type;
  Operand (*one_output)(const Use&);
  Operands (*several_outputs)(const Use&) = nullptr;
};

inline constexpr Operator all_operators[] = {
    {"ABS", unary<Unary::abs>},
    {"ADD", arithmetic<Binary::add>},
    {"ADD_N", add_n},
    {"ARG_MAX", arg_max<false>},
    {"ARG_MIN", arg_max<true>},
    {"AVERAGE_POOL_2D", pool<Pooling::average>},
    {"BATCH_MATMUL", batch_matmul},
    {"BATCH_TO_SPACE_ND", batch_to_space},
    {"BROADCAST_ARGS", broadcast_args},
    {"BROADCAST_TO", broadcast_to},
    {"CAST", cast},
    {"CEIL", unary<Unary::ceil>},
    {"CONCATENATION", concatenation},
    {"CONV_2D", conv},
    {"COS", unary<Unary::cos>},
    {"Convolution2DTransposeBias", transpose_conv_with_bias},
    {"DENSIFY", cast},
    {"DEPTHWISE_CONV_2D", depthwise_conv},
    {"DEPTH_TO_SPACE", depth_to_space},
    {"DEQUANTIZE", cast},
    {"DIV", arithmetic<Binary::divide>},
    {"ELU", unary<Unary::elu, 1>},
    {"EQUAL", compare<lower::Relation::equal>},
    {"EXP", unary<Unary::exp>},
    {"EXPAND_DIMS", expand_dims},
    {"FILL", fill},
    {"FLOOR", unary<Unary::floor>},
    {"FLOOR_DIV", floor_div},
    {"FLOOR_MOD", floor_mod},
    {"FULLY_CONNECTED", fully_connected},
    {"GATHER", gather},
    {"GATHER_ND", gather_nd},
    {"GELU", gelu},
    {"GREATER", compare<lower::Relation::greater>},
    {"GREATER_EQUAL", compare<lower::Relation::greater_or_equal>},
    {"HARD_SWISH", unary<Unary::hard_swish>},
    {"L2_NORMALIZATION", l2_normalization},
    {"L2_POOL_2D", l2_pool},
    {"LEAKY_RELU", leaky_relu},
    {"LESS", compare<lower::Relation::less>},
    {"LESS_EQUAL", compare<lower::Relation::less_or_equal>},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
    {"LOG", unary<Unary::log>},
    {"LOGICAL_AND", binary<Binary::minimum>},
    {"LOGICAL_NOT", logical_not},
    {"LOGICAL_OR", binary<Binary::maximum>},
    {"LOGISTIC", unary<Unary::sigmoid>},
    {"LOG_SOFTMAX", log_softmax},
    {"MAXIMUM", binary<Binary::maximum>},
    {"MAX_POOL_2D", pool<Pooling::max>},
    {"MEAN", reduce<lower::reduce_by<Reduction::mean>>},
    {"MINIMUM", binary<Binary::minimum>},
    {"MIRROR_PAD", mirror_pad},
    {"MUL", arithmetic<Binary::multiply>},
    {"NEG", unary<Unary::negate>},
    {"NOT_EQUAL", compare<lower::Relation::unequal>},
    {"PACK", pack},
    {"PAD", pad},
    {"PADV2", pad},
    {"POW", binary<Binary::power>},
    {"PRELU", binary<Binary::prelu>},
    {"QUANTIZE", cast},
    {"RANGE", range},
    {"RANK", rank},
    {"REDUCE_ALL", reduce<lower::reduce_by<Reduction::min>>},
    {"REDUCE_ANY", reduce<lower::reduce_by<Reduction::max>>},
    {"REDUCE_MAX", reduce<lower::reduce_by<Reduction::max>>},
    {"REDUCE_MIN", reduce<lower::reduce_by<Reduction::min>>},
    {"REDUCE_PROD", reduce<lower::product>},
    {"RELU", relu},
    {"RELU6", unary<Unary::clamp, 0, 6>},
    {"RELU_0_TO_1", unary<Unary::clamp, 0, 1>},
    {"RELU_N1_TO_1", unary<Unary::clamp, -1, 1>},
    {"RESHAPE", reshape},
    {"RESIZE_BILINEAR", resize<Interpolation::bilinear>},
    {"RESIZE_NEAREST_NEIGHBOR", resize<Interpolation::nearest>},
    {"REVERSE_V2", reverse},
    {"ROUND", round},
    {"RSQRT", rsqrt},
    {"SELECT", select},
    {"SELECT_V2", select_v2},
    {"SHAPE", shape},
    {"SIGN", sign},
    {"SIN", unary<Unary::sin>},
    {"SLICE", slice},
    {"SOFTMAX", softmax},
    {"SPACE_TO_BATCH_ND", space_to_batch},
    {"SPACE_TO_DEPTH", space_to_depth},
    {"SPLIT", nullptr, split},
    {"SPLIT_V", nullptr, split_v},
    {"SQRT", unary<Unary::sqrt>},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", squared_difference},
    {"SQUEEZE", squeeze},
    {"STRIDED_SLICE", strided_slice},
    {"SUB", arithmetic<Binary::subtract>},
    {"SUM", reduce<lower::reduce_by<Reduction::sum>>},
    {"TANH", unary<Unary::tanh>},
    {"TILE", tile},
    {"TRANSPOSE", transpose},
    {"TRANSPOSE_CONV", transpose_conv},
    {"UNPACK", nullptr, unpack},
    {"ZEROS_LIKE", zeros_like},
};

/// Null if there is none.
inline const Operator* find_operator(std::string_view type) {
  for (const Operator& op : all_operators)
    if (op.type == type) return &op;
  return nullptr;
}

/// Those that Tenon lacks have names too, for the message that refuses them.
inline std::string builtin_name(Index code) {
  std::string_view names =
      "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
      "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
      "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH "
      "SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN "
      "GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM "
      "STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM "
      "CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN "
      "TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN "
      "FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
      "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE "
      "MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG "
      "QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND "
      "SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO "
      "RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
      "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE "
      "RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
      "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";
  for (Index skipped = 0; skipped < code && !names.empty(); ++skipped) names.remove_prefix(names.find(' ') + 1);
  return code < 0 || names.empty() ? text("builtin number ", code) : std::string(names.substr(0, names.find(' ')));
}

}  // namespace tenon::detail::tflite
