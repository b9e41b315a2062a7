// The transforms of Winograd's F(Side x Side, 3 x 3). See WinogradKernels for the contracts.

/// Each transform in one dimension. They interpolate at 0, the points named, and infinity.
template <int Side>
struct Winograd;

/// At 1 and -1.
template <>
struct Winograd<2> {
  static TENON_INLINE void weights(const Floats* g, Floats* out) {
    const Floats ends = g[0] + g[2];
    out[0] = g[0];
    out[1] = (ends + g[1]) * splat(0.5F);
    out[2] = (ends - g[1]) * splat(0.5F);
    out[3] = g[2];
  }
  static TENON_INLINE void input(const Floats* d, Floats* out) {
    out[0] = d[0] - d[2];
    out[1] = d[2] + d[1];
    out[2] = d[2] - d[1];
    out[3] = d[3] - d[1];
  }
  static TENON_INLINE void output(const Floats* m, Floats* out) {
    out[0] = m[0] + m[1] + m[2];
    out[1] = m[1] - m[2] + m[3];
  }
};

/// At a, -a, 1/a and -1/a, for a = sqrt(1/2). These lose fewer digits than the usual 1 and 2.
template <>
struct Winograd<4> {
  static constexpr float a = 0.707106781F, b = 1.41421356F;

  static TENON_INLINE void weights(const Floats* g, Floats* out) {
    const Floats even_a = fma(g[2], splat(0.5F), g[0]), even_b = fma(g[2], splat(2), g[0]);
    out[0] = g[0];
    out[1] = fma(g[1], splat(a), even_a) * splat(-2.0F / 3);
    out[2] = fma(g[1], splat(-a), even_a) * splat(-2.0F / 3);
    out[3] = fma(g[1], splat(b), even_b) * splat(1.0F / 6);
    out[4] = fma(g[1], splat(-b), even_b) * splat(1.0F / 6);
    out[5] = g[2];
  }
  static TENON_INLINE void input(const Floats* d, Floats* out) {
    const Floats even_a = fma(d[2], splat(-2), d[4]), odd_a = fma(d[1], splat(-2), d[3]);
    const Floats even_b = fma(d[2], splat(-0.5F), d[4]), odd_b = fma(d[1], splat(-0.5F), d[3]);
    out[0] = fma(d[2], splat(-2.5F), d[0] + d[4]);
    out[1] = fma(odd_a, splat(a), even_a);
    out[2] = fma(odd_a, splat(-a), even_a);
    out[3] = fma(odd_b, splat(b), even_b);
    out[4] = fma(odd_b, splat(-b), even_b);
    out[5] = fma(d[3], splat(-2.5F), d[1] + d[5]);
  }
  static TENON_INLINE void output(const Floats* m, Floats* out) {
    const Floats even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    out[0] = m[0] + even_a + even_b;
    out[1] = fma(odd_a, splat(a), odd_b * splat(b));
    out[2] = fma(even_a, splat(0.5F), even_b + even_b);
    out[3] = fma(odd_a, splat(a / 2), fma(odd_b, splat(2 * b), m[5]));
  }
};

/// Applies a transform from `From` to `To` values along the rows of a square, and then down its columns.
template <int From, int To, class Transform, class Load, class Store>
TENON_INLINE void transform_square(const Transform& transform, const Load& load, const Store& store) {
  Floats columns[to_size(To)][to_size(From)];
  for (int y = 0; y < From; ++y) {
    Floats row[to_size(From)], result[to_size(To)];
    unroll<From>([&](int x) TENON_INLINE_LAMBDA { row[x] = load(y * From + x); });
    transform(row, result);
    unroll<To>([&](int x) TENON_INLINE_LAMBDA { columns[x][y] = result[x]; });
  }
  for (int x = 0; x < To; ++x) {
    Floats result[to_size(To)];
    transform(columns[x], result);
    unroll<To>([&](int y) TENON_INLINE_LAMBDA { store(y * To + x, result[y]); });
  }
}

template <int Side>
void winograd_weights(const float* taps, Index length, float* out) {
  for (Index at = 0; at < length; at += Floats::lanes)
    transform_square<3, Side + 2>([&](const Floats* g, Floats* result)
                                      TENON_INLINE_LAMBDA { Winograd<Side>::weights(g, result); },
                                  [&](int i) TENON_INLINE_LAMBDA { return Floats::load(taps + i * length + at); },
                                  [&](int i, Floats value) TENON_INLINE_LAMBDA { value.store(out + i * length + at); });
}

template <int Side>
void winograd_input(const float* const* pixels, Index channels, float* out, Index out_stride) {
  for_each_vector<float>(channels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    transform_square<Side + 2, Side + 2>(
        [&](const Floats* d, Floats* result) TENON_INLINE_LAMBDA { Winograd<Side>::input(d, result); },
        [&](int i) TENON_INLINE_LAMBDA { return access.load(pixels[i] + at); },
        [&](int i, Floats value) TENON_INLINE_LAMBDA { value.store(out + i * out_stride + at); });
  });
}

template <int Side>
void winograd_output(const WinogradOutput& tile) {
  const Floats low = splat(tile.low), high = splat(tile.high);
  const float* const products = tile.products;
  Index stride = tile.products_stride;  // not const, for GCC 7: see depthwise.inl
  bool adds = tile.adds;
  for_each_vector<float>(tile.channels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats bias = tile.bias ? access.load(tile.bias + at) : splat(0);
    transform_square<Side + 2, Side>(
        [&](const Floats* m, Floats* result) TENON_INLINE_LAMBDA { Winograd<Side>::output(m, result); },
        [&](int i) TENON_INLINE_LAMBDA { return Floats::load(products + i * stride + at); },
        [&](int i, Floats value) TENON_INLINE_LAMBDA {
          if (!tile.pixels[i]) return;
          const Floats sum = adds ? value + bias + access.load(tile.residuals[i] + at) : value + bias;
          access.store(at_most(at_least(sum, low), high), tile.pixels[i] + at);
        });
  });
}

inline WinogradKernels winograd_kernels(Index side) {
  if (side == 2) return {winograd_weights<2>, winograd_input<2>, winograd_output<2>};
  return {winograd_weights<4>, winograd_input<4>, winograd_output<4>};
}
