// The kernels, and their parameters.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include <cstdint>

namespace tenon::detail::gpu {

enum class Source { copy, depthwise, elementwise, filter, finish, product_in_local_memory, product_in_registers, reduce, softmax, winograd_input, winograd_output, winograd_repair };
inline constexpr const char* source_names[] = {"copy", "depthwise", "elementwise", "filter", "finish", "product_in_local_memory", "product_in_registers", "reduce", "softmax", "winograd_input", "winograd_output", "winograd_repair"};

struct Int4 {
  std::int32_t x, y, z, w;
};

struct ImagePlace {
  std::int32_t offset, image, row, column, channel;
  std::int32_t height, width, unused;
};
static_assert(sizeof(ImagePlace) % 16 == 0);

struct SlidingWindow {
  std::int32_t rows, columns, stride_y, stride_x, dilation_y, dilation_x, top, left;
};
static_assert(sizeof(SlidingWindow) % 16 == 0);

struct ActivationSettings {
  float low, high, alpha, beta;
};
static_assert(sizeof(ActivationSettings) % 16 == 0);

struct CopyParameters {
  Int4 loops[8];  // innermost first: the extent, that of the source, and the stride in each
  std::int32_t source_offset, result_offset, listed_loop, unused;
};
static_assert(sizeof(CopyParameters) % 16 == 0);

struct DepthwiseParameters {
  ImagePlace source, result, addend;
  SlidingWindow window;
  ActivationSettings activation;
  std::int32_t images, quads, adds, bias_offset;
};
static_assert(sizeof(DepthwiseParameters) % 16 == 0);

struct ElementwiseParameters {
  Int4 loops[8];  // innermost first: the extent, and the stride in out0, in0 and in1
  ActivationSettings activation;
  std::int32_t result_offset, a_offset, b_offset, binary;  // the position in `enum Binary`
};
static_assert(sizeof(ElementwiseParameters) % 16 == 0);

struct FilterParameters {
  ImagePlace source, result;
  std::int32_t row_step, column_step, images, channels;
  std::int32_t planar, unused_a, unused_b, unused_c;  // if planar, neighbouring threads take neighbouring columns
};
static_assert(sizeof(FilterParameters) % 16 == 0);

struct FinishParameters {
  ImagePlace result, addend;
  ActivationSettings activation;
  std::int32_t result_batch, addend_batch, adds, bias_offset;
  std::int32_t splits, batches, rows, quads;
  std::int32_t columns, unused;
  float alpha, beta;
};
static_assert(sizeof(FinishParameters) % 16 == 0);

struct ProductParameters {
  ImagePlace a;  // its `channel` is the distance between batches
  SlidingWindow window;
  ActivationSettings activation;
  std::int32_t out_height, out_width, rows, quads;
  std::int32_t tap_depth, depth, split_depth, batches;
  std::int32_t b_offset, b_batch, b_row, bias_offset;  // the bias is in in1, if its offset is not negative
  std::int32_t out_offset, out_batch, out_row, adds;
  std::int32_t addend_offset, addend_batch, addend_row, unused;
  float alpha, beta;
  std::int32_t groups_across, groups_down;
};
static_assert(sizeof(ProductParameters) % 16 == 0);

struct RunParameters {
  Int4 loops[4];  // over the runs, innermost first: the extent, and the stride in in0 and in out0
  std::int32_t source_offset, result_offset, source_step, result_step;
  std::int32_t count, part_count, sharers, interleaved;  // if interleaved, neighbouring threads take neighbouring runs
  std::int32_t cut_loop, unused_a, unused_b;               // a loop whose runs are parts of one long run, or -1
  float scale;
};
static_assert(sizeof(RunParameters) % 16 == 0);

struct WinogradParameters {
  ImagePlace pixels, addend;
  ActivationSettings activation;
  std::int32_t tiles_across, tiles_down, tiles, quads;
  std::int32_t top, left, adds, bias_offset;
};
static_assert(sizeof(WinogradParameters) % 16 == 0);

struct RepairParameters {
  ImagePlace source, pixels, addend;
  ActivationSettings activation;
  std::int32_t side, tiles_down, images, quads;
  std::int32_t top, left, adds, bias_offset;
  std::int32_t input_quads, weights_offset, unused_a, unused_b;  // the weights are [3, 3, inputs, outputs]
};
static_assert(sizeof(RepairParameters) % 16 == 0);

}  // namespace tenon::detail::gpu
