// The microkernel's loop over the depth on NEON. See RankOneLoop for the contract.

/// A whole vector of each row of A is loaded at once, and each step multiplies by one of its lanes.
struct ByLaneLoop : RankOneLoop {
  template <class Tile, class T>
  static TENON_INLINE void add_tap(Tile& tile, const T* const* a, std::ptrdiff_t k, std::ptrdiff_t end_k, const T*& b,
                                   std::ptrdiff_t b_stride, Prefetch& upcoming) {
    using V = Vec<T>;
    constexpr std::ptrdiff_t size = sizeof(T), turn = sizeof(V);
    std::ptrdiff_t at = k * size;
    for (const std::ptrdiff_t last = end_k * size - turn; at <= last; at = opaque(at + turn)) {
      V a_runs[Tile::rows];
      unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA { a_runs[r] = load_run(bytes_on(a[r], at)); });
      for_each_constant(std::make_integer_sequence<int, V::lanes>(),
                        [&](auto lane) TENON_INLINE_LAMBDA { add_step(tile, a_runs, lane, b, b_stride); });
      prefetch(upcoming.address = opaque(upcoming.address + upcoming.pace * V::lanes));
    }
    add_last_steps(tile, a, at, end_k * size, b, b_stride);
  }

  /// Positions count bytes here, which is what an address can add to a register.
  template <class T>
  static TENON_INLINE const T* bytes_on(const T* first, std::ptrdiff_t bytes) {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(first) + bytes);
  }

  template <class Tile, class T>
  static TENON_INLINE void add_last_steps(Tile& tile, const T* const* a, std::ptrdiff_t at, std::ptrdiff_t end,
                                          const T*& b, std::ptrdiff_t b_stride) {
    for (; at != end; at = opaque(at + std::ptrdiff_t{sizeof(T)})) {
      Vec<T> words[Tile::rows];
      unroll<Tile::rows>([&](int r) TENON_INLINE_LAMBDA { words[r] = in_first_lane(a[r], at); });
      add_step(tile, words, std::integral_constant<int, 0>(), b, b_stride);
    }
  }

 private:
  template <class T>
  static TENON_INLINE Vec<T> load_run(const T* run) {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 32
    if constexpr (std::is_integral_v<T>) return {arm::load_for_lanes<typename Vec<T>::Register>(run)};
#endif
    return Vec<T>::load(run);
  }

  template <class T>
  static TENON_INLINE Vec<T> in_first_lane(const T* first, std::ptrdiff_t at) {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
    return {arm::load_low<typename Vec<T>::Register, sizeof(T)>(first, at)};
#else
    T value;
    std::memcpy(&value, bytes_on(first, at), sizeof value);
    return Vec<T>::broadcast(value);
#endif
  }

  template <class Tile, class V, class Lane, class T>
  static TENON_INLINE void add_step(Tile& tile, const V* a_runs, Lane lane, const T*& b, std::ptrdiff_t b_stride) {
    V b_row[Tile::vectors];
    load_row<Tile::vectors>(b_row, b, b_stride);
    unroll<Tile::vectors * Tile::rows>([&](int i) TENON_INLINE_LAMBDA {
      V& sum = tile.sums[i % Tile::rows * Tile::vectors + i / Tile::rows];
      sum = Products<T>::add_by_lane(a_runs[i % Tile::rows], lane, b_row[i / Tile::rows], sum);
    });
    if constexpr (!Products<T>::keeps_its_place)
      unroll<Tile::vectors * Tile::rows>([&](int i) TENON_INLINE_LAMBDA { settle(tile.sums[i]); });
  }

  template <int Vectors, class V, class T>
  static TENON_INLINE void load_row(V* row, const T*& b, std::ptrdiff_t b_stride) {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 32
    if constexpr (Vectors == 2) {
      typename V::Register first, second;
      arm::load_two_and_step(first, second, b, b_stride * std::ptrdiff_t{sizeof(T)});
      row[0] = {first};
      row[1] = {second};
      return;
    }
#endif
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA { row[v] = V::load(b + v * V::lanes); });
    b = opaque(b + b_stride);
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
    unroll<Vectors>([&](int v) TENON_INLINE_LAMBDA { arm::have_ready<typename V::Register>(row[v].value); });
#endif
  }
};

#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
#include "tenon/cpu/gemm/in_order_loops.inl"
#endif

/// By the loop for the calling thread's core. Those for in-order cores count on one instruction for each multiply-add.
template <class T>
void multiply_by_lane(const MicrokernelArgs<T>& args) {
#if TENON_ARM_ASSEMBLY && TENON_NEON == 64
  if constexpr (Products<T>::keeps_its_place && Products<T>::instructions == 1) {
    const Issue core = CoreIssue<>::of_this_thread();
    if constexpr (std::is_same_v<T, float>) {  // an A53 has neither dot products nor halves
      if (core == Issue::like_a53) return run_microkernel<T, A53Loop>(args);
    }
    if (core == Issue::like_a55) return run_microkernel<T, A55Loop>(args);
  }
#endif
  run_microkernel<T, ByLaneLoop>(args);
}
