// The kernels of bf16_microkernel.hpp.

template <>
struct Products<float> {
  static TENON_INLINE Floats add(Floats a, Floats b, Floats sum) { return add_pair_products(a, b, sum); }
};

TENON_INLINE Floats load_as_floats(const float* from, int count) { return Floats::load(from, count); }
TENON_INLINE void store_as(Floats x, float* to, int count) { x.store(to, count); }

TENON_LAZY void round_to_pairs(const float* floats, Index rows, Index length, float* pairs, Index pairs_stride) {
  for (Index row = 0; row < rows; ++row, floats += length, pairs += pairs_stride)
    for (Index at = 0; at < length; at += Floats::lanes)
      store_as(Floats::load(floats + at), reinterpret_cast<Bf16Bits*>(pairs) + at, Floats::lanes);
}

TENON_LAZY void pack_pairs(const float* floats, Index rows, Index width, float* pairs) {
  for (Index row = 0; row < rows; row += 2, floats += 2 * width, pairs += width)
    for (Index at = 0; at < width; at += Floats::lanes)
      pairs_of(Floats::load(floats + at), Floats::load(floats + width + at)).store(pairs + at);
}

template <class Pair = float>
PairKernels pair_kernels() {
  return {{mr, nr_vectors, Floats::lanes, run_microkernel<Pair>, nullptr, nullptr}, round_to_pairs, pack_pairs};
}

TENON_LAZY void gather_pairs(const Im2colRows<float>& windows) {
  im2col<Floats::lanes, sizeof(Bf16Bits)>(windows, [&](const float* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    store_as(Floats::load(from), reinterpret_cast<Bf16Bits*>(to), Floats::lanes);
  });
}

template <class Addend, class Out>
void finish_sums(const Bf16Epilogue<Addend, Out>& given) {
  Bf16Epilogue<Addend, Out> block = given;  // a copy, which the compiler knows that no store changes
  const Floats low = Floats::broadcast(block.low), high = Floats::broadcast(block.high);
  for (Index row = 0; row < block.rows; ++row) {
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      Floats total = Floats::load(block.sums + row * block.sums_stride + at);
      if (block.addend) total = total + load_as_floats(block.addend + row * block.addend_stride + at, access.lanes());
      store_as(at_most(at_least(total, low), high), block.out + row * block.out_stride + at, access.lanes());
    });
  }
}
