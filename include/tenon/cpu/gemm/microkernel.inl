// The microkernel behind every matrix product and dense convolution: an MR x NR tile of sums that stays in registers,
// and gets a rank-1 update for each step of the depth. See MicrokernelArgs for the contract.

/// sum + a * b. Narrow types, whose sums are finished elsewhere, have their own.
template <class T>
struct Products {
  static TENON_INLINE Vec<T> add(Vec<T> a, Vec<T> b, Vec<T> sum) { return fma(a, b, sum); }
  template <class Lane>
  static TENON_INLINE Vec<T> add_by_lane(Vec<T> a, Lane lane, Vec<T> b, Vec<T> sum) {
    return fma_by_lane(a, lane, b, sum);
  }
};

template <class T, int Rows, int Vectors, class = std::make_integer_sequence<int, Rows>,
          class = std::make_integer_sequence<int, Vectors>, class = std::make_integer_sequence<int, Rows * Vectors>>
struct Microkernel;

/// R counts the rows, C the columns of vectors, and S the sums, row by row. A fold over one of them is a
/// loop that every compiler unrolls, and it compiles much faster than unroll() with a lambda.
template <class T, int Rows, int Vectors, int... R, int... C, int... S>
struct Microkernel<T, Rows, Vectors, std::integer_sequence<int, R...>, std::integer_sequence<int, C...>,
                   std::integer_sequence<int, S...>> {
  using V = Vec<T>;
  static constexpr int lanes = V::lanes;
  static constexpr bool is_real = std::is_floating_point_v<T>;
  // Steps of depth in one turn of the main loop. Unrolling costs compile time, so it is kept for the tiles
  // that do most of the work, and only on AVX2, where one step is too short to hide the loop.
  static constexpr bool unrolls = is_real && sizeof(V) == 32 && Vectors == nr_vectors && Rows + 1 >= mr;
  static constexpr int steps = multiplies_by_lane ? lanes : unrolls ? 4 : 1;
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
    if constexpr (steps == 1) {
      add_step(a, k, b, b_stride);
    } else if constexpr (multiplies_by_lane) {
      V a_runs[] = {V::load(a[R] + k)...};
      for_each_constant(std::make_integer_sequence<int, steps>(), [&](auto lane) TENON_INLINE_LAMBDA {
        (add_column<C>(a_runs, lane, V::load(b + C * lanes)), ...);
        b = opaque(b + b_stride);
        settle(sums[S]...);
      });
    } else {
      unroll<steps>([&](int step) TENON_INLINE_LAMBDA { add_step(a, k + step, b, b_stride); });
    }
  }

  template <int Column, class Lane>
  TENON_INLINE void add_column(const V* a_runs, Lane lane, V b) {
    ((sums[R * Vectors + Column] = Products<T>::add_by_lane(a_runs[R], lane, b, sums[R * Vectors + Column])), ...);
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

  template <int Row>
  TENON_INLINE void store_row(T*& c, Index stride, int last_lanes) const {
    (store_column<T, C, Vectors>(sums[Row * Vectors + C], c, last_lanes), ...);
    if constexpr (Row + 1 < Rows) c = opaque(c + stride);
  }

  TENON_INLINE void epilogue(const MicrokernelArgs<T>& args, Index row, int last_lanes) {
    if constexpr (is_real) {
      if (args.alpha != 1) {
        const V alpha = V::broadcast(args.alpha);
        ((sums[S] = sums[S] * alpha), ...);
      }
    }
    if constexpr (continues_sums<T>) {
      if (args.addend) {
        const T* addend = args.addend + row * args.addend_stride;
        const Index stride = pitch(args, row, args.addend_stride);
        const V beta = V::broadcast(args.beta);
        (add_row<R>(addend, stride, beta, last_lanes), ...);
      }
    }
    if constexpr (is_real) {
      if (args.low > -unbounded<T>()) {
        const V low = V::broadcast(args.low);
        ((sums[S] = at_least(sums[S], low)), ...);
      }
      if (args.high < unbounded<T>()) {
        const V high = V::broadcast(args.high);
        ((sums[S] = at_most(sums[S], high)), ...);
      }
    }
    T* c = args.c + row * args.c_stride;
    const Index stride = pitch(args, row, args.c_stride);
    (store_row<R>(c, stride, last_lanes), ...);
  }

  /// `count` tiles, one below the other, from `row` on.
  static void multiply(const MicrokernelArgs<T>& args, Index row, Index count, Prefetch& upcoming) {
    const int last_lanes = static_cast<int>(args.cols) - (Vectors - 1) * lanes;
    std::uintptr_t prefetch_at = upcoming.address;
    const std::uintptr_t pace = upcoming.pace * steps / prefetches;
    for (const Index end = row + count * Rows; row != end; row += Rows) {
      V start[] = {(args.bias ? load_column<T, C, Vectors>(args.bias, last_lanes) : V::broadcast(0))...};
      Microkernel tile{{start[S % Vectors]...}};
      const T* b = args.b;
      const T* const* table = args.a + row;
      for (Index taps = args.taps;; table += args.tap_stride) {
        const T* a[] = {table[pitch(args, row, R)]...};
        const std::ptrdiff_t b_stride = to_native(args.b_stride), end_k = to_native(args.a_offset + args.depth);
        std::ptrdiff_t k = to_native(args.a_offset);
        for (; k <= end_k - steps; k += steps) {
          for (int line = 0; line < prefetches; ++line) prefetch(prefetch_at += pace);
          tile.add_steps(a, k, b, b_stride);
        }
        if constexpr (steps > 1) {
          for (; k < end_k; ++k) tile.add_step(a, k, b, b_stride);
        }
        if (--taps == 0) break;
      }
      tile.epilogue(args, row, last_lanes);
    }
    upcoming.address = prefetch_at;
  }
};

/// Tiles of full height and of one row less add up to nearly any number of rows, and keep the multipliers busy. Tiles
/// of two rows do the rest.
template <class T, int... Widths>
void run_microkernel(const MicrokernelArgs<T>& args, std::integer_sequence<int, Widths...>) {
  using Multiply = void (*)(const MicrokernelArgs<T>&, Index, Index, Prefetch&);
  static constexpr Multiply by_width[][3] = {{Microkernel<T, mr, Widths + 1>::multiply,
                                              Microkernel<T, mr - 1, Widths + 1>::multiply,
                                              Microkernel<T, 2, Widths + 1>::multiply}...};
  const auto& [tall, shorter, pair] = by_width[(args.cols - 1) / Vec<T>::lanes];
  const auto shortfall = [](Index rows) { return round_up(rows, mr) - rows; };
  Index rows = args.rows;
  while (rows > 0 && shortfall(rows) > ceil_div(rows, mr)) rows = std::max<Index>(rows - 2, 0);

  const Index short_tiles = shortfall(rows), tall_tiles = ceil_div(rows, mr) - short_tiles;
  Prefetch upcoming = args.upcoming;
  if (tall_tiles > 0) tall(args, 0, tall_tiles, upcoming);
  if (short_tiles > 0) shorter(args, tall_tiles * mr, short_tiles, upcoming);
  if (rows < args.rows) pair(args, rows, ceil_div(args.rows - rows, 2), upcoming);
}

template <class T>
void run_microkernel(const MicrokernelArgs<T>& args) {
  run_microkernel(args, std::make_integer_sequence<int, nr_vectors>());
}

/// Rows of a matrix that are read side by side, and share the loads and stores of the vector.
constexpr int vector_block = 4;

template <class T>
void dot_products(const T* x, const T* rows, Index stride, Index count, Index depth, T* results) {
  using V = Vec<T>;
  for (Index first = 0; first < count; first += vector_block) {
    const T* row[vector_block];  // the last one repeats
    V sums[vector_block];
    unroll<vector_block>([&](int r) TENON_INLINE_LAMBDA {
      row[r] = rows + std::min(first + r, count - 1) * stride;
      sums[r] = V::broadcast(0);
    });
    for_each_vector<T>(depth, [&](Index k, auto access) TENON_INLINE_LAMBDA {
      const V x_part = access.load(x + k);
      unroll<vector_block>([&](int r) TENON_INLINE_LAMBDA { sums[r] = fma(x_part, access.load(row[r] + k), sums[r]); });
    });
    T totals[vector_block];
    fold_each_of_four(sums, totals);
    unroll<vector_block>([&](int r) TENON_INLINE_LAMBDA {
      if (first + r < count) results[first + r] = totals[r];
    });
  }
}

template <class T, int Rows>
TENON_INLINE void add_weighted_rows(const T* x, const T* rows, Index stride, Index count, T* results) {
  Vec<T> weights[to_size(Rows)];
  unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { weights[r] = Vec<T>::broadcast(x[r]); });
  for_each_vector<T>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    Vec<T> sum = access.load(results + at);
    unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { sum = fma(weights[r], access.load(rows + r * stride + at), sum); });
    access.store(sum, results + at);
  });
}

template <class T>
void weighted_rows(const T* x, const T* rows, Index stride, Index count, Index depth, T* results) {
  std::fill_n(results, count, T{0});
  Index k = 0;
  for (; k + vector_block <= depth; k += vector_block)
    add_weighted_rows<T, vector_block>(x + k, rows + k * stride, stride, count, results);
  for (; k < depth; ++k) add_weighted_rows<T, 1>(x + k, rows + k * stride, stride, count, results);
}

template <class T>
GemmKernels<T> gemm_kernels() {
  return {mr, nr_vectors, Vec<T>::lanes, run_microkernel<T>, dot_products<T>, weighted_rows<T>};
}
