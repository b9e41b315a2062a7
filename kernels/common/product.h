// What the two tiled products share:
//
//   out0 = activation(alpha * (in0 * in1 + bias) + beta * in2)
//
// A row of the left matrix is the window of one output pixel, tap by tap, so no im2col matrix is built.
// Depth and columns count quads of four floats, and every access is one quad. A split product shares
// the depth among several work-groups, which write their sums as further batches, for finish.kernel.
#include "common/activation.h"

CONSTANT(2, WINDOWED)  // if 0, the rows are simply `a.column` apart
CONSTANT(3, ROWS)      // of one thread's tile
CONSTANT(4, QUADS)     // across one thread's tile
CONSTANT(5, ACROSS)    // threads side by side in a work-group
#define DOWN (GROUP_SIZE / ACROSS)

STRUCT(ProductParameters) {
  ImagePlace a;  // its `channel` is the distance between batches
  SlidingWindow window;
  ActivationSettings activation;
  int out_height, out_width, rows, quads;
  int tap_depth, depth, split_depth, batches;
  int b_offset, b_batch, b_row, bias_offset;  // the bias is in in1, if its offset is not negative
  int out_offset, out_batch, out_row, adds;
  int addend_offset, addend_batch, addend_row, unused;
  float alpha, beta;
  int groups_across, groups_down;
};
PARAMETERS(ProductParameters)

STRUCT(Block) {
  int row, column;   // of this thread, the column in quads; its others follow at steps of DOWN and ACROSS
  int first_row;     // of the work-group
  int first_quad;
  int batch, layer;  // a layer is one split of one batch
  int begin, end;    // of the depth
};

FUNCTION Block block_of(USES_BUFFERS int group, int thread) {
  Block block;
  block.first_quad = group % p.groups_across * ACROSS * QUADS;
  block.first_row = group / p.groups_across % p.groups_down * DOWN * ROWS;
  block.column = block.first_quad + thread % ACROSS;
  block.row = block.first_row + thread / ACROSS;
  block.layer = group / p.groups_across / p.groups_down;
  block.batch = block.layer % p.batches;
  block.begin = block.layer / p.batches * p.split_depth;
  block.end = min(block.begin + p.split_depth, p.depth);
  return block;
}

// Where the window of a row starts, which may be in the padding.
STRUCT(Corner) {
  int offset, y, x;
};

// Rows past the end repeat the last one, so that loads need no test.
FUNCTION Corner corner_of(USES_BUFFERS int batch, int given_row) {
  const int row = min(given_row, p.rows - 1), line = row / p.out_width;
  Corner corner;
  corner.y = line % p.out_height * p.window.stride_y - p.window.top;
  corner.x = row % p.out_width * p.window.stride_x - p.window.left;
  corner.offset = p.a.offset + batch * p.a.channel +
                  (WINDOWED == 0 ? row * p.a.column : line / p.out_height * p.a.image + corner.y * p.a.row + corner.x * p.a.column);
  return corner;
}

// One quad of depth into one quad of sums.
#define ACCUMULATE(sum, a, b0, b1, b2, b3) \
  sum += (a).x * (b0);                     \
  sum += (a).y * (b1);                     \
  sum += (a).z * (b2);                     \
  sum += (a).w * (b3)

FUNCTION void write_quad(USES_BUFFERS Block block, int row, int column, float4 sum) {
  if (row >= p.rows || column >= p.quads) return;
  if (p.bias_offset >= 0) sum += LOAD4(in1, p.bias_offset + (block.batch * p.quads + column) * 4);
  sum *= p.alpha;
  if (p.adds != 0) sum += p.beta * LOAD4(in2, p.addend_offset + block.batch * p.addend_batch + row * p.addend_row + column * 4);
  STORE4(p.out_offset + block.layer * p.out_batch + row * p.out_row + column * 4, activate4(sum, p.activation));
}
