// The loops of the element-wise kernels. See ElementRows for the contract.

template <class T, class Function>
TENON_INLINE void map_rows(const ElementRows<T>& block, const Function& function) {
  for (Index row = 0; row < block.rows; ++row) {
    const T* in = block.a.first + row * block.a.row_stride;
    T* out = block.out + row * block.out_stride;
    for_each_vector<T>(block.cols, [&](Index at, auto access)
                                       TENON_INLINE_LAMBDA { access.store(function(access.load(in + at)), out + at); });
  }
}

/// One row of an operand. If it repeats, it is read from a vector's worth of copies, at a position masked to 0.
template <class T>
struct OperandRow {
  TENON_INLINE OperandRow(const typename ElementRows<T>::Operand& operand, Index row, T* copies)
      : first(operand.first + row * operand.row_stride), mask(operand.repeats ? 0 : -1) {
    if (operand.repeats) Vec<T>::broadcast(*std::exchange(first, copies)).store(copies);
  }
  TENON_INLINE const T* at(Index position) const { return first + (position & mask); }

  const T* first;
  Index mask;
};

/// Where `function` ignores the addend, the compiler drops its loads.
template <class T, class Function>
TENON_INLINE void zip_rows(const ElementRows<T>& block, const Function& function) {
  T copies[3][to_size(Vec<T>::lanes)];
  for (Index row = 0; row < block.rows; ++row) {
    const OperandRow<T> a(block.a, row, copies[0]), b(block.b, row, copies[1]);
    const OperandRow<T> addend(block.addend.first ? block.addend : block.b, row, copies[2]);
    T* out = block.out + row * block.out_stride;
    for_each_vector<T>(block.cols, [&](Index at, auto access) TENON_INLINE_LAMBDA {
      access.store(function(access.load(a.at(at)), access.load(b.at(at)), access.load(addend.at(at))), out + at);
    });
  }
}
