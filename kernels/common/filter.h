// What pooling and resizing share. For each output row, and then for each output column, in1 holds a quad: its first
// input position, its number of taps, and where in in1 their weights start.

CONSTANT(1, TAKES_MAX)
CONSTANT(2, WIDE)  // whether a thread takes a quad of channels

STRUCT(FilterShape) {
  ImagePlace source, result;
  int row_step, column_step, images, channels;
  int planar, unused_a, unused_b, unused_c;  // if planar, neighbouring threads take neighbouring columns
};

// Declares this thread's quads of in1, and the places of its first tap and of its result.
#define FIND_TAPS(shape, down, across, start, to)                                                                      \
  const int pixels = shape.result.height * shape.result.width, n = GLOBAL_ID / (pixels * shape.channels);              \
  if (n >= shape.images) return;                                                                                       \
  const int pixel = (shape.planar != 0 ? GLOBAL_ID : GLOBAL_ID / shape.channels) % pixels;                             \
  const int channel = (shape.planar != 0 ? GLOBAL_ID / pixels : GLOBAL_ID) % shape.channels * (WIDE != 0 ? 4 : 1);     \
  const int y = pixel / shape.result.width, x = pixel % shape.result.width;                                            \
  const int4 down = LOAD_INT4(in1, y * 4), across = LOAD_INT4(in1, (shape.result.height + x) * 4);                     \
  const int start = place_in(shape.source, n, down.x, across.x, channel), to = place_in(shape.result, n, y, x, channel);

#define TAP_AT(shape, start, i, j) (start + i * shape.row_step * shape.source.row + j * shape.column_step * shape.source.column)
