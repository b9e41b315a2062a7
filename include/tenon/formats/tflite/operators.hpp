// The TFLite operators that Tenon knows.
#pragma once

#include "tenon/formats/tflite/codes.hpp"
#include "tenon/formats/tflite/image_operators.hpp"
#include "tenon/formats/tflite/math_operators.hpp"
#include "tenon/formats/tflite/shape_operators.hpp"

namespace tenon::detail::tflite {

struct Operator {
  std::string_view type;
  int newest_version;  ///< as of LiteRT 2.4
  int option_fields;   ///< that Tenon knows
  OnCodes on_codes;
  Operand (*one_output)(const Use&);
  Operands (*several_outputs)(const Use&) = nullptr;
};

inline constexpr Operator all_operators[] = {
    {"ABS", 5, 0, OnCodes::computes, unary<Unary::abs>},
    {"ADD", 6, 2, OnCodes::computes, arithmetic<Binary::add>},
    {"ADD_N", 1, 0, OnCodes::computes, add_n},
    {"ARG_MAX", 3, 1, OnCodes::computes, arg_max<false>},
    {"ARG_MIN", 3, 1, OnCodes::computes, arg_max<true>},
    {"AVERAGE_POOL_2D", 3, 6, OnCodes::averages, pool<Pooling::average>},
    {"BATCH_MATMUL", 5, 3, OnCodes::multiplies, batch_matmul},
    {"BATCH_TO_SPACE_ND", 4, 0, OnCodes::moves, batch_to_space},
    {"BROADCAST_ARGS", 1, 0, OnCodes::computes, broadcast_args},
    {"BROADCAST_TO", 5, 0, OnCodes::moves, broadcast_to},
    {"CAST", 10, 2, OnCodes::ignores_scales, cast},
    {"CEIL", 1, 0, OnCodes::computes, unary<Unary::ceil>},
    {"CONCATENATION", 7, 2, OnCodes::joins, concatenation},
    {"CONV_2D", 8, 7, OnCodes::weighs, conv},
    {"COS", 2, 0, OnCodes::computes, unary<Unary::cos>},
    {"Convolution2DTransposeBias", 1, 0, OnCodes::computes, transpose_conv_with_bias},
    {"DENSIFY", 1, 0, OnCodes::computes, cast},
    {"DEPTHWISE_CONV_2D", 7, 7, OnCodes::weighs, depthwise_conv},
    {"DEPTH_TO_SPACE", 2, 1, OnCodes::moves, depth_to_space},
    {"DEQUANTIZE", 10, 0, OnCodes::computes, cast},
    {"DIV", 2, 1, OnCodes::computes, arithmetic<Binary::divide>},
    {"ELU", 1, 0, OnCodes::computes, unary<Unary::elu, 1>},
    {"EQUAL", 5, 0, OnCodes::computes, compare<lower::Relation::equal>},
    {"EXP", 2, 0, OnCodes::computes, unary<Unary::exp>},
    {"EXPAND_DIMS", 1, 0, OnCodes::moves, expand_dims},
    {"FILL", 5, 0, OnCodes::moves, fill},
    {"FLOOR", 1, 0, OnCodes::computes, unary<Unary::floor>},
    {"FLOOR_DIV", 3, 0, OnCodes::computes, floor_div},
    {"FLOOR_MOD", 2, 0, OnCodes::computes, floor_mod},
    {"FULLY_CONNECTED", 17, 5, OnCodes::weighs, fully_connected},
    {"GATHER", 8, 2, OnCodes::moves, gather},
    {"GATHER_ND", 6, 0, OnCodes::moves, gather_nd},
    {"GELU", 3, 1, OnCodes::computes, gelu},
    {"GREATER", 3, 0, OnCodes::computes, compare<lower::Relation::greater>},
    {"GREATER_EQUAL", 3, 0, OnCodes::computes, compare<lower::Relation::greater_or_equal>},
    {"HARD_SWISH", 1, 0, OnCodes::computes, unary<Unary::hard_swish>},
    {"L2_NORMALIZATION", 2, 1, OnCodes::computes, l2_normalization},
    {"L2_POOL_2D", 1, 6, OnCodes::computes, l2_pool},
    {"LEAKY_RELU", 2, 1, OnCodes::computes, leaky_relu},
    {"LESS", 3, 0, OnCodes::computes, compare<lower::Relation::less>},
    {"LESS_EQUAL", 2, 0, OnCodes::computes, compare<lower::Relation::less_or_equal>},
    {"LOCAL_RESPONSE_NORMALIZATION", 1, 4, OnCodes::computes, local_response_normalization},
    {"LOG", 2, 0, OnCodes::computes, unary<Unary::log>},
    {"LOGICAL_AND", 1, 0, OnCodes::computes, binary<Binary::minimum>},
    {"LOGICAL_NOT", 1, 0, OnCodes::computes, logical_not},
    {"LOGICAL_OR", 1, 0, OnCodes::computes, binary<Binary::maximum>},
    {"LOGISTIC", 3, 0, OnCodes::computes, unary<Unary::sigmoid>},
    {"LOG_SOFTMAX", 2, 0, OnCodes::computes, log_softmax},
    {"MAXIMUM", 4, 0, OnCodes::moves, binary<Binary::maximum>},
    {"MAX_POOL_2D", 3, 6, OnCodes::moves, pool<Pooling::max>},
    {"MEAN", 3, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::mean>>},
    {"MINIMUM", 4, 0, OnCodes::moves, binary<Binary::minimum>},
    {"MIRROR_PAD", 3, 1, OnCodes::moves, mirror_pad},
    {"MUL", 8, 1, OnCodes::multiplies, arithmetic<Binary::multiply>},
    {"NEG", 1, 0, OnCodes::computes, unary<Unary::negate>},
    {"NOT_EQUAL", 4, 0, OnCodes::computes, compare<lower::Relation::unequal>},
    {"PACK", 5, 2, OnCodes::moves, pack},
    {"PAD", 6, 0, OnCodes::moves, pad},
    {"PADV2", 6, 0, OnCodes::moves, pad},
    {"POW", 1, 0, OnCodes::computes, binary<Binary::power>},
    {"PRELU", 1, 0, OnCodes::computes, binary<Binary::prelu>},
    {"QUANTIZE", 6, 0, OnCodes::computes, cast},
    {"RANGE", 2, 0, OnCodes::computes, range},
    {"RANK", 1, 0, OnCodes::computes, rank},
    {"REDUCE_ALL", 1, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::min>>},
    {"REDUCE_ANY", 1, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::max>>},
    {"REDUCE_MAX", 3, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::max>>},
    {"REDUCE_MIN", 3, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::min>>},
    {"REDUCE_PROD", 2, 1, OnCodes::computes, reduce<lower::product>},
    {"RELU", 3, 0, OnCodes::computes, relu},
    {"RELU6", 3, 0, OnCodes::computes, unary<Unary::clamp, 0, 6>},
    {"RELU_0_TO_1", 1, 0, OnCodes::computes, unary<Unary::clamp, 0, 1>},
    {"RELU_N1_TO_1", 1, 0, OnCodes::computes, unary<Unary::clamp, -1, 1>},
    {"RESHAPE", 1, 1, OnCodes::moves, reshape},
    {"RESIZE_BILINEAR", 4, 4, OnCodes::blends, resize<Interpolation::bilinear>},
    {"RESIZE_NEAREST_NEIGHBOR", 4, 2, OnCodes::moves, resize<Interpolation::nearest>},
    {"REVERSE_V2", 4, 0, OnCodes::moves, reverse},
    {"ROUND", 1, 0, OnCodes::computes, round},
    {"RSQRT", 3, 0, OnCodes::computes, rsqrt},
    {"SELECT", 4, 0, OnCodes::moves, select},
    {"SELECT_V2", 2, 0, OnCodes::moves, select_v2},
    {"SHAPE", 1, 1, OnCodes::computes, shape},
    {"SIGN", 2, 0, OnCodes::computes, sign},
    {"SIN", 2, 0, OnCodes::computes, unary<Unary::sin>},
    {"SLICE", 8, 0, OnCodes::moves, slice},
    {"SOFTMAX", 4, 1, OnCodes::computes, softmax},
    {"SPACE_TO_BATCH_ND", 4, 0, OnCodes::moves, space_to_batch},
    {"SPACE_TO_DEPTH", 2, 1, OnCodes::moves, space_to_depth},
    {"SPLIT", 5, 1, OnCodes::moves, nullptr, split},
    {"SPLIT_V", 3, 1, OnCodes::moves, nullptr, split_v},
    {"SQRT", 2, 0, OnCodes::computes, unary<Unary::sqrt>},
    {"SQUARE", 1, 0, OnCodes::computes, square},
    {"SQUARED_DIFFERENCE", 2, 0, OnCodes::computes, squared_difference},
    {"SQUEEZE", 2, 1, OnCodes::moves, squeeze},
    {"STRIDED_SLICE", 8, 6, OnCodes::moves, strided_slice},
    {"SUB", 5, 2, OnCodes::computes, arithmetic<Binary::subtract>},
    {"SUM", 2, 1, OnCodes::computes, reduce<lower::reduce_by<Reduction::sum>>},
    {"TANH", 3, 0, OnCodes::computes, unary<Unary::tanh>},
    {"TILE", 3, 0, OnCodes::moves, tile},
    {"TRANSPOSE", 9, 0, OnCodes::moves, transpose},
    {"TRANSPOSE_CONV", 5, 5, OnCodes::weighs, transpose_conv},
    {"UNPACK", 6, 2, OnCodes::moves, nullptr, unpack},
    {"ZEROS_LIKE", 1, 0, OnCodes::computes, zeros_like},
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
