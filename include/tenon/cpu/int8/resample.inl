// The two passes of quantised pooling and resizing. See QuantizedFilter for the contracts.

template <Merge How>
TENON_INLINE Ints add_whole_tap(Ints total, Ints value, [[maybe_unused]] const std::int32_t* weight) {
  if constexpr (How == Merge::largest) return larger(total, value);
  return plus(total, How == Merge::sum ? value : times(value, Ints::broadcast(*weight)));
}

template <Merge How>
TENON_INLINE Ints no_whole_taps() {
  return Ints::broadcast(How == Merge::largest ? QuantizedPoolOp::min_sum : 0);
}

/// Adds up bytes in 16 bits, two to a lane, where 257 of them cannot carry. Returns how many columns it has done.
template <class Sum>
TENON_INLINE Index add_rows_in_pairs(const WholeTaps<std::uint8_t>& taps, const QuantizedInput& source, Sum* out) {
  constexpr int chains = 4, step = 2 * Ints::lanes;
  if (taps.count > 257) return 0;
  const Ints flip = Ints::broadcast(source.flip * 0x10001);
  const auto zeros = static_cast<Sum>(taps.count * source.zero_point);
  Index at = 0;
  for (; at + chains * step <= taps.length; at += chains * step) {
    Ints totals[chains];
    unroll<chains>([&](int c) TENON_INLINE_LAMBDA { totals[c] = Ints::broadcast(0); });
    for (Index t = 0; t < taps.count; ++t)
      unroll<chains>([&](int c) TENON_INLINE_LAMBDA {
        totals[c] = plus(totals[c], flipped(load_pairs(taps.first + t * taps.stride + at + c * step), flip));
      });
    std::uint16_t sums[chains * step];
    unroll<chains>(
        [&](int c) TENON_INLINE_LAMBDA { store_bytes(totals[c], reinterpret_cast<std::uint8_t*>(sums + c * step)); });
    TENON_INDEPENDENT_TURNS
    for (int i = 0; i < chains * step; ++i) out[at + i] = sums[i] - zeros;
  }
  return at;
}

template <Merge How, class Sum>
void merge_quantized_rows(const WholeTaps<std::uint8_t>& given, const QuantizedInput& source, Sum* out) {
  WholeTaps<std::uint8_t> taps = given;  // a copy, which the compiler knows that no store changes
  const QuantizedLoader centered(source);
  Index done = How == Merge::sum && is_neon ? add_rows_in_pairs(taps, source, out) : 0;  // not const, for GCC 7
  for_each_byte_vec(taps.length - done, [&](Index at, auto... count) TENON_INLINE_LAMBDA {
    Ints totals[ByteVec::vectors];
    unroll<ByteVec::vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v] = no_whole_taps<How>(); });
    for (Index t = 0; t < taps.count; ++t) {
      const ByteVec quantized = ByteVec::load(taps.first + t * taps.stride + done + at, count...);
      unroll<ByteVec::vectors>([&](int v) TENON_INLINE_LAMBDA {
        totals[v] = add_whole_tap<How>(totals[v], centered(quantized, v), taps.weights + t);
      });
    }
    unroll<ByteVec::vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v].store(out + done + at + v * Ints::lanes); });
  });
}

/// spare_lanes at a time, which keeps the loop over the taps from costing more than they do.
template <Merge How, class Sum>
void merge_sum_pixels(const WholeTaps<Sum>& given, const AxisFilter::Taps* outputs, Index pixels, Sum* out) {
  constexpr int vectors = Ints::lanes == 1 ? 1 : spare_lanes / Ints::lanes;
  const WholeTaps<Sum> row = given;
  for (Index x = 0; x < pixels; ++x, out += row.length) {
    const AxisFilter::Taps taps = outputs[x];
    for (Index at = 0; at < row.length; at += vectors * Ints::lanes) {
      Ints totals[vectors];
      unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v] = no_whole_taps<How>(); });
      const Sum* tap = row.first + taps.first * row.length + at;
      for (Index t = 0; t < taps.count; ++t, tap += row.stride)
        unroll<vectors>([&](int v) TENON_INLINE_LAMBDA {
          totals[v] = add_whole_tap<How>(totals[v], Ints::load(tap + v * Ints::lanes), row.weights + taps.weights + t);
        });
      unroll<vectors>([&](int v) TENON_INLINE_LAMBDA { totals[v].store(out + at + v * Ints::lanes); });
    }
  }
}

template <class Sum>
WholeFilterKernels<Sum> whole_filter_kernels(Merge merge) {
  if (merge == Merge::largest)
    return {merge_quantized_rows<Merge::largest, Sum>, merge_sum_pixels<Merge::largest, Sum>};
  if (merge == Merge::sum) return {merge_quantized_rows<Merge::sum, Sum>, merge_sum_pixels<Merge::sum, Sum>};
  return {merge_quantized_rows<Merge::weighted_sum, Sum>, merge_sum_pixels<Merge::weighted_sum, Sum>};
}
