// Loads quantised values, and requantises 32-bit sums by the rule of QuantizedRange.

/// Calls `body(position, count...)` for each ByteVec of a run. Only the last, if it is partial, gets a count.
template <class Body>
TENON_INLINE void for_each_byte_vec(Index length, const Body& body) {
  Index at = 0;
  for (; at + ByteVec::lanes <= length; at += ByteVec::lanes) body(at);
  if constexpr (ByteVec::lanes > 1) {
    if (at < length) body(at, static_cast<int>(length - at));
  }
}

/// Gives each quantised value's distance from its zero point.
struct QuantizedLoader {
  TENON_INLINE explicit QuantizedLoader(const QuantizedInput& source)
      : flip(Ints::broadcast(source.flip)), shift(Ints::broadcast(-source.zero_point)) {}
  TENON_INLINE Ints operator()(ByteVec quantized, int vector) const {
    return plus(flipped(quantized.widened(vector), flip), shift);
  }

  Ints flip, shift;
};

/// Writes runs of ByteVec::lanes quantised values. Narrowing is cheapest for four vectors at once, so that is several
/// runs.
struct Requantizer {
  static constexpr int runs = 4 / ByteVec::vectors;

  TENON_INLINE explicit Requantizer(const Requantization& target)
      : limits(target.zero_point, target.low, target.flip),
        min_steps(Floats::broadcast(target.min_steps)),
        max_steps(Floats::broadcast(target.max_steps)) {}

  TENON_INLINE Floats limited(Floats steps) const {
    return at_most(Narrowed::saturates ? steps : at_least(steps, min_steps), max_steps);
  }
  /// As Narrowed takes them. Next to 1.5 * 2^23 floats are whole, so adding that rounds, and leaves the number in the
  /// low bits. A conversion takes four times as long on a Cortex-A76.
  static TENON_INLINE Ints rounded(Floats steps) {
    if constexpr (Narrowed::saturates) return to_nearest(steps);
    const Floats shifted = opaque(steps) + Floats::broadcast(0x1.8p23F);
    Ints bits;
    std::memcpy(static_cast<void*>(&bits), &shifted, sizeof bits);
    return bits;
  }
  TENON_INLINE Ints whole_steps(Floats steps) const { return rounded(limited(steps)); }
  TENON_INLINE Ints whole_steps(Ints sums, Floats multipliers) const {
    return whole_steps(to_floats(sums) * multipliers);
  }

  TENON_INLINE Narrowed narrowed(const Ints* steps) const { return Narrowed::of(steps, limits); }

  /// The first `wanted` runs of four vectors of steps, `stride` apart.
  template <class... Count>
  TENON_INLINE void write(const Ints* steps, Index wanted, std::uint8_t* to, Index stride, Count... count) const {
    const Narrowed quantized = Narrowed::of(steps, limits);
    quantized.template store<0>(to, count...);
    if (wanted > 1) quantized.template store<1>(to + stride, count...);
    if constexpr (runs > 2) {
      if (wanted > 2) quantized.template store<2>(to + 2 * stride, count...);
      if (wanted > 3) quantized.template store<3>(to + 3 * stride, count...);
    }
  }

  /// The same for several fours.
  template <int... Four, class... Count>
  TENON_INLINE void write_fours(const Ints* steps, Index wanted, std::uint8_t* to, Index stride,
                                std::integer_sequence<int, Four...>, Count... count) const {
    ((Four * runs < wanted ? write(steps + 4 * Four, wanted - Four * runs, to + Four * runs * stride, stride, count...)
                           : void()),
     ...);
  }

  Narrowed::Limits limits;
  Floats min_steps, max_steps;
};

/// The same bits in two thirds of the time, on NEON, for sums below 2^22 whose steps fit 16 bits, and with no limits
/// but those of the type. With modest_offset in them, the sums already are floats, and the limits are the narrowing's.
template <class Bytes = Narrowed>
struct ModestRequantizer {
  TENON_INLINE explicit ModestRequantizer(const Requantization& target) : limits(target.zero_point, target.flip) {}

  static TENON_INLINE Ints whole_steps(Ints sums, Floats multipliers) {
    Floats shifted;
    std::memcpy(static_cast<void*>(&shifted), &sums, sizeof sums);
    return Requantizer::rounded(Bytes::apart(opaque(shifted - Floats::broadcast(0x1.8p23F)) * multipliers));
  }
  TENON_INLINE Bytes narrowed(const Ints* steps) const { return Bytes::saturated(steps, limits); }

  typename Bytes::TypeLimits limits;
};

/// For all but convolutions, which round to even in every format, and have no time to spare.
template <bool HasPivot>
struct TieBreakingWriter : Requantizer {
  TENON_INLINE explicit TieBreakingWriter(const Requantization& target)
      : Requantizer(target),
        pivot(Floats::broadcast(target.ties.pivot)),
        down(Floats::broadcast(-target.ties.nudge)),
        up(Floats::broadcast(target.ties.nudge)) {}

  /// The limit goes first, which keeps a compiler from fusing the nudge with a multiplication on only some processors.
  TENON_INLINE Ints whole_steps(Floats steps) const {
    const Floats inside = limited(steps);
    return rounded(inside + (HasPivot ? if_less(inside, pivot, down, up) : up));
  }
  TENON_INLINE Ints whole_steps(Ints sums, Floats multipliers) const {
    return whole_steps(to_floats(sums) * multipliers);
  }

  Floats pivot, down, up;
};

/// `rows` runs of `cols` quantised values. `steps_of(row, col, vector, count...)` gives each vector of the ByteVec at
/// that place. Columns too few to fill four vectors take those from several rows.
template <class StepsOf>
TENON_INLINE void write_rows(const Requantizer& writer, Index rows, Index cols, std::uint8_t* out, Index stride,
                             const StepsOf& steps_of) {
  constexpr int at_once = 4 * Ints::lanes;
  const Index wide = cols / at_once * at_once;
  for (Index row = 0; wide > 0 && row < rows; ++row) {
    for (Index col = 0; col < wide; col += at_once) {
      Ints steps[4];
      unroll<4>([&](int i) TENON_INLINE_LAMBDA {
        steps[i] = steps_of(row, col + i / ByteVec::vectors * ByteVec::lanes, i % ByteVec::vectors);
      });
      Narrowed::of(steps, writer.limits).store_all(out + row * stride + col);
    }
  }
  for (Index row = 0; wide < cols && row < rows; row += Requantizer::runs) {
    for_each_byte_vec(cols - wide, [&](Index at, auto... count) TENON_INLINE_LAMBDA {
      Ints steps[4];
      unroll<4>([&](int i) TENON_INLINE_LAMBDA {
        steps[i] = steps_of(std::min(row + i / ByteVec::vectors, rows - 1), wide + at, i % ByteVec::vectors, count...);
      });
      writer.write(steps, rows - row, out + row * stride + wide + at, stride, count...);
    });
  }
}

TENON_INLINE Floats scaled_sums(const SumBlock& block, Index row, Index col) {
  return to_floats(Ints::load(block.sums + row * block.stride + col)) * Floats::load(block.multipliers + col);
}

/// See SumBlock for the contract.
TENON_LAZY void requantize(const SumBlock& given, const Requantization& target, std::uint8_t* out) {
  SumBlock block = given;  // a copy, which the compiler knows that no store changes
  const Requantizer writer(target);
  write_rows(writer, block.rows, block.cols, out, block.out_stride,
             [&](Index row, Index col, int vector, int /*count*/ = 0) TENON_INLINE_LAMBDA {
               return writer.whole_steps(scaled_sums(block, row, col + vector * Ints::lanes));
             });
}

TENON_LAZY void dequantize_sums(const SumBlock& block, float* out) {
  for (Index row = 0; row < block.rows; ++row)
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(scaled_sums(block, row, at), out + row * block.out_stride + at);
    });
}

/// Rows of sums that follow each other, share a multiplier, and can be read for a ByteVec past their end.
TENON_LAZY void requantize(const std::int32_t* sums, Index rows, Index cols, float multiplier,
                           const Requantization& target, std::uint8_t* out, Index out_stride) {
  if (out_stride == cols) cols *= std::exchange(rows, 1);
  const TieBreakingWriter<true> writer(target);
  const Floats multipliers = Floats::broadcast(multiplier);
  write_rows(writer, rows, cols, out, out_stride,
             [&](Index row, Index col, int vector, int /*count*/ = 0) TENON_INLINE_LAMBDA {
               return writer.whole_steps(Ints::load(sums + row * cols + col + vector * Ints::lanes), multipliers);
             });
}
