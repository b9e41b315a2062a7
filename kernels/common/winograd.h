// What the two transforms of Winograd's F(SIDE x SIDE, 3 x 3) share. Between them lies a batch of products,
// one for each position in a tile, on tensors of [positions, tiles, quads * 4].
// A thread transforms one quad of channels of one tile. The points are those of cpu/conv/winograd_transforms.hpp.
#include "common/activation.h"

CONSTANT(2, SIDE)
#define SPAN (SIDE + 2)
#define ROOT_HALF 0.707106781f
#define ROOT_TWO 1.41421356f

STRUCT(WinogradParameters) {
  ImagePlace pixels, addend;
  ActivationSettings activation;
  int tiles_across, tiles_down, tiles, quads;
  int top, left, adds, bias_offset;
};
PARAMETERS(WinogradParameters)

// A row or column of a tile. F(2,3) uses the first four.
STRUCT(Line) {
  float4 at[6];
};
