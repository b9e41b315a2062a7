// How a work-group fetches slabs of its operands, SLAB quads deep, for local memory.
#include "product/block.h"

CONSTANT(6, SLAB)

// The loads of one thread for one slab. The host picks sizes for which these divide.
#define B_WIDTH (ACROSS * QUADS)
#define A_SLAB (DOWN * ROWS * SLAB)
#define B_SLAB (4 * SLAB * B_WIDTH)
#define A_LOADS (A_SLAB / GROUP_SIZE)
#define B_LOADS (B_SLAB / GROUP_SIZE)

// Adds digit by digit, with carries. Dividing the depth anew would lengthen the loop by a tenth or more.
FUNCTION Tap moved_on(USES_BUFFERS Tap tap, Tap step) {
  tap.quad += step.quad;
  if (WINDOWED == 0) return tap;
  const bool ends_pixel = tap.quad >= SIZE(tap_depth);
  tap.quad -= ends_pixel ? SIZE(tap_depth) : 0;
  tap.right += step.right + (ends_pixel ? SIZE(window.dilation_x) : 0);
  const int width = SIZE(window.columns) * SIZE(window.dilation_x);
  const bool ends_row = tap.right >= width;
  tap.right -= ends_row ? width : 0;
  tap.down += step.down + (ends_row ? SIZE(window.dilation_y) : 0);
  return tap;
}

// Declares what FETCH uses. A thread fetches one quad of depth of some rows, and one quad of columns at some depths.
#define PREPARE_TO_FETCH(block, thread)                                                                                   \
  const int b_row = SIZE(b_row), b_depth = block.begin * 4 + thread / B_WIDTH;                                            \
  int b_at = b_column_of(BUFFERS block.batch, block.first_quad + thread % B_WIDTH) + b_depth * b_row;                     \
  const bool has_whole_slabs = SIZE(split_depth) % SLAB == 0 && SIZE(depth) % SLAB == 0;                                  \
  const Tap step = tap_at(BUFFERS SLAB);                                                                                  \
  Tap tap = tap_at(BUFFERS block.begin + thread % SLAB);                                                                  \
  Corner corners[A_LOADS];                                                                                                \
  Quad next_a[A_LOADS], next_b[B_LOADS];                                                                                  \
  FOR(i, A_LOADS) corners[i] = corner_of(BUFFERS block.batch, block.first_row + (thread + i * GROUP_SIZE) / SLAB);

// Brings the slab at `start` into next_a and next_b. The slabs must come in order.
#define FETCH(block, thread, start)                                                                                       \
  {                                                                                                                       \
    const bool has_depth = has_whole_slabs || start + thread % SLAB < block.end;                                          \
    const int offset = offset_of(BUFFERS tap);                                                                            \
    FOR(i, A_LOADS) {                                                                                                     \
      next_a[i] = PADDING;                                                                                                \
      if (has_depth && is_in_image(BUFFERS corners[i].y + tap.down, corners[i].x + tap.right))                            \
        next_a[i] = LOAD_A(corners[i].offset + offset);                                                                   \
    }                                                                                                                     \
    tap = moved_on(BUFFERS tap, step);                                                                                    \
    FOR(i, B_LOADS) {                                                                                                     \
      const int depth = (start) * 4 + (thread + i * GROUP_SIZE) / B_WIDTH;                                                \
      next_b[i] = ZERO_QUAD;                                                                                              \
      if (has_whole_slabs || depth < block.end * 4) next_b[i] = LOAD_B(b_at);                                             \
      b_at += GROUP_SIZE / B_WIDTH * b_row;                                                                               \
    }                                                                                                                     \
  }
