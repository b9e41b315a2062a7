// The tile of product.inl, on words of codes. See WordKernels for the contracts.

template <>
struct Products<std::int32_t> : Words {};

inline void gather_words(const WindowCopy<std::uint8_t>& windows, int flip_bits) {
  constexpr int width = 4 / Words::depth, step = sizeof(Ints) / width;
  const Ints flip = Ints::broadcast(
      static_cast<std::int32_t>(static_cast<std::uint32_t>(flip_bits) * (width == 1 ? 0x01010101U : 0x10001U)));
  const auto move = [&](const std::uint8_t* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    store_bytes(flipped(width == 1 ? load_bytes(from) : load_pairs(from), flip), to);
  };
  copy_windows<step, width>(windows, move);
}

inline void sum_words(const std::int32_t* const* rows, Index count, Index depth, std::int32_t* totals) {
  constexpr std::int32_t ones = 0x01010101;
  for (Index row = 0; row < count; ++row) {
    Ints sum = Ints::broadcast(0);
    for_each_vector<std::int32_t>(depth, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      sum = Words::add(access.load(rows[row] + at), Ints::broadcast(ones), sum);
    });
    totals[row] = fold_lanes<std::int32_t>(sum, std::plus<>());
  }
}

inline void add_row_terms(const Strip<std::int32_t>& strip, const std::int32_t* totals, std::int32_t factor) {
  for (Index row = 0, rows = strip.rows, cols = strip.cols; row < rows; ++row) {
    const Ints term = times(Ints::broadcast(totals[row]), Ints::broadcast(factor));
    std::int32_t* const sums = strip.c + row * strip.c_stride;
    for (Index col = 0; col < cols; col += Ints::lanes) plus(Ints::load(sums + col), term).store(sums + col);
  }
}

template <class T>
WordKernels word_kernels() {
  return {{tile_rows, tile_vectors, Ints::lanes, multiply_strip<T>, nullptr, nullptr},
          Words::depth,
          Words::signed_bytes,
          Words::splits_words,
          gather_words,
          sum_words,
          add_row_terms};
}
