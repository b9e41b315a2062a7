// One output row of a direct convolution. See DirectRow for the contract.

/// Two vectors of sums for each, two of weights, and the inputs fill the registers.
constexpr int direct_pixels = nr_vectors < 4 ? mr : is_neon ? 12 : 14;

/// input[At] * weights + sum
template <int At>
TENON_INLINE Floats add_product(const Real* input, Floats weights, Floats sum) {
  if constexpr (is_neon) {
    constexpr int lane = At % Floats::lanes;
    return fma_by_lane(Floats::load(input + At - lane), std::integral_constant<int, lane>(), weights, sum);
  } else {
    return fma(Floats::broadcast(input[At]), weights, sum);
  }
}

/// S counts the sums, pixel by pixel.
template <int Stride, int Vectors, int... S>
TENON_INLINE void direct_row(const DirectRow<Real>& given, std::integer_sequence<int, S...>) {
  constexpr int lanes = Floats::lanes;
  const DirectRow<Real> row = given;  // a copy, which the compiler knows that no store changes
  int last_lanes = static_cast<int>(row.channels) - (Vectors - 1) * lanes;  // not const, for GCC 7
  const Floats low = splat(row.low), high = splat(row.high);
  for (Index x = 0; x < row.width; x += direct_pixels) {
    Floats sums[] = {(row.bias ? load_column<Real, S % Vectors, Vectors>(row.bias, last_lanes) : splat(0))...};
    const Real *weights = row.weights, *const window = opaque(row.input + x * Stride);
    for (std::ptrdiff_t k = 0; k < to_native(row.depth); ++k, weights += 2 * lanes) {
      const Real* input = opaque(window + row.offsets[k]);
      Floats w[] = {Floats::load(weights), Floats::load(weights + lanes)};
      ((sums[S] = add_product<S / Vectors * Stride>(input, w[S % Vectors], sums[S])), ...);
    }
    if (row.low > -unbounded<float>()) ((sums[S] = at_least(sums[S], low)), ...);
    if (row.high < unbounded<float>()) ((sums[S] = at_most(sums[S], high)), ...);
    const Index left = row.width - x;
    Real* out = row.out + x * row.out_stride;
    const auto store = [&](auto s) TENON_INLINE_LAMBDA {
      constexpr int column = decltype(s)::value % Vectors;
      if (s > 0 && column == 0) out = opaque(out + row.out_stride);
      store_column<Real, column, Vectors>(sums[s], out, last_lanes);
    };
    ((S / Vectors < left ? store(std::integral_constant<int, S>()) : void()), ...);
  }
}

template <int Stride, int Vectors>
void direct_row(const DirectRow<Real>& row) {
  direct_row<Stride, Vectors>(row, std::make_integer_sequence<int, direct_pixels * Vectors>());
}

TENON_LAZY DirectKernels<Real> direct_kernels(Index stride) {
  if (stride == 1) return {direct_pixels, direct_row<1, 1>, direct_row<1, 2>};
  return {direct_pixels, direct_row<2, 1>, direct_row<2, 2>};
}
