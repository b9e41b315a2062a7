// Which instruction sets this build holds, and which of them this processor runs.
#pragma once

#include <string>

#include "tenon/base/apple.hpp"
#include "tenon/base/error.hpp"

#if defined(__x86_64__) || defined(_M_X64) || (defined(__i386__) && defined(__SSE2__))
#define TENON_X86 1
#else
#define TENON_X86 0
#endif

#if defined(__aarch64__) || defined(_M_ARM64)
#define TENON_NEON 64
#elif defined(__ARM_NEON)
#define TENON_NEON 32
#else
#define TENON_NEON 0
#endif

#if TENON_NEON && defined(__GNUC__)
#define TENON_ARM_ASSEMBLY 1
#else
#define TENON_ARM_ASSEMBLY 0
#endif

#if TENON_X86 && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace tenon::detail {

/// Within a family, each includes those before it.
enum class Isa { scalar, sse2, avx2, avx512, neon };

TENON_LAZY const char* name_of(Isa isa) {
  constexpr const char* names[] = {"scalar", "sse2", "avx2", "avx512", "neon"};
  return names[static_cast<int>(isa)];
}

/// In one vector.
constexpr int vector_bytes(Isa isa) {
  return isa == Isa::avx512 ? 64 : isa == Isa::avx2 ? 32 : isa == Isa::scalar ? 4 : 16;
}

#if TENON_X86
struct CpuidRegisters {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

TENON_LAZY CpuidRegisters query_cpuid(unsigned leaf, unsigned subleaf = 0) {
  CpuidRegisters r;
#ifdef _MSC_VER
  __cpuidex(reinterpret_cast<int*>(&r), static_cast<int>(leaf), static_cast<int>(subleaf));
#else
  // Not from cpuid.h, whose macros break MinGW's intrin.h.
  __asm__ volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
#endif
  return r;
}

/// The register sets that the operating system saves when it switches threads.
TENON_LAZY unsigned saved_register_sets() {
#ifdef _MSC_VER
  return static_cast<unsigned>(_xgetbv(0));
#else
  unsigned low = 0, high = 0;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

TENON_LAZY Isa best_isa() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  constexpr unsigned fma_xsave_avx = 1U << 12 | 1U << 27 | 1U << 28, avx2 = 1U << 5;
  constexpr unsigned avx512_f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xE6;
  if (query_cpuid(0).eax < 7 || !has(query_cpuid(1).ecx, fma_xsave_avx)) return Isa::sse2;
  const unsigned features = query_cpuid(7).ebx, saved = saved_register_sets();
  if (!has(features, avx2) || !has(saved, ymm_state)) return Isa::sse2;
#ifdef __APPLE__  // which starts to save the widest registers when a thread first uses them
  const bool saves_zmm = has(saved, zmm_state) || system_number("hw.optional.avx512f") != 0;
#else
  const bool saves_zmm = has(saved, zmm_state);
#endif
  return has(features, avx512_f_dq_bw_vl) && saves_zmm ? Isa::avx512 : Isa::avx2;
}
#else
TENON_LAZY Isa best_isa() { return TENON_NEON ? Isa::neon : Isa::scalar; }
#endif

/// The best instruction set at or below `cap`. An empty cap is none.
TENON_LAZY Isa capped_isa(const std::string& cap) {
  const Isa best = best_isa();
  if (cap.empty()) return best;
  if (cap == "scalar") return Isa::scalar;
  // The caps avx-vnni, vnni, dotprod and i8mm differ from those below them only in their Extensions.
  const bool half_width = cap == "avx2" || cap == "avx-vnni";
  const bool for_x86 = cap == "sse2" || half_width || cap == "avx512" || cap == "vnni";
  if (!for_x86 && cap != "neon" && cap != "dotprod" && cap != "i8mm")
    fail("unknown instruction set '", cap, "' in TENON_ISA or ContextOptions::isa: ",
         "use scalar, sse2, avx2, avx-vnni, avx512, vnni, neon, dotprod or i8mm");
  if (best != Isa::scalar && for_x86 == (best == Isa::neon))
    fail("the instruction set '", cap,
         "' in TENON_ISA or ContextOptions::isa is for another kind of processor: ", "this one has ", name_of(best));
  return cap == "sse2" ? Isa::sse2 : half_width && best == Isa::avx512 ? Isa::avx2 : best;
}

}  // namespace tenon::detail
