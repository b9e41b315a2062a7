// Softmax in three passes: the maximum, the exponentials and their sum, and the scaling.

/// The first two: writes e^(x - peak), apart from the input. Both lists have room for a multiple of four rows.
/// A NaN that the peak has lost comes back with its exponential.
TENON_LAZY void exponentiate_rows(const ElementRows<float>& block, float* peaks, float* totals) {
  for (Index first = 0; first < block.rows; first += 4) FourRows<>(block, first).find_peaks(peaks + first);
  for (Index first = 0; first < block.rows; first += 4) {
    FourRows<> rows(block, first);
    Floats peak[] = {splat(peaks[first]), splat(peaks[first + 1]), splat(peaks[first + 2]), splat(peaks[first + 3])};
    rows.sum(totals + first, [&](int i, Index at, auto access) TENON_INLINE_LAMBDA {
      const Floats e = exp2_or_zero((access.load(rows.in[i] + at) - peak[i]) * splat(log2_e));
      access.store(e, rows.out[i] + at);
      return e;
    });
  }
}

/// Of at most max_rows_in_pass rows, each with at least one value.
TENON_LAZY void softmax_rows(const ElementRows<float>& block, bool logarithm) {
  float peaks[max_rows_in_pass], totals[max_rows_in_pass];
  exponentiate_rows(block, peaks, totals);
  for (Index row = 0; row < block.rows; ++row) {
    const float* const x = block.a.first + row * block.a.row_stride;
    float* const out = block.out + row * block.out_stride;
    const Floats peak = splat(peaks[row]), correction = splat(logarithm ? std::log(totals[row]) : 1 / totals[row]);
    for_each_vector<float>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(logarithm ? access.load(x + at) - peak - correction : access.load(out + at) * correction, out + at);
    });
  }
}
