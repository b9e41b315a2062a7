// Reading codes, and writing them by the rule of CodeRange.

/// Calls `body(position, count...)` for each Codes of a run. Only the last, if it is partial, gets a count.
template <class Body>
TENON_INLINE void for_each_codes(Index length, const Body& body) {
  Index at = 0;
  for (; at + Codes::lanes <= length; at += Codes::lanes) body(at);
  if constexpr (Codes::lanes > 1) {
    if (at < length) body(at, static_cast<int>(length - at));
  }
}

/// Gives each code's distance from its zero point.
struct CodeReader {
  TENON_INLINE explicit CodeReader(const CodeSource& source)
      : flip(Ints::broadcast(source.flip)), shift(Ints::broadcast(-source.zero_point)) {}
  TENON_INLINE Ints operator()(Codes codes, int vector) const {
    return plus(flipped(codes.widened(vector), flip), shift);
  }

  Ints flip, shift;
};

/// Writes runs of Codes::lanes codes. Narrowing is cheapest for four vectors at once, so that is several runs.
struct CodeWriter {
  static constexpr int runs = 4 / Codes::vectors;

  TENON_INLINE explicit CodeWriter(const CodeTarget& target)
      : limits(target.zero_point, target.low, target.flip),
        most_steps(Floats::broadcast(static_cast<float>(target.high - target.zero_point))) {}

  TENON_INLINE Ints whole_steps(Floats steps) const { return to_nearest(at_most(steps, most_steps)); }
  TENON_INLINE Ints whole_steps(Ints sums, Floats multipliers) const {
    return whole_steps(to_floats(sums) * multipliers);
  }

  /// The first `wanted` runs of four vectors of steps, `stride` apart.
  template <class... Count>
  TENON_INLINE void write(const Ints* steps, Index wanted, std::uint8_t* to, Index stride, Count... count) const {
    const Narrowed codes = Narrowed::of(steps, limits);
    codes.template store<0>(to, count...);
    if (wanted > 1) codes.template store<1>(to + stride, count...);
    if constexpr (runs > 2) {
      if (wanted > 2) codes.template store<2>(to + 2 * stride, count...);
      if (wanted > 3) codes.template store<3>(to + 3 * stride, count...);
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
  Floats most_steps;
};

/// For all but convolutions, which round to even in every format, and have no time to spare.
struct TieBreakingWriter : CodeWriter {
  TENON_INLINE explicit TieBreakingWriter(const CodeTarget& target)
      : CodeWriter(target),
        pivot(Floats::broadcast(target.ties.pivot)),
        down(Floats::broadcast(-target.ties.nudge)),
        up(Floats::broadcast(target.ties.nudge)) {}

  /// The limit goes first, which keeps a compiler from fusing the nudge with a multiplication on only some processors.
  TENON_INLINE Ints whole_steps(Floats steps) const {
    const Floats limited = at_most(steps, most_steps);
    return to_nearest(limited + if_less(limited, pivot, down, up));
  }
  TENON_INLINE Ints whole_steps(Ints sums, Floats multipliers) const {
    return whole_steps(to_floats(sums) * multipliers);
  }

  Floats pivot, down, up;
};

/// `length` codes. `steps_of(position, vector, count...)` gives each vector of a run.
template <class StepsOf>
TENON_INLINE void write_run(const CodeWriter& writer, Index length, std::uint8_t* to, const StepsOf& steps_of) {
  constexpr int at_once = 4 * Ints::lanes;
  Index done = 0;
  for (; done + at_once <= length; done += at_once) {
    Ints steps[4];
    unroll<4>([&](int i) TENON_INLINE_LAMBDA {
      steps[i] = steps_of(done + i / Codes::vectors * Codes::lanes, i % Codes::vectors);
    });
    writer.write(steps, CodeWriter::runs, to + done, Codes::lanes);
  }
  for (; done < length; done += Codes::lanes) {
    int count = static_cast<int>(std::min<Index>(length - done, Codes::lanes));
    Ints steps[4];
    unroll<4>([&](int i) TENON_INLINE_LAMBDA { steps[i] = i < Codes::vectors ? steps_of(done, i, count) : steps[0]; });
    writer.write(steps, 1, to + done, 0, count);
  }
}

/// See SumBlock for the contract.
inline void write_codes(const SumBlock& given, const CodeTarget& target, std::uint8_t* out) {
  SumBlock block = given;  // a copy, which the compiler knows that no store changes
  const CodeWriter writer(target);
  for (Index row = 0; row < block.rows; row += CodeWriter::runs) {
    for_each_codes(block.cols, [&](Index col, auto... count) TENON_INLINE_LAMBDA {
      Ints steps[4];
      unroll<4>([&](int i) TENON_INLINE_LAMBDA {
        const Index at = col + i % Codes::vectors * Ints::lanes;
        steps[i] = writer.whole_steps(Ints::load(block.sums + (row + i / Codes::vectors) * block.stride + at),
                                      Floats::load(block.multipliers + at));
      });
      writer.write(steps, block.rows - row, out + row * block.out_stride + col, block.out_stride, count...);
    });
  }
}

inline void write_reals(const SumBlock& block, float* out) {
  for (Index row = 0; row < block.rows; ++row)
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(to_floats(Ints::load(block.sums + row * block.stride + at)) * Floats::load(block.multipliers + at),
                   out + row * block.out_stride + at);
    });
}

/// Sums that share a multiplier, and can be read for a Codes past their end.
inline void write_codes(const std::int32_t* sums, Index length, float multiplier, const CodeTarget& target,
                        std::uint8_t* out) {
  const TieBreakingWriter writer(target);
  const Floats multipliers = Floats::broadcast(multiplier);
  write_run(writer, length, out, [&](Index at, int vector, int /*count*/ = 0) TENON_INLINE_LAMBDA {
    return writer.whole_steps(Ints::load(sums + at + vector * Ints::lanes), multipliers);
  });
}
