// All of Tenon's assembly for ARM, one instruction at a time. The compiler still picks the registers.
//
// There are two reasons not to use intrinsics. Those of ARMv8.2 and later need the whole architecture named, which
// clashes with the user's flags. And compilers keep `volatile` statements in the order in which they are written. That
// lets a loop be scheduled by hand, and stops loads from starting so early that the sums no longer fit the registers.
#pragma once

#include <arm_neon.h>

#include "tenon/cpu/simd/target.hpp"

// GNU's assembler also wants a newer base architecture. This holds to the function's end, and so allows whatever a
// target without the extension may have.
#if defined(__clang__) || defined(__ARM_FEATURE_DOTPROD)
#define TENON_ALLOW_ARMV82
#else
#define TENON_ALLOW_ARMV82 ".arch armv8.4-a+fp16+crypto+sve\n"
#endif
#if defined(__clang__)
#define TENON_ALLOW_ARMV86
#else
#define TENON_ALLOW_ARMV86 ".arch armv8.6-a+fp16+crypto+sve2\n"
#endif

#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
namespace tenon::detail::arm {

template <int Lane>
TENON_INLINE float32x4_t fmla_by_lane(float32x4_t sum, float32x4_t b, float32x4_t a) {
  __asm__ volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(b), "w"(a), "n"(Lane));
  return sum;
}

/// Has a vector loaded by now, rather than just before its use, where an in-order core would wait for it.
template <class Vector>
TENON_INLINE void have_ready(Vector vector) {
  __asm__ volatile("" : : "w"(vector));
}

// Loads spell out their addresses, since Clang would add up a memory operand's parts in an instruction of its own.

/// The first 2, 4 or 8 bytes of a vector, from `base` plus `index` bytes. Unlike a broadcast, this leaves the vector
/// pipelines alone.
template <class Vector, int Bytes = 8>
TENON_INLINE Vector load_low(const void* base, std::ptrdiff_t index) {
  Vector vector;
  if constexpr (Bytes == 2) __asm__ volatile("ldr %h0, [%1, %2]" : "=w"(vector) : "r"(base), "r"(index) : "memory");
  if constexpr (Bytes == 4) __asm__ volatile("ldr %s0, [%1, %2]" : "=w"(vector) : "r"(base), "r"(index) : "memory");
  if constexpr (Bytes == 8) __asm__ volatile("ldr %d0, [%1, %2]" : "=w"(vector) : "r"(base), "r"(index) : "memory");
  return vector;
}

// A vector in two loads of 64 bits, the second through a general register.

template <class Vector, int Offset>
TENON_INLINE Vector load_low_half(const void* base) {
  Vector vector;
  __asm__ volatile("ldr %d0, [%1, %2]" : "=w"(vector) : "r"(base), "n"(Offset) : "memory");
  return vector;
}
template <int Offset>
TENON_INLINE std::uint64_t load_word(const void* base) {
  std::uint64_t word = 0;
  __asm__ volatile("ldr %0, [%1, %2]" : "=r"(word) : "r"(base), "n"(Offset) : "memory");
  return word;
}
TENON_INLINE std::uint64_t load_word(const void* base, std::ptrdiff_t index) {
  std::uint64_t word = 0;
  __asm__ volatile("ldr %0, [%1, %2]" : "=r"(word) : "r"(base), "r"(index) : "memory");
  return word;
}
template <class Vector>
TENON_INLINE Vector with_high_half(Vector vector, std::uint64_t word) {
  __asm__ volatile("ins %0.d[1], %1" : "+w"(vector) : "r"(word));
  return vector;
}
template <class Vector>
TENON_INLINE Vector as_low_half(std::uint64_t word) {
  Vector vector;
  __asm__ volatile("fmov %d0, %1" : "=w"(vector) : "r"(word));
  return vector;
}

/// With intrinsics, the two would first be filled up to whole vectors.
TENON_INLINE uint8x16_t zip_whole(uint8x8_t first, uint8x8_t second) {
  uint8x16_t pairs;
  __asm__("zip1 %0.16b, %1.16b, %2.16b" : "=w"(pairs) : "w"(first), "w"(second));
  return pairs;
}

/// With intrinsics, GCC copies the result when a loop keeps it as another type.
template <bool High>
TENON_INLINE int32x4_t zip_pairs(uint8x16_t first, uint8x16_t second) {
  int32x4_t words;
  if constexpr (High) __asm__("zip2 %0.8h, %1.8h, %2.8h" : "=w"(words) : "w"(first), "w"(second));
  if constexpr (!High) __asm__("zip1 %0.8h, %1.8h, %2.8h" : "=w"(words) : "w"(first), "w"(second));
  return words;
}

/// With intrinsics, GCC copies the low halves of what a loop keeps.
TENON_INLINE int32x4_t smlal(int32x4_t sum, int16x8_t a, int16x8_t b) {
  __asm__ volatile("smlal %0.4s, %1.4h, %2.4h" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}
TENON_INLINE int32x4_t smlal2(int32x4_t sum, int16x8_t a, int16x8_t b) {
  __asm__ volatile("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}

/// Both halves of `b`, by the two halves of one word of `a`. Only the first 16 registers can give a lane of 16 bits.
template <int Word>
TENON_INLINE int32x4_t smlal_by_word(int32x4_t sum, int16x8_t b, int16x8_t a) {
  __asm__ volatile("smlal %0.4s, %1.4h, %2.h[%3]\n\tsmlal2 %0.4s, %1.8h, %2.h[%4]"
                   : "+&w"(sum)
                   : "w"(b), "x"(a), "n"(2 * Word), "n"(2 * Word + 1));
  return sum;
}

// Bytes, multiplied without a dot product.

TENON_INLINE int16x8_t smull(int16x8_t a, int32x4_t b) {
  int16x8_t products;
  __asm__ volatile("smull %0.8h, %1.8b, %2.8b" : "=w"(products) : "w"(a), "w"(b));
  return products;
}
TENON_INLINE int16x8_t smlal2(int16x8_t products, int16x8_t a, int32x4_t b) {
  __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b" : "+w"(products) : "w"(a), "w"(b));
  return products;
}
TENON_INLINE int32x4_t sadalp(int32x4_t sum, int16x8_t products) {
  __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(sum) : "w"(products));
  return sum;
}

}  // namespace tenon::detail::arm
#endif

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::arm {

TENON_INLINE int32x4_t sdot(int32x4_t sum, int32x4_t b, int32x4_t a) {
  __asm__ volatile(TENON_ALLOW_ARMV82 "sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(b), "w"(a));
  return sum;
}
template <int Lane>
TENON_INLINE int32x4_t sdot_by_lane(int32x4_t sum, int32x4_t b, int32x4_t a) {
  __asm__ volatile(TENON_ALLOW_ARMV82 "sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(b), "w"(a), "n"(Lane));
  return sum;
}

// Eight halves, as their bits.

TENON_INLINE uint16x8_t fmla(uint16x8_t sum, uint16x8_t b, uint16x8_t a) {
  __asm__("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(b), "w"(a));
  return sum;
}
template <int Lane, bool KeepsItsPlace>
TENON_INLINE uint16x8_t fmla_by_lane(uint16x8_t sum, uint16x8_t b, uint16x8_t a) {
  if constexpr (KeepsItsPlace) {
    __asm__ volatile("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(b), "x"(a), "n"(Lane));
  } else {
    __asm__("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(b), "x"(a), "n"(Lane));
  }
  return sum;
}

#define TENON_ON_HALVES(instruction)                                              \
  TENON_INLINE uint16x8_t instruction(uint16x8_t a, uint16x8_t b) {               \
    uint16x8_t result;                                                            \
    __asm__(#instruction " %0.8h, %1.8h, %2.8h" : "=w"(result) : "w"(a), "w"(b)); \
    return result;                                                                \
  }
TENON_ON_HALVES(fadd)
TENON_ON_HALVES(fsub)
TENON_ON_HALVES(fmul)
TENON_ON_HALVES(fdiv)
TENON_ON_HALVES(fmax)
TENON_ON_HALVES(fmin)
TENON_ON_HALVES(fcmgt)
#undef TENON_ON_HALVES

}  // namespace tenon::detail::arm
TENON_TARGET_END
#endif

#if TENON_ARMV86
TENON_TARGET_BEGIN(TENON_ARMV86_FEATURES)
namespace tenon::detail::arm {

// Each adds a 2 x 2 block of sums: lane 2 * i + j gets the dot product of half i of `a` and half j of `b`.

TENON_INLINE int32x4_t smmla(int32x4_t sums, int32x4_t a, int32x4_t b) {
  __asm__ volatile(TENON_ALLOW_ARMV86 "smmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}
TENON_INLINE float32x4_t bfmmla(float32x4_t sums, float32x4_t a, float32x4_t b) {
  __asm__ volatile(TENON_ALLOW_ARMV86 "bfmmla %0.4s, %1.8h, %2.8h" : "+w"(sums) : "w"(a), "w"(b));
  return sums;
}

TENON_INLINE uint16x4_t bfcvtn(float32x4_t x) {
  uint16x4_t narrow;
  __asm__(TENON_ALLOW_ARMV86 "bfcvtn %0.4h, %1.4s" : "=w"(narrow) : "w"(x));
  return narrow;
}

}  // namespace tenon::detail::arm
TENON_TARGET_END
#endif

#if TENON_ARM_ASSEMBLY && TENON_NEON == 32
namespace tenon::detail::arm {

/// Into one of the first four registers, which alone can give a lane of 16 bits.
template <class Vector>
TENON_INLINE Vector load_for_lanes(const void* from) {
  Vector vector;
  __asm__ volatile("vld1.32 {%e0, %f0}, [%1]" : "=x"(vector) : "r"(from) : "memory");
  return vector;
}

/// Two vectors, and the step to the next two, in one instruction. It needs neighbouring registers.
template <class Vector, class T>
TENON_INLINE void load_two_and_step(Vector& first, Vector& second, const T*& from, std::ptrdiff_t bytes) {
  register Vector low __asm__("q14");
  register Vector high __asm__("q15");
  __asm__ volatile("vld1.32 {d28-d31}, [%2], %3" : "=w"(low), "=w"(high), "+r"(from) : "r"(bytes) : "memory");
  first = low;
  second = high;
}

}  // namespace tenon::detail::arm
#endif
