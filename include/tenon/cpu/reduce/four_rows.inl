// Reduces four rows side by side. That hides the latency of a row's own steps, and shares the folding of the lanes.

/// Of a block's `a`, from row `first` on. The last row stands in for those that are missing.
TENON_LAZY struct FourRows {
  TENON_INLINE FourRows(const ElementRows<float>& block, Index first) : cols(block.cols) {
    unroll<4>([&](int i) TENON_INLINE_LAMBDA {
      const Index row = std::min(first + i, block.rows - 1);
      in[i] = block.a.first + row * block.a.row_stride;
      out[i] = block.out + row * block.out_stride;
    });
  }

  /// totals[i] = the sum of `term(i, position, access)` over row i. Lanes past the end do not count.
  template <class Term>
  TENON_INLINE void sum(float* totals, const Term& term) const {
    constexpr Index block = 128 * Floats::lanes;  // adding up blocks in double keeps the error of a long row small
    double wide[4] = {};
    for (Index start = 0; start < cols; start += block) {
      Floats sums[] = {splat(0), splat(0), splat(0), splat(0)};
      for_each_vector<float>(std::min(block, cols - start), [&](Index at, auto access) TENON_INLINE_LAMBDA {
        unroll<4>([&](int i) TENON_INLINE_LAMBDA {
          sums[i] = sums[i] + first_lanes_or(term(i, start + at, access), access.lanes(), splat(0));
        });
      });
      fold_each_of_four<float>(sums, totals);
      if (cols <= block) return;
      for (int i = 0; i < 4; ++i) totals[i] = static_cast<float>(wide[i] += totals[i]);
    }
  }

  /// It may lose a NaN.
  TENON_INLINE void find_peaks(float* peaks) const {
    Floats largest[] = {splat(*in[0]), splat(*in[1]), splat(*in[2]), splat(*in[3])};
    for_each_vector<float>(cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      unroll<4>([&](int i) TENON_INLINE_LAMBDA {
        largest[i] = at_least(largest[i], first_lanes_or(access.load(in[i] + at), access.lanes(), largest[i]));
      });
    });
    fold_each_of_four<float, true>(largest, peaks);
  }

  Index cols;
  const float* in[4];
  float* out[4];
};
