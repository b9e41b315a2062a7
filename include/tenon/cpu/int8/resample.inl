// The two passes of quantised pooling and resizing. See QuantizedFilter for the contracts.

template <bool Max>
TENON_INLINE Ints add_whole_tap(Ints total, Ints value, std::int32_t weight) {
  return Max ? larger(total, value) : plus(total, weight == 1 ? value : times(value, Ints::broadcast(weight)));
}

template <bool Max, class Sum>
void merge_quantized_rows(const WholeTaps<std::uint8_t>& given, const QuantizedInput& source, Sum* out) {
  WholeTaps<std::uint8_t> taps = given;  // a copy, which the compiler knows that no store changes
  const QuantizedLoader centered(source);
  for_each_byte_vec(taps.length, [&](Index at, auto... count) TENON_INLINE_LAMBDA {
    Ints totals[ByteVec::vectors];
    unroll<ByteVec::vectors>(
        [&](int v) TENON_INLINE_LAMBDA { totals[v] = Ints::broadcast(Max ? QuantizedPoolOp::min_sum : 0); });
    for (Index t = 0; t < taps.count; ++t) {
      const ByteVec quantized = ByteVec::load(taps.first + t * taps.stride + at, count...);
      unroll<ByteVec::vectors>([&](int v) TENON_INLINE_LAMBDA {
        totals[v] = add_whole_tap<Max>(totals[v], centered(quantized, v), taps.weights[t]);
      });
    }
    unroll<ByteVec::vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v].store(out + at + v * Ints::lanes); });
  });
}

template <bool Max, class Sum>
void merge_sum_pixels(const WholeTaps<Sum>& given, const AxisFilter::Taps* outputs, Index pixels, Sum* out) {
  const WholeTaps<Sum> row = given;
  for (Index x = 0; x < pixels; ++x, out += row.length) {
    const AxisFilter::Taps taps = outputs[x];
    for (Index at = 0; at < row.length; at += Ints::lanes) {
      Ints total = Ints::broadcast(Max ? QuantizedPoolOp::min_sum : 0);
      for (Index t = 0; t < taps.count; ++t)
        total = add_whole_tap<Max>(total, Ints::load(row.first + taps.first * row.length + t * row.stride + at),
                                   row.weights[taps.weights + t]);
      total.store(out + at);
    }
  }
}

template <class Sum>
WholeFilterKernels<Sum> whole_filter_kernels(bool takes_max) {
  if (takes_max) return {merge_quantized_rows<true, Sum>, merge_sum_pixels<true, Sum>};
  return {merge_quantized_rows<false, Sum>, merge_sum_pixels<false, Sum>};
}
