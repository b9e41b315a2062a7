// Build modes and compiler spellings.
#pragma once

#define TENON_VERSION_MAJOR 0
#define TENON_VERSION_MINOR 2
#define TENON_VERSION_PATCH 0

// The most axes of a tensor. It sets the size of a Shape, so all of a program must agree on it.
#ifndef TENON_MAX_RANK
#define TENON_MAX_RANK 8
#endif
static_assert(TENON_MAX_RANK >= 8, "Tenon's own operations need 8 axes");

// TENON_LAZY takes the place of `inline`, and marks a function or class that costs nothing until a program uses it.
//
// A compiler instantiates every template that an inline function mentions, whether or not anything calls the function.
// A template's body waits until it is used. One plain caller instantiates all that lies below it, so only leaves, which
// call nothing lazy, may be plain. A lazy function that returns `auto` is instantiated wherever it is called, even from
// lazy code. A lazy class is named as `Plan<>`. The parameter is no type, so that `load_npy<float>` can mean only the
// typed overload.
#define TENON_LAZY template <int = 0>

// The few functions behind which all heavy code lies are declared with TENON_API, and defined in an .ipp file with
// TENON_DEFINE. Header-only, they are lazy. With TENON_COMPILED they are ordinary functions, and only
// implementation.hpp or src/ reads their definitions.
#ifdef TENON_COMPILED
#define TENON_API
#define TENON_DEFINE
#else
#define TENON_API template <int = 0>
#define TENON_DEFINE template <int>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define TENON_NOINLINE __attribute__((noinline))
#define TENON_COLD __attribute__((noinline, cold))
#else
#define TENON_NOINLINE
#define TENON_COLD
#endif

// A lazy function that runs only while a model is loaded or planned. Most of Tenon's code is of this kind, and it
// compiles faster and smaller when it is optimised for size and never inlined.
#define TENON_SETUP TENON_LAZY TENON_COLD

// Kernels keep their tiles in registers only if every helper is inlined. Without optimisation,
// forcing that would only inflate stack frames and compile times.
#if defined(__OPTIMIZE__)
#define TENON_INLINE inline __attribute__((always_inline))
#define TENON_INLINE_LAMBDA __attribute__((always_inline))
#elif defined(_MSC_VER)
#define TENON_INLINE __forceinline
#define TENON_INLINE_LAMBDA
#else
#define TENON_INLINE inline
#define TENON_INLINE_LAMBDA
#endif

// For a loop that passes its results on through memory, because there are too many for the registers.
#if defined(__clang__)
#define TENON_KEEP_LOOP _Pragma("nounroll")
#else
#define TENON_KEEP_LOOP
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define TENON_HAS_EXCEPTIONS 1
#else
#define TENON_HAS_EXCEPTIONS 0
#endif

#if defined(__OPTIMIZE__) || (defined(_MSC_VER) && !defined(_DEBUG))
#define TENON_OPTIMIZED 1
#else
#define TENON_OPTIMIZED 0
#endif

#if !TENON_OPTIMIZED && !defined(TENON_COMPILED) && !defined(TENON_ALLOW_UNOPTIMIZED)
#pragma message( \
    "Tenon is very much slower without optimisation. Build with -O2, or link tenon::compiled, which is always optimised. Define TENON_ALLOW_UNOPTIMIZED to silence this.")
#endif
