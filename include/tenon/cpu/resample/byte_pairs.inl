// The kernels of byte_pairs.hpp, which has their contracts.

/// Pairs of pixels, as two words each. The words only pass through shuffles, so it does not matter that they are no
/// floats. The spare one lets the last vector's high words be loaded like the rest.
struct alignas(memory_alignment) PairWords {
  float words[2 * pair_run + 1];
};

/// Blends a vector of pairs along their row, and calls `take(component, values)` for each component.
template <int PixelBytes, int Count, int Spacing, class Take>
TENON_INLINE void blend_pairs(const float* words, Floats share, const Take& take) {
  constexpr int lanes = Floats::lanes;
  constexpr int used_words = PixelBytes + (Count - 1) * Spacing < 4 ? 1 : 2;
  float apart[2 * lanes];
  unroll<used_words>([&](int w) TENON_INLINE_LAMBDA {
    if constexpr (lanes == 1) {
      std::memcpy(apart + w, words + w, sizeof(float));  // on an x87, a load as a float could change the bits
    } else {
      even_lanes(Floats::load(words + w), Floats::load(words + lanes + w)).store(apart + w * lanes);
    }
  });
  for_each_constant(std::make_integer_sequence<int, Count>(), [&](auto c) TENON_INLINE_LAMBDA {
    constexpr int first = decltype(c)::value * Spacing, second = first + PixelBytes;
    const Floats left = load_byte<first % 4>(apart + first / 4 * lanes),
                 right = load_byte<second % 4>(apart + second / 4 * lanes);
    take(decltype(c)::value, fma(right - left, share, left));
  });
}

template <int Channels>
void blend_pair_row(const PairRow& given) {
  const PairRow row = given;  // a copy, which the compiler knows that no store changes
  PairWords pairs{};
  for (Index first = 0; first < row.pixels; first += pair_run) {
    const Index count = std::min(pair_run, row.pixels - first);
    const std::int32_t* const offsets = row.offsets + first;
    Index i = 0;
    for (const Index whole = std::min(count, row.whole_pairs - first); i + 4 <= whole; i += 4)
      unroll<4>([&](int k) TENON_INLINE_LAMBDA {
        std::memcpy(pairs.words + 2 * (i + k), row.row + offsets[i + k], pair_bytes);
      });
    for (; i < count; ++i)
      std::memcpy(pairs.words + 2 * i, row.row + offsets[i], to_size(std::min(pair_bytes, row.row_bytes - offsets[i])));
    for (Index at = 0; at < count; at += Floats::lanes)
      blend_pairs<Channels, Channels, 1>(
          pairs.words + 2 * at, Floats::load(row.shares + first + at),
          [&](int c, Floats values) TENON_INLINE_LAMBDA { values.store(row.out + c * row.out_stride + first + at); });
  }
}

/// The sample before a position, and how far the position is on the way to the next.
struct SamplePlace {
  /// If `halved`, a sample stands for two pixels, so from an even pixel to the next nothing changes.
  TENON_INLINE SamplePlace(Floats position, float highest, bool halved) {
    position = at_most(at_least(position, Floats::broadcast(0)), Floats::broadcast(highest));
    Floats below = floor(position);
    share = position - below;
    if (halved) {
      const Floats half = floor(below * Floats::broadcast(0.5F));
      share = share * (below - half - half);
      below = half;
    }
    sample = to_nearest(below);
  }

  Floats share;
  Ints sample;
};

template <int PixelBytes, int Count, int Spacing>
void add_pair_line(const PairLine& given) {
  static constexpr float counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const PairLine line = given;
  const Index count = round_up(line.pixels, std::max(Floats::lanes, 4));
  alignas(memory_alignment) std::int32_t offsets[pair_run];
  alignas(memory_alignment) float across[pair_run], down[pair_run];
  for (Index at = 0; at < count; at += Floats::lanes) {
    const Floats i = Floats::load(counting) + Floats::broadcast(static_cast<float>(at));
    const SamplePlace x(fma(i, Floats::broadcast(line.dx), Floats::broadcast(line.x)), line.highest_x,
                        line.halves_columns);
    const SamplePlace y(fma(i, Floats::broadcast(line.dy), Floats::broadcast(line.y)), line.highest_y,
                        line.halves_rows);
    x.share.store(across + at);
    y.share.store(down + at);
    plus(times(y.sample, Ints::broadcast(line.row_bytes)), times(x.sample, Ints::broadcast(PixelBytes)))
        .store(offsets + at);
  }

  PairWords upper, lower;
  const std::uint8_t* const next_row = line.origin + line.row_bytes;
  for (Index i = 0; i < count; i += 4)
    unroll<4>([&](int k) TENON_INLINE_LAMBDA {
      const std::ptrdiff_t offset = offsets[i + k];
      std::memcpy(upper.words + 2 * (i + k), line.origin + offset, pair_bytes);
      std::memcpy(lower.words + 2 * (i + k), next_row + offset, pair_bytes);
    });

  for_each_vector<float>(line.pixels, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats share = Floats::load(across + at);
    Floats above[to_size(Count)];
    blend_pairs<PixelBytes, Count, Spacing>(upper.words + 2 * at, share,
                                            [&](int c, Floats values) TENON_INLINE_LAMBDA { above[c] = values; });
    blend_pairs<PixelBytes, Count, Spacing>(lower.words + 2 * at, share, [&](int c, Floats below) TENON_INLINE_LAMBDA {
      float* const sums = line.sums + c * pair_run + at;
      access.store(fma(below - above[c], Floats::load(down + at), above[c]) + access.load(sums), sums);
    });
  });
}

template <int Bytes>
using UnsignedOf = std::conditional_t<Bytes <= 2, std::conditional_t<Bytes == 1, std::uint8_t, std::uint16_t>,
                                      std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>;

/// The low 1, 2 or 4 bytes of a pair_run of words.
template <int Bytes, class Word>
TENON_INLINE void store_narrowed(const Word* words, std::uint8_t* out) {
  using Pixel = UnsignedOf<Bytes>;
  Pixel pixels[pair_run];
  for (Index i = 0; i < pair_run; ++i) pixels[i] = static_cast<Pixel>(words[i]);
  std::memcpy(out, pixels, sizeof pixels);
}

/// Narrows words to pixels. Those of three bytes are stored as words, each over the end of the one before.
template <int Channels>
TENON_INLINE void store_pixels(const std::int32_t* words, Index count, bool has_more, std::uint8_t* out) {
  Index i = 0;
  if constexpr (Channels == 3) {
    for (; i + 4 < count + (has_more ? 1 : 0); i += 4)
      unroll<4>([&](int k) TENON_INLINE_LAMBDA { std::memcpy(out + 3 * (i + k), words + i + k, 4); });
  } else if (count == pair_run) {
    return store_narrowed<Channels>(words, out);
  }
  for (; i < count; ++i) std::memcpy(out + Channels * i, words + i, Channels);
}

template <int Channels>
void pack_row(const PackedRow& given) {
  constexpr float tie_breaker = 0x1p-13F;  // sends halves up, also those that have come out a few last bits low
  const PackedRow row = given;
  const Floats share = Floats::broadcast(row.share);
  alignas(memory_alignment) std::int32_t words[pair_run];
  for (Index first = 0; first < row.pixels; first += pair_run) {
    const Index count = std::min(pair_run, row.pixels - first);
    for (Index at = 0; at < count; at += Floats::lanes) {
      Ints word = Ints::broadcast(0);
      unroll<Channels>([&](int from_last) TENON_INLINE_LAMBDA {
        const Index place = (Channels - 1 - from_last) * row.channel_stride + first + at;
        const Floats above = Floats::load(row.upper + place);
        const Floats level =
            fma(Floats::load(row.lower + place) - above, share, above + Floats::broadcast(tie_breaker));
        word = plus(shifted_up<8>(word), to_nearest(level));
      });
      word.store(words + at);
    }
    store_pixels<Channels>(words, count, first + count < row.pixels, row.out + Channels * first);
  }
}

/// halve_row() for a pair_run of pixels, in plain loops that compilers vectorise. It may touch the pixel after them.
template <int Channels>
TENON_INLINE void halve_run(const std::uint8_t* upper, const std::uint8_t* lower, std::uint8_t* out) {
  if constexpr (Channels == 3) {
    // No word holds a pair of these. So it takes the mean at every byte, and keeps every second pixel.
    std::uint8_t means[6 * pair_run];
    for (Index i = 0; i < 6 * pair_run; ++i)
      means[i] = static_cast<std::uint8_t>((upper[i] + upper[i + 3] + lower[i] + lower[i + 3] + 2) >> 2);
    for (Index i = 0; i < pair_run; i += 4)
      unroll<4>([&](int k) TENON_INLINE_LAMBDA { std::memcpy(out + 3 * (i + k), means + 6 * (i + k), 4); });
  } else {
    // A word holds a pair of pixels. Its even bytes and its odd ones are added apart, so that each sum has 16 bits.
    using Pair = UnsignedOf<2 * Channels>;
    constexpr auto ones = static_cast<Pair>(0x0001000100010001U), low_bytes = static_cast<Pair>(0xFF * ones);
    Pair means[pair_run];
    for (Index i = 0; i < pair_run; ++i) {
      Pair above, below;
      std::memcpy(&above, upper + 2 * Channels * i, sizeof above);
      std::memcpy(&below, lower + 2 * Channels * i, sizeof below);
      const auto even = static_cast<Pair>((above & low_bytes) + (below & low_bytes));
      const auto odd = static_cast<Pair>((above >> 8 & low_bytes) + (below >> 8 & low_bytes));
      const auto mean = [&](Pair left, Pair right) {
        return static_cast<Pair>(left + right + 2 * ones) >> 2 & low_bytes;
      };
      if constexpr (Channels == 1) {
        means[i] = static_cast<Pair>(mean(even, odd));
      } else {
        means[i] = mean(even, even >> 8 * Channels) | mean(odd, odd >> 8 * Channels) << 8;
      }
    }
    store_narrowed<Channels>(means, out);
  }
}

/// Each output is the mean of 2 by 2 pixels, with halves rounded up.
template <int Channels>
void halve_row(const std::uint8_t* upper, const std::uint8_t* lower, Index pixels, std::uint8_t* out) {
  const Index in_runs = pixels > pair_run ? pixels - 1 : 0;
  for (Index next = 0; next < in_runs; next += pair_run) {
    const Index at = Channels * std::min(next, in_runs - pair_run);  // the last run overlaps the one before
    halve_run<Channels>(upper + 2 * at, lower + 2 * at, out + at);
  }
  for (Index x = in_runs; x < pixels; ++x) {
    for (Index c = 0, at = 2 * x * Channels; c < Channels; ++c, ++at)
      out[Channels * x + c] =
          static_cast<std::uint8_t>((upper[at] + upper[at + Channels] + lower[at] + lower[at + Channels] + 2) >> 2);
  }
}

// These pick the kernels for 1 to 4 gapless channels.

TENON_LAZY PairRowKernel pair_row_kernel(Index channels) {
  return std::array{blend_pair_row<1>, blend_pair_row<2>, blend_pair_row<3>, blend_pair_row<4>}[to_size(channels - 1)];
}
TENON_LAZY HalvingKernel halving_kernel(Index channels) {
  return std::array{halve_row<1>, halve_row<2>, halve_row<3>, halve_row<4>}[to_size(channels - 1)];
}
TENON_LAZY PackingKernel packing_kernel(Index channels) {
  return std::array{pack_row<1>, pack_row<2>, pack_row<3>, pack_row<4>}[to_size(channels - 1)];
}
TENON_LAZY PairLineKernel pair_line_kernel(Index channels) {
  return std::array{add_pair_line<1, 1, 1>, add_pair_line<2, 2, 1>, add_pair_line<3, 3, 1>,
                    add_pair_line<4, 4, 1>}[to_size(channels - 1)];
}

/// For any of a frame's groups.
TENON_LAZY PairLineKernel pair_line_kernel(const ComponentGroup& group) {
  if (group.count == 1) return group.pixel_bytes == 1 ? add_pair_line<1, 1, 1> : add_pair_line<2, 1, 1>;
  if (group.count == 2) return group.pixel_bytes == 2 ? add_pair_line<2, 2, 1> : add_pair_line<4, 2, 2>;
  return group.pixel_bytes == 3 ? add_pair_line<3, 3, 1> : add_pair_line<4, 3, 1>;
}
