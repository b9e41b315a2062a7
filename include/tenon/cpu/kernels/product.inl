// The register tile behind every matrix product and dense convolution. See Strip for the contract.

template <class T, int Rows, int Vectors>
struct Tile {
  using V = Vec<T>;
  static constexpr int lanes = V::lanes;
  static constexpr int steps = multiplies_by_lane ? lanes : 4;  // of depth, in one turn of the main loop
  // Enough to fetch all of the next panel in a strip of four tiles or more.
  static constexpr int prefetches = std::max<int>(steps * Vectors * lanes * sizeof(T) / (4 * memory_alignment), 1);

  V sums[to_size(Rows)][to_size(Vectors)];

  template <class Body>
  static TENON_INLINE void for_each_sum(const Body& body) {
    unroll<Rows * Vectors>([&](int i) TENON_INLINE_LAMBDA { body(i / Vectors, i % Vectors); });
  }

  static TENON_INLINE V load(const T* row, int vector, int last_lanes) {
    return vector + 1 < Vectors ? V::load(row + vector * lanes) : V::load(row + vector * lanes, last_lanes);
  }

  TENON_INLINE void add_step(const T* const* a, Index k, const T* b) {
    V b_row[to_size(Vectors)];
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA { b_row[v] = V::load(b + v * lanes); });
    for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA { sums[r][v] = fma(V::broadcast(a[r][k]), b_row[v], sums[r][v]); });
  }

  TENON_INLINE void add_steps(const T* const* a, Index k, const T*& b, Index b_stride) {
    if constexpr (multiplies_by_lane && lanes > 1) {
      V a_runs[to_size(Rows)];
      unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { a_runs[r] = V::load(a[r] + k); });
      unroll<steps>([&](auto lane) TENON_INLINE_LAMBDA {
        unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
          const V b_part = V::load(b + v * lanes);
          unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { sums[r][v] = fma_by_lane(a_runs[r], lane, b_part, sums[r][v]); });
        });
        b += b_stride;
      });
    } else {
      unroll<steps>([&](int step) TENON_INLINE_LAMBDA {
        add_step(a, k + step, b);
        b += b_stride;
      });
    }
  }

  TENON_INLINE void finish(const Strip<T>& strip, Index row, int last_lanes) {
    if (strip.alpha != 1) {
      const V alpha = V::broadcast(strip.alpha);
      for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA { sums[r][v] = sums[r][v] * alpha; });
    }
    if (strip.addend) {
      const V beta = V::broadcast(strip.beta);
      const T* addend = strip.addend + row * strip.addend_stride;
      for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA {
        sums[r][v] = fma(load(addend + r * strip.addend_stride, v, last_lanes), beta, sums[r][v]);
      });
    }
    if (strip.clamps) {
      const V low = V::broadcast(strip.low), high = V::broadcast(strip.high);
      for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA { sums[r][v] = at_most(at_least(sums[r][v], low), high); });
    }
    const Index stride = strip.c_stride;
    T* const c = strip.c + row * stride;
    for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA {
      T* const to = c + r * stride + v * lanes;
      v + 1 < Vectors ? sums[r][v].store(to) : sums[r][v].store(to, last_lanes);
    });
  }

  /// `count` tiles, one below the other, from `row` on.
  static void multiply(const Strip<T>& strip, Index row, Index count, Prefetch& upcoming) {
    const int last_lanes = static_cast<int>(strip.cols) - (Vectors - 1) * lanes;
    const Index depth = strip.depth, b_stride = strip.b_stride;
    const std::uintptr_t prefetch_step = upcoming.step * steps / prefetches;
    std::uintptr_t prefetch_at = upcoming.address;
    for (; count > 0; --count, row += Rows) {
      Tile tile;
      unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
        tile.sums[0][v] = strip.bias ? load(strip.bias, v, last_lanes) : V::broadcast(0);
      });
      for_each_sum([&](int r, int v) TENON_INLINE_LAMBDA { tile.sums[r][v] = tile.sums[0][v]; });

      const T* b = strip.b;
      for (Index tap = 0; tap < strip.taps; ++tap) {
        const T* a[to_size(Rows)];
        unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { a[r] = strip.a[tap * strip.rows + row + r] + strip.a_offset; });
        Index k = 0;
        for (; k + steps <= depth; k += steps) {
          unroll<prefetches>([&](int) TENON_INLINE_LAMBDA { prefetch(prefetch_at += prefetch_step); });
          tile.add_steps(a, k, b, b_stride);
        }
        for (; k < depth; ++k, b += b_stride) tile.add_step(a, k, b);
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
    unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { sums[r] = fma(x_part, access.load(rows + r * stride + k), sums[r]); });
  });
  unroll<Rows>([&](int r) TENON_INLINE_LAMBDA { results[r] = fold_lanes<T>(sums[r], std::plus<T>()); });
}

template <class T>
void dot_products(const T* x, const T* rows, Index stride, Index count, Index depth, T* results) {
  Index r = 0;
  for (; r + dot_block <= count; r += dot_block) dot_rows<T, dot_block>(x, rows + r * stride, stride, depth, results + r);
  for (; r < count; ++r) dot_rows<T, 1>(x, rows + r * stride, stride, depth, results + r);
}

template <class T>
ProductKernels<T> product_kernels() {
  return {tile_rows, tile_vectors, Vec<T>::lanes, multiply_strip<T>, dot_products<T>};
}
