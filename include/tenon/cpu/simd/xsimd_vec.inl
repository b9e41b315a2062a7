// The vector type over a 128-bit xsimd batch, for SSE2 and NEON. See scalar.hpp for the contract.
// The including namespace names the `Architecture`: xsimd's default follows the compiler's flags.

template <class T>
struct BatchVec {
  using Batch = xsimd::batch<T, Architecture>;
  using Register = typename Batch::register_type;
  static constexpr int lanes = static_cast<int>(Batch::size);
  Batch value;

  static TENON_INLINE BatchVec broadcast(T x) { return {Batch(x)}; }
  static TENON_INLINE BatchVec load(const T* from) { return {Batch::load_unaligned(from)}; }
  TENON_INLINE void store(T* to) const { value.store_unaligned(to); }
  static TENON_INLINE BatchVec load(const T* from, int count) {
    return count == lanes ? load(from) : load_few(from, count);
  }
  TENON_INLINE void store(T* to, int count) const { count == lanes ? store(to) : store_few(*this, to, count); }

 private:
  // Out of line, since a tile would otherwise hold a copy for each of its rows.
  static TENON_NOINLINE BatchVec load_few(const T* from, int count) {
    if constexpr (lanes == 2) {
      return {Batch{from[0], T{0}}};
    } else {
      return {Batch{from[0], count > 1 ? from[1] : T{0}, count > 2 ? from[2] : T{0}, T{0}}};
    }
  }
  static TENON_NOINLINE void store_few(BatchVec vector, T* to, int count) {
    T all[4] = {};
    vector.store(all);
    to[0] = all[0];
    if (count > 1) to[1] = all[1];
    if (count > 2) to[2] = all[2];
  }
};

// clang-format off
template <class T> TENON_INLINE BatchVec<T> operator+(BatchVec<T> a, BatchVec<T> b) { return {a.value + b.value}; }
template <class T> TENON_INLINE BatchVec<T> operator-(BatchVec<T> a, BatchVec<T> b) { return {a.value - b.value}; }
template <class T> TENON_INLINE BatchVec<T> operator*(BatchVec<T> a, BatchVec<T> b) { return {a.value * b.value}; }
template <class T> TENON_INLINE BatchVec<T> operator/(BatchVec<T> a, BatchVec<T> b) { return {a.value / b.value}; }
// clang-format on
template <class T>
TENON_INLINE BatchVec<T> fma(BatchVec<T> a, BatchVec<T> b, BatchVec<T> c) {
  return {xsimd::fma(a.value, b.value, c.value)};
}

using Real = float;
using Floats = BatchVec<Real>;

TENON_INLINE Floats abs(Floats x) { return {xsimd::abs(x.value)}; }
TENON_INLINE Floats if_equal(Floats a, Floats b, Floats yes, Floats no) {
  return {xsimd::select(a.value == b.value, yes.value, no.value)};
}
TENON_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
  return {xsimd::select(a.value < b.value, yes.value, no.value)};
}
TENON_INLINE Floats gather(const float* base, const std::int32_t* at) {
  return {Floats::Batch{base[at[0]], base[at[1]], base[at[2]], base[at[3]]}};
}
TENON_INLINE Floats zip_lo(Floats a, Floats b) { return {xsimd::zip_lo(a.value, b.value)}; }
TENON_INLINE Floats zip_hi(Floats a, Floats b) { return {xsimd::zip_hi(a.value, b.value)}; }
