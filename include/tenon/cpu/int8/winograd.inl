// The transforms of Winograd's F(4,3) on integers. See winograd.hpp for the method and the contracts.

TENON_INLINE void transform_input_line(const Ints* d, Ints* out) {
  const Ints even = minus(d[4], d[2]), odd = minus(d[3], d[1]);
  const Ints near_even = minus(d[4], shifted_up<2>(d[2])), near_odd = minus(d[3], shifted_up<2>(d[1]));
  out[0] = plus(shifted_up<2>(minus(d[0], d[2])), even);
  out[1] = plus(near_even, near_odd);
  out[2] = minus(near_even, near_odd);
  out[3] = plus(even, shifted_up<1>(odd));
  out[4] = minus(even, shifted_up<1>(odd));
  out[5] = minus(minus(d[5], d[3]), shifted_up<2>(odd));
}

TENON_INLINE void transform_output_line(const Ints* m, Ints* out) {
  const Ints near_sum = shifted_up<2>(plus(m[1], m[2])), near_difference = shifted_up<2>(minus(m[1], m[2]));
  const Ints far_sum = plus(m[3], m[4]), far_difference = minus(m[3], m[4]);
  out[0] = plus(minus(m[0], near_sum), far_sum);
  out[1] = minus(shifted_up<1>(far_difference), near_difference);
  out[2] = minus(shifted_up<2>(far_sum), near_sum);
  out[3] = plus(minus(shifted_up<3>(far_difference), near_difference), shifted_up<2>(m[5]));
}

/// Each lane holds two channels, and is added as one number. A negative low half then has borrowed from the high one,
/// which adding and flipping its top bit gives back.
TENON_LAZY void transform_quantized_tile(const std::uint8_t* const* pixels, Index channels, int flip_bits,
                                         std::int32_t* out, Index out_stride) {
  constexpr int step = 2 * Ints::lanes;
  const Ints flip = Ints::broadcast(flip_bits * 0x10001), top_bit = Ints::broadcast(0x8000);
  for (Index next = 0; next < channels; next += step) {
    Index at = std::min(next, channels - step);  // the last vector may overlap the one before
    Ints columns[6][6], line[6], result[6];
    TENON_KEEP_LOOP
    for (int y = 0; y < 6; ++y) {
      unroll<6>([&](int x) TENON_INLINE_LAMBDA { line[x] = flipped(load_pairs(pixels[6 * y + x] + at), flip); });
      transform_input_line(line, result);
      unroll<6>([&](int x) TENON_INLINE_LAMBDA { columns[x][y] = result[x]; });
    }
    TENON_KEEP_LOOP
    for (int x = 0; x < 6; ++x) {
      transform_input_line(columns[x], result);
      unroll<6>([&](int y) TENON_INLINE_LAMBDA {
        flipped(plus(result[y], top_bit), top_bit).store(out + (6 * y + x) * out_stride + at / 2);
      });
    }
  }
}

/// The transform gives 576 = 9 * 64 times each sum. The inverse of 9 modulo 2^32 takes off the one, and a shift the
/// other.
TENON_LAZY void transform_quantized_products(const WholeProducts& given) {
  WholeProducts block = given;  // a copy, which the compiler knows that no store changes
  const Ints ninth = Ints::broadcast(0x38E38E39);
  for (Index tile = 0; tile < block.tiles; ++tile) {
    for (Index at = 0; at < block.cols; at += Ints::lanes) {
      const std::int32_t* const products = block.products + tile * block.width + at;
      std::int32_t* const sums = block.sums + 4 * tile * block.width + at;
      const Ints start = Ints::load(block.starts + at);
      Ints columns[4][6], line[6], result[4];
      TENON_KEEP_LOOP
      for (int y = 0; y < 6; ++y) {
        unroll<6>([&](int x)
                      TENON_INLINE_LAMBDA { line[x] = Ints::load(products + (6 * y + x) * block.products_stride); });
        transform_output_line(line, result);
        unroll<4>([&](int x) TENON_INLINE_LAMBDA { columns[x][y] = result[x]; });
      }
      TENON_KEEP_LOOP
      for (int x = 0; x < 4; ++x) {
        transform_output_line(columns[x], result);
        unroll<4>([&](int y) TENON_INLINE_LAMBDA {
          plus(shifted_down<6>(times(result[y], ninth)), start).store(sums + y * block.sums_stride + x * block.width);
        });
      }
    }
  }
}
