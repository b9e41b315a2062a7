// One output row of a depthwise convolution. See DepthwiseRow for the contract.

/// With the window's `Width` and `Stride` known, each input vector is loaded once for all the outputs
/// that use it. A `Width` of 0 takes any window. A `Height` is for spans that have just so many rows.
template <int Width, int Stride, bool Groups = false, int Height = 0>
void depthwise_row(const DepthwiseRow<Real>& given) {
  if constexpr (is_neon && TENON_NEON == 64 && Width == 3 && Height == 0) {
    if (given.tap_rows == 3)
      return depthwise_row<Width, Stride, Groups, 3>(given);  // its rows are too short for a loop
  }
  DepthwiseRow<Real> row = given;  // a copy, which the compiler knows that no store changes
  constexpr int lanes = Floats::lanes, pixels = depthwise_pixels;
  const Floats low = Floats::broadcast(row.low), high = Floats::broadcast(row.high);
  // Not const: GCC 7 crashes on those when a generic lambda captures them.
  Index tap_columns = Width > 0 ? Width : row.columns.size, stride = Width > 0 ? Stride : row.columns.stride;
  Index out_stride = row.out_stride;
  bool clamps = row.low > -unbounded<float>() || row.high < unbounded<float>();
  for (Index x = 0; x < row.width; x += pixels) {
    Index left = row.width - x;
    for_each_vector<Real>(row.channels, [&](Index channel, auto access) TENON_INLINE_LAMBDA {
      Floats sums[pixels];
      if constexpr (Height > 0) {  // a load leaves the multipliers' pipelines alone, and a copy does not
        const Real* const bias = row.bias ? row.bias + channel : no_bias<Real>;
        unroll<pixels>([&](int p) TENON_INLINE_LAMBDA { sums[p] = access.load(untraceable(bias)); });
      } else {
        const Floats bias = row.bias ? access.load(row.bias + channel) : Floats::broadcast(0);
        unroll<pixels>([&](int p) TENON_INLINE_LAMBDA { sums[p] = bias; });
      }

      const Real* weights = row.weights + channel * row.depth;
      Index offset = row.first_channel + channel;
      const auto add_row = [&](std::ptrdiff_t tap_y) TENON_INLINE_LAMBDA {
        const Real* const* inputs = row.inputs + tap_y * row.inputs_stride + x * stride;
        if constexpr (Width > 0) {
          for (Index i = 0; i < (Groups ? row.group_size : 1); ++i, weights += Width * lanes) {
            Floats taps[to_size(Width)];
            unroll<Width>([&](int t) TENON_INLINE_LAMBDA { taps[t] = Floats::load(weights + t * lanes); });
            unroll<(pixels - 1) * Stride + Width>([&](int column) TENON_INLINE_LAMBDA {
              auto value = access.load(inputs[column] + offset);
              if constexpr (Groups) value = shuffle(value, row.shuffles + i * lanes);
              unroll<Width>([&](int t) TENON_INLINE_LAMBDA {
                const int p = (column - t) / Stride;
                if (column >= t && p * Stride == column - t && p < pixels) sums[p] = fma(value, taps[t], sums[p]);
              });
              if constexpr (nr_vectors < 4) unroll<pixels>([&](int p) TENON_INLINE_LAMBDA { settle(sums[p]); });
            });
          }
        } else {
          for (Index t = 0; t < tap_columns; ++t, inputs += row.columns.dilation, weights += lanes)
            unroll<pixels>([&](int p) TENON_INLINE_LAMBDA {
              sums[p] = fma(access.load(inputs[p * stride] + offset), Floats::load(weights), sums[p]);
            });
        }
      };
      if constexpr (Height > 0) {
        unroll<Height>([&](int tap_y) TENON_INLINE_LAMBDA {
          add_row(tap_y);
          unroll<pixels>([&](int p) TENON_INLINE_LAMBDA { settle(sums[p]); });
        });
      } else {
        for (std::ptrdiff_t tap_y = 0; tap_y < to_native(row.tap_rows); ++tap_y) add_row(tap_y);
      }

      Real* out = row.out + x * out_stride + channel;
      if (clamps) unroll<pixels>([&](int p) TENON_INLINE_LAMBDA { sums[p] = at_most(at_least(sums[p], low), high); });
      const auto store = [&](Index count) TENON_INLINE_LAMBDA {
        unroll<pixels>([&](int p) TENON_INLINE_LAMBDA {
          if (p < count) access.store(sums[p], p == 0 ? out : out = opaque(out + out_stride));
        });
      };
      Height > 0 && left >= pixels ? store(pixels) : store(left);
    });
  }
}

/// Null if there is none for groups of this size.
TENON_LAZY DepthwiseKernel<Real> depthwise_kernel(const WindowAxis& columns, Index group_size) {
  const auto is = [&](Index size, Index stride) {
    return columns.size == size && columns.stride == stride && columns.dilation == 1;
  };
  if (group_size > 1) {
    if (shuffles_by_index && is(3, 1)) return depthwise_row<3, 1, shuffles_by_index>;
    if (shuffles_by_index && is(3, 2)) return depthwise_row<3, 2, shuffles_by_index>;
    return nullptr;
  }
  if (is(3, 1)) return depthwise_row<3, 1>;
  if (is(3, 2)) return depthwise_row<3, 2>;
  if (is(5, 1)) return depthwise_row<5, 1>;
  if (is(5, 2)) return depthwise_row<5, 2>;
  if (is(7, 1)) return depthwise_row<7, 1>;
  return depthwise_row<0, 0>;
}
