// What adds two quantised tensors, by the rule of QuantizedBinaryOp.

/// A QuantizedLoader that gives floats. A byte in the low bits of 2^23 is added to it, which is quicker than a
/// conversion.
struct RealLoader {
  TENON_INLINE explicit RealLoader(const QuantizedInput& source)
      : flip(Ints::broadcast(0x4B000000 | source.flip)),
        zero(Floats::broadcast(0x1p23F + static_cast<float>(source.zero_point))) {}
  TENON_INLINE Floats operator()(ByteVec quantized, int vector) const {
    const Ints bits = flipped(quantized.widened(vector), flip);
    Floats shifted;
    std::memcpy(static_cast<void*>(&shifted), &bits, sizeof bits);
    return opaque(shifted - zero);
  }

  Ints flip;
  Floats zero;
};

/// AArch64 multiplies 32-bit integers at a quarter of the speed of floats, and has a fused multiply-add.
constexpr bool adds_as_floats = is_neon && TENON_NEON == 64;

/// The steps of a QuantizedBinaryOp's sum. Dividing both weights by the power of two among them changes no digit, and
/// the one rounding of a fused multiply-add is then the one that converting the exact sum would make.
struct RealSum {
  TENON_INLINE explicit RealSum(const BinaryRequantization& sum)
      : unit(static_cast<float>(sum.weights[sum.heavier()])),
        weight(Floats::broadcast(static_cast<float>(sum.weights[1 - sum.heavier()]) / unit)),
        multiplier(Floats::broadcast(sum.multiplier * unit)) {}
  TENON_INLINE Floats operator()(Floats heavier, Floats lighter) const {
    return opaque(fma(lighter, weight, heavier)) * multiplier;
  }

  float unit;
  Floats weight, multiplier;
};

/// Calls `write(writer)`. The usual rules nudge every number the same way. Only AArch64 gains enough from that to repay
/// a second copy of the loop.
template <class Write>
TENON_INLINE void with_writer(const Requantization& target, const Write& write) {
  if constexpr (adds_as_floats) {
    if (!target.ties.has_pivot()) return write(TieBreakingWriter<false>(target));
  }
  write(TieBreakingWriter<true>(target));
}

/// Requantises a block, and then adds a residual to each quantised value. The output may be the residual itself.
TENON_LAZY void requantize_and_add(const SumBlock& given, const Requantization& first, const BinaryRequantization& sum,
                                   const std::uint8_t* residual, Index residual_stride, std::uint8_t* out) {
  SumBlock block = given;
  const Requantizer rounder(first);
  const int shift = first.zero_point - sum.sources[0].zero_point;
  const auto write_each = [&](const auto& steps_of_pair) TENON_INLINE_LAMBDA {
    with_writer(sum.target, [&](const auto& writer) TENON_INLINE_LAMBDA {
      write_rows(writer, block.rows, block.cols, out, block.out_stride,
                 [&](Index row, Index col, int vector, auto... count) TENON_INLINE_LAMBDA {
                   const Floats own = at_least(scaled_sums(block, row, col + vector * Ints::lanes), rounder.min_steps);
                   const ByteVec other = ByteVec::load(residual + row * residual_stride + col, count...);
                   return writer.whole_steps(steps_of_pair(at_most(own, rounder.max_steps), other, vector));
                 });
    });
  };
  if constexpr (adds_as_floats) {
    const RealLoader of_residual(sum.sources[1]);
    const RealSum add(sum);
    const Floats whole = Floats::broadcast(0x1.8p23F), zero = Floats::broadcast(0x1.8p23F - static_cast<float>(shift));
    const auto rounded = [&](Floats own) TENON_INLINE_LAMBDA { return opaque(opaque(own + whole) - zero); };
    if (sum.heavier() == 0)
      return write_each([&](Floats own, ByteVec other, int vector)
                            TENON_INLINE_LAMBDA { return add(rounded(own), of_residual(other, vector)); });
    write_each([&](Floats own, ByteVec other, int vector)
                   TENON_INLINE_LAMBDA { return add(of_residual(other, vector), rounded(own)); });
  } else {
    const QuantizedLoader of_residual(sum.sources[1]);
    const Ints own_weight = Ints::broadcast(sum.weights[0]), residual_weight = Ints::broadcast(sum.weights[1]);
    const Ints offset = Ints::broadcast(shift);
    const Floats multiplier = Floats::broadcast(sum.multiplier);
    write_each([&](Floats own, ByteVec other, int vector) TENON_INLINE_LAMBDA {
      const Ints x = plus(to_nearest(own), offset), y = of_residual(other, vector);
      return to_floats(plus(times(x, own_weight), times(y, residual_weight))) * multiplier;
    });
  }
}
