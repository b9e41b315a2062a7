// The product of matrices whose rows fit one vector, which small_gemm.ipp calls.

/// c = a * b, where each has contiguous rows. With so few columns, the microkernel has too few sums to hide the latency
/// of a multiply-add, and this has eight. It adds in the same order, and so gives the same bits.
template <class T>
void multiply_narrow(const SmallMatrix<const T>& a, const SmallMatrix<const T>& b, const SmallMatrix<T>& c) {
  constexpr int height = 8;
  const Index rows = c.rows, depth = a.cols, a_stride = a.row_stride, b_stride = b.row_stride, c_stride = c.row_stride;
  for_each_vector<T>(c.cols, [&](Index col, auto access) TENON_INLINE_LAMBDA {
    for (Index first = 0; first < rows; first += height) {
      const T* row[height];  // the last one repeats
      Vec<T> sums[height];
      unroll<height>([&](int r) TENON_INLINE_LAMBDA {
        row[r] = a.first + std::min(first + r, rows - 1) * a_stride;
        sums[r] = Vec<T>::broadcast(0);
      });
      const T* next = b.first + col;
      for (Index k = 0; k < depth; ++k) {
        const Vec<T> line = access.load(next + k * b_stride);
        unroll<height>([&](int r) TENON_INLINE_LAMBDA { sums[r] = fma(Vec<T>::broadcast(row[r][k]), line, sums[r]); });
      }
      T* const out = c.first + first * c_stride + col;
      unroll<height>([&](int r) TENON_INLINE_LAMBDA {
        if (first + r < rows) access.store(sums[r], out + r * c_stride);
      });
    }
  });
}
