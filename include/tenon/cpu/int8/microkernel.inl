// The GEMM microkernel on groups of packed int8 values. See Int8GemmKernels for the contracts.

template <>
struct Products<std::int32_t> : Int8Groups {};

TENON_LAZY void pack_groups(const Im2colRows<std::uint8_t>& windows, int flip_bits) {
  constexpr int width = 4 / Int8Groups::depth, step = sizeof(Ints) / width;
  const Ints flip = Ints::broadcast(
      static_cast<std::int32_t>(static_cast<std::uint32_t>(flip_bits) * (width == 1 ? 0x01010101U : 0x10001U)));
  const auto move = [&](const std::uint8_t* from, std::uint8_t* to) TENON_INLINE_LAMBDA {
    store_bytes(flipped(width == 1 ? load_bytes(from) : load_pairs(from), flip), to);
  };
  im2col<step, width>(windows, move);
}

TENON_LAZY void sum_groups(const std::int32_t* const* rows, Index count, Index depth, std::int32_t* totals) {
  constexpr std::int32_t ones = 0x01010101;
  for (Index row = 0; row < count; ++row) {
    Ints sum = Ints::broadcast(0);
    for_each_vector<std::int32_t>(depth, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      sum = Int8Groups::add(access.load(rows[row] + at), Ints::broadcast(ones), sum);
    });
    totals[row] = fold_lanes<std::int32_t>(sum, std::plus<>());
  }
}

TENON_LAZY void add_row_terms(const MicrokernelArgs<std::int32_t>& args, const std::int32_t* totals,
                              std::int32_t factor) {
  for (Index row = 0, rows = args.rows, cols = args.cols; row < rows; ++row) {
    const Ints term = times(Ints::broadcast(totals[row]), Ints::broadcast(factor));
    std::int32_t* const sums = args.c + row * args.c_stride;
    for (Index col = 0; col < cols; col += Ints::lanes) plus(Ints::load(sums + col), term).store(sums + col);
  }
}

template <class T>
Int8GemmKernels int8_gemm_kernels() {
  return {{mr, nr_vectors, Ints::lanes, run_microkernel<T>, nullptr, nullptr},
          Int8Groups::depth,
          Int8Groups::signed_bytes,
          Int8Groups::splits_groups,
          pack_groups,
          sum_groups,
          add_row_terms};
}
