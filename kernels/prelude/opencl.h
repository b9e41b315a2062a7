// The dialect of the kernels, in OpenCL C 1.2. Each word is explained here, and vulkan.h has the same ones.
#define OPENCL

// A value that is fixed when the kernel is compiled. Numbers 1 to 7 are each kernel's own.
#define CONSTANT(number, name) enum { name = CONSTANT_##number };
CONSTANT(0, GROUP_SIZE)

// The struct behind `p`, and those in it, hold only int, float, int4 and float4, and fill multiples of 16 bytes.
#define STRUCT(name) typedef struct name name; struct name

// Names the struct behind `p`. Every kernel also has the buffers in0, in1, in2 and out0.
#define PARAMETERS(name) typedef name Parameters;
// An element of an array in `p`. With a computed index, a compiler may copy all of `p` into each thread's memory.
#define PICK(target, array, index, count) { target = array[0]; FOR(other, count) if (other == (index)) target = array[other]; }

// SIZES names the type of `p.sizes`, which holds only ints. Where a layer's shapes are fixed, the host gives their
// values as constants too, so that loops unroll, divisions become multiplications, and strides become immediates.
#define SIZES(name)
#define SIZE(member) p.sizes.member
#ifdef FIXED_SIZES
#define FIX_SIZES const int words[] = {FIXED_SIZES}; FOR(i, sizeof words / 4) ((int *)&p.sizes)[i] = words[i];
#else
#define FIX_SIZES
#endif

// If constant 9 is set, quads of reals in in0 and in1 are read through images of the same memory. Adreno's nearest cache
// is that of its textures.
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

// A function that uses the buffers or `p` starts its parameters with USES_BUFFERS, and is called with BUFFERS.
#define USES_BUFFERS \
  __global const float *in0, __global const float *in1, __global const float *in2, __global float *out0, IMAGES_OF_BUFFERS Parameters p,
#define BUFFERS in0, in1, in2, out0, IMAGES p,
#define FUNCTION static inline __attribute__((always_inline))

#ifdef OMIT_GROUP_SIZE
#define FIXED_GROUP_SIZE
#else
#define FIXED_GROUP_SIZE __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#endif

// KERNEL, then any SHARED arrays, then BEGIN, the body and END.
#define KERNEL __kernel FIXED_GROUP_SIZE void run(USES_BUFFERS const int4 starts, const int first_group) {
#define SHARED __local
#define BEGIN in0 += starts.x; in1 += starts.y; in2 += starts.z; out0 += starts.w; FIX_SIZES
#define END }

// Work-groups and their grid have one dimension.
#define GROUP_ID ((int)get_group_id(0) + first_group)
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")

// A bit for each buffer that holds halves. Loads widen those, and stores round to them, so no driver needs fp16 arithmetic.
CONSTANT(8, HALVES)
enum { in0_halves = HALVES & 1, in1_halves = HALVES & 2, in2_halves = HALVES & 4, out0_halves = HALVES & 8 };

// Positions count elements. A four-wide access must be at a multiple of 4.
#define LOAD(buffer, at) (buffer##_halves != 0 ? vload_half(at, (__global const half *)buffer) : buffer[at])
#define LOAD4(buffer, at) LOAD_QUAD(buffer, (at) >> 2)
// What an earlier kernel has left in out0.
#define LOAD_RESULT(at) LOAD(out0, at)
#define LOAD_INT(buffer, at) ((__global const int *)buffer)[at]
#define LOAD_INT4(buffer, at) LOAD_INT_QUAD(buffer, (at) >> 2)
#define STORE(at, value) (out0_halves != 0 ? vstore_half(value, at, (__global half *)out0) : (void)(out0[at] = (value)))
#define STORE4(at, value) (out0_halves != 0 ? vstorea_half4(value, (at) >> 2, (__global half *)out0) : (void)(*(__global float4 *)(out0 + (at)) = (value)))
#define STORE_INT(at, value) ((__global int *)out0)[at] = (value)
#define STORE_INT4(at, value) *(__global int4 *)(out0 + (at)) = (value)
// These count quads, which saves an inner loop a shift and a mask for each load.
#define LOAD_QUAD(buffer, quad) QUAD_OF_##buffer(quad)
#define QUAD_OF_BUFFER(buffer, quad) (buffer##_halves != 0 ? vloada_half4(quad, (__global const half *)buffer) : ((__global const float4 *)buffer)[quad])
#define LOAD_INT_QUAD(buffer, quad) ((__global const int4 *)buffer)[quad]
// These take the low bits of an int.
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
// Of the product of two uints.
#define HIGH_WORD(a, b) mul_hi(a, b)
