// The transforms of Winograd's F(Outputs, Taps). See winograd_transforms.hpp for the method and the contracts.

/// The sum of coefficients[k] * values[2 * k], for k up to Degree. The last coefficient is 1.
template <int Degree>
TENON_INLINE Floats every_second(const float* coefficients, const Floats* values) {
  Floats sum = values[2 * Degree];
  unroll<Degree>([&](int k) TENON_INLINE_LAMBDA { sum = fma(values[2 * k], splat(coefficients[k]), sum); });
  return sum;
}

template <int Points>
struct WinogradInputLine {
  static constexpr int from = Points, to = Points, pairs = WinogradTables<Points>::pairs;

  static TENON_INLINE void apply(const Floats* d, Floats* out) {
    const auto& tables = winograd_tables<Points>;
    out[0] = every_second<pairs>(tables.roots[pairs], d);
    out[Points - 1] = every_second<pairs>(tables.roots[pairs], d + 1);
    unroll<pairs>([&](int pair) TENON_INLINE_LAMBDA {
      const Floats odd = every_second<pairs - 1>(tables.roots[pair], d + 1);
      const Floats even = every_second<pairs - 1>(tables.roots[pair], d + 2);
      out[2 * pair + 1] = fma(odd, splat(tables.powers[pair][1]), even);
      out[2 * pair + 2] = fma(odd, splat(-tables.powers[pair][1]), even);
    });
  }
};

template <int Points, int Taps>
struct WinogradWeightLine {
  static constexpr int from = Taps, to = Points, pairs = WinogradTables<Points>::pairs;

  static TENON_INLINE void apply(const Floats* g, Floats* out) {
    const auto& tables = winograd_tables<Points>;
    out[0] = g[0] * splat(tables.filter[pairs][0]);
    out[Points - 1] = g[Taps - 1];
    for (int pair = 0; pair < pairs; ++pair) {
      Floats halves[] = {splat(0), splat(0)};
      unroll<Taps>(
          [&](int k) TENON_INLINE_LAMBDA { halves[k % 2] = fma(g[k], splat(tables.filter[pair][k]), halves[k % 2]); });
      out[2 * pair + 1] = halves[0] + halves[1];
      out[2 * pair + 2] = halves[0] - halves[1];
    }
  }
};

template <int Points, int Outputs>
struct WinogradOutputLine {
  static constexpr int from = Points, to = Outputs, pairs = WinogradTables<Points>::pairs;

  static TENON_INLINE void apply(const Floats* m, Floats* out) {
    out[0] = m[0];
    out[Outputs - 1] = m[Points - 1];
    unroll<pairs>([&](int pair) TENON_INLINE_LAMBDA {
      const Floats halves[] = {m[2 * pair + 1] + m[2 * pair + 2], m[2 * pair + 1] - m[2 * pair + 2]};
      unroll<Outputs>([&](int i) TENON_INLINE_LAMBDA {
        const Floats power = splat(winograd_tables<Points>.powers[pair][i]);
        const bool starts = pair == 0 && i > 0 && i + 1 < Outputs;
        out[i] = starts ? halves[i % 2] * power : fma(halves[i % 2], power, out[i]);
      });
    });
  }
};

/// Applies a transform to one row, or along the rows of a square and then down its columns.
template <class Line, bool Square, class Load, class Store>
TENON_INLINE void transform_tile(const Load& load, const Store& store) {
  constexpr int from = Line::from, to = Line::to;
  Floats columns[to_size(to)][to_size(from)];
  TENON_KEEP_LOOP
  for (int y = 0; y < (Square ? from : 1); ++y) {
    Floats row[to_size(from)], result[to_size(to)];
    unroll<from>([&](int x) TENON_INLINE_LAMBDA { row[x] = load(y * from + x); });
    Line::apply(row, result);
    unroll<to>([&](int x) TENON_INLINE_LAMBDA { Square ? void(columns[x][y] = result[x]) : store(0, x, result[x]); });
  }
  if constexpr (Square) {
    TENON_KEEP_LOOP
    for (int x = 0; x < to; ++x) {
      Floats result[to_size(to)];
      Line::apply(columns[x], result);
      unroll<to>([&](int y) TENON_INLINE_LAMBDA { store(y, x, result[y]); });
    }
  }
}

template <int Points, int Taps, bool Square>
void winograd_weights(const Real* taps, Index length, Real* out) {
  for (Index at = 0; at < length; at += Floats::lanes)
    transform_tile<WinogradWeightLine<Points, Taps>, Square>(
        [&](int i) TENON_INLINE_LAMBDA { return Floats::load(taps + i * length + at); },
        [&](int y, int x, Floats value) TENON_INLINE_LAMBDA { value.store(out + (y * Points + x) * length + at); });
}

template <int Points, bool Square>
void winograd_input(const Real* const* pixels, Index channels, Real* out, Index out_stride) {
  for_each_vector<Real>(channels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    transform_tile<WinogradInputLine<Points>, Square>(
        [&](int i) TENON_INLINE_LAMBDA { return access.load(pixels[i] + at); },
        [&](int y, int x, Floats value) TENON_INLINE_LAMBDA { value.store(out + (y * Points + x) * out_stride + at); });
  });
}

template <int Points, int Outputs, bool Square>
void winograd_output(const WinogradOutput<Real>& given) {
  WinogradOutput<Real> tile = given;  // a copy, which the compiler knows that no store changes
  const Floats low = splat(tile.low), high = splat(tile.high);
  for_each_vector<Real>(tile.channels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats bias = tile.bias ? access.load(tile.bias + at) : splat(0);
    const auto transform = [&](auto is_whole, auto has_residuals) TENON_INLINE_LAMBDA {
      transform_tile<WinogradOutputLine<Points, Outputs>, Square>(
          [&](int i) TENON_INLINE_LAMBDA { return Floats::load(tile.products + i * tile.products_stride + at); },
          [&](int y, int x, Floats value) TENON_INLINE_LAMBDA {
            if (!is_whole && (y >= tile.rows || x >= tile.columns)) return;
            value = value + bias;
            if (has_residuals)
              value = value +
                      access.load(tile.residuals + y * tile.residual_row_stride + x * tile.residual_column_stride + at);
            access.store(at_most(at_least(value, low), high),
                         tile.pixels + y * tile.row_stride + x * tile.column_stride + at);
          });
    };
    // With NEON's short vectors, the tests for each pixel cost as much as its arithmetic.
    if constexpr (is_neon && Square && Outputs == 4 && std::is_same_v<decltype(access), WholeVector<Real>>) {
      if (tile.rows >= Outputs && tile.columns >= Outputs)
        return tile.residuals ? transform(std::true_type(), std::true_type())
                              : transform(std::true_type(), std::false_type());
    }
    transform(std::false_type(), tile.residuals != nullptr);
  });
}

template <int Outputs, int Taps, bool Square, int Points = Outputs + Taps - 1>
WinogradKernels<Real> winograd_form() {
  WinogradKernels<Real> form{
      Outputs, Taps, Square, nullptr, winograd_input<Points, Square>, winograd_output<Points, Outputs, Square>};
  if constexpr (std::is_same_v<Real, float>) form.weights = winograd_weights<Points, Taps, Square>;
  return form;
}

/// Larger ones lose too many digits. These have at most twice the error of F(4,3) on a square.
TENON_LAZY WinogradForms<Real> winograd_forms() {
  return {winograd_form<2, 3, true>(),  winograd_form<4, 3, true>(),  winograd_form<2, 5, true>(),
          winograd_form<4, 3, false>(), winograd_form<4, 5, false>(), winograd_form<4, 7, false>()};
}
