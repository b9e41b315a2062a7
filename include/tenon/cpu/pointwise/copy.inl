// Moves a two-dimensional block of floats. See Block for the contract.

/// Zipping the first half of the rows with the second, log2(lanes) times, transposes a square.
/// An instruction set may have a quicker way of its own.
template <int Rounds = Floats::lanes>
TENON_INLINE void transpose_square(Floats* rows) {
  if constexpr (Rounds > 1) {
    constexpr int lanes = Floats::lanes;
    Floats zipped[lanes];
    unroll<lanes / 2>([&](int i) TENON_INLINE_LAMBDA {
      zipped[2 * i] = zip_lo(rows[i], rows[i + lanes / 2]);
      zipped[2 * i + 1] = zip_hi(rows[i], rows[i + lanes / 2]);
    });
    unroll<lanes>([&](int i) TENON_INLINE_LAMBDA { rows[i] = zipped[i]; });
    transpose_square<Rounds / 2>(rows);
  }
}

/// The source is contiguous down the rows, and the target along them.
TENON_LAZY void transpose_block(const Block<Real>& block) {
  constexpr int lanes = Floats::lanes;
  const Index from_stride = block.from_col_stride, to_stride = block.to_row_stride;
  for (Index row = 0; row < block.rows; row += lanes) {
    const int rows = static_cast<int>(std::min<Index>(block.rows - row, lanes));
    for (Index col = 0; col < block.cols; col += lanes) {
      const int cols = static_cast<int>(std::min<Index>(block.cols - col, lanes));
      const Real* from = block.from + row + col * from_stride;
      Real* to = block.to + row * to_stride + col;
      Floats square[lanes];
      unroll<lanes>(
          [&](int i) TENON_INLINE_LAMBDA { square[i] = Floats::load(from + (i < cols ? i : 0) * from_stride, rows); });
      transpose_square(square);
      // Short rows with no gaps, such as the pixels of a photo, are stored whole, each over the spill of the last.
      const bool may_spill = to_stride == cols && (block.rows - row - lanes) * cols >= lanes;
      unroll<lanes>([&](int i) TENON_INLINE_LAMBDA {
        if (i < rows) square[i].store(to + i * to_stride, may_spill ? lanes : cols);
      });
    }
  }
}

/// Two runs become one of pairs, as in a channel shuffle.
TENON_LAZY void interleave_pair(const Block<Real>& block) {
  constexpr int lanes = Floats::lanes;
  const Real *const firsts = block.from, *const seconds = firsts + block.from_col_stride;
  Real* const pairs = block.to;
  for_each_vector<Real>(block.rows, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats first = access.load(firsts + at), second = access.load(seconds + at);
    const int count = 2 * access.lanes();
    zip_lo(first, second).store(pairs + 2 * at, std::min(count, lanes));
    if (count > lanes) zip_hi(first, second).store(pairs + 2 * at + lanes, count - lanes);
  });
}

/// The three channels of a photo's pixels become planes. Only NEON has a load for that.
template <class V>
void split_triples(const Block<Real>& block) {
  const Real* const pixels = block.from;
  Real* const planes = block.to;
  const Index whole = block.cols / V::lanes * V::lanes, stride = block.to_row_stride;
  for (Index at = 0; at < whole; at += V::lanes) {
    V channels[3];
    load_triples(pixels + 3 * at, channels);
    unroll<3>([&](int c) TENON_INLINE_LAMBDA { channels[c].store(planes + c * stride + at); });
  }
  copy_one_by_one<Real>({pixels + 3 * whole, 1, 3, planes + whole, stride, 1, 3, block.cols - whole});
}

TENON_LAZY void copy_floats(const Block<Real>& block) {
  if (block.to_col_stride != 1) return copy_one_by_one(block);
  if (block.cols == 2 && block.to_row_stride == 2 && block.from_row_stride == 1) return interleave_pair(block);
  if constexpr (is_neon && std::is_same_v<Real, float>) {
    if (block.rows == 3 && block.from_row_stride == 1 && block.from_col_stride == 3)
      return split_triples<Floats>(block);
  }
  if (block.from_col_stride != 1) {
    const bool fills_squares = std::min(block.rows, block.cols) * 4 >= Floats::lanes;
    return block.from_row_stride == 1 && fills_squares ? transpose_block(block) : copy_one_by_one(block);
  }
  for (Index row = 0; row < block.rows; ++row) {
    const Real* from = block.from + row * block.from_row_stride;
    Real* to = block.to + row * block.to_row_stride;
    for_each_vector<Real>(
        block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA { access.store(access.load(from + at), to + at); });
  }
}
