// The quantised depthwise kernel for square windows on AArch64. See QuantizedDepthwiseRow for the contract.
//
// Its 32 registers hold the columns that neighbouring windows share. So each column is loaded and stacked once, as the
// window slides along the span. With a dilation, the pixels that share columns are that far apart.

/// For one ByteVec of channels. `Column` and `Bytes` are named so that no other instruction set has to compile this.
template <int Size, int Stride, bool Flips, class Column = Stack, class Bytes = ByteVec>
class SlidingWindow {
 public:
  /// On the span's pixel `first`.
  TENON_INLINE SlidingWindow(const QuantizedDepthwiseRow& row, Index first, Index channel)
      : weights_(row.weights + to_index(to_size(channel) / Bytes::lanes) * stacks * Size * words),
        starts_(row.starts + channel),
        channel_(channel),
        next_(first),
        spacing_(row.columns.dilation) {
    unroll<Size>([&](int r) TENON_INLINE_LAMBDA { inputs_[r] = row.inputs + r * row.inputs_stride; });
    unroll<holds_weights ? stacks * Size : 0>(
        [&](int i) TENON_INLINE_LAMBDA { taps_[i] = Column::load(weights_ + i * words); });
    unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
      multipliers_[v] = Floats::load(row.multipliers + channel + v * Ints::lanes);
    });
    unroll<kept>([&](int column) TENON_INLINE_LAMBDA {
      Bytes pixels[Size];
      load_column(pixels);
      unroll<stacks>([&](int s) TENON_INLINE_LAMBDA { window_[column * stacks + s] = stack_of(pixels, s); });
    });
  }

  /// Writes the next one or two pixels.
  template <int Count, class Writer>
  TENON_INLINE void slide(Writer writer, std::uint8_t* out, Index out_step) {
    // Loads go as early as the registers allow, for the cores that would otherwise wait for them.
    constexpr int fresh_columns = Count * Stride, early = holds_weights ? fresh_columns : 0;
    Bytes fresh[fresh_columns * Size];
    unroll<early>([&](int column) TENON_INLINE_LAMBDA { load_column(fresh + column * Size); });
    Ints sums[Count * vectors], steps[4];
    unroll<Count * vectors>([&](int i) TENON_INLINE_LAMBDA {
      if (i % vectors == 0) starts_ = untraceable(starts_);  // loads are cheaper than copies of a register
      sums[i] = Ints::load(starts_ + i % vectors * Ints::lanes);
    });
    unroll<(kept + fresh_columns) * stacks>([&](int i) TENON_INLINE_LAMBDA {
      const int column = i / stacks, s = i % stacks;
      if (column >= kept + early && s == 0) load_column(fresh + (column - kept) * Size);
      Column values = column < kept ? window_[i].copy() : stack_of(fresh + (column - kept) * Size, s);
      unroll<Count>([&](int p) TENON_INLINE_LAMBDA {
        const int t = column - p * Stride, tap = s * Size + t;
        if (t >= 0 && t < Size)
          values.add_to(sums + p * vectors,
                        holds_weights ? taps_[tap] : Column::load((weights_ = untraceable(weights_)) + tap * words));
      });
      if (column >= fresh_columns) window_[i - fresh_columns * stacks] = values.copy();
    });
    unroll<4>([&](int i) TENON_INLINE_LAMBDA {
      steps[i] = i < Count * vectors ? writer.whole_steps(sums[i], multipliers_[i % vectors]) : steps[0];
    });
    const auto bytes = writer.narrowed(steps);
    bytes.template store<0>(out);
    if (Count == 2) bytes.template store<1>(out + out_step);
  }

 private:
  static constexpr int stacks = ceil_div(Size, Column::rows), kept = Size - Stride, vectors = Bytes::vectors;
  static constexpr int words = Bytes::lanes * Column::slots * Column::value_bytes / 4;
  static constexpr bool holds_weights = Size == 3;

  TENON_INLINE void load_column(Bytes* pixels) {
    const std::uint8_t* starts[Size];
    unroll<Size>([&](int r) TENON_INLINE_LAMBDA { starts[r] = untraceable(inputs_[r][next_]); });
    unroll<Size>([&](int r) TENON_INLINE_LAMBDA { pixels[r] = Bytes::load_here(starts[r], channel_); });
    next_ = opaque(next_ + spacing_);
  }
  static TENON_INLINE Column stack_of(const Bytes* pixels, int stack) {
    constexpr int last_rows = Size - (stacks - 1) * Column::rows;
    pixels += stack * Column::rows;
    if (last_rows < Column::rows && stack + 1 == stacks) return Column::template of<Flips, last_rows>(pixels);
    return Column::template of<Flips>(pixels);
  }

  const std::int32_t *weights_, *starts_;
  const std::uint8_t* const* inputs_[Size];
  Index channel_, next_, spacing_;
  Column taps_[stacks * Size], window_[kept * stacks];
  Floats multipliers_[vectors];
};

/// The span's channels up to `end`, which are whole ByteVec.
template <int Size, int Stride, bool Flips, class Writer>
void slide_quantized(const QuantizedDepthwiseRow& given, Index end) {
  QuantizedDepthwiseRow row = given;  // a copy, which the compiler knows that no store changes
  Writer writer(*row.target);
  const Index spacing = row.columns.dilation, out_step = spacing * row.out_stride;
  for (Index first = 0; first < std::min(spacing, row.width); ++first) {
    const Index pixels = spacing == 1 ? row.width : ceil_div(row.width - first, spacing);
    for (Index at = 0; at < end; at += ByteVec::lanes) {
      SlidingWindow<Size, Stride, Flips> window(row, first, row.first_channel + at);
      std::uint8_t* out = row.out + first * row.out_stride + at;
      for (Index left = pixels; left >= 2; left -= 2, out = opaque(out + 2 * out_step))
        window.template slide<2>(writer, out, out_step);
      if (pixels % 2 != 0) window.template slide<1>(writer, out, out_step);
    }
  }
}

/// The requantisation is a large part of the work only for the small window.
template <int Size, int Stride>
void slide_quantized(const QuantizedDepthwiseRow& row, Index end) {
  using Modest = std::conditional_t<Size == 3, ModestRequantizer<>, Requantizer>;
  static constexpr decltype(&slide_quantized<Size, Stride, false, Requantizer>) forms[][2] = {
      {slide_quantized<Size, Stride, false, Requantizer>, slide_quantized<Size, Stride, false, Modest>},
      {slide_quantized<Size, Stride, true, Requantizer>, slide_quantized<Size, Stride, true, Modest>}};
  forms[row.flip != 0 ? 1 : 0][row.target->is_modest ? 1 : 0](row, end);
}
