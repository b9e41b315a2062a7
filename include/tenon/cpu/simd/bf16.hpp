// The instructions of AVX-512 and ARMv8.6 for bf16, the upper half of a float.
//
// A dot product takes two of them to a lane, and adds both products to a float. Kernels move such a pair about as if it
// were one float. Rounding is to nearest even, and denormals count as 0.
#pragma once

#include "tenon/cpu/platform/extensions.hpp"
#include "tenon/cpu/simd/vec.hpp"

#if TENON_BF16 && TENON_X86
TENON_TARGET_BEGIN(TENON_AVX512_FEATURES)
namespace tenon::detail::bf16 {

using namespace avx512;  // NOLINT(google-build-using-namespace): it adds two instructions to that

// They are in assembly for the reason given for VNNI.

TENON_INLINE Floats add_pair_products(Floats a, Floats b, Floats sum) {
  __asm__("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum.value) : "v"(a.value), "v"(b.value));
  return sum;
}

TENON_INLINE __m256i rounded(Floats x) {
  __m256i narrow;
  __asm__("vcvtneps2bf16 {%1, %0|%0, %1}" : "=v"(narrow) : "v"(x.value));
  return narrow;
}

/// A vector of columns from each of bf16_depth_unit rows becomes half as many words for each column, with the earlier
/// row in the lower half of each.
TENON_INLINE void store_by_columns(const Floats* rows, float* words) {
  const __m512i upper = _mm512_slli_epi32(_mm512_cvtepu16_epi32(rounded(rows[1])), 16);
  _mm512_storeu_si512(words, _mm512_or_si512(_mm512_cvtepu16_epi32(rounded(rows[0])), upper));
}

TENON_INLINE void store_as(Floats x, std::uint16_t* to, int count) {
  _mm256_mask_storeu_epi16(to, Floats::first(count), rounded(x));
}

TENON_INLINE Floats load_as_floats(const std::uint16_t* from, int count) {
  const __m512i wide = _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(Floats::first(count), from));
  return {_mm512_castsi512_ps(_mm512_slli_epi32(wide, 16))};
}

}  // namespace tenon::detail::bf16
TENON_TARGET_END
#endif

#if TENON_ARMV86
TENON_TARGET_BEGIN(TENON_ARMV86_FEATURES)
namespace tenon::detail::armv86 {

using namespace neon;  // NOLINT(google-build-using-namespace): it adds a few instructions to that

TENON_INLINE void store_by_columns(const Floats* rows, float* words) {
  const uint16x4x4_t narrow{
      {arm::bfcvtn(rows[0].value), arm::bfcvtn(rows[1].value), arm::bfcvtn(rows[2].value), arm::bfcvtn(rows[3].value)}};
  vst4_u16(reinterpret_cast<std::uint16_t*>(words), narrow);
}

TENON_INLINE void store_as(Floats x, std::uint16_t* to, int count) {
  const uint16x4_t narrow = arm::bfcvtn(x.value);
  count == Floats::lanes ? std::memcpy(to, &narrow, sizeof narrow)
                         : std::memcpy(to, &narrow, to_size(count) * sizeof *to);
}

TENON_INLINE Floats load_as_floats(const std::uint16_t* from, int count) {
  uint16x4_t narrow = vdup_n_u16(0);
  count == Floats::lanes ? std::memcpy(&narrow, from, sizeof narrow)
                         : std::memcpy(&narrow, from, to_size(count) * sizeof *from);
  return {vreinterpretq_f32_u32(vshll_n_u16(narrow, 16))};
}

}  // namespace tenon::detail::armv86
TENON_TARGET_END

namespace tenon::detail {
namespace bf16 = armv86;
}
#endif
