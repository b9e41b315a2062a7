// Bilinear taps at any position of an image: see ops/warp.hpp.

STRUCT(Sampling) {
  float4 to_x, to_y;  // a position in the image is these times a pixel's column, its row and 1
  int height, width;
  int border, unused;  // a position in `enum Border`
};

// -1 for a constant.
FUNCTION int brought_inside(int position, int extent, int border) {
  if (is_within(position, extent)) return position;
  if (border == 0) return -1;
  if (border == 1 || extent == 1) return clamp(position, 0, extent - 1);
  const int mirror = border == 4 ? 2 * extent - 1 : 2 * extent - 2, period = border == 3 ? extent : border == 4 ? mirror + 1 : mirror;
  const int phase = position >= 0 ? position % period : period - 1 - (-1 - position) % period;  // GLSL has no negative remainders
  return phase < extent ? phase : mirror - phase;
}

FUNCTION float position_by(float4 line, float x, float y) { return clamp(line.x * x + line.y * y + line.z, -1e9f, 1e9f); }

// Of the pixel before a position for `next` 0, and of the one after it for 1.
FUNCTION int tap_pixel(float position, int next, int extent, int border) { return brought_inside(TO_INT(floor(position)) + next, extent, border); }
FUNCTION float tap_weight(float position, int next) { return next != 0 ? position - floor(position) : 1.0f - (position - floor(position)); }
