// The instructions for narrow numbers that only some processors of an instruction set have.
#pragma once

#include "tenon/base/apple.hpp"
#include "tenon/base/numeric.hpp"
#include "tenon/cpu/platform/isa.hpp"

// Older compilers come with assemblers that do not know these.
#if TENON_X86 && (defined(__clang__) ? __clang_major__ >= 14 : __GNUC__ >= 11)
#define TENON_AVX_VNNI 1
#else
#define TENON_AVX_VNNI 0
#endif
#if TENON_NEON == 64 && (defined(__clang__) || __GNUC__ >= 8)
#define TENON_ARMV82 1
#else
#define TENON_ARMV82 0
#endif
#if TENON_NEON == 64 && (defined(__clang__) ? __clang_major__ >= 12 : __GNUC__ >= 10)
#define TENON_ARMV86 1
#else
#define TENON_ARMV86 0
#endif
#define TENON_BF16 (TENON_AVX_VNNI || TENON_ARMV86)

#if TENON_ARMV82 && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tenon::detail {

/// How many bf16 of a row one instruction multiplies.
constexpr Index bf16_depth_unit = TENON_ARMV86 ? 4 : 2;

struct Extensions {
  bool byte_dots = false;  ///< VNNI, or ARM's dot product
  bool half_arithmetic = false, bf16_dots = false;
  bool byte_matrices = false;  ///< ARM's i8mm
};

/// What this processor adds to one of its instruction sets.
TENON_LAZY Extensions extensions_of([[maybe_unused]] Isa isa) {
#if TENON_X86
  constexpr unsigned avx512_vnni = 1U << 11, avx_vnni = 1U << 4, avx512_bf16 = 1U << 5;
  if (isa < Isa::avx2) return {};
  const unsigned later = query_cpuid(7).eax >= 1 ? query_cpuid(7, 1).eax : 0;
  if (isa == Isa::avx2) return {TENON_AVX_VNNI && (later & avx_vnni) != 0};
  return {(query_cpuid(7).ecx & avx512_vnni) != 0, false, TENON_BF16 && (later & avx512_bf16) != 0};
#elif TENON_ARMV82 && defined(__APPLE__)
  const auto has = [](const char* name) { return system_number(name) != 0; };
  return {has("hw.optional.arm.FEAT_DotProd"), has("hw.optional.arm.FEAT_FP16"),
          TENON_ARMV86 && has("hw.optional.arm.FEAT_BF16"), TENON_ARMV86 && has("hw.optional.arm.FEAT_I8MM")};
#elif TENON_ARMV82 && defined(__linux__)
  constexpr unsigned long asimddp = 1UL << 20, asimdhp = 1UL << 10, i8mm = 1UL << 13, bf16 = 1UL << 14;
  const unsigned long first = getauxval(AT_HWCAP), second = TENON_ARMV86 ? getauxval(AT_HWCAP2) : 0;
  return {(first & asimddp) != 0, (first & asimdhp) != 0, (second & bf16) != 0, (second & i8mm) != 0};
#else
  return {};
#endif
}

TENON_LAZY Extensions best_extensions() { return extensions_of(best_isa()); }

/// For a cap that capped_isa() accepts.
TENON_LAZY Extensions capped_extensions(const std::string& cap) {
  const bool allowed = cap.empty() || cap == "avx-vnni" || cap == "vnni" || cap == "dotprod" || cap == "i8mm";
  Extensions extensions = allowed ? extensions_of(capped_isa(cap)) : Extensions();
  if (cap == "dotprod") extensions.bf16_dots = extensions.byte_matrices = false;
  return extensions;
}

TENON_LAZY const char* name_of(Isa isa, const Extensions& extensions) {
  if (!extensions.byte_dots) return name_of(isa);
  if (extensions.byte_matrices) return "i8mm";
  return isa == Isa::neon ? "dotprod" : isa == Isa::avx2 ? "avx-vnni" : "vnni";
}

}  // namespace tenon::detail
