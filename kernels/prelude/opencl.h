// The dialect of the kernels, in OpenCL C 1.2. Each word is explained here, and vulkan.h has the same ones.

// A value that is fixed when the kernel is compiled. Number 0 is the size of the work-group.
#define CONSTANT(number, name) enum { name = CONSTANT_##number };
CONSTANT(0, GROUP_SIZE)

// The struct behind `p`, and those in it, hold only int, float and int4, and fill multiples of 16 bytes.
#define STRUCT(name) typedef struct name name; struct name

// Names the struct behind `p`. Every kernel also has the buffers in0, in1, in2 and out0.
#define PARAMETERS(name) typedef name Parameters;

// A function that uses those starts its parameters with USES_BUFFERS, and is called with BUFFERS.
#define USES_BUFFERS \
  __global const float *in0, __global const float *in1, __global const float *in2, __global float *out0, const Parameters p,
#define BUFFERS in0, in1, in2, out0, p,
#define FUNCTION static inline __attribute__((always_inline))

#ifdef OMIT_GROUP_SIZE
#define FIXED_GROUP_SIZE
#else
#define FIXED_GROUP_SIZE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif

// KERNEL, then any SHARED arrays, then BEGIN, the body and END.
#define KERNEL                                                                                                 \
  __kernel FIXED_GROUP_SIZE void run(__global const float *in0, __global const float *in1,                     \
                                     __global const float *in2, __global float *out0, const int4 starts,       \
                                     const int first_group, const Parameters p) {
#define SHARED __local
#define BEGIN in0 += starts.x; in1 += starts.y; in2 += starts.z; out0 += starts.w;
#define END }

// Work-groups and their grid have one dimension.
#define GROUP_ID ((int)get_group_id(0) + first_group)
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")

// A bit for each buffer that holds halves. Loads widen those, and stores round to them, so no driver needs fp16 arithmetic.
CONSTANT(7, HALVES)
enum { in0_halves = HALVES & 1, in1_halves = HALVES & 2, in2_halves = HALVES & 4, out0_halves = HALVES & 8 };

// Positions count elements. A four-wide access must be at a multiple of 4.
#define LOAD(buffer, at) (buffer##_halves != 0 ? vload_half(at, (__global const half *)buffer) : buffer[at])
#define LOAD4(buffer, at) (buffer##_halves != 0 ? vloada_half4((at) >> 2, (__global const half *)buffer) : *(__global const float4 *)(buffer + (at)))
// What an earlier kernel has left in out0.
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
// Keeps the compiler from regrouping the arithmetic of a variable.
#define EXACT
