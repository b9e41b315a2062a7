// The microkernel behind every matrix product and dense convolution: an MR x NR tile of sums that stays in registers,
// and gets a rank-1 update for each step of the depth. See MicrokernelArgs for the contract.

/// sum + a * b. Narrow types, whose sums are finished elsewhere, have their own.
template <class T>
struct Products {
  /// Whether compilers leave add_by_lane() where it is written, as they do with assembly.
  static constexpr bool keeps_its_place = TENON_ARM_ASSEMBLY && TENON_NEON == 64 && sizeof(T) < 8;
  static constexpr int instructions = 1;  ///< in add_by_lane()

  static TENON_INLINE Vec<T> add(Vec<T> a, Vec<T> b, Vec<T> sum) { return fma(a, b, sum); }
  template <class Lane>
  static TENON_INLINE Vec<T> add_by_lane(Vec<T> a, Lane lane, Vec<T> b, Vec<T> sum) {
    if constexpr (keeps_its_place) {
      return fma_by_lane_here(a, lane, b, sum);
    } else {
      return fma_by_lane(a, lane, b, sum);
    }
  }
};

/// A tile's loop over the depth of one tap, from `k` to `end_k`. It leaves `b` after the tap's last row. This is the
/// usual one. Those for ARM derive from it.
struct RankOneLoop {
  static constexpr int tallest = mr, shorter = mr - 1;  ///< the heights of its tiles, beside 2
  /// The loop for one size of tile, given the loop for them all.
  template <class Self, int Rows, int Vectors>
  using For = Self;

  /// These turn sums that lie row by row into the loop's own order, and back.
  template <class Tile>
  static TENON_INLINE void enter(Tile&) {}
  template <class Tile>
  static TENON_INLINE void leave(Tile&) {}

  template <class Tile, class T>
  static TENON_INLINE void add_tap(Tile& tile, const T* const* a, std::ptrdiff_t k, std::ptrdiff_t end_k, const T*& b,
                                   std::ptrdiff_t b_stride, Prefetch& upcoming) {
    constexpr int steps = Tile::steps, prefetches = Tile::prefetches;
    const std::uintptr_t pace = upcoming.pace * steps / prefetches;
    for (; k <= end_k - steps; k += steps) {
      for (int line = 0; line < prefetches; ++line) prefetch(upcoming.address += pace);
      tile.add_steps(a, k, b, b_stride);
    }
    if constexpr (steps > 1) {
      for (; k < end_k; ++k) tile.add_step(a, k, b, b_stride);
    }
  }
};

template <class T, int Rows, int Vectors, class Loop = RankOneLoop, class = std::make_integer_sequence<int, Rows>,
          class = std::make_integer_sequence<int, Vectors>, class = std::make_integer_sequence<int, Rows * Vectors>>
struct Microkernel;

/// R counts the rows, C the columns of vectors, and S the sums, row by row. A fold over one of them is a
/// loop that every compiler unrolls, and it compiles much faster than unroll() with a lambda.
template <class T, int Rows, int Vectors, class Loop, int... R, int... C, int... S>
struct Microkernel<T, Rows, Vectors, Loop, std::integer_sequence<int, R...>, std::integer_sequence<int, C...>,
                   std::integer_sequence<int, S...>> {
  using V = Vec<T>;
  static constexpr int rows = Rows, vectors = Vectors, lanes = V::lanes;
  static constexpr bool is_real = !std::is_integral_v<T>;
  // Steps of depth in one turn of the main loop. Unrolling costs compile time, so it is kept for the tiles
  // that do most of the work, and only on AVX2, where one step is too short to hide the loop.
  static constexpr bool unrolls = is_real && sizeof(V) == 32 && Vectors == nr_vectors && Rows + 1 >= mr;
  static constexpr int steps = unrolls ? 4 : 1;
  // Enough for all of the next panel in a call of four tiles or more. In shorter ones, hardware fills the gaps.
  static constexpr int prefetches = std::max<int>(steps * Vectors * sizeof(V) / (4 * memory_alignment), 1);

  // No array here is const, since GCC would then keep it in memory.
  V sums[sizeof...(S)];

  /// A word of narrow values may lie at any address, and in memory of another type.
  static TENON_INLINE V broadcast_from(const void* word) {
    T value;
    std::memcpy(&value, word, sizeof value);
    return V::broadcast(value);
  }

  TENON_INLINE void add_step(const T* const* a, std::ptrdiff_t k, const T*& b, std::ptrdiff_t b_stride) {
    V b_row[] = {V::load(b + C * lanes)...};
    ((sums[S] = Products<T>::add(broadcast_from(a[S / Vectors] + k), b_row[S % Vectors], sums[S])), ...);
    b = opaque(b + b_stride);
  }

  TENON_INLINE void add_steps(const T* const* a, std::ptrdiff_t k, const T*& b, std::ptrdiff_t b_stride) {
    unroll<steps>([&](int step) TENON_INLINE_LAMBDA { add_step(a, k + step, b, b_stride); });
  }

  /// From one row to the next. The shortest tile also stands in for a single row, which it does twice.
  static TENON_INLINE Index pitch(const MicrokernelArgs<T>& args, Index row, Index stride) {
    return Rows == 2 && row + 1 == args.rows ? 0 : stride;
  }

  // Each row's address is added to the last: compilers would otherwise keep all of them, on the stack.
  template <int Row>
  TENON_INLINE void add_row(const T*& addend, Index stride, [[maybe_unused]] V beta, int last_lanes) {
    V* const row = sums + Row * Vectors;
    if constexpr (std::is_integral_v<T>) {
      ((row[C] = plus(load_column<T, C, Vectors>(addend, last_lanes), row[C])), ...);
    } else {
      ((row[C] = fma(load_column<T, C, Vectors>(addend, last_lanes), beta, row[C])), ...);
    }
    if constexpr (Row + 1 < Rows) addend = opaque(addend + stride);
  }

  /// On NEON, a row starts on the next tile as soon as it is stored. A copy of a register would take a turn of the
  /// multipliers' pipelines, while these loads hide behind the rest of the epilogue.
  TENON_INLINE void start_row(int row, const T*& bias) {
    bias = untraceable(bias);
    ((sums[row * Vectors + C] = V::load(bias + C * lanes)), ...);
  }

  template <int Row, class Clamp>
  TENON_INLINE void store_row(T*& c, Index stride, int last_lanes, [[maybe_unused]] const T*& bias,
                              const Clamp& clamp) {
    (store_column<T, C, Vectors>(clamp(sums[Row * Vectors + C]), c, last_lanes), ...);
    if constexpr (Row + 1 < Rows) c = opaque(c + stride);
    if constexpr (is_neon) start_row(Row, bias);
  }

  /// Not part of the lambda that calls it, in which GCC 7 cannot expand a pack.
  template <class Clamp>
  TENON_INLINE void store_rows(const MicrokernelArgs<T>& args, Index row, int last_lanes, const T*& bias,
                               const Clamp& clamp) {
    T* c = args.c + row * args.c_stride;
    const Index stride = pitch(args, row, args.c_stride);
    (store_row<R>(c, stride, last_lanes, bias, clamp), ...);
  }

  TENON_INLINE void epilogue(const MicrokernelArgs<T>& args, Index row, int last_lanes, const T*& bias) {
    if constexpr (is_real) {
      if (args.alpha != 1) {
        const V alpha = V::broadcast(args.alpha);
        ((sums[S] = sums[S] * alpha), ...);
      }
    }
    if (args.addend) {
      const T* addend = args.addend + row * args.addend_stride;
      const Index stride = pitch(args, row, args.addend_stride);
      const V beta = V::broadcast(args.beta);
      (add_row<R>(addend, stride, beta, last_lanes), ...);
    }
    const auto store = [&](const auto& clamp)
                           TENON_INLINE_LAMBDA { this->store_rows(args, row, last_lanes, bias, clamp); };
    if constexpr (is_real) {
      const bool has_low = args.low > -unbounded<Scalar<T>>(), has_high = args.high < unbounded<Scalar<T>>();
      // On NEON the last clamp goes between the stores, with which it can pair on an in-order core.
      if (has_low) {
        const V low = V::broadcast(args.low);
        if constexpr (is_neon && Rows > 2) {
          if (!has_high) return store([&](V sum) TENON_INLINE_LAMBDA { return at_least(sum, low); });
        }
        ((sums[S] = at_least(sums[S], low)), ...);
      }
      if (has_high) {
        const V high = V::broadcast(args.high);
        if constexpr (is_neon && Rows > 2) return store([&](V sum) TENON_INLINE_LAMBDA { return at_most(sum, high); });
        ((sums[S] = at_most(sums[S], high)), ...);
      }
    } else if constexpr (is_neon && Vectors % 2 == 0) {
      if (args.quantized) return Products<T>::requantize(*this, *args.quantized, row, pitch(args, row, 1), bias);
    }
    store([&](V sum) TENON_INLINE_LAMBDA { return sum; });
  }

  /// `count` tiles, one below the other, from `row` on.
  static void multiply(const MicrokernelArgs<T>& args, Index row, Index count, Prefetch& given) {
    const int last_lanes = is_neon ? lanes : static_cast<int>(args.cols) - (Vectors - 1) * lanes;
    const T* bias = args.bias || !is_neon ? args.bias : no_bias<T>;
    Prefetch upcoming = given;
    Microkernel tile;
    if constexpr (is_neon) (tile.start_row(R, bias), ...);
    for (const Index end = row + count * Rows; row != end; row += Rows) {
      if constexpr (!is_neon) {
        V start[] = {(bias ? load_column<T, C, Vectors>(bias, last_lanes) : V::broadcast(0))...};
        ((tile.sums[S] = start[S % Vectors]), ...);
      }
      Loop::enter(tile);
      const T* b = args.b;
      const T* const* table = args.a + row;
      for (Index taps = args.taps;; table += args.tap_stride) {
        const T* a[] = {table[pitch(args, row, R)]...};
        Loop::add_tap(tile, a, to_native(args.a_offset), to_native(args.a_offset + args.depth), b,
                      to_native(args.b_stride), upcoming);
        if (--taps == 0) break;
      }
      Loop::leave(tile);
      tile.epilogue(args, row, last_lanes, bias);
    }
    given.address = upcoming.address;
  }
};

template <class T, class Loop, int Rows, int Vectors>
using TileOf = Microkernel<T, Rows, Vectors, typename Loop::template For<Loop, Rows, Vectors>>;

/// Tiles of full height and of one row less add up to nearly any number of rows, and keep the multipliers busy. Tiles
/// of two rows do the rest.
template <class T, class Loop, int... Widths>
void run_tiles(const MicrokernelArgs<T>& args, std::integer_sequence<int, Widths...>) {
  using Multiply = void (*)(const MicrokernelArgs<T>&, Index, Index, Prefetch&);
  constexpr int height = Loop::tallest;
  static constexpr Multiply by_width[][3] = {{TileOf<T, Loop, height, Widths + 1>::multiply,
                                              TileOf<T, Loop, Loop::shorter, Widths + 1>::multiply,
                                              TileOf<T, Loop, 2, Widths + 1>::multiply}...};
  const auto& [tall, shorter, pair] = by_width[(args.cols - 1) / Vec<T>::lanes];
  const auto shortfall = [](Index rows) { return round_up(rows, height) - rows; };
  Index rows = Loop::shorter == height ? args.rows / height * height : args.rows;
  while (rows > 0 && shortfall(rows) > ceil_div(rows, height)) rows = std::max<Index>(rows - 2, 0);

  const Index short_tiles = shortfall(rows), tall_tiles = ceil_div(rows, height) - short_tiles;
  Prefetch upcoming = args.upcoming;
  if (tall_tiles > 0) tall(args, 0, tall_tiles, upcoming);
  if (short_tiles > 0) shorter(args, tall_tiles * height, short_tiles, upcoming);
  if (rows < args.rows) pair(args, rows, ceil_div(args.rows - rows, 2), upcoming);
}

template <class T, class Loop = RankOneLoop>
void run_microkernel(const MicrokernelArgs<T>& args) {
  if constexpr (is_neon && !std::is_integral_v<T>) {
    if (args.cols % Vec<T>::lanes != 0) return multiply_in_whole_vectors(args, Vec<T>::lanes, run_microkernel<T, Loop>);
  }
  run_tiles<T, Loop>(args, std::make_integer_sequence<int, nr_vectors>());
}

#if TENON_NEON
#include "tenon/cpu/gemm/by_lane_loop.inl"
#endif

/// MicrokernelArgs on the loop that suits the instruction set.
template <class T>
void multiply_tiles(const MicrokernelArgs<T>& args) {
  if constexpr (is_neon && Vec<T>::lanes > 1) {
    multiply_by_lane(args);
  } else {
    run_microkernel<T>(args);
  }
}

#include "tenon/cpu/gemm/matrix_vector.inl"

template <class T>
GemmKernels<T> gemm_kernels() {
  if constexpr (std::is_same_v<T, half>) {  // whose long sums belong in tiles, which add them up in blocks
    return {mr, nr_vectors, Vec<T>::lanes, multiply_tiles<T>, nullptr, nullptr};
  } else {
    return {mr, nr_vectors, Vec<T>::lanes, multiply_tiles<T>, dot_products<T>, weighted_rows<T>};
  }
}
