// The register tile behind every matrix product and dense convolution. See Strip for the contract.

/// One of the `Vectors` vectors of a row. The last may be partial.
template <class T, int Column, int Vectors>
TENON_INLINE Vec<T> load_column(const T* row, [[maybe_unused]] int last_lanes) {
  if constexpr (Column + 1 < Vectors) {
    return Vec<T>::load(row + Column * Vec<T>::lanes);
  } else {
    return Vec<T>::load(row + Column * Vec<T>::lanes, last_lanes);
  }
}

template <class T, int Column, int Vectors>
TENON_INLINE void store_column(Vec<T> vector, T* row, [[maybe_unused]] int last_lanes) {
  if constexpr (Column + 1 < Vectors) {
    vector.store(row + Column * Vec<T>::lanes);
  } else {
    vector.store(row + Column * Vec<T>::lanes, last_lanes);
  }
}

template <class T, int Rows, int Vectors, class = std::make_integer_sequence<int, Rows>,
          class = std::make_integer_sequence<int, Vectors>, class = std::make_integer_sequence<int, Rows * Vectors>>
struct Tile;

/// R counts the rows, C the columns of vectors, and S the sums, row by row. A fold over one of them is a
/// loop that every compiler unrolls, and it compiles much faster than unroll() with a lambda.
template <class T, int Rows, int Vectors, int... R, int... C, int... S>
struct Tile<T, Rows, Vectors, std::integer_sequence<int, R...>, std::integer_sequence<int, C...>,
            std::integer_sequence<int, S...>> {
  using V = Vec<T>;
  static constexpr int lanes = V::lanes;
  // Steps of depth in one turn of the main loop. Unrolling costs compile time, so it is kept for the tiles
  // that do most of the work, and only on AVX2, where one step is too short to hide the loop.
  static constexpr bool unrolls = sizeof(V) == 32 && Vectors == tile_vectors && Rows + 1 >= tile_rows;
  static constexpr int steps = multiplies_by_lane ? lanes : unrolls ? 4 : 1;
  // Enough to fetch all of the next panel in a strip of four tiles or more.
  static constexpr int prefetches = std::max<int>(steps * Vectors * lanes * sizeof(T) / (4 * memory_alignment), 1);

  V sums[sizeof...(S)];

  TENON_INLINE void add_step(const T* const* a, Index k, const T* b) {
    const V b_row[] = {V::load(b + C * lanes)...};
    ((sums[S] = fma(V::broadcast(a[S / Vectors][k]), b_row[S % Vectors], sums[S])), ...);
  }

  TENON_INLINE void add_steps(const T* const* a, Index k, const T* b, Index b_stride) {
    if constexpr (steps == 1) {
      add_step(a, k, b);
    } else if constexpr (multiplies_by_lane) {
      const V a_runs[] = {V::load(a[R] + k)...};
      unroll<steps>([&](auto lane) TENON_INLINE_LAMBDA {
        (add_column<C>(a_runs, lane, V::load(b + lane * b_stride + C * lanes)), ...);
      });
    } else {
      unroll<steps>([&](int step) TENON_INLINE_LAMBDA { add_step(a, k + step, b + step * b_stride); });
    }
  }

  template <int Column, class Lane>
  TENON_INLINE void add_column(const V* a_runs, Lane lane, V b) {
    ((sums[R * Vectors + Column] = fma_by_lane(a_runs[R], lane, b, sums[R * Vectors + Column])), ...);
  }

  TENON_INLINE void finish(const Strip<T>& strip, Index row, int last_lanes) {
    if (strip.alpha != 1) {
      const V alpha = V::broadcast(strip.alpha);
      ((sums[S] = sums[S] * alpha), ...);
    }
    if (strip.addend) {
      const V beta = V::broadcast(strip.beta);
      const T* const addend[] = {strip.addend + (row + R) * strip.addend_stride...};
      ((sums[S] = fma(load_column<T, S % Vectors, Vectors>(addend[S / Vectors], last_lanes), beta, sums[S])), ...);
    }
    if (strip.clamps) {
      const V low = V::broadcast(strip.low), high = V::broadcast(strip.high);
      ((sums[S] = at_most(at_least(sums[S], low), high)), ...);
    }
    T* const c[] = {strip.c + (row + R) * strip.c_stride...};
    (store_column<T, S % Vectors, Vectors>(sums[S], c[S / Vectors], last_lanes), ...);
  }

  /// `count` tiles, one below the other, from `row` on.
  static void multiply(const Strip<T>& strip, Index row, Index count, Prefetch& upcoming) {
    const int last_lanes = static_cast<int>(strip.cols) - (Vectors - 1) * lanes;
    const Index depth = strip.depth, b_stride = strip.b_stride;
    const std::uintptr_t prefetch_step = upcoming.step * steps / prefetches;
    std::uintptr_t prefetch_at = upcoming.address;
    for (; count > 0; --count, row += Rows) {
      const V start[] = {(strip.bias ? load_column<T, C, Vectors>(strip.bias, last_lanes) : V::broadcast(0))...};
      Tile tile{{start[S % Vectors]...}};
      const T* b = strip.b;
      for (Index tap = 0; tap < strip.taps; ++tap) {
        const T* const a[] = {strip.a[tap * strip.rows + row + R] + strip.a_offset...};
        Index k = 0;
        for (; k + steps <= depth; k += steps, b += steps * b_stride) {
          for (int line = 0; line < prefetches; ++line) prefetch(prefetch_at += prefetch_step);
          tile.add_steps(a, k, b, b_stride);
        }
        if constexpr (steps > 1) {
          for (; k < depth; ++k, b += b_stride) tile.add_step(a, k, b);
        }
      }
      tile.finish(strip, row, last_lanes);
    }
    upcoming.address = prefetch_at;
  }
};

template <class T, int... Shapes>
void multiply_strip(const Strip<T>& strip, std::integer_sequence<int, Shapes...>) {
  using Multiply = void (*)(const Strip<T>&, Index, Index, Prefetch&);
  static constexpr Multiply by_shape[] = {Tile<T, Shapes % tile_rows + 1, Shapes / tile_rows + 1>::multiply...};
  const Multiply* by_height = by_shape + (ceil_div(strip.cols, Vec<T>::lanes) - 1) * tile_rows;

  // Tiles of nearly equal height: a last tile of one row would leave the multipliers waiting on each other.
  const Index tiles = ceil_div(strip.rows, tile_rows), height = ceil_div(strip.rows, tiles);
  const Index shorter = tiles * height - strip.rows, taller = tiles - shorter;
  Prefetch upcoming(strip, tiles);
  by_height[height - 1](strip, 0, taller, upcoming);
  if (shorter > 0) by_height[height - 2](strip, taller * height, shorter, upcoming);
}

template <class T>
void multiply_strip(const Strip<T>& strip) {
  multiply_strip(strip, std::make_integer_sequence<int, tile_rows * tile_vectors>());
}

/// sums[i] = dot(x, rows + i * stride), for `Rows` rows of `depth` elements.
template <class T, int Rows>
TENON_INLINE void dot_rows(const T* x, const T* rows, Index stride, Index depth, T* results) {
  Vec<T> sums[to_size(Rows)];
  unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { sums[r] = Vec<T>::broadcast(0); });
  for_each_vector<T>(depth, [&](Index k, auto access) TENON_INLINE_LAMBDA {
    const Vec<T> x_part = access.load(x + k);
    unroll<Rows>([&](int r)
                     TENON_INLINE_LAMBDA { sums[r] = fma(x_part, access.load(rows + r * stride + k), sums[r]); });
  });
  unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { results[r] = fold_lanes<T>(sums[r], std::plus<T>()); });
}

template <class T>
void dot_products(const T* x, const T* rows, Index stride, Index count, Index depth, T* results) {
  Index r = 0;
  for (; r + dot_block <= count; r += dot_block)
    dot_rows<T, dot_block>(x, rows + r * stride, stride, depth, results + r);
  for (; r < count; ++r) dot_rows<T, 1>(x, rows + r * stride, stride, depth, results + r);
}

template <class T>
ProductKernels<T> product_kernels() {
  return {tile_rows, tile_vectors, Vec<T>::lanes, multiply_strip<T>, dot_products<T>};
}
