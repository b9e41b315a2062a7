// The text of each kernel, in pieces, for OpenCL.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include <cstdint>

namespace tenon::detail::gpu {

inline constexpr char prelude_opencl_h[] = R"(
#define OPENCL
#define CONSTANT(number, name) enum { name = CONSTANT_##number };
CONSTANT(0, GROUP_SIZE)
#define STRUCT(name) typedef struct name name; struct name
#define PARAMETERS(name) typedef name Parameters;
#define PICK(target, array, index, count) { target = array[0]; FOR(other, count) if (other == (index)) target = array[other]; }
#define SIZES(name)
#define SIZE(member) p.sizes.member
#ifdef FIXED_SIZES
#define FIX_SIZES const int words[] = {FIXED_SIZES}; FOR(i, sizeof words / 4) ((int *)&p.sizes)[i] = words[i];
#else
#define FIX_SIZES
#endif
#if CONSTANT_9
#define IMAGES_OF_BUFFERS __read_only image1d_buffer_t in0_image, __read_only image1d_buffer_t in1_image, const int2 first_quads,
#define IMAGES in0_image, in1_image, first_quads,
#define QUAD_OF_in0(quad) read_imagef(in0_image, first_quads.x + (quad))
#define QUAD_OF_in1(quad) read_imagef(in1_image, first_quads.y + (quad))
#else
#define IMAGES_OF_BUFFERS
#define IMAGES
#define QUAD_OF_in0(quad) QUAD_OF_BUFFER(in0, quad)
#define QUAD_OF_in1(quad) QUAD_OF_BUFFER(in1, quad)
#endif
#define QUAD_OF_in2(quad) QUAD_OF_BUFFER(in2, quad)
#define USES_BUFFERS \
__global const float *in0, __global const float *in1, __global const float *in2, __global float *out0, IMAGES_OF_BUFFERS Parameters p,
#define BUFFERS in0, in1, in2, out0, IMAGES p,
#define FUNCTION static inline __attribute__((always_inline))
#ifdef OMIT_GROUP_SIZE
#define FIXED_GROUP_SIZE
#else
#define FIXED_GROUP_SIZE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif
#define KERNEL __kernel FIXED_GROUP_SIZE void run(USES_BUFFERS const int4 starts, const int first_group) {
#define SHARED __local
#define BEGIN in0 += starts.x; in1 += starts.y; in2 += starts.z; out0 += starts.w; FIX_SIZES
#define END }
#define GROUP_ID ((int)get_group_id(0) + first_group)
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
CONSTANT(8, HALVES)
enum { in0_halves = HALVES & 1, in1_halves = HALVES & 2, in2_halves = HALVES & 4, out0_halves = HALVES & 8 };
#define LOAD(buffer, at) (buffer##_halves != 0 ? vload_half(at, (__global const half *)buffer) : buffer[at])
#define LOAD4(buffer, at) LOAD_QUAD(buffer, (at) >> 2)
#define LOAD_RESULT(at) LOAD(out0, at)
#define LOAD_INT(buffer, at) ((__global const int *)buffer)[at]
#define LOAD_INT4(buffer, at) LOAD_INT_QUAD(buffer, (at) >> 2)
#define STORE(at, value) (out0_halves != 0 ? vstore_half(value, at, (__global half *)out0) : (void)(out0[at] = (value)))
#define STORE4(at, value) (out0_halves != 0 ? vstorea_half4(value, (at) >> 2, (__global half *)out0) : (void)(*(__global float4 *)(out0 + (at)) = (value)))
#define STORE_INT(at, value) ((__global int *)out0)[at] = (value)
#define STORE_INT4(at, value) *(__global int4 *)(out0 + (at)) = (value)
#define LOAD_QUAD(buffer, quad) QUAD_OF_##buffer(quad)
#define QUAD_OF_BUFFER(buffer, quad) (buffer##_halves != 0 ? vloada_half4(quad, (__global const half *)buffer) : ((__global const float4 *)buffer)[quad])
#define LOAD_INT_QUAD(buffer, quad) ((__global const int4 *)buffer)[quad]
#define STORE_BYTE(at, value) ((__global uchar *)out0)[at] = (uchar)(value)
#define STORE_SHORT(at, value) ((__global ushort *)out0)[at] = (ushort)(value)
#define FLOAT4(x, y, z, w) (float4)(x, y, z, w)
#define INT4(x, y, z, w) (int4)(x, y, z, w)
#define SPLAT(x) ((float4)(x))
#define SPLAT_INT(x) ((int4)(x))
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define TO_UINT(x) ((uint)(x))
#define TO_FLOAT4(x) convert_float4(x)
#define ROUND_TO_EVEN(x) rint(x)
#define BITS_OF(x) as_int(x)
#define BITS_OF4(x) as_int4(x)
#define FROM_BITS(x) as_float(x)
#define FROM_BITS4(x) as_float4(x)
#define HIGH_WORD(a, b) mul_hi(a, b)
)";

inline constexpr char common_basics_h[] = R"(
#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)
#define FOR_UP_TO(most, index, count) FOR(index, most) if (index < (count))
STRUCT(ImagePlace) {
int offset, image, row, column, channel;
int height, width, unused;
};
STRUCT(SlidingWindow) {
int rows, columns, stride_y, stride_x, dilation_y, dilation_x, top, left;
};
FUNCTION bool is_nan(float x) { return (BITS_OF(x) & 0x7FFFFFFF) > 0x7F800000; }
FUNCTION float max_or_nan(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : max(a, b); }
FUNCTION float min_or_nan(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : min(a, b); }
FUNCTION float infinity() { return FROM_BITS(0x7F800000); }
FUNCTION float not_a_number() { return FROM_BITS(0x7FC00000); }
FUNCTION bool is_within(int position, int extent) { return TO_UINT(position) < TO_UINT(extent); }
FUNCTION int place_in(ImagePlace place, int n, int y, int x, int channel) {
return place.offset + n * place.image + y * place.row + x * place.column + channel * place.channel;
}
FUNCTION int place_of_pixel(ImagePlace place, int pixel, int channel) {
const int line = pixel / place.width;
return place_in(place, line / place.height, line % place.height, pixel % place.width, channel);
}
FUNCTION float4 max_or_nan4(float4 a, float4 b) {
return FLOAT4(max_or_nan(a.x, b.x), max_or_nan(a.y, b.y), max_or_nan(a.z, b.z), max_or_nan(a.w, b.w));
}
)";

inline constexpr char common_math_h[] = R"(
FUNCTION bool is_tiny(float x) { return (BITS_OF(x) & 0x7FFFFFFF) < 0x0D000000; }
FUNCTION float in_least_units(float x) {
const int magnitude = BITS_OF(x) & 0x7FFFFFFF;
const float units = magnitude < 0x800000 ? TO_FLOAT(magnitude) : FROM_BITS(magnitude + (149 << 23));
return BITS_OF(x) < 0 ? -units : units;
}
FUNCTION float from_least_units(float units) {
const int bits = BITS_OF(units), magnitude = bits & 0x7FFFFFFF;
return FROM_BITS(bits - magnitude + (fabs(units) < 8388608.0f ? TO_INT(fabs(units)) : magnitude - (149 << 23)));
}
FUNCTION float power_of_two(float n) { return FROM_BITS((TO_INT(n) + 127) << 23); }
FUNCTION float nearest_power(float x) { return floor(x * 1.44269504f + 0.5f); }
FUNCTION float exp_excess(float x, float power) {
const float r = min(x - power * 0.693359375f, 1.0f) + power * 2.12194440e-4f;
return r * (1.0f + r * (0.5f + r * (1.0f / 6.0f + r * (1.0f / 24.0f + r * (1.0f / 120.0f + r * (1.0f / 720.0f))))));
}
FUNCTION float exponential(float given) {
const float x = clamp(given, -105.0f, 90.0f), power = nearest_power(x), first = floor(power * 0.5f);
return max((exp_excess(x, power) + 1.0f) * power_of_two(first), 0.0f) * power_of_two(power - first);
}
FUNCTION float exp_minus_one(float given) {
const float x = clamp(given, -80.0f, 80.0f), power = nearest_power(x), scale = power_of_two(power);
return exp_excess(x, power) * scale + max(scale - 1.0f, -1.0f);
}
FUNCTION float log_of_ratio(float s) {
const float z = s * s;
return 2.0f * s * (1.0f + z * (1.0f / 3.0f + z * (0.2f + z * (1.0f / 7.0f + z * (1.0f / 9.0f + z * (1.0f / 11.0f + z / 13.0f))))));
}
FUNCTION float logarithm(float x) {
if (BITS_OF(x) <= 0) return (BITS_OF(x) & 0x7FFFFFFF) != 0 ? not_a_number() : -infinity();
if (BITS_OF(x) >= 0x7F800000) return x;
const int bits = BITS_OF(is_tiny(x) ? in_least_units(x) : x);
const int power = (bits - 0x3F3504F3) >> 23;
const float factor = FROM_BITS(bits - power * 0x800000);
return TO_FLOAT(is_tiny(x) ? power - 149 : power) * 0.693147181f + log_of_ratio((factor - 1.0f) / (factor + 1.0f));
}
FUNCTION float power_of(float base, float exponent) {
if (exponent == 0.0f || base == 1.0f) return 1.0f;
if (is_nan(base) || is_nan(exponent) || (base < 0.0f && floor(exponent) != exponent)) return not_a_number();
const float magnitude = exponential(exponent * logarithm(fabs(base)));
return base < 0.0f && floor(exponent * 0.5f) * 2.0f != exponent ? -magnitude : magnitude;
}
FUNCTION float truncated_remainder(float a, float b) {
const int x = BITS_OF(a) & 0x7FFFFFFF, y = BITS_OF(b) & 0x7FFFFFFF;
if (x >= 0x7F800000 || y > 0x7F800000 || y == 0) return not_a_number();
if (x < y) return a;
const int x_power = max(x >> 23, 1), y_power = max(y >> 23, 1), divisor = y - ((y_power - 1) << 23);
int rest = (x - ((x_power - 1) << 23)) % divisor;
for (int power = x_power; power > y_power; --power) rest = 2 * rest >= divisor ? 2 * rest - divisor : 2 * rest;
const int bits = BITS_OF(TO_FLOAT(rest)) + (y_power - 150) * 0x800000;
return FROM_BITS(BITS_OF(a) - x + (rest == 0 ? 0 : bits >= 0x800000 ? bits : rest << (y_power - 1)));
}
FUNCTION float floored_remainder(float a, float b) {
const float rest = truncated_remainder(a, b);
return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}
FUNCTION float times_sigmoid(float factor, float x) { return x < -80.0f ? 0.0f : factor / (1.0f + exp2(x * -1.44269504f)); }
FUNCTION float erfc_of_magnitude(float x) {
const float z = min(fabs(x), 12.0f), t = 1.0f / (z * 0.4f + 1.0f);
const float high = 0.0797296432f + t * (0.0880045496f + t * (0.0839508165f + t * (-0.140300883f + t * 0.0412491082f)));
return t * exponential(-z * z) * (0.225634209f + t * (0.22644349f + t * (0.201884826f + t * (0.193404301f + t * high))));
}
FUNCTION float error_function(float x) {
const float z = x * x, rest = 1.0f - erfc_of_magnitude(x);
const float series = 1.0f - z * (1.0f / 3.0f - z * (0.1f - z * (1.0f / 42.0f - z * (1.0f / 216.0f - z / 1320.0f))));
return fabs(x) < 0.5f ? x * 1.12837917f * series : x < 0.0f ? -rest : rest;
}
FUNCTION int word_of_inverse_pi(int i) {
return i == 0 ? 0x517CC1 : i == 1 ? 0xB72722 : i == 2 ? 0x0A94FE : i == 3 ? 0x13ABE8 : i == 4 ? 0xFA9A6E : i == 5 ? 0xE06DB1 : i == 6 ? 0x4ACC9E : 0;
}
FUNCTION int bits_of_inverse_pi(int position) {
const int i = (position + 24) / 24 - 1, end = position - 24 * i + 12;
if (end <= 24) return word_of_inverse_pi(i) >> (24 - end) & 0xFFF;
return ((word_of_inverse_pi(i) & 0xFFF) << (end - 24) | word_of_inverse_pi(i + 1) >> (48 - end)) & 0xFFF;
}
FUNCTION float4 far_half_turns(float x) {
const int bits = BITS_OF(x), exponent = (bits >> 23 & 255) - 150;
const int high = (bits >> 12 & 0x7FF) | 0x800, low = bits & 0xFFF;
int digits[5], carry = 0, below = 0;
FOR(i, 5) {
const int digit = bits_of_inverse_pi(exponent - 1 + 12 * (4 - i));
carry += low * digit + high * below;
digits[4 - i] = carry & 0xFFF;
carry >>= 12;
below = digit;
}
return FLOAT4(TO_FLOAT(digits[0] * 4096 + digits[1]) * (1.0f / 8388608.0f), TO_FLOAT(digits[2] * 4096 + digits[3]) * (1.0f / 8388608.0f / 16777216.0f), 0.0f, 0.0f);
}
FUNCTION float sine(float x, bool as_cosine) {
if ((BITS_OF(x) & 0x7FFFFFFF) >= 0x7F800000) return not_a_number();
const bool is_far = fabs(x) > 8192.0f;
const float4 far_turns = is_far ? far_half_turns(x) * (x < 0.0f ? -1.0f : 1.0f) : SPLAT(0.0f);
const float whole = floor((is_far ? far_turns.x : x * 0.318309886f) + (as_cosine ? 1.0f : 0.5f)), turns = as_cosine ? whole - 0.5f : whole;
const float near = min(min(x - turns * 3.140625f, 16.0f) - turns * 9.67502594e-4f, 2.0f) - turns * 1.50995799e-7f;
const float r = is_far ? (min(far_turns.x - turns, 1.0f) + far_turns.y) * 3.14159265f : near;
const float z = r * r, tail = 1.0f / 362880.0f - z * (1.0f / 39916800.0f);
return (whole == 2.0f * floor(whole * 0.5f) ? r : -r) * (1.0f - z * (1.0f / 6.0f - z * (1.0f / 120.0f - z * (1.0f / 5040.0f - z * tail))));
}
FUNCTION float arctangent(float x) {
const float a = min(fabs(x), 1e30f), eighths = a > 2.41421356f ? 2.0f : a > 0.414213562f ? 1.0f : 0.0f;
const float t = eighths == 2.0f ? -1.0f / a : eighths == 1.0f ? (a - 1.0f) / (a + 1.0f) : a, z = t * t;
const float tail = 1.0f / 9.0f - z * (1.0f / 11.0f - z * (1.0f / 13.0f - z * (1.0f / 15.0f)));
const float angle = eighths * 0.785398163f + t * (1.0f - z * (1.0f / 3.0f - z * (0.2f - z * (1.0f / 7.0f - z * tail))));
return BITS_OF(x) < 0 ? -angle : angle;
}
)";

inline constexpr char attention_kernel[] = R"(
CONSTANT(1, BIASED)
STRUCT(AttentionParameters) {
int4 offsets, outer, inner, rows;
int result_offset, result_outer, result_inner, result_row;
int inner_batches, queries, keys, bias_column;
int depth, width, unused;
float scale;
};
PARAMETERS(AttentionParameters)
FUNCTION float base_of(float peak) { return peak == -infinity() ? 0.0f : peak; }
FUNCTION float4 weights_of(float4 scores, float4 peaks) {
return FLOAT4(exponential(scores.x - base_of(peaks.x)), exponential(scores.y - base_of(peaks.y)),
exponential(scores.z - base_of(peaks.z)), exponential(scores.w - base_of(peaks.w)));
}
FUNCTION float lane_of(float4 quad, int lane) { return lane == 0 ? quad.x : lane == 1 ? quad.y : lane == 2 ? quad.z : quad.w; }
KERNEL
SHARED float4 queries[16 * 32];
SHARED float4 scores[4 * 64];
SHARED float4 parts[64];
BEGIN
const int thread = LOCAL_ID, team = thread / 16, member = thread % 16;
const int blocks = (p.queries + 15) / 16, first = GROUP_ID % blocks * 16, batch = GROUP_ID / blocks;
const int4 at = p.offsets + batch / p.inner_batches * p.outer + batch % p.inner_batches * p.inner;
for (int i = thread; i < 16 * p.depth; i += 64)
queries[i] = LOAD4(in0, at.x + min(first + i / p.depth, p.queries - 1) * p.rows.x + i % p.depth * 4);
BARRIER();
float4 peaks = SPLAT(-infinity()), totals = SPLAT(0.0f), sums[8];
FOR(i, 8) sums[i] = SPLAT(0.0f);
for (int start = 0; start < p.keys; start += 64) {
const int key = min(start + thread, p.keys - 1);
float dots[16];
FOR(i, 16) dots[i] = 0.0f;
for (int k = 0; k < p.depth; ++k) {
const float4 of_key = LOAD4(in1, at.y + key * p.rows.y + k * 4);
FOR(i, 16) dots[i] += dot(queries[i * p.depth + k], of_key);
}
FOR(i, 16) {
dots[i] *= p.scale;
if (BIASED != 0) dots[i] += LOAD(in2, at.w + min(first + i, p.queries - 1) * p.rows.w + key * p.bias_column);
}
FOR(i, 4) scores[i * 64 + thread] = start + thread < p.keys ? FLOAT4(dots[4 * i], dots[4 * i + 1], dots[4 * i + 2], dots[4 * i + 3]) : SPLAT(-infinity());
BARRIER();
float4 largest = peaks;
FOR(i, 4) largest = max_or_nan4(largest, scores[team * 64 + i * 16 + member]);
parts[thread] = largest;
BARRIER();
for (int i = 0; i < 16; ++i) largest = max_or_nan4(largest, parts[team * 16 + i]);
const float4 shrinkage = weights_of(peaks, largest);
peaks = largest;
totals *= shrinkage;
for (int i = team * 64 + member; i < team * 64 + 64; i += 16) {
scores[i] = weights_of(scores[i], peaks);
totals += scores[i];
}
BARRIER();
FOR(i, 8) sums[i] *= lane_of(shrinkage, i % 4);
for (int j = 0; j < min(64, p.keys - start); ++j) {
const float4 weights = scores[team * 64 + j];
FOR(side, 2) if (member + 16 * side < p.width) {
const int place = at.z + (start + j) * p.rows.z + (member + 16 * side) * 4;
const float4 value = BIASED != 0 ? LOAD4(in1, place) : LOAD4(in2, place);
FOR(i, 4) sums[side * 4 + i] += lane_of(weights, i) * value;
}
}
BARRIER();
}
parts[thread] = totals;
BARRIER();
totals = SPLAT(0.0f);
for (int i = 0; i < 16; ++i) totals += parts[team * 16 + i];
const int result = p.result_offset + batch / p.inner_batches * p.result_outer + batch % p.inner_batches * p.result_inner;
FOR(i, 8) {
const int query = first + team * 4 + i % 4, quad = member + 16 * (i / 4);
const bool is_finite = (BITS_OF(lane_of(peaks, i % 4)) & 0x7FFFFFFF) < 0x7F800000;
if (query < p.queries && quad < p.width)
STORE4(result + query * p.result_row + quad * 4, is_finite ? sums[i] / lane_of(totals, i % 4) : SPLAT(not_a_number()));
}
END
)";

inline constexpr char common_walk_h[] = R"(
STRUCT(Loop) {
int4 strides;
int extent;
int source_extent, is_listed, unused;
};
STRUCT(Walk) {
Loop loops[8];
int4 offsets;
int depth, threads;
int wide, unused;
};
#define FOR_EACH_LOOP(visit) \
if (GLOBAL_ID >= p.walk.threads) return; \
uint rest = TO_UINT(GLOBAL_ID); \
FOR_UP_TO(8, level, p.walk.depth) { \
const Loop loop = p.walk.loops[level]; \
uint outer = 0u; \
if (level + 1 < p.walk.depth) outer = rest / TO_UINT(loop.extent); \
const int position = TO_INT(rest) - TO_INT(outer) * loop.extent; \
rest = outer; \
visit; \
}
#define FIND_PLACES(at) \
int4 at = p.walk.offsets; \
FOR_EACH_LOOP(at += position * loop.strides)
)";

inline constexpr char common_copy_h[] = R"(
STRUCT(CopyParameters) {
Walk walk;
int source_type, result_type, rounds, unused;
};
PARAMETERS(CopyParameters)
#define FIND_SOURCE_AND_RESULT(from, to, inside) \
int from = p.walk.offsets.y, to = p.walk.offsets.x; \
bool inside = true; \
FOR_EACH_LOOP(inside = inside && position < loop.source_extent; \
from += (loop.is_listed != 0 ? LOAD_INT(in1, position) : position) * loop.strides.y; \
to += position * loop.strides.x)
)";

inline constexpr char common_long_h[] = R"(
STRUCT(Long) {
uint low, high;
};
FUNCTION Long long_of(uint low, uint high) {
Long x;
x.low = low;
x.high = high;
return x;
}
FUNCTION Long from_int(int x) { return long_of(TO_UINT(x), TO_UINT(x >> 31)); }
FUNCTION bool is_negative(Long x) { return TO_INT(x.high) < 0; }
FUNCTION bool is_zero(Long x) { return (x.low | x.high) == 0u; }
FUNCTION bool are_equal(Long a, Long b) { return a.low == b.low && a.high == b.high; }
FUNCTION bool is_less(Long a, Long b) { return a.high != b.high ? TO_INT(a.high) < TO_INT(b.high) : a.low < b.low; }
FUNCTION Long either(bool condition, Long yes, Long no) { return long_of(condition ? yes.low : no.low, condition ? yes.high : no.high); }
FUNCTION Long lesser(Long a, Long b) { return either(is_less(b, a), b, a); }
FUNCTION Long greater(Long a, Long b) { return either(is_less(a, b), b, a); }
FUNCTION Long plus(Long a, Long b) { return long_of(a.low + b.low, a.high + b.high + (a.low + b.low < a.low ? 1u : 0u)); }
FUNCTION Long negated(Long x) { return plus(long_of(~x.low, ~x.high), from_int(1)); }
FUNCTION Long magnitude_of(Long x) { return either(is_negative(x), negated(x), x); }
FUNCTION Long times(Long a, Long b) { return long_of(a.low * b.low, HIGH_WORD(a.low, b.low) + a.low * b.high + a.high * b.low); }
FUNCTION Long quotient(Long a, Long b) {
if (is_zero(b)) return b;
const Long divisor = magnitude_of(b);
Long digits = magnitude_of(a), rest = from_int(0);
if ((digits.high | divisor.high) == 0u) {
digits.low /= divisor.low;
} else {
for (int bit = 0; bit < 64; ++bit) {
rest = plus(plus(rest, rest), long_of(digits.high >> 31, 0u));
const bool fits = rest.high != divisor.high ? rest.high > divisor.high : rest.low >= divisor.low;
if (fits) rest = plus(rest, negated(divisor));
digits = plus(plus(digits, digits), from_int(fits ? 1 : 0));
}
}
return either(is_negative(a) != is_negative(b), negated(digits), digits);
}
FUNCTION float to_real(Long x) {
Long rest = magnitude_of(x);
float unit = is_negative(x) ? -1.0f : 1.0f;
for (; rest.high != 0u; unit *= 2.0f)
rest = long_of(rest.low >> 1 | rest.high << 31 | (rest.low & 1u), rest.high >> 1);
return TO_FLOAT(rest.low) * unit;
}
FUNCTION Long from_real(float x, int type, bool rounds) {
if (is_nan(x) || (x < 0.0f && type > 0)) return from_int(0);
const int bits = type < 0 ? -8 * type - 1 : 8 * type;
const Long limit = bits < 32 ? long_of(1u << bits, 0u) : long_of(0u, 0x80000000u);
const float below = floor(fabs(x)), whole = rounds && fabs(x) - below >= 0.5f ? below + 1.0f : below;
if (whole >= FROM_BITS((127 + bits) << 23)) return either(x < 0.0f, negated(limit), plus(limit, from_int(-1)));
const float high = floor(whole * (1.0f / 4294967296.0f));
const Long magnitude = long_of(TO_UINT(whole - high * 4294967296.0f), TO_UINT(high));
return either(x < 0.0f, negated(magnitude), magnitude);
}
FUNCTION Long integer_in(int word, int next_word, int at, int type) {
if (type == -8) return long_of(TO_UINT(word), TO_UINT(next_word));
const int bytes = max(type, -type), spare = 32 - 8 * bytes;
const uint at_top = TO_UINT(word) << (spare - (at * bytes & 3) * 8);
return from_int(type < 0 ? TO_INT(at_top) >> spare : TO_INT(at_top >> spare));
}
#define LOAD_INTEGER(buffer, at, type) \
integer_in(LOAD_INT(buffer, (at) * max(type, -type) >> 2), type == -8 ? LOAD_INT(buffer, (at) * 2 + 1) : 0, at, type)
#define STORE_INTEGER(at, x, type) \
if (type == -8) { \
STORE_INT((at) * 2, TO_INT((x).low)); \
STORE_INT((at) * 2 + 1, TO_INT((x).high)); \
} else if (type == -4) { \
STORE_INT(at, TO_INT((x).low)); \
} else if (type == -2 || type == 2) { \
STORE_SHORT(at, (x).low); \
} else { \
STORE_BYTE(at, (x).low); \
}
)";

inline constexpr char convert_kernel[] = R"(
KERNEL
BEGIN
FIND_SOURCE_AND_RESULT(from, to, inside)
Long x = from_int(0);
if (inside && p.source_type == 0) x = from_real(LOAD(in0, from), p.result_type, p.rounds != 0);
if (inside && p.source_type != 0) x = LOAD_INTEGER(in0, from, p.source_type);
if (p.result_type == 0) {
STORE(to, to_real(x));
} else {
STORE_INTEGER(to, x, p.result_type)
}
END
)";

inline constexpr char copy_kernel[] = R"(
KERNEL
BEGIN
FIND_SOURCE_AND_RESULT(from, to, inside)
if (HALVES != 0 && p.walk.wide != 0) {
STORE4(to, inside ? LOAD4(in0, from) : SPLAT(0.0f));
} else if (HALVES != 0) {
STORE(to, inside ? LOAD(in0, from) : 0.0f);
} else if (p.walk.wide != 0) {
STORE_INT4(to, inside ? LOAD_INT4(in0, from) : SPLAT_INT(0));
} else {
STORE_INT(to, inside ? LOAD_INT(in0, from) : 0);
}
END
)";

inline constexpr char common_activation_h[] = R"(
CONSTANT(1, FUNCTIONS)
STRUCT(ActivationSettings) {
float low, high, alpha, beta;
};
#define IS_FUNCTION(position) ((FUNCTIONS >> position & chosen >> position & 1) != 0)
FUNCTION float of_number(int chosen, float x, ActivationSettings f) {
if (IS_FUNCTION(2)) return x < 0.0f ? f.alpha * x : x;
if (IS_FUNCTION(3)) return x < 0.0f ? f.alpha * exp_minus_one(x) : x;
if (IS_FUNCTION(4)) return times_sigmoid(1.0f, x);
if (IS_FUNCTION(5)) return clamp(f.alpha * x + f.beta, 0.0f, 1.0f);
if (IS_FUNCTION(6)) return times_sigmoid(x, x);
if (IS_FUNCTION(7)) return x * clamp(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
if (IS_FUNCTION(8)) {
const float e = exp_minus_one(x + x);
return e / (e + 2.0f);
}
if (IS_FUNCTION(9)) {
const float tail = 0.5f * erfc_of_magnitude(x * 0.707106781f);
return x * (x < 0.0f ? tail : 1.0f - tail);
}
if (IS_FUNCTION(10)) return times_sigmoid(x, x * (1.59576912f + 0.0713548163f * x * x));
if (IS_FUNCTION(11)) {
const float e = exponential(min(x, 20.0f)), n = e * (e + 2.0f);
return x * (n / (n + 2.0f));
}
if (IS_FUNCTION(12)) {
const float e = exponential(-fabs(x));
return max(x, 0.0f) + log_of_ratio(e / (e + 2.0f));
}
if (IS_FUNCTION(13)) return error_function(x);
if (IS_FUNCTION(14)) return exponential(x);
if (IS_FUNCTION(15)) return logarithm(x);
if (IS_FUNCTION(16)) return x < 0.0f ? not_a_number() : sqrt(x);
if (IS_FUNCTION(17)) return 1.0f / x;
if (IS_FUNCTION(18)) return fabs(x);
if (IS_FUNCTION(19)) return -x;
if (IS_FUNCTION(20)) return floor(x);
if (IS_FUNCTION(21)) return ceil(x);
if (IS_FUNCTION(22) || IS_FUNCTION(23)) return sine(x, IS_FUNCTION(23));
if (IS_FUNCTION(24)) return arctangent(x);
if (IS_FUNCTION(25)) return ROUND_TO_EVEN(x);
return min(max(x, f.low), f.high);
}
FUNCTION float activate(float x, ActivationSettings f) {
const float y = of_number(FUNCTIONS, x, f);
return is_nan(x) ? x : y;
}
FUNCTION float4 activate4(float4 x, ActivationSettings f) {
return FLOAT4(activate(x.x, f), activate(x.y, f), activate(x.z, f), activate(x.w, f));
}
)";

inline constexpr char depthwise_sizes_h[] = R"(
STRUCT(DepthwiseSizes) {
ImagePlace source, result, addend;
SlidingWindow window;
int images, quads, adds, bias_offset;
};
SIZES(DepthwiseSizes)
)";

inline constexpr char depthwise_kernel[] = R"(
STRUCT(DepthwiseParameters) {
DepthwiseSizes sizes;
ActivationSettings activation;
};
PARAMETERS(DepthwiseParameters)
#define Quad float4
#define ZERO_QUAD SPLAT(0.0f)
FUNCTION Quad load_pixel(USES_BUFFERS int at) { return LOAD4(in0, at); }
FUNCTION Quad load_weights(USES_BUFFERS int at) { return LOAD4(in1, at); }
FUNCTION Quad load_bias(USES_BUFFERS int at) { return LOAD4(in1, at); }
FUNCTION void store_pixel(USES_BUFFERS int at, Quad values) { STORE4(at, activate4(values, p.activation)); }
FUNCTION Quad finished(USES_BUFFERS Quad sum, int n, int y, int x, int channel) {
const int at = SIZE(addend.offset) + n * SIZE(addend.image) + y * SIZE(addend.row) + x * SIZE(addend.column) + channel;
return SIZE(adds) != 0 ? sum + LOAD4(in2, at) : sum;
}
)";

inline constexpr char depthwise_loops_h[] = R"(
CONSTANT(2, PIXELS)
CONSTANT(3, WIDTH)
CONSTANT(4, STRIDE)
FUNCTION Quad pixel_at(USES_BUFFERS int row_start, int x) {
const Quad loaded = load_pixel(BUFFERS row_start + clamp(x, 0, SIZE(source.width) - 1) * SIZE(source.column));
return is_within(x, SIZE(source.width)) ? loaded : ZERO_QUAD;
}
KERNEL
BEGIN
const int runs = (SIZE(result.width) + PIXELS - 1) / PIXELS, channels = SIZE(quads) * 4;
const int channel = GLOBAL_ID % SIZE(quads) * 4, run = GLOBAL_ID / SIZE(quads), line = run / runs;
const int out_x = run % runs * PIXELS, out_y = line % SIZE(result.height), n = line / SIZE(result.height);
if (n >= SIZE(images)) return;
Quad sums[4];
const Quad bias = SIZE(bias_offset) >= 0 ? load_bias(BUFFERS SIZE(bias_offset) + channel) : ZERO_QUAD;
FOR(i, 4) sums[i] = bias;
const int left = out_x * SIZE(window.stride_x) - SIZE(window.left);
for (int tap_y = 0; tap_y < SIZE(window.rows); ++tap_y) {
const int y = out_y * SIZE(window.stride_y) - SIZE(window.top) + tap_y * SIZE(window.dilation_y);
if (!is_within(y, SIZE(source.height))) continue;
const int row_start = SIZE(source.offset) + n * SIZE(source.image) + y * SIZE(source.row) + channel;
const int weights = tap_y * SIZE(window.columns) * channels + channel;
if (WIDTH > 0) {
FOR(phase, STRIDE) {
Quad inputs[5];
FOR(i, 5) inputs[i] = ZERO_QUAD;
FOR_UP_TO(3, i, PIXELS - 1) inputs[i] = pixel_at(BUFFERS row_start, left + phase + i * STRIDE);
FOR(step, (WIDTH + STRIDE - 1) / STRIDE) {
const int tap = phase + step * STRIDE;
if (tap < WIDTH) {
const Quad newest = pixel_at(BUFFERS row_start, left + tap + (PIXELS - 1) * STRIDE);
const Quad weight = load_weights(BUFFERS weights + tap * channels);
FOR(i, 4) inputs[i] = i == PIXELS - 1 ? newest : inputs[i];
FOR_UP_TO(4, i, PIXELS) {
sums[i] += inputs[i] * weight;
inputs[i] = inputs[i + 1];
}
}
}
}
} else {
for (int tap = 0; tap < SIZE(window.columns); ++tap) {
const Quad weight = load_weights(BUFFERS weights + tap * channels);
const int x = left + tap * SIZE(window.dilation_x), stride = SIZE(window.stride_x);
FOR_UP_TO(4, i, PIXELS) sums[i] += pixel_at(BUFFERS row_start, x + i * stride) * weight;
}
}
}
const int last = SIZE(result.width) - 1;
FOR_UP_TO(4, i, PIXELS) sums[i] = finished(BUFFERS sums[i], n, out_y, min(out_x + i, last), channel);
const int start = SIZE(result.offset) + n * SIZE(result.image) + out_y * SIZE(result.row) + channel, step = SIZE(result.column);
FOR(i, PIXELS) {
if (out_x + i <= last) store_pixel(BUFFERS start + (out_x + i) * step, sums[0]);
FOR(j, 3) sums[j] = sums[j + 1];
}
END
)";

inline constexpr char elementwise_kernel[] = R"(
CONSTANT(2, OPERATORS)
CONSTANT(3, CHAINED)
STRUCT(Link) {
ActivationSettings settings;
int binary, function;
int slots;
float scalar;
};
STRUCT(ElementwiseParameters) {
Walk walk;
Link links[8];
int inputs, link_count, unused_a, unused_b;
};
PARAMETERS(ElementwiseParameters)
FUNCTION int rank_of(float x) { return BITS_OF(x) < 0 ? -(BITS_OF(x) & 0x7FFFFFFF) : BITS_OF(x); }
FUNCTION bool is_below(float a, float b) { return rank_of(a) < rank_of(b); }
FUNCTION float finished(float x, Link link) {
if (link.function == 1 || is_nan(x)) return x;
if (link.function != 2) return of_number(link.function, x, link.settings);
const float raised = is_below(x, link.settings.low) ? link.settings.low : x;
return is_below(link.settings.high, raised) ? link.settings.high : raised;
}
#define IS_OPERATOR(position) ((OPERATORS >> position & 1) != 0 && kind == position)
FUNCTION float combine(int kind, float a, float b) {
if (kind == 0) return a;
if (IS_OPERATOR(7)) return power_of(a, b);
if (IS_OPERATOR(12)) return truncated_remainder(a, b);
if (IS_OPERATOR(13)) return floored_remainder(a, b);
if (kind <= 2 && is_tiny(a) && is_tiny(b)) return from_least_units(in_least_units(a) + (kind == 1 ? 1.0f : -1.0f) * in_least_units(b));
if (kind <= 2) return kind == 1 ? a + b : a - b;
if (kind <= 4) return kind == 3 ? a * b : a / b;
if (kind <= 6) return is_nan(a) || (!is_nan(b) && (kind == 5) == is_below(a, b)) ? a : b;
if (kind == 8) return a < 0.0f ? a * b : a;
if (kind == 11) return b == 0.0f ? 0.0f : a;
const bool is_ordered = !is_nan(a) && !is_nan(b), is_less = is_ordered && is_below(a, b), is_equal = is_ordered && rank_of(a) == rank_of(b);
return (kind == 9 ? is_less : kind == 10 ? is_equal : kind == 14 ? is_less || is_equal : !is_equal) ? 1.0f : 0.0f;
}
FUNCTION float of_link(Link link, float a, float b) { return finished(combine(link.binary, a, b), link); }
#define LOAD_INPUT(buffer, at, stride) (p.walk.wide != 0 && stride != 0 ? LOAD4(buffer, at) : SPLAT(LOAD(buffer, at)))
KERNEL
BEGIN
FIND_PLACES(at)
float4 slots[6], result = SPLAT(0.0f);
FOR(i, 6) slots[i] = result;
slots[0] = LOAD_INPUT(in0, at.y, p.walk.loops[0].strides.y);
if (p.inputs > 1) slots[1] = LOAD_INPUT(in1, at.z, p.walk.loops[0].strides.z);
if (CHAINED != 0 && p.inputs > 2) slots[2] = LOAD_INPUT(in2, at.w, p.walk.loops[0].strides.w);
for (int next = 0; next < (CHAINED != 0 ? p.link_count : 1); ++next) {
Link link;
PICK(link, p.links, next, 8);
float4 a = SPLAT(link.scalar), b = a;
const int first = CHAINED != 0 ? link.slots & 15 : 0, second = CHAINED != 0 ? link.slots >> 4 & 15 : 1;
FOR(i, 6) a = first == i ? slots[i] : a;
FOR(i, 6) b = second == i ? slots[i] : b;
for (int lane = p.walk.wide != 0 ? 0 : 3; lane < 4; ++lane) {
result = FLOAT4(of_link(link, a.w, b.w), result.x, result.y, result.z);
a = a.wxyz;
b = b.wxyz;
}
if (p.walk.wide == 0) result = result.xxxx;
FOR(i, 6) slots[i] = link.slots >> 8 == i ? result : slots[i];
}
if (p.walk.wide != 0) {
STORE4(at.x, result);
} else {
STORE(at.x, result.x);
}
END
)";

inline constexpr char common_filter_h[] = R"(
CONSTANT(1, TAKES_MAX)
CONSTANT(2, WIDE)
STRUCT(FilterShape) {
ImagePlace source, result;
int row_step, column_step, images, channels;
int planar, unused_a, unused_b, unused_c;
};
#define FIND_TAPS(shape, down, across, start, to) \
const int pixels = shape.result.height * shape.result.width, n = GLOBAL_ID / (pixels * shape.channels); \
if (n >= shape.images) return; \
const int pixel = (shape.planar != 0 ? GLOBAL_ID : GLOBAL_ID / shape.channels) % pixels; \
const int channel = (shape.planar != 0 ? GLOBAL_ID / pixels : GLOBAL_ID) % shape.channels * (WIDE != 0 ? 4 : 1); \
const int y = pixel / shape.result.width, x = pixel % shape.result.width; \
const int4 down = LOAD_INT4(in1, y * 4), across = LOAD_INT4(in1, (shape.result.height + x) * 4); \
const int start = place_in(shape.source, n, down.x, across.x, channel), to = place_in(shape.result, n, y, x, channel);
#define TAP_AT(shape, start, i, j) (start + i * shape.row_step * shape.source.row + j * shape.column_step * shape.source.column)
)";

inline constexpr char filter_kernel[] = R"(
STRUCT(FilterParameters) {
FilterShape shape;
};
PARAMETERS(FilterParameters)
KERNEL
BEGIN
FIND_TAPS(p.shape, down, across, start, to)
float4 total = SPLAT(TAKES_MAX != 0 ? -infinity() : 0.0f);
for (int i = 0; i < down.y; ++i) {
const float row_weight = TAKES_MAX != 0 ? 0.0f : LOAD(in1, down.z + i);
for (int j = 0; j < across.y; ++j) {
const int at = TAP_AT(p.shape, start, i, j);
const float4 v = WIDE != 0 ? LOAD4(in0, at) : SPLAT(LOAD(in0, at));
total = TAKES_MAX != 0 ? max_or_nan4(total, v) : total + v * (row_weight * LOAD(in1, across.z + j));
}
}
if (WIDE != 0) {
STORE4(to, total);
} else {
STORE(to, total.x);
}
END
)";

inline constexpr char finish_kernel[] = R"(
STRUCT(FinishParameters) {
ImagePlace result, addend;
ActivationSettings activation;
int result_batch, addend_batch, adds, bias_offset;
int splits, batches, rows, quads;
int columns, scales_offset;
float alpha, beta;
};
PARAMETERS(FinishParameters)
KERNEL
BEGIN
const int column = GLOBAL_ID % p.columns, line = GLOBAL_ID / p.columns, row = line % p.rows, batch = line / p.rows;
if (batch >= p.batches) return;
float sum = 0.0f;
for (int split = 0; split < p.splits; ++split) sum += LOAD(in0, (split * p.batches * p.rows + line) * p.quads * 4 + column);
if (p.scales_offset >= 0) sum *= LOAD(in1, p.scales_offset + batch * p.quads * 4 + column);
if (p.bias_offset >= 0) sum += LOAD(in1, p.bias_offset + batch * p.quads * 4 + column);
sum *= p.alpha;
if (p.adds != 0) sum += p.beta * LOAD(in2, place_of_pixel(p.addend, row, column) + batch * p.addend_batch);
STORE(place_of_pixel(p.result, row, column) + batch * p.result_batch, activate(sum, p.activation));
END
)";

inline constexpr char common_sampling_h[] = R"(
STRUCT(Sampling) {
float4 to_x, to_y;
int height, width;
int border, unused;
};
FUNCTION int brought_inside(int position, int extent, int border) {
if (is_within(position, extent)) return position;
if (border == 0) return -1;
if (border == 1 || extent == 1) return clamp(position, 0, extent - 1);
const int mirror = border == 4 ? 2 * extent - 1 : 2 * extent - 2, period = border == 3 ? extent : border == 4 ? mirror + 1 : mirror;
const int phase = position >= 0 ? position % period : period - 1 - (-1 - position) % period;
return phase < extent ? phase : mirror - phase;
}
FUNCTION float position_by(float4 line, float x, float y) { return clamp(line.x * x + line.y * y + line.z, -1e9f, 1e9f); }
FUNCTION int tap_pixel(float position, int next, int extent, int border) { return brought_inside(TO_INT(floor(position)) + next, extent, border); }
FUNCTION float tap_weight(float position, int next) { return next != 0 ? position - floor(position) : 1.0f - (position - floor(position)); }
)";

inline constexpr char frame_kernel[] = R"(
STRUCT(FrameComponents) {
int first_byte, row_bytes, pixel_bytes, spacing;
int count, table, halves_rows, halves_columns;
};
STRUCT(FrameParameters) {
ImagePlace result;
FrameComponents groups[3];
Sampling sampling;
float4 colors[3];
float4 mean, scale;
int top, left, height, width;
int channels, group_count, shares, unused_a;
int samples_down, samples_across, unused_b, unused_c;
float bar_level, steps_per_unit, zero_point, unused_d;
};
PARAMETERS(FrameParameters)
FUNCTION float byte_at(USES_BUFFERS int at) { return TO_FLOAT(LOAD_INT(in0, at >> 2) >> (at & 3) * 8 & 255); }
FUNCTION float4 sample_at(USES_BUFFERS FrameComponents group, int row, int column) {
const int at = group.first_byte + row * group.row_bytes + column * group.pixel_bytes;
return FLOAT4(byte_at(BUFFERS at), group.count > 1 ? byte_at(BUFFERS at + group.spacing) : 0.0f, group.count > 2 ? byte_at(BUFFERS at + 2 * group.spacing) : 0.0f, 1.0f);
}
FUNCTION float4 resized(USES_BUFFERS FrameComponents group, int y, int x) {
const int4 down = LOAD_INT4(in1, group.table + y * 4), across = LOAD_INT4(in1, group.table + (p.height + x) * 4);
float4 total = SPLAT(0.0f);
for (int i = 0; i < down.y; ++i) {
float4 line = SPLAT(0.0f);
for (int j = 0; j < across.y; ++j) line += sample_at(BUFFERS group, down.x + i, across.x + j) * LOAD(in1, across.z + j);
total += line * LOAD(in1, down.z + i);
}
total.w = 1.0f;
return total * (LOAD(in1, p.shares + y) * LOAD(in1, p.shares + p.height + x));
}
FUNCTION float4 sampled(USES_BUFFERS FrameComponents group, int row, int column) {
const int count = p.samples_down * p.samples_across;
float4 total = SPLAT(0.0f);
for (int i = 0; i < 4 * count; ++i) {
const float u = TO_FLOAT(column) + (TO_FLOAT((i >> 2) % p.samples_across) + 0.5f) / TO_FLOAT(p.samples_across) - 0.5f;
const float v = TO_FLOAT(row) + (TO_FLOAT((i >> 2) / p.samples_across) + 0.5f) / TO_FLOAT(p.samples_down) - 0.5f;
const float x = position_by(p.sampling.to_x, u, v), y = position_by(p.sampling.to_y, u, v);
const int down = tap_pixel(y, i >> 1 & 1, p.sampling.height, p.sampling.border), across = tap_pixel(x, i & 1, p.sampling.width, p.sampling.border);
if (down >= 0 && across >= 0) total += sample_at(BUFFERS group, down >> group.halves_rows, across >> group.halves_columns) * (tap_weight(y, i >> 1 & 1) * tap_weight(x, i & 1));
}
return total / TO_FLOAT(count);
}
KERNEL
BEGIN
const int y = GLOBAL_ID / p.result.width, x = GLOBAL_ID % p.result.width;
if (y >= p.result.height) return;
float4 sums = SPLAT(0.0f);
if (is_within(y - p.top, p.height) && is_within(x - p.left, p.width)) {
for (int g = 0; g < p.group_count; ++g) {
FrameComponents group;
PICK(group, p.groups, g, 3);
const float4 some = p.samples_down > 0 ? sampled(BUFFERS group, y - p.top, x - p.left) : resized(BUFFERS group, y - p.top, x - p.left);
sums = g == 0 ? some : g == 1 ? FLOAT4(sums.x, some.x, some.y, sums.w) : FLOAT4(sums.x, sums.y, some.x, sums.w);
}
}
const float4 inside = clamp(FLOAT4(dot(p.colors[0], sums), dot(p.colors[1], sums), dot(p.colors[2], sums), 0.0f), 0.0f, 255.0f * sums.w);
const float4 values = (inside + (1.0f - sums.w) * p.bar_level - p.mean) * p.scale * p.steps_per_unit + p.zero_point;
const int to = place_in(p.result, 0, y, x, 0);
STORE(to, values.x);
if (p.channels == 1) return;
STORE(to + p.result.channel, values.y);
STORE(to + 2 * p.result.channel, values.z);
END
)";

inline constexpr char product_half_h[] = R"(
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
)";

inline constexpr char product_sizes_h[] = R"(
CONSTANT(2, WINDOWED)
CONSTANT(3, ROWS)
CONSTANT(4, QUADS)
CONSTANT(5, ACROSS)
#define DOWN (GROUP_SIZE / ACROSS)
STRUCT(NextTap) {
int depth, columns, first_pixel;
int right, offset_right;
int down, back, offset_down;
};
STRUCT(ProductSizes) {
ImagePlace a;
SlidingWindow window;
NextTap next;
int out_height, out_width, rows, quads;
int tap_depth, depth, split_depth, batches;
int b_offset, b_batch, b_row, splits;
int out_offset, out_batch, out_row, adds;
int addend_offset, addend_batch, addend_row, unused;
int bias_offset, scales_offset;
int groups_across, groups_down;
int last_row, last_quad, unused_a, unused_b;
};
SIZES(ProductSizes)
)";

inline constexpr char product_reals_h[] = R"(
STRUCT(ProductParameters) {
ProductSizes sizes;
ActivationSettings activation;
float alpha, beta, unused_a, unused_b;
};
PARAMETERS(ProductParameters)
#define Sums float4
#define ZERO_SUMS SPLAT(0.0f)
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
)";

inline constexpr char product_half_h_continued[] = R"(
#define PADDING ZERO_QUAD
#define RUN 4
FUNCTION Quad accumulated(Quad sums, Quad a, Quad b0, Quad b1, Quad b2, Quad b3) {
sums += a.x * b0;
sums += a.y * b1;
sums += a.z * b2;
return sums + a.w * b3;
}
)";

inline constexpr char product_block_h[] = R"(
STRUCT(Block) {
int first_row, first_quad;
int batch, layer;
int begin, end;
};
FUNCTION Block block_of(USES_BUFFERS int group, int rows, int quads) {
const int line = group / SIZE(groups_across);
Block block;
block.first_quad = group % SIZE(groups_across) * quads;
block.first_row = line % SIZE(groups_down) * rows;
block.layer = SIZE(splits) * SIZE(batches) == 1 ? 0 : line / SIZE(groups_down);
block.batch = block.layer % SIZE(batches);
block.begin = SIZE(splits) == 1 ? 0 : block.layer / SIZE(batches) * SIZE(split_depth);
block.end = min(block.begin + SIZE(split_depth), SIZE(depth));
return block;
}
STRUCT(Corner) {
int offset, y, x;
};
FUNCTION Corner corner_of(USES_BUFFERS int batch, int given_row) {
const int row = min(given_row, SIZE(rows) - 1), line = row / SIZE(out_width);
Corner corner;
corner.y = line % SIZE(out_height) * SIZE(window.stride_y) - SIZE(window.top);
corner.x = row % SIZE(out_width) * SIZE(window.stride_x) - SIZE(window.left);
const int pixel = line / SIZE(out_height) * SIZE(a.image) + corner.y * SIZE(a.row) + corner.x * SIZE(a.column);
corner.offset = SIZE(a.offset) + batch * SIZE(a.channel) + (WINDOWED == 0 ? row * SIZE(a.column) : pixel);
return corner;
}
FUNCTION int b_column_of(USES_BUFFERS int batch, int quad) { return SIZE(b_offset) + batch * SIZE(b_batch) + min(quad, SIZE(quads) - 1); }
STRUCT(Tap) {
int down, right, quad;
};
FUNCTION Tap tap_at(USES_BUFFERS int depth) {
const int number = WINDOWED == 0 ? 0 : depth / SIZE(tap_depth);
Tap tap;
tap.down = number / SIZE(window.columns) * SIZE(window.dilation_y);
tap.right = number % SIZE(window.columns) * SIZE(window.dilation_x);
tap.quad = depth - number * SIZE(tap_depth);
return tap;
}
FUNCTION bool is_in_image(USES_BUFFERS int y, int x) { return WINDOWED == 0 || (is_within(y, SIZE(a.height)) && is_within(x, SIZE(a.width))); }
FUNCTION int offset_of(USES_BUFFERS Tap tap) { return tap.down * SIZE(a.row) + tap.right * SIZE(a.column) + tap.quad; }
FUNCTION Column column_of(USES_BUFFERS Block block, int quad) {
return column_at(BUFFERS (block.batch * (SIZE(last_quad) + 1) + min(quad, SIZE(last_quad))) * 4);
}
FUNCTION Sums with_addend_of(USES_BUFFERS Sums sums, Block block, int row, int quad) {
const int at = min(row, SIZE(last_row)) * SIZE(addend_row) + min(quad, SIZE(last_quad)) * 4;
return with_addend(BUFFERS sums, SIZE(addend_offset) + block.batch * SIZE(addend_batch) + at);
}
FUNCTION void write_quad(USES_BUFFERS Sums sums, Block block, int row, int quad) {
if (row <= SIZE(last_row) && quad <= SIZE(last_quad))
store_sums(BUFFERS sums, SIZE(out_offset) + block.layer * SIZE(out_batch) + row * SIZE(out_row) + quad * 4);
}
#define FINISH_TILE(sums, block, row, quad) \
EACH_QUAD(q) { \
const Column column = column_of(BUFFERS block, quad + q * ACROSS); \
EACH_ROW(r) sums[AT(r, q)] = with_column(BUFFERS sums[AT(r, q)], column); \
} \
if (SIZE(adds) != 0) { \
EACH_ROW(r) EACH_QUAD(q) sums[AT(r, q)] = with_addend_of(BUFFERS sums[AT(r, q)], block, row + r * DOWN, quad + q * ACROSS); \
}
)";

inline constexpr char product_in_registers_h[] = R"(
#define EACH_ROW(r) FOR_UP_TO(8, r, ROWS)
#define EACH_QUAD(q) FOR_UP_TO(2, q, QUADS)
#define AT(r, q) (r * 2 + q)
FUNCTION Corner moved(Corner corner, int offset, int down, int right) {
corner.offset += offset;
corner.y += down;
corner.x += right;
return corner;
}
#ifdef UNPACKS_WORDS
#define MULTIPLY(totals, first, last) \
for (int k = first * 4; k < last * 4; ++k) { \
Quad b[2]; \
EACH_QUAD(q) b[q] = LOAD_B(columns[q]); \
EACH_QUAD(q) columns[q] += b_row; \
EACH_ROW(r) { \
const int loaded = LOAD_INT(in0, starts_of_rows[r] * 4 + k) ^ FLIP, a = inside[r] ? loaded : p.padding; \
EACH_QUAD(q) totals[AT(r, q)] = with_words(totals[AT(r, q)], a, b[q]); \
} \
}
#else
#define MULTIPLY(totals, first, last) \
for (int k = first; k < last; ++k) { \
Quad b[8]; \
FOR(i, 4) EACH_QUAD(q) b[AT(i, q)] = LOAD_B(columns[q] + i * b_row); \
EACH_QUAD(q) columns[q] += 4 * b_row; \
EACH_ROW(r) { \
const Quad loaded = LOAD_A(starts_of_rows[r] + k), a = inside[r] ? loaded : PADDING; \
EACH_QUAD(q) totals[AT(r, q)] = accumulated(totals[AT(r, q)], a, b[q], b[2 + q], b[4 + q], b[6 + q]); \
} \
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
const Tap first = tap_at(BUFFERS block.begin);
EACH_ROW(r) {
const Corner corner = corner_of(BUFFERS block.batch, row + r * DOWN);
corners[r] = moved(corner, offset_of(BUFFERS first) - block.begin, first.down, first.right);
}
int column = block.begin / SIZE(tap_depth) % SIZE(window.columns);
int end = WINDOWED == 0 ? block.end : min(block.begin - first.quad + SIZE(tap_depth), block.end);
for (int start = block.begin; start < block.end;) {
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
FOR(r, ROWS) {
EACH_QUAD(q) write_quad(BUFFERS sums[q], block, row + r * DOWN, quad + q * ACROSS);
FOR(i, 14) sums[i] = sums[i + 2];
}
END
)";

inline constexpr char common_bytes_h[] = R"(
#define LOAD_BYTE(buffer, at, flip) ((LOAD_INT(buffer, (at) >> 2) ^ (flip)) << (24 - ((at) & 3) * 8) >> 24)
#define LOAD_BYTE4(buffer, at, flip) bytes_of(LOAD_INT(buffer, (at) >> 2) ^ (flip))
#define STORE_BYTE4(at, values, flip) STORE_INT((at) >> 2, word_of(values) ^ (flip))
FUNCTION int4 bytes_of(int word) { return INT4(word << 24, word << 16, word << 8, word) >> 24; }
FUNCTION int word_of(int4 values) { return (values.x & 255) | (values.y & 255) << 8 | (values.z & 255) << 16 | values.w << 24; }
STRUCT(QuantizedSteps) {
float low, high;
float pivot, nudge;
int zero_point, flip, unused_a, unused_b;
};
FUNCTION int nearest_value(float steps, QuantizedSteps range) {
const float inside = clamp(steps, range.low, range.high);
return TO_INT(ROUND_TO_EVEN(inside + (inside < range.pivot ? -range.nudge : range.nudge))) + range.zero_point;
}
FUNCTION int4 requantized(int4 sums, float4 multipliers, QuantizedSteps range) {
const float4 steps = TO_FLOAT4(sums) * multipliers;
return INT4(nearest_value(steps.x, range), nearest_value(steps.y, range), nearest_value(steps.z, range), nearest_value(steps.w, range));
}
STRUCT(QuantizedArithmetic) {
QuantizedSteps range;
int a_zero, b_zero, a_weight, b_weight;
int a_flip, b_flip, multiplies;
float multiplier;
};
FUNCTION int4 combined_bytes(int4 a, int4 b, QuantizedArithmetic op) {
const int4 first = (a - op.a_zero) * op.a_weight, second = (b - op.b_zero) * op.b_weight;
return requantized(op.multiplies != 0 ? first * second : first + second, SPLAT(op.multiplier), op.range);
}
STRUCT(QuantizedEnding) {
QuantizedSteps range;
QuantizedArithmetic addition;
int result, unused_a, unused_b, unused_c;
};
)";

inline constexpr char int8_depthwise_kernel[] = R"(
STRUCT(Int8DepthwiseParameters) {
DepthwiseSizes sizes;
QuantizedSteps range;
int zero_point, flip, unused_a, unused_b;
};
PARAMETERS(Int8DepthwiseParameters)
#define Quad int4
#define ZERO_QUAD SPLAT_INT(0)
FUNCTION Quad load_pixel(USES_BUFFERS int at) { return LOAD_BYTE4(in0, at, p.flip) - p.zero_point; }
FUNCTION Quad load_weights(USES_BUFFERS int at) { return LOAD_INT4(in1, at) << 16 >> 16; }
FUNCTION Quad load_bias(USES_BUFFERS int at) { return LOAD_INT4(in1, at); }
FUNCTION void store_pixel(USES_BUFFERS int at, Quad values) { STORE_BYTE4(at, values, p.range.flip); }
FUNCTION Quad finished(USES_BUFFERS Quad sum, int n, int y, int x, int channel) {
const int at = SIZE(bias_offset) + SIZE(quads) * 4 + channel;
return requantized(sum, FROM_BITS4(LOAD_INT4(in1, at)), p.range);
}
)";

inline constexpr char int8_direct_kernel[] = R"(
STRUCT(Int8DirectParameters) {
ImagePlace source;
ImagePlace weights;
SlidingWindow window;
int out_height, out_width, rows, groups;
int inputs, outputs, weights_group, zeros_offset;
int image_zero, image_flip, weights_flip, quads;
};
PARAMETERS(Int8DirectParameters)
KERNEL
BEGIN
const int channel = GLOBAL_ID % (p.groups * p.outputs), row = GLOBAL_ID / (p.groups * p.outputs), line = row / p.out_width;
if (row >= p.rows) return;
const int group = channel / p.outputs, column = channel % p.outputs;
const int weights_zero = LOAD_INT(in2, p.zeros_offset + channel);
int sum = 0;
for (int tap = 0; tap < p.window.rows * p.window.columns; ++tap) {
const int tap_y = tap / p.window.columns, tap_x = tap % p.window.columns;
const int y = line % p.out_height * p.window.stride_y - p.window.top + tap_y * p.window.dilation_y;
const int x = row % p.out_width * p.window.stride_x - p.window.left + tap_x * p.window.dilation_x;
if (!is_within(y, p.source.height) || !is_within(x, p.source.width)) continue;
const int pixel = place_in(p.source, line / p.out_height, y, x, group * p.inputs);
const int weights = place_in(p.weights, column, tap_y, tap_x, 0) + group * p.weights_group;
for (int i = 0; i < p.inputs; ++i)
sum += (LOAD_BYTE(in0, pixel + i * p.source.channel, p.image_flip) - p.image_zero) *
(LOAD_BYTE(in1, weights + i * p.weights.channel, p.weights_flip) - weights_zero);
}
STORE_INT(row * p.quads * 4 + channel, sum);
END
)";

inline constexpr char product_dot_by_instruction_h[] = R"(
#ifndef OPENCL
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signed_dot(int a, int b, spirv_literal int packing);
int plus_dot(int sum, int a, int b) { return sum + signed_dot(a, b, 0); }
#elif defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
FUNCTION int plus_dot(int sum, int a, int b) { return sum + arm_dot(as_char4(a), as_char4(b)); }
#elif defined(ON_NVIDIA)
FUNCTION int plus_dot(int sum, int a, int b) {
asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
return sum;
}
#else
FUNCTION int plus_dot(int sum, int a, int b) { return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b)); }
#endif
)";

inline constexpr char product_int8_h[] = R"(
STRUCT(Int8ProductParameters) {
ProductSizes sizes;
QuantizedEnding ending;
int padding, unused_a, unused_b, unused_c;
};
PARAMETERS(Int8ProductParameters)
CONSTANT(1, FLIP)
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
)";

inline constexpr char product_slabs_h[] = R"(
CONSTANT(6, SLAB)
#define B_WIDTH (ACROSS * QUADS)
#define A_SLAB (DOWN * ROWS * SLAB)
#define B_SLAB (4 * SLAB * B_WIDTH)
#define A_LOADS (A_SLAB / GROUP_SIZE)
#define B_LOADS (B_SLAB / GROUP_SIZE)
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
#define PREPARE_TO_FETCH(block, thread) \
const int b_row = SIZE(b_row), b_depth = block.begin * 4 + thread / B_WIDTH; \
int b_at = b_column_of(BUFFERS block.batch, block.first_quad + thread % B_WIDTH) + b_depth * b_row; \
const bool has_whole_slabs = SIZE(split_depth) % SLAB == 0 && SIZE(depth) % SLAB == 0; \
const Tap step = tap_at(BUFFERS SLAB); \
Tap tap = tap_at(BUFFERS block.begin + thread % SLAB); \
Corner corners[A_LOADS]; \
Quad next_a[A_LOADS], next_b[B_LOADS]; \
FOR(i, A_LOADS) corners[i] = corner_of(BUFFERS block.batch, block.first_row + (thread + i * GROUP_SIZE) / SLAB);
#define FETCH(block, thread, start) \
{ \
const bool has_depth = has_whole_slabs || start + thread % SLAB < block.end; \
const int offset = offset_of(BUFFERS tap); \
FOR(i, A_LOADS) { \
next_a[i] = PADDING; \
if (has_depth && is_in_image(BUFFERS corners[i].y + tap.down, corners[i].x + tap.right)) \
next_a[i] = LOAD_A(corners[i].offset + offset); \
} \
tap = moved_on(BUFFERS tap, step); \
FOR(i, B_LOADS) { \
const int depth = (start) * 4 + (thread + i * GROUP_SIZE) / B_WIDTH; \
next_b[i] = ZERO_QUAD; \
if (has_whole_slabs || depth < block.end * 4) next_b[i] = LOAD_B(b_at); \
b_at += GROUP_SIZE / B_WIDTH * b_row; \
} \
}
)";

inline constexpr char product_in_local_memory_h[] = R"(
#define EACH_ROW(r) FOR(r, ROWS)
#define EACH_QUAD(q) FOR(q, QUADS)
#define AT(r, q) (r * QUADS + q)
KERNEL
SHARED Quad a_slabs[2 * A_SLAB];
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
)";

inline constexpr char int8_filter_kernel[] = R"(
STRUCT(Int8FilterParameters) {
FilterShape shape;
QuantizedSteps range;
int zero_point, flip, unused_a, unused_b;
};
PARAMETERS(Int8FilterParameters)
KERNEL
BEGIN
FIND_TAPS(p.shape, down, across, start, to)
int4 total = SPLAT_INT(TAKES_MAX != 0 ? -0x7FFFFFFF - 1 : 0);
for (int i = 0; i < down.y; ++i) {
const int row_weight = TAKES_MAX != 0 ? 0 : LOAD_INT(in1, down.z + i);
for (int j = 0; j < across.y; ++j) {
const int at = TAP_AT(p.shape, start, i, j);
const int4 v = (WIDE != 0 ? LOAD_BYTE4(in0, at, p.flip) : SPLAT_INT(LOAD_BYTE(in0, at, p.flip))) - p.zero_point;
total = TAKES_MAX != 0 ? max(total, v) : total + v * (row_weight * LOAD_INT(in1, across.z + j));
}
}
const int4 values = requantized(total, SPLAT(LOAD(in1, down.w + across.w)), p.range);
if (WIDE != 0) {
STORE_BYTE4(to, values, p.range.flip);
} else {
STORE_BYTE(to, values.x ^ p.range.flip);
}
END
)";

inline constexpr char int8_finish_kernel[] = R"(
STRUCT(Int8FinishParameters) {
ImagePlace result, addend;
QuantizedEnding ending;
int result_batch, addend_batch, adds, columns;
int splits, batches, rows, quads;
int bias_offset, scales_offset, zeros_offset;
int has_row_sums;
};
PARAMETERS(Int8FinishParameters)
KERNEL
BEGIN
const int column = GLOBAL_ID % p.columns, line = GLOBAL_ID / p.columns, row = line % p.rows, batch = line / p.rows;
if (batch >= p.batches) return;
const int entry = batch * p.quads * 4 + column;
int sum = LOAD_INT(in1, p.bias_offset + entry);
for (int split = 0; split < p.splits; ++split) {
const int start = (split * p.batches * p.rows + line) * p.quads * 4;
sum += LOAD_INT(in0, start + column);
if (p.has_row_sums != 0) sum -= LOAD_INT(in1, p.zeros_offset + entry) * LOAD_INT(in0, start + p.columns);
}
const int to = place_of_pixel(p.result, row, column) + batch * p.result_batch;
const float multiplier = FROM_BITS(LOAD_INT(in1, p.scales_offset + entry));
if (p.ending.result == 1) STORE_INT(to, sum);
if (p.ending.result == 2) STORE(to, TO_FLOAT(sum) * multiplier);
if (p.ending.result != 0) return;
int4 value = requantized(SPLAT_INT(sum), SPLAT(multiplier), p.ending.range);
if (p.adds != 0) {
const int at = place_of_pixel(p.addend, row, column) + batch * p.addend_batch;
value = combined_bytes(value, SPLAT_INT(LOAD_BYTE(in2, at, p.ending.addition.b_flip)), p.ending.addition);
}
STORE_BYTE(to, value.x ^ p.ending.range.flip);
END
)";

inline constexpr char product_dot_by_parts_h[] = R"(
#define UNPACKS_WORDS
FUNCTION int plus_dot(int sum, int a, int b) {
const int4 products = bytes_of(a) * bytes_of(b);
return sum + products.x + products.y + products.z + products.w;
}
)";

inline constexpr char integers_kernel[] = R"(
STRUCT(IntegerParameters) {
Walk walk;
int4 types;
int4 bounds;
int binary, unary;
int unused_a, unused_b;
};
PARAMETERS(IntegerParameters)
FUNCTION Long raised(Long given, Long exponent) {
Long base = either(is_negative(exponent), quotient(from_int(1), given), given), result = from_int(1);
for (Long rest = magnitude_of(exponent); !is_zero(rest); rest = long_of(rest.low >> 1 | rest.high << 31, rest.high >> 1)) {
if ((rest.low & 1u) != 0u) result = times(result, base);
base = times(base, base);
}
return result;
}
FUNCTION Long combine(int kind, Long a, Long b) {
if (kind <= 2) return plus(a, either(kind == 1, b, negated(b)));
if (kind == 3 || kind == 8) return either(kind == 3 || is_negative(a), times(a, b), a);
if (kind == 5) return lesser(a, b);
if (kind == 6) return greater(a, b);
if (kind == 7) return raised(a, b);
if (kind == 9 || kind == 14) return from_int((kind == 9 ? is_less(a, b) : !is_less(b, a)) ? 1 : 0);
if (kind == 10 || kind == 15) return from_int(are_equal(a, b) == (kind == 10) ? 1 : 0);
if (kind == 11) return either(is_zero(b), b, a);
const Long whole = quotient(a, b), rest = plus(a, negated(times(whole, b)));
if (kind == 4) return whole;
return either(kind == 13 && !is_zero(rest) && is_negative(rest) != is_negative(b), plus(rest, b), rest);
}
KERNEL
BEGIN
FIND_PLACES(at)
Long x = LOAD_INTEGER(in0, at.y, p.types.y);
if (p.binary != 0) x = combine(p.binary, x, LOAD_INTEGER(in1, at.z, p.types.z));
const Long low = long_of(TO_UINT(p.bounds.x), TO_UINT(p.bounds.y)), high = long_of(TO_UINT(p.bounds.z), TO_UINT(p.bounds.w));
if (p.unary == 1) x = lesser(greater(x, low), high);
if (p.unary == 18) x = magnitude_of(x);
if (p.unary == 19) x = negated(x);
STORE_INTEGER(at.x, x, p.types.x)
END
)";

inline constexpr char common_runs_h[] = R"(
STRUCT(RunShape) {
int4 loops[4];
int source_offset, result_offset, source_step, result_step;
int count, part_count, sharers, interleaved;
int cut_loop, unused_a, unused_b, unused_c;
};
STRUCT(Share) {
int from, to, other;
int count;
int turn;
int spacing;
bool leads;
};
FUNCTION Share share_of(RunShape shape, int group, int thread) {
const int runs = GROUP_SIZE / shape.sharers;
Share share;
share.spacing = shape.interleaved != 0 ? runs : 1;
share.turn = thread / share.spacing % shape.sharers;
share.from = shape.source_offset;
share.to = shape.result_offset;
share.other = 0;
share.count = shape.count;
int rest = group * runs + (shape.interleaved != 0 ? thread % runs : thread / shape.sharers);
FOR(level, 4) {
const int4 loop = shape.loops[level];
const int position = rest % loop.x;
rest /= loop.x;
share.from += position * loop.y;
share.to += position * loop.z;
share.other += position * loop.w;
if (level == shape.cut_loop) share.count = min(shape.count - position * shape.part_count, shape.part_count);
}
if (rest > 0) share.count = 0;
share.leads = rest == 0 && share.turn == 0;
return share;
}
#define FOR_EACH_TURN(i, share) for (int i = share.turn; i < share.count; i += p.runs.sharers)
#define VALUE_AT(share, i) LOAD(in0, share.from + i * p.runs.source_step)
#define LEADER_OF(share) (LOCAL_ID - share.turn * share.spacing)
#define IN_A_TREE(share, combine) \
for (int gap = GROUP_SIZE / 2; gap > 0; gap /= 2) { \
BARRIER(); \
const int other = LOCAL_ID + gap * share.spacing; \
if (share.turn < gap && gap < p.runs.sharers) { combine; } \
}
)";

inline constexpr char normalize_kernel[] = R"(
STRUCT(NormalizeParameters) {
RunShape runs;
ActivationSettings activation;
int scale_offset, shift_offset, affine_step, centers;
float epsilon, unused_a, unused_b, unused_c;
};
PARAMETERS(NormalizeParameters)
KERNEL
SHARED float sums[GROUP_SIZE];
SHARED float squares[GROUP_SIZE];
BEGIN
const Share share = share_of(p.runs, GROUP_ID, LOCAL_ID);
const float count = TO_FLOAT(p.runs.count);
float total = 0.0f;
if (p.centers != 0) FOR_EACH_TURN(i, share) total += VALUE_AT(share, i);
sums[LOCAL_ID] = total;
IN_A_TREE(share, sums[LOCAL_ID] += sums[other])
BARRIER();
const float mean = sums[LEADER_OF(share)] / count;
total = 0.0f;
FOR_EACH_TURN(i, share) {
const float centered = VALUE_AT(share, i) - mean;
total += centered * centered;
}
squares[LOCAL_ID] = total;
IN_A_TREE(share, squares[LOCAL_ID] += squares[other])
BARRIER();
const float factor = 1.0f / sqrt(squares[LEADER_OF(share)] / count + p.epsilon);
FOR_EACH_TURN(i, share) {
float y = (VALUE_AT(share, i) - mean) * factor;
if (p.scale_offset >= 0) y *= LOAD(in1, p.scale_offset + share.other + i * p.affine_step);
if (p.shift_offset >= 0) y += LOAD(in2, p.shift_offset + share.other + i * p.affine_step);
STORE(share.to + i * p.runs.result_step, activate(y, p.activation));
}
END
)";

inline constexpr char positions_kernel[] = R"(
STRUCT(PositionParameters) {
int4 axes[8];
int offset, row_step, axis_step, depth;
int rows, threads, list_offset, unused;
};
PARAMETERS(PositionParameters)
KERNEL
BEGIN
if (GLOBAL_ID >= p.threads) return;
int4 report = INT4(0, 0, -1, 0);
for (int row = GLOBAL_ID; row < p.rows; row += p.threads) {
int position = 0;
FOR_UP_TO(8, axis, p.depth) {
const int at = (p.offset + row * p.row_step + axis * p.axis_step) * 2, extent = p.axes[axis].x;
const int low = LOAD_INT(in0, at), high = LOAD_INT(in0, at + 1), from_front = low < 0 ? low + extent : low;
if (high == low >> 31 && is_within(from_front, extent)) {
position += from_front * p.axes[axis].y;
} else if (report.z < 0) {
report = INT4(low, high, axis, 0);
}
}
STORE_INT(p.list_offset + row, position);
}
STORE_INT4(GLOBAL_ID * 4, report);
END
)";

inline constexpr char product_float_h[] = R"(
#define Quad float4
#define ZERO_QUAD SPLAT(0.0f)
#define PADDING ZERO_QUAD
#define LOAD_A(quad) LOAD_QUAD(in0, quad)
#define LOAD_B(quad) LOAD_QUAD(in1, quad)
FUNCTION Sums accumulated(Sums sums, Quad a, Quad b0, Quad b1, Quad b2, Quad b3) {
sums += a.x * b0;
sums += a.y * b1;
sums += a.z * b2;
return sums + a.w * b3;
}
)";

inline constexpr char quantize_kernel[] = R"(
CONSTANT(1, KIND)
STRUCT(QuantizeParameters) {
Walk walk;
QuantizedArithmetic op;
};
PARAMETERS(QuantizeParameters)
FUNCTION int quantized(USES_BUFFERS float x) {
if (is_nan(x)) return -128;
const int guess = nearest_value(x * p.op.multiplier, p.op.range);
if (guess > -128 && x < LOAD(in2, guess + 128)) return guess - 1;
return guess < 127 && x >= LOAD(in2, guess + 129) ? guess + 1 : guess;
}
#define LOAD_VALUES(buffer, at, stride, flip) (wide && stride != 0 ? LOAD_BYTE4(buffer, at, flip) : SPLAT_INT(LOAD_BYTE(buffer, at, flip)))
KERNEL
BEGIN
FIND_PLACES(at)
const bool wide = p.walk.wide != 0;
const int4 strides = p.walk.loops[0].strides;
int4 y;
if (KIND == 0) {
const float4 x = wide && strides.y != 0 ? LOAD4(in0, at.y) : SPLAT(LOAD(in0, at.y));
y = SPLAT_INT(quantized(BUFFERS x.x));
if (wide) y = INT4(y.x, quantized(BUFFERS x.y), quantized(BUFFERS x.z), quantized(BUFFERS x.w));
} else {
const int4 a = LOAD_VALUES(in0, at.y, strides.y, p.op.a_flip);
if (KIND == 3) {
y = combined_bytes(a, LOAD_VALUES(in1, at.z, strides.z, p.op.b_flip), p.op);
} else {
y = INT4(LOAD_INT(in2, a.x + 128), LOAD_INT(in2, a.y + 128), LOAD_INT(in2, a.z + 128), LOAD_INT(in2, a.w + 128));
}
}
if (KIND == 1 && wide) STORE4(at.x, FROM_BITS4(y));
if (KIND == 1 && !wide) STORE(at.x, FROM_BITS(y.x));
if (KIND != 1 && wide) STORE_BYTE4(at.x, y, p.op.range.flip);
if (KIND != 1 && !wide) STORE_BYTE(at.x, y.x ^ p.op.range.flip);
END
)";

inline constexpr char reduce_kernel[] = R"(
CONSTANT(1, KIND)
STRUCT(ReduceParameters) {
RunShape runs;
float scale, unused_a, unused_b, unused_c;
};
PARAMETERS(ReduceParameters)
FUNCTION bool wins(float value, int position, float best, int best_position) {
if (position < 0 || best_position < 0) return position >= 0;
if (is_nan(value) || is_nan(best)) return is_nan(value) && (!is_nan(best) || position < best_position);
return value > best || (value == best && (KIND == 5) == (position > best_position));
}
FUNCTION float combine(float a, float b) { return KIND <= 1 ? a + b : KIND == 2 ? max_or_nan(a, b) : min_or_nan(a, b); }
KERNEL
SHARED float values[GROUP_SIZE];
SHARED int positions[GROUP_SIZE];
BEGIN
const Share share = share_of(p.runs, GROUP_ID, LOCAL_ID);
float total = KIND <= 1 ? 0.0f : KIND == 3 ? infinity() : -infinity();
int best = -1;
FOR_EACH_TURN(i, share) {
const float value = VALUE_AT(share, i);
if (KIND < 4) {
total = combine(total, value);
} else if (wins(value, i, total, best)) {
total = value;
best = i;
}
}
values[LOCAL_ID] = total;
positions[LOCAL_ID] = best;
IN_A_TREE(share, if (KIND < 4) {
values[LOCAL_ID] = combine(values[LOCAL_ID], values[other]);
} else if (wins(values[other], positions[other], values[LOCAL_ID], positions[LOCAL_ID])) {
values[LOCAL_ID] = values[other];
positions[LOCAL_ID] = positions[other];
})
if (share.leads && KIND < 4) STORE(share.to, values[LOCAL_ID] * p.scale);
if (share.leads && KIND >= 4) {
STORE_INT(share.to * 2, positions[LOCAL_ID]);
STORE_INT(share.to * 2 + 1, 0);
}
END
)";

inline constexpr char reduce_integers_kernel[] = R"(
STRUCT(IntegerReduceParameters) {
RunShape runs;
int kind, source_type, result_type, divisor;
};
PARAMETERS(IntegerReduceParameters)
STRUCT(Finding) {
Long value;
int position;
};
FUNCTION Finding combined(int kind, Finding a, Finding b) {
const bool is_better = kind == 3 ? is_less(b.value, a.value) : is_less(a.value, b.value);
const bool wins_tie = are_equal(a.value, b.value) && (kind == 5) == (b.position > a.position);
if (b.position < 0) return a;
if (a.position < 0 || (kind > 1 && (is_better || wins_tie))) return b;
if (kind <= 1) a.value = plus(a.value, b.value);
return a;
}
KERNEL
SHARED Finding findings[GROUP_SIZE];
BEGIN
const Share share = share_of(p.runs, GROUP_ID, LOCAL_ID);
Finding total, next;
total.value = from_int(0);
total.position = -1;
FOR_EACH_TURN(i, share) {
next.value = LOAD_INTEGER(in0, share.from + i * p.runs.source_step, p.source_type);
next.position = i;
total = combined(p.kind, total, next);
}
findings[LOCAL_ID] = total;
IN_A_TREE(share, findings[LOCAL_ID] = combined(p.kind, findings[LOCAL_ID], findings[other]))
if (!share.leads) return;
total = findings[LOCAL_ID];
const Long result = either(p.kind >= 4, from_int(total.position), quotient(total.value, from_int(p.divisor)));
STORE_INTEGER(share.to, result, p.result_type)
END
)";

inline constexpr char softmax_kernel[] = R"(
CONSTANT(1, LOGARITHM)
STRUCT(SoftmaxParameters) {
RunShape runs;
};
PARAMETERS(SoftmaxParameters)
KERNEL
SHARED float peaks[GROUP_SIZE];
SHARED float totals[GROUP_SIZE];
BEGIN
const Share share = share_of(p.runs, GROUP_ID, LOCAL_ID);
const int leader = LEADER_OF(share);
float peak = -infinity();
FOR_EACH_TURN(i, share) peak = max_or_nan(peak, VALUE_AT(share, i));
peaks[LOCAL_ID] = peak;
IN_A_TREE(share, peaks[LOCAL_ID] = max_or_nan(peaks[LOCAL_ID], peaks[other]))
BARRIER();
peak = peaks[leader];
float total = 0.0f;
FOR_EACH_TURN(i, share) total += exponential(VALUE_AT(share, i) - peak);
totals[LOCAL_ID] = total;
IN_A_TREE(share, totals[LOCAL_ID] += totals[other])
BARRIER();
const float correction = is_nan(peak) ? peak : LOGARITHM != 0 ? logarithm(totals[leader]) : 1.0f / totals[leader];
FOR_EACH_TURN(i, share) {
const float x = VALUE_AT(share, i) - peak;
STORE(share.to + i * p.runs.result_step, LOGARITHM != 0 ? x - correction : exponential(x) * correction);
}
END
)";

inline constexpr char top_k_kernel[] = R"(
STRUCT(TopKParameters) {
int4 source, positions, values;
int rows, count, k, largest;
int picks, unused_a, unused_b, unused_c;
};
PARAMETERS(TopKParameters)
FUNCTION int place_of(int4 place, int row, int i) { return place.x + row * place.y + i * place.z; }
FUNCTION int merit_of(USES_BUFFERS int row, int i) {
const float x = LOAD(in0, place_of(p.source, row, i));
const int rank = is_nan(x) ? 0x7FFFFFFF : BITS_OF(x) < 0 ? -(BITS_OF(x) & 0x7FFFFFFF) : BITS_OF(x);
return p.largest != 0 ? rank : -rank;
}
KERNEL
BEGIN
const int length = p.picks != 0 ? p.k : p.count, row = GLOBAL_ID / length, own = GLOBAL_ID % length;
if (row >= p.rows) return;
if (p.picks != 0) {
const int position = LOAD_INT(in1, place_of(p.positions, row, own) * 2);
STORE(place_of(p.values, row, own), LOAD(in0, place_of(p.source, row, position)));
return;
}
const int merit = merit_of(BUFFERS row, own);
int place = 0;
for (int i = 0; i < p.count && place < p.k; ++i) {
const int other = merit_of(BUFFERS row, i);
place += other > merit || (other == merit && i < own) ? 1 : 0;
}
if (place >= p.k) return;
STORE_INT(place_of(p.positions, row, place) * 2, own);
STORE_INT(place_of(p.positions, row, place) * 2 + 1, 0);
END
)";

inline constexpr char warp_kernel[] = R"(
STRUCT(WarpParameters) {
ImagePlace image, result;
Sampling sampling;
int images, channels, is_nearest;
float fill;
};
PARAMETERS(WarpParameters)
KERNEL
BEGIN
const int channel = GLOBAL_ID % p.channels, pixel = GLOBAL_ID / p.channels, line = pixel / p.result.width;
const int n = line / p.result.height, row = line % p.result.height, column = pixel % p.result.width;
if (n >= p.images) return;
float x = position_by(p.sampling.to_x, TO_FLOAT(column), TO_FLOAT(row)), y = position_by(p.sampling.to_y, TO_FLOAT(column), TO_FLOAT(row));
if (p.is_nearest != 0) {
x = floor(x + 0.5f);
y = floor(y + 0.5f);
}
float total = 0.0f;
for (int tap = 0; tap < 4; ++tap) {
const int down = tap_pixel(y, tap >> 1, p.sampling.height, p.sampling.border), across = tap_pixel(x, tap & 1, p.sampling.width, p.sampling.border);
const float weight = tap_weight(y, tap >> 1) * tap_weight(x, tap & 1);
if (weight != 0.0f) total += weight * (down < 0 || across < 0 ? p.fill : LOAD(in0, place_in(p.image, n, down, across, channel)));
}
STORE(place_in(p.result, n, row, column, channel), total);
END
)";

inline constexpr char common_winograd_h[] = R"(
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
FUNCTION float point_of(int position) {
const float magnitude = SIDE == 2 ? 1.0f : position < 3 ? ROOT_HALF : ROOT_TWO;
return position % 2 == 1 ? magnitude : -magnitude;
}
STRUCT(TileRow) {
int y;
int element;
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
)";

inline constexpr char winograd_input_kernel[] = R"(
FUNCTION float weight_of(int y, int i) {
if (y == 0 || y == SPAN - 1) return SIDE == 4 ? (i / 2 == 1 ? -2.5f : 1.0f) : i == 1 || i == 2 ? -1.0f : 1.0f;
const float factor = SIDE == 2 || i > 2 ? 1.0f : y < 3 ? -2.0f : -0.5f;
return i % 2 == 1 ? factor * point_of(y) : factor;
}
KERNEL
BEGIN
const TileRow row = tile_row_of(BUFFERS GLOBAL_ID);
if (row.y >= SPAN) return;
const int top = row.top - SIZE(top), left = row.left - SIZE(left), width = SIZE(pixels.width), column = SIZE(pixels.column);
const int start = SIZE(pixels.offset) + row.image * SIZE(pixels.image) + row.channel;
float4 d[6];
FOR(x, 6) d[x] = SPLAT(0.0f);
const int last = row.y == SPAN - 1 ? SPAN - 1 : SPAN - 2, step = row.y == 0 || row.y == SPAN - 1 ? 2 : 1;
for (int i = min(row.y, 1); i <= last; i += step) {
if (!is_within(top + i, SIZE(pixels.height))) continue;
const int line = start + (top + i) * SIZE(pixels.row);
const float weight = weight_of(row.y, i);
FOR_UP_TO(6, x, SPAN) d[x] += weight * LOAD4(in0, line + clamp(left + x, 0, width - 1) * column);
}
FOR_UP_TO(6, x, SPAN) d[x] = is_within(left + x, width) ? d[x] : SPLAT(0.0f);
const int position = SIZE(tiles) * SIZE(quads) * 4, to = row.y * SPAN * position + row.element * 4;
if (SIDE == 2) {
STORE4(to, d[0] - d[2]);
STORE4(to + position, d[2] + d[1]);
STORE4(to + 2 * position, d[2] - d[1]);
STORE4(to + 3 * position, d[3] - d[1]);
return;
}
STORE4(to, d[0] + d[4] - 2.5f * d[2]);
STORE4(to + 5 * position, d[1] + d[5] - 2.5f * d[3]);
const float4 even_a = d[4] - 2.0f * d[2], odd_a = ROOT_HALF * (d[3] - 2.0f * d[1]);
STORE4(to + position, even_a + odd_a);
STORE4(to + 2 * position, even_a - odd_a);
const float4 even_b = d[4] - 0.5f * d[2], odd_b = ROOT_TWO * (d[3] - 0.5f * d[1]);
STORE4(to + 3 * position, even_b + odd_b);
STORE4(to + 4 * position, even_b - odd_b);
END
)";

inline constexpr char winograd_output_kernel[] = R"(
FUNCTION float weight_of(int y, int i) {
if (i == 0 || i == SPAN - 1) return 1.0f;
const float square = y < 2 ? 1.0f : i < 3 ? 0.5f : 2.0f;
return y % 2 == 1 ? square * point_of(i) : square;
}
KERNEL
BEGIN
const TileRow row = tile_row_of(BUFFERS GLOBAL_ID);
const int y = row.top + row.y, position = SIZE(tiles) * SIZE(quads) * 4;
if (row.y >= SIDE || y >= SIZE(pixels.height)) return;
float4 m[6];
FOR(x, 6) m[x] = SPLAT(0.0f);
for (int i = min(row.y, 1); i <= (row.y == SIDE - 1 ? SPAN - 1 : SPAN - 2); ++i) {
const float weight = weight_of(row.y, i);
FOR_UP_TO(6, x, SPAN) m[x] += weight * LOAD4(in0, (i * SPAN + x) * position + row.element * 4);
}
int largest = 0;
FOR_UP_TO(6, x, SPAN) largest = max(largest, BITS_OF(m[x].x) & 0x7FFFFFFF);
const float4 even_a = m[1] + m[2], odd_a = (SIDE == 2 ? 1.0f : ROOT_HALF) * (m[1] - m[2]);
const float4 even_b = m[3] + m[4], odd_b = ROOT_TWO * (m[3] - m[4]);
float4 sums[4];
sums[0] = SIDE == 2 ? m[0] + even_a : m[0] + even_a + even_b;
sums[1] = odd_a + (SIDE == 2 ? m[3] : odd_b);
sums[2] = 0.5f * even_a + 2.0f * even_b;
sums[3] = 0.5f * odd_a + 2.0f * odd_b + m[5];
const int last = SIZE(pixels.width) - 1;
if (SIZE(bias_offset) >= 0) {
const float4 bias = LOAD4(in1, SIZE(bias_offset) + row.channel);
FOR(x, 4) sums[x] += bias;
}
if (SIZE(adds) != 0) {
const int line = SIZE(addend.offset) + row.image * SIZE(addend.image) + y * SIZE(addend.row) + row.channel, step = SIZE(addend.column);
FOR_UP_TO(4, x, SIDE) sums[x] += LOAD4(in2, line + min(row.left + x, last) * step);
}
const int line = SIZE(pixels.offset) + row.image * SIZE(pixels.image) + y * SIZE(pixels.row) + row.channel, step = SIZE(pixels.column);
FOR(x, SIDE) {
const float4 result = activate4(sums[0], p.activation);
FOR(i, 3) sums[i] = sums[i + 1];
if (row.left + x <= last) STORE4(line + (row.left + x) * step, largest >= 0x7F800000 ? SPLAT(not_a_number()) : result);
}
END
)";

inline constexpr char winograd_repair_kernel[] = R"(
STRUCT(RepairParameters) {
ImagePlace source, pixels, addend;
ActivationSettings activation;
int side, tiles_across, images, quads;
int top, left, adds, bias_offset;
int input_quads, weights_offset, unused_a, unused_b;
};
PARAMETERS(RepairParameters)
KERNEL
BEGIN
const int run = GLOBAL_ID / p.quads, line = run / p.tiles_across, n = line / p.pixels.height;
if (n >= p.images) return;
const int channel = GLOBAL_ID % p.quads * 4, y = line % p.pixels.height, left = run % p.tiles_across * p.side;
if (!is_nan(LOAD_RESULT(place_in(p.pixels, n, y, left, channel)))) return;
const int outputs = p.quads * 4;
for (int x = left; x < min(left + p.side, p.pixels.width); ++x) {
float4 sum = p.bias_offset >= 0 ? LOAD4(in1, p.bias_offset + channel) : SPLAT(0.0f);
if (p.adds != 0) sum += LOAD4(in2, place_in(p.addend, n, y, x, channel));
for (int tap = 0; tap < 9; ++tap) {
const int in_y = y + tap / 3 - p.top, in_x = x + tap % 3 - p.left;
if (!is_within(in_y, p.source.height) || !is_within(in_x, p.source.width)) continue;
const int pixel = place_in(p.source, n, in_y, in_x, 0);
for (int quad = 0; quad < p.input_quads; ++quad) {
const float4 v = LOAD4(in0, pixel + quad * 4);
const int at = p.weights_offset + (tap * p.input_quads + quad) * 4 * outputs + channel;
sum += v.x * LOAD4(in1, at) + v.y * LOAD4(in1, at + outputs) + v.z * LOAD4(in1, at + 2 * outputs) + v.w * LOAD4(in1, at + 3 * outputs);
}
}
STORE4(place_in(p.pixels, n, y, x, channel), activate4(sum, p.activation));
}
END
)";

inline constexpr const char* opencl_sources[][10] = {
    {prelude_opencl_h, common_basics_h, common_math_h, attention_kernel},
    {prelude_opencl_h, common_basics_h, common_walk_h, common_copy_h, common_long_h, convert_kernel},
    {prelude_opencl_h, common_basics_h, common_walk_h, common_copy_h, copy_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, depthwise_sizes_h, depthwise_kernel, depthwise_loops_h},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, common_walk_h, elementwise_kernel},
    {prelude_opencl_h, common_basics_h, common_filter_h, filter_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, finish_kernel},
    {prelude_opencl_h, common_basics_h, common_sampling_h, frame_kernel},
    {prelude_opencl_h, common_basics_h, product_half_h, common_math_h, common_activation_h, product_sizes_h, product_reals_h, product_half_h_continued, product_block_h, product_in_registers_h},
    {prelude_opencl_h, common_basics_h, common_bytes_h, depthwise_sizes_h, int8_depthwise_kernel, depthwise_loops_h},
    {prelude_opencl_h, common_basics_h, common_bytes_h, int8_direct_kernel},
    {prelude_opencl_h, common_basics_h, product_dot_by_instruction_h, common_bytes_h, product_sizes_h, product_int8_h, product_block_h, product_slabs_h, product_in_local_memory_h},
    {prelude_opencl_h, common_basics_h, product_dot_by_instruction_h, common_bytes_h, product_sizes_h, product_int8_h, product_block_h, product_in_registers_h},
    {prelude_opencl_h, common_basics_h, common_bytes_h, common_filter_h, int8_filter_kernel},
    {prelude_opencl_h, common_basics_h, common_bytes_h, int8_finish_kernel},
    {prelude_opencl_h, common_basics_h, common_bytes_h, product_dot_by_parts_h, product_sizes_h, product_int8_h, product_block_h, product_slabs_h, product_in_local_memory_h},
    {prelude_opencl_h, common_basics_h, common_bytes_h, product_dot_by_parts_h, product_sizes_h, product_int8_h, product_block_h, product_in_registers_h},
    {prelude_opencl_h, common_basics_h, common_long_h, common_walk_h, integers_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, common_runs_h, normalize_kernel},
    {prelude_opencl_h, common_basics_h, positions_kernel},
    {},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, product_sizes_h, product_reals_h, product_float_h, product_block_h, product_slabs_h, product_in_local_memory_h},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, product_sizes_h, product_reals_h, product_float_h, product_block_h, product_in_registers_h},
    {prelude_opencl_h, common_basics_h, common_bytes_h, common_walk_h, quantize_kernel},
    {prelude_opencl_h, common_basics_h, common_runs_h, reduce_kernel},
    {prelude_opencl_h, common_basics_h, common_long_h, common_runs_h, reduce_integers_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_runs_h, softmax_kernel},
    {prelude_opencl_h, common_basics_h, top_k_kernel},
    {prelude_opencl_h, common_basics_h, common_sampling_h, warp_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, common_winograd_h, winograd_input_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, common_winograd_h, winograd_output_kernel},
    {prelude_opencl_h, common_basics_h, common_math_h, common_activation_h, winograd_repair_kernel},
};

}  // namespace tenon::detail::gpu
