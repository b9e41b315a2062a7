// A product that multiplies floats, whatever its operands are stored as.
#include "product/reals.h"

#define Quad float4
#define ZERO_QUAD SPLAT(0.0f)
#define PADDING ZERO_QUAD
#define LOAD_A(quad) LOAD_QUAD(in0, quad)
#define LOAD_B(quad) LOAD_QUAD(in1, quad)

// One quad of depth into one quad of sums.
FUNCTION Sums accumulated(Sums sums, Quad a, Quad b0, Quad b1, Quad b2, Quad b3) {
  sums += a.x * b0;
  sums += a.y * b1;
  sums += a.z * b2;
  return sums + a.w * b3;
}
