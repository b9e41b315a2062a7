// The integer vector types of this build. Only quantised operations need them.
#pragma once

#include "tenon/cpu/simd/integers/scalar.hpp"

#if TENON_X86
#include "tenon/cpu/simd/integers/avx2.hpp"
#include "tenon/cpu/simd/integers/avx512.hpp"
#elif TENON_NEON
#include "tenon/cpu/simd/integers/neon.hpp"
#endif

#define TENON_KERNEL_FILE "tenon/cpu/simd/loops.inl"
#include "tenon/cpu/simd/integers/for_each_dot.inl"

/// TENON_FOR_ISA, but with the set's dot product of bytes if `dots`.
#if TENON_AVX_VNNI
#define TENON_FOR_DOTS(isa, dots, ...) \
  (!(dots) ? TENON_FOR_ISA(isa, __VA_ARGS__) : (isa) == Isa::avx512 ? vnni::__VA_ARGS__ : avx_vnni::__VA_ARGS__)
#elif TENON_X86
#define TENON_FOR_DOTS(isa, dots, ...) ((dots) ? vnni::__VA_ARGS__ : TENON_FOR_ISA(isa, __VA_ARGS__))
#elif TENON_ARMV82
#define TENON_FOR_DOTS(isa, dots, ...) ((dots) ? armv82::__VA_ARGS__ : TENON_FOR_ISA(isa, __VA_ARGS__))
#else
#define TENON_FOR_DOTS(isa, dots, ...) (static_cast<void>(dots), TENON_FOR_ISA(isa, __VA_ARGS__))
#endif
