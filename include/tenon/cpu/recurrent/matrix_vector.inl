// A vector times one wide panel of packed weights. See PanelKernels for the contract.
//
// With a single row, each weight is used once, so the loads are the bound. Eight independent sums hide the latency of
// the additions, and the panel is one stream in memory.

TENON_LAZY void floats_times_panel(const float* x, const float* panel, Index depth, float* results) {
  Floats sums[panel_vectors];
  unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA { sums[v] = Floats::broadcast(0); });
  for (Index k = 0; k < depth; ++k, panel += panel_vectors * Floats::lanes) {
    const Floats factor = Floats::broadcast(x[k]);
    unroll<panel_vectors>(
        [&](int v) TENON_INLINE_LAMBDA { sums[v] = fma(factor, Floats::load(panel + v * Floats::lanes), sums[v]); });
  }
  unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA { sums[v].store(results + v * Floats::lanes); });
}

/// The weights stay bytes in memory, and are widened as they are loaded.
TENON_LAZY void pairs_times_panel(const std::int16_t* x, const std::uint8_t* panel, Index depth, std::int32_t start,
                                  std::int32_t* results) {
  Ints sums[panel_vectors];
  unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA { sums[v] = Ints::broadcast(start); });
  for (Index k = 0; k < depth; k += 2, panel += 2 * panel_vectors * Ints::lanes) {
    std::int32_t pair = 0;
    std::memcpy(&pair, x + k, sizeof pair);
    const Ints factors = Ints::broadcast(pair);
    unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA {
      sums[v] = Int8Groups::add(factors, load_pairs(panel + 2 * v * Ints::lanes), sums[v]);
    });
  }
  unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA { sums[v].store(results + v * Ints::lanes); });
}

TENON_LAZY PanelKernels panel_kernels() {
  return {Floats::lanes, Int8Groups::splits_groups, floats_times_panel, pairs_times_panel};
}
