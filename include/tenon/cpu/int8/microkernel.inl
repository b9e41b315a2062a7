// The GEMM microkernel on groups of packed int8 values. See Int8GemmKernels for the contracts.

template <>
struct Products<std::int32_t> : Int8Groups {
  /// From the registers. `pitch` is 0 where a tile does one row twice.
  template <class Tile>
  static TENON_INLINE void requantize(Tile& tile, const QuantizedTiles& given, Index row, Index pitch,
                                      const std::int32_t*& bias) {
    given.target->is_modest ? write<ModestRequantizer<>>(tile, given, row, pitch, bias)
                            : write<Requantizer>(tile, given, row, pitch, bias);
  }

 private:
  template <class Writer, class Tile>
  static TENON_INLINE void write(Tile& tile, const QuantizedTiles& given, Index row, Index pitch,
                                 const std::int32_t*& bias) {
    constexpr int vectors = Tile::vectors, count = Tile::rows * vectors;
    Writer writer(*given.target);
    const std::ptrdiff_t stride = to_native(pitch * given.out_stride);
    std::uint8_t* out = given.out + row * given.out_stride;
    Floats multipliers[vectors];
    unroll<vectors>([&](int v)
                        TENON_INLINE_LAMBDA { multipliers[v] = Floats::load(given.multipliers + v * Ints::lanes); });
    unroll<ceil_div(count, 4)>([&](int four) TENON_INLINE_LAMBDA {
      Ints steps[4];
      unroll<4>([&](int i) TENON_INLINE_LAMBDA {
        steps[i] =
            4 * four + i < count ? writer.whole_steps(tile.sums[4 * four + i], multipliers[i % vectors]) : steps[0];
      });
      const auto bytes = writer.narrowed(steps);
      vectors == 4 ? bytes.store_all(out) : bytes.template store<0>(out);
      if (vectors == 2 && 4 * four + 2 < count) bytes.template store<1>(out + stride);
      if (4 * four + 4 < count) out = opaque(out + 4 / vectors * stride);
      unroll<4 / vectors>([&](int r) TENON_INLINE_LAMBDA {
        if (4 * four + r * vectors < count) tile.start_row(4 * four / vectors + r, bias);
      });
    });
  }
};

template <int Depth>
void pack_groups(const Im2colRows<std::uint8_t>& windows, int flip_bits) {
  constexpr int width = 4 / Depth, step = sizeof(Ints) / width;
  const Ints flip = Ints::broadcast(
      static_cast<std::int32_t>(static_cast<std::uint32_t>(flip_bits) * (width == 1 ? 0x01010101U : 0x10001U)));
  const auto move = [&](const std::uint8_t* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    store_bytes(flipped(width == 1 ? load_bytes(from) : load_pairs(from), flip), to);
  };
  im2col<step, width>(windows, move);
}

template <class Groups>
void row_terms(const std::int32_t* const* rows, Index count, Index depth, std::int32_t factor, std::int32_t* terms) {
  const Index whole = (depth - 1) / Ints::lanes * Ints::lanes;
  const Ints ones = Ints::broadcast(0x01010101);
  std::int32_t some_ones[Ints::lanes] = {};
  std::fill_n(some_ones, depth - whole, 0x01010101);
  const Ints last_ones = Ints::load(some_ones);
  for (Index row = 0; row < count; ++row) {
    Ints sum = Groups::add(Ints::load(rows[row] + whole), last_ones, Ints::broadcast(0));
    for (Index at = 0; at < whole; at += Ints::lanes) sum = Groups::add(Ints::load(rows[row] + at), ones, sum);
    const auto total = static_cast<std::uint32_t>(fold_lanes<std::int32_t>(sum, std::plus<>()));
    const Ints term = Ints::broadcast(static_cast<std::int32_t>(total * static_cast<std::uint32_t>(factor)));
    unroll<nr_vectors>([&](int v) TENON_INLINE_LAMBDA { term.store(terms + (row * nr_vectors + v) * Ints::lanes); });
  }
}

template <class T, class Groups = Int8Groups>
Int8GemmKernels int8_gemm_kernels(void (*multiply)(const MicrokernelArgs<T>&) = multiply_tiles<T>) {
  return {{mr, nr_vectors, Ints::lanes, multiply, nullptr, nullptr},
          Groups::depth,
          Groups::signed_bytes,
          Groups::splits_groups,
          is_neon,
          pack_groups<Groups::depth>,
          row_terms<Groups>};
}
