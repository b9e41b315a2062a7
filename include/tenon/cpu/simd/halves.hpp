// The vector type for the half-precision arithmetic of ARMv8.2. See scalar.hpp for the contract.
//
// To the kernels it is one more instruction set, whose Real is half. Those that say Real rather than float are compiled
// for it too, through for_each_real.inl.
#pragma once

#include "tenon/cpu/simd/vec.hpp"
#include "tenon/tensor/half.hpp"

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::halves {

constexpr int mr = neon::mr, nr_vectors = neon::nr_vectors;
constexpr bool is_neon = true, shuffles_by_index = false;

template <class T>
struct Vec {
  static_assert(std::is_same_v<T, half>);
  using Register = uint16x8_t;
  static constexpr int lanes = 8;
  Register value;

  static TENON_INLINE Vec broadcast(half x) { return {vdupq_n_u16(x.bits())}; }
  static TENON_INLINE Vec broadcast(float x) { return {vreinterpretq_u16_f16(vdupq_n_f16(static_cast<__fp16>(x)))}; }
  static TENON_INLINE Vec broadcast(int x) { return broadcast(static_cast<float>(x)); }
  static TENON_INLINE Vec load(const half* from) {
    return {vreinterpretq_u16_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(from)))};
  }
  TENON_INLINE void store(half* to) const { std::memcpy(static_cast<void*>(to), &value, sizeof value); }
  static TENON_INLINE Vec load(const half* from, int count) {
    return count == lanes ? load(from) : load_few(from, count);
  }
  TENON_INLINE void store(half* to, int count) const { count == lanes ? store(to) : store_few(*this, to, count); }

  // These round, and widen.
  static TENON_INLINE Vec load(const float* from) {
    return {vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(from)), vld1q_f32(from + 4)))};
  }
  TENON_INLINE neon::Floats low() const { return {vcvt_f32_f16(vget_low_f16(vreinterpretq_f16_u16(value)))}; }
  TENON_INLINE neon::Floats high() const { return {vcvt_high_f32_f16(vreinterpretq_f16_u16(value))}; }

 private:
  /// 1 to 7, as two pieces that may overlap.
  static TENON_INLINE void copy_few(const half* from, int count, half* to) {
    const auto both_ends = [&](int piece) TENON_INLINE_LAMBDA {
      std::memcpy(to, from, to_size(piece) * sizeof(half));
      std::memcpy(to + count - piece, from + count - piece, to_size(piece) * sizeof(half));
    };
    count >= 4 ? both_ends(4) : count >= 2 ? both_ends(2) : both_ends(1);
  }
  static TENON_NOINLINE Vec load_few(const half* from, int count) {
    half all[lanes] = {};
    copy_few(from, count, all);
    return load(all);
  }
  static TENON_NOINLINE void store_few(Vec vector, half* to, int count) {
    half all[lanes];
    vector.store(all);
    copy_few(all, count, to);
  }
};

using Real = half;
using Floats = Vec<Real>;

TENON_INLINE Floats splat(float x) { return Floats::broadcast(x); }
TENON_INLINE Floats operator+(Floats a, Floats b) { return {arm::fadd(a.value, b.value)}; }
TENON_INLINE Floats operator-(Floats a, Floats b) { return {arm::fsub(a.value, b.value)}; }
TENON_INLINE Floats operator*(Floats a, Floats b) { return {arm::fmul(a.value, b.value)}; }
TENON_INLINE Floats operator/(Floats a, Floats b) { return {arm::fdiv(a.value, b.value)}; }
TENON_INLINE Floats fma(Floats a, Floats b, Floats c) { return {arm::fmla(c.value, b.value, a.value)}; }
TENON_INLINE Floats max(Floats a, Floats b) { return {arm::fmax(a.value, b.value)}; }
TENON_INLINE Floats min(Floats a, Floats b) { return {arm::fmin(a.value, b.value)}; }
TENON_INLINE Floats at_least(Floats x, Floats bound) { return max(x, bound); }
TENON_INLINE Floats at_most(Floats x, Floats bound) { return min(x, bound); }
TENON_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
  return {vbslq_u16(arm::fcmgt(b.value, a.value), yes.value, no.value)};
}
template <int Lane>
TENON_INLINE Floats fma_by_lane(Floats a, std::integral_constant<int, Lane>, Floats b, Floats sum) {
  return {arm::fmla_by_lane<Lane, false>(sum.value, b.value, a.value)};
}
template <int Lane>
TENON_INLINE Floats fma_by_lane_here(Floats a, std::integral_constant<int, Lane>, Floats b, Floats sum) {
  return {arm::fmla_by_lane<Lane, true>(sum.value, b.value, a.value)};
}
TENON_INLINE Floats zip_lo(Floats a, Floats b) { return {vzip1q_u16(a.value, b.value)}; }
TENON_INLINE Floats zip_hi(Floats a, Floats b) { return {vzip2q_u16(a.value, b.value)}; }
TENON_INLINE Floats even_lanes(Floats a, Floats b) { return {vuzp1q_u16(a.value, b.value)}; }
TENON_INLINE Floats gather(const half* base, const std::int32_t* at) {
  const half all[] = {base[at[0]], base[at[1]], base[at[2]], base[at[3]],
                      base[at[4]], base[at[5]], base[at[6]], base[at[7]]};
  return Floats::load(all);
}

// clang-format off
#include "tenon/cpu/simd/loops.inl"
#include "tenon/cpu/simd/access.inl"
// clang-format on

template <class To, class From>
void convert_run(const void* source, Index source_step, void* target, Index target_step, Index count) {
  const auto* const from = static_cast<const From*>(source);
  auto* const to = static_cast<To*>(target);
  Index at = 0;
  for (; source_step == 1 && target_step == 1 && at + Floats::lanes <= count; at += Floats::lanes) {
    const Floats eight = Floats::load(from + at);
    if constexpr (std::is_same_v<To, half>) {
      eight.store(to + at);
    } else {
      eight.low().store(to + at);
      eight.high().store(to + at + 4);
    }
  }
  for (; at < count; ++at) {
    if constexpr (std::is_same_v<To, half>) {
      to[at * target_step] = half::from_bits(bit_cast<std::uint16_t>(static_cast<__fp16>(from[at * source_step])));
    } else {
      __fp16 one;
      std::memcpy(&one, from + at * source_step, sizeof one);
      to[at * target_step] = one;
    }
  }
}

}  // namespace tenon::detail::halves
TENON_TARGET_END

/// TENON_FOR_ISA for a kernel on T, which is float or half.
#define TENON_FOR_REAL(T, isa, ...)           \
  [&] {                                       \
    if constexpr (std::is_same_v<T, half>) {  \
      return halves::__VA_ARGS__;             \
    } else {                                  \
      return TENON_FOR_ISA(isa, __VA_ARGS__); \
    }                                         \
  }()
#else
#define TENON_FOR_REAL(T, isa, ...) TENON_FOR_ISA(isa, __VA_ARGS__)
#endif

namespace tenon::detail {

/// Of the name of an algorithm on T.
template <class T>
constexpr const char* prefix_for = std::is_same_v<T, half> ? "fp16 " : "";

template <class T>
Index lanes_of([[maybe_unused]] Isa isa) {
  return TENON_FOR_REAL(T, isa, Vec<T>::lanes);
}

#if TENON_ARMV82
TENON_LAZY void round_to(const float* from, Index count, half* to) {
  halves::convert_run<half, float>(from, 1, to, 1, count);
}
#endif

}  // namespace tenon::detail
