// The passes of a normalisation. The variance is taken about the mean, which loses no digits however large that is.

/// means[i] and factors[i] = 1 / sqrt(variance + epsilon), for each row. Both have room for a multiple of four.
TENON_LAZY void find_row_statistics(const NormalizeOp& op, const ElementRows<float>& block, float* means,
                                    float* factors) {
  const auto length = static_cast<float>(block.cols), epsilon = static_cast<float>(op.epsilon);
  std::fill_n(means, round_up(block.rows, 4), 0.0F);
  for (Index first = 0; first < block.rows && op.centers; first += 4) {
    FourRows<> rows(block, first);
    rows.sum(means + first,
             [&](int i, Index at, auto access) TENON_INLINE_LAMBDA { return access.load(rows.in[i] + at); });
    for (int i = 0; i < 4; ++i) means[first + i] /= length;
  }
  for (Index first = 0; first < block.rows; first += 4) {
    FourRows<> rows(block, first);
    Floats mean[] = {splat(means[first]), splat(means[first + 1]), splat(means[first + 2]), splat(means[first + 3])};
    rows.sum(factors + first, [&](int i, Index at, auto access) TENON_INLINE_LAMBDA {
      const Floats centered = access.load(rows.in[i] + at) - mean[i];
      return centered * centered;
    });
  }
  for (Index row = 0; row < block.rows; ++row) factors[row] = 1 / std::sqrt(factors[row] / length + epsilon);
}

/// out = (a - means[row]) * factors[row] * b + addend
TENON_LAZY void normalize_rows(const ElementRows<float>& block, const float* means, const float* factors) {
  float copies[2][Floats::lanes];
  for (Index row = 0; row < block.rows; ++row) {
    const OperandRow<float> scale(block.b, row, copies[0]), shift(block.addend, row, copies[1]);
    const Floats mean = splat(means[row]), factor = splat(factors[row]);
    const float* const x = block.a.first + row * block.a.row_stride;
    float* const out = block.out + row * block.out_stride;
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(fma((access.load(x + at) - mean) * factor, access.load(scale.at(at)), access.load(shift.at(at))),
                   out + at);
    });
  }
}

/// For each column: the sum of its values or, given `means`, of their squared distances from that.
TENON_LAZY void sum_columns(const ElementRows<float>& block, const float* means, float* sums) {
  for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
    const Floats mean = means ? access.load(means + at) : splat(0);
    const float* x = block.a.first + at;
    Floats sum = splat(0);
    for (Index row = 0; row < block.rows; ++row, x += block.a.row_stride) {
      const Floats centered = access.load(x) - mean;
      sum = sum + (means ? centered * centered : centered);
    }
    access.store(sum, sums + at);
  });
}

/// out = (a - means[column]) * factors[column] + shifts[column]
TENON_LAZY void normalize_columns(const ElementRows<float>& block, const float* means, const float* factors,
                                  const float* shifts) {
  for (Index row = 0; row < block.rows; ++row) {
    const float* const x = block.a.first + row * block.a.row_stride;
    float* const out = block.out + row * block.out_stride;
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      const Floats centered = access.load(x + at) - access.load(means + at);
      access.store(fma(centered, access.load(factors + at), access.load(shifts + at)), out + at);
    });
  }
}
