// The text of each kernel, in pieces, for OpenCL.
// Generated from kernels/ by tools/embed_kernels.py. Do not edit.
// clang-format off
#pragma once

#include <cstdint>

namespace tenon::detail::gpu {

inline constexpr char opencl_h[] = R"(
#define CONSTANT(number, name) enum { name = CONSTANT_##number };
CONSTANT(0, GROUP_SIZE)
#define STRUCT(name) typedef struct name name; struct name
#define PARAMETERS(name) typedef name Parameters;
#define USES_BUFFERS \
__global const float *in0, __global const float *in1, __global const float *in2, __global float *out0, const Parameters p,
#define BUFFERS in0, in1, in2, out0, p,
#define FUNCTION static inline __attribute__((always_inline))
#ifdef OMIT_GROUP_SIZE
#define FIXED_GROUP_SIZE
#else
#define FIXED_GROUP_SIZE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif
#define KERNEL \
__kernel FIXED_GROUP_SIZE void run(__global const float *in0, __global const float *in1, \
__global const float *in2, __global float *out0, const int4 starts, \
const int first_group, const Parameters p) {
#define SHARED __local
#define BEGIN in0 += starts.x; in1 += starts.y; in2 += starts.z; out0 += starts.w;
#define END }
#define GROUP_ID ((int)get_group_id(0) + first_group)
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
CONSTANT(7, HALVES)
enum { in0_halves = HALVES & 1, in1_halves = HALVES & 2, in2_halves = HALVES & 4, out0_halves = HALVES & 8 };
#define LOAD(buffer, at) (buffer##_halves != 0 ? vload_half(at, (__global const half *)buffer) : buffer[at])
#define LOAD4(buffer, at) (buffer##_halves != 0 ? vloada_half4((at) >> 2, (__global const half *)buffer) : *(__global const float4 *)(buffer + (at)))
#define LOAD_RESULT(at) LOAD(out0, at)
#define LOAD_INT(buffer, at) ((__global const int *)buffer)[at]
#define LOAD_INT4(buffer, at) (*(__global const int4 *)(buffer + (at)))
#define STORE(at, value) (out0_halves != 0 ? vstore_half(value, at, (__global half *)out0) : (void)(out0[at] = (value)))
#define STORE4(at, value) (out0_halves != 0 ? vstorea_half4(value, (at) >> 2, (__global half *)out0) : (void)(*(__global float4 *)(out0 + (at)) = (value)))
#define STORE_INT(at, value) ((__global int *)out0)[at] = (value)
#define STORE_INT4(at, value) *(__global int4 *)(out0 + (at)) = (value)
#define FLOAT4(x, y, z, w) (float4)(x, y, z, w)
#define SPLAT(x) ((float4)(x))
#define SPLAT_INT(x) ((int4)(x))
#define TO_FLOAT(x) ((float)(x))
#define TO_INT(x) ((int)(x))
#define ROUND_TO_EVEN(x) rint(x)
#define BITS_OF(x) as_int(x)
#define FROM_BITS(x) as_float(x)
#define EXACT
)";

inline constexpr char basics_h[] = R"(
#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define FOR(index, count) UNROLL for (int index = 0; index < (count); ++index)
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
FUNCTION bool is_inside(int y, int x, ImagePlace place) { return y >= 0 && y < place.height && x >= 0 && x < place.width; }
)";

inline constexpr char copy_kernel[] = R"(
CONSTANT(1, LOOPS)
CONSTANT(2, WIDE)
STRUCT(CopyParameters) {
int4 loops[8];
int source_offset, result_offset, listed_loop, unused;
};
PARAMETERS(CopyParameters)
KERNEL
BEGIN
int rest = GLOBAL_ID, from = p.source_offset, to = p.result_offset;
bool inside = true;
FOR(level, LOOPS) {
const int4 loop = p.loops[level];
const int position = rest % loop.x;
rest /= loop.x;
inside = inside && position < loop.y;
from += (level == p.listed_loop ? LOAD_INT(in1, position) : position) * loop.z;
to += position * loop.w;
}
if (rest > 0) return;
if (HALVES != 0 && WIDE != 0) {
STORE4(to, inside ? LOAD4(in0, from) : SPLAT(0.0f));
} else if (HALVES != 0) {
STORE(to, inside ? LOAD(in0, from) : 0.0f);
} else if (WIDE != 0) {
STORE_INT4(to, inside ? LOAD_INT4(in0, from) : SPLAT_INT(0));
} else {
STORE_INT(to, inside ? LOAD_INT(in0, from) : 0);
}
END
)";

inline constexpr char math_h[] = R"(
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
EXACT float r = (x - power * 0.693359375f) + power * 2.12194440e-4f;
return r * (1.0f + r * (0.5f + r * (1.0f / 6.0f + r * (1.0f / 24.0f + r * (1.0f / 120.0f + r * (1.0f / 720.0f))))));
}
FUNCTION float exponential(float given) {
const float x = clamp(given, -105.0f, 90.0f), power = nearest_power(x), first = floor(power * 0.5f);
EXACT float result = (exp_excess(x, power) + 1.0f) * power_of_two(first) * power_of_two(power - first);
return result;
}
FUNCTION float exp_minus_one(float given) {
const float x = clamp(given, -80.0f, 80.0f), power = nearest_power(x), scale = power_of_two(power);
EXACT float result = exp_excess(x, power) * scale + (scale - 1.0f);
return result;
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
FUNCTION float times_sigmoid(float factor, float x) { return x < -80.0f ? 0.0f : factor / (1.0f + exponential(-x)); }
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
EXACT float r = is_far ? ((far_turns.x - turns) + far_turns.y) * 3.14159265f : ((x - turns * 3.140625f) - turns * 9.67502594e-4f) - turns * 1.50995799e-7f;
const float z = r * r, tail = 1.0f / 362880.0f - z * (1.0f / 39916800.0f);
return (whole == 2.0f * floor(whole * 0.5f) ? r : -r) * (1.0f - z * (1.0f / 6.0f - z * (1.0f / 120.0f - z * (1.0f / 5040.0f - z * tail))));
}
)";

inline constexpr char activation_h[] = R"(
CONSTANT(1, ACTIVATION)
STRUCT(ActivationSettings) {
float low, high, alpha, beta;
};
FUNCTION float of_number(float x, ActivationSettings f) {
if (ACTIVATION == 1) return min(max(x, f.low), f.high);
if (ACTIVATION == 2) return x < 0.0f ? f.alpha * x : x;
if (ACTIVATION == 3) return x < 0.0f ? f.alpha * exp_minus_one(x) : x;
if (ACTIVATION == 4) return times_sigmoid(1.0f, x);
if (ACTIVATION == 5) return clamp(f.alpha * x + f.beta, 0.0f, 1.0f);
if (ACTIVATION == 6) return times_sigmoid(x, x);
if (ACTIVATION == 7) return x * clamp(x * (1.0f / 6.0f) + 0.5f, 0.0f, 1.0f);
if (ACTIVATION == 8) {
const float e = exp_minus_one(x + x);
return e / (e + 2.0f);
}
if (ACTIVATION == 9) {
const float tail = 0.5f * erfc_of_magnitude(x * 0.707106781f);
return x * (x < 0.0f ? tail : 1.0f - tail);
}
if (ACTIVATION == 10) return times_sigmoid(x, x * (1.59576912f + 0.0713548163f * x * x));
if (ACTIVATION == 11) {
const float e = exponential(min(x, 20.0f)), n = e * (e + 2.0f);
return x * (n / (n + 2.0f));
}
if (ACTIVATION == 12) {
const float e = exponential(-fabs(x));
return max(x, 0.0f) + log_of_ratio(e / (e + 2.0f));
}
if (ACTIVATION == 13) return error_function(x);
if (ACTIVATION == 14) return exponential(x);
if (ACTIVATION == 15) return logarithm(x);
if (ACTIVATION == 16) return x < 0.0f ? not_a_number() : sqrt(x);
if (ACTIVATION == 17) return 1.0f / x;
if (ACTIVATION == 18) return fabs(x);
if (ACTIVATION == 19) return -x;
if (ACTIVATION <= 21) return ACTIVATION == 20 ? floor(x) : ceil(x);
if (ACTIVATION == 24) {
const float steps = x / f.alpha;
return clamp(ROUND_TO_EVEN(steps + (steps < f.low ? -f.high : f.high)), -f.beta, 255.0f - f.beta) * f.alpha;
}
return sine(x, ACTIVATION == 23);
}
FUNCTION float activate(float x, ActivationSettings f) {
const float y = of_number(x, f);
return is_nan(x) ? x : y;
}
FUNCTION float4 activate4(float4 x, ActivationSettings f) {
return FLOAT4(activate(x.x, f), activate(x.y, f), activate(x.z, f), activate(x.w, f));
}
)";

inline constexpr char depthwise_kernel[] = R"(
CONSTANT(2, PIXELS)
CONSTANT(3, WIDTH)
CONSTANT(4, STRIDE)
STRUCT(DepthwiseParameters) {
ImagePlace source, result, addend;
SlidingWindow window;
ActivationSettings activation;
int images, quads, adds, bias_offset;
};
PARAMETERS(DepthwiseParameters)
FUNCTION float4 pixel_at(USES_BUFFERS int row_start, int x) {
const float4 loaded = LOAD4(in0, row_start + clamp(x, 0, p.source.width - 1) * p.source.column);
return x >= 0 && x < p.source.width ? loaded : SPLAT(0.0f);
}
KERNEL
BEGIN
const int runs = (p.result.width + PIXELS - 1) / PIXELS, channel = GLOBAL_ID % p.quads * 4, run = GLOBAL_ID / p.quads;
const int out_x = run % runs * PIXELS, out_y = run / runs % p.result.height, n = run / runs / p.result.height;
if (n >= p.images) return;
float4 sums[PIXELS];
const float4 bias = p.bias_offset >= 0 ? LOAD4(in1, p.bias_offset + channel) : SPLAT(0.0f);
FOR(i, PIXELS) sums[i] = bias;
const int left = out_x * p.window.stride_x - p.window.left;
for (int tap_y = 0; tap_y < p.window.rows; ++tap_y) {
const int y = out_y * p.window.stride_y - p.window.top + tap_y * p.window.dilation_y;
if (y < 0 || y >= p.source.height) continue;
const int row_start = p.source.offset + n * p.source.image + y * p.source.row + channel;
const int weights = tap_y * p.window.columns * p.quads * 4 + channel;
if (WIDTH > 0) {
float4 inputs[PIXELS * STRIDE + WIDTH];
FOR(i, (PIXELS - 1) * STRIDE + WIDTH) inputs[i] = pixel_at(BUFFERS row_start, left + i);
FOR(tap, WIDTH) {
const float4 weight = LOAD4(in1, weights + tap * p.quads * 4);
FOR(i, PIXELS) sums[i] += inputs[i * STRIDE + tap] * weight;
}
} else {
for (int tap = 0; tap < p.window.columns; ++tap) {
const float4 weight = LOAD4(in1, weights + tap * p.quads * 4);
FOR(i, PIXELS) sums[i] += pixel_at(BUFFERS row_start, left + i * p.window.stride_x + tap * p.window.dilation_x) * weight;
}
}
}
FOR(i, PIXELS) {
const int x = out_x + i;
if (x < p.result.width) {
if (p.adds != 0) sums[i] += LOAD4(in2, p.addend.offset + n * p.addend.image + out_y * p.addend.row + x * p.addend.column + channel);
STORE4(p.result.offset + n * p.result.image + out_y * p.result.row + x * p.result.column + channel, activate4(sums[i], p.activation));
}
}
END
)";

inline constexpr char elementwise_kernel[] = R"(
CONSTANT(2, LOOPS)
CONSTANT(3, WIDE)
CONSTANT(4, LONG)
STRUCT(ElementwiseParameters) {
int4 loops[8];
ActivationSettings activation;
int result_offset, a_offset, b_offset, binary;
};
PARAMETERS(ElementwiseParameters)
FUNCTION int rank_of(float x) { return BITS_OF(x) < 0 ? -(BITS_OF(x) & 0x7FFFFFFF) : BITS_OF(x); }
FUNCTION bool is_below(float a, float b) { return rank_of(a) < rank_of(b); }
FUNCTION float finished(float x, ActivationSettings f) {
if (ACTIVATION != 1 || is_nan(x)) return activate(x, f);
const float raised = is_below(x, f.low) ? f.low : x;
return is_below(f.high, raised) ? f.high : raised;
}
FUNCTION float combine(int kind, float a, float b) {
if (LONG == 7) return power_of(a, b);
if (LONG != 0) return LONG == 12 ? truncated_remainder(a, b) : floored_remainder(a, b);
if (kind <= 2 && is_tiny(a) && is_tiny(b)) return from_least_units(in_least_units(a) + (kind == 1 ? 1.0f : -1.0f) * in_least_units(b));
if (kind <= 2) return kind == 1 ? a + b : a - b;
if (kind <= 4) return kind == 3 ? a * b : a / b;
if (kind <= 6) return is_nan(a) || (!is_nan(b) && (kind == 5) == is_below(a, b)) ? a : b;
if (kind == 8) return a < 0.0f ? a * b : a;
if (kind == 11) return b == 0.0f ? 0.0f : a;
return !is_nan(a) && !is_nan(b) && (kind == 9 ? is_below(a, b) : rank_of(a) == rank_of(b)) ? 1.0f : 0.0f;
}
KERNEL
BEGIN
int rest = GLOBAL_ID, to = p.result_offset, a_at = p.a_offset, b_at = p.b_offset;
FOR(level, LOOPS) {
const int4 loop = p.loops[level];
const int position = rest % loop.x;
rest /= loop.x;
to += position * loop.y;
a_at += position * loop.z;
b_at += position * loop.w;
}
if (rest > 0) return;
if (WIDE != 0) {
float4 a = p.loops[0].z == 0 ? SPLAT(LOAD(in0, a_at)) : LOAD4(in0, a_at);
if (p.binary != 0) {
const float4 b = p.loops[0].w == 0 ? SPLAT(LOAD(in1, b_at)) : LOAD4(in1, b_at);
a = FLOAT4(combine(p.binary, a.x, b.x), combine(p.binary, a.y, b.y), combine(p.binary, a.z, b.z), combine(p.binary, a.w, b.w));
}
STORE4(to, FLOAT4(finished(a.x, p.activation), finished(a.y, p.activation), finished(a.z, p.activation), finished(a.w, p.activation)));
} else {
const float a = LOAD(in0, a_at);
STORE(to, finished(p.binary == 0 ? a : combine(p.binary, a, LOAD(in1, b_at)), p.activation));
}
END
)";

inline constexpr char filter_kernel[] = R"(
CONSTANT(1, TAKES_MAX)
CONSTANT(2, WIDE)
STRUCT(FilterParameters) {
ImagePlace source, result;
int row_step, column_step, images, channels;
int planar, unused_a, unused_b, unused_c;
};
PARAMETERS(FilterParameters)
KERNEL
BEGIN
const int pixels = p.result.height * p.result.width, n = GLOBAL_ID / (pixels * p.channels);
if (n >= p.images) return;
const int pixel = (p.planar != 0 ? GLOBAL_ID : GLOBAL_ID / p.channels) % pixels;
const int channel = (p.planar != 0 ? GLOBAL_ID / pixels : GLOBAL_ID) % p.channels * (WIDE != 0 ? 4 : 1);
const int y = pixel / p.result.width, x = pixel % p.result.width;
const int4 down = LOAD_INT4(in1, y * 4), across = LOAD_INT4(in1, (p.result.height + x) * 4);
const int start = p.source.offset + n * p.source.image + channel * p.source.channel + down.x * p.source.row + across.x * p.source.column;
float4 total = SPLAT(TAKES_MAX != 0 ? -infinity() : 0.0f);
for (int i = 0; i < down.y; ++i) {
const float row_weight = TAKES_MAX != 0 ? 0.0f : LOAD(in1, down.z + i);
for (int j = 0; j < across.y; ++j) {
const int at = start + i * p.row_step * p.source.row + j * p.column_step * p.source.column;
const float4 v = WIDE != 0 ? LOAD4(in0, at) : SPLAT(LOAD(in0, at));
if (TAKES_MAX != 0) {
total = FLOAT4(max_or_nan(total.x, v.x), max_or_nan(total.y, v.y), max_or_nan(total.z, v.z), max_or_nan(total.w, v.w));
} else {
total += v * (row_weight * LOAD(in1, across.z + j));
}
}
}
const int to = p.result.offset + n * p.result.image + channel * p.result.channel + y * p.result.row + x * p.result.column;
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
int columns, unused;
float alpha, beta;
};
PARAMETERS(FinishParameters)
FUNCTION int place_of(ImagePlace place, int row, int column) {
const int line = row / place.width;
return place.offset + line / place.height * place.image + line % place.height * place.row + row % place.width * place.column +
column * place.channel;
}
KERNEL
BEGIN
const int column = GLOBAL_ID % p.columns, line = GLOBAL_ID / p.columns, row = line % p.rows, batch = line / p.rows;
if (batch >= p.batches) return;
float sum = p.bias_offset >= 0 ? LOAD(in1, p.bias_offset + batch * p.quads * 4 + column) : 0.0f;
for (int split = 0; split < p.splits; ++split) sum += LOAD(in0, (split * p.batches * p.rows + line) * p.quads * 4 + column);
sum *= p.alpha;
if (p.adds != 0) sum += p.beta * LOAD(in2, place_of(p.addend, row, column) + batch * p.addend_batch);
STORE(place_of(p.result, row, column) + batch * p.result_batch, activate(sum, p.activation));
END
)";

inline constexpr char product_h[] = R"(
CONSTANT(2, WINDOWED)
CONSTANT(3, ROWS)
CONSTANT(4, QUADS)
CONSTANT(5, ACROSS)
#define DOWN (GROUP_SIZE / ACROSS)
STRUCT(ProductParameters) {
ImagePlace a;
SlidingWindow window;
ActivationSettings activation;
int out_height, out_width, rows, quads;
int tap_depth, depth, split_depth, batches;
int b_offset, b_batch, b_row, bias_offset;
int out_offset, out_batch, out_row, adds;
int addend_offset, addend_batch, addend_row, unused;
float alpha, beta;
int groups_across, groups_down;
};
PARAMETERS(ProductParameters)
STRUCT(Block) {
int row, column;
int first_row;
int first_quad;
int batch, layer;
int begin, end;
};
FUNCTION Block block_of(USES_BUFFERS int group, int thread) {
Block block;
block.first_quad = group % p.groups_across * ACROSS * QUADS;
block.first_row = group / p.groups_across % p.groups_down * DOWN * ROWS;
block.column = block.first_quad + thread % ACROSS;
block.row = block.first_row + thread / ACROSS;
block.layer = group / p.groups_across / p.groups_down;
block.batch = block.layer % p.batches;
block.begin = block.layer / p.batches * p.split_depth;
block.end = min(block.begin + p.split_depth, p.depth);
return block;
}
STRUCT(Corner) {
int offset, y, x;
};
FUNCTION Corner corner_of(USES_BUFFERS int batch, int given_row) {
const int row = min(given_row, p.rows - 1), line = row / p.out_width;
Corner corner;
corner.y = line % p.out_height * p.window.stride_y - p.window.top;
corner.x = row % p.out_width * p.window.stride_x - p.window.left;
corner.offset = p.a.offset + batch * p.a.channel +
(WINDOWED == 0 ? row * p.a.column : line / p.out_height * p.a.image + corner.y * p.a.row + corner.x * p.a.column);
return corner;
}
#define ACCUMULATE(sum, a, b0, b1, b2, b3) \
sum += (a).x * (b0); \
sum += (a).y * (b1); \
sum += (a).z * (b2); \
sum += (a).w * (b3)
FUNCTION void write_quad(USES_BUFFERS Block block, int row, int column, float4 sum) {
if (row >= p.rows || column >= p.quads) return;
if (p.bias_offset >= 0) sum += LOAD4(in1, p.bias_offset + (block.batch * p.quads + column) * 4);
sum *= p.alpha;
if (p.adds != 0) sum += p.beta * LOAD4(in2, p.addend_offset + block.batch * p.addend_batch + row * p.addend_row + column * 4);
STORE4(p.out_offset + block.layer * p.out_batch + row * p.out_row + column * 4, activate4(sum, p.activation));
}
)";

inline constexpr char product_in_local_memory_kernel[] = R"(
CONSTANT(6, SLAB)
#define A_LOADS (DOWN * ROWS * SLAB / GROUP_SIZE)
#define B_LOADS (4 * SLAB * ACROSS * QUADS / GROUP_SIZE)
#define B_WIDTH (ACROSS * QUADS)
KERNEL
SHARED float4 a_slab[DOWN * ROWS * SLAB];
SHARED float4 b_slab[4 * SLAB * B_WIDTH];
BEGIN
const int thread = LOCAL_ID;
const Block block = block_of(BUFFERS GROUP_ID, thread);
const int b_column = p.b_offset + block.batch * p.b_batch + min(block.first_quad + thread % B_WIDTH, p.quads - 1) * 4;
Corner corners[A_LOADS];
float4 next_a[A_LOADS], next_b[B_LOADS], sums[ROWS * QUADS];
FOR(i, A_LOADS) corners[i] = corner_of(BUFFERS block.batch, block.first_row + (thread + i * GROUP_SIZE) / SLAB);
FOR(i, ROWS * QUADS) sums[i] = SPLAT(0.0f);
for (int start = block.begin; start < block.end + SLAB; start += SLAB) {
const int k = start + thread % SLAB, tap = WINDOWED == 0 ? 0 : k / p.tap_depth;
const int down = tap / p.window.columns * p.window.dilation_y, right = tap % p.window.columns * p.window.dilation_x;
FOR(i, A_LOADS) {
next_a[i] = SPLAT(0.0f);
if (k < block.end && (WINDOWED == 0 || is_inside(corners[i].y + down, corners[i].x + right, p.a)))
next_a[i] = LOAD4(in0, corners[i].offset + down * p.a.row + right * p.a.column + (k - tap * p.tap_depth) * 4);
}
FOR(i, B_LOADS) {
const int b_row = start * 4 + (thread + i * GROUP_SIZE) / B_WIDTH;
next_b[i] = SPLAT(0.0f);
if (b_row < block.end * 4) next_b[i] = LOAD4(in1, b_column + b_row * p.b_row);
}
if (start > block.begin) {
FOR(step, SLAB) {
float4 b[4 * QUADS];
FOR(i, 4) FOR(q, QUADS) b[i * QUADS + q] = b_slab[(step * 4 + i) * B_WIDTH + thread % ACROSS + q * ACROSS];
FOR(r, ROWS) {
const float4 a = a_slab[(thread / ACROSS + r * DOWN) * SLAB + step];
FOR(q, QUADS) { ACCUMULATE(sums[r * QUADS + q], a, b[q], b[QUADS + q], b[2 * QUADS + q], b[3 * QUADS + q]); }
}
}
}
BARRIER();
FOR(i, A_LOADS) a_slab[thread + i * GROUP_SIZE] = next_a[i];
FOR(i, B_LOADS) b_slab[thread + i * GROUP_SIZE] = next_b[i];
BARRIER();
}
FOR(r, ROWS) FOR(q, QUADS) write_quad(BUFFERS block, block.row + r * DOWN, block.column + q * ACROSS, sums[r * QUADS + q]);
END
)";

inline constexpr char product_in_registers_kernel[] = R"(
KERNEL
BEGIN
const Block block = block_of(BUFFERS GROUP_ID, LOCAL_ID);
if (block.row >= p.rows || block.column >= p.quads) return;
Corner corners[ROWS];
int columns[QUADS];
float4 sums[ROWS * QUADS];
FOR(r, ROWS) corners[r] = corner_of(BUFFERS block.batch, block.row + r * DOWN);
FOR(q, QUADS) columns[q] = p.b_offset + block.batch * p.b_batch + min(block.column + q * ACROSS, p.quads - 1) * 4;
FOR(i, ROWS * QUADS) sums[i] = SPLAT(0.0f);
for (int tap = block.begin / p.tap_depth; tap * p.tap_depth < block.end; ++tap) {
const int down = tap / p.window.columns * p.window.dilation_y, right = tap % p.window.columns * p.window.dilation_x;
int starts_of_rows[ROWS];
bool inside[ROWS];
FOR(r, ROWS) {
inside[r] = WINDOWED == 0 || is_inside(corners[r].y + down, corners[r].x + right, p.a);
starts_of_rows[r] = (inside[r] ? corners[r].offset + down * p.a.row + right * p.a.column : p.a.offset) - tap * p.tap_depth * 4;
}
const int end = min((tap + 1) * p.tap_depth, block.end);
for (int k = max(tap * p.tap_depth, block.begin); k < end; ++k) {
float4 b[4 * QUADS];
FOR(i, 4) FOR(q, QUADS) b[i * QUADS + q] = LOAD4(in1, columns[q] + (k * 4 + i) * p.b_row);
FOR(r, ROWS) {
const float4 loaded = LOAD4(in0, starts_of_rows[r] + k * 4), a = inside[r] ? loaded : SPLAT(0.0f);
FOR(q, QUADS) { ACCUMULATE(sums[r * QUADS + q], a, b[q], b[QUADS + q], b[2 * QUADS + q], b[3 * QUADS + q]); }
}
}
}
FOR(r, ROWS) FOR(q, QUADS) write_quad(BUFFERS block, block.row + r * DOWN, block.column + q * ACROSS, sums[r * QUADS + q]);
END
)";

inline constexpr char runs_h[] = R"(
STRUCT(RunParameters) {
int4 loops[4];
int source_offset, result_offset, source_step, result_step;
int count, part_count, sharers, interleaved;
int cut_loop, unused_a, unused_b;
float scale;
};
PARAMETERS(RunParameters)
STRUCT(Share) {
int from, to;
int count;
int turn;
int spacing;
bool leads;
};
FUNCTION Share share_of(USES_BUFFERS int group, int thread) {
const int runs = GROUP_SIZE / p.sharers;
Share share;
share.spacing = p.interleaved != 0 ? runs : 1;
share.turn = thread / share.spacing % p.sharers;
share.from = p.source_offset;
share.to = p.result_offset;
share.count = p.count;
int rest = group * runs + (p.interleaved != 0 ? thread % runs : thread / p.sharers);
FOR(level, 4) {
const int4 loop = p.loops[level];
const int position = rest % loop.x;
rest /= loop.x;
share.from += position * loop.y;
share.to += position * loop.z;
if (level == p.cut_loop) share.count = min(p.count - position * p.part_count, p.part_count);
}
if (rest > 0) share.count = 0;
share.leads = rest == 0 && share.turn == 0;
return share;
}
#define IN_A_TREE(share, combine) \
for (int gap = GROUP_SIZE / 2; gap > 0; gap /= 2) { \
BARRIER(); \
const int other = LOCAL_ID + gap * share.spacing; \
if (share.turn < gap && gap < p.sharers) { combine; } \
}
)";

inline constexpr char reduce_kernel[] = R"(
CONSTANT(1, KIND)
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
const Share share = share_of(BUFFERS GROUP_ID, LOCAL_ID);
float total = KIND <= 1 ? 0.0f : KIND == 3 ? infinity() : -infinity();
int best = -1;
for (int i = share.turn; i < share.count; i += p.sharers) {
const float value = LOAD(in0, share.from + i * p.source_step);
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

inline constexpr char softmax_kernel[] = R"(
CONSTANT(1, LOGARITHM)
KERNEL
SHARED float peaks[GROUP_SIZE];
SHARED float totals[GROUP_SIZE];
BEGIN
const Share share = share_of(BUFFERS GROUP_ID, LOCAL_ID);
const int leader = LOCAL_ID - share.turn * share.spacing;
float peak = -infinity();
for (int i = share.turn; i < share.count; i += p.sharers) peak = max_or_nan(peak, LOAD(in0, share.from + i * p.source_step));
peaks[LOCAL_ID] = peak;
IN_A_TREE(share, peaks[LOCAL_ID] = max_or_nan(peaks[LOCAL_ID], peaks[other]))
BARRIER();
peak = peaks[leader];
float total = 0.0f;
for (int i = share.turn; i < share.count; i += p.sharers) total += exponential(LOAD(in0, share.from + i * p.source_step) - peak);
totals[LOCAL_ID] = total;
IN_A_TREE(share, totals[LOCAL_ID] += totals[other])
BARRIER();
const float correction = is_nan(peak) ? peak : LOGARITHM != 0 ? logarithm(totals[leader]) : 1.0f / totals[leader];
for (int i = share.turn; i < share.count; i += p.sharers) {
const float x = LOAD(in0, share.from + i * p.source_step) - peak;
STORE(share.to + i * p.result_step, LOGARITHM != 0 ? x - correction : exponential(x) * correction);
}
END
)";

inline constexpr char winograd_h[] = R"(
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
STRUCT(Line) {
float4 at[6];
};
)";

inline constexpr char winograd_input_kernel[] = R"(
FUNCTION Line transformed(Line d) {
Line result = d;
if (SIDE == 2) {
result.at[0] = d.at[0] - d.at[2];
result.at[1] = d.at[2] + d.at[1];
result.at[2] = d.at[2] - d.at[1];
result.at[3] = d.at[3] - d.at[1];
return result;
}
const float4 even_a = d.at[4] - 2.0f * d.at[2], odd_a = ROOT_HALF * (d.at[3] - 2.0f * d.at[1]);
const float4 even_b = d.at[4] - 0.5f * d.at[2], odd_b = ROOT_TWO * (d.at[3] - 0.5f * d.at[1]);
result.at[0] = d.at[0] + d.at[4] - 2.5f * d.at[2];
result.at[1] = even_a + odd_a;
result.at[2] = even_a - odd_a;
result.at[3] = even_b + odd_b;
result.at[4] = even_b - odd_b;
result.at[5] = d.at[1] + d.at[5] - 2.5f * d.at[3];
return result;
}
KERNEL
BEGIN
const int tile = GLOBAL_ID / p.quads, line = tile / p.tiles_across;
if (tile >= p.tiles) return;
const int top = line % p.tiles_down * SIDE - p.top, left = tile % p.tiles_across * SIDE - p.left;
const int start = p.pixels.offset + line / p.tiles_down * p.pixels.image + GLOBAL_ID % p.quads * 4;
Line rows[SPAN], values;
FOR(i, 6) values.at[i] = SPLAT(0.0f);
FOR(y, SPAN) {
FOR(x, SPAN) {
const bool inside = is_inside(top + y, left + x, p.pixels);
const float4 loaded = LOAD4(in0, start + (inside ? (top + y) * p.pixels.row + (left + x) * p.pixels.column : 0));
values.at[x] = inside ? loaded : SPLAT(0.0f);
}
rows[y] = transformed(values);
}
FOR(x, SPAN) {
FOR(y, SPAN) values.at[y] = rows[y].at[x];
const Line column = transformed(values);
FOR(y, SPAN) STORE4(((y * SPAN + x) * p.tiles * p.quads + GLOBAL_ID) * 4, column.at[y]);
}
END
)";

inline constexpr char winograd_output_kernel[] = R"(
FUNCTION Line transformed(Line m) {
Line result = m;
if (SIDE == 2) {
result.at[0] = m.at[0] + m.at[1] + m.at[2];
result.at[1] = m.at[1] - m.at[2] + m.at[3];
return result;
}
const float4 even_a = m.at[1] + m.at[2], odd_a = ROOT_HALF * (m.at[1] - m.at[2]);
const float4 even_b = m.at[3] + m.at[4], odd_b = ROOT_TWO * (m.at[3] - m.at[4]);
result.at[0] = m.at[0] + even_a + even_b;
result.at[1] = odd_a + odd_b;
result.at[2] = 0.5f * even_a + 2.0f * even_b;
result.at[3] = 0.5f * odd_a + 2.0f * odd_b + m.at[5];
return result;
}
KERNEL
BEGIN
const int tile = GLOBAL_ID / p.quads, line = tile / p.tiles_across, channel = GLOBAL_ID % p.quads * 4;
if (tile >= p.tiles) return;
const int n = line / p.tiles_down, top = line % p.tiles_down * SIDE, left = tile % p.tiles_across * SIDE;
Line rows[SPAN], values;
FOR(i, 6) values.at[i] = SPLAT(0.0f);
int largest = 0;
FOR(y, SPAN) {
FOR(x, SPAN) {
values.at[x] = LOAD4(in0, ((y * SPAN + x) * p.tiles * p.quads + GLOBAL_ID) * 4);
largest = max(largest, BITS_OF(values.at[x].x) & 0x7FFFFFFF);
}
rows[y] = transformed(values);
}
const float4 bias = p.bias_offset >= 0 ? LOAD4(in1, p.bias_offset + channel) : SPLAT(0.0f);
FOR(x, SIDE) {
FOR(y, SPAN) values.at[y] = rows[y].at[x];
const Line column = transformed(values);
FOR(y, SIDE) {
if (is_inside(top + y, left + x, p.pixels)) {
float4 sum = column.at[y] + bias;
if (p.adds != 0) sum += LOAD4(in2, p.addend.offset + n * p.addend.image + (top + y) * p.addend.row + (left + x) * p.addend.column + channel);
STORE4(p.pixels.offset + n * p.pixels.image + (top + y) * p.pixels.row + (left + x) * p.pixels.column + channel,
largest >= 0x7F800000 ? SPLAT(not_a_number()) : activate4(sum, p.activation));
}
}
}
END
)";

inline constexpr char winograd_repair_kernel[] = R"(
STRUCT(RepairParameters) {
ImagePlace source, pixels, addend;
ActivationSettings activation;
int side, tiles_down, images, quads;
int top, left, adds, bias_offset;
int input_quads, weights_offset, unused_a, unused_b;
};
PARAMETERS(RepairParameters)
KERNEL
BEGIN
const int column = GLOBAL_ID / p.quads, line = column / p.pixels.width, n = line / p.tiles_down;
if (n >= p.images) return;
const int channel = GLOBAL_ID % p.quads * 4, x = column % p.pixels.width, top = line % p.tiles_down * p.side;
const int start = p.pixels.offset + n * p.pixels.image + x * p.pixels.column + channel;
if (!is_nan(LOAD_RESULT(start + top * p.pixels.row))) return;
const int outputs = p.quads * 4;
for (int y = top; y < min(top + p.side, p.pixels.height); ++y) {
float4 sum = p.bias_offset >= 0 ? LOAD4(in1, p.bias_offset + channel) : SPLAT(0.0f);
if (p.adds != 0) sum += LOAD4(in2, p.addend.offset + n * p.addend.image + y * p.addend.row + x * p.addend.column + channel);
for (int tap = 0; tap < 9; ++tap) {
const int in_y = y + tap / 3 - p.top, in_x = x + tap % 3 - p.left;
if (!is_inside(in_y, in_x, p.source)) continue;
const int pixel = p.source.offset + n * p.source.image + in_y * p.source.row + in_x * p.source.column;
for (int quad = 0; quad < p.input_quads; ++quad) {
const float4 v = LOAD4(in0, pixel + quad * 4);
const int at = p.weights_offset + (tap * p.input_quads + quad) * 4 * outputs + channel;
sum += v.x * LOAD4(in1, at) + v.y * LOAD4(in1, at + outputs) + v.z * LOAD4(in1, at + 2 * outputs) + v.w * LOAD4(in1, at + 3 * outputs);
}
}
STORE4(start + y * p.pixels.row, activate4(sum, p.activation));
}
END
)";

inline constexpr const char* opencl_sources[][6] = {
    {opencl_h, basics_h, copy_kernel},
    {opencl_h, basics_h, math_h, activation_h, depthwise_kernel},
    {opencl_h, basics_h, math_h, activation_h, elementwise_kernel},
    {opencl_h, basics_h, filter_kernel},
    {opencl_h, basics_h, math_h, activation_h, finish_kernel},
    {opencl_h, basics_h, math_h, activation_h, product_h, product_in_local_memory_kernel},
    {opencl_h, basics_h, math_h, activation_h, product_h, product_in_registers_kernel},
    {opencl_h, basics_h, runs_h, reduce_kernel},
    {opencl_h, basics_h, math_h, runs_h, softmax_kernel},
    {opencl_h, basics_h, math_h, activation_h, winograd_h, winograd_input_kernel},
    {opencl_h, basics_h, math_h, activation_h, winograd_h, winograd_output_kernel},
    {opencl_h, basics_h, math_h, activation_h, winograd_repair_kernel},
};

}  // namespace tenon::detail::gpu
