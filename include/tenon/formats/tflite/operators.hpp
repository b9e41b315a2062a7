// The TFLite operators that Tenon knows.
#pragma once

#include "tenon/formats/tflite/detection_operators.hpp"
#include "tenon/formats/tflite/image_operators.hpp"
#include "tenon/formats/tflite/math_operators.hpp"
#include "tenon/formats/tflite/quantization.hpp"
#include "tenon/formats/tflite/recurrent_operators.hpp"
#include "tenon/formats/tflite/shape_operators.hpp"

namespace tenon::detail::tflite {

struct Operator {  // NOLINT(clang-analyzer-optin.performance.Padding): the order is that of the table's columns
  std::string_view type;
  int newest_version;  ///< as of LiteRT 2.4
  /// The fields of its options in their order, which become its attributes. Each is an int32, unless it is marked as a
  /// byte (:b), a float (:f), a string (:s) or a list (:l).
  std::string_view options;
  ScaleRule scale_rule;
  Operand (*one_output)(const LayerUse&);
  Operands (*several_outputs)(const LayerUse&) = nullptr;  ///< with neither, the reader does all that it means
};

/// Null if there is none.
TENON_SETUP const Operator* find_operator(std::string_view type) {
  static constexpr Operator all_operators[] = {
      {"ABS", 5, "", ScaleRule::computes, unary<Unary::abs>},
      {"ADD", 6, "activation:b pot_scale_int16:b", ScaleRule::computes, arithmetic<Binary::add>},
      {"ADD_N", 1, "", ScaleRule::computes, add_n},
      {"ARG_MAX", 3, "output_type:b", ScaleRule::computes, arg_max<false>},
      {"ARG_MIN", 3, "output_type:b", ScaleRule::computes, arg_max<true>},
      {"ASSIGN_VARIABLE", 1, "", ScaleRule::ignores_scales, nullptr},
      {"ATAN2", 1, "", ScaleRule::computes, atan2},
      {"AVERAGE_POOL_2D", 3, "padding:b stride_w stride_h filter_w filter_h activation:b", ScaleRule::averages,
       pool<Pooling::average>},
      {"BATCH_MATMUL", 5, "adj_x:b adj_y:b asymmetric_inputs:b", ScaleRule::multiplies, batch_matmul},
      {"BATCH_TO_SPACE_ND", 4, "", ScaleRule::moves, batch_to_space},
      {"BIDIRECTIONAL_SEQUENCE_LSTM", 3,
       "activation:b cell_clip:f proj_clip:f merge_outputs:b time_major:b asymmetric_inputs:b", ScaleRule::recurs,
       nullptr, bidirectional_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", 3, "time_major:b activation:b merge_outputs:b asymmetric_inputs:b",
       ScaleRule::recurs, nullptr, bidirectional_rnn},
      {"BROADCAST_ARGS", 1, "", ScaleRule::computes, broadcast_args},
      {"BROADCAST_TO", 5, "", ScaleRule::moves, broadcast_to},
      {"CALL_ONCE", 1, "subgraph", ScaleRule::ignores_scales, nullptr},
      {"CAST", 10, "in_type:b out_type:b", ScaleRule::ignores_scales, cast},
      {"CEIL", 1, "", ScaleRule::computes, unary<Unary::ceil>},
      {"COMPLEX_ABS", 1, "", ScaleRule::computes, of_complex},
      {"CONCATENATION", 7, "axis activation:b", ScaleRule::joins, concatenation},
      {"CONV_2D", 8, "padding:b stride_w stride_h activation:b dilation_w dilation_h bias_type:b", ScaleRule::weighs,
       conv},
      {"CONV_3D", 1, "padding:b stride_d stride_w stride_h activation:b dilation_d dilation_w dilation_h",
       ScaleRule::computes, conv_3d},
      {"CONV_3D_TRANSPOSE", 1, "padding:b stride_d stride_w stride_h activation:b dilation_d dilation_w dilation_h",
       ScaleRule::computes, conv_3d_transpose},
      {"COS", 2, "", ScaleRule::computes, unary<Unary::cos>},
      {"CUMSUM", 1, "exclusive:b reverse:b", ScaleRule::computes, cumsum},
      {"Convolution2DTransposeBias", 1, "padding stride_w stride_h", ScaleRule::computes, transpose_conv_with_bias},
      {"DENSIFY", 1, "", ScaleRule::computes, nullptr},
      {"DEPTHWISE_CONV_2D", 7, "padding:b stride_w stride_h depth_multiplier activation:b dilation_w dilation_h",
       ScaleRule::weighs, depthwise_conv},
      {"DEPTH_TO_SPACE", 2, "block_size", ScaleRule::moves, depth_to_space},
      {"DEQUANTIZE", 10, "", ScaleRule::computes, convert},
      {"DIV", 2, "activation:b", ScaleRule::computes, arithmetic<Binary::divide>},
      {"DYNAMIC_UPDATE_SLICE", 5, "", ScaleRule::ignores_scales, dynamic_update_slice},
      {"ELU", 1, "", ScaleRule::computes, unary<Unary::elu, 1>},
      {"EMBEDDING_LOOKUP", 4, "", ScaleRule::computes, embedding_lookup},
      {"EQUAL", 5, "", ScaleRule::computes, compare<lower::Relation::equal>},
      {"EXP", 2, "", ScaleRule::computes, unary<Unary::exp>},
      {"EXPAND_DIMS", 1, "", ScaleRule::moves, expand_dims},
      {"FILL", 5, "", ScaleRule::moves, fill},
      {"FLOOR", 1, "", ScaleRule::computes, unary<Unary::floor>},
      {"FLOOR_DIV", 3, "", ScaleRule::computes, floor_div},
      {"FLOOR_MOD", 2, "", ScaleRule::computes, floor_mod},
      {"FULLY_CONNECTED", 17, "activation:b weights_format:b keep_num_dims:b asymmetric_inputs:b bias_type:b",
       ScaleRule::weighs, fully_connected},
      {"GATHER", 8, "axis batch_dims", ScaleRule::moves, gather},
      {"GATHER_ND", 6, "", ScaleRule::moves, gather_nd},
      {"GELU", 3, "approximate:b", ScaleRule::computes, gelu},
      {"GREATER", 3, "", ScaleRule::computes, compare<lower::Relation::greater>},
      {"GREATER_EQUAL", 3, "", ScaleRule::computes, compare<lower::Relation::greater_or_equal>},
      {"HARD_SWISH", 1, "", ScaleRule::computes, unary<Unary::hard_swish>},
      {"IF", 1, "then_subgraph else_subgraph", ScaleRule::ignores_scales, nullptr, inline_branch},
      {"IMAG", 1, "", ScaleRule::computes, of_complex},
      {"L2_NORMALIZATION", 2, "activation:b", ScaleRule::computes, l2_normalization},
      {"L2_POOL_2D", 1, "padding:b stride_w stride_h filter_w filter_h activation:b", ScaleRule::computes, l2_pool},
      {"LEAKY_RELU", 2, "alpha:f", ScaleRule::computes, leaky_relu},
      {"LESS", 3, "", ScaleRule::computes, compare<lower::Relation::less>},
      {"LESS_EQUAL", 2, "", ScaleRule::computes, compare<lower::Relation::less_or_equal>},
      {"LOCAL_RESPONSE_NORMALIZATION", 1, "radius bias:f alpha:f beta:f", ScaleRule::computes,
       local_response_normalization},
      {"LOG", 2, "", ScaleRule::computes, unary<Unary::log>},
      {"LOGICAL_AND", 1, "", ScaleRule::computes, binary<Binary::minimum>},
      {"LOGICAL_NOT", 1, "", ScaleRule::computes, logical_not},
      {"LOGICAL_OR", 1, "", ScaleRule::computes, binary<Binary::maximum>},
      {"LOGISTIC", 3, "", ScaleRule::computes, unary<Unary::sigmoid>},
      {"LOG_SOFTMAX", 2, "", ScaleRule::computes, log_softmax},
      {"LSTM", 4, "activation:b cell_clip:f proj_clip:f kernel_type:b asymmetric_inputs:b", ScaleRule::recurs, nullptr,
       lstm},
      {"MAXIMUM", 4, "", ScaleRule::moves, binary<Binary::maximum>},
      {"MAX_POOL_2D", 3, "padding:b stride_w stride_h filter_w filter_h activation:b", ScaleRule::moves,
       pool<Pooling::max>},
      {"MEAN", 3, "keep_dims:b", ScaleRule::computes, reduce},
      {"MINIMUM", 4, "", ScaleRule::moves, binary<Binary::minimum>},
      {"MIRROR_PAD", 3, "mode:b", ScaleRule::moves, mirror_pad},
      {"MUL", 8, "activation:b", ScaleRule::multiplies, arithmetic<Binary::multiply>},
      {"NEG", 1, "", ScaleRule::computes, unary<Unary::negate>},
      {"NON_MAX_SUPPRESSION_V4", 1, "", ScaleRule::computes, nullptr, non_max_suppression},
      {"NON_MAX_SUPPRESSION_V5", 1, "", ScaleRule::computes, nullptr, non_max_suppression},
      {"NOT_EQUAL", 4, "", ScaleRule::computes, compare<lower::Relation::unequal>},
      {"ONE_HOT", 1, "axis", ScaleRule::ignores_scales, one_hot},
      {"PACK", 5, "count axis", ScaleRule::moves, pack},
      {"PAD", 6, "", ScaleRule::moves, pad},
      {"PADV2", 6, "", ScaleRule::moves, pad},
      {"POW", 1, "", ScaleRule::computes, power},
      {"PRELU", 1, "", ScaleRule::computes, binary<Binary::prelu>},
      {"QUANTIZE", 6, "", ScaleRule::computes, convert},
      {"RANGE", 2, "", ScaleRule::computes, range},
      {"RANK", 1, "", ScaleRule::computes, rank},
      {"READ_VARIABLE", 1, "", ScaleRule::ignores_scales, read_variable},
      {"REAL", 1, "", ScaleRule::computes, of_complex},
      {"REDUCE_ALL", 1, "keep_dims:b", ScaleRule::computes, reduce},
      {"REDUCE_ANY", 1, "keep_dims:b", ScaleRule::computes, reduce},
      {"REDUCE_MAX", 3, "keep_dims:b", ScaleRule::computes, reduce},
      {"REDUCE_MIN", 3, "keep_dims:b", ScaleRule::computes, reduce},
      {"REDUCE_PROD", 2, "keep_dims:b", ScaleRule::computes, reduce},
      {"RELU", 3, "", ScaleRule::computes, relu},
      {"RELU6", 3, "", ScaleRule::computes, unary<Unary::clamp, 0, 6>},
      {"RELU_0_TO_1", 1, "", ScaleRule::computes, unary<Unary::clamp, 0, 1>},
      {"RELU_N1_TO_1", 1, "", ScaleRule::computes, unary<Unary::clamp, -1, 1>},
      {"RESHAPE", 1, "new_shape:l", ScaleRule::moves, reshape},
      {"RESIZE_BILINEAR", 4, "height width align_corners:b half_pixel_centers:b", ScaleRule::blends,
       resize<Interpolation::bilinear>},
      {"RESIZE_NEAREST_NEIGHBOR", 4, "align_corners:b half_pixel_centers:b", ScaleRule::moves,
       resize<Interpolation::nearest>},
      {"REVERSE_SEQUENCE", 1, "seq_dim batch_dim", ScaleRule::moves, reverse_sequence},
      {"REVERSE_V2", 4, "", ScaleRule::moves, reverse},
      {"RFFT2D", 1, "", ScaleRule::computes, rfft2d},
      {"RNN", 3, "activation:b asymmetric_inputs:b", ScaleRule::recurs, nullptr, rnn},
      {"ROUND", 1, "", ScaleRule::computes, round},
      {"RSQRT", 3, "", ScaleRule::computes, rsqrt},
      {"SCATTER_ND", 1, "", ScaleRule::ignores_scales, scatter_nd},
      {"SELECT", 4, "", ScaleRule::moves, select},
      {"SELECT_V2", 2, "", ScaleRule::moves, select_v2},
      {"SHAPE", 1, "out_type:b", ScaleRule::computes, shape},
      {"SIGN", 2, "", ScaleRule::computes, sign},
      {"SIN", 2, "", ScaleRule::computes, unary<Unary::sin>},
      {"SLICE", 8, "", ScaleRule::moves, slice},
      {"SOFTMAX", 4, "beta:f", ScaleRule::computes, softmax},
      {"SPACE_TO_BATCH_ND", 4, "", ScaleRule::moves, space_to_batch},
      {"SPACE_TO_DEPTH", 2, "block_size", ScaleRule::moves, space_to_depth},
      {"SPLIT", 5, "count", ScaleRule::moves, nullptr, split},
      {"SPLIT_V", 3, "count", ScaleRule::moves, nullptr, split_v},
      {"SQRT", 2, "", ScaleRule::computes, unary<Unary::sqrt>},
      {"SQUARE", 1, "", ScaleRule::computes, square},
      {"SQUARED_DIFFERENCE", 2, "", ScaleRule::computes, squared_difference},
      {"SQUEEZE", 2, "axes:l", ScaleRule::moves, squeeze},
      {"STRIDED_SLICE", 8, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset:b",
       ScaleRule::moves, strided_slice},
      {"SUB", 5, "activation:b pot_scale_int16:b", ScaleRule::computes, arithmetic<Binary::subtract>},
      {"SUM", 2, "keep_dims:b", ScaleRule::computes, reduce},
      {"SVDF", 4, "rank activation:b asymmetric_inputs:b", ScaleRule::recurs, nullptr, svdf},
      {"TANH", 3, "", ScaleRule::computes, unary<Unary::tanh>},
      {"TFLite_Detection_PostProcess", 1, "", ScaleRule::computes, nullptr, detection_post_process},
      {"TILE", 3, "", ScaleRule::moves, tile},
      {"TOPK_V2", 3, "", ScaleRule::moves, nullptr, top_k},
      {"TRANSPOSE", 9, "", ScaleRule::moves, transpose},
      {"TRANSPOSE_CONV", 5, "padding:b stride_w stride_h activation:b bias_type:b", ScaleRule::weighs, transpose_conv},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", 5,
       "activation:b cell_clip:f proj_clip:f time_major:b asymmetric_inputs:b diagonal_recurrent_tensors:b",
       ScaleRule::recurs, nullptr, lstm},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", 3, "time_major:b activation:b asymmetric_inputs:b", ScaleRule::recurs, nullptr,
       rnn},
      {"UNIQUE", 1, "index_type:b", ScaleRule::ignores_scales, nullptr, unique},
      {"UNPACK", 6, "count axis", ScaleRule::moves, nullptr, unpack},
      {"VAR_HANDLE", 1, "container:s shared_name:s", ScaleRule::ignores_scales, nullptr},
      {"WHERE", 2, "", ScaleRule::ignores_scales, where},
      {"WHILE", 1, "condition_subgraph body_subgraph", ScaleRule::ignores_scales, nullptr, loop_without_body},
      {"ZEROS_LIKE", 1, "", ScaleRule::computes, zeros_like},
  };
  for (const Operator& op : all_operators)
    if (op.type == type) return &op;
  return nullptr;
}

/// A quantised operator is its float form, between dequantising and quantising.
TENON_SETUP Operands lower_operator(const LayerUse& use) {
  const Operator& op = *find_operator(use.layer.type);
  const OperatorScales<> scales(op.scale_rule, use.graph, use.layer);
  const Operands inputs = scales.dequantized(use.b, use.inputs);
  const LayerUse in_float = use.with_inputs(inputs);
  return scales.quantized(use.b, op.one_output ? Operands{op.one_output(in_float)} : op.several_outputs(in_float));
}

TENON_SETUP const Dialect* dialect() {
  static constexpr InputRule rules[] = {
      {"RANK SHAPE ZEROS_LIKE", InputRole::shape_only, "0"},
      {"CONV_3D_TRANSPOSE FILL IF SPLIT TRANSPOSE_CONV", InputRole::parameter, "0"},
      {"ARG_MAX ARG_MIN BROADCAST_TO CUMSUM EXPAND_DIMS MEAN MIRROR_PAD ONE_HOT PAD PADV2 REDUCE_ALL REDUCE_ANY "
       "REDUCE_MAX "
       "REDUCE_MIN REDUCE_PROD RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 RFFT2D SUM TILE TOPK_V2 "
       "TRANSPOSE WHILE",
       InputRole::parameter, "1"},
      {"NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND", InputRole::parameter, "2"},
      {"BROADCAST_ARGS", InputRole::parameter, "0 1"},
      {"BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND SPLIT_V", InputRole::parameter, "1 2"},
      {"RANGE", InputRole::bound, "0 1 2"},
      {"SLICE STRIDED_SLICE", InputRole::bound, "1 2 3"},
      {"UNIQUE WHERE", InputRole::selector, "0"},
  };
  static const Dialect one{"tflite", lower_operator, std::begin(rules), std::end(rules)};
  return &one;
}

/// Those that Tenon lacks have names too, for the message that refuses them.
TENON_SETUP std::string builtin_name(Index code) {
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
