// The product of matrices whose rows fit one vector, which small_gemm.ipp calls.

/// c = a * b, where each has contiguous rows. With so few columns, the microkernel has too few sums to hide the latency
/// of a multiply-add, and this has eight. It adds in the same order, and so gives the same bits.
template <class T, class Access>
TENON_INLINE void multiply_columns(SmallMatrix<const T> a, SmallMatrix<const T> b, SmallMatrix<T> c, Access access) {
  constexpr int height = 8;
  for (Index first = 0; first < c.rows; first += height) {
    const T* row[height];  // the last one repeats
    Vec<T> sums[height];
    unroll<height>([&](int r) TENON_INLINE_LAMBDA {
      row[r] = a.first + std::min(first + r, c.rows - 1) * a.row_stride;
      sums[r] = Vec<T>::broadcast(0);
    });
    for (Index k = 0; k < a.cols; ++k) {
      const Vec<T> line = access.load(b.first + k * b.row_stride);
      unroll<height>([&](int r) TENON_INLINE_LAMBDA { sums[r] = fma(Vec<T>::broadcast(row[r][k]), line, sums[r]); });
    }
    unroll<height>([&](int r) TENON_INLINE_LAMBDA {
      if (first + r < c.rows) access.store(sums[r], c.first + (first + r) * c.row_stride);
    });
  }
}

/// The rows of b and c fit one vector.
template <class T>
void multiply_narrow(const SmallMatrix<const T>& a, const SmallMatrix<const T>& b, const SmallMatrix<T>& c) {
  if (c.cols == Vec<T>::lanes) return multiply_columns(a, b, c, WholeVector<T>());
  if constexpr (Vec<T>::lanes > 1) multiply_columns(a, b, c, PartVector<T>{static_cast<int>(c.cols)});
}
