// The vector types of this build, each in the namespace of its instruction set.
//
// A kernel is written once, in a .inl file, against `Vec<T>`. Its driver includes that text for every
// instruction set through for_each_isa.inl, and picks one at run time with TENON_FOR_ISA.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "tenon/cpu/simd/scalar.hpp"
#include "tenon/cpu/simd/target.hpp"

#if TENON_X86
#include "tenon/cpu/simd/avx2.hpp"
#include "tenon/cpu/simd/avx512.hpp"
#include "tenon/cpu/simd/sse2.hpp"
#elif TENON_NEON
#include "tenon/cpu/simd/neon.hpp"
#endif

#define TENON_KERNEL_FILE "tenon/cpu/simd/loops.inl"
#include "tenon/cpu/simd/for_each_isa.inl"
#define TENON_KERNEL_FILE "tenon/cpu/simd/access.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

/// Asks for a cache line in the level-2 cache or, if it is needed `Soon`, in the nearest. Any address will do.
template <bool Soon = false>
TENON_INLINE void prefetch([[maybe_unused]] std::uintptr_t address) {
#if defined(__GNUC__)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, Soon ? 3 : 2);  // NOLINT(performance-no-int-to-ptr)
#elif TENON_X86
  _mm_prefetch(reinterpret_cast<const char*>(address), Soon ? _MM_HINT_T0 : _MM_HINT_T1);
#endif
}

}  // namespace tenon::detail
