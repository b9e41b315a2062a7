// The microkernel's loop over the depth on ARMv8.6's matrix instructions. See RankOneLoop for the contract.

/// One instruction multiplies two rows by two columns over two words of depth, which is twice the work of a dot
/// product. B holds each column's two words side by side, as GemmKernels::depth_unit says, and two rows of A are zipped
/// on the way.
struct MatrixLoop : RankOneLoop {
  static constexpr int tallest = 4, shorter = 4;  // with six rows, the epilogue would have no registers left

  /// Each vector of two rows becomes two blocks of 2 x 2 sums. That is its own inverse.
  template <class Tile>
  static TENON_INLINE void enter(Tile& tile) {
    unroll<Tile::rows / 2 * Tile::vectors>([&](int i) TENON_INLINE_LAMBDA {
      auto* const upper = tile.sums + i / Tile::vectors * 2 * Tile::vectors + i % Tile::vectors;
      const auto first = first_halves(upper[0], upper[Tile::vectors]);
      upper[Tile::vectors] = second_halves(upper[0], upper[Tile::vectors]);
      upper[0] = first;
    });
  }
  template <class Tile>
  static TENON_INLINE void leave(Tile& tile) {
    enter(tile);
  }

  template <class Tile, class T>
  static TENON_INLINE void add_tap(Tile& tile, const T* const* a, std::ptrdiff_t k, std::ptrdiff_t end_k, const T*& b,
                                   std::ptrdiff_t b_stride, Prefetch& upcoming) {
    using V = Vec<T>;
    constexpr int pairs = Tile::rows / 2;
    constexpr std::ptrdiff_t size = sizeof(T), turn = sizeof(V);
    V runs[Tile::rows];
    const auto add_two_words = [&](bool are_first) TENON_INLINE_LAMBDA {
      V zipped[pairs];
      unroll<pairs>([&](int p) TENON_INLINE_LAMBDA {
        zipped[p] =
            are_first ? first_halves(runs[2 * p], runs[2 * p + 1]) : second_halves(runs[2 * p], runs[2 * p + 1]);
      });
      unroll<Tile::vectors>([&](int v) TENON_INLINE_LAMBDA {
        V columns[] = {V::load(b + 2 * v * V::lanes), V::load(b + (2 * v + 1) * V::lanes)};
        unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA {
          V& sums = tile.sums[r * Tile::vectors + v];
          sums = add_block(zipped[r / 2], columns[r % 2], sums);
        });
      });
      b = opaque(b + 2 * b_stride);
    };
    std::ptrdiff_t at = k * size;
    for (const std::ptrdiff_t last = end_k * size - turn; at <= last; at = opaque(at + turn)) {
      unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA { runs[r] = V::load(ByLaneLoop::bytes_on(a[r], at)); });
      add_two_words(true);
      add_two_words(false);
      prefetch(upcoming.address = opaque(upcoming.address + upcoming.pace * V::lanes));
    }
    if (at == end_k * size) return;
    unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA { runs[r] = {arm::load_low<typename V::Register>(a[r], at)}; });
    add_two_words(true);
  }

 private:
  static TENON_INLINE Ints add_block(Ints a, Ints b, Ints sums) { return {arm::smmla(sums.value, a.value, b.value)}; }
  /// The words are pairs of bf16.
  static TENON_INLINE Floats add_block(Floats a, Floats b, Floats sums) {
    return {arm::bfmmla(sums.value, a.value, b.value)};
  }

  template <class V>
  static TENON_INLINE uint64x2_t as_two(V vector) {
    return reinterpret_cast<uint64x2_t>(static_cast<typename V::Register>(vector.value));
  }
  template <class V>
  static TENON_INLINE V first_halves(V x, V y) {
    return {reinterpret_cast<typename V::Register>(vzip1q_u64(as_two(x), as_two(y)))};
  }
  template <class V>
  static TENON_INLINE V second_halves(V x, V y) {
    return {reinterpret_cast<typename V::Register>(vzip2q_u64(as_two(x), as_two(y)))};
  }
};
