// The kernels of bf16_microkernel.hpp.

#if TENON_X86
template <>
struct Products<float> {
  static TENON_INLINE Floats add(Floats a, Floats b, Floats sum) { return add_pair_products(a, b, sum); }
};
using PairLoop = RankOneLoop;
#else
using PairLoop = MatrixLoop;
#endif

TENON_INLINE Floats load_as_floats(const float* from, int count) { return Floats::load(from, count); }
TENON_INLINE void store_as(Floats x, float* to, int count) { x.store(to, count); }

TENON_LAZY void round_to_pairs(const float* floats, Index rows, Index length, float* pairs, Index pairs_stride) {
  for (Index row = 0; row < rows; ++row, floats += length, pairs += pairs_stride)
    for (Index at = 0; at < length; at += Floats::lanes)
      store_as(Floats::load(floats + at), reinterpret_cast<Bf16Bits*>(pairs) + at, Floats::lanes);
}

TENON_LAZY void pack_pairs(const float* floats, Index rows, Index width, float* pairs) {
  constexpr int unit = bf16_depth_unit;
  for (Index row = 0; row < rows; row += unit, floats += unit * width, pairs += unit / 2 * width) {
    for (Index at = 0; at < width; at += Floats::lanes) {
      Floats some[unit];
      unroll<unit>([&](int i) TENON_INLINE_LAMBDA { some[i] = Floats::load(floats + i * width + at); });
      store_by_columns(some, pairs + at * unit / 2);
    }
  }
}

template <class Pair = float>
PairKernels pair_kernels() {
  GemmKernels<Pair> tiles{PairLoop::tallest, nr_vectors, Floats::lanes, run_microkernel<Pair, PairLoop>,
                          nullptr,           nullptr};
  tiles.depth_unit = bf16_depth_unit / 2;
  return {tiles, round_to_pairs, pack_pairs};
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
