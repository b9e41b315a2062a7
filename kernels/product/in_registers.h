// The loops of a product in which each thread loads its own operands. This suits mobile GPUs and software drivers, whose
// local memory is no faster than their caches. A tile is at most 8 rows by 2 quads.
#include "product/block.h"

#define EACH_ROW(r) FOR_UP_TO(8, r, ROWS)
#define EACH_QUAD(q) FOR_UP_TO(2, q, QUADS)
#define AT(r, q) (r * 2 + q)

FUNCTION Corner moved(Corner corner, int offset, int down, int right) {
  corner.offset += offset;
  corner.y += down;
  corner.x += right;
  return corner;
}

// Into `totals`, the depth from `first` to `last`, all of one tap.
#ifdef UNPACKS_WORDS  // which takes so many registers that there is room for only one word of depth at a time
#define MULTIPLY(totals, first, last)                                                                     \
  for (int k = first * 4; k < last * 4; ++k) {                                                            \
    Quad b[2];                                                                                            \
    EACH_QUAD(q) b[q] = LOAD_B(columns[q]);                                                               \
    EACH_QUAD(q) columns[q] += b_row;                                                                     \
    EACH_ROW(r) {                                                                                         \
      const int loaded = LOAD_INT(in0, starts_of_rows[r] * 4 + k) ^ FLIP, a = inside[r] ? loaded : p.padding; \
      EACH_QUAD(q) totals[AT(r, q)] = with_words(totals[AT(r, q)], a, b[q]);                              \
    }                                                                                                     \
  }
#else
#define MULTIPLY(totals, first, last)                                                                     \
  for (int k = first; k < last; ++k) {                                                                    \
    Quad b[8];                                                                                            \
    FOR(i, 4) EACH_QUAD(q) b[AT(i, q)] = LOAD_B(columns[q] + i * b_row);                                  \
    EACH_QUAD(q) columns[q] += 4 * b_row;                                                                 \
    EACH_ROW(r) {                                                                                         \
      const Quad loaded = LOAD_A(starts_of_rows[r] + k), a = inside[r] ? loaded : PADDING;            \
      EACH_QUAD(q) totals[AT(r, q)] = accumulated(totals[AT(r, q)], a, b[q], b[2 + q], b[4 + q], b[6 + q]); \
    }                                                                                                     \
  }
#endif

KERNEL
BEGIN
  const Block block = block_of(BUFFERS GROUP_ID, DOWN * ROWS, ACROSS * QUADS);
  const int row = block.first_row + LOCAL_ID / ACROSS, quad = block.first_quad + LOCAL_ID % ACROSS, b_row = SIZE(b_row);
  if (row >= SIZE(rows) || quad >= SIZE(quads)) return;

  Corner corners[8];
  int columns[2];
  Sums sums[16];
  EACH_QUAD(q) columns[q] = b_column_of(BUFFERS block.batch, quad + q * ACROSS) + block.begin * 4 * b_row;
  FOR(i, 16) sums[i] = ZERO_SUMS;

  // The corners move along with the taps. Their offsets leave out the depth so far, which the inner loop adds.
  const Tap first = tap_at(BUFFERS block.begin);
  EACH_ROW(r) {
    const Corner corner = corner_of(BUFFERS block.batch, row + r * DOWN);
    corners[r] = moved(corner, offset_of(BUFFERS first) - block.begin, first.down, first.right);
  }
  int column = block.begin / SIZE(tap_depth) % SIZE(window.columns);
  int end = WINDOWED == 0 ? block.end : min(block.begin - first.quad + SIZE(tap_depth), block.end);
  for (int start = block.begin; start < block.end;) {
    // A tap in the padding reads the image's first pixel, and then drops the value: no branch is needed.
    int starts_of_rows[8];
    bool inside[8];
    EACH_ROW(r) {
      inside[r] = is_in_image(BUFFERS corners[r].y, corners[r].x);
      starts_of_rows[r] = inside[r] ? corners[r].offset : SIZE(next.first_pixel) - start;
    }
#ifdef RUN
    for (int run = start; run < end; run += RUN) {
      Quad parts[16];
      FOR(i, 16) parts[i] = ZERO_QUAD;
      MULTIPLY(parts, run, min(run + RUN, end))
      EACH_ROW(r) EACH_QUAD(q) sums[AT(r, q)] += TO_FLOAT4(parts[AT(r, q)]);
    }
#else
    MULTIPLY(sums, start, end)
#endif
    if (WINDOWED == 0) break;
    start = end;
    end = min(end + SIZE(next.depth), block.end);
    const bool wraps = ++column == SIZE(next.columns);
    column = wraps ? 0 : column;
    const int offset = wraps ? SIZE(next.offset_down) : SIZE(next.offset_right);
    const int down = wraps ? SIZE(next.down) : 0, right = wraps ? SIZE(next.back) : SIZE(next.right);
    EACH_ROW(r) corners[r] = moved(corners[r], offset, down, right);
  }

  FINISH_TILE(sums, block, row, quad)
  // The rows move up to one copy of the activation. Mesa inlines all its functions before it drops those not used.
  FOR(r, ROWS) {
    EACH_QUAD(q) write_quad(BUFFERS sums[q], block, row + r * DOWN, quad + q * ACROSS);
    FOR(i, 14) sums[i] = sums[i + 2];
  }
END
