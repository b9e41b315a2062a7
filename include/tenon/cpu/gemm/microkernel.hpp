// The GEMM microkernel's contract, and the table of each instruction set's kernels.
#pragma once

#include "tenon/cpu/gemm/packing.hpp"
#include "tenon/ops/activation.hpp"

namespace tenon::detail {

/// Memory to fetch at an even pace during a call. Late layers use each weight only a few times, so one tile would
/// otherwise wait for memory while the rest leave it idle.
struct Prefetch {
  /// Over this many steps of depth, of all tiles together. Some cores take three times as long to divide 64 bits.
  static std::uintptr_t pace_for(Index bytes, Index steps) {
    return static_cast<std::uint32_t>(bytes + steps - 1) / static_cast<std::uint32_t>(steps);
  }

  std::uintptr_t address = 0;
  std::uintptr_t pace = 0;  ///< bytes for each step
};

using HalfBits = std::uint16_t;

/// Whether a tile can add to earlier sums. Those of halves are added up in float.
template <class T>
constexpr bool continues_sums = !std::is_same_v<T, HalfBits>;

/// The contract of the microkernel, for some rows and one panel:
///
///   c = clamp(alpha * (bias + sum over taps and depth of a * b) + beta * addend)
///
/// - `rows` is at least 1, and `cols` between 1 and the microkernel's width. The kernel handles both edges.
/// - Of a, bias, addend and c it touches only the elements named. Rows of b are read in whole vectors.
/// - c is not read, unless the addend points to it.
/// - Each sum runs in order of tap and depth, so how rows and columns are cut changes no bit.
///
/// T may also be narrow: int32_t for words of quantised values, or HalfBits. There is then no alpha, beta or clamp, and
/// the bias, the addend and c have room for whole vectors.
template <class T>
struct MicrokernelArgs {
  Index rows = 0, cols = 0, taps = 1, depth = 0;
  const T* const* a = nullptr;  ///< a[tap * tap_stride + row] + a_offset starts `depth` elements
  Index tap_stride = 0, a_offset = 0;
  const T* b = nullptr;  ///< taps * depth rows
  Index b_stride = 0;
  T* c = nullptr;
  Index c_stride = 0;
  const T* bias = nullptr;    ///< optional: one for each column
  const T* addend = nullptr;  ///< optional
  Index addend_stride = 0;
  T alpha = 1, beta = 1;
  T low = static_cast<T>(-unbounded<T>()), high = unbounded<T>();
  Prefetch upcoming = {};

  void clamp_as(const UnaryFunction& activation) {
    low = activation.lowest<T>();
    high = activation.highest<T>();
  }
};

template <class T>
struct GemmKernels {
  Index mr, nr_vectors, lanes;
  void (*multiply)(const MicrokernelArgs<T>&);
  /// results[i] = dot(x, rows + i * stride), for i below `count`
  void (*dots)(const T* x, const T* rows, Index stride, Index count, Index depth, T* results);
  /// results[i] = the sum of x[k] * rows[k * stride + i], for i below `count`
  void (*weighted_rows)(const T* x, const T* rows, Index stride, Index count, Index depth, T* results);

  /// Panels of equal width: 96 columns run faster as 48 + 48 than as 64 + 32.
  Panels panels(Index cols, Index depth) const {
    return {cols, depth, even_part(ceil_div(cols, lanes), nr_vectors) * lanes};
  }
};

}  // namespace tenon::detail

#define TENON_KERNEL_FILE "tenon/cpu/gemm/microkernel.inl"
#include "tenon/cpu/simd/for_each_isa.inl"

namespace tenon::detail {

template <class T>
GemmKernels<T> gemm_kernels(Isa isa) {
  return TENON_FOR_ISA(isa, gemm_kernels<T>());
}

}  // namespace tenon::detail
