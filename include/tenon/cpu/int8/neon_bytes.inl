// Products of bytes on an AArch64 core that has no dot product.
//
// Multiplying bytes does twice the work of multiplying halves. Two products fit 16 bits only if no weight is -128,
// which converters avoid for just this reason. So 16 multiply-adds take three instructions, where halves take four.

/// A vector of B has the first two bytes of four columns' words, and then their last two.
struct ByteGroups {
  static constexpr int depth = 4;
  static constexpr bool signed_bytes = true, splits_groups = true;

  /// Only the total of all lanes means anything here, which is all that row_terms() needs.
  static TENON_INLINE Ints add(Ints a, Ints b, Ints sum) {
    const int8x16_t x = vreinterpretq_s8_s32(a.value), y = vreinterpretq_s8_s32(b.value);
    return {vpadalq_s16(sum.value, vmlal_high_s8(vmull_s8(vget_low_s8(x), vget_low_s8(y)), x, y))};
  }
};

/// One schedule serves every core. A row's four products are each made, completed and widened in turn, which gives each
/// instruction the four cycles that the next one needs on an in-order core. The next row's loads come before the
/// widening, and so have those cycles too.
struct BytesLoop : RankOneLoop {
  template <class Tile, class T>
  static TENON_INLINE void add_tap(Tile& tile, const T* const* a, std::ptrdiff_t k, std::ptrdiff_t end_k, const T*& b,
                                   std::ptrdiff_t b_stride, Prefetch& upcoming) {
    constexpr int rows = Tile::rows, vectors = Tile::vectors;
    int16x8_t products[vectors];
    const auto widen_into = [&](int row) TENON_INLINE_LAMBDA {
      unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
        Ints& sum = tile.sums[row * vectors + v];
        sum = {arm::sadalp(sum.value, products[v])};
      });
    };
    const T* words[rows];
    unroll<rows>([&](int r) TENON_INLINE_LAMBDA { words[r] = a[r] + k; });
    const auto step = [&](bool is_first) TENON_INLINE_LAMBDA {
      Ints b_row[vectors];
      unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { b_row[v] = Ints::load(b + v * Ints::lanes); });
      b = opaque(b + b_stride);
      unroll<rows>([&](int r) TENON_INLINE_LAMBDA {
        const int16x8x2_t pairs = vld2q_dup_s16(reinterpret_cast<const std::int16_t*>(words[r]++));
        if (r > 0 || !is_first) widen_into((r + rows - 1) % rows);
        unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { products[v] = arm::smull(pairs.val[0], b_row[v].value); });
        unroll<vectors>(
            [&](int v) TENON_INLINE_LAMBDA { products[v] = arm::smlal2(products[v], pairs.val[1], b_row[v].value); });
      });
    };
    step(true);
    for (std::ptrdiff_t left = end_k - k; --left > 0;) {
      step(false);
      prefetch(upcoming.address = opaque(upcoming.address + upcoming.pace));
    }
    widen_into(rows - 1);
  }
};
