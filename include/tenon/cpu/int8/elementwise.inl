// Quantised operations on runs of `length` elements, or on blocks. The output may be an input itself.

template <class Byte>
void quantize_run(const float* floats, Index length, float scale, const Requantization& target, Byte* out) {
  const TieBreakingWriter<true> writer(target);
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
  const auto write_each = [&](const auto& steps_of_pair) TENON_INLINE_LAMBDA {
    with_writer(pair.target, [&](const auto& writer) TENON_INLINE_LAMBDA {
      write_rows(writer, block.rows, block.cols, block.out, block.out_stride,
                 [&](Index row, Index col, int vector, auto... count) TENON_INLINE_LAMBDA {
                   const ByteVec a = ByteVec::load(block.a + row * block.a_stride + col, count...);
                   const ByteVec b = ByteVec::load(block.b + row * block.b_stride + col, count...);
                   return writer.whole_steps(steps_of_pair(a, b, vector));
                 });
    });
  };
  const Floats multiplier = Floats::broadcast(pair.multiplier);
  if constexpr (adds_as_floats && Multiplies) {
    using Bytes = std::conditional_t<Multiplies, ByteVec, void>;  // which only AArch64 then has to compile
    const typename Bytes::Centering of_a(pair.sources[0].flip, pair.sources[0].zero_point),
        of_b(pair.sources[1].flip, pair.sources[1].zero_point);
    write_each([&](Bytes a, Bytes b, int vector)
                   TENON_INLINE_LAMBDA { return to_floats(Bytes::product(of_a(a), of_b(b), vector)) * multiplier; });
  } else if constexpr (adds_as_floats) {
    const std::size_t first = pair.heavier();
    if (first == 1) std::swap(block.a, block.b), std::swap(block.a_stride, block.b_stride);
    const RealLoader of_a(pair.sources[first]), of_b(pair.sources[1 - first]);
    const RealSum add(pair);
    write_each([&](ByteVec a, ByteVec b, int vector)
                   TENON_INLINE_LAMBDA { return add(of_a(a, vector), of_b(b, vector)); });
  } else {
    const QuantizedLoader of_a(pair.sources[0]), of_b(pair.sources[1]);
    const Ints a_weight = Ints::broadcast(pair.weights[0]), b_weight = Ints::broadcast(pair.weights[1]);
    write_each([&](ByteVec a, ByteVec b, int vector) TENON_INLINE_LAMBDA {
      const Ints x = of_a(a, vector), y = of_b(b, vector);
      return to_floats(Multiplies ? times(x, y) : plus(times(x, a_weight), times(y, b_weight))) * multiplier;
    });
  }
}

template <class Byte>
void look_up(const std::array<Byte, 256>& entries, const Byte* quantized, Index length, Byte* out) {
  constexpr Index step = sizeof(Ints);
  const ByteTable table{entries.data()};
  Index at = 0;
  for (; is_neon && at + 4 * step <= length; at += 4 * step) {  // which spares an in-order core the loop and the waits
    Ints found[4];
    unroll<4>([&](int i) TENON_INLINE_LAMBDA { found[i] = table(quantized + at + i * step); });
    unroll<4>([&](int i) TENON_INLINE_LAMBDA { store_bytes(found[i], out + at + i * step); });
  }
  for (; at + step <= length; at += step) store_bytes(table(quantized + at), out + at);
  for (; at < length; ++at) out[at] = entries[quantized[at]];
}
