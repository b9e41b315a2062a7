// Quantised operations on runs of `length` elements, or on blocks. The output may be an input itself.

template <class Byte>
void quantize_run(const float* floats, Index length, float scale, const Requantization& target, Byte* out) {
  const TieBreakingWriter writer(target);
  const Floats scales = Floats::broadcast(scale), lowest = Floats::broadcast(-256);
  write_rows(writer, 1, length, out, 0, [&](Index /*row*/, Index at, int vector, auto... count) TENON_INLINE_LAMBDA {
    const int left = std::min({+ByteVec::lanes, count...}) - vector * Floats::lanes;
    if (left <= 0) return Ints::broadcast(0);
    const Floats steps = Floats::load(floats + at + vector * Floats::lanes, std::min(left, +Floats::lanes)) / scales;
    return writer.whole_steps(if_less(lowest, steps, steps, lowest));  // also for a NaN
  });
}

template <class Byte>
void dequantize_run(const Byte* quantized, Index length, float scale, const QuantizedInput& source, float* out) {
  const QuantizedLoader centered(source);
  const Floats scales = Floats::broadcast(scale);
  for_each_byte_vec(length, [&](Index at, auto... count) TENON_INLINE_LAMBDA {
    const ByteVec some = ByteVec::load(quantized + at, count...);
    int left = std::min({+ByteVec::lanes, count...});
    for (int vector = 0; vector < ByteVec::vectors && left > 0; ++vector, left -= Floats::lanes)
      (to_floats(centered(some, vector)) * scales)
          .store(out + at + vector * Floats::lanes, std::min(left, +Floats::lanes));
  });
}

template <bool Multiplies, class Byte>
void combine_quantized(const BinaryRequantization& pair, QuantizedBlock<Byte> block) {
  const TieBreakingWriter writer(pair.target);
  const QuantizedLoader of_a(pair.sources[0]), of_b(pair.sources[1]);
  const Ints a_weight = Ints::broadcast(pair.weights[0]), b_weight = Ints::broadcast(pair.weights[1]);
  const Floats multipliers = Floats::broadcast(pair.multiplier);
  write_rows(writer, block.rows, block.cols, block.out, block.out_stride,
             [&](Index row, Index col, int vector, auto... count) TENON_INLINE_LAMBDA {
               const Ints x = of_a(ByteVec::load(block.a + row * block.a_stride + col, count...), vector);
               const Ints y = of_b(ByteVec::load(block.b + row * block.b_stride + col, count...), vector);
               return writer.whole_steps(Multiplies ? times(x, y) : plus(times(x, a_weight), times(y, b_weight)),
                                         multipliers);
             });
}

template <class Byte>
void look_up(const std::array<Byte, 256>& entries, const Byte* quantized, Index length, Byte* out) {
  constexpr Index step = sizeof(Ints);
  Index at = 0;
  for (; at + step <= length; at += step) store_bytes(ByteTable{entries.data()}(quantized + at), out + at);
  for (; at < length; ++at) out[at] = entries[quantized[at]];
}
