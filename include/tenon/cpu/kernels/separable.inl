// The two passes of pooling and resizing. `Max` takes the largest tap, and otherwise they are weighted.

template <bool Max>
TENON_INLINE Floats add_tap(Floats total, Floats value, [[maybe_unused]] Floats weight) {
  if constexpr (Max) {
    return max(total, value);
  } else {
    return fma(value, weight, total);
  }
}

/// out[i] from taps[t * stride + i], for `count` taps and i below `length`.
template <bool Max>
void combine_runs(const float* taps, Index stride, const float* weights, Index count, Index length, float* out) {
  constexpr int lanes = Floats::lanes, group = 4;
  const Floats start = Floats::broadcast(no_taps(Max));
  Index done = 0;
  for (; done + group * lanes <= length; done += group * lanes) {
    Floats totals[group] = {start, start, start, start};
    for (Index t = 0; t < count; ++t)
      unroll<group>([&](int v) TENON_INLINE_LAMBDA {
        totals[v] =
            add_tap<Max>(totals[v], Floats::load(taps + t * stride + done + v * lanes), Floats::broadcast(weights[t]));
      });
    unroll<group>([&](int v) TENON_INLINE_LAMBDA { totals[v].store(out + done + v * lanes); });
  }
  for_each_vector<float>(length - done, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    Floats total = start;
    for (Index t = 0; t < count; ++t)
      total = add_tap<Max>(total, access.load(taps + t * stride + done + at), Floats::broadcast(weights[t]));
    access.store(total, out + done + at);
  });
}

/// out[i] from row[positions[...]]. Both tables hold, for each vector of outputs, `count` vectors of taps.
template <bool Max>
void combine_gathered(const float* row, const std::int32_t* positions, const float* weights, Index count, Index length,
                      float* out) {
  for_each_vector<float>(length, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    Floats total = Floats::broadcast(no_taps(Max));
    for (Index t = at * count; t < (at + Floats::lanes) * count; t += Floats::lanes)
      total = add_tap<Max>(total, gather(row, positions + t), Floats::load(weights + t));
    access.store(total, out + at);
  });
}

inline SeparableKernels separable_kernels(bool takes_max) {
  if (takes_max) return {combine_runs<true>, combine_gathered<true>};
  return {combine_runs<false>, combine_gathered<false>};
}
