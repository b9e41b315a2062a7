// The two passes of pooling and resizing. `Max` takes the largest tap, and otherwise they are weighted.

template <bool Max>
TENON_INLINE Floats add_tap(Floats total, Floats value, [[maybe_unused]] Floats weight) {
  if constexpr (Max) {
    return max(total, value);
  } else {
    return fma(value, weight, total);
  }
}

template <bool Max>
TENON_INLINE Floats first_tap(Floats value, [[maybe_unused]] Floats weight) {
  return Max ? value : value * weight;
}

/// `Vectors` neighbouring vectors of a Runs.
template <bool Max, int Vectors, class Access>
TENON_INLINE void combine_vectors(const Runs<Real>& runs, Index at, const Access& access) {
  constexpr int lanes = Floats::lanes;
  Floats totals[to_size(Vectors)];
  const Real* tap = runs.taps + at;
  const auto fetch_ahead = [&]() TENON_INLINE_LAMBDA {
    if (runs.ahead == 0) return;
    unroll<ceil_div(Vectors * sizeof(Floats), memory_alignment)>([&](int line) TENON_INLINE_LAMBDA {
      prefetch(reinterpret_cast<std::uintptr_t>(tap) +
               to_size(runs.ahead * Index{sizeof(Real)} + line * memory_alignment));
    });
  };
  fetch_ahead();
  unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
    totals[v] = first_tap<Max>(access.load(tap + v * lanes), Floats::broadcast(runs.weights[0]));
  });
  for (Index t = 1; t < runs.count; ++t) {
    tap += runs.stride;
    fetch_ahead();
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA {
      totals[v] = add_tap<Max>(totals[v], access.load(tap + v * lanes), Floats::broadcast(runs.weights[t]));
    });
  }
  unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA { access.store(totals[v], runs.out + at + v * lanes); });
}

template <bool Max>
TENON_INLINE void combine(const Runs<Real>& runs) {
  constexpr int group = 4;
  if (runs.count == 0) return std::fill(runs.out, runs.out + runs.length, Real{no_taps(Max)});
  Index done = 0;
  for (; done + group * Floats::lanes <= runs.length; done += group * Floats::lanes)
    combine_vectors<Max, group>(runs, done, WholeVector<Real>());
  for_each_vector<Real>(runs.length - done, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    combine_vectors<Max, 1>(runs, done + at, access);
  });
}

template <bool Max>
void combine_runs(Runs<Real> first, Index count, Index step) {
  for (Index i = 0; i < count; ++i)
    combine<Max>({first.taps + i * step, first.stride, first.weights, first.count, first.length,
                  first.out + i * first.length, first.ahead});
}

template <bool Max>
void combine_pixels(Runs<Real> row, const AxisFilter::Taps* outputs, Index pixels, Index out_stride) {
  for (Index x = 0; x < pixels; ++x)
    combine<Max>({row.taps + outputs[x].first * row.length, row.stride, row.weights + outputs[x].weights,
                  outputs[x].count, row.length, row.out + x * out_stride, 0});
}

/// Every `Step`th element, from `first` on.
template <int Step>
TENON_INLINE Floats load_every(const Real* first) {
  if constexpr (Step == 1) {
    return Floats::load(first);
  } else {
    return even_lanes(load_every<Step / 2>(first), load_every<Step / 2>(first + Step / 2 * Floats::lanes));
  }
}

/// A `Step` of 0 takes any positions.
template <bool Max, int Step>
TENON_INLINE void combine_gathered(const Gathers<Real>& given) {
  Gathers<Real> gathers = given;  // a copy, which the compiler knows that no store changes
  for_each_vector<Real>(gathers.length, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    Floats total = Floats::broadcast(no_taps(Max));
    for (Index t = at * gathers.count; t < (at + Floats::lanes) * gathers.count; t += Floats::lanes) {
      const bool is_even = Step > 0 && at >= gathers.even.begin && at < gathers.even.end;
      const Floats taps = is_even ? load_every<std::max(Step, 1)>(gathers.row + gathers.positions[t])
                                  : gather(gathers.row, gathers.positions + t);
      total = add_tap<Max>(total, taps, Floats::load(gathers.weights + t));
    }
    access.store(total, gathers.out + at);
  });
}

template <bool Max>
void combine_gathered(const Gathers<Real>& gathers) {
  switch (gathers.even.step) {
    case 1: return combine_gathered<Max, 1>(gathers);
    case 2: return combine_gathered<Max, 2>(gathers);
    case 4: return combine_gathered<Max, 4>(gathers);
    default: return combine_gathered<Max, 0>(gathers);
  }
}

TENON_LAZY SeparableKernels<Real> separable_kernels(bool takes_max) {
  if (takes_max) return {combine_runs<true>, combine_pixels<true>, combine_gathered<true>};
  return {combine_runs<false>, combine_pixels<false>, combine_gathered<false>};
}
