// The dot products of FewOutputsConv.

/// results[i] = the sum over taps of dot(table[tap * count + i], weights + tap * run), for each of `count` windows.
/// It writes a multiple of four results.
TENON_LAZY void dot_windows(const float* const* table, Index count, Index taps, Index run, const float* weights,
                            float* results) {
  for (Index first = 0; first < count; first += 4) {
    Floats sums[] = {splat(0), splat(0), splat(0), splat(0)};
    for (Index tap = 0; tap < taps; ++tap) {
      const float* windows[4];  // the last one repeats
      unroll<4>([&](int i) TENON_INLINE_LAMBDA { windows[i] = table[tap * count + std::min(first + i, count - 1)]; });
      for_each_vector<float>(run, [&](Index at, auto access) TENON_INLINE_LAMBDA {
        const Floats factors = access.load(weights + tap * run + at);
        unroll<4>([&](int i) TENON_INLINE_LAMBDA { sums[i] = fma(access.load(windows[i] + at), factors, sums[i]); });
      });
    }
    fold_each_of_four<float>(sums, results + first);
  }
}
