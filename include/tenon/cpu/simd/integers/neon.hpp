// The integer side of the vector type for NEON, and for its dot product. See scalar.hpp for the contract.
#pragma once

#include "tenon/cpu/simd/integers/few_bytes.hpp"
#include "tenon/cpu/simd/integers/scalar.hpp"

namespace tenon::detail::neon {

using Ints = Vec<std::int32_t>;

// GCC's intrinsics for signed lanes are C's own arithmetic, which must not wrap.
TENON_INLINE uint32x4_t bits_of(Ints x) { return vreinterpretq_u32_s32(x.value); }
TENON_INLINE Ints from_bits(uint32x4_t bits) { return {vreinterpretq_s32_u32(bits)}; }
TENON_INLINE Ints plus(Ints a, Ints b) { return from_bits(vaddq_u32(bits_of(a), bits_of(b))); }
TENON_INLINE Ints minus(Ints a, Ints b) { return from_bits(vsubq_u32(bits_of(a), bits_of(b))); }
// clang-format off
template <int Bits> TENON_INLINE Ints shifted_up(Ints x) { const uint32x4_t bits = bits_of(x); return from_bits(vshlq_n_u32(bits, Bits)); }
template <int Bits> TENON_INLINE Ints shifted_down(Ints x) { const int32x4_t lanes = x.value; return {vshrq_n_s32(lanes, Bits)}; }
// clang-format on
TENON_INLINE Ints times(Ints a, Ints b) { return from_bits(vmulq_u32(bits_of(a), bits_of(b))); }
TENON_INLINE Ints larger(Ints a, Ints b) { return {vmaxq_s32(a.value, b.value)}; }
TENON_INLINE Ints flipped(Ints x, Ints bits) { return {x.value ^ bits.value}; }
TENON_INLINE Floats to_floats(Ints x) { return {vcvtq_f32_s32(x.value)}; }
TENON_INLINE Ints to_nearest(Floats x) {
#if TENON_NEON == 64
  return {vcvtnq_s32_f32(x.value)};
#else  // ARMv7 only truncates. Next to this number, floats are whole, so the addition rounds.
  const float32x4_t shifter = vdupq_n_f32(0x1.8p23F), sum = vaddq_f32(vmaxq_f32(x.value, vdupq_n_f32(-32768)), shifter);
  return {vsubq_s32(vreinterpretq_s32_f32(sum), vreinterpretq_s32_f32(shifter))};
#endif
}

TENON_INLINE Ints load_bytes(const std::uint8_t* from) { return {vreinterpretq_s32_u8(vld1q_u8(from))}; }
TENON_INLINE Ints load_pairs(const std::uint8_t* from) { return {vreinterpretq_s32_u16(vmovl_u8(vld1_u8(from)))}; }
TENON_INLINE void store_bytes(Ints bytes, std::uint8_t* to) { vst1q_u8(to, vreinterpretq_u8_s32(bytes.value)); }

struct ByteVec {
  static constexpr int lanes = 8, vectors = 2;
  uint8x8_t value;

  static TENON_INLINE ByteVec load(const std::uint8_t* from) { return {vld1_u8(from)}; }
  static TENON_INLINE ByteVec load(const std::uint8_t* from, int count) { return load(first_few(from, count).data()); }
  TENON_INLINE Ints widened(int vector) const {
    const uint16x8_t halves = vmovl_u8(value);
    return {vreinterpretq_s32_u32(vmovl_u16(vector == 0 ? vget_low_u16(halves) : vget_high_u16(halves)))};
  }
};

struct Narrowed {
  uint8x16_t bytes;

  struct Limits {
    TENON_INLINE Limits(int zero_point, int lowest, int flip_bits)
        : zero(vdupq_n_s16(static_cast<std::int16_t>(zero_point))),
          low(vdupq_n_u8(static_cast<std::uint8_t>(lowest))),
          flip(vdupq_n_u8(static_cast<std::uint8_t>(flip_bits))) {}
    int16x8_t zero;
    uint8x16_t low, flip;
  };
  static TENON_INLINE Narrowed of(const Ints* steps, const Limits& limits) {
    const auto eight = [&](int first) TENON_INLINE_LAMBDA {
      return vqmovun_s16(
          vqaddq_s16(vcombine_s16(vqmovn_s32(steps[first].value), vqmovn_s32(steps[first + 1].value)), limits.zero));
    };
    return {veorq_u8(vmaxq_u8(vcombine_u8(eight(0), eight(2)), limits.low), limits.flip)};
  }
  template <int Run>
  TENON_INLINE void store(std::uint8_t* to) const {
    vst1_u8(to, Run == 0 ? vget_low_u8(bytes) : vget_high_u8(bytes));
  }
  template <int Run>
  TENON_INLINE void store(std::uint8_t* to, int count) const {
    std::uint8_t all[8];
    store<Run>(all);
    copy_few(all, count, to);
  }
  TENON_INLINE void store_all(std::uint8_t* to) const { vst1q_u8(to, bytes); }
};

struct ByteTable {
  const std::uint8_t* entries;

  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
#if TENON_NEON == 64
    const auto quarter = [&](const std::uint8_t* at) TENON_INLINE_LAMBDA {
      return uint8x16x4_t{{vld1q_u8(at), vld1q_u8(at + 16), vld1q_u8(at + 32), vld1q_u8(at + 48)}};
    };
    uint8x16_t positions = vld1q_u8(from), result = vqtbl4q_u8(quarter(entries), positions);
    unroll<3>([&](int i) TENON_INLINE_LAMBDA {
      positions = vsubq_u8(positions, vdupq_n_u8(64));
      result = vqtbx4q_u8(result, quarter(entries + 64 * (i + 1)), positions);
    });
    return {vreinterpretq_s32_u8(result)};
#else
    const auto four = [&](int at) { return scalar::ByteTable{entries}(from + at).value; };
    return {Ints::Batch{four(0), four(4), four(8), four(12)}};
#endif
  }
};

TENON_INLINE int16x8_t as_halves(Ints x) { return vreinterpretq_s16_s32(x.value); }

/// There is no sum of pairs, so each of a word's two values takes a widening multiply-add.
struct Int8Groups {
  static constexpr int depth = 2;
  static constexpr bool signed_bytes = false, splits_groups = true;

  template <int Lane>
  static TENON_INLINE Ints add_by_lane(Ints a, std::integral_constant<int, Lane>, Ints b, Ints sum) {
    const int16x8_t x = as_halves(a), y = as_halves(b);
    const int32x4_t z = sum.value;
#if TENON_NEON == 64
    const int32x4_t first = vmlal_laneq_s16(z, vget_low_s16(y), x, 2 * Lane);
    return {vmlal_high_laneq_s16(first, y, x, 2 * Lane + 1)};
#else
    const int16x4_t pair = Lane < 2 ? vget_low_s16(x) : vget_high_s16(x);
    const int32x4_t first = vmlal_lane_s16(z, vget_low_s16(y), pair, 2 * Lane % 4);
    return {vmlal_lane_s16(first, vget_high_s16(y), pair, 2 * Lane % 4 + 1)};
#endif
  }
  /// All lanes of `a` are equal.
  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    return add_by_lane(a, std::integral_constant<int, 0>(), b, sum);
  }
};

struct Stack {
  static constexpr int rows = 1, slots = 1, value_bytes = 2;
  static constexpr bool signed_bytes = false;
  int16x8_t value;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {as_halves(Ints::load(weights))}; }
  static TENON_INLINE Ints flip_for(int bits) { return Ints::broadcast(bits * 0x10001); }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    return {veorq_s16(vreinterpretq_s16_u16(vmovl_u8(quantized[0].value)), as_halves(flip))};
  }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
    sums[0] = {vmlal_s16(sums[0].value, vget_low_s16(value), vget_low_s16(weights.value))};
    sums[1] = {vmlal_s16(sums[1].value, vget_high_s16(value), vget_high_s16(weights.value))};
  }
};

}  // namespace tenon::detail::neon

#if TENON_NEON == 64  // ARMv7 has too few registers to gain from it
namespace tenon::detail::neon_bytes {

using namespace neon;  // NOLINT(google-build-using-namespace): it only multiplies in another way

constexpr int mr = 3;  // the products need registers of their own
constexpr bool multiplies_by_lane = false;

/// For cores that run out of order. Multiplying bytes does twice the work of multiplying halves, while the second
/// pipeline widens the products. Two of those fit 16 bits only if no weight is -128, which converters avoid for just
/// this reason.
struct Int8Groups {
  static constexpr int depth = 4;
  static constexpr bool signed_bytes = true, splits_groups = true;

  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    const int16x8x2_t halves = vuzpq_s16(as_halves(a), as_halves(a));
    const int8x16_t first = vreinterpretq_s8_s16(halves.val[0]), second = vreinterpretq_s8_s16(halves.val[1]);
    const int8x16_t weights = vreinterpretq_s8_s32(b.value);
    const int16x8_t products = vmull_s8(vget_low_s8(first), vget_low_s8(weights));
    return {vpadalq_s16(sum.value, vmlal_high_s8(products, second, weights))};
  }
};

}  // namespace tenon::detail::neon_bytes
#endif

#if TENON_ARMV82
// GNU's assembler also wants a newer base architecture. This holds to the function's end, and allows whatever a target
// without the dot product may have.
#if defined(__clang__) || defined(__ARM_FEATURE_DOTPROD)
#define TENON_ALLOW_SDOT
#else
#define TENON_ALLOW_SDOT ".arch armv8.4-a+fp16+crypto+sve\n"
#endif

TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::armv82 {

using namespace neon;  // NOLINT(google-build-using-namespace): it adds a few instructions to that

/// In assembly, because the intrinsics need the whole architecture named, which clashes with the user's flags.
struct Int8Groups {
  static constexpr int depth = 4;
  static constexpr bool signed_bytes = true, splits_groups = false;

  template <int Lane>
  static TENON_INLINE Ints add_by_lane(Ints a, std::integral_constant<int, Lane>, Ints b, Ints sum) {
    int32x4_t total = sum.value;
    __asm__(TENON_ALLOW_SDOT "sdot %0.4s, %1.16b, %2.4b[%3]"
            : "+w"(total)
            : "w"(int32x4_t(b.value)), "w"(int32x4_t(a.value)), "n"(Lane));
    return {total};
  }
  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    int32x4_t total = sum.value;
    __asm__(TENON_ALLOW_SDOT "sdot %0.4s, %1.16b, %2.16b"
            : "+w"(total)
            : "w"(int32x4_t(b.value)), "w"(int32x4_t(a.value)));
    return {total};
  }
};

struct Stack {
  static constexpr int rows = 3, slots = 4, value_bytes = 1;
  static constexpr bool signed_bytes = true;
  Ints low, high;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {Ints::load(weights), Ints::load(weights + 4)}; }
  static TENON_INLINE Ints flip_for(int bits) {
    return {vreinterpretq_s32_u8(vdupq_n_u8(static_cast<std::uint8_t>(bits)))};
  }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    const auto zipped = [&](int first, int second) TENON_INLINE_LAMBDA {
      const uint8x8_t none = vdup_n_u8(0);
      const uint8x16_t both =
          vzip1q_u8(vcombine_u8(quantized[first].value, none), vcombine_u8(quantized[second].value, none));
      return veorq_s16(vreinterpretq_s16_u8(both), as_halves(flip));
    };
    const int16x8_t upper = zipped(0, 1), lower = zipped(2, 2);
    return {{vreinterpretq_s32_s16(vzip1q_s16(upper, lower))}, {vreinterpretq_s32_s16(vzip2q_s16(upper, lower))}};
  }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
    sums[0] = Int8Groups::add(low, weights.low, sums[0]);
    sums[1] = Int8Groups::add(high, weights.high, sums[1]);
  }
};

}  // namespace tenon::detail::armv82
TENON_TARGET_END
#endif
