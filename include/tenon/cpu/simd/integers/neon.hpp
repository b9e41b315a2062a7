// The integer side of the vector type for NEON, and for its dot product. See scalar.hpp for the contract.
#pragma once

#include "tenon/cpu/simd/integers/few_bytes.hpp"
#include "tenon/cpu/simd/integers/scalar.hpp"

namespace tenon::detail::neon {

using Ints = Vec<std::int32_t>;

// GCC's intrinsics for signed lanes are C's own arithmetic, which must not wrap.
TENON_INLINE uint32x4_t bits_of(Ints x) { return vreinterpretq_u32_s32(x.value); }
TENON_INLINE int16x8_t as_halves(Ints x) { return vreinterpretq_s16_s32(x.value); }
TENON_INLINE Ints from_bits(uint32x4_t bits) { return {vreinterpretq_s32_u32(bits)}; }
TENON_INLINE Ints plus(Ints a, Ints b) { return from_bits(vaddq_u32(bits_of(a), bits_of(b))); }
TENON_INLINE Ints minus(Ints a, Ints b) { return from_bits(vsubq_u32(bits_of(a), bits_of(b))); }
// clang-format off
template <int Bits> TENON_INLINE Ints shifted_up(Ints x) { const uint32x4_t bits = bits_of(x); return from_bits(vshlq_n_u32(bits, Bits)); }
template <int Bits> TENON_INLINE Ints shifted_down(Ints x) { const int32x4_t lanes = x.value; return {vshrq_n_s32(lanes, Bits)}; }
// clang-format on
TENON_INLINE Ints times(Ints a, Ints b) { return from_bits(vmulq_u32(bits_of(a), bits_of(b))); }
TENON_INLINE Ints larger(Ints a, Ints b) { return {vmaxq_s32(a.value, b.value)}; }
TENON_INLINE Ints larger_bytes(Ints a, Ints b) {
  return {vreinterpretq_s32_u8(vmaxq_u8(vreinterpretq_u8_s32(a.value), vreinterpretq_u8_s32(b.value)))};
}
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
  /// At just this place in the code, which may be well before its use.
  static TENON_INLINE ByteVec load_here(const std::uint8_t* base, Index index) {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
    return {arm::load_low<uint8x8_t>(base, index)};
#else
    return load(base + index);
#endif
  }
  static TENON_INLINE ByteVec load(const std::uint8_t* from, int count) { return load(first_few(from, count).data()); }
  TENON_INLINE Ints widened(int vector) const {
    const uint16x8_t halves = vmovl_u8(value);
    return {vreinterpretq_s32_u32(vmovl_u16(vector == 0 ? vget_low_u16(halves) : vget_high_u16(halves)))};
  }

#if TENON_NEON == 64
  /// Gives each one's distance from a zero point in 16 bits, whose products take half the time of those of 32.
  struct Centering {
    TENON_INLINE Centering(int flip_bits, int zero_point)
        : flip(vdup_n_u8(static_cast<std::uint8_t>(flip_bits))),
          zero(vdup_n_u8(static_cast<std::uint8_t>(zero_point))) {}
    TENON_INLINE int16x8_t operator()(ByteVec bytes) const {
      return vreinterpretq_s16_u16(vsubl_u8(veor_u8(bytes.value, flip), zero));
    }
    uint8x8_t flip, zero;
  };
  static TENON_INLINE Ints product(int16x8_t a, int16x8_t b, int vector) {
    return {vector == 0 ? vmull_s16(vget_low_s16(a), vget_low_s16(b)) : vmull_high_s16(a, b)};
  }
#endif
};

struct Narrowed {
  static constexpr bool saturates = false;  // the instructions for that take twice as long as picking low bytes
  uint8x16_t bytes;

  struct Limits {
    TENON_INLINE Limits(int zero_point, int /*lowest*/, int flip_bits)
        : zero(vdupq_n_u8(static_cast<std::uint8_t>(zero_point ^ flip_bits))) {}
    uint8x16_t zero;
  };
  static TENON_INLINE Narrowed of(const Ints* steps, const Limits& limits) {
    const auto eight = [&](int first) TENON_INLINE_LAMBDA {
      return vreinterpretq_u8_s16(vuzpq_s16(as_halves(steps[first]), as_halves(steps[first + 1])).val[0]);
    };
    return {vaddq_u8(vuzpq_u8(eight(0), eight(2)).val[0], limits.zero)};
  }

  // For ModestRequantizer.

  struct TypeLimits {
    TENON_INLINE TypeLimits(int zero_point, int flip_bits)
        : zero(vdupq_n_s16(static_cast<std::int16_t>(zero_point))),
          flip(vdupq_n_u8(static_cast<std::uint8_t>(flip_bits))) {}
    int16x8_t zero;
    uint8x16_t flip;
  };
  /// The low 16 bits of each step count.
  static TENON_INLINE Narrowed saturated(const Ints* steps, const TypeLimits& limits) {
    const auto eight = [&](int first) TENON_INLINE_LAMBDA {
      return vqmovun_s16(
          vqaddq_s16(vuzpq_s16(as_halves(steps[first]), as_halves(steps[first + 1])).val[0], limits.zero));
    };
    return {veorq_u8(vcombine_u8(eight(0), eight(2)), limits.flip)};
  }
  /// A product that no compiler fuses with the addition after it, which would round once in place of twice.
  static TENON_INLINE Floats apart(Floats product) {
    float32x4_t native = product.value;
#if TENON_ARM_ASSEMBLY
    __asm__("" : "+w"(native));
#endif
    return {native};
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

#if TENON_NEON == 64
struct ByteTable {
  uint8x16x4_t quarters[4];

  TENON_INLINE explicit ByteTable(const std::uint8_t* entries) {
    unroll<16>([&](int i) TENON_INLINE_LAMBDA { quarters[i / 4].val[i % 4] = vld1q_u8(entries + 16 * i); });
  }
  /// A look-up past its table gives 0. One that keeps the old byte instead would take twice as long.
  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
    const uint8x16_t positions = vld1q_u8(from);
    const auto in_quarter = [&](int i) TENON_INLINE_LAMBDA {
      return vqtbl4q_u8(quarters[i], veorq_u8(positions, vdupq_n_u8(static_cast<std::uint8_t>(64 * i))));
    };
    return {
        vreinterpretq_s32_u8(vorrq_u8(vorrq_u8(in_quarter(0), in_quarter(1)), vorrq_u8(in_quarter(2), in_quarter(3))))};
  }
};
#else
struct ByteTable {
  const std::uint8_t* entries;

  TENON_INLINE Ints operator()(const std::uint8_t* from) const {
    const auto four = [&](int at) { return scalar::ByteTable{entries}(from + at).value; };
    return {Ints::Batch{four(0), four(4), four(8), four(12)}};
  }
};
#endif

/// There is no sum of pairs, so each of a word's two values takes a widening multiply-add.
struct Int8Groups {
  static constexpr int depth = 2;
  static constexpr bool signed_bytes = false, splits_groups = true;
  static constexpr bool keeps_its_place = TENON_ARM_ASSEMBLY && TENON_NEON == 64;
  static constexpr int instructions = 2;

  template <int Lane>
  static TENON_INLINE Ints add_by_lane(Ints a, std::integral_constant<int, Lane>, Ints b, Ints sum) {
    const int16x8_t x = as_halves(a), y = as_halves(b);
    const int32x4_t z = sum.value;
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
    return {arm::smlal_by_word<Lane>(z, y, x)};
#elif TENON_NEON == 64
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
  static constexpr bool signed_bytes = true;
  int16x8_t value;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {as_halves(Ints::load(weights))}; }
  static TENON_INLINE Ints flip_for(int bits) {
    return {vreinterpretq_s32_u8(vdupq_n_u8(static_cast<std::uint8_t>(bits)))};
  }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    return {vmovl_s8(vreinterpret_s8_u8(veor_u8(quantized[0].value, vget_low_u8(vreinterpretq_u8_s32(flip.value)))))};
  }
  /// The same, where it is known whether the top bits are to be flipped, and how many of the rows there are.
  template <bool Flips, int Rows = rows>
  static TENON_INLINE Stack of(const ByteVec* quantized) {
    if (Flips) return {vreinterpretq_s16_u16(vsubl_u8(quantized[0].value, vdup_n_u8(128)))};
    return {vmovl_s8(vreinterpret_s8_u8(quantized[0].value))};
  }
  TENON_INLINE Stack copy() const { return {value}; }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
    sums[0] = {arm::smlal(sums[0].value, value, weights.value)};
    sums[1] = {arm::smlal2(sums[1].value, value, weights.value)};
#else
    sums[0] = {vmlal_s16(sums[0].value, vget_low_s16(value), vget_low_s16(weights.value))};
    sums[1] = {vmlal_s16(sums[1].value, vget_high_s16(value), vget_high_s16(weights.value))};
#endif
  }
};

}  // namespace tenon::detail::neon

#if TENON_ARMV82
TENON_TARGET_BEGIN(TENON_ARMV82_FEATURES)
namespace tenon::detail::armv82 {

using namespace neon;  // NOLINT(google-build-using-namespace): it adds a few instructions to that

struct Int8Groups {
  static constexpr int depth = 4, instructions = 1;
  static constexpr bool signed_bytes = true, splits_groups = false, keeps_its_place = true;

  template <int Lane>
  static TENON_INLINE Ints add_by_lane(Ints a, std::integral_constant<int, Lane>, Ints b, Ints sum) {
    return {arm::sdot_by_lane<Lane>(sum.value, b.value, a.value)};
  }
  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) { return {arm::sdot(sum.value, b.value, a.value)}; }
};

struct Stack {
  static constexpr int rows = 3, slots = 4, value_bytes = 1;
  static constexpr bool signed_bytes = true;
  Ints low, high;

  static TENON_INLINE Stack load(const std::int32_t* weights) { return {Ints::load(weights), Ints::load(weights + 4)}; }
  static TENON_INLINE Ints flip_for(int bits) { return neon::Stack::flip_for(bits); }
  static TENON_INLINE Stack of(const ByteVec* quantized, Ints flip) {
    const Stack plain = of<false>(quantized);
    return {flipped(plain.low, flip), flipped(plain.high, flip)};
  }
  template <bool Flips, int Rows = rows>
  static TENON_INLINE Stack of(const ByteVec* quantized) {
    const uint8x16_t upper = arm::zip_whole(quantized[0].value, quantized[1].value);
    const uint8x16_t lower = Rows == 2 ? upper : arm::zip_whole(quantized[2].value, quantized[2].value);
    if constexpr (Flips) {
      const uint8x16_t signed_upper = veorq_u8(upper, vdupq_n_u8(0x80)),
                       signed_lower = Rows == 2 ? signed_upper : veorq_u8(lower, vdupq_n_u8(0x80));
      return {{arm::zip_pairs<false>(signed_upper, signed_lower)}, {arm::zip_pairs<true>(signed_upper, signed_lower)}};
    }
    return {{arm::zip_pairs<false>(upper, lower)}, {arm::zip_pairs<true>(upper, lower)}};
  }
  /// From register to register. GCC takes an assignment of the whole through memory.
  TENON_INLINE Stack copy() const { return {{int32x4_t(low.value)}, {int32x4_t(high.value)}}; }
  TENON_INLINE void add_to(Ints* sums, Stack weights) const {
    sums[0] = Int8Groups::add(low, weights.low, sums[0]);
    sums[1] = Int8Groups::add(high, weights.high, sums[1]);
  }
};

}  // namespace tenon::detail::armv82
TENON_TARGET_END
#endif
