// The kernel of a sparse convolution. See SparseBlock for the contract.

/// Alternate weights go to two sets of sums, which hides the latency of the additions.
template <int Vectors>
void multiply_sparse(const SparseBlock& given) {
  SparseBlock block = given;  // a copy, which the compiler knows that no store changes
  constexpr int lanes = Floats::lanes;
  const Floats low = splat(block.low), high = splat(block.high);
  const SparseWeight* weight = block.weights + block.starts[0];
  for (Index output = 0; output < block.outputs; ++output, block.sums += sparse_vectors * lanes) {
    Floats sums[2 * Vectors];
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
      sums[v] = !block.is_first ? Floats::load(block.sums + v * lanes) : splat(block.bias ? block.bias[output] : 0);
      sums[Vectors + v] = splat(0);
    });
    for (const SparseWeight* const end = block.weights + block.starts[output + 1]; weight != end; weight += 2) {
      unroll<2>([&](int i) TENON_INLINE_LAMBDA {
        const float* const pixels = opaque(block.planes + weight[i].offset);
        const Floats factor = splat(weight[i].value);
        unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
          sums[i * Vectors + v] = fma(Floats::load(pixels + v * lanes), factor, sums[i * Vectors + v]);
        });
      });
    }
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
      at_most(at_least(sums[v] + sums[Vectors + v], low), high).store(block.sums + v * lanes);
    });
  }
}

TENON_LAZY void multiply_sparse(const SparseBlock& block, Index pixels) {
  static constexpr void (*by_vectors[])(const SparseBlock&) = {multiply_sparse<1>, multiply_sparse<2>,
                                                               multiply_sparse<3>, multiply_sparse<4>};
  by_vectors[(pixels - 1) / Floats::lanes](block);
}

/// The sum of each pixel's inputs, which is not finite if any of them is not.
TENON_LAZY void mark_nonfinite_pixels(const float* planes, Index inputs, float* marks) {
  Floats totals[] = {splat(0), splat(0), splat(0), splat(0)};
  for (Index input = 0; input < inputs; ++input, planes += sparse_vectors * Floats::lanes)
    unroll<sparse_vectors>(
        [&](int v) TENON_INLINE_LAMBDA { totals[v] = totals[v] + Floats::load(planes + v * Floats::lanes); });
  unroll<sparse_vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v].store(marks + v * Floats::lanes); });
}
