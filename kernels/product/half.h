// A product that multiplies halves, which mobile GPUs do at twice the rate of floats, and in half the registers.
//
// Only runs of 16 products are added up in halves, and those sums in float. The host scales each column of weights down
// to at most 1/32, so a run stays below half of its largest input, and cannot overflow.
#ifdef OPENCL
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define Quad half4
#define ZERO_QUAD ((half4)(0))
#if CONSTANT_9
#define LOAD_A(quad) read_imageh(in0_image, first_quads.x + (quad))
#define LOAD_B(quad) read_imageh(in1_image, first_quads.y + (quad))
#else
#define LOAD_A(quad) ((__global const half4 *)in0)[quad]
#define LOAD_B(quad) ((__global const half4 *)in1)[quad]
#endif
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Quad f16vec4
#define ZERO_QUAD f16vec4(0)
Quad as_halves(uvec2 words) { return Quad(unpackFloat2x16(words.x), unpackFloat2x16(words.y)); }
#define LOAD_A(quad) as_halves(in0_h4[quad])
#define LOAD_B(quad) as_halves(in1_h4[quad])
#endif
#include "product/reals.h"

#define PADDING ZERO_QUAD
#define RUN 4  // in quads

FUNCTION Quad accumulated(Quad sums, Quad a, Quad b0, Quad b1, Quad b2, Quad b3) {
  sums += a.x * b0;
  sums += a.y * b1;
  sums += a.z * b2;
  return sums + a.w * b3;
}
