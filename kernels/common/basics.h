// What every kernel may use.

#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)
// The same for a count up to a literal `most`. Such a loop is unrolled before any driver sees it. The Raspberry Pi's moves
// each array that has a computed index into memory, and unrolls only after that.
#define FOR_UP_TO(most, index, count) FOR(index, most) if (index < (count))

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

FUNCTION bool is_within(int position, int extent) { return TO_UINT(position) < TO_UINT(extent); }

FUNCTION int place_in(ImagePlace place, int n, int y, int x, int channel) {
  return place.offset + n * place.image + y * place.row + x * place.column + channel * place.channel;
}
// The same for a pixel that is counted through all rows of all images.
FUNCTION int place_of_pixel(ImagePlace place, int pixel, int channel) {
  const int line = pixel / place.width;
  return place_in(place, line / place.height, line % place.height, pixel % place.width, channel);
}

FUNCTION float4 max_or_nan4(float4 a, float4 b) {
  return FLOAT4(max_or_nan(a.x, b.x), max_or_nan(a.y, b.y), max_or_nan(a.z, b.z), max_or_nan(a.w, b.w));
}
