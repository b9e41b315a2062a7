// Compiles a stretch of code for an instruction set that the build's flags do not name.
//
// Everything that touches a Vec must be defined inside the stretch. Passing one by value through an
// outside function, such as std::transform, gives wrong values in an unoptimised build. A lambda that takes
// one needs a capture list: without, GCC 7 adds a plain function for it outside the instruction set.
#pragma once

#include "tenon/cpu/platform/extensions.hpp"

#define TENON_PRAGMA(words) _Pragma(#words)

// clang-format off
#if defined(__clang__)
#define TENON_TARGET_BEGIN(features) \
  TENON_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define TENON_TARGET_END TENON_PRAGMA(clang attribute pop)
#elif defined(__GNUC__)
// GCC 12 warns about the deliberately undefined vectors in its own AVX-512 intrinsics.
#define TENON_TARGET_BEGIN(features)                                  \
  TENON_PRAGMA(GCC push_options) TENON_PRAGMA(GCC target(features))   \
  TENON_PRAGMA(GCC diagnostic push)                                   \
  TENON_PRAGMA(GCC diagnostic ignored "-Wuninitialized")              \
  TENON_PRAGMA(GCC diagnostic ignored "-Wmaybe-uninitialized")
#define TENON_TARGET_END TENON_PRAGMA(GCC diagnostic pop) TENON_PRAGMA(GCC pop_options)
#else  // MSVC accepts any intrinsic anywhere
#define TENON_TARGET_BEGIN(features)
#define TENON_TARGET_END
#endif
// clang-format on

#define TENON_AVX2_FEATURES "avx2,fma"
// In these versions alone, 512-bit registers are a feature of their own, which Zig and -march=native can switch off.
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ <= 21
#define TENON_AVX512_FEATURES "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,evex512"
#else
#define TENON_AVX512_FEATURES "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl"
#endif
#if defined(__clang__)
#define TENON_ARMV82_FEATURES "dotprod,fullfp16"
#define TENON_ARMV86_FEATURES "dotprod,fullfp16,i8mm,bf16"
#else
#define TENON_ARMV82_FEATURES "+dotprod+fp16"
#define TENON_ARMV86_FEATURES "+dotprod+fp16+i8mm+bf16"
#endif

/// For loops that are left to the compiler to vectorise. They wait for memory, so one wide copy serves AVX-512 too.
#if TENON_X86
#define TENON_FOR_PLAIN_LOOPS(isa, ...) ((isa) >= Isa::avx2 ? avx2::__VA_ARGS__ : scalar::__VA_ARGS__)
#else
#define TENON_FOR_PLAIN_LOOPS(isa, ...) (static_cast<void>(isa), scalar::__VA_ARGS__)
#endif

/// Before a loop whose turns do not depend on each other. At -O2, GCC vectorises one only if it is told so, and if it
/// knows the count.
#if defined(__GNUC__) && !defined(__clang__)
#define TENON_INDEPENDENT_TURNS TENON_PRAGMA(GCC ivdep)
#else
#define TENON_INDEPENDENT_TURNS
#endif

/// Evaluates `expression` in the namespace of an instruction set chosen at run time.
#if TENON_X86
#define TENON_FOR_ISA(isa, ...)               \
  ((isa) == Isa::avx512 ? avx512::__VA_ARGS__ \
   : (isa) == Isa::avx2 ? avx2::__VA_ARGS__   \
   : (isa) == Isa::sse2 ? sse2::__VA_ARGS__   \
                        : scalar::__VA_ARGS__)
#elif TENON_NEON
#define TENON_FOR_ISA(isa, ...) ((isa) == Isa::neon ? neon::__VA_ARGS__ : scalar::__VA_ARGS__)
#else
#define TENON_FOR_ISA(isa, ...) (static_cast<void>(isa), scalar::__VA_ARGS__)
#endif
