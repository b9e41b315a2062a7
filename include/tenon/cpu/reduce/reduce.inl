// Sums, maxima and minima, along runs and across them.

template <class T, Binary Step>
TENON_INLINE Vec<T> reduce_step(Vec<T> a, Vec<T> b) {
  return Step == Binary::add ? a + b : Step == Binary::maximum ? max(a, b) : min(a, b);
}

/// Of `count` contiguous values, at least one. Halving long runs keeps the error of a sum logarithmic.
template <class T, Binary Step>
T reduce_along(const T* values, Index count) {
  constexpr int lanes = Vec<T>::lanes, chains = 4;
  const auto step = [](T a, T b) {
    return Step == Binary::add ? a + b : Step == Binary::maximum ? max_or_nan(a, b) : min_or_nan(a, b);
  };
  if (count > 256 * lanes) {
    const Index first_half = round_up(count / 2, chains * lanes);
    return step(reduce_along<T, Step>(values, first_half),
                reduce_along<T, Step>(values + first_half, count - first_half));
  }
  Vec<T> totals[chains];
  unroll<chains>([&](int i)
                     TENON_INLINE_LAMBDA { totals[i] = Vec<T>::broadcast(Step == Binary::add ? 0 : values[0]); });
  Index at = 0;
  for (; at + chains * lanes <= count; at += chains * lanes)
    unroll<chains>([&](int i) TENON_INLINE_LAMBDA {
      totals[i] = reduce_step<T, Step>(totals[i], Vec<T>::load(values + at + i * lanes));
    });
  for (; at + lanes <= count; at += lanes) totals[0] = reduce_step<T, Step>(totals[0], Vec<T>::load(values + at));
  unroll<chains - 1>([&](int i) TENON_INLINE_LAMBDA { totals[0] = reduce_step<T, Step>(totals[0], totals[i + 1]); });
  T total = fold_lanes<T>(totals[0], step);
  for (; at < count; ++at) total = step(total, values[at]);
  return total;
}

/// out[i] from rows[r * stride + i] over `count` rows, at least one, for `length` up to reduce_width.
template <class T, Binary Step>
void reduce_across(const T* rows, Index stride, Index count, Index length, T* out) {
  if (count > 64) {
    T second_half[reduce_width];
    reduce_across<T, Step>(rows, stride, count / 2, length, out);
    reduce_across<T, Step>(rows + count / 2 * stride, stride, count - count / 2, length, second_half);
    return for_each_vector<T>(length, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(reduce_step<T, Step>(access.load(out + at), access.load(second_half + at)), out + at);
    });
  }
  const auto reduce_vectors = [&](auto vectors, Index at, auto access) TENON_INLINE_LAMBDA {
    Vec<T> totals[vectors];
    const T* row = rows + at;
    unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v] = access.load(row + v * Vec<T>::lanes); });
    for (Index left = count - 1; left > 0; --left) {
      row += stride;
      unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
        totals[v] = reduce_step<T, Step>(totals[v], access.load(row + v * Vec<T>::lanes));
      });
    }
    unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { access.store(totals[v], out + at + v * Vec<T>::lanes); });
  };
  constexpr int chains = 4;  // each waits for its last step
  Index done = 0;
  for (; done + chains * Vec<T>::lanes <= length; done += chains * Vec<T>::lanes)
    reduce_vectors(std::integral_constant<int, chains>(), done, WholeVector<T>());
  for_each_vector<T>(length - done, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    reduce_vectors(std::integral_constant<int, 1>(), done + at, access);
  });
}

template <class T>
ReduceKernels<T> reduce_kernels(Reduction kind) {
  if (kind == Reduction::max) return {reduce_along<T, Binary::maximum>, reduce_across<T, Binary::maximum>};
  if (kind == Reduction::min) return {reduce_along<T, Binary::minimum>, reduce_across<T, Binary::minimum>};
  return {reduce_along<T, Binary::add>, reduce_across<T, Binary::add>};
}

/// The position of the first of the largest among `count` contiguous values, or -1 if there is a NaN. Positions are
/// floats here, so the count is at most 2^24.
TENON_LAZY Index first_largest(const float* values, Index count) {
  const float peak = reduce_along<float, Binary::maximum>(values, count);
  if (is_nan(peak)) return -1;
  const Floats peaks = Floats::broadcast(peak), step = Floats::broadcast(Floats::lanes);
  const Floats none = Floats::broadcast(static_cast<float>(count));
  Floats positions = lane_numbers(), first = none;
  for_each_vector<float>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    first = at_most(first, if_equal(access.load(values + at), peaks, positions, none));
    positions = positions + step;
  });
  return static_cast<Index>(fold_lanes<float>(first, [](float a, float b) { return std::min(a, b); }));
}
