// The two loops that nothing can beat: multiply-adds that need no memory, and loads that need no arithmetic.

/// Returns how many floating-point operations it did. `sink` keeps the compiler from dropping them.
TENON_LAZY double multiply_add(Index rounds, float* sink) {
  constexpr int chains = mr * nr_vectors;
  const Vec<float> factor = Vec<float>::load(sink), term = factor + factor;
  Vec<float> sums[chains];
  unroll<chains>([&](int i) TENON_INLINE_LAMBDA { sums[i] = Vec<float>::broadcast(static_cast<float>(i)); });
  for (Index round = 0; round < rounds; ++round)
    unroll<chains>([&](int i) TENON_INLINE_LAMBDA { sums[i] = fma(sums[i], factor, term); });
  unroll<chains - 1>([&](int i) TENON_INLINE_LAMBDA { sums[0] = sums[0] + sums[i + 1]; });
  sums[0].store(sink);
  return 2.0 * chains * Vec<float>::lanes * static_cast<double>(rounds);
}

/// Reads four parts side by side, since one stream does not keep a core's memory requests busy.
TENON_LAZY void read_all(const float* values, Index count, float* sink) {
  constexpr int streams = 4;
  Index part = count / streams;
  Vec<float> sums[streams] = {};
  for (Index at = 0; at + Vec<float>::lanes <= part; at += Vec<float>::lanes)
    unroll<streams>([&](int i) TENON_INLINE_LAMBDA { sums[i] = sums[i] + Vec<float>::load(values + i * part + at); });
  (sums[0] + sums[1] + sums[2] + sums[3]).store(sink);
}
