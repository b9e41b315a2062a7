// The kernels, and their parameters.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include <cstdint>

namespace tenon::detail::gpu {

enum class Source {
  attention,
  convert,
  copy,
  depthwise,
  elementwise,
  filter,
  finish,
  frame,
  half_product_in_registers,
  int8_depthwise,
  int8_direct,
  int8_dots_in_local_memory,
  int8_dots_in_registers,
  int8_filter,
  int8_finish,
  int8_product_in_local_memory,
  int8_product_in_registers,
  integers,
  normalize,
  positions,
  product_by_matrices,
  product_in_local_memory,
  product_in_registers,
  quantize,
  reduce,
  reduce_integers,
  softmax,
  top_k,
  warp,
  winograd_input,
  winograd_output,
  winograd_repair,
};
inline constexpr const char* source_names[] = {"attention", "convert", "copy", "depthwise", "elementwise", "filter", "finish", "frame", "half_product_in_registers", "int8_depthwise", "int8_direct", "int8_dots_in_local_memory", "int8_dots_in_registers", "int8_filter", "int8_finish", "int8_product_in_local_memory", "int8_product_in_registers", "integers", "normalize", "positions", "product_by_matrices", "product_in_local_memory", "product_in_registers", "quantize", "reduce", "reduce_integers", "softmax", "top_k", "warp", "winograd_input", "winograd_output", "winograd_repair"};

struct Int4 {
  std::int32_t x, y, z, w;
};
struct Float4 {
  float x, y, z, w;
};

struct AttentionParameters {
  Int4 offsets, outer, inner, rows;  // of the queries, keys, values and bias: the strides of two batch axes, and of a row
  std::int32_t result_offset, result_outer, result_inner, result_row;
  std::int32_t inner_batches, queries, keys, bias_column;
  std::int32_t depth, width, unused;  // in quads
  float scale;
};
static_assert(sizeof(AttentionParameters) % 16 == 0);

struct Loop {
  Int4 strides;  // in out0, in0, in1 and in2
  std::int32_t extent;
  std::int32_t source_extent, is_listed, unused;  // for copies
};
static_assert(sizeof(Loop) % 16 == 0);

struct Walk {
  Loop loops[8];  // innermost first
  Int4 offsets;
  std::int32_t depth, threads;
  std::int32_t wide, unused;  // if wide, the innermost loop counts quads. An input may also repeat along it.
};
static_assert(sizeof(Walk) % 16 == 0);

struct CopyParameters {
  Walk walk;
  std::int32_t source_type, result_type, rounds, unused;  // for conversions
};
static_assert(sizeof(CopyParameters) % 16 == 0);

struct ImagePlace {
  std::int32_t offset, image, row, column, channel;
  std::int32_t height, width, unused;
};
static_assert(sizeof(ImagePlace) % 16 == 0);

struct SlidingWindow {
  std::int32_t rows, columns, stride_y, stride_x, dilation_y, dilation_x, top, left;
};
static_assert(sizeof(SlidingWindow) % 16 == 0);

struct DepthwiseSizes {
  ImagePlace source, result, addend;
  SlidingWindow window;
  std::int32_t images, quads, adds, bias_offset;
};
static_assert(sizeof(DepthwiseSizes) % 16 == 0);

struct ActivationSettings {
  float low, high, alpha, beta;
};
static_assert(sizeof(ActivationSettings) % 16 == 0);

struct DepthwiseParameters {
  DepthwiseSizes sizes;
  ActivationSettings activation;
};
static_assert(sizeof(DepthwiseParameters) % 16 == 0);

struct Link {
  ActivationSettings settings;
  std::int32_t binary, function;  // a position in `enum Binary`, and a bit of FUNCTIONS
  std::int32_t slots;             // of a, b and the result, 4 bits each. The inputs start in 0 to 2, and 6 is the scalar.
  float scalar;
};
static_assert(sizeof(Link) % 16 == 0);

struct ElementwiseParameters {
  Walk walk;
  Link links[8];
  std::int32_t inputs, link_count, unused_a, unused_b;
};
static_assert(sizeof(ElementwiseParameters) % 16 == 0);

struct FilterShape {
  ImagePlace source, result;
  std::int32_t row_step, column_step, images, channels;
  std::int32_t planar, unused_a, unused_b, unused_c;  // if planar, neighbouring threads take neighbouring columns
};
static_assert(sizeof(FilterShape) % 16 == 0);

struct FilterParameters {
  FilterShape shape;
};
static_assert(sizeof(FilterParameters) % 16 == 0);

struct FinishParameters {
  ImagePlace result, addend;
  ActivationSettings activation;
  std::int32_t result_batch, addend_batch, adds, bias_offset;
  std::int32_t splits, batches, rows, quads;
  std::int32_t columns, scales_offset;
  float alpha, beta;
};
static_assert(sizeof(FinishParameters) % 16 == 0);

struct FrameComponents {
  std::int32_t first_byte, row_bytes, pixel_bytes, spacing;
  std::int32_t count, table, halves_rows, halves_columns;
};
static_assert(sizeof(FrameComponents) % 16 == 0);

struct Sampling {
  Float4 to_x, to_y;  // a position in the image is these times a pixel's column, its row and 1
  std::int32_t height, width;
  std::int32_t border, unused;  // a position in `enum Border`
};
static_assert(sizeof(Sampling) % 16 == 0);

struct FrameParameters {
  ImagePlace result;
  FrameComponents groups[3];
  Sampling sampling;
  Float4 colors[3];
  Float4 mean, scale;
  std::int32_t top, left, height, width;  // of the part that shows the frame
  std::int32_t channels, group_count, shares, unused_a;
  std::int32_t samples_down, samples_across, unused_b, unused_c;  // none down for an upright region
  float bar_level, steps_per_unit, zero_point, unused_d;
};
static_assert(sizeof(FrameParameters) % 16 == 0);

struct NextTap {
  std::int32_t depth, columns, first_pixel;
  std::int32_t right, offset_right;      // within a row of the window
  std::int32_t down, back, offset_down;  // from the end of one to the start of the next
};
static_assert(sizeof(NextTap) % 16 == 0);

struct ProductSizes {
  ImagePlace a;  // its `channel` is the distance between batches
  SlidingWindow window;
  NextTap next;
  std::int32_t out_height, out_width, rows, quads;
  std::int32_t tap_depth, depth, split_depth, batches;
  std::int32_t b_offset, b_batch, b_row, splits;
  std::int32_t out_offset, out_batch, out_row, adds;
  std::int32_t addend_offset, addend_batch, addend_row, unused;
  std::int32_t bias_offset, scales_offset;  // in in1, with one for each column, unless the offset is negative
  std::int32_t groups_across, groups_down;
  std::int32_t last_row, last_quad, unused_a, unused_b;  // for the ending
};
static_assert(sizeof(ProductSizes) % 16 == 0);

struct ProductParameters {
  ProductSizes sizes;
  ActivationSettings activation;
  float alpha, beta, unused_a, unused_b;
};
static_assert(sizeof(ProductParameters) % 16 == 0);

struct QuantizedSteps {
  float low, high;     // in steps from the zero point
  float pivot, nudge;  // of the TieBreak
  std::int32_t zero_point, flip, unused_a, unused_b;
};
static_assert(sizeof(QuantizedSteps) % 16 == 0);

struct Int8DepthwiseParameters {
  DepthwiseSizes sizes;
  QuantizedSteps range;
  std::int32_t zero_point, flip, unused_a, unused_b;  // of the image
};
static_assert(sizeof(Int8DepthwiseParameters) % 16 == 0);

struct Int8DirectParameters {
  ImagePlace source;
  ImagePlace weights;  // with an image for each output of a group
  SlidingWindow window;
  std::int32_t out_height, out_width, rows, groups;
  std::int32_t inputs, outputs, weights_group, zeros_offset;
  std::int32_t image_zero, image_flip, weights_flip, quads;
};
static_assert(sizeof(Int8DirectParameters) % 16 == 0);

struct QuantizedArithmetic {
  QuantizedSteps range;
  std::int32_t a_zero, b_zero, a_weight, b_weight;
  std::int32_t a_flip, b_flip, multiplies;
  float multiplier;
};
static_assert(sizeof(QuantizedArithmetic) % 16 == 0);

struct QuantizedEnding {
  QuantizedSteps range;
  QuantizedArithmetic addition;
  std::int32_t result, unused_a, unused_b, unused_c;  // 0 for quantised values, 1 for the sums themselves, and 2 for floats
};
static_assert(sizeof(QuantizedEnding) % 16 == 0);

struct Int8ProductParameters {
  ProductSizes sizes;
  QuantizedEnding ending;
  std::int32_t padding, unused_a, unused_b, unused_c;  // a word of the image's zero point
};
static_assert(sizeof(Int8ProductParameters) % 16 == 0);

struct Int8FilterParameters {
  FilterShape shape;
  QuantizedSteps range;
  std::int32_t zero_point, flip, unused_a, unused_b;  // of the input
};
static_assert(sizeof(Int8FilterParameters) % 16 == 0);

struct Int8FinishParameters {
  ImagePlace result, addend;
  QuantizedEnding ending;
  std::int32_t result_batch, addend_batch, adds, columns;
  std::int32_t splits, batches, rows, quads;
  std::int32_t bias_offset, scales_offset, zeros_offset;
  std::int32_t has_row_sums;  // in one more column. They make up for the zero points, which the tiled kernels leave in the weights.
};
static_assert(sizeof(Int8FinishParameters) % 16 == 0);

struct IntegerParameters {
  Walk walk;
  Int4 types;         // of the buffers
  Int4 bounds;        // the words of a clamp's low end, and then those of its high end
  std::int32_t binary, unary;  // positions in their enumerations
  std::int32_t unused_a, unused_b;
};
static_assert(sizeof(IntegerParameters) % 16 == 0);

struct RunShape {
  Int4 loops[4];  // over the runs, innermost first: the extent, and the stride in in0, in out0, and in any other input
  std::int32_t source_offset, result_offset, source_step, result_step;
  std::int32_t count, part_count, sharers, interleaved;  // if interleaved, neighbouring threads take neighbouring runs
  std::int32_t cut_loop, unused_a, unused_b, unused_c;   // a loop whose runs are parts of one long run, or -1
};
static_assert(sizeof(RunShape) % 16 == 0);

struct NormalizeParameters {
  RunShape runs;
  ActivationSettings activation;
  std::int32_t scale_offset, shift_offset, affine_step, centers;  // an offset of -1 means that there is none
  float epsilon, unused_a, unused_b, unused_c;
};
static_assert(sizeof(NormalizeParameters) % 16 == 0);

struct PositionParameters {
  Int4 axes[8];  // the extent of each, and what a step along it adds to the position
  std::int32_t offset, row_step, axis_step, depth;
  std::int32_t rows, threads, list_offset, unused;
};
static_assert(sizeof(PositionParameters) % 16 == 0);

struct QuantizeParameters {
  Walk walk;
  QuantizedArithmetic op;  // other kinds use only its flips, and its range and multiplier as a first guess
};
static_assert(sizeof(QuantizeParameters) % 16 == 0);

struct ReduceParameters {
  RunShape runs;
  float scale, unused_a, unused_b, unused_c;
};
static_assert(sizeof(ReduceParameters) % 16 == 0);

struct IntegerReduceParameters {
  RunShape runs;
  std::int32_t kind, source_type, result_type, divisor;  // the position in `enum Reduction`; a mean divides
};
static_assert(sizeof(IntegerReduceParameters) % 16 == 0);

struct SoftmaxParameters {
  RunShape runs;
};
static_assert(sizeof(SoftmaxParameters) % 16 == 0);

struct TopKParameters {
  Int4 source, positions, values;  // the offset of each, and the strides of a row and of an element
  std::int32_t rows, count, k, largest;
  std::int32_t picks, unused_a, unused_b, unused_c;
};
static_assert(sizeof(TopKParameters) % 16 == 0);

struct WarpParameters {
  ImagePlace image, result;
  Sampling sampling;
  std::int32_t images, channels, is_nearest;
  float fill;
};
static_assert(sizeof(WarpParameters) % 16 == 0);

struct WinogradSizes {
  ImagePlace pixels, addend;
  std::int32_t tiles_across, tiles_down, tiles, quads;
  std::int32_t top, left, adds, bias_offset;
};
static_assert(sizeof(WinogradSizes) % 16 == 0);

struct WinogradParameters {
  WinogradSizes sizes;
  ActivationSettings activation;
};
static_assert(sizeof(WinogradParameters) % 16 == 0);

struct RepairParameters {
  ImagePlace source, pixels, addend;
  ActivationSettings activation;
  std::int32_t side, tiles_across, images, quads;
  std::int32_t top, left, adds, bias_offset;
  std::int32_t input_quads, weights_offset, unused_a, unused_b;  // the weights are [3, 3, inputs, outputs]
};
static_assert(sizeof(RepairParameters) % 16 == 0);

}  // namespace tenon::detail::gpu
