// Products of a matrix and a vector, in either direction. See GemmKernels for the contracts.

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
