// Loops that every kernel uses. A body can be inlined only into a loop of its own instruction set.

/// Calls `body` with each position as an integral_constant.
template <class Body, int... Positions>
TENON_INLINE void for_each_constant(std::integer_sequence<int, Positions...>, [[maybe_unused]] const Body& body) {
  (body(std::integral_constant<int, Positions>()), ...);
}

/// Calls `body` with 0 to Count - 1. An array that is indexed only this way lives in registers, which
/// at -O2 a plain loop does not bring about.
template <int Count, class Body>
TENON_INLINE void unroll(const Body& body) {
#if TENON_X86 && !defined(__clang__) && __GNUC__ >= 8
  // GCC optimises a function anew at each level of inlining. It unrolls this loop after all of them, and so
  // compiles the kernels in three quarters of the time. For ARM, that gives slower code.
  static_assert(Count <= 64);
#pragma GCC unroll 64
  for (int position = 0; position < Count; ++position) body(position);
#else
  for_each_constant(std::make_integer_sequence<int, Count>(), body);
#endif
}

/// Loads and stores whole vectors.
template <class T>
struct WholeVector {
  static constexpr int lanes() { return Vec<T>::lanes; }
  TENON_INLINE Vec<T> load(const T* from) const { return Vec<T>::load(from); }
  TENON_INLINE void store(Vec<T> vector, T* to) const { vector.store(to); }
};

/// Loads and stores the lanes that are left at the end of a run.
template <class T>
struct PartVector {
  int count;
  TENON_INLINE int lanes() const { return count; }
  TENON_INLINE Vec<T> load(const T* from) const { return Vec<T>::load(from, count); }
  TENON_INLINE void store(Vec<T> vector, T* to) const { vector.store(to, count); }
};

/// Calls `body(position, access)` for each vector of a run, with one of the two types above. The same
/// text thus serves the body and the tail, which cannot disagree.
template <class T, class Body>
TENON_INLINE void for_each_vector(Index count, const Body& body) {
  constexpr int lanes = Vec<T>::lanes;
  Index at = 0;
  for (; at + lanes <= count; at += lanes) body(at, WholeVector<T>());
  if constexpr (lanes > 1) {
    if (at < count) body(at, PartVector<T>{static_cast<int>(count - at)});
  }
}
