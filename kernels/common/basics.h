// What every kernel may use.

#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)

// Where an image's elements lie.
STRUCT(ImagePlace) {
  int offset, image, row, column, channel;
  int height, width, unused;
};

STRUCT(SlidingWindow) {
  int rows, columns, stride_y, stride_x, dilation_y, dilation_x, top, left;
};

// Drivers may assume that there is no NaN, so the rule for it is written in bits.
FUNCTION bool is_nan(float x) { return (BITS_OF(x) & 0x7FFFFFFF) > 0x7F800000; }
FUNCTION float max_or_nan(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : max(a, b); }
FUNCTION float min_or_nan(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : min(a, b); }
FUNCTION float infinity() { return FROM_BITS(0x7F800000); }
FUNCTION float not_a_number() { return FROM_BITS(0x7FC00000); }

FUNCTION bool is_inside(int y, int x, ImagePlace place) { return y >= 0 && y < place.height && x >= 0 && x < place.width; }
