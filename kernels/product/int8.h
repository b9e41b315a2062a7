// A product of quantised values. A word of four of them, neighbours in depth, takes the place of a float, and their dot
// product that of a multiplication. The loops are thus those of floats, and a quad is 16 deep.
//
// The bias makes up for the image's zero point, and the scales are the multipliers.
#include "common/bytes.h"
#include "product/sizes.h"

STRUCT(Int8ProductParameters) {
  ProductSizes sizes;
  QuantizedEnding ending;
  int padding, unused_a, unused_b, unused_c;  // a word of the image's zero point
};
PARAMETERS(Int8ProductParameters)

CONSTANT(1, FLIP)  // of the image

#define Quad int4
#define Sums int4
#define ZERO_QUAD SPLAT_INT(0)
#define ZERO_SUMS SPLAT_INT(0)
#define PADDING SPLAT_INT(p.padding)
#define LOAD_A(quad) (LOAD_INT_QUAD(in0, quad) ^ FLIP)
#define LOAD_B(quad) LOAD_INT_QUAD(in1, quad)

FUNCTION Sums with_words(Sums sums, int a, Quad b) {
  return INT4(plus_dot(sums.x, a, b.x), plus_dot(sums.y, a, b.y), plus_dot(sums.z, a, b.z), plus_dot(sums.w, a, b.w));
}

FUNCTION Sums accumulated(Sums sums, Quad a, Quad b0, Quad b1, Quad b2, Quad b3) {
  return with_words(with_words(with_words(with_words(sums, a.x, b0), a.y, b1), a.z, b2), a.w, b3);
}

STRUCT(Column) {
  float4 multiplier;
  int4 bias;
};

FUNCTION Column column_at(USES_BUFFERS int at) {
  Column column;
  column.multiplier = SIZE(scales_offset) >= 0 ? FROM_BITS4(LOAD_INT4(in1, SIZE(scales_offset) + at)) : SPLAT(1.0f);
  column.bias = SIZE(bias_offset) >= 0 ? LOAD_INT4(in1, SIZE(bias_offset) + at) : SPLAT_INT(0);
  return column;
}

FUNCTION Sums with_column(USES_BUFFERS Sums sums, Column column) {
  if (p.ending.result == 0) return requantized(sums + column.bias, column.multiplier, p.ending.range);
  return p.ending.result == 1 ? sums + column.bias : BITS_OF4(TO_FLOAT4(sums + column.bias) * column.multiplier);
}

FUNCTION Sums with_addend(USES_BUFFERS Sums values, int at) {
  return combined_bytes(values, LOAD_BYTE4(in2, at, p.ending.addition.b_flip), p.ending.addition);
}

FUNCTION void store_sums(USES_BUFFERS Sums values, int at) {
  if (p.ending.result == 0) {
    STORE_BYTE4(at, values, p.ending.range.flip);
  } else if ((HALVES & 8) != 0) {
    STORE4(at, FROM_BITS4(values));
  } else {
    STORE_INT4(at, values);
  }
}
