// What all tiled products share: out0 = in0 * in1, finished with the addend in in2.
//
// A row of the left matrix is the window of one output pixel, tap by tap, so no im2col matrix is built. Depth, columns
// and the positions of both matrices count quads. A split product shares the depth among several work-groups, which write
// their sums as further batches, for a kernel that finishes them.
//
// A kernel is three files: a kind of number, which includes this one, then block.h, and then one that has the loops.

CONSTANT(2, WINDOWED)  // if 0, the rows are simply `a.column` apart
CONSTANT(3, ROWS)      // of one thread's tile
CONSTANT(4, QUADS)     // across one thread's tile
CONSTANT(5, ACROSS)    // threads side by side in a work-group
#define DOWN (GROUP_SIZE / ACROSS)

// Some sizes repeat others, or follow from them. A compiler keeps each in a register from its first use to its last, and
// a Raspberry Pi has none to spare in the loop between.
STRUCT(NextTap) {
  int depth, columns, first_pixel;
  int right, offset_right;      // within a row of the window
  int down, back, offset_down;  // from the end of one to the start of the next
};

STRUCT(ProductSizes) {
  ImagePlace a;  // its `channel` is the distance between batches
  SlidingWindow window;
  NextTap next;
  int out_height, out_width, rows, quads;
  int tap_depth, depth, split_depth, batches;
  int b_offset, b_batch, b_row, splits;
  int out_offset, out_batch, out_row, adds;
  int addend_offset, addend_batch, addend_row, unused;
  int bias_offset, scales_offset;  // in in1, with one for each column, unless the offset is negative
  int groups_across, groups_down;
  int last_row, last_quad, unused_a, unused_b;  // for the ending
};
SIZES(ProductSizes)
