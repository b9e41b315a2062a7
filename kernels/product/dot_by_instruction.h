// The dot product of two words of bytes, as one instruction. The host takes dot_by_parts.h if this does not compile.

#ifndef OPENCL
#extension GL_EXT_spirv_intrinsics : require
// OpSDot on packed words.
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
