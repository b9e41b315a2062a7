// A vector times one wide panel of packed weights. See PanelKernels for the contract.
//
// With a single row, each weight is used once, so the loads are the bound. Eight independent sums hide the latency of
// the additions, and the panel is one stream in memory.

/// For one row of a panel. Hardware starts anew at each page, and does not run far enough ahead of the last cache.
TENON_INLINE void prefetch_ahead_of(const float* row) {
  constexpr std::uintptr_t distance = 2048, row_bytes = panel_vectors * sizeof(Floats);
  unroll<ceil_div(row_bytes, memory_alignment)>([&](int line) TENON_INLINE_LAMBDA {
    prefetch<true>(reinterpret_cast<std::uintptr_t>(row) + distance + to_size(line * memory_alignment));
  });
}

TENON_LAZY void floats_times_panel(const float* x, const float* panel, Index depth, float* results) {
  Floats sums[panel_vectors];
  unroll<panel_vectors>([&](int v) TENON_INLINE_LAMBDA { sums[v] = Floats::broadcast(0); });
  for (Index k = 0; k < depth; ++k, panel += panel_vectors * Floats::lanes) {
    prefetch_ahead_of(panel);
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

// See PlainRecurrentMath for the contracts of these two.

TENON_LAZY std::int32_t quantize_state(const float* x, Index count, const Quantization& quantization,
                                       std::int16_t* steps) {
  const Floats scale = splat(quantization.scale), lowest = splat(static_cast<float>(-quantization.zero_point));
  Ints total = Ints::broadcast(0);
  for_each_vector<float>(count, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats exact = access.load(x + at) / scale;
    const Ints whole = to_nearest(at_most(if_less(lowest, exact, exact, lowest), lowest + splat(255)));
    total = plus(total, whole);
    std::int32_t lanes[Ints::lanes];
    whole.store(lanes);
    for (Index i = 0; i < access.lanes(); ++i) steps[at + i] = static_cast<std::int16_t>(lanes[i]);
  });
  return fold_lanes<std::int32_t>(total, std::plus<>());
}

TENON_LAZY void dequantize_gates(const QuantizedColumns& columns, std::int32_t total, float scale, float* gates) {
  const std::int32_t* const zeros = columns.zero_points.data();
  const float* const scales = columns.scales.data();
  for (Index at = 0, end = to_index(columns.scales.size()); at < end; at += Ints::lanes) {
    const int count = static_cast<int>(std::min<Index>(end - at, Ints::lanes));
    const Ints correction = times(Ints::load(zeros + at, count), Ints::broadcast(-total));
    const Ints sums = plus(Ints::load(reinterpret_cast<const std::int32_t*>(gates + at), count), correction);
    (to_floats(sums) * (splat(scale) * Floats::load(scales + at, count))).store(gates + at, count);
  }
}
