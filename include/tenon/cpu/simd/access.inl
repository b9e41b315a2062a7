// How kernels reach memory, and the lanes of their vectors.

/// The same pointer or integer, in a register, with its origin hidden. That keeps a compiler from rebuilding addresses
/// in a way that needs more registers, or an index in every operand.
template <class T>
TENON_INLINE T opaque(T value) {
#if defined(__GNUC__)
  __asm__("" : "+r"(value));
#endif
  return value;
}

/// The same, and a different one at each call, so that what it points to is loaded again.
template <class T>
TENON_INLINE T* untraceable(T* pointer) {
#if defined(__GNUC__)
  __asm__ volatile("" : "+r"(pointer));
#endif
  return pointer;
}

/// The same vector, whose calculation -ffast-math cannot regroup with what follows.
TENON_INLINE Floats opaque(Floats x) {
#if defined(__GNUC__) && (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__))
  __asm__("" : "+m"(x));
#endif
  return x;
}

/// Has these sums complete before any later load. Compilers for ARM would otherwise start so many loads early that the
/// sums no longer fit the registers.
template <class... Vectors>
TENON_INLINE void settle([[maybe_unused]] Vectors&... sums) {
#if TENON_NEON && defined(__GNUC__) && TENON_OPTIMIZED
  const auto one = [&](auto& sum) TENON_INLINE_LAMBDA {
    if constexpr (sizeof sum == 16) {
      typename std::remove_reference_t<decltype(sum)>::Register native = sum.value;
      __asm__ volatile("" : "+w"(native) : : "memory");
      sum.value = native;
    }
  };
  (one(sums), ...);
#endif
}

/// One of the `Vectors` vectors of a row. The last may be partial, unless T is narrow, as MicrokernelArgs says.
template <class T, int Column, int Vectors>
TENON_INLINE Vec<T> load_column(const T* row, [[maybe_unused]] int last_lanes) {
  if constexpr (Column + 1 < Vectors || std::is_integral_v<T>) {
    return Vec<T>::load(row + Column * Vec<T>::lanes);
  } else {
    return Vec<T>::load(row + Column * Vec<T>::lanes, last_lanes);
  }
}

template <class T, int Column, int Vectors>
TENON_INLINE void store_column(Vec<T> vector, T* row, [[maybe_unused]] int last_lanes) {
  if constexpr (Column + 1 < Vectors || std::is_integral_v<T>) {
    vector.store(row + Column * Vec<T>::lanes);
  } else {
    vector.store(row + Column * Vec<T>::lanes, last_lanes);
  }
}

/// Combines the lanes of a vector, in pairs.
template <class T, class Combine>
TENON_INLINE T fold_lanes(Vec<T> vector, const Combine& combine) {
  T lanes[to_size(Vec<T>::lanes)];
  vector.store(lanes);
  for (int width = Vec<T>::lanes / 2; width > 0; width /= 2)
    for (int i = 0; i < width; ++i) lanes[i] = combine(lanes[i], lanes[i + width]);
  return lanes[0];
}

/// totals[i] = the sum or, with `Largest`, the largest of the lanes of vectors[i]. Zipping folds all four at once.
/// The largest may lose a NaN.
template <class T, bool Largest = false>
TENON_INLINE void fold_each_of_four(const Vec<T>* vectors, T* totals) {
  if constexpr (std::is_same_v<T, float> && Vec<T>::lanes >= 4) {
    const auto fold = [&](Vec<T> a, Vec<T> b) TENON_INLINE_LAMBDA {
      return Largest ? at_least(zip_lo(a, b), zip_hi(a, b)) : zip_lo(a, b) + zip_hi(a, b);
    };
    constexpr int spread = Vec<T>::lanes / 4;
    Vec<T> all = fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3]));
    if constexpr (spread >= 2) all = fold(all, all);
    if constexpr (spread >= 4) all = fold(all, all);
    T lanes[to_size(Vec<T>::lanes)];
    all.store(lanes);
    unroll<4>([&](int i) TENON_INLINE_LAMBDA { totals[i] = lanes[i * spread]; });
  } else {
    for (int i = 0; i < 4; ++i)
      totals[i] = fold_lanes<T>(vectors[i], [](T a, T b) { return Largest ? std::max(a, b) : a + b; });
  }
}

TENON_INLINE Floats lane_numbers() {
  static constexpr float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return Floats::load(numbers);
}

/// `fill` in all but the first `count` lanes.
TENON_INLINE Floats first_lanes_or(Floats x, int count, Floats fill) {
  if (count == Floats::lanes) return x;
  return if_less(lane_numbers(), Floats::broadcast(static_cast<float>(count)), x, fill);
}
