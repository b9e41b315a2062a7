// The microkernel of microkernel.inl on halves, for ARMv8.2. See fp16.hpp.

using Halves = Vec<HalfBits>;

/// In assembly, for the reason given for Int8Groups.
template <>
struct Products<HalfBits> {
  static TENON_INLINE Halves add(Halves a, Halves b, Halves sum) {
    uint16x8_t total = sum.value;
    __asm__("fmla %0.8h, %1.8h, %2.8h" : "+w"(total) : "w"(uint16x8_t(b.value)), "w"(uint16x8_t(a.value)));
    return {total};
  }
  template <int Lane>
  static TENON_INLINE Halves add_by_lane(Halves a, std::integral_constant<int, Lane>, Halves b, Halves sum) {
    uint16x8_t total = sum.value;
    __asm__("fmla %0.8h, %1.8h, %2.h[%3]"
            : "+w"(total)
            : "w"(uint16x8_t(b.value)), "x"(uint16x8_t(a.value)), "n"(Lane));
    return {total};
  }
};

template <class Half>
GemmKernels<Half> half_kernels() {
  return {mr, nr_vectors, Halves::lanes, run_microkernel<Half>, nullptr, nullptr};
}

TENON_LAZY void gather_halves(const Im2colRows<float>& windows) {
  im2col<8, 2>(windows, [&](const float* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    const float16x8_t both = vcvt_high_f16_f32(vcvt_f16_f32(vld1q_f32(from)), vld1q_f32(from + 4));
    vst1q_u8(to, vreinterpretq_u8_f16(both));
  });
}

TENON_LAZY void add_half_sums(const HalfSums& given) {
  const HalfSums block = given;  // a copy, which the compiler knows that no store changes
  const Floats low = Floats::broadcast(block.low), high = Floats::broadcast(block.high);
  for (Index row = 0; row < block.args.rows; ++row) {
    const HalfBits* const sums = block.args.c + row * block.args.c_stride;
    for_each_vector<float>(block.args.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      Floats total = Floats{vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(sums + at)))} * access.load(block.scales + at);
      if (block.bias) total = total + access.load(block.bias + at);
      if (block.addend) total = total + access.load(block.addend + row * block.addend_stride + at);
      access.store(at_most(at_least(total, low), high), block.out + row * block.out_stride + at);
    });
  }
}
