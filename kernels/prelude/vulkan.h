// The dialect of the kernels, in GLSL for Vulkan 1.0. opencl.h explains each word.
#extension GL_EXT_control_flow_attributes : require

#define float4 vec4
#define int4 ivec4
#define fabs abs

#define CONSTANT(number, name) layout(constant_id = number) const int name = 1;
layout(local_size_x_id = 0) in;
// The same size under a second number: glslang cannot size arrays by the first.
CONSTANT(15, GROUP_SIZE)

#define STRUCT(name) struct name
#define PARAMETERS(name) layout(std140, binding = 4) uniform Parameters { name parameters[1]; };
// Mesa 22's lavapipe compiles a kernel anew for the parameters of each run, and never frees it. It cannot when they are
// behind an index that is only known to be 0 at run time. On hardware, this folds away.
CONSTANT(14, ON_SOFTWARE)
#define p parameters[ON_SOFTWARE * (first_group >> 31)]
layout(push_constant) uniform Slice { int first_group; };
#define PICK(target, array, index, count) target = array[index]

// tools/embed_kernels.py turns SIZES into a constant for each int, from number 16 on, and each use of SIZE into this.
CONSTANT(10, HAS_FIXED_SIZES)
const bool has_fixed_sizes = HAS_FIXED_SIZES != 0;
#define SIZE_OR_CONSTANT(member, constant) mix(p.sizes.member, constant, has_fixed_sizes)

// Each buffer is declared once for each width and type of access.
#define BUFFER(number, access, name)                                                   \
  layout(std430, binding = number) access buffer name##_a { float name##_f[]; };       \
  layout(std430, binding = number) access buffer name##_b { vec4 name##_f4[]; };       \
  layout(std430, binding = number) access buffer name##_c { int name##_i[]; };         \
  layout(std430, binding = number) access buffer name##_d { ivec4 name##_i4[]; };     \
  layout(std430, binding = number) access buffer name##_e { uvec2 name##_h4[]; };

// Vulkan 1.0 has no 16-bit storage, so halves travel in pairs, as words.
CONSTANT(8, HALVES)
vec4 widened(uvec2 halves) { return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y)); }
#define INPUT(number, name)                                                                \
  BUFFER(number, readonly, name)                                                           \
  float name##_load(int at) {                                                              \
    if ((HALVES >> number & 1) == 0) return name##_f[at];                                  \
    return unpackHalf2x16(uint(name##_i[at >> 1]) >> (at & 1) * 16).x;                     \
  }                                                                                        \
  vec4 name##_quad(int quad) {                                                              \
    if ((HALVES >> number & 1) == 0) return name##_f4[quad];                               \
    return widened(name##_h4[quad]);                                                       \
  }
INPUT(0, in0)
INPUT(1, in1)
INPUT(2, in2)
BUFFER(3, writeonly, out0)
layout(std430, binding = 3) buffer out0_g { uint out0_pairs[]; };

float load_result(int at) {
  if ((HALVES & 8) == 0) return uintBitsToFloat(out0_pairs[at]);
  return unpackHalf2x16(out0_pairs[at >> 1] >> (at & 1) * 16).x;
}

// packHalf2x16 may round towards zero, and on AMD does. So this rounds to the nearest half first, which then packs exactly.
float nearest_half(float x) {
  const int bits = floatBitsToInt(x), magnitude = bits & 0x7FFFFFFF;
  const int least_normal = 0x38800000, least_overflow = 0x477FF000, infinite = 0x7F800000;  // 2^-14, 65520
  if (magnitude < least_normal) return roundEven(x * 16777216.0f) * (1.0f / 16777216.0f);
  if (magnitude >= least_overflow) return magnitude > infinite ? x : intBitsToFloat(bits - magnitude + infinite);
  return intBitsToFloat((bits + 0xFFF + (bits >> 13 & 1)) & ~0x1FFF);
}
uint packed_halves(float low, float high) { return packHalf2x16(vec2(nearest_half(low), nearest_half(high))); }

// Other threads may be writing the rest of the word.
void store_part(int word, int shift, uint mask, uint value) {
  atomicAnd(out0_pairs[word], ~(mask << shift));
  atomicOr(out0_pairs[word], (value & mask) << shift);
}
#define STORE_BYTE(at, value) store_part((at) >> 2, ((at) & 3) * 8, 0xFFu, uint(value))
#define STORE_SHORT(at, value) store_part((at) >> 1, ((at) & 1) * 16, 0xFFFFu, uint(value))

void store(int at, float value) {
  if ((HALVES & 8) == 0) {
    out0_f[at] = value;
  } else {
    STORE_SHORT(at, packed_halves(value, 0.0f));
  }
}
void store4(int at, vec4 value) {
  if ((HALVES & 8) == 0) {
    out0_f4[at >> 2] = value;
  } else {
    out0_h4[at >> 2] = uvec2(packed_halves(value.x, value.y), packed_halves(value.z, value.w));
  }
}

#define USES_BUFFERS
#define BUFFERS
#define FUNCTION

#define KERNEL
#define SHARED shared
#define BEGIN void main() {
#define END }

#define GROUP_ID (int(gl_WorkGroupID.x) + first_group)
#define LOCAL_ID int(gl_LocalInvocationID.x)
#define BARRIER() barrier()
#define UNROLL [[unroll]]

#define LOAD(from, at) from##_load(at)
#define LOAD4(from, at) from##_quad((at) >> 2)
#define LOAD_QUAD(from, quad) from##_quad(quad)
#define LOAD_INT_QUAD(from, quad) from##_i4[quad]
#define LOAD_RESULT(at) load_result(at)
#define LOAD_INT(from, at) from##_i[at]
#define LOAD_INT4(from, at) from##_i4[(at) >> 2]
#define STORE(at, value) store(at, value)
#define STORE4(at, value) store4(at, value)
#define STORE_INT(at, value) out0_i[at] = (value)
#define STORE_INT4(at, value) out0_i4[(at) >> 2] = (value)

#define FLOAT4(x, y, z, w) vec4(x, y, z, w)
#define INT4(x, y, z, w) ivec4(x, y, z, w)
#define SPLAT(x) vec4(x)
#define SPLAT_INT(x) ivec4(x)
#define TO_FLOAT(x) float(x)
#define TO_INT(x) int(x)
#define TO_UINT(x) uint(x)
#define TO_FLOAT4(x) vec4(x)
#define ROUND_TO_EVEN(x) roundEven(x)
#define BITS_OF(x) floatBitsToInt(x)
#define BITS_OF4(x) floatBitsToInt(x)
#define FROM_BITS(x) intBitsToFloat(x)
#define FROM_BITS4(x) intBitsToFloat(x)
uint HIGH_WORD(uint a, uint b) {
  uint high, low;
  umulExtended(a, b, high, low);
  return high;
}
