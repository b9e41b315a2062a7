// What the two transforms of Winograd's F(SIDE x SIDE, 3 x 3) share. Between them lies a batch of products,
// one for each position in a tile, on tensors of [positions, tiles, quads * 4].
//
// A thread makes one row of one tile, for one quad of channels: first a weighted sum of the rows that it reads, and then
// the transform along that. A whole tile would take 144 registers, and leave a large GPU short of threads.
// The points are those of cpu/conv/winograd_transforms.hpp.
#include "common/activation.h"

CONSTANT(2, SIDE)
#define SPAN (SIDE + 2)
#define ROOT_HALF 0.707106781f
#define ROOT_TWO 1.41421356f

STRUCT(WinogradSizes) {
  ImagePlace pixels, addend;
  int tiles_across, tiles_down, tiles, quads;
  int top, left, adds, bias_offset;
};
SIZES(WinogradSizes)

STRUCT(WinogradParameters) {
  WinogradSizes sizes;
  ActivationSettings activation;
};
PARAMETERS(WinogradParameters)

// Of a position between the first and the last, whose points are 0 and infinity.
FUNCTION float point_of(int position) {
  const float magnitude = SIDE == 2 ? 1.0f : position < 3 ? ROOT_HALF : ROOT_TWO;
  return position % 2 == 1 ? magnitude : -magnitude;
}

STRUCT(TileRow) {
  int y;        // in the tile
  int element;  // among the quads of one position
  int image, top, left, channel;
};

FUNCTION TileRow tile_row_of(USES_BUFFERS int thread) {
  TileRow row;
  row.y = thread / (SIZE(tiles) * SIZE(quads));
  row.element = thread % (SIZE(tiles) * SIZE(quads));
  const int tile = row.element / SIZE(quads), line = tile / SIZE(tiles_across);
  row.image = line / SIZE(tiles_down);
  row.top = line % SIZE(tiles_down) * SIDE;
  row.left = tile % SIZE(tiles_across) * SIDE;
  row.channel = row.element % SIZE(quads) * 4;
  return row;
}
