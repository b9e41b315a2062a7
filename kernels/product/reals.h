// The ending of a product of reals:
//
//   out0 = activation(alpha * (scale * sum + bias) + beta * in2)
#include "common/activation.h"
#include "product/sizes.h"

STRUCT(ProductParameters) {
  ProductSizes sizes;
  ActivationSettings activation;
  float alpha, beta, unused_a, unused_b;
};
PARAMETERS(ProductParameters)

#define Sums float4
#define ZERO_SUMS SPLAT(0.0f)

// What a quad of columns has of its own.
STRUCT(Column) {
  float4 scale, bias;
};

FUNCTION Column column_at(USES_BUFFERS int at) {
  Column column;
  column.scale = p.alpha * (SIZE(scales_offset) >= 0 ? LOAD4(in1, SIZE(scales_offset) + at) : SPLAT(1.0f));
  column.bias = SIZE(bias_offset) >= 0 ? p.alpha * LOAD4(in1, SIZE(bias_offset) + at) : SPLAT(0.0f);
  return column;
}

FUNCTION Sums with_column(USES_BUFFERS Sums sums, Column column) { return sums * column.scale + column.bias; }
FUNCTION Sums with_addend(USES_BUFFERS Sums sums, int at) { return sums + p.beta * LOAD4(in2, at); }
FUNCTION void store_sums(USES_BUFFERS Sums sums, int at) { STORE4(at, activate4(sums, p.activation)); }
