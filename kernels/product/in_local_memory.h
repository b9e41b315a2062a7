// The loops of a product in which a work-group loads each slab of its operands once, into local memory. This suits GPUs
// that have such memory of their own.
//
// The next slab travels into registers while the present one is multiplied. There is room for two, so a thread can store
// the next while others still read the present one, and each slab takes one barrier.
#include "product/slabs.h"

#define EACH_ROW(r) FOR(r, ROWS)
#define EACH_QUAD(q) FOR(q, QUADS)
#define AT(r, q) (r * QUADS + q)

KERNEL
SHARED Quad a_slabs[2 * A_SLAB];  // row by row
SHARED Quad b_slabs[2 * B_SLAB];
BEGIN
  const int thread = LOCAL_ID;
  const Block block = block_of(BUFFERS GROUP_ID, DOWN * ROWS, B_WIDTH);
  Sums sums[ROWS * QUADS];
  FOR(i, ROWS * QUADS) sums[i] = ZERO_SUMS;
  PREPARE_TO_FETCH(block, thread)
  if (block.begin < block.end) FETCH(block, thread, block.begin)

  for (int start = block.begin, turn = 0; start < block.end; start += SLAB, turn ^= 1) {
    const int a_slab = turn * A_SLAB, b_slab = turn * B_SLAB;
    FOR(i, A_LOADS) a_slabs[a_slab + thread + i * GROUP_SIZE] = next_a[i];
    FOR(i, B_LOADS) b_slabs[b_slab + thread + i * GROUP_SIZE] = next_b[i];
    BARRIER();
    if (start + SLAB < block.end) FETCH(block, thread, start + SLAB)

    FOR(k, SLAB) {
      Quad b[4 * QUADS];
      FOR(i, 4) EACH_QUAD(q) b[AT(i, q)] = b_slabs[b_slab + (k * 4 + i) * B_WIDTH + thread % ACROSS + q * ACROSS];
      EACH_ROW(r) {
        const Quad a = a_slabs[a_slab + (thread / ACROSS + r * DOWN) * SLAB + k];
        EACH_QUAD(q) sums[AT(r, q)] = accumulated(sums[AT(r, q)], a, b[q], b[QUADS + q], b[2 * QUADS + q], b[3 * QUADS + q]);
      }
    }
  }

  const int row = block.first_row + thread / ACROSS, quad = block.first_quad + thread % ACROSS;
  FINISH_TILE(sums, block, row, quad)
  EACH_ROW(r) EACH_QUAD(q) write_quad(BUFFERS sums[AT(r, q)], block, row + r * DOWN, quad + q * ACROSS);
END
