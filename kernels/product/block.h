// Which part of a product a work-group takes, where its rows lie in the image, and how its sums are written.

STRUCT(Block) {
  int first_row, first_quad;
  int batch, layer;  // a layer is one split of one batch
  int begin, end;    // of the depth
};

FUNCTION Block block_of(USES_BUFFERS int group, int rows, int quads) {
  const int line = group / SIZE(groups_across);
  Block block;
  block.first_quad = group % SIZE(groups_across) * quads;
  block.first_row = line % SIZE(groups_down) * rows;
  block.layer = SIZE(splits) * SIZE(batches) == 1 ? 0 : line / SIZE(groups_down);
  block.batch = block.layer % SIZE(batches);
  block.begin = SIZE(splits) == 1 ? 0 : block.layer / SIZE(batches) * SIZE(split_depth);
  block.end = min(block.begin + SIZE(split_depth), SIZE(depth));
  return block;
}

// Where the window of a row starts, which may be in the padding.
STRUCT(Corner) {
  int offset, y, x;
};

// Rows past the end repeat the last one, and so do columns, so that loads need no test.
FUNCTION Corner corner_of(USES_BUFFERS int batch, int given_row) {
  const int row = min(given_row, SIZE(rows) - 1), line = row / SIZE(out_width);
  Corner corner;
  corner.y = line % SIZE(out_height) * SIZE(window.stride_y) - SIZE(window.top);
  corner.x = row % SIZE(out_width) * SIZE(window.stride_x) - SIZE(window.left);
  const int pixel = line / SIZE(out_height) * SIZE(a.image) + corner.y * SIZE(a.row) + corner.x * SIZE(a.column);
  corner.offset = SIZE(a.offset) + batch * SIZE(a.channel) + (WINDOWED == 0 ? row * SIZE(a.column) : pixel);
  return corner;
}

FUNCTION int b_column_of(USES_BUFFERS int batch, int quad) { return SIZE(b_offset) + batch * SIZE(b_batch) + min(quad, SIZE(quads) - 1); }

// A place along the depth: how far down and right of a window's corner it is, in pixels, and its quad of that pixel.
STRUCT(Tap) {
  int down, right, quad;
};

FUNCTION Tap tap_at(USES_BUFFERS int depth) {
  const int number = WINDOWED == 0 ? 0 : depth / SIZE(tap_depth);
  Tap tap;
  tap.down = number / SIZE(window.columns) * SIZE(window.dilation_y);
  tap.right = number % SIZE(window.columns) * SIZE(window.dilation_x);
  tap.quad = depth - number * SIZE(tap_depth);
  return tap;
}

FUNCTION bool is_in_image(USES_BUFFERS int y, int x) { return WINDOWED == 0 || (is_within(y, SIZE(a.height)) && is_within(x, SIZE(a.width))); }

FUNCTION int offset_of(USES_BUFFERS Tap tap) { return tap.down * SIZE(a.row) + tap.right * SIZE(a.column) + tap.quad; }

FUNCTION Column column_of(USES_BUFFERS Block block, int quad) {
  return column_at(BUFFERS (block.batch * (SIZE(last_quad) + 1) + min(quad, SIZE(last_quad))) * 4);
}

FUNCTION Sums with_addend_of(USES_BUFFERS Sums sums, Block block, int row, int quad) {
  const int at = min(row, SIZE(last_row)) * SIZE(addend_row) + min(quad, SIZE(last_quad)) * 4;
  return with_addend(BUFFERS sums, SIZE(addend_offset) + block.batch * SIZE(addend_batch) + at);
}

FUNCTION void write_quad(USES_BUFFERS Sums sums, Block block, int row, int quad) {
  if (row <= SIZE(last_row) && quad <= SIZE(last_quad))
    store_sums(BUFFERS sums, SIZE(out_offset) + block.layer * SIZE(out_batch) + row * SIZE(out_row) + quad * 4);
}

// Adds the bias and the addend to the tile of a thread, which starts at `row` and `quad`, and goes on in steps of DOWN and
// ACROSS. This comes before the first store, since a compiler cannot move a load past one, and would wait for each.
#define FINISH_TILE(sums, block, row, quad)                                                                              \
  EACH_QUAD(q) {                                                                                                         \
    const Column column = column_of(BUFFERS block, quad + q * ACROSS);                                                   \
    EACH_ROW(r) sums[AT(r, q)] = with_column(BUFFERS sums[AT(r, q)], column);                                            \
  }                                                                                                                      \
  if (SIZE(adds) != 0) {                                                                                                 \
    EACH_ROW(r) EACH_QUAD(q) sums[AT(r, q)] = with_addend_of(BUFFERS sums[AT(r, q)], block, row + r * DOWN, quad + q * ACROSS); \
  }
